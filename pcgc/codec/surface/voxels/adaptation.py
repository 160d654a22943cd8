"""Adapt the context model to the cloud while coding it, at no cost in bytes.

Each pass learns a linear correction to its logit, by Newton steps of logistic regression on the bits coded so far.
The correction sees the network's last features, its residuals at the cell's neighbours, and the log odds ratios of
`context_counts`. Both ends see the same bits, and every step is integer arithmetic.
Every constant here is part of the format: see docs/format-voxels.md.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from pcgc.arrays import Bools, Floats, Ints
from pcgc.codec.surface.voxels.context_counts import ContextCounts, Groups
from pcgc.codec.surface.voxels.sensor_groups import SensorGroups
from pcgc.codec.surface.voxels.surface_groups import SurfaceGroups
from pcgc.geometry.pyramid import Level
from pcgc.nets.layers import ONE, SIGNED
from pcgc.nets.model import PROBABILITY_ONE, Model
from pcgc.runtime.threads import Workers

WEIGHT_BITS = 16  # the correction's weights count multiples of 2**-16
WEIGHT_LIMIT = 4 << WEIGHT_BITS  # weights would grow without end on bits that they predict perfectly
HESSIAN_ONE = ONE * ONE * PROBABILITY_ONE
RESIDUAL_SHIFT = 8  # a residual counts 256ths, which is about the size of the other inputs
SOLVER_BITS = 30  # so that a product of two entries fits in 64 bits

CONFIDENT_LOGIT_STEP = ONE // 2
CHANCE_MISSES = 16  # so that chance alone, among a few cells, does not count as miscalibration

# In cells. A run is coded as a whole before anything is learnt from it: short ones learn sooner, long ones are faster.
FIRST_RUN, LONGEST_RUN = 128, 8192
FEWEST_FOR_A_STEP = 400  # several cells for each weight
STEP_SPACING = 3  # steps grow rarer by this factor, so a level takes a logarithmic number of solves


class Rules(NamedTuple):
    groups: type[Groups] | None
    confident_logit: int  # cells beyond it go uncorrected, to save time; it grows wherever they prove miscalibrated
    ridge: int = 64  # a prior that gives each step a deviation of 1 / √ridge
    sample: int = 1024  # of a run, for the regression, which bounds the cost of the Hessian
    least_variance: int = 0  # a cell with less adds too little to the Hessian to be worth its time
    first_weight: int = 0  # of each log odds ratio; a small cloud is over before it could learn them


SENSOR = Rules(SensorGroups, 6 * ONE)
SURFACE = Rules(
    SurfaceGroups,
    6 * ONE,
    ridge=128,
    sample=4096,
    least_variance=PROBABILITY_ONE // 64,
    first_weight=1 << WEIGHT_BITS - 3,
)
UNCOUNTED = Rules(None, 2 * ONE)


class Adapter:
    """The corrections of one tile's eight passes."""

    def __init__(self, model: Model, workers: Workers, counts: bool) -> None:
        shape, self._workers = model.context.shape, workers
        self._sigmoid, self._sparse = model.sigmoid.astype(np.int64), shape.sparse
        self._rules = rules = SENSOR if shape.sparse else SURFACE if shape.surface_counts and counts else UNCOUNTED
        uncounted = 2 + shape.head + 27
        inputs = uncounted + (rules.groups.groupings + rules.groups.paired if rules.groups else 0)
        self._weights = np.zeros((8, inputs), np.int64)
        self._weights[:, uncounted:] = rules.first_weight
        self._hessians = np.zeros((8, inputs, inputs), np.int64)
        self._gradients = np.zeros((8, inputs), np.int64)
        self._confident_logit = rules.confident_logit

    def start_level(self, level: Level) -> None:
        self._hessians >>= 1  # what was learnt on the level above counts half
        groups = self._rules.groups
        counts = self._workers.meanwhile(lambda: ContextCounts(level, groups)) if groups else None
        self._neighbours = level.nearest if self._sparse else level.adjacent
        self._counts = counts() if counts else None
        self._children = np.zeros(len(level), np.int64)  # a bit for each that is known to be occupied

    def code(self, octant: int, rows: Ints, logits: Ints, head: Ints, code: Callable[[Ints, Ints], Bools]) -> Bools:
        """Code that child of the given cells. `code` takes rows and their probabilities."""
        bits = np.zeros(len(logits), bool)
        residuals = np.zeros(len(logits) + 1, np.int16)  # bit − probability; the last is for ABSENT
        confident = abs(logits.take(rows)) > self._confident_logit
        confident_rows, adapted = rows[confident], rows[~confident]
        expected = self._probabilities(logits.take(confident_rows).astype(np.int64))
        bits[confident_rows] = found = code(confident_rows, expected)
        residuals[confident_rows] = found * PROBABILITY_ONE - expected >> RESIDUAL_SHIFT
        if not _is_calibrated(found, expected):
            self._confident_logit += CONFIDENT_LOGIT_STEP

        done, next_step, learnt = 0, FEWEST_FOR_A_STEP, None
        all_groups = self._counts.groups(octant, adapted, self._children) if self._counts else adapted[None]
        for run in _runs(len(adapted)):
            chosen, groups = adapted[run], np.ascontiguousarray(all_groups[:, run])
            given = logits.take(chosen).astype(np.int64)
            inputs = self._inputs(chosen, given, head, residuals, groups)
            if learnt:  # from the run before, on another thread
                learnt()
            # Products of these whole numbers sum to less than 2**53, so float64 is exact and BLAS may do the work.
            correction = (inputs @ self._weights[octant].astype(np.float64)).astype(np.int64)
            probabilities = self._probabilities(given + (correction + (1 << WEIGHT_BITS - 1) >> WEIGHT_BITS))
            bits[chosen] = found = code(chosen, probabilities)

            done += len(chosen)
            if stepping := done >= next_step:
                next_step = done * STEP_SPACING
            learnt = self._workers.meanwhile(partial(self._learn, octant, inputs, probabilities, found, stepping))
            expected = self._probabilities(given)
            residuals[chosen] = found * PROBABILITY_ONE - expected >> RESIDUAL_SHIFT
            if self._counts:
                self._counts.add(groups, found, expected)
        if learnt:
            learnt()
        if self._counts:
            self._children += bits * (1 << octant)
        return bits[rows]

    def _inputs(self, run: Ints, logits: Ints, head: Ints, residuals: Ints, groups: Ints) -> Floats:
        """What the correction sees of each cell of a run."""
        parts = [np.full((len(run), 1), ONE), logits[:, None], head.take(run, axis=0)]
        parts.append(residuals.take(self._neighbours.take(run, axis=0)))
        if self._counts:
            parts.append(self._counts.log_odds_ratios(groups))
        return np.concatenate(parts, axis=1, dtype=np.int16, casting="unsafe").astype(np.float64)

    def _probabilities(self, logits: Ints) -> Ints:
        return self._sigmoid.take(logits - SIGNED[0], mode="clip")

    def _learn(self, octant: int, inputs: Floats, probabilities: Ints, bits: Bools, stepping: bool) -> None:
        sample = slice(0, None, 1 + len(bits) // self._rules.sample)
        inputs, probabilities, bits = inputs[sample], probabilities[sample], bits[sample]
        errors = bits * PROBABILITY_ONE - probabilities
        # A share of the squared error keeps a step from overshooting where the network was confident and wrong.
        variances = (probabilities * (PROBABILITY_ONE - probabilities) + errors * errors // 8) // PROBABILITY_ONE
        self._gradients[octant] += (errors.astype(np.float64) @ inputs).astype(np.int64)
        if self._rules.least_variance:
            telling = variances >= self._rules.least_variance
            inputs, variances = inputs.compress(telling, axis=0), variances.compress(telling)
        self._hessians[octant] += (inputs.T @ (inputs * variances[:, None].astype(np.float64))).astype(np.int64)
        if stepping:
            self._step(octant)

    def _step(self, octant: int) -> None:
        hessian = (
            self._hessians[octant] + np.identity(self._weights.shape[1], np.int64) * self._rules.ridge * HESSIAN_ONE
        )
        step = _solve(hessian, self._gradients[octant] * ONE)
        self._weights[octant] = np.clip(self._weights[octant] + step, -WEIGHT_LIMIT, WEIGHT_LIMIT)
        self._gradients[octant] = 0


def _is_calibrated(bits: Bools, probabilities: Ints) -> bool:
    """Whether the less likely value came as often as the probabilities say, give or take a half."""
    misses = np.count_nonzero(bits != (probabilities > PROBABILITY_ONE // 2)) * PROBABILITY_ONE
    expected = int(np.minimum(probabilities, PROBABILITY_ONE - probabilities).sum())
    return abs(misses - expected) <= expected // 2 + CHANCE_MISSES * PROBABILITY_ONE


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
    """2**WEIGHT_BITS × matrix⁻¹ vector, for a positive definite matrix, by Gauss-Jordan elimination."""
    system = np.column_stack([matrix, vector])
    system >>= max(int(abs(system).max()).bit_length() - SOLVER_BITS, 0)
    size = len(vector)
    system[range(size), range(size)] += size  # outweighs the rounding, so the pivots stay positive
    for index in range(size):
        row = system[index, index + 1 :].copy()
        system[:, index + 1 :] -= system[:, index, None] * row // max(system[index, index], 1)
        system[index, index + 1 :] = row
    step: Ints = (system[:, size] << WEIGHT_BITS) // np.maximum(system.diagonal(), 1)
    return np.clip(step, -WEIGHT_LIMIT, WEIGHT_LIMIT)
