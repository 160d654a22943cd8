"""The ranges along a sweep's rings, under the quick model or the full one."""

from pcgc.codec.scan.columns import FIRST_ROW, Column
from pcgc.codec.scan.layer import Layer, Method, coder_of, output, parameter, reference
from pcgc.codec.scan.models.arithmetic import rounded, within
from pcgc.codec.scan.models.mixture import UNBOUNDED, new_mixture
from pcgc.codec.scan.models.residuals import Residuals, code_first_row, code_residuals, new_residuals
from pcgc.codec.scan.predictors.fit import Fit, fitted, refit
from pcgc.codec.scan.predictors.laser import Laser, new_laser
from pcgc.codec.scan.predictors.ranges import REGRESSORS, FullRanges, code_along, new_full_ranges
from pcgc.codec.scan.predictors.rings import MOST_STEPS
from pcgc.kernels import function
from pcgc.kernels.arena import zeros
from pcgc.kernels.memory import Struct
from pcgc.kernels.simd import FloatVector, IntVector, Mask, floats, select

SKIPPED, AZIMUTHS = range(2)  # the references of the methods for whole ranges
TURN, USUAL_STEP, GROUPS = range(3)  # their parameters; the period follows the groups
FEWEST_STEPS = 64  # in a turn
_MEMORY = 0.97


class RangeModel(Struct):
    laser: Laser
    ranges: Column
    excess: IntVector  # of this azimuth step over the usual one
    mean: FloatVector  # a running one of the ranges since the last leap
    fit: Fit
    error: FloatVector  # its last
    full: bool
    residuals: Residuals
    full_model: FullRanges


@function
def new_range_model(layer: Layer, turn: int, azimuths: Column, ranges: Column, full: bool, settings: int) -> RangeModel:
    """It has the layer's first coder. `settings` is as for `new_mixture`."""
    chunk, coder, sweep = layer.chunk, coder_of(layer, 0), zeros(layer.chunk.arena, RangeModel, 1)[0]
    sweep.ranges, sweep.fit, sweep.full = ranges, zeros(chunk.arena, Fit, 1)[0], full
    sweep.laser = new_laser(chunk.arena, turn)
    if full:
        model = new_mixture(layer, coder, REGRESSORS, UNBOUNDED, settings)
        sweep.full_model = new_full_ranges(chunk.arena, model, sweep.laser, azimuths, ranges)
    else:
        sweep.residuals = new_residuals(chunk, coder)
    return sweep


@function
def code_range(sweep: RangeModel, row: int, along: IntVector, unchanged: FloatVector, seen: Mask) -> IntVector:
    """`unchanged` is where `along` would be if the range stayed as it is."""
    fit, cosine, last, none = sweep.fit, sweep.laser.cosine, sweep.laser.range, floats(0)
    bound, back = fit.error_scale * 1.25 + 2, floats(sweep.ranges[row - 2] - sweep.ranges[row - 1])
    back, to_mean = select(abs(back) < bound, back, 0), within(sweep.mean - last, bound * 0.75)
    change = fitted(fit, none, back, to_mean)
    if sweep.full:
        along = code_along(
            sweep.full_model, row, along, unchanged, change * cosine, to_mean * cosine, sweep.excess, seen
        )
    else:
        prediction = rounded(unchanged + change * cosine)
        side = select(abs(sweep.error) > fit.error_scale * 2 + 1, 2, 0) + select(sweep.excess > 0, 1, 0)
        residuals = select(seen, along - prediction, 0)
        along = prediction + code_residuals(sweep.residuals, residuals, select(seen, side, 4), ~seen)
    found, error_scale = select(seen, (floats(along) - unchanged) / cosine, 0), fit.error_scale
    error = select(seen, found - change, 0)
    sweep.mean = select(abs(last + found - sweep.mean) > bound * 2, last + found, (sweep.mean + last + found) * 0.5)
    refit(fit, none, select(seen, back, 0), select(seen, to_mean, 0), error, (_MEMORY, _MEMORY))
    fit.error_scale, sweep.error = select(seen, fit.error_scale, error_scale), select(seen, error, sweep.error)
    return along


@function
def code_whole_ranges(layer: Layer) -> None:
    """The methods QUICK_RANGES and FULL_RANGES. A record that is skipped keeps the range of the one before."""
    ranges, skipped, azimuths = output(layer, 0), reference(layer, SKIPPED), reference(layer, AZIMUTHS)
    turn, usual = parameter(layer, TURN, FEWEST_STEPS, MOST_STEPS), floats(parameter(layer, USUAL_STEP, 1, MOST_STEPS))
    sweep = new_range_model(layer, turn, azimuths, ranges, layer.method == Method.FULL_RANGES, GROUPS)
    sweep.laser.cosine = floats(1)
    code_first_row(layer.chunk, coder_of(layer, 0), ranges)
    for row in range(FIRST_ROW + 1, layer.chunk.rows):
        seen, last = skipped[row] == 0, ranges[row - 1]
        sweep.excess = select(seen, rounded(floats(azimuths[row] - azimuths[row - 1]) / usual) - 1, 0)
        sweep.laser.range = floats(last)
        ranges[row] = select(seen, code_range(sweep, row, ranges[row], floats(last), seen), last)
