"""Adapt the context model to the cloud while coding it, at no cost in bytes.

Each pass learns a linear correction to its logit, by Newton steps of logistic regression on the bits coded so far.
The correction sees the network's last features, its residuals at the cell's neighbours, and the log odds ratios of
`context_counts`. Both ends see the same bits, and every step is integer arithmetic.
Every constant here is part of the format: see docs/format-voxels.md.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcgc.arrays import Ints
from pcgc.codec.surface.voxels.context_counts import (
    ContextCounts,
    Groups,
    count_child,
    counts_by_level,
    find_ratios,
    prefetch_counts,
)
from pcgc.codec.surface.voxels.regression import (
    BATCH,
    WEIGHT_BITS,
    Regression,
    add_batch_to_hessian,
    add_to_batch,
    add_to_gradient,
    new_regressions,
    predict,
    take_step,
)
from pcgc.codec.surface.voxels.sensor_groups import SensorGroups
from pcgc.codec.surface.voxels.surface_groups import SurfaceGroups
from pcgc.entropy.bits import Coder
from pcgc.entropy.fixed_point import clip
from pcgc.entropy.range_coder import code_binary
from pcgc.geometry.pyramid import Level
from pcgc.kernels import export, inline
from pcgc.kernels.memory import Buffer, part, prefetch
from pcgc.kernels.simd import bit_length
from pcgc.nets.layers import ONE, SIGNED
from pcgc.nets.model import PROBABILITY_ONE, Model

RESIDUAL_SHIFT = 8  # a residual counts 256ths, which is about the size of the other inputs

CONFIDENT_LOGIT_STEP = ONE // 2
CHANCE_MISSES = 16  # so that chance alone, among a few cells, does not count as miscalibration

# In cells. A run is coded as a whole before anything is learnt from it: short ones learn sooner, long ones are faster.
FIRST_RUN, LONGEST_RUN = 128, 8192
FEWEST_FOR_A_STEP = 400  # several cells for each weight
STEP_SPACING = 3  # steps grow rarer by this factor, so a level takes a logarithmic number of solves
_AHEAD = 4  # cells of a run whose data is on its way to the cache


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


class _Pass(NamedTuple):
    """One child of each of a level's N cells."""

    octant: int
    children: Buffer[np.uint8]  # a bit for each. A writer has all of them, and a reader sets them as it goes.
    logits: Buffer[np.int16]
    head: Buffer[np.int16]  # (N, features)
    neighbours: Buffer[np.int32]  # (N, 27)
    residuals: Buffer[np.int16]  # bit − probability, after a zero for ABSENT
    sigmoid: Buffer[np.uint16]


class _Schedule(NamedTuple):
    first_step: int
    ridge: int
    sample: int
    least_variance: int
    is_last: bool  # no level follows, which could use what is learnt after the last step


class Adapter:
    """The corrections of one tile's eight passes."""

    def __init__(self, model: Model, counts: bool) -> None:
        shape = model.context.shape
        self._sigmoid, self._sparse = model.sigmoid, shape.sparse
        self._rules = rules = SENSOR if shape.sparse else SURFACE if shape.surface_counts and counts else UNCOUNTED
        ratios = rules.groups.groupings + rules.groups.paired if rules.groups else 0
        first_weights = np.array([0] * (2 + shape.head + 27) + [rules.first_weight] * ratios)
        self._regressions, self._inputs = new_regressions(8, first_weights), np.empty(len(first_weights), np.int32)
        self._empty_counts = counts_by_level(rules.groups)
        self._confident_logit = rules.confident_logit

    def start_level(self, level: Level, is_last: bool) -> None:
        rules = self._rules
        for regression in self._regressions:
            regression.hessian[:] >>= 1  # what was learnt on the level above counts half
        self._level = level
        self._groups, self._counts = rules.groups(level) if rules.groups else None, self._empty_counts(len(level))
        self._schedule = _Schedule(FEWEST_FOR_A_STEP, rules.ridge, rules.sample, rules.least_variance, is_last)

    def code(self, coder: Coder, octant: int, children: NDArray[np.uint8], logits: Ints, head: Ints) -> None:
        """Write or read that bit of each cell's `children`."""
        known, adapted = children & np.uint8((1 << octant) - 1), np.empty(len(children), np.int32)
        residuals, misses = np.zeros(len(children) + 1, np.int16), np.zeros(2, np.int64)
        neighbours = self._level.nearest if self._sparse else self._level.adjacent
        this = _Pass(octant, children, logits, head, neighbours, residuals, self._sigmoid)
        adapted = adapted[: _code_confident(coder, this, self._confident_logit, adapted, misses)]
        found, expected = misses.tolist()
        if abs(found - expected) > expected // 2 + CHANCE_MISSES * PROBABILITY_ONE:
            self._confident_logit += CONFIDENT_LOGIT_STEP

        keys = self._groups.keys(octant, adapted, known, self._counts.bits) if self._groups else adapted[:0]
        _code_adapted(coder, this, adapted, keys, self._counts, self._regressions[octant], self._schedule, self._inputs)


