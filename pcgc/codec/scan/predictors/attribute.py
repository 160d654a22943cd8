"""Columns of measurements, such as intensity and colour. Earlier columns guide them, as red does green."""

from typing import Annotated

import numpy as np

from pcgc.codec.scan.columns import FIRST_ROW
from pcgc.codec.scan.layer import NEIGHBOURS, Layer, coder_of, has_reference, output, parameter, reference
from pcgc.codec.scan.models.arithmetic import exp2, log2, octave, rounded, signed_log2
from pcgc.codec.scan.models.mixture import MOST_PERIOD, UNBOUNDED, code_values, new_mixture, relative_size
from pcgc.codec.scan.models.network import MOST_GROUPS
from pcgc.codec.scan.models.residuals import code_first_row, code_residuals, new_residuals
from pcgc.codec.scan.predictors.fit import Fit, fitted, refit
from pcgc.codec.scan.predictors.neighbours import MOST_SCALE, STEPS_PER_OCTAVE, at, log_distance, neighbour, place_of
from pcgc.codec.scan.predictors.returns import (
    ByKind,
    is_followed,
    is_later,
    kind_of,
    of_kind,
    returns_after,
    returns_before,
    set_every_kind,
    set_of_kind,
)
from pcgc.kernels import function
from pcgc.kernels.arena import zeros
from pcgc.kernels.memory import Buffer, Struct, view
from pcgc.kernels.simd import LANES, FloatVector, IntVector, floats, gather, ints, lane_numbers, select

RETURNS, GUIDE, SECOND_GUIDE, HEIGHTS, FIRST_NEIGHBOUR = range(5)  # the references
FITTED = 0  # the quick method's parameter: whether it predicts by a fit, or by the previous value alone
LARGEST, GROUPS, PERIOD, GUIDE_SCALE = range(4)  # the full method's; the second guide's scale follows
_RELATED = NEIGHBOURS + 1  # and the previous record
_REGRESSORS = 27


@function
def code_quick_attribute(layer: Layer) -> None:
    chunk, coder, column = layer.chunk, coder_of(layer, 0), output(layer, 0)
    returns, guides, by_fit = reference(layer, RETURNS), reference(layer, GUIDE), parameter(layer, FITTED, 0, 1)
    model, fit, means = new_residuals(chunk, coder), zeros(chunk.arena, Fit, 1)[0], zeros(chunk.arena, ByKind, 1)[0]
    guided, t = has_reference(layer, GUIDE), chunk.t
    code_first_row(chunk, coder, column)
    set_every_kind(means, column[FIRST_ROW])
    residuals, none = ints(0), floats(0)
    for row in range(FIRST_ROW + 1, chunk.rows):
        codes, last, change = returns[row], column[row - 1], guides[row] - guides[row - 1]
        kinds, expected = kind_of(codes), none
        mean = of_kind(means, kinds)
        to_mean, other = floats(mean - last), floats(change if guided else column[row - 2] - last)
        if by_fit:
            expected = fitted(fit, none, to_mean, other)
        prediction = last + rounded(expected)
        side = (
            min(octave(change), 7) * 2 + select(residuals == 0, 0, 1)
            if guided
            else kinds * 4 + min(abs(residuals) & 0xFFFF, 1)
        )
        residuals = code_residuals(model, column[row] - prediction, side, is_later(codes) | is_followed(codes))
        values = column[row] = prediction + residuals
        if by_fit:
            if not row & np.int64(t[72]):
                refit(fit, none, to_mean, other, floats(values - last) - expected, t[34], t[34], t)
            set_of_kind(means, kinds, mean + ((values - mean + 2) >> 2))


class _Related(Struct):
    """How each related record differs from the one to code."""

    offsets: Annotated[Buffer[FloatVector], _RELATED]  # of its value from the anchor
    guide: Annotated[Buffer[FloatVector], _RELATED]
    second_guide: Annotated[Buffer[FloatVector], _RELATED]
    unlikeness: Annotated[Buffer[FloatVector], _RELATED]  # a logarithm
    places: Annotated[Buffer[IntVector], _RELATED]


