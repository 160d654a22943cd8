"""The full model of a sweep's ranges: a mixture around those before on the ring, and those on the ring above.

A range is coded through the axis nearer to its ray, so each difference of ranges is multiplied by the cosine.
"""

from typing import Annotated

from pcgc.codec.scan.columns import FIRST_ROW, Column
from pcgc.codec.scan.models.arithmetic import log2, rounded, within
from pcgc.codec.scan.models.distribution import COMPONENTS
from pcgc.codec.scan.models.mixture import FITTED, Mixture, code_values, in_error_scales, put, relative_size
from pcgc.codec.scan.predictors.laser import HEIGHT, Laser
from pcgc.codec.scan.predictors.neighbours import at
from pcgc.codec.scan.predictors.rings import follow_above, has_ring_above, places_in
from pcgc.kernels import function, inline
from pcgc.kernels.arena import Arena, zeros
from pcgc.kernels.memory import Buffer, Struct
from pcgc.kernels.simd import LANES, FloatVector, IntVector, Mask, floats, lanes_set, select

_BACK, _AROUND = 5, 4  # differences on the ring, and on the ring above
_DIFFERENCES = _BACK + _AROUND + 1  # and from the one to the other
_CERTAIN = -12.0  # a log error
REGRESSORS = 2 * _DIFFERENCES + 3


class FullRanges(Struct):
    model: Mixture
    laser: Laser
    azimuths: Column
    ranges: Column
    above: IntVector  # places
    last_overhead: IntVector  # the range above the previous record
    behind: IntVector  # the range before the last leap
    last_excess: IntVector
    older_error: FloatVector  # the one before the model's last
    kept_log_errors: Annotated[Buffer[FloatVector], COMPONENTS]


@function
def new_full_ranges(arena: Arena, model: Mixture, laser: Laser, azimuths: Column, ranges: Column) -> FullRanges:
    state = zeros(arena, FullRanges, 1)[0]
    state.model, state.laser, state.azimuths, state.ranges = model, laser, azimuths, ranges
    state.above = places_in(FIRST_ROW - 2)
    return state


@inline
def _set_difference(model: Mixture, place: int, difference: FloatVector) -> None:
    """As two regressors: held within a bound, and left out if it is a leap to another surface."""
    bound = model.error_scale * 4 + 2
    model.regressors[2 * place] = within(difference, bound)
    model.regressors[2 * place + 1] = select(abs(difference) < bound * 0.5, difference, 0)


@function
def _code_seen(state: FullRanges, along: IntVector, anchors: IntVector, seen: Mask) -> IntVector:
    """The other lanes code their anchors, with a certainty that teaches nothing, and keep their log errors."""
    model, log_errors = state.model, state.kept_log_errors
    log_error, error_scale, error = model.log_error, model.error_scale, model.error
    model.log_error = select(seen, log_error, _CERTAIN)
    for component in range(COMPONENTS):
        log_errors[component] = model.log_errors[component]
        model.log_errors[component] = select(seen, log_errors[component], _CERTAIN)
        model.candidates[component] = select(seen, model.candidates[component], 0)
    for place in range(REGRESSORS):
        model.regressors[place] = select(seen, model.regressors[place], 0)
    along = code_values(model, select(seen, along, anchors), anchors)
    model.log_error, model.error_scale = (
        select(seen, model.log_error, log_error),
        select(seen, model.error_scale, error_scale),
    )
    model.error = select(seen, model.error, error)
    for component in range(COMPONENTS):
        model.log_errors[component] = select(seen, model.log_errors[component], log_errors[component])
    return along


@function
def code_along(
    state: FullRanges,
    row: int,
    along: IntVector,
    unchanged: FloatVector,
    change: FloatVector,
    to_mean: FloatVector,
    excess: IntVector,
    seen: Mask,
) -> IntVector:
    """`change` is what the quick method would add to `unchanged`, and `excess` is that of the azimuth step."""
    model, ranges, azimuths, turn = state.model, state.ranges, state.azimuths, state.laser.turn
    above = state.above = follow_above(azimuths, turn, row, state.above)
    found, cosine, last = has_ring_above(azimuths, turn, row), state.laser.cosine, ranges[row - 1]
    anchors = rounded(unchanged)
    same, overhead, scale = within(unchanged - floats(anchors), 0.5), at(ranges, above), select(found, cosine, 0.0)
    to_above, rise = floats(overhead - last) * scale, floats(overhead - state.last_overhead) * scale
    ahead = floats(at(ranges, above + LANES) - overhead) * scale
    second, third = floats(ranges[row - 2] - last) * cosine, floats(ranges[row - 3] - last) * cosine
    fourth = floats(ranges[row - 4] - last) * cosine

    for back in range(_BACK):
        _set_difference(model, back, floats(ranges[max(row - 2 - back, 0)] - last) * cosine)
    for place in range(_AROUND):
        beside = min(above + (place - 2 + (place >= 2)) * LANES, places_in(row - 1))
        _set_difference(model, _BACK + place, floats(at(ranges, beside) - overhead) * scale)
    _set_difference(model, _DIFFERENCES - 1, to_above)
    put(model.regressors, 2 * _DIFFERENCES, (same, change, to_mean))

    on_ring = (same, same + second, same - second)
    from_above = (same + select(found, to_above, third), same + select(found, rise, fourth))
    put(model.candidates, FITTED, (*on_ring, *from_above, same + floats(state.behind - last) * cosine))
    side_inputs = (
        select(excess > 0, 1.0, 0.0),
        log2(abs(floats(excess)) + 1) * 0.5,
        select(found, relative_size(model, rise), 0),
        select(found, relative_size(model, ahead), 0),
        relative_size(model, second),
        relative_size(model, third),
        select(found, 0.0, 1.0),
        select(found, relative_size(model, to_above - rise), 0),
    )
    features = (
        log2(abs(floats(last)) / (model.error_scale + 0.5) + 1) * 0.25 - 2,
        relative_size(model, fourth),
        in_error_scales(model, model.error),
        in_error_scales(model, state.older_error),
        relative_size(model, state.older_error),
        within(same / (model.error_scale + 0.5), 1.0),
        select(excess < 0, 1.0, 0.0),
        select(state.last_excess > 0, 1.0, 0.0),
        within(state.laser.lines[HEIGHT].slope * 4, 2.0),
    )
    put(model.side_inputs, 0, side_inputs)
    put(model.features, 0, features)

    state.last_overhead, state.last_excess = overhead, select(seen, excess, state.last_excess)
    state.older_error = select(seen, model.error, state.older_error)
    along = _code_seen(state, along, anchors, seen) if lanes_set(~seen) else code_values(model, along, anchors)
    state.behind = select(seen & (abs(floats(along) - unchanged) * 32 > unchanged), last, state.behind)
    return along
