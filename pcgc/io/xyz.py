"""XYZ, PTS, CSV and TXT: a table with a row for each point."""

import re
from typing import BinaryIO

from pcgc.arrays import Floats
from pcgc.cloud import Cloud
from pcgc.errors import InputError
from pcgc.io.claims import check_point_count
from pcgc.io.fields import cloud_from_columns
from pcgc.io.table_cells import is_numeric, split
from pcgc.io.table_layout import Layout, find_layout
from pcgc.io.text_output import write_rows
from pcgc.io.text_rows import BLOCK_LINES, Lines, RowParser, parse_number

_MAY_BE_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}")
_SUMMARY_LABELS = ("total", "sum", "average", "mean")


def read(file: BinaryIO) -> Cloud:
    """Read the columns named x, y and z, or else the first three that hold numbers."""
    with Lines(file) as lines:
        head = lines.take(BLOCK_LINES)
        layout = find_layout(head)
        parser = _TableParser(layout, head)
        lines.put_back(head[layout.first_row :])
        rows = parser.read_to_end(lines)
    if parser.claimed is not None and parser.claimed != len(rows):
        raise InputError(
            f"it claims {parser.claimed:,} points but holds {len(rows):,}; it is truncated, or the count is wrong"
        )
    return cloud_from_columns(list(rows.T), layout.extras)


def write(file: BinaryIO, points: Floats, tolerance: float) -> None:
    """Write `x y z` lines."""
    if not len(points):
        file.write(b"# x y z\n")  # a file of no bytes looks like a failed copy, and is refused as one
    write_rows(file, points, tolerance)


class _TableParser(RowParser):
    """Rows among which may stand comments, empty rows, repeated headings and the counts of a PTS file's scans."""

    def __init__(self, layout: Layout, head: list[str]) -> None:
        super().__init__(len(layout.sample), layout.columns)
        self.delimiter = layout.delimiter
        self._last_number = _last_number(layout.sample)
        self._headings = {line.strip() for line in head[: layout.first_row]}
        above = [cells for line in head[: layout.first_row] if (cells := split(line, self.delimiter))]
        self.claimed = next((count for cells in reversed(above) if (count := _count(cells)) is not None), None)
        check_point_count(self.claimed or 0)
        self._decimal_comma = self._has_decimal_commas(head[layout.first_row :])

    def parse_clean(self, block: list[str]) -> Floats | None:
        text = "".join(block).lower() if min(self.columns) else ""
        if any(label in text for label in _SUMMARY_LABELS):
            return None
        if not self._decimal_comma:
            return super().parse_clean(block)
        if self.delimiter == "," or any("." in line for line in block):
            return None
        return super().parse_clean([line.replace(",", ".") for line in block])

    def cells(self, line: str) -> list[str]:
        cells = split(line, self.delimiter, strict=True)
        if self.claimed is not None and (count := _count(cells)) is not None:
            self.claimed += count
            return []
        if not cells or line.strip().lstrip("\ufeff") in self._headings:
            return []
        for label in cells[: min(self.columns)]:
            if label.lower().rstrip(":") in _SUMMARY_LABELS:
                raise InputError(f"the row marked {label!r} seems to sum up the others; remove or rename it")
        # An empty cell keeps its place between delimiters. Otherwise only a label may be missing or have more words.
        has_every_cell = self.delimiter is not None and len(cells) <= self.width <= line.count(self.delimiter) + 1
        if len(cells) != self.width and not has_every_cell and _last_number(cells) != self._last_number:
            raise self.wrong_width(cells)
        return cells + [""] * (self.width - len(cells))

    def number(self, cell: str) -> float:
        if self._decimal_comma and "." in cell:
            raise InputError(f"{cell!r} has a point where others have a decimal comma; use one mark, and no grouping")
        if self._decimal_comma and parse_number(pointed := cell.replace(",", ".")) is not None:
            return super().number(pointed)
        if is_numeric(cell) and parse_number(cell) is None:
            raise InputError(
                f"{cell[:40]!r} is ambiguous; save the numbers with a decimal point and no thousands separators"
            )
        return super().number(cell)

    def _has_decimal_commas(self, rows: list[str]) -> bool:
        """Whether some coordinate's comma can only be a decimal mark: in 1,5 and 0,125, but not in 1,234."""
        for line in rows:
            if "," in line and (self.delimiter != "," or '"' in line):
                for place, cell in enumerate(split(line, self.delimiter)):
                    is_decimal = "," in cell and parse_number(cell.replace(",", ".")) is not None
                    if place in self.columns and is_decimal and not _MAY_BE_THOUSANDS.fullmatch(cell):
                        return True
        return False


def _count(cells: list[str]) -> int | None:
    return int(cells[0]) if len(cells) == 1 and cells[0].isdecimal() and len(cells[0]) < 20 else None


def _last_number(cells: list[str]) -> int:
    return max((place for place, cell in enumerate(cells) if is_numeric(cell)), default=-1)