@function
def code_full_attribute(layer: Layer) -> None:
    chunk, coder, column = layer.chunk, coder_of(layer, 0), output(layer, 0)
    returns, heights = reference(layer, RETURNS), reference(layer, HEIGHTS)
    guides, second_guides = reference(layer, GUIDE), reference(layer, SECOND_GUIDE)
    guided, twice_guided = has_reference(layer, GUIDE), has_reference(layer, SECOND_GUIDE)
    has_returns, has_neighbours = has_reference(layer, RETURNS), has_reference(layer, FIRST_NEIGHBOUR)
    t = chunk.t
    model = new_mixture(
        chunk,
        coder,
        _REGRESSORS if twice_guided else _REGRESSORS - 12 + 4 * guided,
        parameter(layer, LARGEST, 1, UNBOUNDED),
        parameter(layer, GROUPS, 1, MOST_GROUPS),
        parameter(layer, PERIOD, 1, MOST_PERIOD),
        t,
    )
    scale = exp2(floats(parameter(layer, GUIDE_SCALE, -MOST_SCALE, MOST_SCALE)) / STEPS_PER_OCTAVE)
    second_scale = exp2(floats(parameter(layer, GUIDE_SCALE + 1, -MOST_SCALE, MOST_SCALE)) / STEPS_PER_OCTAVE)
    related, means = zeros(chunk.arena, _Related, 1)[0], zeros(chunk.arena, ByKind, 1)[0]
    latest = zeros(chunk.arena, ByKind, 1)[0]
    errors = zeros(chunk.arena, FloatVector, chunk.rows)
    candidates, regressors, hints, features = model.candidates, model.regressors, model.hints, model.features
    code_first_row(chunk, coder, column)
    set_every_kind(means, column[FIRST_ROW])
    set_every_kind(latest, column[FIRST_ROW])
    for row in range(FIRST_ROW + 1, chunk.rows):
        codes, last = returns[row], column[row - 1]
        kinds, per_spread = kind_of(codes), 1 / (model.spread + 0.5)
        whole = mean = guide_mean = second_mean = nearest_distance = distance = floats(0)
        for rank in range(_RELATED):
            places = lane_numbers() + (row - 1) * LANES
            if rank < NEIGHBOURS:
                found = neighbour(places - min(rank + 1, 3) * LANES, ints(0))
                if has_neighbours:
                    found = reference(layer, FIRST_NEIGHBOUR + rank)[row]
                places, distance = place_of(found, row), log_distance(found)
            nearest_distance = distance if rank == 0 else nearest_distance
            offset, change, second_change = floats(at(column, places) - last), floats(0), floats(0)
            unlikeness = (distance - nearest_distance) * t[35]
            if guided:
                change = floats(guides[row] - at(guides, places)) * scale
                if twice_guided:
                    second_change = floats(second_guides[row] - at(second_guides, places)) * second_scale
                unlikeness += log2((abs(change) + abs(second_change)) * per_spread * t[36] + 1) * t[37]
            if has_returns:
                unlikeness += select(kind_of(at(returns, places)) == kinds, 0.0, t[38])
            related.offsets[rank], related.guide[rank], related.second_guide[rank] = offset, change, second_change
            related.unlikeness[rank], related.places[rank] = unlikeness, places
            weight = exp2(-min(unlikeness, 30))
            whole, mean = whole + weight, mean + weight * offset
            guide_mean, second_mean = guide_mean + weight * change, second_mean + weight * second_change
        confidence, whole = log2(whole), 1 / whole
        mean, guide_mean, second_mean = mean * whole, guide_mean * whole, second_mean * whole
        step = rounded(mean)
        anchors, base = last + step, floats(step)

        contrast = floats(0)
        for rank in range(_RELATED):
            regressors[rank] = related.offsets[rank] - base
            contrast += abs(regressors[rank]) * exp2(-min(related.unlikeness[rank], 30))
        nearest_error, second_error = (
            gather(view(errors, np.float32), related.places[0]),
            gather(view(errors, np.float32), related.places[1]),
        )
        regressors[7], regressors[8], regressors[9] = (
            mean - base,
            floats(of_kind(means, kinds) - anchors),
            floats(column[row - 2] - anchors),
        )
        regressors[10], regressors[11], regressors[12] = nearest_error, model.error, guide_mean
        regressors[13], regressors[14] = related.guide[NEIGHBOURS], related.guide[0]
        for rank in range(1, 5):
            regressors[14 + rank] = related.guide[rank]
        regressors[19], regressors[20] = related.guide[5], second_mean
        for rank in range(5):
            regressors[21 + rank] = related.second_guide[rank]
        regressors[26] = related.second_guide[NEIGHBOURS]

        candidates[2], candidates[3], candidates[4] = regressors[0], regressors[1], regressors[NEIGHBOURS]
        candidates[5], candidates[6] = regressors[8], floats(of_kind(latest, kinds) - anchors)
        candidates[7] = regressors[0] + related.guide[0] if guided else regressors[2]
        hints[0], hints[1] = confidence * 0.5, relative_size(model, contrast * whole)
        hints[2], hints[3], hints[4] = (
            related.unlikeness[0] * 0.5,
            related.unlikeness[1] * 0.5,
            related.unlikeness[NEIGHBOURS] * 0.5,
        )
        hints[5], hints[6], hints[7] = (
            relative_size(model, related.guide[0]),
            relative_size(model, related.guide[NEIGHBOURS]),
            related.unlikeness[2] * 0.5,
        )
        features[0], features[1] = returns_before(codes), returns_after(codes)
        features[2], features[3] = nearest_distance * 0.25 - 3, (distance - nearest_distance) * 0.25
        features[4] = signed_log2(floats(heights[row] - at(heights, related.places[0]))) * 0.2
        features[5] = signed_log2(floats(heights[row] - heights[row - 1])) * 0.2
        features[6], features[7] = relative_size(model, nearest_error), relative_size(model, second_error)
        features[8], features[9] = signed_log2(guide_mean * per_spread), signed_log2(second_mean * per_spread)
        features[10], features[11] = relative_size(model, guide_mean), relative_size(model, second_mean)
        features[12] = floats(anchors) * (4 / floats(model.largest)) - 1
        features[13] = signed_log2(floats(anchors) * per_spread) * 0.5 - 1
        features[14] = select(is_later(codes), signed_log2(regressors[NEIGHBOURS] * per_spread), 0.0)
        features[15] = select(is_later(codes) | is_followed(codes), 1.0, 0.0)

        values = column[row] = code_values(model, column[row], anchors)
        errors[row] = model.error
        usual = of_kind(means, kinds)
        set_of_kind(means, kinds, usual + ((values - usual + 4) >> 3))
        set_of_kind(latest, kinds, values)
