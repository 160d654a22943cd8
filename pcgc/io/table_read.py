"""Text tables with a row for each point: XYZ, PTS, CSV, TXT and the like."""

import re
from collections.abc import Sequence
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from pcgc.arrays import Floats
from pcgc.cloud import Cloud
from pcgc.errors import InputError
from pcgc.io.claims import check_point_count
from pcgc.io.names import AXES, CHANNELS, NAME_THE_COLUMNS, NORMALS, axes_among, check_column_count, distinct, unnamed
from pcgc.io.precision import are_whole
from pcgc.io.records import cloud_of
from pcgc.io.table_cells import is_numeric, split
from pcgc.io.table_layout import TableStart, count_in, find_start
from pcgc.io.table_parser import FoundText, TableParser
from pcgc.io.table_style import TableStyle
from pcgc.io.text_output import Spelling
from pcgc.io.text_rows import BLOCK_LINES, Lines, in_narrowest_type, wide_integers
from pcgc.io.unnamed import check_axes_come_first, names_by_values

_COLUMNS = {
    ".xyzn": [(*AXES, *NORMALS)],
    ".xyzrgb": [(*AXES, *CHANNELS)],
    ".pts": [(*AXES, "intensity"), (*AXES, "intensity", *CHANNELS)],
}
_COLMAP_HEADING = re.compile(r"#\s*POINT3D_ID, X, Y, Z, R, G, B, ERROR, TRACK")
_COLMAP_COLUMNS = ("point3d_id", *AXES, *CHANNELS, "error")
_SAMPLE_ROWS = 200
_IDENTIFIER = re.compile(r"0\d+|[-+]?\d{16,}")  # as a number it would lose its zeros, or its last digits


def read(file: BinaryIO, columns: Sequence[str] | None, suffix: str) -> Cloud:
    """Every column becomes a field. Those that a heading, the extension or the user does not name, their values do."""
    with Lines(file) as lines:
        head = lines.take(BLOCK_LINES)
    start = _colmap_start(head) or find_start(head, columns)
    is_colmap = tuple(start.names) == _COLMAP_COLUMNS
    sample = [cells for line in head[start.first_row :][:_SAMPLE_ROWS] if (cells := split(line, start.delimiter))]
    width = len(start.names) if is_colmap else _width(start, sample, head)
    names = _given_names(start, columns, suffix, width)
    axes = [names.index(axis) for axis in axes_among(names, NAME_THE_COLUMNS)] if names else _first_numbers(sample[0])
    sample = [cells for cells in sample if len(cells) >= 3 and any(map(is_numeric, cells))]
    texts = {at for cells in sample for at, cell in enumerate(cells[:width]) if _IDENTIFIER.fullmatch(cell)}
    texts |= {
        at
        for at in range(width)
        if not any(is_numeric(cell) and cell[-1].isdigit() for cells in sample for cell in cells[at : at + 1])
    }
    while True:
        parser = TableParser(width, texts - set(axes), axes, start, head, has_tracks=is_colmap)
        try:
            rows = parser.read_table(file)
            break
        except FoundText as found:
            texts.add(found.place)
    if parser.claimed is not None and parser.claimed != len(rows):
        raise InputError(
            f"it claims {parser.claimed:,} points but holds {len(rows):,}; it is truncated, or the count is wrong"
        )

    names = names or _names_by_values(rows, axes[0], set(parser.texts))
    first = [*sample[0], *[""] * width] if sample else [""] * width
    fields = {
        name: rows[:, at] if at in axes else _typed(rows[:, at], parser.texts.get(at), first[at])
        for at, name in enumerate(names)
    }
    above = [(at, line.rstrip("\n")) for at, line in enumerate(head[: start.first_row])]
    above = [(at, line) for at, line in above if count_in(split(line, start.delimiter)) is None]
    delimiter = start.delimiter or ("\t" if "\t" in "".join(head[start.first_row :][:1]) else " ")
    style = TableStyle(
        names=list(names),
        above=[line for _, line in above],
        heading=next((place for place, (at, _) in enumerate(above) if at == start.heading), None),
        counted=parser.claimed is not None,
        spelling=Spelling(delimiter, parser.decimal_comma, parser.has_blanks, shows_types=True),
        tracks=parser.tracks,
    )
    return cloud_of(fields, style.envelope())


