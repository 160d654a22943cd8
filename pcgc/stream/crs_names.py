"""The name and the EPSG code of a LAS file's coordinate reference system, as far as the file itself states them."""

import re
from typing import NamedTuple

from pcgc.stream import las_crs

# GeoTIFF's keys
_MODEL, _GEOGRAPHIC_CRS, _PROJECTED_CRS = 1024, 2048, 3072
_CITATIONS = (3073, 1026, 2049, 4097)  # of the projection, the whole, the geographic system and the heights
_PROJECTED_MODEL, _USER_DEFINED = 1, 32767

_TOKEN = re.compile(r'(?:AUTHORITY|ID)\s*[\[(]\s*"EPSG"\s*,\s*"?(\d{1,9})"?|(\w+)\s*[\[(]|"([^"]*)"|([\])])|\w+', re.I)
_SYSTEMS = ("CS", "CRS")  # end the keywords of WKT 1 and 2
_WRAPPERS = ("COMPD_CS", "COMPOUNDCRS", "BOUNDCRS", "SOURCECRS")  # whose first part is the horizontal system


class CrsName(NamedTuple):
    name: str | None = None
    epsg: int | None = None  # of the whole if it has one, or else of its horizontal part
    definition: object = None  # equal for two files only if they mean the same system

    def __str__(self) -> str:
        code = f"EPSG:{self.epsg}" if self.epsg else ""
        return f"{self.name} ({code})" if self.name and code else self.name or code or "unnamed" * bool(self.definition)


def name_of(packed: bytes) -> CrsName:
    records, selects_wkt = las_crs.unpack(packed)
    data = {record.record_id: record.data for record in sorted(records, key=lambda each: each.user == las_crs.USERS[0])}
    wkt = data.get(las_crs.WKT, b"").partition(b"\0")[0].decode(errors="replace").strip()
    keys = data.get(las_crs.GEOTIFF_KEYS, b"")
    stated = [_from_wkt(wkt), _from_keys(keys, data.get(las_crs.GEOTIFF_TEXT, b""), data.get(las_crs.GEOTIFF_DOUBLES))]
    return next((each for each in (stated if selects_wkt else stated[::-1]) if each.definition), CrsName())


def _from_wkt(text: str) -> CrsName:
    name, open_keywords, codes = None, list[str](), dict[tuple[str, ...], int]()
    for code, keyword, quoted, closing in _TOKEN.findall(text):
        if code:
            if open_keywords and len(open_keywords) <= len(_WRAPPERS):
                codes.setdefault(tuple(open_keywords), int(code))
            open_keywords.append("ID")
        elif keyword:
            open_keywords.append(keyword.upper())
        elif closing:
            del open_keywords[-1:]
        elif quoted and name is None:
            name = quoted
    systems = [
        path
        for path in sorted(codes, key=len)
        if path[-1].endswith(_SYSTEMS) and not path[-1].startswith("VERT") and set(path[:-1]) <= set(_WRAPPERS)
    ]
    epsg = codes[systems[0]] if systems else None
    is_whole = bool(systems) and len(systems[0]) == 1
    return CrsName(name, epsg, epsg if is_whole else "".join(text.split()) if name else None)


def _from_keys(data: bytes, text: bytes, doubles: bytes | None) -> CrsName:
    entries = las_crs.geotiff_entries(data)
    keys = las_crs.geotiff_values(entries)
    cited = {
        key: text[start : start + count]
        for key, stored_in, count, start in entries
        if stored_in == las_crs.GEOTIFF_TEXT
    }
    names = (
        cited.get(key, b"").decode(errors="replace").replace("\0", "|").split("|")[0].strip() for key in _CITATIONS
    )
    is_projected = _PROJECTED_CRS in keys or keys.get(_MODEL) == _PROJECTED_MODEL
    code = keys.get(_PROJECTED_CRS if is_projected else _GEOGRAPHIC_CRS, _USER_DEFINED)
    name, epsg = next(filter(None, names), None), code if code < _USER_DEFINED else None
    numbers = [
        (key, (doubles or b"")[8 * start : 8 * (start + count)])
        for key, stored_in, count, start in entries
        if stored_in == las_crs.GEOTIFF_DOUBLES
    ]
    return CrsName(name, epsg, (keys, sorted(numbers), None if epsg else name) if keys or name else None)
