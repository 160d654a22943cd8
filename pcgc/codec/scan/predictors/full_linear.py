"""Positions under the full model. The fits of `linear.py` are its candidates, and for heights so are the neighbours."""

from typing import Annotated

from pcgc.codec.scan.columns import FIRST_ROW, Column
from pcgc.codec.scan.layer import NEIGHBOURS, Layer, coder_of, output
from pcgc.codec.scan.models.arithmetic import log2, rounded, signed_log2, within
from pcgc.codec.scan.models.distribution import COMPONENTS
from pcgc.codec.scan.models.mixture import (
    FITTED,
    UNBOUNDED,
    Mixture,
    code_values,
    in_error_scales,
    new_mixture,
    put,
    relative_size,
)
from pcgc.codec.scan.predictors import linear
from pcgc.codec.scan.predictors.fit import Fit, fitted, refit
from pcgc.codec.scan.predictors.ground import Ground, fit_ground
from pcgc.codec.scan.predictors.linear import Scanner, new_scanner, note_height, ticks_at, turn_ray
from pcgc.codec.scan.predictors.neighbours import at, log_distance, new_grid
from pcgc.codec.scan.predictors.returns import kind_of, of_kind, returns_after, returns_before
from pcgc.kernels import function, inline
from pcgc.kernels.arena import zeros
from pcgc.kernels.memory import Buffer, Struct
from pcgc.kernels.simd import LANES, FloatVector, IntVector, floats, ints, select

GROUPS, PERIOD, FIRST_SCALE = range(linear.RANGE + 1, linear.RANGE + 4)  # the further parameters

_MEDIUM, _SHORT, _LONG = range(3)
_MEMORIES = ((0.94, 0.95), (0.68, 0.9), (0.985, 0.992))
_FITS, _DEPTH = len(_MEMORIES), 3
_MOTION_REGRESSORS, _HEIGHT_REGRESSORS = 15, 23
_SHARED_REGRESSORS, _SHARED_FEATURES = 12, 10  # that heights have as the other axes do


class _Axis(Struct):
    column: Column
    model: Mixture
    stride: FloatVector  # the change that follows the record beside the previous one
    fits: Annotated[Buffer[Fit], _FITS]
    expected: Annotated[Buffer[FloatVector], _FITS]  # changes
    errors: Annotated[Buffer[FloatVector], _DEPTH]  # the last ones, latest first
    changes: Annotated[Buffer[FloatVector], _DEPTH]  # to the latest value, from each of those before it
    misses: Annotated[Buffer[FloatVector], COMPONENTS]  # of each candidate, at the latest value


class _Positions(Struct):
    scanner: Scanner
    ground: Ground
    beside: IntVector  # the place of a record near the previous one, in an earlier line
    above: IntVector  # the height of the previous record's nearest neighbour
    axes: Annotated[Buffer[_Axis], 3]  # by stage
    ticks: Annotated[Buffer[FloatVector], _DEPTH]  # since each of the last records


@inline
def _known_changes(state: _Positions, stage: int, depth: int) -> tuple[FloatVector, FloatVector]:
    """Of the axes that this step has coded already: a fit's b and c."""
    first, second = state.axes[0].changes[depth], state.axes[1].changes[depth]
    return first if stage > 0 else floats(0), second if stage > 1 else floats(0)


@inline
def _carried(state: _Positions, stage: int, row: int, fit: int, depth: int) -> FloatVector:
    """The change from the previous record, if a fit is applied to an earlier one."""
    axis, (b, c) = state.axes[stage], _known_changes(state, stage, depth)
    back = floats(axis.column[row - 1 - depth] - axis.column[row - 1])
    return back + fitted(axis.fits[fit], state.ticks[depth], b, c)


@inline
def _put_bounded(model: Mixture, first: int, regressors: tuple[FloatVector, ...]) -> None:
    """A candidate that is far off would only mislead the regression."""
    for place in range(len(regressors)):
        model.regressors[first + place] = within(regressors[place], model.error_scale * 8 + 2)


