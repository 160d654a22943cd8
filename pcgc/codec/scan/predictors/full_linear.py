"""Positions under the full model. The fits of `linear.py` are its candidates, and for heights so are the neighbours."""

from typing import Annotated

import numpy as np

from pcgc.codec.scan.columns import FIRST_ROW, Column
from pcgc.codec.scan.layer import NEIGHBOURS, Layer, coder_of, output, parameter
from pcgc.codec.scan.models.arithmetic import log2, rounded, signed_log2, within
from pcgc.codec.scan.models.distribution import COMPONENTS
from pcgc.codec.scan.models.mixture import MOST_PERIOD, UNBOUNDED, Mixture, code_values, new_mixture, relative_size
from pcgc.codec.scan.models.network import MOST_GROUPS
from pcgc.codec.scan.predictors import linear, neighbours
from pcgc.codec.scan.predictors.fit import Fit, fitted, refit
from pcgc.codec.scan.predictors.linear import Scanner, new_scanner, note_height, ticks_at, turn_ray
from pcgc.codec.scan.predictors.neighbours import Grid, at, in_units, log_distance, place_of
from pcgc.codec.scan.predictors.returns import kind_of, of_kind, returns_after, returns_before
from pcgc.kernels import function, inline
from pcgc.kernels.arena import zeros
from pcgc.kernels.memory import Buffer, Struct
from pcgc.kernels.simd import LANES, FloatVector, IntVector, floats, ints, lane_numbers, select

GROUPS, PERIOD, FIRST_SCALE = range(linear.RANGE + 1, linear.RANGE + 4)  # the further parameters
_FITS, _DEPTH = 3, 3
_DELAY = 2  # steps before a record enters the grid; until then it is a candidate anyway


class _Axis(Struct):
    column: Column
    model: Mixture
    stride: FloatVector
    fits: Annotated[Buffer[Fit], _FITS]
    errors: Annotated[Buffer[FloatVector], _DEPTH]  # the last ones, latest first
    misses: Annotated[Buffer[FloatVector], COMPONENTS]  # of each candidate, at this step
    # From each of the last records to the one being coded: the change, and what the fit leaves of it.
    changes: Annotated[Buffer[FloatVector], _DEPTH]
    innovations: Annotated[Buffer[FloatVector], _DEPTH]


class _State(Struct):
    scanner: Scanner
    grid: Grid
    t: Buffer[np.float32]
    axes: Annotated[Buffer[_Axis], 3]
    ticks: Annotated[Buffer[FloatVector], _DEPTH]  # since each of the last records
    expected: Annotated[Buffer[FloatVector], _FITS]
    next_beside: IntVector
    last_above: IntVector  # the height of the previous record's nearest neighbour
    beside: IntVector  # the place of a record near the previous one, in an earlier line
    nothing: Annotated[Buffer[FloatVector], _DEPTH]


@inline
def _carried(
    axis: _Axis, fit: Fit, row: int, depth: int, a: FloatVector, b: FloatVector, c: FloatVector
) -> FloatVector:
    """The change from the previous record, if the fit is applied to an earlier one."""
    return floats(axis.column[row - 1 - depth] - axis.column[row - 1]) + fitted(fit, a, b, c)


