"""Positions, for the sweep of a spinning sensor that is stored laser by laser.

    azimuth, in steps ──→ the axis nearer to the ray, which gives the range ──→ the other axis ──→ the height

The range takes most of the bits, and only it has a full model. The other two follow from the laser's lines.
"""

from pcgc.codec.scan.columns import FIRST_ROW
from pcgc.codec.scan.layer import (
    Layer,
    Method,
    coder_of,
    int32_parameter,
    output,
    parameter,
    reference,
)
from pcgc.codec.scan.models.arithmetic import log2, octave, rounded, within
from pcgc.codec.scan.models.residuals import code_first_row, folded, unfolded
from pcgc.codec.scan.models.tables import Tables, code_numbers, new_tables
from pcgc.codec.scan.predictors.laser import (
    HEIGHT,
    ROUNDING_VARIANCE,
    SIDE,
    Line,
    advance,
    into_quadrant,
    observe,
    on_line,
    range_of,
    uncertainty,
)
from pcgc.codec.scan.predictors.rings import MOST_STEPS
from pcgc.codec.scan.predictors.sweep import FEWEST_STEPS, code_range, new_range_model
from pcgc.kernels import function, inline
from pcgc.kernels.arena import zeros
from pcgc.kernels.memory import Struct
from pcgc.kernels.simd import FloatVector, IntVector, Mask, floats, ints, select, sqrt, truncated

HOLES, REPEATS = range(2)  # the references; both kinds of record keep the last position, but a hole passes over a shot
X, Y, Z, AZIMUTHS, RANGES = range(5)  # the outputs
TURN, CLOCKWISE, USUAL_STEP, ORIGIN = range(4)  # the parameters; the sensor's origin has one for each axis
GROUPS = ORIGIN + 3  # the full method's further ones are this and the period
_GAP_RATES, _RUNS = 5, 16  # of the contexts of the azimuth
_LEVELS, _MARGINS = 8, 12  # of the contexts of the other axis and of the height


class _Rhythm(Struct):
    """The lasers fire evenly in time, so a step that is one longer or shorter than usual comes at even intervals."""

    tables: Tables
    run: IntVector  # shots since the last such step
    gaps: IntVector  # a running share, in 256ths, of the steps that passed over a shot


@inline
def _code_signed(tables: Tables, contexts: IntVector, shifts: IntVector, numbers: IntVector, seen: Mask) -> IntVector:
    """The other lanes code 0, in a context of their own."""
    numbers = select(seen, folded(numbers), 0)
    return unfolded(code_numbers(tables, select(seen, contexts + 1, 0), select(seen, shifts, 0), numbers))


@inline
def _code_excess(rhythm: _Rhythm, excess: IntVector, seen: Mask) -> IntVector:
    contexts = min(octave(rhythm.gaps >> 3), _GAP_RATES - 1) * _RUNS + rhythm.run
    excess = _code_signed(rhythm.tables, contexts, ints(0), excess, seen)
    run = select((excess & 1) == 0, min(rhythm.run + 1 + (max(excess, 0) >> 1), _RUNS - 1), 0)
    rhythm.run = select(seen, run, rhythm.run)
    rhythm.gaps += (select(excess > 0, 256, 0) - rhythm.gaps) >> 3
    return excess


@inline
def _variance(line: Line, ranges: FloatVector) -> FloatVector:
    """Of a point about the line, before it is rounded."""
    return uncertainty(line, ranges) * line.noise + max(line.noise - 1.5 * ROUNDING_VARIANCE, 2.0**-11)


@function
def _code_near(
    tables: Tables, values: IntVector, expected: FloatVector, variance: FloatVector, seen: Mask
) -> IntVector:
    """Values that are mostly the nearest whole numbers. What counts is how far the next nearest are, in deviations."""
    nearest, deviation = rounded(expected), sqrt(variance)
    fraction = within(expected - floats(nearest), 0.5)
    level = max(min(truncated(log2(deviation) + 3), 32), 0)
    margin = min(truncated((0.5 - abs(fraction)) * 3 / deviation), _MARGINS - 1)
    signs = select(fraction > 2.0**-10, -1, 1)
    contexts = min(level, _LEVELS - 1) * _MARGINS + margin
    return nearest + signs * _code_signed(tables, contexts, max(level - 5, 0), (values - nearest) * signs, seen)


