"""The header of a PLY file, parsed without touching or allocating the data that it claims."""

import io
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
import plyfile

from pcgc.errors import InputError
from pcgc.io.claims import header_lines

# Outside the PLY standard and unknown to plyfile, but numpy-based exporters write them.
_WIDE_INTEGERS = {"int64": "i8", "uint64": "u8"}


@dataclass(frozen=True)
class Property:
    """One value of a row or, if it has a `length` type, a list of them."""

    name: str
    value: np.dtype[Any]
    length: np.dtype[Any] | None


@dataclass(frozen=True)
class Element:
    """A table of `count` rows."""

    name: str
    count: int
    properties: list[Property]

    @property
    def scalars(self) -> list[Property]:
        """The properties that are not lists."""
        return [each for each in self.properties if each.length is None]


@dataclass(frozen=True)
class Header:
    """The tables of a file, in order."""

    elements: list[Element]
    is_text: bool
    line_count: int


def read_header(file: BinaryIO) -> Header:
    """Read the header, leaving the file at the first byte of data."""
    if not file.read(16).decode("utf-8-sig", errors="replace").startswith("ply"):
        raise InputError("it is not a PLY file: it does not begin with 'ply'")
    file.seek(0)
    lines = header_lines(file, "end_header")

    # plyfile reads the data along with the header, so it is shown a copy with no rows, and its comments emptied.
    counts: list[int] = []
    wide: dict[tuple[int, str], str] = {}
    shown = []
    for number, line in enumerate(lines, 1):
        words = line.split()
        match words:
            case [] | ["comment" | "obj_info", *_]:
                words = ["comment"]
            case ["element", name, count]:
                if not count.isdecimal():
                    raise InputError(f"line {number}: {count!r} is not a number of rows")
                counts.append(int(count))
                words = ["element", name, "0"]
            case ["property", kind, name] if kind in _WIDE_INTEGERS:
                wide[len(counts) - 1, name] = _WIDE_INTEGERS[kind]
                words = ["property", "double", name]
        shown.append(" ".join(words))
    try:
        parsed = plyfile.PlyData.read(io.BytesIO("\n".join([*shown, ""]).encode("ascii", errors="replace")))
    except (plyfile.PlyParseError, ValueError) as error:
        raise InputError(f"its PLY header is broken: {error}") from None

    def describe(place: int, source: Any) -> Property:
        if isinstance(source, plyfile.PlyListProperty):
            length, value = source.list_dtype(parsed.byte_order)
            return Property(source.name, np.dtype(value), np.dtype(length))
        return Property(
            source.name, np.dtype(parsed.byte_order + wide.get((place, source.name), source.val_dtype)), None
        )

    elements = [
        Element(element.name, counts[place], [describe(place, each) for each in element.properties])
        for place, element in enumerate(parsed.elements)
    ]
    return Header(elements, parsed.text, len(lines))
