"""Measurements under the full model: a mixture around the nearest records' values, weighed by reference columns."""

from typing import Annotated

import numpy as np

from pcgc.codec.scan.columns import FIRST_ROW, Column
from pcgc.codec.scan.layer import NEIGHBOURS, Layer, coder_of, has_reference, output, parameter, reference
from pcgc.codec.scan.models.arithmetic import exp2, log2, rounded, signed_log2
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
from pcgc.codec.scan.models.residuals import code_first_row
from pcgc.codec.scan.predictors.neighbours import MOST_SCALE, STEPS_PER_OCTAVE, at, log_distance, place_of
from pcgc.codec.scan.predictors.returns import (
    ONLY,
    ByKind,
    is_later,
    kind_of,
    of_kind,
    returns_after,
    returns_before,
    set_every_kind,
    set_of_kind,
)
from pcgc.kernels import function, inline
from pcgc.kernels.arena import zeros
from pcgc.kernels.memory import Buffer, Struct, view
from pcgc.kernels.simd import LANES, FloatVector, IntVector, floats, gather, lane_numbers, select

RETURNS, REFERENCE_COLUMN, SECOND_REFERENCE_COLUMN, HEIGHTS, FIRST_NEIGHBOUR = range(5)  # the references
LARGEST, GROUPS, PERIOD, REFERENCE_SCALE = range(4)  # the parameters; the second reference column's scale comes last

_PREVIOUS = NEIGHBOURS  # the previous record's rank among the related ones
_RELATED = NEIGHBOURS + 1
_OWN_REGRESSORS, _REF_REGRESSORS = _RELATED + 4, _RELATED + 1


class _ReferenceColumn(Struct):
    column: Column
    scale: FloatVector  # that makes its changes as large as the attribute's
    mean: FloatVector  # of its changes, under the related records' weights
    changes: Annotated[Buffer[FloatVector], _RELATED]  # from each related record


class _Attribute(Struct):
    layer: Layer
    model: Mixture
    column: Column
    returns: Column
    heights: Column
    errors: Buffer[FloatVector]  # of each record's prediction
    ref_count: int
    means: ByKind
    latest: ByKind
    weight: FloatVector  # of all related records
    refs: Annotated[Buffer[_ReferenceColumn], 2]
    # For each related record:
    places: Annotated[Buffer[IntVector], _RELATED]
    distances: Annotated[Buffer[FloatVector], _RELATED]  # the logarithm of the square
    unlikeness: Annotated[Buffer[FloatVector], _RELATED]  # minus the logarithm of its weight
    offsets: Annotated[Buffer[FloatVector], _RELATED]  # of its value from the previous one


@inline
def _weight(unlikeness: FloatVector) -> FloatVector:
    return exp2(-max(min(unlikeness, 30), -30))


@function
def _relate(state: _Attribute, row: int) -> FloatVector:
    """Weigh the related records by their distance, kind and reference columns. Returns their mean offset."""
    layer, last, kinds = state.layer, state.column[row - 1], kind_of(state.returns[row])
    has_neighbours, has_returns = has_reference(layer, FIRST_NEIGHBOUR), has_reference(layer, RETURNS)
    per_error_scale, whole, mean = 1 / (state.model.error_scale + 0.5), floats(0), floats(0)
    state.refs[0].mean = state.refs[1].mean = floats(0)
    for rank in range(_RELATED):
        places, distance = lane_numbers() + (row - 1) * LANES, state.distances[NEIGHBOURS - 1]
        if rank < NEIGHBOURS and has_neighbours:
            found = reference(layer, FIRST_NEIGHBOUR + rank)[row]
            places, distance = place_of(found, row), log_distance(found)
        elif rank < NEIGHBOURS:
            places -= min(rank + 1, 3) * LANES
        state.places[rank], state.distances[rank] = places, distance
        unlikeness, apart = (distance - state.distances[0]) * 0.75, floats(0)
        for number in range(state.ref_count):
            ref = state.refs[number]
            ref.changes[rank] = floats(ref.column[row] - at(ref.column, places)) * ref.scale
            apart += abs(ref.changes[rank])
        unlikeness += log2(apart * per_error_scale + 1)
        if has_returns:
            unlikeness += select(kind_of(at(state.returns, places)) == kinds, 0.0, 1.0)
        offset, weight = floats(at(state.column, places) - last), _weight(unlikeness)
        state.offsets[rank], state.unlikeness[rank] = offset, unlikeness
        whole, mean = whole + weight, mean + weight * offset
        for number in range(state.ref_count):
            state.refs[number].mean += weight * state.refs[number].changes[rank]
    state.weight, per_weight = whole, 1 / whole
    for number in range(state.ref_count):
        state.refs[number].mean *= per_weight
    return mean * per_weight


