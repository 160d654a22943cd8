"""Axes that a driver computed from a range and a direction. They are computed again, and only their last bits coded.

CONES:      a whole range, a whole azimuth, and the laser's calibration ─┐
SPHERICAL:  the fields that hold the range, azimuth and elevation ───────┴─→ float32 ranks ─→ + residuals
"""

from enum import IntEnum
from typing import Annotated

import numpy as np

from pcgc.codec.scan.columns import FIRST_ROW
from pcgc.codec.scan.layer import (
    Layer,
    Method,
    coder_of,
    int32_parameter,
    int64_parameter,
    output,
    parameter,
    reference,
)
from pcgc.codec.scan.models.arithmetic import exp2, rounded, single_ranks
from pcgc.codec.scan.models.doubles import TURN_ANGLE, cosine_and_sine, factor_of, number_of, single
from pcgc.codec.scan.models.residuals import Residuals, code_residuals, new_residuals
from pcgc.codec.scan.predictors.rings import MOST_STEPS
from pcgc.errors import StreamError
from pcgc.kernels import function, inline
from pcgc.kernels.arena import empty, zeros
from pcgc.kernels.memory import Buffer, Struct, part, view
from pcgc.kernels.simd import LANES, FloatVector, IntVector, Mask, bits_of, floats, from_bits, ints, select, truncated

HOLES, RANGES, AZIMUTHS, LASERS = range(4)  # the references
ELEVATIONS = LASERS
FILLER, MIRROR, QUADRANT, ROUNDINGS = range(4)  # the parameters of both methods
RANGE_STEP, TURN, TERMS, FIRST_LASER = range(4, 8)  # the further ones of CONES
AZIMUTH_UNIT, ELEVATION_UNIT = range(4, 6)  # and of SPHERICAL

COSINE, SINE, PHASE, FORWARD, UPWARD, SIDEWAYS = range(6)  # a laser's terms; the last three are its offsets
PLAIN_TERMS, ALL_TERMS = 3, 6
TERM_UNITS = (2.0**-34,) * PLAIN_TERMS + (2.0**-28,) * 3  # a few hundredths of a float32's last bit
LARGEST_TERM = 1 << 44
_KNOWN = 0  # the context of a value that should repeat an earlier one
_NEAR_OCTAVES = 2  # below the larger axis, in which the lesser one's fraction still tells something
_FAR_OCTAVES = 16  # and from which its error tells nothing about the larger
_NOISE = 2  # a residual up to this may come from rounding alone, and then says nothing about the azimuth


class Rounding(IntEnum):
    """Flags for what the driver held in a float32."""

    RANGE = 1
    ANGLES = 2
    TRIGONOMETRY = 4
    HORIZONTAL = 8


class _Axis(Struct):
    """A step's predictions, as the nearest float32 and what that leaves."""

    nearest: Annotated[Buffer[np.float32], LANES]
    remainder: Annotated[Buffer[np.float32], LANES]
    last_nearest: IntVector
    last_hole: IntVector


class _Rays(Struct):
    mirror: int
    quadrant: int
    roundings: int
    lasers: Buffer[np.float64]  # ALL_TERMS for each
    azimuths: Annotated[Buffer[np.float64], LANES]  # a step's rays; a hole keeps its lane's last
    forward: Annotated[Buffer[np.float64], LANES]
    sideways: Annotated[Buffer[np.float64], LANES]
    upward: Annotated[Buffer[np.float64], LANES]
    axes: Annotated[Buffer[_Axis], 3]


@inline
def _held(rays: _Rays, rounding: int, value: float) -> float:
    return single(value) if rays.roundings & rounding else value


@inline
def _direction(rays: _Rays, angle: float) -> tuple[float, float]:
    cosine, sine = cosine_and_sine(_held(rays, Rounding.ANGLES.value, angle))
    return _held(rays, Rounding.TRIGONOMETRY.value, cosine), _held(rays, Rounding.TRIGONOMETRY.value, sine)


@inline
def _predict(axis: _Axis, lane: int, value: float) -> None:
    nearest = single(value)
    axis.nearest[lane], axis.remainder[lane] = nearest, value - nearest if nearest else 0.0


@inline
def _set_ray(rays: _Rays, lane: int, azimuth: float, forward: float, sideways: float, upward: float) -> None:
    rays.azimuths[lane], rays.forward[lane] = azimuth, forward
    rays.sideways[lane], rays.upward[lane] = sideways, upward


