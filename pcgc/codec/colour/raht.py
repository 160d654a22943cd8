"""RAHT (de Queiroz and Chou, 2016) with learned prediction. Writer and reader run the same code, from the root down.

for each split:  four passes:  describe ─→ predictor ─→ trellis ─→ indices
                 then:         describe ─→ refiner ─→ the children's means
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pcgc.arrays import Ints
from pcgc.codec.colour import features, nodes, trellis
from pcgc.codec.colour.features import Described
from pcgc.codec.colour.indices import RUN, STATES, Predicted, code_indices
from pcgc.codec.colour.nodes import COLOUR_BITS, COLUMNS, DIFFERENCE, FINE_BITS, MEAN, STEP
from pcgc.codec.colour.tree import PASSES, Split, Tree, by_pieces
from pcgc.codec.colour.tuning import LAMBDA
from pcgc.entropy.bitstream import Bitstream
from pcgc.entropy.decisions import Biases, new_biases
from pcgc.nets.backends.exact import ExactBackend
from pcgc.nets.colour import CELLS, GAINS, LOGITS, TERMS, ColourNetworks, Perceptron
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
            np.cumsum(colours.take(tree.order, axis=0), axis=0, out=sums[1:])
        for place in range(3):
            mean = 0 if sums is None else int(sums[-1, place]) // len(cells) + (1 << _ROOT_SHIFT - 1) >> _ROOT_SHIFT
            level[1, MEAN + place] = bitstream.signed(mean, nodes.LIMIT >> _ROOT_SHIFT) << _ROOT_SHIFT
        for split in tree.splits():
            nodes.weigh(level, split.children, split.starts, step)
            changed = [self._code_pass(bitstream, model, split, level, number, sums) for number in range(PASSES)]
            self._refine(split, level, np.concatenate(changed), sums)
            above, level = level, np.zeros((len(split.starts), COLUMNS), np.int32)
            by_pieces(self.workers, nodes.descend, (above, split.children), level)
        decoded = np.empty((len(cells), 3), np.int32)
        decoded[tree.order] = level[1:, MEAN : MEAN + 3]
        return decoded

    def _code_pass(
        self, bitstream: Bitstream, model: Biases, split: Split, level: Ints, number: int, sums: Ints | None
    ) -> Ints:
        """Gives the pairs that have a residual."""
        pairs = split.pairs[split.passes == number]
        predicted, passes = Predicted.empty(len(pairs)), np.full(min(len(pairs), RUN), number, np.int64)

        def predict(start: int) -> None:
            own, part = pairs[start : start + RUN], predicted.rows(slice(start, start + RUN))
            described = features.describe(level, split, own, passes, refining=False)
            outputs = self._run(self.networks.predictor, described)
            features.weigh_terms(described, outputs, TERMS, part.differences)
            part.slopes[:], part.logits[:] = features.slopes_of(described, outputs), outputs[:, LOGITS:GAINS]
            if sums is not None:
                targets = _targets(split, level, own, sums)
                room = np.empty((len(own), 4), np.int32), np.empty(len(own), np.int32), np.empty((3, STATES), np.int64)
                trellis.choose_multiples(part, targets, LAMBDA, *room)
                if self.watch:
                    self.watch(Example(described, targets, part))

        if len(pairs):
            self.workers.each_piece(predict, range(0, len(pairs), RUN))
            code_indices(bitstream.coder, model, predicted, split.height, level, pairs)
        return pairs[(predicted.multiples[:, 0] | predicted.multiples[:, 1] | predicted.multiples[:, 2]) != 0]

    def _refine(self, split: Split, level: Ints, changed: Ints, sums: Ints | None) -> None:
        """Only near a residual is there anything that the predictor did not know."""
        near = np.zeros(len(level), bool)
        nodes.mark_near(split.around, changed, near)
        pairs, passes = split.pairs[near[split.pairs]], split.passes[near[split.pairs]]
        changes = np.empty((len(pairs), 3), np.int32)

        def refine(start: int) -> None:
            rows = slice(start, start + RUN)
            own, described = pairs[rows], features.describe(level, split, pairs[rows], passes[rows], refining=True)
            features.weigh_terms(described, self._run(self.networks.refiner, described), CELLS, changes[rows])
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
