"""RAHT (de Queiroz and Chou, 2016) with learned prediction. Writer and reader run the same code, from the root down.

for each split:  four passes:  describe ─→ predictor ─→ trellis ─→ indices
                 then:         describe ─→ refiner ─→ the children's means
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pcgc.arrays import Ints
from pcgc.codec.colour import features, nodes, trellis
from pcgc.codec.colour.features import Described
from pcgc.codec.colour.indices import RUN, Predicted, code_indices, dequantise
from pcgc.codec.colour.nodes import COLOUR_BITS, COLUMNS, DIFFERENCE, FINE_BITS, MEAN, STEP
from pcgc.codec.colour.tree import PASSES, Split, Tree, by_pieces
from pcgc.codec.colour.tuning import LAMBDA
from pcgc.entropy.bitstream import Bitstream
from pcgc.entropy.decisions import Biases, new_biases
from pcgc.nets.backends.exact import ExactBackend
from pcgc.nets.colour import ColourNetworks, Perceptron
from pcgc.runtime.threads import Workers

MOST_STEP = 1 << 22
_ROOT_SHIFT = COLOUR_BITS - 4


class Example(NamedTuple):
    """What training learns from, for some pairs."""

    described: Described
    targets: Ints  # in fine steps
    predicted: Predicted | None  # None for the refiner


@dataclass(frozen=True)
class Raht:
    networks: ColourNetworks
    backend: ExactBackend
    workers: Workers
    watch: Callable[[Example], None] | None = None

    def code(self, bitstream: Bitstream, cells: Ints, colours: Ints | None = None, step: int = 1) -> Ints:
        """The decoded (N, 3) YUV of the points in these cells. A writer gives their colours, and the step."""
        tree, sums = Tree(cells, self.workers), None
        step = bitstream.number(step, MOST_STEP, 1)
        level, model = np.zeros((2, COLUMNS), np.int32), new_biases()
        if colours is not None:
            sums = np.zeros((len(cells) + 1, 3), np.int64)
            nodes.find_running_sums(colours, tree.order, sums)
        for place in range(3):
            mean = 0 if sums is None else int(sums[-1, place]) // len(cells) + (1 << _ROOT_SHIFT - 1) >> _ROOT_SHIFT
            level[1, MEAN + place] = bitstream.signed(mean, nodes.LIMIT >> _ROOT_SHIFT) << _ROOT_SHIFT
        for split in tree.splits():
            by_pieces(self.workers, nodes.weigh, (level, split.children), split.starts, step)
            near = np.zeros(len(level), np.uint8)
            for number in range(PASSES):
                self._code_pass(bitstream, model, split, level, number, sums, near)
            self._refine(split, level, near, sums)
            columns = COLUMNS if len(split.starts) <= len(cells) else 3  # the points need only their means
            above, level = level, np.zeros((len(split.starts), columns), np.int32)
            by_pieces(self.workers, nodes.descend, (above, split.children), level, columns)
        rows = np.empty(len(cells), np.int64)
        rows[tree.order] = np.arange(1, len(cells) + 1)
        return level[:, MEAN : MEAN + 3].take(rows, axis=0)

    def _code_pass(
        self, bitstream: Bitstream, model: Biases, split: Split, level: Ints, number: int, sums: Ints | None, near: Ints
    ) -> None:
        """Marks the nodes that are `near` a residual."""
        pairs = split.pairs.compress(split.passes == number)
        runs = [pairs[start : start + RUN] for start in range(0, len(pairs), RUN)]
        predicted, passes = Predicted.empty(len(pairs)), np.full(RUN, number, np.uint8)
        ready, coded, turn = dict[int, Predicted](), 0, threading.Lock()

        def code(run: int) -> None:
            nonlocal coded
            described, part = features.describe(level, split, runs[run], passes, refining=False), predicted.run(run)
            outputs = self._run(self.networks.predictor, described)
            features.read_predictor(described.terms, described.slopes, outputs, part)
            if sums is not None:
                targets = _targets(split, level, runs[run], sums)
                trellis.choose_multiples(part, targets, LAMBDA)
                if self.watch:
                    self.watch(Example(described, targets, part))
            with turn:  # the indices are coded in order, while other threads go on predicting
                ready[run] = part
                while coded in ready:
                    code_indices(bitstream.coder, model, ready.pop(coded), split.height)
                    coded += 1

        self.workers.each_piece(code, range(len(runs)))
        # Only now, since pairs of one pass may share a corner, and must not see each other.
        self.workers.each_piece(
            lambda run: dequantise(predicted.run(run), runs[run], level, split.around, near), range(len(runs))
        )

    def _refine(self, split: Split, level: Ints, near: Ints, sums: Ints | None) -> None:
        """Only near a residual is there anything that the predictor did not know."""
        chosen = np.flatnonzero(near.take(split.pairs))
        pairs, passes, changes = split.pairs[chosen], split.passes[chosen], np.empty((len(chosen), 3), np.int32)

        def refine(start: int) -> None:
            rows = slice(start, start + RUN)
            own, described = pairs[rows], features.describe(level, split, pairs[rows], passes[rows], refining=True)
            features.read_refiner(described.terms, self._run(self.networks.refiner, described), changes[rows])
            if self.watch and sums is not None:
                decoded = (level[own, DIFFERENCE : DIFFERENCE + 3] << FINE_BITS) / level[own, STEP, None]
                self.watch(Example(described, _targets(split, level, own, sums) - np.rint(decoded).astype(int), None))

        self.workers.each_piece(refine, range(0, len(pairs), RUN))
        nodes.add_differences(level, pairs, changes)

    def _run(self, network: Perceptron, described: Described) -> Ints:
        outputs = network(self.backend, self.backend.constant(described.inputs))
        return np.ascontiguousarray(self.backend.to_numpy(outputs))


def _targets(split: Split, level: Ints, pairs: Ints, sums: Ints) -> Ints:
    found = np.empty((len(pairs), 3), np.int64)
    nodes.true_differences(level, split.children, split.starts, sums, pairs, found)
    return found
