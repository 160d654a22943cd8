"""Reads the sweep of a spinning LiDAR that is stored laser by laser, with the sensor at the origin.

A record's azimuth is sent as a number of steps. Along that direction lies its range, which is coded through the axis
nearer to the ray. One laser's offsets to the side and its heights are each a straight line in the range, so the other
two axes cost little. Ranges, offsets and heights are Q6.
"""

import functools
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcgc.codec.legacy.mixture import read_value
from pcgc.codec.legacy.model import CANDIDATES, Links, Model, Models, Plane, Planes
from pcgc.codec.legacy.symbols import read_count, read_quickly
from pcgc.entropy.bits import Coder
from pcgc.entropy.fixed_point import clip
from pcgc.kernels import export, function, inline
from pcgc.kernels.arrays import Array2
from pcgc.kernels.simd import bit_length

REACH = 1 << 20  # no coordinate is further from the sensor
FEWEST_STEPS, MOST_STEPS = 64, 1 << 15
_MEMORIES = (5, 9, 3, 1)
_FITS, _SLOWEST = len(_MEMORIES), 1
_SIDE, _HEIGHT = range(2)
_RANGE, _VALUE, _VARIANCE, _COVARIANCE, _SLOPE = range(5)  # the two means have eight more bits, and the slope is Q24
LINES = np.dtype([("fits", "i8", (2, _FITS, 5)), ("intercepts", "i8", (2,)), ("count", "i8")])
Lines = Annotated[Any, LINES]
_TURN = 0x6487ED5110B4611A  # 2 pi in Q60


class Sweep(NamedTuple):
    directions: Array2[np.int64]  # (steps, 2)
    origin: tuple[int, int, int]  # what each plane's zero stands for
    usual: int  # steps between records
    fast: bool
    ranges: Plane  # these four are filled in
    azimuths: Plane  # in steps, rising from turn to turn
    above: Links  # the record one turn before
    lasers: Plane


@functools.lru_cache(8)
def directions(steps: int) -> NDArray[np.int64]:
    """Q24: the cosine and sine of each step. A negative count turns clockwise."""
    angle, term, series = _TURN // steps, 1 << 60, [0, 0, 0, 0]
    for power in range(16):
        series[power % 4] += term
        term = (term * angle >> 60) // (power + 1)
    cosine, sine = series[0] - series[2], series[1] - series[3]
    x, y, table = 1 << 60, 0, []
    for _ in range(abs(steps)):
        table.append((x >> 36, y >> 36))
        x, y = x * cosine - y * sine >> 60, x * sine + y * cosine >> 60
    return np.array(table, np.int64)


@inline
def _on_line(lines: Lines, line: int, fit: int, distance: int) -> int:
    state = lines.fits[line, fit]
    value = state[_VALUE] + (state[_SLOPE] * (distance - (state[_RANGE] >> 8)) >> 16) >> 8
    return clip(value, -REACH << 7, REACH << 7)


