"""The encoder's passes for a spinning sensor: from points to whole ranges and azimuths, and from those to its lasers.

Points are (3, N) float32, in whole vectors and turned so that the sensor spins anticlockwise. A hole is all zeros.
"""

from typing import Annotated

import numpy as np

from pcgc.codec.scan.analysis.spinning.azimuths import angle_of
from pcgc.codec.scan.models.arithmetic import rounded
from pcgc.codec.scan.models.doubles import TURN_ANGLE, cosine_and_sine
from pcgc.codec.scan.predictors.rays import ALL_TERMS, COSINE, FORWARD, PHASE, SIDEWAYS, SINE, UPWARD
from pcgc.codec.scan.predictors.returns import HOLE_CODE, REPEAT_CODE
from pcgc.kernels import export, function, inline
from pcgc.kernels.arena import arena_in, empty, zeros
from pcgc.kernels.memory import Buffer, Struct, clear, part, view
from pcgc.kernels.simd import FloatVector, IntVector, bits_of, floats, from_bits, gather, select, sqrt

HOLE = -1  # as a range
_OCTAVES = 20  # on either side of 1, within which a coordinate counts
_TOLERANCE = 2.0**-16  # of a point's distance from its prediction, as a share of its range
_NOISE = 2.0**-22  # the same, that rounding to float32 explains
_OUTLIER = 8.0  # times a laser's usual error
_RIDGE = 2.0**-36  # that keeps an offset at zero where all of a laser's ranges are alike
_ANGLE_NOISE = 2.0**-20  # radians, of a point's azimuth
_SIDEWAYS_DOUBT = 2.0**-6  # of a guessed offset, in metres
_STARTS = 8  # of the search for it; a wide gap in the ranges may mislead one
_FORWARD, _SIDEWAYS, _UPWARD = range(3)


class _Line(Struct):
    """The weighted sums of a straight line's least squares."""

    sums: Annotated[Buffer[np.float64], 5]


@export
def clean_points(points: Buffer[np.float32]) -> None:
    """Make a hole of each that has a vast coordinate or no number, and a zero of each tiny coordinate."""
    bits, count = view(points, IntVector), len(view(points, IntVector)) // 3
    for place in range(count):
        largest = max(max(_octaves(bits[place]), _octaves(bits[count + place])), _octaves(bits[2 * count + place]))
        for axis in range(3):
            value = bits[axis * count + place]
            bits[axis * count + place] = select((largest <= _OCTAVES) & (_octaves(value) >= -_OCTAVES), value, 0)


@inline
def _octaves(bits: IntVector) -> IntVector:
    return ((bits >> 23) & 255) - 127


@export
def find_angles(xs: Buffer[np.float32], ys: Buffer[np.float32], angles: Buffer[np.float32]) -> None:
    for place in range(len(view(angles, FloatVector))):
        view(angles, FloatVector)[place] = angle_of(view(xs, FloatVector)[place], view(ys, FloatVector)[place])


@export
def locate(
    points: Buffer[np.float32],
    labels: Buffer[np.int32],
    lasers: Buffer[np.float32],
    step: float,
    turn: int,
    ranges: Buffer[np.int32],
    azimuths: Buffer[np.int32],
) -> None:
    """The whole numbers whose predictions are nearest."""
    vectors, count = view(points, FloatVector), len(view(labels, IntVector))
    for place in range(count):
        x, y, z = vectors[place], vectors[count + place], vectors[2 * count + place]
        first = view(labels, IntVector)[place] * ALL_TERMS
        cosine, sine = gather(lasers, first + COSINE), gather(lasers, first + SINE)
        sideways = gather(lasers, first + SIDEWAYS)
        forward = sqrt(max(x * x + y * y - sideways * sideways, 0))
        distance = (forward - gather(lasers, first + FORWARD)) * cosine + (z - gather(lasers, first + UPWARD)) * sine
        steps = rounded(distance / (max(cosine * cosine + sine * sine, 2.0**-20) * floats(step)))
        view(ranges, IntVector)[place] = select((x == 0) & (y == 0) & (z == 0), HOLE, max(steps, 0))
        angle = angle_of(x * forward + y * sideways, y * forward - x * sideways) - gather(lasers, first + PHASE)
        steps = rounded(angle * floats(turn / TURN_ANGLE))
        view(azimuths, IntVector)[place] = steps + select(steps < 0, turn, 0)