@function
def code_spinning(layer: Layer) -> None:
    """The methods QUICK_SPINNING and FULL_SPINNING."""
    chunk, rhythm = layer.chunk, zeros(layer.chunk.arena, _Rhythm, 1)[0]
    xs, ys, zs, azimuths = output(layer, X), output(layer, Y), output(layer, Z), output(layer, AZIMUTHS)
    turn, full = parameter(layer, TURN, FEWEST_STEPS, MOST_STEPS), layer.method == Method.FULL_SPINNING
    sweep = new_range_model(layer, turn, azimuths, output(layer, RANGES), full, GROUPS)
    x_origin, y_origin = int32_parameter(layer, ORIGIN + X), int32_parameter(layer, ORIGIN + Y)
    z_origin = int32_parameter(layer, ORIGIN + Z)
    laser, mirror = sweep.laser, 1 - 2 * parameter(layer, CLOCKWISE, 0, 1)
    holes, repeats = reference(layer, HOLES), reference(layer, REPEATS)
    usual = parameter(layer, USUAL_STEP, 0, MOST_STEPS)
    side, height = laser.lines[SIDE], laser.lines[HEIGHT]
    rhythm.tables = new_tables(chunk.arena, coder_of(layer, Y), chunk.lanes, 1 + _GAP_RATES * _RUNS)
    across_tables = new_tables(chunk.arena, coder_of(layer, Y), chunk.lanes, 1 + _LEVELS * _MARGINS)
    height_tables = new_tables(chunk.arena, coder_of(layer, Z), chunk.lanes, 1 + _LEVELS * _MARGINS)
    for column in range(AZIMUTHS + 1):
        code_first_row(chunk, coder_of(layer, column if column < AZIMUTHS else Y), output(layer, column))

    advance(laser, azimuths[FIRST_ROW])
    along, across = into_quadrant(laser.quadrant, xs[FIRST_ROW] - x_origin, (ys[FIRST_ROW] - y_origin) * mirror)
    observe(laser, along, across, zs[FIRST_ROW] - z_origin, holes[FIRST_ROW] == 0)
    for row in range(FIRST_ROW + 1):
        sweep.ranges[row] = rounded(laser.range)
    for row in range(FIRST_ROW + 1, chunk.rows):
        seen = (holes[row] | repeats[row]) == 0
        sweep.excess = _code_excess(rhythm, azimuths[row] - azimuths[row - 1] - usual, seen)
        steps = select(repeats[row] == 0, usual + sweep.excess, 0)
        azimuths[row] = azimuths[row - 1] + steps
        advance(laser, steps)
        along, across = into_quadrant(laser.quadrant, xs[row] - x_origin, (ys[row] - y_origin) * mirror)

        unchanged = laser.range * laser.cosine - on_line(side, laser.range) * laser.sine
        along = code_range(sweep, row, along, unchanged, seen)

        secant = 1 / laser.cosine
        ranges, tangent = floats(along) * secant, laser.sine * secant
        ranges += on_line(side, ranges) * tangent
        expected = floats(along) * tangent + on_line(side, ranges) * secant
        variance = _variance(side, ranges) * secant * secant + tangent * tangent * ROUNDING_VARIANCE
        across = _code_near(across_tables, across, expected, variance, seen)

        ranges = range_of(laser, along, across)
        variance = _variance(height, ranges) + height.slope * height.slope * ROUNDING_VARIANCE
        heights = _code_near(height_tables, zs[row] - z_origin, on_line(height, ranges), variance, seen)

        observe(laser, along, across, heights, seen)
        x, y = into_quadrant(-laser.quadrant, along, across)
        xs[row], ys[row] = select(seen, x + x_origin, xs[row - 1]), select(seen, y * mirror + y_origin, ys[row - 1])
        zs[row], sweep.ranges[row] = select(seen, heights + z_origin, zs[row - 1]), rounded(laser.range)