@function
def _refit(lines: Lines, line: int, fit: int, distance: int, value: int) -> None:
    """Running least squares, with a faint sample at the sensor that holds the line where ranges hardly differ."""
    state, memory = lines.fits[line, fit], min(_MEMORIES[fit], bit_length(lines.count + 1) - 1)
    along, across = (distance << 8) - state[_RANGE], (value << 8) - state[_VALUE]
    state[_RANGE] += along >> memory
    state[_VALUE] += across >> memory
    mean, mean_value = state[_RANGE] >> 8, state[_VALUE] >> 8
    state[_VARIANCE] += (along >> 8) * (distance - mean) - state[_VARIANCE] >> memory
    state[_COVARIANCE] += (across >> 8) * (distance - mean) - state[_COVARIANCE] >> memory
    faint = memory + (10 if fit == _SLOWEST else 4)
    variance = max(state[_VARIANCE], 0) + (mean * mean >> faint)
    covariance = state[_COVARIANCE] + (mean * (mean_value - lines.intercepts[line]) >> faint)
    shift = max(bit_length(variance | abs(covariance)) - 38, 0)
    state[_SLOPE] = clip((covariance >> shift << 24) // ((variance >> shift) + 1), -(1 << 26), 1 << 26)


@inline
def _describe_range(model: Model, sweep: Sweep, index: int, above: int, behind: int, scale: int, zero: int) -> None:
    """Candidates and terms for the axis nearer to the ray, which is `zero` + `scale` × range from the anchor."""
    ranges = sweep.ranges
    last = ranges[index - 1]
    bound = 16 * min(model.spread, 1 << 40) + 64
    for back in range(8):
        offset = (ranges[max(index - 2 - back, 0)] - last) * scale >> 26
        model.terms[back] = clip(offset, -bound, bound)
        model.terms[8 + back] = offset if abs(offset) < bound >> 2 else 0
        if back < 3:
            model.candidates[1 + back] = zero + offset
    for place in range(7):
        other = ranges[clip(above + place - 3, 0, index - 1)]
        offset = (other - ranges[above]) * scale >> 26
        model.terms[16 + place] = clip(offset, -bound, bound)
        model.terms[23 + place] = offset if abs(offset) < bound >> 2 else 0
        if 2 <= place < 6:
            model.candidates[2 + place] = zero + ((other - last) * scale >> 26)
    model.terms[19] = zero
    rise = (ranges[above] - ranges[sweep.above[index - 1]]) * scale >> 26
    model.candidates[0], model.candidates[8] = zero, zero + rise
    model.candidates[9] = 2 * zero - model.candidates[1]
    model.candidates[10] = zero + ((behind - last) * scale >> 26)
    model.candidates[11] = zero + ((ranges[sweep.above[above]] - last) * scale >> 26)
    model.candidates[12] = zero + ((zero - model.candidates[3]) >> 2)
    model.candidates[13] = zero
    model.terms[26] = clip(model.candidates[5], -bound, bound)
    model.features[8], model.features[9], model.features[10] = rise >> 4, model.terms[20] >> 4, model.terms[18] >> 4
    model.features[11] = last - ranges[sweep.above[index - 1]] >> 6
    model.features[12] = sweep.azimuths[min(above + 1, index - 1)] - sweep.azimuths[max(above - 1, 0)] - 2 * sweep.usual


@export
def read_sweep(coder: Coder, models: Models, planes: Planes, sweep: Sweep, lines: Lines) -> None:
    """`planes` is (3, N + 1). The models are for the nearer axis, the other, the height and the steps."""
    count, origin, ranges, azimuths = len(sweep.directions), sweep.origin, sweep.ranges, sweep.azimuths
    spans = (models[0].span, models[1].span, models[2].span)
    above = behind = run = period = odd = side = usual_miss = 0
    for index in range(1, len(ranges)):
        gap = azimuths[min(above + 2, index - 1)] - azimuths[above] > 2 * sweep.usual
        kind = clip(run - period, -4, 3) + 4 + 8 * min(odd, 3) + 32 * gap
        folded = read_count(coder, models[3], kind) % (2 * count)
        steps = folded >> 1 ^ -(folded & 1)
        odd = odd >> 1 | (2 if steps > 0 else 0)
        run += 1 + max(steps, 0) // sweep.usual
        if steps % sweep.usual:
            run, period = 0, run if run < 24 else period
        forward = (steps + sweep.usual + count // 16) % count - count // 16
        azimuth = azimuths[index] = azimuths[index - 1] + forward
        while above < index - 1 and azimuths[above] + azimuths[above + 1] < 2 * (azimuth - count):
            above += 1
        sweep.above[index] = above

        cosine, sine = sweep.directions[azimuth % count, 0], sweep.directions[azimuth % count, 1]
        nearer = 1 if abs(sine) > abs(cosine) else 0
        along, across, sign = (sine, cosine, -1) if nearer else (cosine, sine, 1)
        distance, coordinate = ranges[index - 1], 0
        for stage in range(3):
            axis = 2 if stage == 2 else stage ^ nearer
            model = models[stage]
            model.span, model.section = spans[axis], axis
            if stage == 0:
                guess = distance * along - sign * side * across >> 26
            elif stage == 1:
                guess = ((sign * _on_line(lines, _SIDE, 0, distance) << 24) + coordinate * across) // along >> 2
            else:
                guess = _on_line(lines, _HEIGHT, 0, distance) >> 2
            anchor = (guess + 8 >> 4) - origin[axis]
            if sweep.fast:
                kind = (steps > 0) + 2 * min(
                    bit_length(abs(distance - ranges[max(index - 2 + min(stage, 1), 0)]) >> 10), 7
                )
                if stage:
                    kind = 4 * min(kind >> 2, 3) + ((guess + 8 & 15) >> 2)
                value = read_quickly(coder, model, kind, anchor)
            else:
                zero = guess - (anchor + origin[axis] << 4)
                if stage == 0:
                    _describe_range(model, sweep, index, above, behind, along, zero)
                else:
                    middle = _on_line(lines, stage - 1, 0, distance)
                    for lane in range(CANDIDATES - 2):
                        offset = _on_line(lines, stage - 1, lane % _FITS, distance) - middle
                        model.candidates[lane] = zero + ((sign * offset << 22) // along if stage == 1 else offset >> 2)
                    for lane in range(_FITS):
                        model.terms[lane] = model.candidates[lane] - zero
                    model.terms[_FITS], model.terms[_FITS + 1] = zero, clip(model.error << 2, -32, 32)
                    model.features[8], model.features[9] = distance - ranges[index - 1] >> 6, lines.count
                    model.features[10] = zero
                model.features[0], model.features[1], model.features[2] = 4 * steps, distance >> 12, model.error
                model.features[3], model.features[4] = models[0].error, models[1].error
                model.features[5], model.features[6] = 15 * odd, abs(across) >> 20
                model.features[7] = 255 * (azimuth // count != azimuths[index - 1] // count)
                model.contexts[0], model.contexts[1] = model.level >> 7, clip(steps, -2, 4)
                model.contexts[2], model.contexts[3] = zero, bit_length(abs(model.error))
                value = read_value(coder, model, anchor)
            planes[axis, index] = value
            if stage == 0:
                coordinate = value + origin[axis] << 6
                distance = clip((coordinate << 24) // along, 0, REACH << 7)
                side = _on_line(lines, _SIDE, 0, distance)
                distance = clip(((coordinate << 24) + sign * side * across) // along, 0, REACH << 7)
            elif stage == 1:
                x, y = planes[0, index] + origin[0], planes[1, index] + origin[1]
                distance, side = clip(x * cosine + y * sine >> 18, 0, REACH << 7), y * cosine - x * sine >> 18

        height = planes[2, index] + origin[2] << 6
        miss = abs(height - _on_line(lines, _HEIGHT, 0, distance))
        sweep.lasers[index] = azimuth // count
        if miss > 4 * usual_miss + 128 + (abs(distance - ranges[index - 1]) >> 7):  # another laser
            lines.count = 0
        usual_miss += min(miss, 2 * usual_miss + 64) - usual_miss >> 4
        for line, value in enumerate((side, height)):
            for fit in range(2 if sweep.fast else _FITS):
                _refit(lines, line, fit, distance, value)
            if lines.count > 16:
                lines.intercepts[line] += _on_line(lines, line, _SLOWEST, 0) - lines.intercepts[line] >> 5
        lines.count += 1
        if abs(distance - ranges[index - 1]) > distance >> 5:
            behind = ranges[index - 1]
        ranges[index] = distance