@function
def _describe_motion(state: _State, stage: int, row: int) -> IntVector:
    """Set the candidates and regressors that follow from the axis's own past, and return the anchors."""
    axis, t = state.axes[stage], state.t
    model, column, ticks = axis.model, axis.column, state.ticks
    candidates, regressors, hints, features = model.candidates, model.regressors, model.hints, model.features
    b = state.axes[0].changes if stage else state.nothing
    c = (state.axes[1].changes if t[49] else state.axes[1].innovations) if stage == 2 else state.nothing
    for fit in range(_FITS):
        state.expected[fit] = fitted(axis.fits[fit], ticks[0], b[0], c[0])
    step = rounded(state.expected[0])
    if stage == 0 and state.scanner.heights_first:
        step = ints(0)
    base, last, bound = floats(step), column[row - 1], model.spread * t[42] + 2
    for fit in range(_FITS):
        candidates[2 + fit] = state.expected[fit] - base
    for depth in range(1, _DEPTH):
        candidates[4 + depth] = _carried(axis, axis.fits[0], row, depth, ticks[depth], b[depth], c[depth]) - base
    candidates[7] = -base
    axis.stride = floats(at(column, state.beside + LANES) - at(column, state.beside))
    along_b = b[0] - state.axes[0].stride if stage else floats(0)
    along_c = c[0] - state.axes[1].stride if stage == 2 else floats(0)
    parallel = axis.stride + fitted(axis.fits[2], floats(0), along_b, along_c) - base
    if t[56]:
        candidates[np.int64(t[56])] = parallel
    for place in range(6):
        regressors[place] = within(candidates[2 + place], bound)
    for depth in range(_DEPTH):
        regressors[6 + depth] = within(axis.errors[depth], bound)
    before, other = state.axes[(stage + 2) % 3], state.axes[(stage + 1) % 3]
    regressors[9] = within(floats(last - column[row - 2]) - base, bound)
    regressors[10] = within(_carried(axis, axis.fits[2], row, 1, ticks[1], b[1], c[1]) - base, bound)
    regressors[11], regressors[12] = within(before.errors[0], bound), within(other.errors[0], bound)
    regressors[13] = within(floats(column[row - 4] - last) * (1 / 3) + base, bound)
    regressors[14] = within(parallel, bound)

    for component in range(2, COMPONENTS):
        hints[component] = relative_size(before.model, before.misses[component])
    hints[0], hints[1] = relative_size(before.model, before.errors[0]), relative_size(other.model, other.errors[0])
    codes, last_codes = state.scanner.returns[row], state.scanner.returns[row - 1]
    features[0], features[1], features[2] = returns_before(codes), returns_after(codes), returns_before(last_codes)
    features[3], features[4] = signed_log2(ticks[0] - 1), select(ticks[0] == 0, 1.0, 0.0)
    features[5] = relative_size(model, b[0])
    per_spread = 1 / (model.spread + 0.5)
    features[6], features[7] = signed_log2(axis.errors[0] * per_spread), signed_log2(axis.errors[1] * per_spread)
    features[8] = signed_log2(before.errors[0] / (before.model.spread + 0.5))
    features[9], features[10] = relative_size(model, axis.errors[1]), relative_size(model, axis.fits[0].spread)
    features[11], features[12] = relative_size(model, base), relative_size(model, b[0] * axis.fits[0].per_b)
    features[13], features[14] = signed_log2(base * per_spread) * 0.5, signed_log2(b[0] * per_spread) * 0.25
    features[15] = signed_log2(ticks[1] - ticks[0] - 1)
    return last + step


@function
def _describe_ground(state: _State, stage: int, row: int, anchors: IntVector) -> None:
    """For heights: put what the neighbours say in the place of the less useful candidates."""
    axis, grid, scanner, t = state.axes[stage], state.grid, state.scanner, state.t
    model, heights = axis.model, axis.column
    candidates, regressors, hints, features = model.candidates, model.regressors, model.hints, model.features
    across, along = state.axes[1 if stage == 0 else 0], state.axes[2 if stage == 0 else 1]
    xs, ys, kinds = across.column, along.column, kind_of(scanner.returns[row])
    usual = floats(of_kind(scanner.heights, kinds) - anchors)
    x, y = xs[row], ys[row]
    if stage == 0:  # where the ray would meet the latest height of this kind
        x = xs[row - 1] + rounded(fitted(across.fits[0], state.ticks[0], usual * t[43], floats(0)))
        y = ys[row - 1] + rounded(fitted(along.fits[0], state.ticks[0], usual * t[43], floats(0)))
    neighbours.search(grid, row - _DELAY, in_units(grid, 0, x), in_units(grid, 1, y), ints(0), 1)

    # A plane through the neighbours and the last two records, weighted towards those that are near and level.
    reach, bound = model.spread * t[44] + 2, model.spread * t[42] + 2
    level = usual if stage == 0 else floats(0)
    beside = ints(0)
    w = wx = wy = wz = wxx = wxy = wyy = wxz = wyz = floats(0)
    for rank in range(NEIGHBOURS + _DELAY):
        if rank < NEIGHBOURS:
            places = place_of(grid.nearest[rank], row)
            other_x, other_y, other_z = at(xs, places), at(ys, places), at(heights, places)
        else:
            back = row - 1 - rank + NEIGHBOURS
            other_x, other_y, other_z = xs[back], ys[back], heights[back]
        dx, dy = (
            within(floats(other_x - x) * grid.scales[0] * 2.0**-6, 64.0),
            within(floats(other_y - y) * grid.scales[1] * 2.0**-6, 64.0),
        )
        dz = floats(other_z - anchors)
        steep = within((dz - level) / reach, 1024.0)
        weight = 1 / ((dx * dx + dy * dy + t[45]) * (steep * steep + 1))
        w, wx, wy, wz = w + weight, wx + weight * dx, wy + weight * dy, wz + weight * dz
        wxx, wxy, wyy = wxx + weight * dx * dx, wxy + weight * dx * dy, wyy + weight * dy * dy
        wxz, wyz = wxz + weight * dx * dz, wyz + weight * dy * dz
        if rank < NEIGHBOURS:
            regressors[15 + rank] = within(dz, bound)
        if rank < 3:
            candidates[3 + rank] = dz
            hints[3 + rank] = log_distance(grid.nearest[rank]) * 0.25 - 3
            features[11 + rank] = returns_after(at(scanner.returns, place_of(grid.nearest[rank], row)))
        if rank < NEIGHBOURS:
            earlier_line = (((places & (LANES - 1)) != lane_numbers()) | (places < (row - np.int64(t[57])) * LANES)) & (beside == 0)
            beside = select(earlier_line, places, beside)
        if rank == 0:
            regressors[21] = within(floats(other_z - state.last_above + heights[row - 1] - anchors), bound)
            state.last_above = other_z
    state.next_beside = min(select(beside == 0, state.beside + LANES, beside), (row - 1) * LANES + lane_numbers())
    per_w = 1 / w
    mean_x, mean_y, mean_z = wx * per_w, wy * per_w, wz * per_w
    wxx, wxy, wyy = wxx * per_w - mean_x * mean_x, wxy * per_w - mean_x * mean_y, wyy * per_w - mean_y * mean_y
    wxx, wyy = max(wxx, 0) + t[46], max(wyy, 0) + t[46]
    wxz, wyz = wxz * per_w - mean_x * mean_z, wyz * per_w - mean_y * mean_z
    slopes = (wxz * wyy - wyz * wxy) * mean_x + (wyz * wxx - wxz * wxy) * mean_y
    plane = within(mean_z - slopes / max(wxx * wyy - wxy * wxy, t[46] * t[46]), 2.0**30)
    candidates[2], candidates[6 if stage == 0 else np.int64(t[58])] = plane, (usual if stage == 0 else state.expected[0] * 0)
    regressors[22], regressors[12] = within(plane, bound), within(mean_z, bound)
    regressors[13] = within(usual, bound)
    hints[2] = log2(w) * 0.5
    features[14] = signed_log2(floats(heights[row - 2] - heights[row - 1]) / (model.spread + 0.5)) * 0.5
    features[5] = signed_log2((mean_z - plane) / (model.spread + 0.5))
    features[15] = relative_size(model, candidates[3] - candidates[4])