@function
def _predict_axes(rays: _Rays, lanes: int) -> None:
    """This loop is apart from those that look the rays up, so that the compiler vectorises it."""
    for lane in range(lanes):
        cosine, sine = _direction(rays, rays.azimuths[lane])
        forward, sideways = _held(rays, Rounding.HORIZONTAL.value, rays.forward[lane]), rays.sideways[lane]
        x, y = forward * cosine - sideways * sine, forward * sine + sideways * cosine
        if rays.quadrant & 1:
            x, y = -y, x
        if rays.quadrant & 2:
            x, y = -x, -y
        _predict(rays.axes[0], lane, x)
        _predict(rays.axes[1], lane, -y if rays.mirror else y)
        _predict(rays.axes[2], lane, rays.upward[lane])


@inline
def _row(layer: Layer, place: int, row: int) -> Buffer[np.int32]:
    return view(part(reference(layer, place), row, 1), np.int32)


@function
def _lasers(layer: Layer, roundings: int) -> Buffer[np.float64]:
    terms = parameter(layer, TERMS, PLAIN_TERMS, ALL_TERMS)
    count = (len(layer.parameters) - FIRST_LASER) // terms
    if count < 1:
        raise StreamError("the stream is malformed: a sensor has no lasers")
    lasers = zeros(layer.chunk.arena, np.float64, count * ALL_TERMS)
    for laser in range(count):
        for term in range(terms):
            value = parameter(layer, FIRST_LASER + laser * terms + term, -LARGEST_TERM, LARGEST_TERM) * TERM_UNITS[term]
            in_single = term < PHASE and roundings & Rounding.TRIGONOMETRY.value
            lasers[laser * ALL_TERMS + term] = single(value) if in_single else value
    return lasers


@function
def _aim_by_cones(rays: _Rays, layer: Layer, row: int) -> None:
    step, turn = factor_of(layer.parameters[RANGE_STEP]), np.float64(parameter(layer, TURN, 1, MOST_STEPS))
    unit, per_turn, last = TURN_ANGLE / turn, 1 / turn, len(rays.lasers) // ALL_TERMS - 1
    holes, ranges, azimuths = _row(layer, HOLES, row), _row(layer, RANGES, row), _row(layer, AZIMUTHS, row)
    lasers = _row(layer, LASERS, row)
    for lane in range(layer.chunk.lanes):
        if not holes[lane]:
            laser = part(rays.lasers, max(min(lasers[lane], last), 0) * ALL_TERMS, ALL_TERMS)
            distance = _held(rays, Rounding.RANGE.value, ranges[lane] * step)
            steps = azimuths[lane] - turn * rays.quadrant / 4
            azimuth = (steps - np.floor((steps + 0.5) * per_turn) * turn) * unit + laser[PHASE]
            forward, upward = distance * laser[COSINE] + laser[FORWARD], distance * laser[SINE] + laser[UPWARD]
            _set_ray(rays, lane, azimuth, forward, laser[SIDEWAYS], upward)


@function
def _aim_by_fields(rays: _Rays, layer: Layer, row: int) -> None:
    azimuth_unit = factor_of(int64_parameter(layer, AZIMUTH_UNIT))
    elevation_unit = factor_of(int64_parameter(layer, ELEVATION_UNIT))
    ranges, azimuths, elevations = _row(layer, RANGES, row), _row(layer, AZIMUTHS, row), _row(layer, ELEVATIONS, row)
    for lane in range(layer.chunk.lanes):
        distance = number_of(ranges[lane])
        cosine, sine = _direction(rays, number_of(elevations[lane]) * elevation_unit)
        _set_ray(rays, lane, number_of(azimuths[lane]) * azimuth_unit, distance * cosine, 0.0, distance * sine)


@inline
def _exponents(values: FloatVector) -> IntVector:
    return max((bits_of(values) >> 23) & 255, 67)


@inline
def _prepared(layer: Layer, rays: _Rays, place: int, row: int, holes: Mask) -> tuple[IntVector, FloatVector, IntVector]:
    """An axis's ranks, the fractions of a last bit beyond them, and 1 where the ranks are those of an earlier value."""
    axis, nearest = rays.axes[place], view(rays.axes[place].nearest, FloatVector)[0]
    ranks = single_ranks(bits_of(nearest))
    same = (ranks == axis.last_nearest) & (ints(row) > FIRST_ROW)
    axis.last_nearest = select(holes, axis.last_hole, ranks)
    fractions = view(axis.remainder, FloatVector)[0] * from_bits((127 + 150 - _exponents(nearest)) << 23)
    ranks = select(holes, axis.last_hole, select(same, output(layer, place)[row - 1], ranks))
    return ranks, fractions, select(holes | same, 1, 0)


