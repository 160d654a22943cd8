"""The rows of a table, among which may stand comments, repeated headings and the counts of a PTS file's scans."""

import re
from collections.abc import Collection
from typing import BinaryIO

import numpy as np

from pcgc.arrays import Floats
from pcgc.errors import InputError
from pcgc.io.claims import check_point_count
from pcgc.io.precision import are_whole
from pcgc.io.table.cells import cells_and_comment, is_numeric, split
from pcgc.io.table.labels import doubtful_lines, is_text
from pcgc.io.table.layout import TableStart, count_in
from pcgc.io.text.rows import Lines, RowParser, parse_number

_MAY_BE_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}")
_SUMMARY_LABELS = ("total", "sum", "average", "mean")


class TableParser(RowParser):
    """A column joins `texts` at its first cell that is no number. It then lacks its earlier cells."""

    def __init__(
        self, head: list[str], start: TableStart, axes: list[int], texts: Collection[int], labels: Collection[int]
    ) -> None:
        super().__init__(start.width, texts)
        self.delimiter = start.delimiter
        self.tries_numpy = not start.has_tracks
        self.tracks: list[str] = []
        self.remarks: dict[int, list[str]] = {}  # by the row that they follow
        self.has_blanks = False
        self.late_texts: set[int] = set()  # columns that were parsed, but hold a code or the like
        self._labels = labels  # the columns that are named like labels
        self._rows = 0  # so far
        self._axes, self._first_row, self._has_tracks = axes, start.first_row, start.has_tracks
        self._headings = {line.strip() for line in head[: start.first_row]}
        counts = [count_in(split(line, self.delimiter)) for line in head[: start.first_row]]
        self.claimed = next((count for count in reversed(counts) if count is not None), None)
        check_point_count(self.claimed or 0)
        self.decimal_comma = self._has_decimal_commas(head[start.first_row :])

    def read_table(self, file: BinaryIO) -> Floats:
        file.seek(0)
        with Lines(file) as lines:
            lines.take(self._first_row)
            rows = self.read_to_end(lines)
        if self.claimed not in (None, len(rows)):
            raise InputError(
                f"it claims {self.claimed:,} points but holds {len(rows):,}; it is truncated, or the count is wrong"
            )
        return rows

    def parse(self, block: list[str], last_line: int) -> Floats:
        before, rows = self._rows, super().parse(block, last_line)
        self._rows = before + len(rows)
        self._find_late_texts(block, rows)
        return rows

    def _find_late_texts(self, block: list[str], rows: Floats) -> None:
        if not (places := set(range(self.width)) - {*self._axes, *self.texts, *self.late_texts}):
            return
        if self.decimal_comma and self.delimiter != ",":
            block = [line.replace(",", ".") for line in block]
        has_fractions = any(not are_whole(np.nan_to_num(rows[:, at])) for at in places if at in self._labels)
        lines = [split(line, self.delimiter) for line in (block if has_fractions else doubtful_lines(block))]
        for at in places:
            if is_text([cells[at] for cells in lines if at < len(cells)], is_label=at in self._labels):
                self.late_texts.add(at)

    def parse_clean(self, block: list[str]) -> Floats | None:
        text = "".join(block).lower() if min(self._axes) and self.texts else ""
        if any(label in text for label in _SUMMARY_LABELS):
            return None
        if not self.decimal_comma:
            return super().parse_clean(block)
        if self.delimiter == "," or self.texts or any("." in line for line in block):
            return None
        return super().parse_clean([line.replace(",", ".") for line in block])

    def cells(self, line: str) -> list[str]:
        cells = self._cells(line)
        self._rows += bool(cells)
        if comment := cells_and_comment(line, self.delimiter)[1]:
            self.remarks.setdefault(self._rows - 1, []).append((" " if cells else "\n") + comment)
        return cells

    def _cells(self, line: str) -> list[str]:
        cells = split(line, self.delimiter, strict=True)
        if self.claimed is not None and (count := count_in(cells)) is not None:
            self.claimed += count
            return []
        if not cells or line.strip().lstrip("\ufeff") in self._headings:
            return []
        for label in cells[: min(self._axes)]:
            if label.lower().rstrip(":") in _SUMMARY_LABELS:
                raise InputError(f"the row marked {label!r} seems to sum up the others; remove or rename it")
        if self._has_tracks and len(cells) >= self.width:
            self.tracks.append(" ".join(cells[self.width :]))
            return cells[: self.width]
        # An empty cell keeps its place between delimiters. Otherwise only a label may be missing or have more words.
        last = self.width - 1
        if self.delimiter and len(cells) <= self.width <= line.count(self.delimiter) + 1:
            return cells + [""] * (self.width - len(cells))
        if last in self.texts and len(cells) >= last and not (self.delimiter and len(cells) > self.width):
            return [*cells[:last], " ".join(cells[last:])]
        if len(cells) != self.width:
            raise self.wrong_width(cells)
        return cells

    def number(self, cell: str, place: int) -> float:
        try:
            value = self._number(cell, place)
        except InputError:
            if place in self._axes:
                raise
            self.texts[place] = []
            return 0.0
        self.has_blanks |= not cell and place not in self._axes
        return value

    def _number(self, cell: str, place: int) -> float:
        if self.decimal_comma and "." in cell:
            raise InputError(f"{cell!r} has a point where others have a decimal comma; use one mark, and no grouping")
        if self.decimal_comma and parse_number(pointed := cell.replace(",", ".")) is not None:
            return super().number(pointed, place)
        if parse_number(cell) is None and is_numeric(cell):
            raise InputError(
                f"{cell[:40]!r} is ambiguous; save the numbers with a decimal point and no thousands separators"
            )
        return super().number(cell, place)

    def _has_decimal_commas(self, rows: list[str]) -> bool:
        """Whether some coordinate's comma can only be a decimal mark: in 1,5 and 0,125, but not in 1,234."""
        for line in rows:
            if "," in line and (self.delimiter != "," or '"' in line):
                for place, cell in enumerate(split(line, self.delimiter)):
                    is_decimal = "," in cell and parse_number(cell.replace(",", ".")) is not None
                    if place in self._axes and is_decimal and not _MAY_BE_THOUSANDS.fullmatch(cell):
                        return True
        return False