@function
def _follow(state: _State, stage: int, row: int, anchors: IntVector) -> None:
    """Learn from the axis's values."""
    axis, t = state.axes[stage], state.t
    column, model, ticks = axis.column, axis.model, state.ticks
    b = state.axes[0].changes if stage else state.nothing
    c = (state.axes[1].changes if t[49] else state.axes[1].innovations) if stage == 2 else state.nothing
    for component in range(2, COMPONENTS):
        axis.misses[component] = floats(column[row] - anchors) - model.candidates[component]
    for depth in range(_DEPTH - 1, -1, -1):
        axis.errors[depth] = axis.errors[depth - 1] if depth else model.error
        axis.changes[depth] = floats(column[row] - column[row - 1 - depth])
        axis.innovations[depth] = axis.changes[depth] - fitted(axis.fits[0], ticks[depth], b[depth], c[depth])
    for fit in range(_FITS):
        refit(
            axis.fits[fit],
            ticks[0],
            b[0],
            c[0],
            axis.changes[0] - state.expected[fit],
            t[50 + 2 * fit],
            t[51 + 2 * fit],
            t,
        )
        if stage:
            turn_ray(state.scanner, axis.fits[fit], axis.changes[0] - axis.fits[fit].per_c * c[0] * t[49], b[0])


@function
def code_full_linear(layer: Layer) -> None:
    chunk, state = layer.chunk, zeros(layer.chunk.arena, _State, 1)[0]
    scanner = state.scanner = new_scanner(layer)
    grid = state.grid = neighbours.new_grid(layer, FIRST_SCALE, 2)
    state.t = chunk.t
    groups, period = parameter(layer, GROUPS, 1, MOST_GROUPS), parameter(layer, PERIOD, 1, MOST_PERIOD)
    vertical = 0 if scanner.heights_first else 2
    for stage in range(3):
        state.axes[stage].column = output(layer, scanner.order[stage])
        regressors = 23 if stage == vertical else 15
        state.axes[stage].model = new_mixture(
            chunk, coder_of(layer, scanner.order[stage]), regressors, UNBOUNDED, groups, period, chunk.t
        )
    xs, ys = state.axes[1 if vertical == 0 else 0].column, state.axes[2 if vertical == 0 else 1].column
    for row in range(FIRST_ROW + 1, chunk.rows):
        ticks = ticks_at(scanner, row)
        for depth in range(_DEPTH - 1, -1, -1):
            state.ticks[depth] = state.ticks[depth - 1] + ticks if depth else ticks
        entering = row - 1 - _DELAY
        neighbours.add(grid, entering, in_units(grid, 0, xs[entering]), in_units(grid, 1, ys[entering]), ints(0))
        for stage in range(3):
            axis, anchors = state.axes[stage], _describe_motion(state, stage, row)
            if stage == vertical:
                _describe_ground(state, stage, row, anchors)
            axis.column[row] = code_values(axis.model, axis.column[row], anchors)
            _follow(state, stage, row, anchors)
        state.beside = state.next_beside
        note_height(scanner, kind_of(scanner.returns[row]), state.axes[vertical].column[row])
