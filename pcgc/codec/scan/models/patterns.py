"""Least squares with a fit for all values, and a fit of that one's error for each pattern.

A pattern's samples come from any lanes and steps. They wait until there are 16, which then make one update.
"""

from typing import Annotated

import numpy as np

from pcgc.codec.scan.columns import Chunk
from pcgc.codec.scan.models import regression as regressions
from pcgc.codec.scan.models.regression import MOST_REGRESSORS, Regression
from pcgc.kernels import function
from pcgc.kernels.arena import empty, zeros
from pcgc.kernels.memory import Buffer, Struct, clear, part, view
from pcgc.kernels.simd import LANES, FloatVector, IntVector, floats, lane_numbers, select, transpose

_PATTERNS = 1 << 9
_TERMS = MOST_REGRESSORS + 1  # a sample is its target and then its regressors
_HALF_TRUSTED = 6  # updates, after which a pattern's fit counts by half
_EAGER_STEPS, _SHARED_PERIOD = 256, 4  # the shared fit learns at each of the first steps, and then at every fourth
_EAGER_VALUES = 4096  # of a pattern; after them it learns from every other one


class _Pattern(Struct):
    count: int  # of its values so far
    waiting: int
    coefficients: Annotated[Buffer[FloatVector], 2]  # the regression's, damped while it has learnt little


class PatternFits(Struct):
    lanes: int
    step: int
    shared: Regression
    regressors: Buffer[FloatVector]
    patterns: Buffer[_Pattern]
    fits: Buffer[Regression]
    samples: Buffer[FloatVector]  # that wait: for each pattern, their first halves and then their second
    general: FloatVector  # the shared fit's prediction
    special: FloatVector  # and the pattern's correction of it
    chosen: Annotated[Buffer[np.int32], LANES]
    by_lane: Annotated[Buffer[FloatVector], _TERMS]
    by_term: Annotated[Buffer[FloatVector], _TERMS]


@function
def new_pattern_fits(chunk: Chunk) -> PatternFits:
    model = zeros(chunk.arena, PatternFits, 1)[0]
    model.lanes, model.shared = chunk.lanes, zeros(chunk.arena, Regression, 1)[0]
    model.shared.count, model.regressors = MOST_REGRESSORS, model.shared.regressors
    model.patterns, model.fits = zeros(chunk.arena, _Pattern, _PATTERNS), empty(chunk.arena, Regression, _PATTERNS)
    model.samples = empty(chunk.arena, FloatVector, _PATTERNS * _TERMS)
    return model


@function
def _transpose_halves(source: Buffer[FloatVector], target: Buffer[FloatVector]) -> None:
    for half in range(2):
        transpose(part(source, half * LANES, LANES), part(target, half * LANES, LANES))


@function
def predict(model: PatternFits, patterns: IntVector) -> FloatVector:
    """Once the regressors are set. The low nine bits of each pattern count."""
    view(model.chosen, IntVector)[0] = patterns & (_PATTERNS - 1)
    for lane in range(LANES):
        coefficients = model.patterns[model.chosen[lane]].coefficients
        model.by_lane[lane], model.by_lane[LANES + lane] = coefficients[0], coefficients[1]
    _transpose_halves(model.by_lane, model.by_term)
    special = floats(0)
    for place in range(MOST_REGRESSORS):
        special += model.regressors[place] * model.by_term[place + 1]
    model.general, model.special = regressions.predict(model.shared), special
    return model.general + special


@function
def _update_pattern(model: PatternFits, number: int) -> None:
    pattern, fit = model.patterns[number], model.fits[number]
    if pattern.count == LANES:  # most patterns never come this far, and so cost no memory
        clear(part(model.fits, number, 1))
        fit.count = MOST_REGRESSORS
    _transpose_halves(part(model.samples, number * _TERMS, _TERMS), model.by_term)
    for place in range(MOST_REGRESSORS):
        fit.regressors[place] = model.by_term[place + 1]
    regressions.refit(fit, model.by_term[0], floats(1))
    trust = floats(fit.updates) / (floats(fit.updates) + _HALF_TRUSTED)
    for half in range(2):
        pattern.coefficients[half] = view(fit.coefficients, FloatVector)[half] * trust
    pattern.waiting = 0


@function
def refit(model: PatternFits, targets: FloatVector, error_scale: FloatVector) -> None:
    """A sample counts by the inverse square of the errors around it, so that edges and outliers do little harm."""
    size = error_scale + abs(targets - model.general - model.special) * 0.5 + 0.1
    for place in range(MOST_REGRESSORS):
        size = max(size, abs(model.regressors[place]) * 0.1)
    weights = select(lane_numbers() < model.lanes, 1 / size, 0)
    if model.step < _EAGER_STEPS or model.step % _SHARED_PERIOD == 0:
        regressions.refit(model.shared, targets, weights)
    model.step += 1

    model.by_term[0] = (targets - model.general) * weights
    for place in range(MOST_REGRESSORS):
        model.by_term[place + 1] = model.regressors[place] * weights
    _transpose_halves(model.by_term, model.by_lane)
    for lane in range(model.lanes):
        number = model.chosen[lane]
        pattern = model.patterns[number]
        pattern.count += 1
        if pattern.count <= _EAGER_VALUES or pattern.count % 2 == 0:
            place = number * _TERMS + pattern.waiting
            model.samples[place], model.samples[place + LANES] = model.by_lane[lane], model.by_lane[LANES + lane]
            pattern.waiting += 1
            if pattern.waiting == LANES:
                _update_pattern(model, number)
