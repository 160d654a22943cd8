"""Whether a LAS file's x and y are longitude and latitude, and the units of its angles and heights if so."""

import math
import re
import struct
from collections.abc import Sequence
from typing import NamedTuple

from pcgc.arrays import Floats
from pcgc.stream.las_crs import GEOTIFF_DOUBLES, GEOTIFF_KEYS, WKT, Record, geotiff_entries, geotiff_values

_MODEL, _GEOGRAPHIC_CRS, _PROJECTED_CRS, _VERTICAL_CRS, _VERTICAL_UNIT = 1024, 2048, 3072, 4096, 4099  # keys
_ANGULAR_UNIT, _ANGULAR_UNIT_SIZE = 2054, 2055
_GEOGRAPHIC_MODEL = 2
_EPSG_GEOGRAPHIC = range(4001, 5000)
_FOOT, _SURVEY_FOOT = 0.3048, 1200 / 3937
_EPSG_UNITS = {9001: 1.0, 9002: _FOOT, 9003: _SURVEY_FOOT}
_EPSG_HEIGHTS_IN_FEET = {5702: _SURVEY_FOOT, 6360: _SURVEY_FOOT, 8228: _FOOT}  # NGVD29 and NAVD88
_RADIAN, _GRAD = math.degrees(1), 0.9
_EPSG_ANGLES = {9101: _RADIAN, 9102: 1.0, 9103: 1 / 60, 9104: 1 / 3600, 9105: _GRAD, 9106: _GRAD, 9109: _RADIAN / 1e6}
_EPSG_CRS_IN_GRADS = (4807, 4810, 4811, 4816, 4821, 4901, 4902)  # those on the meridian of Paris

_QUOTED_OR_BLANK = re.compile(r'"[^"]*"|\s')
# The outermost comes first: a projected system holds a geographic one, and a compound starts with its horizontal part.
_HORIZONTAL = re.compile(r"\b(PROJ|GEOG|GEOC|GEOD)(?:ECTED|RAPHIC|ETIC)?CR?S\[")
_VERTICAL = re.compile(r"\bVERT(?:_|ICAL)?CR?S\[|,UP\b")
_UNIT = re.compile(r"UNIT\[,(\d*\.?\d+(?:E[-+]?\d+)?)")
_ANGLE_UNIT = re.compile(rf"\b(?:ANGLE)?{_UNIT.pattern}")


class Units(NamedTuple):
    angle: float  # in degrees
    height: float  # in metres


class _Statement(NamedTuple):
    """What one record says, as far as it tells."""

    geographic: bool | None
    angle: float | None
    height: float | None


def units_if_geographic(crs: list[Record], selects_wkt: bool, scale: Sequence[float], box: Floats) -> Units | None:
    """`box` has a row for each axis. A CRS is often left over from before a projection, so the box must fit it."""
    doubles = next((record.data for record in crs if record.record_id == GEOTIFF_DOUBLES), b"")
    statements = [
        _from_wkt(record.data) if record.record_id == WKT else _from_keys(record.data, doubles)
        for record in sorted(crs, key=lambda record: (record.record_id == WKT) != selects_wkt)
        if record.record_id in (WKT, GEOTIFF_KEYS)
    ]
    first = next((each for each in statements if each.geographic is not None), None)
    if not (first.geographic if first else scales_show_degrees(scale)):
        return None
    height = next((each.height for each in statements if each.height), 1.0)
    angles = [first.angle, 1.0] if first and first.angle else [1.0]
    return next((Units(angle, height) for angle in angles if _is_on_the_globe(box, angle)), None)


def scales_show_degrees(scale: Sequence[float]) -> bool:
    """A millionth of a degree is 11 cm, and nobody measures x and y a thousand times finer than z in one unit."""
    return max(scale[:2]) <= 1.001 * min(1e-6, scale[2] / 1000)


def _is_on_the_globe(box: Floats, angle: float) -> bool:
    """Longitudes may run to 360."""
    return bool((abs(box[0] - 90 / angle) <= 270.001 / angle).all() and (abs(box[1]) <= 90.001 / angle).all())


def _from_wkt(data: bytes) -> _Statement:
    text = _QUOTED_OR_BLANK.sub("", data.decode("latin-1")).upper().replace("(", "[")
    horizontal, vertical = _HORIZONTAL.search(text), _VERTICAL.search(text)
    axes = text.find("CS[ELLIPSOIDAL")  # in WKT 2, where the prime meridian has a unit of its own before them
    geographic = horizontal and (horizontal[1] == "GEOG" or (horizontal[1] == "GEOD" and axes >= 0))
    angle = _ANGLE_UNIT.search(text, max(axes, 0), vertical.start() if vertical else len(text))
    height = vertical and _UNIT.search(text, vertical.end())
    return _Statement(
        geographic,
        _in_degrees(float(angle[1])) if angle else None,
        float(height[1]) if height and 1e-6 <= float(height[1]) <= 1e6 else None,
    )


def _from_keys(data: bytes, doubles: bytes) -> _Statement:
    entries = geotiff_entries(data)
    keys = geotiff_values(entries)
    height = _EPSG_UNITS.get(keys.get(_VERTICAL_UNIT, 0)) or _EPSG_HEIGHTS_IN_FEET.get(keys.get(_VERTICAL_CRS, 0))
    angle = _GRAD if keys.get(_GEOGRAPHIC_CRS) in _EPSG_CRS_IN_GRADS else None
    for key, stored_in, _, index in entries:
        if (key, stored_in) == (_ANGULAR_UNIT_SIZE, GEOTIFF_DOUBLES) and index < len(doubles) // 8:
            angle = _in_degrees(*struct.unpack_from("<d", doubles, 8 * index))
    return _Statement(_are_geographic(keys), _EPSG_ANGLES.get(keys.get(_ANGULAR_UNIT, 0), angle), height)


def _are_geographic(keys: dict[int, int]) -> bool | None:
    if keys.get(_MODEL) == _GEOGRAPHIC_MODEL:
        return True
    if keys.get(_PROJECTED_CRS, 0) in _EPSG_GEOGRAPHIC:  # some writers put any code there, and some of these project
        return None
    if _MODEL in keys or _PROJECTED_CRS in keys:
        return False
    return _GEOGRAPHIC_CRS in keys or None


def _in_degrees(radians: float) -> float | None:
    """The size of a unit. Writers round it, so one that is near a usual unit is that unit."""
    if not 1e-9 <= radians <= 1.001:
        return None
    size = math.degrees(radians)
    return next((usual for usual in _EPSG_ANGLES.values() if math.isclose(size, usual, rel_tol=3e-3)), size)
