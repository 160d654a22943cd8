"""Measurements under the full model: a mixture around the values of the nearest records, weighed by their guides."""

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
    in_spreads,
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

RETURNS, GUIDE, SECOND_GUIDE, HEIGHTS, FIRST_NEIGHBOUR = range(5)  # the references
LARGEST, GROUPS, PERIOD, GUIDE_SCALE = range(4)  # the parameters; the second guide's scale comes last

_PREVIOUS = NEIGHBOURS  # the previous record's rank among the related ones
_RELATED = NEIGHBOURS + 1
_OWN_REGRESSORS, _GUIDE_REGRESSORS = _RELATED + 4, _RELATED + 1


class _Guide(Struct):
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
    guide_count: int
    means: ByKind
    latest: ByKind
    weight: FloatVector  # of all related records
    guides: Annotated[Buffer[_Guide], 2]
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
    """Weigh the related records by their distance, their kind and their guides. Returns their mean offset."""
    layer, last, kinds = state.layer, state.column[row - 1], kind_of(state.returns[row])
    has_neighbours, has_returns = has_reference(layer, FIRST_NEIGHBOUR), has_reference(layer, RETURNS)
    per_spread, whole, mean = 1 / (state.model.spread + 0.5), floats(0), floats(0)
    state.guides[0].mean = state.guides[1].mean = floats(0)
    for rank in range(_RELATED):
        places, distance = lane_numbers() + (row - 1) * LANES, state.distances[NEIGHBOURS - 1]
        if rank < NEIGHBOURS and has_neighbours:
            found = reference(layer, FIRST_NEIGHBOUR + rank)[row]
            places, distance = place_of(found, row), log_distance(found)
        elif rank < NEIGHBOURS:
            places -= min(rank + 1, 3) * LANES
        state.places[rank], state.distances[rank] = places, distance
        unlikeness, apart = (distance - state.distances[0]) * 0.75, floats(0)
        for number in range(state.guide_count):
            guide = state.guides[number]
            guide.changes[rank] = floats(guide.column[row] - at(guide.column, places)) * guide.scale
            apart += abs(guide.changes[rank])
        unlikeness += log2(apart * per_spread + 1)
        if has_returns:
            unlikeness += select(kind_of(at(state.returns, places)) == kinds, 0.0, 1.0)
        offset, weight = floats(at(state.column, places) - last), _weight(unlikeness)
        state.offsets[rank], state.unlikeness[rank] = offset, unlikeness
        whole, mean = whole + weight, mean + weight * offset
        for number in range(state.guide_count):
            state.guides[number].mean += weight * state.guides[number].changes[rank]
    state.weight, per_weight = whole, 1 / whole
    for number in range(state.guide_count):
        state.guides[number].mean *= per_weight
    return mean * per_weight


@function
def _describe(state: _Attribute, row: int) -> IntVector:
    """Set what the mixture needs, and return the anchors."""
    model, column, guide, second_guide = state.model, state.column, state.guides[0], state.guides[1]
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
    for number in range(state.guide_count):
        first = _OWN_REGRESSORS + number * _GUIDE_REGRESSORS
        for rank in range(_RELATED):
            model.regressors[first + rank] = state.guides[number].changes[rank]
        model.regressors[first + _RELATED] = state.guides[number].mean
    followed = offsets[0] + guide.changes[0] if state.guide_count else offsets[2]
    if not has_reference(state.layer, RETURNS):  # the kinds of return tell nothing
        latest = offsets[_PREVIOUS] + guide.changes[_PREVIOUS] if state.guide_count else offsets[3]
        if state.guide_count:
            usual = offsets[1] + guide.changes[1]
    put(model.candidates, FITTED, (offsets[0], offsets[1], offsets[_PREVIOUS], usual, latest, followed))
    hints = (
        log2(state.weight) * 0.5,
        relative_size(model, contrast / state.weight),
        state.unlikeness[0] * 0.5,
        state.unlikeness[1] * 0.5,
        state.unlikeness[_PREVIOUS] * 0.5,
        relative_size(model, guide.changes[0]),
        relative_size(model, guide.changes[_PREVIOUS]),
        state.unlikeness[2] * 0.5,
    )
    put(model.hints, 0, hints)
    heights = state.heights
    features = (
        returns_before(codes),
        returns_after(codes),
        select(kinds == ONLY, 0.0, 1.0),
        select(is_later(codes), in_spreads(model, offsets[_PREVIOUS]), 0.0),
        state.distances[0] * 0.25 - 3,
        (state.distances[NEIGHBOURS - 1] - state.distances[0]) * 0.25,
        signed_log2(floats(heights[row] - at(heights, state.places[0]))) * 0.1875,
        signed_log2(floats(heights[row] - heights[row - 1])) * 0.1875,
        relative_size(model, nearest_error),
        relative_size(model, second_error),
        in_spreads(model, guide.mean),
        in_spreads(model, second_guide.mean),
        relative_size(model, guide.mean),
        relative_size(model, second_guide.mean),
        min(abs(floats(anchors)) * (4 / floats(model.largest)), 4) - 1,
        in_spreads(model, floats(anchors)) * 0.5 - 1,
    )
    put(model.features, 0, features)
    return anchors


@function
def code_full_attribute(layer: Layer) -> None:
    chunk, coder, column = layer.chunk, coder_of(layer, 0), output(layer, 0)
    state = zeros(chunk.arena, _Attribute, 1)[0]
    state.layer, state.column, state.errors = layer, column, zeros(chunk.arena, FloatVector, chunk.rows)
    state.returns, state.heights = reference(layer, RETURNS), reference(layer, HEIGHTS)
    state.guide_count = 2 if has_reference(layer, SECOND_GUIDE) else 1 if has_reference(layer, GUIDE) else 0
    for number in range(state.guide_count):
        exponent = parameter(layer, GUIDE_SCALE + number, -MOST_SCALE // 2, MOST_SCALE // 2)
        state.guides[number].column = reference(layer, GUIDE + number)
        state.guides[number].scale = exp2(floats(exponent) / STEPS_PER_OCTAVE)
    regressors = _OWN_REGRESSORS + state.guide_count * _GUIDE_REGRESSORS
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