@function
def _code_last_bits(
    model: Residuals, values: IntVector, ranks: IntVector, fractions: FloatVector, known: IntVector, octaves: IntVector
) -> IntVector:
    """An error of the direction spans more last bits, the more `octaves` an axis lies below the range."""
    signs = select((fractions > 0) & (known == 0), -1, 1)
    near = 1 + octaves * 4 + min(truncated(abs(fractions) * 8), 3)
    sides = select(octaves < _NEAR_OCTAVES, near, min(octaves + 1 + 3 * _NEAR_OCTAVES, 15))
    return ranks + signs * code_residuals(
        model, (values - ranks) * signs, select(known == 0, sides, _KNOWN), known != 0
    )


@function
def code_rays(layer: Layer) -> None:
    """The methods CONES and SPHERICAL. The lesser of x and y goes first, since it tells the azimuth's error best."""
    chunk, rays = layer.chunk, zeros(layer.chunk.arena, _Rays, 1)[0]
    rays.mirror, rays.quadrant = parameter(layer, MIRROR, 0, 1), parameter(layer, QUADRANT, 0, 3)
    rays.roundings = parameter(layer, ROUNDINGS, 0, 15)
    rays.lasers = _lasers(layer, rays.roundings) if layer.method == Method.CONES else empty(chunk.arena, np.float64, 0)
    for place in range(3):
        rays.axes[place].last_hole = ints(int32_parameter(layer, FILLER))
    of_lesser, of_greater = new_residuals(chunk, coder_of(layer, 0)), new_residuals(chunk, coder_of(layer, 1))
    of_height, xs, ys, zs = (
        new_residuals(chunk, coder_of(layer, 2)),
        output(layer, 0),
        output(layer, 1),
        output(layer, 2),
    )
    of_lesser.level = of_greater.level = of_height.level = ints(0)
    of_lesser.other_level = of_greater.other_level = of_height.other_level = ints(0)
    for row in range(FIRST_ROW, chunk.rows):
        if layer.method == Method.CONES:
            _aim_by_cones(rays, layer, row)
        else:
            _aim_by_fields(rays, layer, row)
        _predict_axes(rays, chunk.lanes)
        holes = reference(layer, HOLES)[row] != 0
        x, x_fraction, x_known = _prepared(layer, rays, 0, row, holes)
        y, y_fraction, y_known = _prepared(layer, rays, 1, row, holes)
        z, z_fraction, z_known = _prepared(layer, rays, 2, row, holes)

        x_value, y_value = view(rays.axes[0].nearest, FloatVector)[0], view(rays.axes[1].nearest, FloatVector)[0]
        x_first, known = abs(x_value) < abs(y_value), x_known & y_known
        lesser_value, greater_value = select(x_first, x_value, y_value), select(x_first, y_value, x_value)
        octaves = min(_exponents(greater_value) - _exponents(lesser_value), _FAR_OCTAVES)
        expected, fractions = select(x_first, x, y), select(x_first, x_fraction, y_fraction)
        lesser = _code_last_bits(of_lesser, select(x_first, xs[row], ys[row]), expected, fractions, known, octaves)

        # The point lies on a circle, so an error in the one axis goes with an opposite one in the other.
        ratio = select(octaves < _FAR_OCTAVES, lesser_value, 0.0) / select(greater_value == 0, 1.0, greater_value)
        lever = ratio * exp2(-floats(octaves))
        turned = select((abs(floats(lesser - expected)) > _NOISE) & (known == 0), floats(lesser - expected), 0.0)
        fractions = select(x_first, y_fraction, x_fraction) - turned * lever
        whole = select(turned == 0, 0, rounded(fractions))
        expected, fractions = select(x_first, y, x) + whole, fractions - floats(whole)
        values = select(x_first, ys[row], xs[row])
        greater = _code_last_bits(of_greater, values, expected, fractions, known, select(turned == 0, 0, 1))

        xs[row], ys[row] = select(x_first, lesser, greater), select(x_first, greater, lesser)
        zs[row] = _code_last_bits(of_height, zs[row], z, z_fraction, z_known, ints(0))
        for place in range(3):
            rays.axes[place].last_hole = select(holes, output(layer, place)[row], rays.axes[place].last_hole)