@function
def _describe(state: _Attribute, row: int) -> IntVector:
    """Set what the mixture needs, and return the anchors."""
    model, column, ref, second_ref = state.model, state.column, state.refs[0], state.refs[1]
    codes, mean = state.returns[row], _relate(state, row)
    kinds, step = kind_of(codes), rounded(mean)
    anchors, offsets, contrast = column[row - 1] + step, model.regressors, floats(0)
    for rank in range(_RELATED):
        offsets[rank] = state.offsets[rank] - floats(step)
        contrast += abs(offsets[rank]) * _weight(state.unlikeness[rank])
    errors = view(state.errors, np.float32)
    nearest_error, second_error = gather(errors, state.places[0]), gather(errors, state.places[1])
    usual, latest = floats(of_kind(state.means, kinds) - anchors), floats(of_kind(state.latest, kinds) - anchors)

    put(model.regressors, _RELATED, (mean - floats(step), usual, nearest_error, model.error))
    for number in range(state.ref_count):
        first = _OWN_REGRESSORS + number * _REF_REGRESSORS
        for rank in range(_RELATED):
            model.regressors[first + rank] = state.refs[number].changes[rank]
        model.regressors[first + _RELATED] = state.refs[number].mean
    followed = offsets[0] + ref.changes[0] if state.ref_count else offsets[2]
    if not has_reference(state.layer, RETURNS):  # the kinds of return tell nothing
        latest = offsets[_PREVIOUS] + ref.changes[_PREVIOUS] if state.ref_count else offsets[3]
        if state.ref_count:
            usual = offsets[1] + ref.changes[1]
    put(model.candidates, FITTED, (offsets[0], offsets[1], offsets[_PREVIOUS], usual, latest, followed))
    side_inputs = (
        log2(state.weight) * 0.5,
        relative_size(model, contrast / state.weight),
        state.unlikeness[0] * 0.5,
        state.unlikeness[1] * 0.5,
        state.unlikeness[_PREVIOUS] * 0.5,
        relative_size(model, ref.changes[0]),
        relative_size(model, ref.changes[_PREVIOUS]),
        state.unlikeness[2] * 0.5,
    )
    put(model.side_inputs, 0, side_inputs)
    heights = state.heights
    features = (
        returns_before(codes),
        returns_after(codes),
        select(kinds == ONLY, 0.0, 1.0),
        select(is_later(codes), in_error_scales(model, offsets[_PREVIOUS]), 0.0),
        state.distances[0] * 0.25 - 3,
        (state.distances[NEIGHBOURS - 1] - state.distances[0]) * 0.25,
        signed_log2(floats(heights[row] - at(heights, state.places[0]))) * 0.1875,
        signed_log2(floats(heights[row] - heights[row - 1])) * 0.1875,
        relative_size(model, nearest_error),
        relative_size(model, second_error),
        in_error_scales(model, ref.mean),
        in_error_scales(model, second_ref.mean),
        relative_size(model, ref.mean),
        relative_size(model, second_ref.mean),
        min(abs(floats(anchors)) * (4 / floats(model.largest)), 4) - 1,
        in_error_scales(model, floats(anchors)) * 0.5 - 1,
    )
    put(model.features, 0, features)
    return anchors


@function
def code_full_attribute(layer: Layer) -> None:
    chunk, coder, column = layer.chunk, coder_of(layer, 0), output(layer, 0)
    state = zeros(chunk.arena, _Attribute, 1)[0]
    state.layer, state.column, state.errors = layer, column, zeros(chunk.arena, FloatVector, chunk.rows)
    state.returns, state.heights = reference(layer, RETURNS), reference(layer, HEIGHTS)
    state.ref_count = (
        2 if has_reference(layer, SECOND_REFERENCE_COLUMN) else 1 if has_reference(layer, REFERENCE_COLUMN) else 0
    )
    for number in range(state.ref_count):
        exponent = parameter(layer, REFERENCE_SCALE + number, -MOST_SCALE // 2, MOST_SCALE // 2)
        state.refs[number].column = reference(layer, REFERENCE_COLUMN + number)
        state.refs[number].scale = exp2(floats(exponent) / STEPS_PER_OCTAVE)
    regressors = _OWN_REGRESSORS + state.ref_count * _REF_REGRESSORS
    model = state.model = new_mixture(layer, coder, regressors, parameter(layer, LARGEST, 1, UNBOUNDED), GROUPS)
    state.means, state.latest = zeros(chunk.arena, ByKind, 1)[0], zeros(chunk.arena, ByKind, 1)[0]
    code_first_row(chunk, coder, column)
    set_every_kind(state.means, column[FIRST_ROW])
    set_every_kind(state.latest, column[FIRST_ROW])
    for row in range(FIRST_ROW + 1, chunk.rows):
        values = column[row] = code_values(model, column[row], _describe(state, row))
        state.errors[row], kinds = model.error, kind_of(state.returns[row])
        mean = of_kind(state.means, kinds)
        set_of_kind(state.means, kinds, mean + ((values - mean + 4) >> 3))
        set_of_kind(state.latest, kinds, values)
