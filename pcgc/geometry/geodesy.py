"""Longitude and latitude, as metres on the WGS 84 ellipsoid. Other datums differ by less than a part in a thousand."""

import math
from collections.abc import Sequence

import numpy as np

from pcgc.arrays import Floats
from pcgc.errors import OptionError
from pcgc.layout import Layout, Triple

EQUATORIAL_RADIUS = 6_378_137.0
ECCENTRICITY_SQUARED = 6.694_379_990_14e-3

# A degree is 111 km, so a survey in degrees seems far taller than it is wide, or else a speck far from the origin.
_TALL, _FAR, _WIDEST = 20, 200, 10.0

Corner = Sequence[float] | Floats


def is_geographic(layout: Layout, low: Corner, high: Corner, said: bool | None) -> bool:
    """What the user `said`, or else the file. A box that only looks like degrees is refused: a guess could harm."""
    geographic = layout.geographic if said is None else said
    if geographic and not _within_the_globe(np.multiply(low, layout.angle_unit), np.multiply(high, layout.angle_unit)):
        raise OptionError("x and y are out of range for longitude and latitude in degrees; give --cartesian")
    if said is None and not geographic and looks_like_degrees(low, high):
        raise OptionError(
            "x and y look like longitude and latitude, but nothing says so; "
            "give --geographic if they are degrees, or --cartesian if they are in the units of z"
        )
    return geographic


def looks_like_degrees(low: Corner, high: Corner) -> bool:
    width, height = max(high[0] - low[0], high[1] - low[1]), high[2] - low[2]
    distance = max(low[0], -high[0], low[1], -high[1])
    whole = all(float(end).is_integer() for end in (*low[:2], *high[:2]))
    if whole or not (_within_the_globe(low, high) and 0 < width < _WIDEST and distance > width):
        return False
    return bool(height > _TALL * width or (height == 0 and distance > _FAR * width))


def ground_units(low: Corner, high: Corner, height_unit: float, angle_unit: float = 1.0) -> Triple:
    """The most metres that a unit of each axis spans within the box, so that a bound holds throughout it.

    `angle_unit` is that of x and y in degrees, and `height_unit` that of z in metres.
    """
    nearest, farthest = max(low[1], -high[1], 0.0) * angle_unit, max(-low[1], high[1]) * angle_unit  # from the equator
    height = max(high[2] * height_unit, 0.0)
    east = (_radii(math.radians(nearest))[0] + height) * math.cos(math.radians(nearest))
    north = _radii(math.radians(farthest))[1] + height
    # Whole metres, and one more: the last bits of a cosine differ between machines, and a voxel reaches past the box.
    x, y = ((math.ceil(math.radians(radius)) + 1.0) * angle_unit for radius in (east, north))
    return x, y, height_unit


def local_metres(points: Floats, origin: Corner, height_unit: float = 1.0, angle_unit: float = 1.0) -> Floats:
    """East, north and up from `origin`, which is in degrees. The map is rigid, so distances are true at any width."""
    longitude, latitude = np.radians(origin[:2])
    east = np.array([-np.sin(longitude), np.cos(longitude), 0])
    up = np.array([np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)])
    in_degrees = points * (angle_unit, angle_unit, 1)
    offsets = _earth_centred(in_degrees, height_unit) - _earth_centred(np.array([origin]), height_unit)
    # Not a matrix product, whose rounding depends on a row's place: equal points must stay equal.
    return np.column_stack([(offsets * axis).sum(axis=1) for axis in (east, np.cross(up, east), up)])


def _earth_centred(points: Floats, height_unit: float) -> Floats:
    longitude, latitude, height = np.radians(points[:, 0]), np.radians(points[:, 1]), points[:, 2] * height_unit
    normal = EQUATORIAL_RADIUS / np.sqrt(1 - ECCENTRICITY_SQUARED * np.sin(latitude) ** 2)
    from_axis = (normal + height) * np.cos(latitude)
    north = (normal * (1 - ECCENTRICITY_SQUARED) + height) * np.sin(latitude)
    return np.column_stack([from_axis * np.cos(longitude), from_axis * np.sin(longitude), north])


def _radii(latitude: float) -> tuple[float, float]:
    """Of curvature, across and along the meridian."""
    flattened = 1 - ECCENTRICITY_SQUARED * math.sin(latitude) ** 2
    return EQUATORIAL_RADIUS / flattened**0.5, EQUATORIAL_RADIUS * (1 - ECCENTRICITY_SQUARED) / flattened**1.5


def _within_the_globe(low: Corner, high: Corner) -> bool:
    """With a degree to spare, for what a lossy copy adds at the edges."""
    return bool(low[0] >= -181 and high[0] <= 361 and low[1] >= -91 and high[1] <= 91)
