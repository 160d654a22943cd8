"""Adapt the context model to the cloud while coding it, at no cost in bytes.

Each pass learns a linear correction to its logit, by Newton steps of logistic regression on the bits coded so far.
The correction sees the network's last features, how wrong the network has just been at the cell's neighbours and,
for a sparse model, the evidence of `tallies`. Both ends see the same bits, and every step is integer arithmetic.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from pcgc.arrays import Bools, Floats, Ints
from pcgc.codec.voxels.context_counts import EVIDENCES, Tallies
from pcgc.geometry.pyramid import Level
from pcgc.nets.layers import ONE, SIGNED
from pcgc.nets.model import PROBABILITY_ONE, Model
from pcgc.runtime.threads import Workers

WEIGHT_BITS = 16  # the correction's weights count multiples of 2**-16
WEIGHT_LIMIT = 4 << WEIGHT_BITS
STIFFNESS = 64 * ONE * ONE * PROBABILITY_ONE  # how much evidence a weight needs before it moves

# Cells with a logit beyond this are coded without correction, to save time. It grows wherever they prove unsure.
# A sparse model meets sensors that it never saw, so it is trusted less.
DENSE_SURE_LOGIT, SPARSE_SURE_LOGIT, SURE_LOGIT_STEP = 2 * ONE, 6 * ONE, ONE // 2

# In cells. A run is coded as a whole before anything is learnt from it.
FIRST_RUN, LONGEST_RUN = 128, 8192
SAMPLE = 1024  # of a run, for the regression
FEWEST_FOR_A_STEP = 400


class Adapter:
    """The corrections of one tile's eight passes."""

    def __init__(self, model: Model, workers: Workers) -> None:
        self._workers = workers
        self._sigmoid, self._sparse = model.sigmoid.astype(np.int64), model.context.shape.sparse
        inputs = 2 + model.context.shape.head + 27 + EVIDENCES * self._sparse
        self._weights = np.zeros((8, inputs), np.int64)
        self._curvatures = np.zeros((8, inputs, inputs), np.int64)
        self._sure_logit = SPARSE_SURE_LOGIT if self._sparse else DENSE_SURE_LOGIT
        self._gradients = np.zeros((8, inputs), np.int64)

    def start_level(self, level: Level) -> None:
        self._curvatures >>= 1  # what was learnt on the level above counts half
        tallies = self._workers.meanwhile(lambda: Tallies(level)) if self._sparse else None
        self._neighbours = level.nearest if self._sparse else level.adjacent
        self._tallies = tallies() if tallies else None
        self._children = np.zeros(len(level), np.int64)  # a bit for each that is known to be occupied

    def code(self, octant: int, rows: Ints, logits: Ints, head: Ints, code: Callable[[Ints, Ints], Bools]) -> Bools:
        """Code that child of the given cells. `code` takes rows and their probabilities."""
        bits = np.zeros(len(logits), bool)
        surprises = np.zeros(len(logits) + 1, np.int16)  # bit − probability, in 256ths; the last is for ABSENT
        sure = abs(logits.take(rows)) > self._sure_logit
        sure_rows, doubtful = rows[sure], rows[~sure]
        expected = self._probabilities(logits.take(sure_rows).astype(np.int64))
        bits[sure_rows] = found = code(sure_rows, expected)
        surprises[sure_rows] = found * PROBABILITY_ONE - expected >> 8
        if not _as_foreseen(found, expected):
            self._sure_logit += SURE_LOGIT_STEP

        done, next_step, learnt = 0, FEWEST_FOR_A_STEP, None
        for run in _runs(len(doubtful)):
            chosen = doubtful[run]
            given = logits.take(chosen).astype(np.int64)
            inputs, groups = self._inputs(octant, chosen, given, head, surprises)
            if learnt:  # from the run before, on another thread
                learnt()
            # Products of these whole numbers sum to less than 2**53, so float64 is exact and BLAS may do the work.
            correction = (inputs @ self._weights[octant].astype(np.float64)).astype(np.int64)
            probabilities = self._probabilities(given + (correction + (1 << WEIGHT_BITS - 1) >> WEIGHT_BITS))
            bits[chosen] = found = code(chosen, probabilities)

            done += len(chosen)
            if stepping := done >= next_step:
                next_step = done * 3
            learnt = self._workers.meanwhile(partial(self._learn, octant, inputs, probabilities, found, stepping))
            expected = self._probabilities(given)
            surprises[chosen] = found * PROBABILITY_ONE - expected >> 8
            if self._tallies:
                self._tallies.add(groups, found, expected)
        if learnt:
            learnt()
        if self._tallies:
            self._children += bits * (1 << octant)
        return bits[rows]

    def _inputs(self, octant: int, run: Ints, logits: Ints, head: Ints, surprises: Ints) -> tuple[Floats, Ints]:
        """What the correction sees of each cell of a run, and the groups that the cell is tallied in."""
        parts = [np.full((len(run), 1), ONE), logits[:, None], head.take(run, axis=0)]
        parts.append(surprises.take(self._neighbours.take(run, axis=0)))
        groups = run[:0]
        if self._tallies:
            groups = self._tallies.groups(octant, run, self._children.take(run))
            parts.append(self._tallies.evidence(groups))
        return np.concatenate(parts, axis=1, dtype=np.int16, casting="unsafe").astype(np.float64), groups

    def _probabilities(self, logits: Ints) -> Ints:
        return self._sigmoid.take(logits - SIGNED[0], mode="clip")

    def _learn(self, octant: int, inputs: Floats, probabilities: Ints, bits: Bools, stepping: bool) -> None:
        sample = slice(0, None, 1 + len(bits) // SAMPLE)
        inputs, probabilities, bits = inputs[sample], probabilities[sample], bits[sample]
        errors = bits * PROBABILITY_ONE - probabilities
        # A share of the squared error keeps a step from overshooting where the network was sure and wrong.
        variances = (probabilities * (PROBABILITY_ONE - probabilities) + errors * errors // 8) // PROBABILITY_ONE
        self._gradients[octant] += (errors.astype(np.float64) @ inputs).astype(np.int64)
        self._curvatures[octant] += (inputs.T @ (inputs * variances[:, None].astype(np.float64))).astype(np.int64)
        if stepping:
            self._step(octant)

    def _step(self, octant: int) -> None:
        curvature = self._curvatures[octant] + np.identity(self._weights.shape[1], np.int64) * STIFFNESS
        step = _solve(curvature, self._gradients[octant] * ONE)
        self._weights[octant] = np.clip(self._weights[octant] + step, -WEIGHT_LIMIT, WEIGHT_LIMIT)
        self._gradients[octant] = 0


def _as_foreseen(bits: Bools, probabilities: Ints) -> bool:
    """Whether the less likely value came about as often as the probabilities say."""
    upsets = np.count_nonzero(bits != (probabilities > PROBABILITY_ONE // 2)) * PROBABILITY_ONE
    foreseen = int(np.minimum(probabilities, PROBABILITY_ONE - probabilities).sum())
    return abs(upsets - foreseen) <= foreseen // 2 + 16 * PROBABILITY_ONE


def _runs(count: int) -> Iterator[slice]:
    """A thin sample of the whole level, and then, again and again, the cells halfway between those done.

    So most cells have neighbours, and members of their groups, that were coded before them.
    """
    stride = 1 << (count // FIRST_RUN).bit_length()
    if count:
        yield slice(0, count, stride)
    while stride > 1:
        for start in range(stride // 2, count, stride * LONGEST_RUN):
            yield slice(start, start + stride * LONGEST_RUN, stride)
        stride //= 2


def _solve(matrix: Ints, vector: Ints) -> Ints:
    """2**WEIGHT_BITS × matrix⁻¹ vector, for a positive definite matrix, by Gauss-Jordan elimination in 30 bits."""
    system = np.column_stack([matrix, vector])
    system >>= max(int(abs(system).max()).bit_length() - 30, 0)
    size = len(vector)
    system[range(size), range(size)] += size  # outweighs the rounding, so the pivots stay positive
    for index in range(size):
        row = system[index, index + 1 :].copy()
        system[:, index + 1 :] -= system[:, index, None] * row // max(system[index, index], 1)
        system[index, index + 1 :] = row
    step: Ints = (system[:, size] << WEIGHT_BITS) // np.maximum(system.diagonal(), 1)
    return np.clip(step, -WEIGHT_LIMIT, WEIGHT_LIMIT)