@export
def unwrap_azimuths(
    ranges: Buffer[np.int32], azimuths: Buffer[np.int32], turn: int, usual: int, returns: int, skipped: Buffer[np.int32]
) -> None:
    """Let the azimuths rise from turn to turn. A hole keeps the last range. A pulse of holes takes a usual step."""
    last_range = last_azimuth = risen = 0
    in_pulse = returns
    for record in range(len(skipped)):
        is_hole = ranges[record] == HOLE
        steps = (usual if in_pulse >= returns else 0) if is_hole else azimuths[record] - last_azimuth
        steps += turn if steps < -(turn >> 4) else -turn if steps >= turn - (turn >> 4) else 0
        is_repeat = record > 0 and steps == 0 and ranges[record] == last_range
        skipped[record] = HOLE_CODE if is_hole else REPEAT_CODE if is_repeat else 0
        last_range = last_range if is_hole else ranges[record]
        last_azimuth += steps
        last_azimuth += turn if last_azimuth < 0 else -turn if last_azimuth >= turn else 0
        risen, in_pulse = risen + steps, 1 if steps else in_pulse + 1
        ranges[record], azimuths[record] = last_range, risen


@function
def _track_phase(
    angles: Buffer[np.float64], nearness: Buffer[np.float64], start: int, unit: float, sideways: float
) -> tuple[int, float, float]:
    """A Kalman filter, from one point towards each end. Returns how many agree, the phase and the sideways offset."""
    of_phase, of_both, of_offset = unit * unit, 0.0, _SIDEWAYS_DOUBT * _SIDEWAYS_DOUBT  # their covariance
    agreeing, phase = 0, 0.0
    for count in range(len(angles)):
        place = start + count if start + count < len(angles) else len(angles) - 1 - count
        sine, nearer = sideways * nearness[place], nearness[place] - nearness[start]
        error = angles[place] - sine * (1 + sine * sine / 6) - phase
        error -= np.rint(error / unit) * unit
        to_phase, to_offset = of_phase + of_both * nearer, of_both + of_offset * nearer
        variance = to_phase + to_offset * nearer + _ANGLE_NOISE * _ANGLE_NOISE
        if error * error < _OUTLIER * _OUTLIER * variance:
            phase += (to_phase - to_offset * nearness[start]) * error / variance
            sideways += to_offset * error / variance
            of_phase, of_both = of_phase - to_phase * to_phase / variance, of_both - to_phase * to_offset / variance
            of_offset -= to_offset * to_offset / variance
            agreeing += 1
    return agreeing, phase - np.rint(phase / unit) * unit, sideways


