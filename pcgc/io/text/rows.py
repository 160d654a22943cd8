"""Rows of numbers in text: a kernel or numpy parses clean blocks, and any other block is read line by line."""

import io
import math
import re
import warnings
from collections.abc import Collection, Iterator
from itertools import islice
from typing import BinaryIO, Self

import numpy as np

from pcgc.arrays import Floats
from pcgc.cloud import EXACT_INTEGERS, inexact_integer
from pcgc.errors import InputError
from pcgc.io.claims import check_point_count
from pcgc.io.text.plain import parse_plain

BLOCK_LINES = 1 << 15

# Excel's errors and the 1.#QNAN of Microsoft's C library are values, not comments.
_EXCEL_ERROR = r"(?:N/A|DIV/0!|VALUE!|REF!|NUM!|NULL!|NAME\?)"
_COMMENT = re.compile(rf"(^|\s)(#(?!{_EXCEL_ERROR})|//).*|\x1a")
_NO_VALUE = re.compile(rf"|#{_EXCEL_ERROR}|n/?a|null|none|[-+]?nan\(\w*\)|[-+]?1\.#(ind|inf|[qs]nan)0*", re.IGNORECASE)
_MAY_BE_COMMENT = re.compile(r"(?<!\S)(#|//)|\x1a")
_INTEGER = re.compile(r"[-+]?\d{1,40}")
_PAST_INTEGERS = 1e38  # so that a raster's mark for no data is not taken for one


def without_comment(line: str) -> str:
    """Cut a line at its comment."""
    return _COMMENT.sub("", line)


def parse_number(cell: str) -> float | None:
    """Return a cell's number, NaN for the usual ways to write that there is none, and None for any other text."""
    try:
        return None if "_" in cell else float(cell.replace("−", "-"))
    except ValueError:
        return math.nan if _NO_VALUE.fullmatch(cell) else None


def as_count(cell: str) -> int | None:
    return int(cell) if cell.isdecimal() and len(cell) < 20 else None


class Lines:
    """The rest of a file as text, with a count of the lines taken so that messages can name one."""

    def __init__(self, file: BinaryIO, taken: int = 0) -> None:
        self._text = io.TextIOWrapper(file, encoding="utf-8-sig", errors="surrogateescape")
        self._returned: list[str] = []
        self.taken = taken

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._text.detach()  # the file stays its opener's to close

    def take(self, count: int) -> list[str]:
        """Return the next `count` lines, or those that are left."""
        block, self._returned = self._returned[:count], self._returned[count:]
        block += islice(self._text, count - len(block))
        self.taken += len(block)
        return block

    def put_back(self, block: list[str]) -> None:
        """Undo the taking of the latest lines."""
        self._returned = block + self._returned
        self.taken -= len(block)

    def blocks(self) -> Iterator[list[str]]:
        """Yield all remaining lines, in blocks."""
        while block := self.take(BLOCK_LINES):
            yield block

    def rows(self, count: int) -> str:
        """The next `count` lines that are neither blank nor comments, each with its line break."""
        blocks, left = [], count
        while left:
            if not (block := self.take(min(left, BLOCK_LINES))):
                raise InputError(f"it is truncated: it holds {count - left:,} of the {count:,} rows beside its points")
            rows = [line.strip() + "\n" for line in block if _holds_row(line)]
            blocks.append("".join(rows))
            left -= len(rows)
        return "".join(blocks)

    def next_row(self) -> str:
        """The next line that holds anything, without its comment, or nothing at the end of the file."""
        while taken := self.take(1):
            if row := without_comment(taken[0]).strip():
                return row
        return ""

    def next_width(self) -> int:
        """The number of cells in the next row, which is left to be read."""
        if row := self.next_row():
            self.put_back([row])
        return len(row.split())

    def expect_end(self) -> None:
        if left := sum(_holds_row(line) for block in self.blocks() for line in block):
            raise InputError(f"its header's counts are too low: they leave {left:,} of its rows unread")