@export
def _code_confident(coder: Coder, this: _Pass, limit: int, adapted: Buffer[np.int32], misses: Buffer[np.int64]) -> int:
    """List the other cells in `adapted`, and count them.

    `misses` gets how often the less likely value came, and how often it should have.
    """
    count = found = expected = 0
    for cell in range(len(this.children)):
        if this.octant == 7 and not this.children[cell] & 0x7F:  # a cell is never empty
            this.children[cell] = 0x80
        elif abs(this.logits[cell]) > limit:
            probability = _probability(this, this.logits[cell])
            bit = _code_child(coder, this, cell, probability)
            _note_residual(this, cell, bit, probability)
            found += bit != (probability > PROBABILITY_ONE // 2)
            expected += min(probability, PROBABILITY_ONE - probability)
        else:
            adapted[count] = cell
            count += 1
    misses[0], misses[1] = found * PROBABILITY_ONE, expected
    return count


@export
def _code_adapted(
    coder: Coder,
    this: _Pass,
    cells: Buffer[np.int32],
    keys: Buffer[np.int32],
    counts: ContextCounts,
    regression: Regression,
    schedule: _Schedule,
    inputs: Buffer[np.int32],
) -> None:
    """In runs: a thin sample of the whole level, and then, again and again, the cells halfway between those done.

    So most cells have neighbours, and members of their groups, that were coded before them.
    """
    features = len(this.head) // len(this.logits)
    first, stride, groupings = 0, 1 << bit_length(len(cells) // FIRST_RUN), counts.groupings
    done, due, batched = 0, schedule.first_step, 0
    for _ in range(bit_length(stride)):
        for start in range(first, len(cells), stride * LONGEST_RUN):
            run = range(start, min(start + stride * LONGEST_RUN, len(cells)), stride)
            next_sample = start if due <= len(cells) or not schedule.is_last else len(cells)
            for index in run:
                _prefetch_inputs(this, cells[min(index + _AHEAD * stride, len(cells) - 1)], features)
                prefetch_counts(counts, keys, index, _AHEAD * stride)
                cell = cells[index]
                _gather_inputs(this, cell, counts, part(keys, index * groupings, groupings), inputs)
                probability = _probability(this, this.logits[cell] + predict(regression, inputs))
                bit = _code_child(coder, this, cell, probability)
                if index == next_sample:
                    batched = _learn(regression, schedule, inputs, bit, probability, batched)
                    next_sample += stride * (1 + len(run) // schedule.sample)

            for index in run:
                prefetch_counts(counts, keys, index, _AHEAD * stride)
                cell = cells[index]
                bit, expected = (this.children[cell] >> this.octant) & 1, _probability(this, this.logits[cell])
                _note_residual(this, cell, bit, expected)
                count_child(counts, part(keys, index * groupings, groupings), bit, expected)
            done += len(run)
            if done >= due:
                add_batch_to_hessian(regression, batched)
                take_step(regression, schedule.ridge)
                due, batched = done * STEP_SPACING, 0
        first, stride = (first // 2, first) if first else (stride // 2, stride)
    if batched:
        add_batch_to_hessian(regression, batched)


@inline
def _probability(this: _Pass, logit: int) -> int:
    return this.sigmoid[clip(logit, SIGNED[0], SIGNED[1]) - SIGNED[0]]


@inline
def _code_child(coder: Coder, this: _Pass, cell: int, probability: int) -> int:
    bit = int(code_binary(coder, (this.children[cell] >> this.octant) & 1 == 1, probability))
    this.children[cell] |= bit << this.octant
    return bit


@inline
def _note_residual(this: _Pass, cell: int, bit: int, probability: int) -> None:
    this.residuals[1 + cell] = (bit * PROBABILITY_ONE - probability) >> RESIDUAL_SHIFT


@inline
def _prefetch_inputs(this: _Pass, cell: int, features: int) -> None:
    for column in (0, 13, 26):
        prefetch(this.neighbours, 27 * cell + column)
    for feature in (0, features - 1):
        prefetch(this.head, features * cell + feature)


@inline
def _gather_inputs(
    this: _Pass, cell: int, counts: ContextCounts, keys: Buffer[np.int32], inputs: Buffer[np.int32]
) -> None:
    """What the correction sees of a cell."""
    ratios = counts.groupings + counts.paired
    features = len(inputs) - ratios - 27 - 2
    inputs[0], inputs[1] = ONE, this.logits[cell]
    for feature in range(features):
        inputs[2 + feature] = this.head[features * cell + feature]
    for column in range(27):
        inputs[2 + features + column] = this.residuals[1 + this.neighbours[27 * cell + column]]
    find_ratios(counts, keys, part(inputs, len(inputs) - ratios, ratios))


@inline
def _learn(
    regression: Regression, schedule: _Schedule, inputs: Buffer[np.int32], bit: int, probability: int, batched: int
) -> int:
    """Gives the new count of samples in the batch."""
    error = bit * PROBABILITY_ONE - probability
    add_to_gradient(regression, inputs, error)
    # A share of the squared error keeps a step from overshooting where the network was confident and wrong.
    variance = (probability * (PROBABILITY_ONE - probability) + error * error // 8) // PROBABILITY_ONE
    if variance < schedule.least_variance:
        return batched
    add_to_batch(regression, inputs, variance, batched)
    if batched + 1 == BATCH:
        add_batch_to_hessian(regression, BATCH)
    return (batched + 1) % BATCH
