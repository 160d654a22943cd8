"""Printing records as lines of text, with the fewest digits that give each value back."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from pcgc.cloud import Source, all_chunks
from pcgc.io.precision import are_whole, shortest_decimals
from pcgc.io.text.plain import print_plain
from pcgc.layout import Field

_CELLS_AT_ONCE = 1 << 18
_NEEDS_QUOTES = re.compile(rb'[",;|\t]|(^|\s)(#|//)|^\s|\s$')


@dataclass(frozen=True)
class Spelling:
    """How a table writes its cells."""

    delimiter: str = " "
    decimal_comma: bool = False
    blanks: bool = False  # a missing value other than a coordinate is an empty cell, not "nan"
    shows_types: bool = False  # 2.0 is not shortened to 2, except in a coordinate


def write_rows(file: BinaryIO, source: Source, spelling: Spelling | None = None, ends: Sequence[bytes] = ()) -> None:
    """`ends`, if given, has what follows each row's cells."""
    layout, spelling, done = source.layout, spelling or Spelling(), 0
    rows = max(_CELLS_AT_ONCE // sum(field.count for field in layout.fields), 1)
    for records in (chunk[at : at + rows] for chunk in all_chunks(source) for at in range(0, len(chunk), rows)):
        columns = [
            (values, field.name in layout.axes)
            for field in layout.fields
            for values in records[field.name].reshape(len(records), -1).T
        ]
        file.write(_lines(columns, spelling, ends[done : done + len(records)]))
        done += len(records)


def _lines(columns: list[tuple[NDArray[Any], bool]], spelling: Spelling, ends: Sequence[bytes]) -> bytes:
    """Each column comes with whether it is an axis."""
    if not (ends or spelling.decimal_comma):
        with_point = [_format_of(values, spelling, is_axis) == b"%r" for values, is_axis in columns]
        if text := print_plain([values for values, _ in columns], with_point, spelling.delimiter):
            return text
    formats, cells = zip(*(_cells(values, spelling, is_axis) for values, is_axis in columns), strict=True)
    # One formatting call for many rows is several times faster than numpy.savetxt's call for each.
    template = spelling.delimiter.encode().join(formats) + (b"%b\n" if ends else b"\n")
    return template * len(cells[0]) % tuple(chain.from_iterable(zip(*cells, *[ends] * bool(ends), strict=True)))


def fits_declared(fields: Sequence[Field], declared: Sequence[Field]) -> bool:
    """Whether rows of these fields can stand under a header. Text may have more digits than its declared types."""
    numbers = [(field.name, field.count) for field in fields if field.type[1] in "iuf"]
    return len(fields) == len(declared) and numbers == [(field.name, field.count) for field in declared]


def quoted(cell: bytes, delimiter: str) -> bytes:
    splits = delimiter == " " and len(cell.decode(errors="replace").split()) != 1
    return b'"' + cell.replace(b'"', b'""') + b'"' if splits or _NEEDS_QUOTES.search(cell) else cell


def _format_of(values: NDArray[Any], spelling: Spelling, is_axis: bool) -> bytes:
    if values.dtype.kind != "f":
        return b"%d"
    if (is_axis or not spelling.shows_types) and are_whole(values):
        return b"%.0f"
    return b"%.9g" if values.itemsize < 8 else b"%r"


def _cells(values: NDArray[Any], spelling: Spelling, is_axis: bool) -> tuple[bytes, list[Any]]:
    """A column's format, and the values for it."""
    if values.dtype.kind == "S":
        return b"%b", [quoted(cell, spelling.delimiter) for cell in values.tolist()]
    format = _format_of(values, spelling, is_axis)
    if format == b"%d":
        return format, values.tolist()
    if format == b"%.9g":
        values = shortest_decimals(values.astype(np.float32))
    blanks = spelling.blanks and not is_axis
    if not (blanks or spelling.decimal_comma):
        return format, values.tolist()
    mark = b"," if spelling.decimal_comma else b"."
    cells = (b"" if blanks and value != value else (format % value).replace(b".", mark) for value in values.tolist())
    return b"%b", [quoted(cell, ",") for cell in cells] if spelling.delimiter == "," else list(cells)