class RowParser:
    """Parses rows of `width` cells. Formats override `cells` and `number` for their own quirks."""

    delimiter: str | None = None
    tries_numpy = True

    def __init__(self, width: int, texts: Collection[int] = ()) -> None:
        self.width = width
        self.texts: dict[int, list[str]] = {place: [] for place in texts}  # the cells of columns that are kept as text

    def read(self, lines: Lines, count: int) -> Floats:
        """(count, width), with zeros for text."""
        blocks, left = [np.empty((0, self.width))], count
        while left:
            block = lines.take(min(left, BLOCK_LINES))
            if not block:
                raise InputError(f"it is truncated: it holds {count - left:,} of the {count:,} points that it claims")
            blocks.append(self.parse(block, lines.taken))
            left -= len(blocks[-1])
        return np.concatenate(blocks)

    def read_to_end(self, lines: Lines) -> Floats:
        blocks, count = [np.empty((0, self.width))], 0
        for block in lines.blocks():
            blocks.append(self.parse(block, lines.taken))
            count += len(blocks[-1])
            check_point_count(count)
        return np.concatenate(blocks)

    def parse(self, block: list[str], last_line: int) -> Floats:
        """Parse consecutive lines, of which the last has the number `last_line`."""
        rows = self.parse_clean(block) if self.tries_numpy else None
        if rows is not None:
            return rows
        numbers: list[float] = []
        for line_number, line in enumerate(block, last_line - len(block) + 1):
            try:
                cells = self.cells(line)
                numbers += [0.0 if at in self.texts else self.number(cell, at) for at, cell in enumerate(cells)]
            except InputError as error:
                raise InputError(f"line {line_number}: {error}") from None
            for place, column in self.texts.items():
                column += cells[place : place + 1]
        return np.array(numbers, dtype=np.float64).reshape(-1, self.width)

    def parse_clean(self, block: list[str]) -> Floats | None:
        """Parse lines that are all plain rows of the full width, or return None."""
        if not self.texts and (plain := parse_plain(block, self.width, self.delimiter)) is not None:
            return plain
        if self.texts and _MAY_BE_COMMENT.search("".join(block)):
            return None
        dtype = np.dtype([(str(place), "O" if place in self.texts else "f8") for place in range(self.width)])
        try:
            with warnings.catch_warnings(action="ignore", category=UserWarning):  # a block of blank lines
                records = np.loadtxt(block, dtype, comments=None, delimiter=self.delimiter, quotechar='"', ndmin=1)
        except ValueError:
            return None
        rows = np.zeros((len(records), self.width))
        for place in set(range(self.width)) - set(self.texts):
            rows[:, place] = records[str(place)]
        open_quote = bool(self.texts) and any(line.count('"') % 2 for line in block)  # it swallows lines
        sizes = np.abs(rows)
        if open_quote or ((sizes >= EXACT_INTEGERS) & (sizes < _PAST_INTEGERS)).any():  # a whole number may be rounded
            return None
        for place, column in self.texts.items():
            column += map(str.strip, records[str(place)].tolist())
        return rows

    def cells(self, line: str) -> list[str]:
        """Split one line, giving no cells if it is not a row."""
        cells = without_comment(line).split()
        if cells and len(cells) != self.width:
            raise self.wrong_width(cells)
        return cells

    def number(self, cell: str, place: int) -> float:
        value = parse_number(cell)
        if value is None:
            raise InputError(f"{cell[:40]!r} is not a number; correct or remove that line")
        if EXACT_INTEGERS <= abs(value) < _PAST_INTEGERS and _INTEGER.fullmatch(cell) and int(cell) != value:
            raise inexact_integer(int(cell))
        return value

    def wrong_width(self, cells: list[str]) -> InputError:
        """The refusal of a row whose cells cannot be matched to the columns."""
        return InputError(
            f"expected {self.width} values but found {len(cells)} in {' '.join(cells)[:60]!r}; "
            "the file is truncated, or that line needs correcting"
        )


def _holds_row(line: str) -> bool:
    return line.lstrip()[:1] not in "#\x1a\0"
