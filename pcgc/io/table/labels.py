"""Cells that look like numbers, but would change as numbers: codes such as 007, labels such as 1.10, and long times."""

import re
from collections.abc import Collection, Iterator, Sequence
from decimal import Decimal

import numpy as np

from pcgc.arrays import Ints
from pcgc.io.names import words_of
from pcgc.io.precision import EXACT_DIGITS

_CODE = re.compile(r"0\d+|[-+]?\d{16,}")  # as a number it would lose its zeros, or its last digits
_DECIMAL = re.compile(r"[-+]?[0-9]*\.[0-9]+")
_TRAILING_ZERO = re.compile(r"\d+\.\d*[1-9]0+")
_LETTERED = re.compile(r"\d+[eE]\d+")
_LABEL_WORDS = {"station", "stn", "id", "code", "label", "name", "point", "pt", "no", "nr", "number", "tag", "ref"}
_LONG_LINES = 64  # of a block, that are looked at for long decimals. A column has them throughout, or hardly at all.


def names_label(name: str) -> bool:
    return bool(_LABEL_WORDS.intersection(words_of(name)[-1:]))


def is_text(cells: Sequence[str], *, is_label: bool) -> bool:
    """Whether a column with these cells must be kept as text."""
    if any(_CODE.fullmatch(cell) or is_long_decimal(cell) for cell in cells):
        return True
    if not is_label:
        return False
    is_fixed = len({len(cell.partition(".")[2]) for cell in cells if cell}) == 1  # as a chainage is printed
    return any(_LETTERED.fullmatch(cell) or (not is_fixed and _TRAILING_ZERO.fullmatch(cell)) for cell in cells)


def loses_spelling(cells: Collection[str], *, is_label: bool) -> bool:
    """Whether the trailing zeros of a column of numbers may mean something."""
    with_zeros = filter(_TRAILING_ZERO.fullmatch, cells)
    return any(is_label or cell.rstrip("0") in cells for cell in with_zeros)


def is_long_decimal(cell: str) -> bool:
    """Whether it has digits that no float64 prints."""
    if len(cell) <= EXACT_DIGITS + 1 or not _DECIMAL.fullmatch(cell) or cell == repr(value := float(cell)):
        return False
    digits = len(cell.replace(".", "").lstrip("+-").strip("0"))
    return Decimal(cell) not in (Decimal(repr(value)), Decimal(f"{value:.{max(digits - 1, 0)}e}"))


def doubtful_lines(block: Sequence[str]) -> Iterator[str]:
    """Those that may hold a code or a long decimal. Splitting every line would be slow."""
    text = np.frombuffer(("\n" + "".join(block) + "\n").encode(errors="replace"), np.uint8)
    is_digit = text - np.uint8(ord("0")) < 10
    in_number = run = is_digit | (text == ord("."))
    for length in (1, 2, 4, 8):
        run = run[:-length] & run[length:]
    starts_code = ~in_number[:-2] & (text[1:-1] == ord("0")) & is_digit[2:]
    is_lettered = is_digit[:-2] & (text[1:-1] | 32 == ord("e")) & is_digit[2:]
    breaks = np.flatnonzero(text == ord("\n"))

    def lines_at(places: Ints) -> list[int]:
        return sorted(set((np.searchsorted(breaks, places + 1) - 1).tolist()))

    long = lines_at(np.flatnonzero(run[1:] & ~run[:-1]))
    chosen = lines_at(np.flatnonzero(starts_code | is_lettered)) + long[:: 1 + len(long) // _LONG_LINES]
    return (block[line] for line in chosen)
