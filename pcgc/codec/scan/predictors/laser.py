"""The geometry of one laser of a spinning sensor at the origin.

Seen along its azimuth, a laser's offset to the side and its height are each a straight line in the range. A Kalman
filter follows each line, and starts afresh when another laser takes over.
"""

from typing import Annotated

from pcgc.codec.scan.models.arithmetic import flushed, rounded, within
from pcgc.kernels import function, inline
from pcgc.kernels.arena import Arena, zeros
from pcgc.kernels.memory import Buffer, Struct
from pcgc.kernels.simd import FloatVector, IntVector, Mask, floats, select

SIDE, HEIGHT = range(2)  # the lines
QUARTER_TURN = 1.5707963267948966
ROUNDING_VARIANCE = 1 / 12  # the variance of rounding to a whole number
_ANOTHER_LASER, _OUTLIER = 32.0, 12.0  # squared errors, in variances, of the height and of the offset
_SIDE_DRIFT, _HEIGHT_DRIFT = 2.0**-12, 2.0**-16  # variances that a line's value gains at each step, in its noise
_LEAST_NOISE = 1 / 32


class Line(Struct):
    """It is held at its pivot: the range at which the errors of its value and of its slope are independent."""

    pivot: FloatVector
    value: FloatVector
    slope: FloatVector
    noise: FloatVector  # the variance of a point about the true line, and the unit of the two below
    value_variance: FloatVector
    slope_variance: FloatVector


class Laser(Struct):
    turn: int  # azimuth steps
    phase: IntVector  # the azimuth within the turn
    quadrant: IntVector  # 0 to 3, of the half axis that is nearest to the ray
    cosine: FloatVector  # of the ray's angle from that half axis
    sine: FloatVector
    range: FloatVector  # of the latest point, along its ray; 0 before the first
    lines: Annotated[Buffer[Line], 2]


@function
def new_laser(arena: Arena, turn: int) -> Laser:
    laser = zeros(arena, Laser, 1)[0]
    laser.turn = turn
    laser.lines[SIDE].noise = laser.lines[HEIGHT].noise = floats(ROUNDING_VARIANCE)
    return laser


@function
def advance(laser: Laser, steps: IntVector) -> None:
    """By at most a turn either way. The Taylor series are as exact as floats are, up to an eighth of a turn."""
    turn = laser.turn
    phase = laser.phase + max(min(steps, turn), -turn)
    phase = laser.phase = phase + select(phase < 0, turn, select(phase >= turn, -turn, 0))
    quadrant = rounded(floats(phase * 4) / floats(turn))
    angle = floats(phase * 4 - quadrant * turn) * (QUARTER_TURN / floats(turn))
    square = angle * angle
    laser.quadrant = quadrant & 3
    laser.cosine = (((square * (1 / 40320) - 1 / 720) * square + 1 / 24) * square - 1 / 2) * square + 1
    laser.sine = ((((square * (1 / 362880) - 1 / 5040) * square + 1 / 120) * square - 1 / 6) * square + 1) * angle


@inline
def into_quadrant(quadrant: IntVector, x: IntVector, y: IntVector) -> tuple[IntVector, IntVector]:
    """The coordinates along that half axis, and to its left. The negated quadrant turns them back."""
    odd, behind = (quadrant & 1) != 0, (quadrant & 2) != 0
    along, across = select(odd, y, x), select(odd, -x, y)
    return select(behind, -along, along), select(behind, -across, across)


@inline
def on_line(line: Line, ranges: FloatVector) -> FloatVector:
    return line.value + line.slope * (ranges - line.pivot)


@inline
def uncertainty(line: Line, ranges: FloatVector) -> FloatVector:
    """The variance of the line's value there, in units of its noise."""
    return line.value_variance + line.slope_variance * (ranges - line.pivot) * (ranges - line.pivot)


@inline
def _is_lost(line: Line, ranges: FloatVector, values: FloatVector, bound: float) -> Mask:
    error = values - on_line(line, ranges)
    return error * error > (uncertainty(line, ranges) + 1) * line.noise * bound


@inline
def _update(line: Line, ranges: FloatVector, values: FloatVector, lost: Mask, seen: Mask, drift: float) -> None:
    error, lost = values - on_line(line, ranges), lost & seen
    error = select(seen, flushed(error), 0.0)
    per_noise, surprise = 1 / line.noise, error * error / (uncertainty(line, ranges) + 1)
    noise = max(line.noise + (min(surprise, line.noise * 8) - line.noise) * (1 / 32), _LEAST_NOISE)
    line.noise = select(seen, noise, line.noise)

    # A line that is lost turns about the sensor, where it may have moved by a hundredth of the range.
    value, pivot = select(lost, on_line(line, floats(0)), line.value), select(lost, 0.0, line.pivot)
    square = ranges * ranges
    of_value = select(lost, square * 2.0**-13 * per_noise, line.value_variance + drift)
    of_slope = select(lost, (min(error * error / square, 1) + 2.0**-16) * per_noise, line.slope_variance + 2.0**-70)
    lever = ranges - pivot
    per_whole, share = 1 / (of_value + of_slope * lever * lever + 1), of_value / (of_value + 1)
    line.pivot = select(seen, max(pivot + lever * share, 1), pivot)
    line.value = select(seen, within(value + (line.slope * lever + error) * share, 2.0**31), value)
    line.slope = within(line.slope + of_slope * lever * per_whole * error, 256.0)
    line.value_variance = select(seen, share, of_value)
    line.slope_variance = select(seen, of_slope * ((of_value + 1) * per_whole), of_slope)


@inline
def range_of(laser: Laser, along: IntVector, across: IntVector) -> FloatVector:
    return max(floats(along) * laser.cosine + floats(across) * laser.sine, 1)


@function
def observe(laser: Laser, along: IntVector, across: IntVector, heights: IntVector, seen: Mask) -> None:
    """Follow the point at the present azimuth, in the lanes where one is seen."""
    side, height = laser.lines[SIDE], laser.lines[HEIGHT]
    ranges = range_of(laser, along, across)
    offsets = floats(across) * laser.cosine - floats(along) * laser.sine
    another = _is_lost(height, ranges, floats(heights), _ANOTHER_LASER) | (laser.range == 0)
    laser.range = select(seen, ranges, laser.range)
    _update(side, ranges, offsets, another | _is_lost(side, ranges, offsets, _OUTLIER), seen, _SIDE_DRIFT)
    _update(height, ranges, floats(heights), another, seen, _HEIGHT_DRIFT)
