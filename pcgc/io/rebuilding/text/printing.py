"""Values to text, as docs/format-files-text.md defines it. Python rounds decimals exactly, on any machine."""

import re
from collections.abc import Sequence
from enum import IntEnum, IntFlag
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcgc.arrays import Floats, Records

Values = NDArray[Any]

_EXPONENT = re.compile(rb"(?<=e[-+])\d+")
_LEAST_SHORTENED = 2.0**-125  # so that no subnormal float32 decides anything


class Notation(IntEnum):
    PLAIN = 0  # text and whole numbers as they are, and floats in the fewest digits
    FIXED = 1
    SCIENTIFIC = 2
    GENERAL = 3
    SIGNIFICANT = 4  # GENERAL with its trailing zeros
    TRIMMED = 5  # FIXED without them
    SINGLE = 6  # the fewest digits that give the same float32


class Flag(IntFlag):
    POINT = 1  # 2.0 for 2
    CAPITAL = 2  # 1E+05
    SHORT_EXPONENT = 4  # 1e+5
    LONG_EXPONENT = 8  # 1e+005
    COMMA = 16
    LEFT = 32  # spaces follow the cell
    ZEROS = 64  # zeros pad it instead
    PLUS = 128
    SPACE = 256  # in the place of a plus


class Column(NamedTuple):
    notation: int = Notation.PLAIN
    precision: int = 0
    flags: int = 0
    width: int = 0
    quoted_for: int = 0  # a cell is quoted if it holds this byte, or a quote. 0 for never.
    before: bytes = b""
    missing: bytes = b"nan"


class Style(NamedTuple):
    columns: tuple[Column, ...]
    end: bytes


_CONVERSIONS = {
    Notation.FIXED: b"%%.%df",
    Notation.TRIMMED: b"%%.%df",
    Notation.SCIENTIFIC: b"%%.%de",
    Notation.GENERAL: b"%%.%dg",
    Notation.SIGNIFICANT: b"%%#.%dg",
}


def columns_of(records: Records) -> list[Values]:
    """Floats become float64."""
    columns = (each for name in records.dtype.names or () for each in records[name].reshape(len(records), -1).T)
    return [_widened(each) if each.dtype.kind == "f" else each for each in columns]


def print_rows(style: Style, columns: Sequence[Values], lists: Sequence[bytes] = ()) -> list[bytes]:
    """`lists`, if given, has what follows each row's cells."""
    cells: list[Sequence[bytes]] = list(map(print_cells, style.columns, columns))
    template = b"".join(
        each.before.replace(b"%", b"%%") + b"%%%db" % (-each.width if each.flags & Flag.LEFT else each.width)
        for each in style.columns
    )
    if lists:
        template += b"%b"
        cells.append([each and b" " + each for each in lists])
    template += style.end.replace(b"%", b"%%")
    return [template % row for row in zip(*cells, strict=True)]


def print_cells(column: Column, values: Values) -> list[bytes]:
    """Not yet padded with spaces."""
    cells: list[bytes] = values.tolist() if values.dtype.kind == "S" else _numbers(column, values)
    if column.quoted_for:
        return [b'"%b"' % c.replace(b'"', b'""') if column.quoted_for in c or b'"' in c else c for c in cells]
    return cells


def _numbers(column: Column, values: Values) -> list[bytes]:
    flags, text = column.flags, _digits(column, values)
    if flags & (Flag.SHORT_EXPONENT | Flag.LONG_EXPONENT):
        least = 3 if flags & Flag.LONG_EXPONENT else 1
        text = _EXPONENT.sub(lambda found: found[0].lstrip(b"0").zfill(least), text)
    if flags & Flag.CAPITAL:
        text = text.replace(b"e", b"E")
    if flags & Flag.COMMA:
        text = text.replace(b".", b",")
    cells = text.split()
    if flags & Flag.POINT:
        point = b",0" if flags & Flag.COMMA else b".0"
        cells = [cell + point if cell.lstrip(b"-").isdigit() else cell for cell in cells]
    if flags & (Flag.PLUS | Flag.SPACE):
        sign = b"+" if flags & Flag.PLUS else b" "
        cells = [cell if cell.startswith(b"-") else sign + cell for cell in cells]
    if flags & Flag.ZEROS:
        cells = [cell.zfill(column.width) for cell in cells]
    for row in np.flatnonzero(values != values).tolist():
        cells[row] = column.missing
    return cells


def _digits(column: Column, values: Values) -> bytes:
    """Each number, and a space."""
    if column.notation == Notation.PLAIN and values.dtype.kind != "f":
        return _printed(b"%d", values)
    values = values.astype(np.float64)
    if column.notation in (Notation.PLAIN, Notation.SINGLE):
        return _printed(b"%r", _shortened(values) if column.notation else values).replace(b".0 ", b" ")
    text = _printed(_CONVERSIONS[Notation(column.notation)] % column.precision, values)
    if column.notation == Notation.TRIMMED and column.precision:
        return b" ".join([cell.rstrip(b"0").rstrip(b".") for cell in text.split()])
    return text


def _printed(conversion: bytes, values: Values) -> bytes:
    return (conversion + b" ") * len(values) % tuple(values.tolist())


def _shortened(values: Floats) -> Floats:
    shortest, left = values.copy(), np.arange(len(values))
    for digits in range(6, 10):
        shortest[left] = list(map(float, _printed(b"%%.%dg" % digits, values[left]).split()))
        with np.errstate(all="ignore"):
            differs = shortest[left].astype(np.float32) != values[left].astype(np.float32)
        left = left[differs | (abs(values[left]) < _LEAST_SHORTENED)]
    return shortest


def _widened(values: Values) -> Floats:
    """By their bits, since a processor may be set to take subnormals for zero. Those of float64 become zero."""
    values = values.astype(values.dtype.newbyteorder("="))
    with np.errstate(invalid="ignore"):  # a signalling NaN
        wide = values.astype(np.float64)
    if values.itemsize > 2:
        sizes = values.view(f"u{values.itemsize}") << 1 >> 1
        tiny = np.flatnonzero(sizes >> np.finfo(values.dtype).nmant == 0)
        unit = 2.0**-149 if values.itemsize == 4 else 0.0
        wide[tiny] = sizes[tiny].astype(np.float64) * np.where(np.signbit(values[tiny]), -unit, unit)
    return wide
