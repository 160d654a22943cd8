"""Rows of numbers in text: numpy parses clean blocks, and any other block is read line by line."""

import io
import math
import re
import warnings
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import BinaryIO, Self

import numpy as np

from pcgc.arrays import Floats
from pcgc.errors import InputError
from pcgc.io.claims import check_point_count
from pcgc.io.fields import EXACT_INTEGERS, inexact_integer

BLOCK_LINES = 1 << 15

# Excel's errors and the 1.#QNAN of Microsoft's C library are values, not comments.
_EXCEL_ERROR = r"(?:N/A|DIV/0!|VALUE!|REF!|NUM!|NULL!|NAME\?)"
_COMMENT = re.compile(rf"(^|\s)(#(?!{_EXCEL_ERROR})|//).*|\x1a")
_NO_VALUE = re.compile(rf"|#{_EXCEL_ERROR}|n/?a|null|none|[-+]?nan\(\w*\)|[-+]?1\.#(ind|inf|[qs]nan)0*", re.IGNORECASE)


def without_comment(line: str) -> str:
    """Cut a line at its comment."""
    return _COMMENT.sub("", line)


def parse_number(cell: str) -> float | None:
    """Return a cell's number, NaN for the usual ways to write that there is none, and None for any other text."""
    try:
        return None if "_" in cell else float(cell.replace("−", "-"))
    except ValueError:
        return math.nan if _NO_VALUE.fullmatch(cell) else None


class Lines:
    """The rest of a file as text, with a count of the lines taken so that messages can name one."""

    def __init__(self, file: BinaryIO, taken: int = 0) -> None:
        self._text = io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace")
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

    def expect_rows(self, count: int) -> None:
        """Check that just `count` rows are left, not counting blank lines and comments."""
        found = sum(line.lstrip()[:1] not in "#\x1a\0" for block in self.blocks() for line in block)
        if found < count:
            raise InputError(f"it is truncated: it holds {found:,} of the {count:,} rows claimed after its points")
        if found > count:
            raise InputError(f"its header's counts are too low: they leave {found - count:,} of its rows unread")


class RowParser:
    """Takes the numbers at `columns` from rows of `width` cells. Formats override `cells` for their own quirks."""

    delimiter: str | None = None

    def __init__(self, width: int, columns: Sequence[int]) -> None:
        self.width = width
        self.columns = list(columns)

    def read(self, lines: Lines, count: int) -> Floats:
        """Read exactly `count` rows."""
        blocks, left = [np.empty((0, len(self.columns)))], count
        while left:
            block = lines.take(min(left, BLOCK_LINES))
            if not block:
                raise InputError(f"it is truncated: it holds {count - left:,} of the {count:,} points that it claims")
            blocks.append(self.parse(block, lines.taken))
            left -= len(blocks[-1])
        return np.concatenate(blocks)

    def read_to_end(self, lines: Lines) -> Floats:
        """Read all remaining rows."""
        blocks, count = [np.empty((0, len(self.columns)))], 0
        for block in lines.blocks():
            blocks.append(self.parse(block, lines.taken))
            count += len(blocks[-1])
            check_point_count(count)
        return np.concatenate(blocks)

    def parse(self, block: list[str], last_line: int) -> Floats:
        """Parse consecutive lines, of which the last has the number `last_line`."""
        rows = self.parse_clean(block)
        if rows is not None:
            return rows
        numbers: list[float] = []
        for line_number, line in enumerate(block, last_line - len(block) + 1):
            try:
                if cells := self.cells(line):
                    numbers += [self.number(cells[column]) for column in self.columns]
            except InputError as error:
                raise InputError(f"line {line_number}: {error}") from None
        return np.array(numbers, dtype=np.float64).reshape(-1, len(self.columns))

    def parse_clean(self, block: list[str]) -> Floats | None:
        """Parse lines that are all plain rows of the full width, or return None."""
        # Unwanted cells are kept as one character each: unlike `usecols`, that has numpy check every row's width.
        dtype = np.dtype([(str(place), "f8" if place in self.columns else "U1") for place in range(self.width)])
        try:
            with warnings.catch_warnings(action="ignore", category=UserWarning):  # a block of blank lines
                records = np.loadtxt(block, dtype, comments=None, delimiter=self.delimiter, quotechar='"', ndmin=1)
        except ValueError:
            return None
        rows = np.column_stack([records[str(column)] for column in self.columns])
        commented = 0 not in self.columns and np.isin(records["0"], ("#", "/")).any()
        open_quote = len(rows) < len(block) and any(line.count('"') % 2 for line in block)  # it swallows lines
        may_be_rounded = (np.abs(rows[np.isfinite(rows)]) >= EXACT_INTEGERS).any()
        return None if commented or open_quote or may_be_rounded else rows

    def cells(self, line: str) -> list[str]:
        """Split one line, giving no cells if it is not a row."""
        cells = without_comment(line).split()
        if cells and len(cells) != self.width:
            raise self.wrong_width(cells)
        return cells

    def number(self, cell: str) -> float:
        """Parse one wanted cell."""
        value = parse_number(cell)
        if value is None:
            raise InputError(f"{cell[:40]!r} is not a number; correct or remove that line")
        if EXACT_INTEGERS <= abs(value) < math.inf and cell.lstrip("+-").isdigit() and int(cell) != value:
            raise inexact_integer(int(cell))
        return value

    def wrong_width(self, cells: list[str]) -> InputError:
        """The refusal of a row whose cells cannot be matched to the columns."""
        return InputError(
            f"expected {self.width} values but found {len(cells)} in {' '.join(cells)[:60]!r}; "
            "the file is truncated, or that line needs correcting"
        )