@function
def _describe_motion(state: _Positions, stage: int, row: int) -> IntVector:
    """Set what follows from the scanner's motion, and return the anchors."""
    axis, before, other = state.axes[stage], state.axes[(stage + 2) % 3], state.axes[(stage + 1) % 3]
    model, column, ticks, errors = axis.model, axis.column, state.ticks, axis.errors
    b, c = _known_changes(state, stage, 0)
    for fit in range(_FITS):
        axis.expected[fit] = fitted(axis.fits[fit], ticks[0], b, c)
    step = ints(0) if stage == 0 and state.scanner.heights_first else rounded(axis.expected[_MEDIUM])
    base, last = floats(step), column[row - 1]
    medium, short, long = axis.expected[_MEDIUM] - base, axis.expected[_SHORT] - base, axis.expected[_LONG] - base
    second, third = _carried(state, stage, row, _MEDIUM, 1) - base, _carried(state, stage, row, _MEDIUM, 2) - base
    repeated = floats(last - column[row - 2]) - base
    # A line of the scan may run as the one beside it did.
    axis.stride = floats(at(column, state.beside + LANES) - at(column, state.beside))
    b_apart = b - state.axes[0].stride if stage > 0 else b
    c_apart = c - state.axes[1].stride if stage > 1 else c
    parallel = axis.stride + fitted(axis.fits[_LONG], floats(0), b_apart, c_apart) - base

    put(model.candidates, FITTED, (medium, short, long, second, parallel, -base))
    past_errors = (errors[0], errors[1], errors[2], before.errors[0], other.errors[0])
    _put_bounded(model, 0, (medium, short, long, second, parallel, -base, repeated, *past_errors))
    trend = floats(last - column[row - 4]) / 3 - base
    _put_bounded(model, _SHARED_REGRESSORS, (third, _carried(state, stage, row, _LONG, 1) - base, trend))
    put(
        model.side_inputs,
        0,
        (relative_size(before.model, before.errors[0]), relative_size(other.model, other.errors[0])),
    )
    for component in range(FITTED, COMPONENTS):
        model.side_inputs[component] = relative_size(before.model, before.misses[component])
    codes = state.scanner.returns[row]
    features = (
        returns_before(codes),
        returns_after(codes),
        returns_before(state.scanner.returns[row - 1]),
        signed_log2(ticks[0] - 1),
        select(ticks[0] == 0, 1.0, 0.0),
        in_error_scales(model, errors[0]),
        in_error_scales(model, errors[1]),
        in_error_scales(before.model, before.errors[0]),
        relative_size(model, errors[1]),
        relative_size(model, axis.fits[_MEDIUM].error_scale),
        # Heights have others in the place of these.
        relative_size(model, base),
        in_error_scales(model, base) * 0.5,
        relative_size(model, b),
        in_error_scales(model, b) * 0.25,
        relative_size(model, b * axis.fits[_MEDIUM].per_b),
        signed_log2(ticks[1] - ticks[0] - 1),
    )
    put(model.features, 0, features)
    return last + step


