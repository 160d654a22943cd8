"""Positions, for a scanner that moves evenly, or for any list in which a record lies near those before it.

The returns of a pulse lie on one ray, and pulses move evenly in time. So each axis changes nearly linearly with the
time and with the axes that are coded before it, by coefficients that drift.
"""

from enum import IntEnum
from typing import Annotated

import numpy as np

from pcgc.codec.scan.columns import FIRST_ROW, Column
from pcgc.codec.scan.layer import Layer, coder_of, output, parameter, reference
from pcgc.codec.scan.models.arithmetic import exp2, flushed, octave, rounded, within
from pcgc.codec.scan.models.residuals import Residuals, code_first_row, code_residuals, new_residuals
from pcgc.codec.scan.predictors.fit import Fit, fitted, refit
from pcgc.codec.scan.predictors.neighbours import MOST_SCALE, STEPS_PER_OCTAVE
from pcgc.codec.scan.predictors.returns import (
    FIRST,
    KINDS,
    LAST,
    MIDDLE,
    ONLY,
    ByKind,
    kind_of,
    of_kind,
    set_every_kind,
)
from pcgc.kernels import function, inline
from pcgc.kernels.arena import zeros
from pcgc.kernels.memory import Buffer, Struct
from pcgc.kernels.simd import FloatVector, IntVector, floats, select

RETURNS, TIMES = range(2)  # the references
HEIGHTS_FIRST, Y_FIRST, CLOCK, INTERVAL, RANGE = range(5)  # the parameters of both methods
INTERVAL_STEPS = 16  # an interval is given in sixteenths
_MEMORIES = (0.9, 0.95)
_STEPS_BETWEEN_FITS = 8  # of heights, whose fit gains little
_LONGEST_PAUSE = 1024.0  # ticks; a longer one tells nothing of the distance


class Clock(IntEnum):
    PULSES = 0  # a tick for each
    TIME = 1  # the time, in usual intervals
    INTERVALS = 2  # the same, rounded


class Scanner(Struct):
    returns: Column
    times: Column
    heights_first: bool  # or else last
    order: Annotated[Buffer[np.int32], 3]  # the axis of each stage
    clock: int
    per_interval: FloatVector
    per_range: FloatVector  # how much the ray's slope changes as it moves a step across the ground
    heights: ByKind  # the latest


@function
def new_scanner(layer: Layer) -> Scanner:
    """It also codes the axes' first rows."""
    chunk = layer.chunk
    scanner = zeros(chunk.arena, Scanner, 1)[0]
    scanner.returns, scanner.times = reference(layer, RETURNS), reference(layer, TIMES)
    scanner.heights_first, scanner.clock = parameter(layer, HEIGHTS_FIRST, 0, 1) == 1, parameter(layer, CLOCK, 0, 2)
    scanner.per_interval = INTERVAL_STEPS / floats(max(parameter(layer, INTERVAL, 0, 1 << 40), 1))
    exponent = parameter(layer, RANGE, 0, MOST_SCALE)
    if exponent:
        scanner.per_range = exp2(floats(-exponent) / STEPS_PER_OCTAVE)
    y_first = parameter(layer, Y_FIRST, 0, 1)
    for axis in range(3):
        scanner.order[(axis + scanner.heights_first) % 3] = axis ^ y_first if axis < 2 else axis
        code_first_row(chunk, coder_of(layer, axis), output(layer, axis))
    scanner.heights = zeros(chunk.arena, ByKind, 1)[0]
    set_every_kind(scanner.heights, output(layer, 2)[FIRST_ROW])
    return scanner


@inline
def ticks_at(scanner: Scanner, row: int) -> FloatVector:
    """Since the previous record."""
    if scanner.clock == Clock.PULSES:
        return select((scanner.returns[row] & 15) <= (scanner.returns[row - 1] & 15), 1.0, 0.0)
    ticks = within(floats(scanner.times[row] - scanner.times[row - 1]) * scanner.per_interval, _LONGEST_PAUSE)
    return ticks if scanner.clock == Clock.TIME else floats(rounded(ticks))


@inline
def note_height(scanner: Scanner, kinds: IntVector, heights: IntVector) -> None:
    """An only return and a last one both tend to be the ground."""
    latest = scanner.heights.values
    latest[ONLY] = latest[LAST] = select(kinds < FIRST, heights, latest[ONLY])
    latest[FIRST], latest[MIDDLE] = (
        select(kinds == FIRST, heights, latest[FIRST]),
        select(kinds == MIDDLE, heights, latest[MIDDLE]),
    )


@inline
def turn_ray(scanner: Scanner, fit: Fit, change: FloatVector, b: FloatVector, c: FloatVector) -> None:
    """The ray comes from one place high above, so its slope follows from how far it has moved across the ground."""
    fit.per_b = within(fit.per_b - flushed(change - fit.per_b * b - fit.per_c * c) * scanner.per_range, 256.0)


class _Axis(Struct):
    column: Column
    model: Residuals
    fit: Fit
    error: FloatVector  # the last, without its outliers


@inline
def _code_axis(
    axis: _Axis, row: int, start: IntVector, expected: FloatVector, side: IntVector, kinds: IntVector
) -> tuple[FloatVector, FloatVector]:
    """Code a row as its change from `start`, and return that change and the expectation's error."""
    prediction = start + rounded(expected)
    residuals = code_residuals(axis.model, axis.column[row] - prediction, side, kinds != ONLY)
    axis.column[row] = prediction + residuals
    change = floats(prediction + residuals - start)
    axis.error = within(flushed(change - expected), axis.fit.error_scale * 0.75 + 1)
    return change, change - expected


@function
def code_quick_linear(layer: Layer) -> None:
    chunk, scanner, axes = layer.chunk, new_scanner(layer), zeros(layer.chunk.arena, _Axis, 3)
    for stage in range(3):
        axis, number = axes[stage], scanner.order[stage]
        axis.column, axis.model = output(layer, number), new_residuals(chunk, coder_of(layer, number))
        axis.fit = zeros(chunk.arena, Fit, 1)[0]
    first = axes[0]
    for row in range(FIRST_ROW + 1, chunk.rows):
        ticks, codes, last_codes = ticks_at(scanner, row), scanner.returns[row], scanner.returns[row - 1]
        kinds, start = kind_of(codes), first.column[row - 1]
        side = kinds * KINDS + kind_of(last_codes)
        a, b, c = ticks, floats(first.column[row - 2] - start), first.error
        if scanner.heights_first:  # among trees, the previous height tells little
            start = select((kinds == MIDDLE) | (codes == last_codes), start, of_kind(scanner.heights, kinds))
            a, b, c = select(side == 0, a, 0), select(side == 0, b, 0), select(side == 0, c, 0)
        error = _code_axis(first, row, start, fitted(first.fit, a, b, c), side, kinds)[1]
        if not (scanner.heights_first and row % _STEPS_BETWEEN_FITS):
            refit(first.fit, a, b, c, error, _MEMORIES)
        note_height(scanner, kinds, first.column[row])

        b, second_change = floats(first.column[row] - first.column[row - 1]), floats(0)
        for stage in range(1, 3):
            axis = axes[stage]
            c = second_change if stage == 2 else axis.error
            side = min(octave(rounded(error)), 7) * 2 + select(abs(ticks - 1) < 0.5, 0, 1)
            change, error = _code_axis(axis, row, axis.column[row - 1], fitted(axis.fit, ticks, b, c), side, kinds)
            refit(axis.fit, ticks, b, c, error, _MEMORIES)
            turn_ray(scanner, axis.fit, change, b, second_change)
            second_change = change
