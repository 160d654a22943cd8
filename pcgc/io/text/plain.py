"""Rows of plain decimals, such as -12.345, which is what most tables hold. Kernels read and print them.

A whole number below 2^53 and a power of ten up to 10^22 are exact in float64, so their quotient is correctly rounded.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcgc.arrays import Floats
from pcgc.kernels import export, inline
from pcgc.kernels.memory import Buffer
from pcgc.kernels.simd import bits_of
from pcgc.passes import fewest_decimals

_DIGITS = 15  # any decimal this long survives float64
_LEAST_FIXED = float(np.float32(1e-4))  # Python prints a smaller number with an exponent
_LONGEST_CELL = _DIGITS + 6  # with a sign, a zero on each side of its point, and a delimiter
_TAB, _NEWLINE, _SPACE, _MINUS, _POINT, _ZERO = b"\t\n -.0"


def parse_plain(lines: Sequence[str], width: int, delimiter: str | None) -> Floats | None:
    """None unless each line is `width` plain decimals, parted by that character or else by blanks."""
    text, rows = ("".join(lines) + "\n").encode(errors="replace"), np.empty((len(lines), width))
    return rows if _parse(text, width, ord(delimiter) if delimiter else 0, rows) else None


def print_plain(columns: Sequence[NDArray[Any]], with_point: Sequence[bool], delimiter: str) -> bytes | None:
    """In the fewest digits, and `with_point` in at least one decimal. None unless all are short decimals."""
    values, decimals = np.empty((len(columns), len(columns[0]))), np.empty(len(columns), np.int64)
    for place, column in enumerate(columns):
        if column.dtype.kind not in "biuf":
            return None
        with np.errstate(invalid="ignore"):  # a signalling NaN
            values[place] = column
        single, sizes = column.dtype.kind == "f" and column.itemsize < 8, abs(values[place])
        largest, bound = float(sizes.max()), 2.0**23 if single else 10.0**_DIGITS  # below which each has one decimal
        most = sum(largest * 10.0**count < bound for count in range(_DIGITS + 1)) - 1
        decimals[place] = fewest_decimals(values[place], 0, most, single)
        if decimals[place] > most or ((sizes < _LEAST_FIXED) & (sizes > 0)).any():
            return None
    text, powers = (
        np.empty(values.size * _LONGEST_CELL, np.uint8),
        np.array([float(10 ** int(each)) for each in decimals]),
    )
    return text[: _print(values, decimals, powers, bytes(with_point), ord(delimiter), text)].tobytes()


@inline
def _after_blanks(text: Buffer[np.uint8], at: int, delimiter: int) -> int:
    while (text[at] == _SPACE or text[at] == _TAB) and text[at] != delimiter:
        at += 1
    return at


@export
def _parse(text: Buffer[np.uint8], width: int, delimiter: int, cells: Buffer[np.float64]) -> bool:
    """The text ends in a line break, which stops every search."""
    at = column = 0
    for cell in range(len(cells)):
        if at == len(text):
            return False
        at = _after_blanks(text, at, delimiter)
        negative = text[at] == _MINUS
        at += negative
        whole, digits, power, has_point = 0, 0, 1.0, False
        while (0 <= text[at] - _ZERO <= 9 and digits < _DIGITS) or (text[at] == _POINT and not has_point):
            if text[at] == _POINT:
                has_point = True
            else:
                whole, digits, power = 10 * whole + (text[at] - _ZERO), digits + 1, power * (10 if has_point else 1)
            at += 1
        cells[cell] = -(whole / power) if negative else whole / power
        end, column = _after_blanks(text, at, delimiter), (column + 1 if column + 1 < width else 0)
        if column and not delimiter:
            is_parted, at = end > at, end
        else:
            is_parted, at = text[end] == (delimiter if column else _NEWLINE), end + 1
        if not (digits and is_parted):
            return False
    return at >= len(text) - 1


@export
def _print(
    values: Buffer[np.float64],
    decimals: Buffer[np.int64],
    powers: Buffer[np.float64],
    with_point: Buffer[np.uint8],
    delimiter: int,
    text: Buffer[np.uint8],
) -> int:
    """`values` has one column after another. Returns the text's length."""
    rows, at = len(values) // len(decimals), 0
    for row in range(rows):
        for column in range(len(decimals)):
            value, places = values[column * rows + row], decimals[column]
            whole = np.int64(np.rint(abs(value) * powers[column]))
            while places and whole % 10 == 0:
                whole, places = whole // 10, places - 1
            if with_point[column] and not places:
                whole, places = 10 * whole, 1
            text[at] = _MINUS
            at += bits_of(value) < 0
            digits, bound = 1, 10
            while whole >= bound or digits <= places:
                digits, bound = digits + 1, 10 * bound
            end = at + digits + (places > 0)
            for place in range(end - 1, at - 1, -1):
                if places and place == end - 1 - places:
                    text[place] = _POINT
                else:
                    text[place], whole = _ZERO + whole % 10, whole // 10
            text[end], at = delimiter, end + 1
        text[at - 1] = _NEWLINE
    return at
