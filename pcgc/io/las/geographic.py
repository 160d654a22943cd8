"""Whether a LAS file's x and y are degrees, and the unit of its heights if so."""

import re
import struct
from collections.abc import Sequence

from pcgc.arrays import Floats
from pcgc.stream.las_crs import Record

WKT, GEOTIFF_KEYS = 2112, 34735  # record ids

_MODEL, _GEOGRAPHIC_CRS, _PROJECTED_CRS, _VERTICAL_CRS, _VERTICAL_UNIT = 1024, 2048, 3072, 4096, 4099  # keys
_GEOGRAPHIC_MODEL = 2
_EPSG_GEOGRAPHIC = range(4001, 5000)
_FOOT, _SURVEY_FOOT = 0.3048, 1200 / 3937
_EPSG_UNITS = {9001: 1.0, 9002: _FOOT, 9003: _SURVEY_FOOT}
_EPSG_HEIGHTS_IN_FEET = {5702: _SURVEY_FOOT, 6360: _SURVEY_FOOT, 8228: _FOOT}  # NGVD29 and NAVD88

_QUOTED_OR_BLANK = re.compile(r'"[^"]*"|\s')
# The outermost comes first: a projected system holds a geographic one, and a compound starts with its horizontal part.
_HORIZONTAL = re.compile(r"\b(PROJ|GEOG|GEOC|GEOD)(?:ECTED|RAPHIC|ETIC)?CR?S\[")
_VERTICAL = re.compile(r"\bVERT(?:_|ICAL)?CR?S\[|,UP\b")
_UNIT = re.compile(r"UNIT\[,(\d*\.?\d+(?:E[-+]?\d+)?)")


def height_unit_if_geographic(
    crs: list[Record], selects_wkt: bool, scale: Sequence[float], box: Floats
) -> float | None:
    """In metres. `box` has a row for each axis. A CRS is often left over from before a projection, so it must fit."""
    if not ((abs(box[0] - 90) <= 270.001).all() and (abs(box[1]) <= 90.001).all()):  # longitudes may run to 360
        return None
    readers = {WKT: _from_wkt, GEOTIFF_KEYS: _from_keys}
    preferred_first = sorted(crs, key=lambda record: (record.record_id == WKT) != selects_wkt)
    answers = [readers[record.record_id](record.data) for record in preferred_first if record.record_id in readers]
    geographic = next((answer for answer, _ in answers if answer is not None), scales_show_degrees(scale))
    return next((unit for _, unit in answers if unit), 1.0) if geographic else None


def scales_show_degrees(scale: Sequence[float]) -> bool:
    """A millionth of a degree is 11 cm, and nobody measures x and y a thousand times finer than z in one unit."""
    return max(scale[:2]) <= 1.001 * min(1e-6, scale[2] / 1000)


def _from_wkt(data: bytes) -> tuple[bool | None, float | None]:
    """Whether it is geographic, and the unit of height, as far as it tells."""
    text = _QUOTED_OR_BLANK.sub("", data.decode("latin-1")).upper().replace("(", "[")
    horizontal, vertical = _HORIZONTAL.search(text), _VERTICAL.search(text)
    geographic = horizontal and (horizontal[1] == "GEOG" or (horizontal[1] == "GEOD" and "CS[ELLIPSOIDAL" in text))
    unit = vertical and _UNIT.search(text, vertical.end())
    return geographic, float(unit[1]) if unit and 1e-6 <= float(unit[1]) <= 1e6 else None


def _from_keys(data: bytes) -> tuple[bool | None, float | None]:
    entries = struct.iter_unpack("<4H", data[8 : len(data) // 8 * 8])
    keys = {key: value for key, stored_elsewhere, _, value in entries if value and not stored_elsewhere}
    unit = _EPSG_UNITS.get(keys.get(_VERTICAL_UNIT, 0)) or _EPSG_HEIGHTS_IN_FEET.get(keys.get(_VERTICAL_CRS, 0))
    if keys.get(_MODEL) == _GEOGRAPHIC_MODEL:
        return True, unit
    if keys.get(_PROJECTED_CRS, 0) in _EPSG_GEOGRAPHIC:  # some writers put any code there, and some of these project
        return None, unit
    if _MODEL in keys or _PROJECTED_CRS in keys:
        return False, unit
    return _GEOGRAPHIC_CRS in keys or None, unit