@function
def _describe_ground(state: _Positions, stage: int, row: int, anchors: IntVector) -> None:
    """For heights: put what the neighbours say in the place of what tells less."""
    scanner, ground, model = state.scanner, state.ground, state.axes[stage].model
    heights, rises, nearest = ground.heights, ground.rises, ground.grid.nearest
    last = floats(heights[row - 1] - anchors)
    if stage == 0:  # where the ray would meet the latest height of this kind of return
        aim = floats(of_kind(scanner.heights, kind_of(scanner.returns[row])) - anchors)
        x = ground.xs[row - 1] + rounded(fitted(state.axes[1].fits[_MEDIUM], state.ticks[0], aim, floats(0)))
        x_change = floats(x - ground.xs[row - 1])
        y = ground.ys[row - 1] + rounded(fitted(state.axes[2].fits[_MEDIUM], state.ticks[0], aim, x_change))
    else:
        aim, x, y = floats(0), ground.xs[row], ground.ys[row]
    fit_ground(ground, row, x, y, anchors, aim, model.error_scale + 2)
    above = at(heights, ground.places[0])
    trend = floats(heights[row - 1] - heights[row - 4]) / 3 + last
    parallel, state.above = floats(above - state.above) + last, above

    put(model.candidates, FITTED, (ground.plane, rises[0], rises[1], rises[2], aim, last))
    _put_bounded(model, _SHARED_REGRESSORS, (ground.plane, ground.mean, aim, parallel, trend))
    for rank in range(NEIGHBOURS):
        _put_bounded(model, _HEIGHT_REGRESSORS - NEIGHBOURS + rank, (rises[rank],))
    model.side_inputs[FITTED] = log2(ground.weight) * 0.5
    for rank in range(3):
        model.side_inputs[FITTED + 1 + rank] = log_distance(nearest[rank]) * 0.25 - 3
        model.features[_SHARED_FEATURES + rank] = returns_after(at(scanner.returns, ground.places[rank]))
    features = (
        in_error_scales(model, floats(heights[row - 2] - heights[row - 1])) * 0.5,
        in_error_scales(model, ground.mean - ground.plane),
        relative_size(model, rises[0] - rises[1]),
    )
    put(model.features, _SHARED_FEATURES + 3, features)


@function
def _follow(state: _Positions, stage: int, row: int, anchors: IntVector) -> None:
    """Learn from the axis's values."""
    axis, (b, c) = state.axes[stage], _known_changes(state, stage, 0)
    column, model = axis.column, axis.model
    for component in range(FITTED, COMPONENTS):
        axis.misses[component] = floats(column[row] - anchors) - model.candidates[component]
    for depth in range(_DEPTH - 1, -1, -1):
        axis.errors[depth] = axis.errors[depth - 1] if depth else model.error
        axis.changes[depth] = floats(column[row] - column[row - 1 - depth])
    # For heights that come first, only the regression uses the fits.
    for fit in range(1 if stage == 0 and state.scanner.heights_first else _FITS):
        refit(axis.fits[fit], state.ticks[0], b, c, axis.changes[0] - axis.expected[fit], _MEMORIES[fit])
        if stage:
            turn_ray(state.scanner, axis.fits[fit], axis.changes[0], b, c)


@function
def code_full_linear(layer: Layer) -> None:
    chunk, state = layer.chunk, zeros(layer.chunk.arena, _Positions, 1)[0]
    scanner = state.scanner = new_scanner(layer)
    vertical = 0 if scanner.heights_first else 2
    for stage in range(3):
        axis, number = state.axes[stage], scanner.order[stage]
        regressors = _HEIGHT_REGRESSORS if stage == vertical else _MOTION_REGRESSORS
        axis.column = output(layer, number)
        axis.model = new_mixture(layer, coder_of(layer, number), regressors, UNBOUNDED, GROUPS)
    ground = state.ground = zeros(chunk.arena, Ground, 1)[0]
    ground.grid, ground.heights = new_grid(layer, FIRST_SCALE, 2), output(layer, 2)
    ground.xs, ground.ys = state.axes[(vertical + 1) % 3].column, state.axes[(vertical + 2) % 3].column
    for row in range(FIRST_ROW + 1, chunk.rows):
        ticks, state.beside = ticks_at(scanner, row), ground.beside
        for depth in range(_DEPTH - 1, -1, -1):
            state.ticks[depth] = state.ticks[depth - 1] + ticks if depth else ticks
        for stage in range(3):
            axis, anchors = state.axes[stage], _describe_motion(state, stage, row)
            if stage == vertical:
                _describe_ground(state, stage, row, anchors)
            axis.column[row] = code_values(axis.model, axis.column[row], anchors)
            _follow(state, stage, row, anchors)
        note_height(scanner, kind_of(scanner.returns[row]), ground.heights[row])