def _colmap_start(head: list[str]) -> TableStart | None:
    """COLMAP's points3D.txt, in which each row ends with a list of the images that see the point."""
    first_row = next((place for place, line in enumerate(head) if line.strip() and line[0] != "#"), len(head))
    heading = next((place for place, line in enumerate(head[:first_row]) if _COLMAP_HEADING.match(line)), None)
    return None if heading is None else TableStart(first_row, None, heading, list(_COLMAP_COLUMNS))


def _width(start: TableStart, sample: list[list[str]], head: list[str]) -> int:
    if not sample:
        return len(start.names)
    cells = sample[0]
    if start.delimiter:  # the first row's last cells may be empty
        room = head[start.first_row].count(start.delimiter) + 1
        return max(len(cells), *(len(each) for each in (*sample, start.names) if len(each) <= room), 0)
    # Between spaces, the words after the last number are one label.
    return min(len(cells), max(len(start.names), max(at for at, cell in enumerate(cells) if is_numeric(cell)) + 2))


def _given_names(start: TableStart, columns: Sequence[str] | None, suffix: str, width: int) -> Sequence[str]:
    if columns:
        check_column_count(columns, width)
        return columns
    if start.names:
        return distinct([*start.names, *[""] * width][:width])
    return next((names for names in _COLUMNS.get(suffix, ()) if len(names) == width), ())


def _first_numbers(cells: list[str]) -> list[int]:
    """The places of the first numbers in a row, after any labels. They must be three together."""
    first = next(place for place, cell in enumerate(cells) if is_numeric(cell))
    if sum(map(is_numeric, cells[first : first + 3])) < 3:
        raise InputError(
            f"its first row, {' '.join(cells)[:60]!r}, does not begin with three numbers; correct it, or {NAME_THE_COLUMNS}"
        )
    return [first, first + 1, first + 2]


def _names_by_values(rows: Floats, first: int, texts: set[int]) -> list[str]:
    end = min((place for place in texts if place > first), default=rows.shape[1])
    names = names_by_values(rows[:, first:end])
    check_axes_come_first(rows[:, first:end], names)
    # Three more measurements in a row could as well be the position, unless they are a direction or a colour.
    for at in range(3, len(names) - 2):
        triple = rows[:, first + at : first + at + 3]
        if names[at : at + 3] == list(map(unnamed, range(at, at + 3))) and (abs(triple) > 1).any():
            if not any(are_whole(column[np.isfinite(column)]) for column in triple.T):
                raise InputError(
                    f"nothing shows which of its {rows.shape[1]} columns are x, y and z; {NAME_THE_COLUMNS}"
                )
    known = {first + at: name for at, name in enumerate(names) if name != unnamed(at)}
    return [known.get(place, unnamed(place)) for place in range(rows.shape[1])]


def _typed(numbers: Floats, cells: list[str] | None, first_cell: str) -> NDArray[Any]:
    """Whole numbers, floats or text."""
    if cells is None:
        is_whole = first_cell.lstrip("+-").isdecimal() and not np.signbit(numbers[numbers == 0]).any()
        return in_narrowest_type(numbers) if is_whole else numbers
    for type in ("<i8", "<u8"):
        integers = wide_integers(cells, type)
        if integers is not None and list(map(str, integers.tolist())) == cells:
            return integers
    text = [cell.encode(errors="surrogateescape") for cell in cells]
    longest = max(map(len, text), default=0)
    return np.array(text, f"S{max(longest, 1)}")
