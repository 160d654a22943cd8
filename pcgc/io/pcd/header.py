"""The header of a PCD file, the Point Cloud Library's format. Old versions leave lines out."""

from dataclasses import dataclass

import numpy as np

from pcgc.errors import InputError
from pcgc.io.claims import check_point_count, header_lines
from pcgc.io.names import distinct
from pcgc.layout import Field
from pcgc.roles import PADDING_PREFIX

TEXT, BINARY, COMPRESSED = "ascii", "binary", "binary_compressed"
NO_VIEWPOINT = (0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0)  # a shift, and a rotation as a quaternion

_FIRST_LINE = "# .PCD"
_PADDING = "_"
_TYPES = {name: f"<{name.lower()}" for name in ("I1", "I2", "I4", "I8", "U1", "U2", "U4", "U8", "F2", "F4", "F8")}
_TYPES |= {"B1": "|u1"}  # PCL's bool
_MAX_VALUES_PER_POINT = 1 << 16


@dataclass(frozen=True)
class Header:
    fields: tuple[Field, ...] = ()
    count: int = 0
    width: int = 0  # 0 unless it is organised
    encoding: str = BINARY
    viewpoint: tuple[float, ...] = NO_VIEWPOINT
    comments: tuple[str, ...] = ()  # whole lines
    size: int = 0  # in bytes, as it was read
    line_count: int = 0

    @property
    def holds(self) -> tuple[str, ...]:
        return ("comments",) * bool(self.comments) + ("viewpoint",) * (self.viewpoint != NO_VIEWPOINT)

    def composed(self) -> bytes:
        lines = [
            f"{_FIRST_LINE} v0.7 - Point Cloud Data file format",
            *self.comments,
            "VERSION 0.7",
            "FIELDS " + " ".join(field.name for field in self.fields),
            "SIZE " + " ".join(field.type[2:] for field in self.fields),
            "TYPE " + " ".join(field.type[1].upper() for field in self.fields),
            "COUNT " + " ".join(str(field.count) for field in self.fields),
            f"WIDTH {self.width or self.count}",
            f"HEIGHT {self.count // self.width if self.width else 1}",
            "VIEWPOINT " + " ".join(np.format_float_positional(value, trim="-") for value in self.viewpoint),
            f"POINTS {self.count}",
            f"DATA {self.encoding}\n",
        ]
        return "\n".join(lines).encode(errors="surrogateescape")


def parse_header(content: bytes) -> Header:
    """From the first bytes of a file."""
    lines, size = header_lines(content, b"DATA")
    entries = {words[0].upper(): words[1:] for line in lines if (words := line.split()) and line[0] != "#"}
    if "COLUMNS" in entries:  # the oldest files have this for FIELDS, and only floats
        names = entries.pop("COLUMNS")
        entries = {"FIELDS": names, "SIZE": ["4"] * len(names), "TYPE": ["F"] * len(names)} | entries
    for key in ("FIELDS", "SIZE", "TYPE"):
        if key not in entries:
            raise InputError(f"its PCD header has no {key} line")
    comments = tuple(line for line in lines if line.startswith("#") and not line.startswith(_FIRST_LINE))
    try:
        (height,) = map(int, entries.get("HEIGHT", ["1"]))
        (width,) = map(int, entries.get("WIDTH") or entries["POINTS"])
        (count,) = map(int, entries.get("POINTS", [str(width * height)]))
        (encoding,) = {entries["DATA"][0].lower()} & {TEXT, BINARY, COMPRESSED}
        viewpoint = tuple(map(float, entries.get("VIEWPOINT") or NO_VIEWPOINT))
        fields = _fields(entries)
    except (ValueError, KeyError, IndexError):
        shown = "; ".join(" ".join([key, *values]) for key, values in entries.items())
        raise InputError(f"its PCD header has a missing or invalid count, type or encoding: {shown[:300]}") from None
    check_point_count(count)
    if not width * height and min(width, height) >= 0:  # many drivers leave them at 0, and fill in POINTS alone
        width, height = count, 1
    if count != width * height or min(width, height) < 0:
        raise InputError(f"its header claims {count:,} points, but WIDTH × HEIGHT is {width:,} × {height:,}")
    return Header(fields, count, width if 0 < width < count else 0, encoding, viewpoint, comments, size, len(lines))


def _fields(entries: dict[str, list[str]]) -> tuple[Field, ...]:
    names, sizes, kinds = entries["FIELDS"], entries["SIZE"], [kind.upper() for kind in entries["TYPE"]]
    counts = [int(count) for count in entries.get("COUNT", ["1"] * len(names))]
    if len({len(names), len(sizes), len(kinds), len(counts)}) > 1:
        raise InputError("the FIELDS, SIZE, TYPE and COUNT lines of its header differ in length")
    types = [np.dtype(_TYPES[kind + size]).str for kind, size in zip(kinds, sizes, strict=True)]
    if min(counts) < 0:
        raise ValueError
    if sum(counts) > _MAX_VALUES_PER_POINT:
        raise InputError(f"its header claims {sum(counts):,} values for each point")
    unique = [f"{PADDING_PREFIX}{at}" if names[at] == _PADDING else name for at, name in enumerate(distinct(names))]
    return tuple(field for field in map(Field, unique, types, counts) if field.count)