@export
def track_phases(
    xs: Buffer[np.float32],
    ys: Buffer[np.float32],
    angles: Buffer[np.float64],
    nearness: Buffer[np.float64],
    turn: int,
    lasers: Buffer[np.float64],
) -> None:
    """Each laser's phase and sideways offset, from equally many of its points, which are sorted by nearness.

    An offset turns a near point by many azimuth steps, so it is learnt from points whose ranges differ little at first.
    The rough `angles` are made exact.
    """
    for record in range(len(xs)):
        cosine, sine = cosine_and_sine(angles[record])
        angles[record] += (np.float64(ys[record]) * cosine - np.float64(xs[record]) * sine) * nearness[record]
    each = len(xs) // (len(lasers) // ALL_TERMS)
    for first in range(0, len(xs), each):
        laser, most = part(lasers, first // each * ALL_TERMS, ALL_TERMS), 0
        own_angles, own_nearness, guess = part(angles, first, each), part(nearness, first, each), laser[SIDEWAYS]
        for start in range(0, each, each // _STARTS):
            agreeing, phase, sideways = _track_phase(own_angles, own_nearness, start, TURN_ANGLE / turn, guess)
            if agreeing > most:
                most, laser[PHASE], laser[SIDEWAYS] = agreeing, phase, sideways
            if 16 * most > 15 * each:
                break


@inline
def _observe(line: _Line, weight: float, x: float, y: float) -> None:
    sums = line.sums
    sums[0], sums[1], sums[2] = sums[0] + weight, sums[1] + weight * x, sums[2] + weight * x * x
    sums[3], sums[4] = sums[3] + weight * y, sums[4] + weight * x * y


@function
def _correct(line: _Line, laser: Buffer[np.float64], slope_term: int, offset_term: int, offsets: bool) -> None:
    """By the line through the errors."""
    whole, of_x, of_square, of_y, of_product = line.sums[0], line.sums[1], line.sums[2], line.sums[3], line.sums[4]
    if of_square > 0:
        spread = whole * of_square * (1 + _RIDGE) - of_x * of_x
        offset = (of_square * of_y - of_x * of_product) / spread if offsets else 0.0
        laser[slope_term] = max(min(laser[slope_term] + (of_product - offset * of_x) / of_square, 8.0), -8.0)
        laser[offset_term] = max(min(laser[offset_term] + offset, 4096.0), -4096.0)
    clear(line.sums)


@export
def calibrate(
    memory: Buffer[np.uint8],
    points: Buffer[np.float32],
    ranges: Buffer[np.int32],
    azimuths: Buffer[np.int32],
    lasers: Buffer[np.float64],
    step: float,
    turn: int,
    offsets: bool,
    rough: bool,
    inliers: Buffer[np.int64],
) -> None:
    """One step of Gauss and Newton, on equally many points of each laser in turn.

    Rounding grows with the range, so near points weigh more; but not in a `rough` step, which a few would mislead.
    `inliers` gets how many lay close to their cones before it, and how many of those close to their azimuths too.
    """
    arena, count, each = arena_in(memory), len(ranges), len(ranges) // (len(lasers) // ALL_TERMS)
    lines, errors = zeros(arena, _Line, 3), empty(arena, np.float64, 4 * each)
    clear(inliers)
    for first in range(0, count, each):
        laser, exponents, ray_exponents = part(lasers, first // each * ALL_TERMS, ALL_TERMS), 0, 0
        for place in range(each):
            record, error = first + place, part(errors, 4 * place, 4)
            x, y, z = np.float64(points[record]), np.float64(points[count + record]), points[2 * count + record]
            cosine, sine = cosine_and_sine(azimuths[record] * (TURN_ANGLE / turn) + laser[PHASE])
            distance = max(ranges[record], 1) * step
            error[_FORWARD] = x * cosine + y * sine - (distance * laser[COSINE] + laser[FORWARD])
            error[_SIDEWAYS] = y * cosine - x * sine - laser[SIDEWAYS]
            error[_UPWARD] = np.float64(z) - (distance * laser[SINE] + laser[UPWARD])
            off_cone, off_ray = (
                (abs(error[_FORWARD]) + abs(error[_UPWARD])) / distance,
                abs(error[_SIDEWAYS]) / distance,
            )
            inliers[0] += off_cone < _TOLERANCE
            inliers[1] += off_cone + off_ray < _TOLERANCE
            error[3] = off_cone + off_ray + _NOISE
            exponents += bits_of(error[3]) >> 32
            ray_exponents += bits_of(off_ray + _NOISE) >> 32
        bound = _OUTLIER * from_bits((exponents // each) << 32)  # their geometric mean, nearly
        ray_bound = _OUTLIER * from_bits((ray_exponents // each) << 32)
        for place in range(each):
            error, distance = part(errors, 4 * place, 4), max(ranges[first + place], 1) * step
            weight = (1.0 if rough else 1 / (distance * distance)) if error[3] < bound else 0.0
            _observe(lines[_FORWARD], weight, distance, error[_FORWARD])
            _observe(lines[_UPWARD], weight, distance, error[_UPWARD])
            weight = weight if abs(error[_SIDEWAYS]) < ray_bound * distance else 0.0
            _observe(lines[_SIDEWAYS], weight, distance * laser[COSINE] + laser[FORWARD], error[_SIDEWAYS])
        _correct(lines[_FORWARD], laser, COSINE, FORWARD, offsets)
        _correct(lines[_SIDEWAYS], laser, PHASE, SIDEWAYS, offsets)
        _correct(lines[_UPWARD], laser, SINE, UPWARD, offsets)
