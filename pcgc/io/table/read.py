"""Reading a table: find where its rows start, name its columns, parse the rows, and give each column a type."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from pcgc.arrays import Floats
from pcgc.cloud import Cloud
from pcgc.errors import InputError
from pcgc.io.names import AXES, CHANNELS, NAME_THE_COLUMNS, NORMALS, axes_among, check_column_count, distinct, unnamed
from pcgc.io.records import cloud_of
from pcgc.io.table.cells import is_numeric, split
from pcgc.io.table.labels import is_text, loses_spelling, names_label
from pcgc.io.table.layout import TableStart, count_in, find_start, first_lines
from pcgc.io.table.parser import TableParser
from pcgc.io.table.style import TableStyle
from pcgc.io.text.counts import states_count
from pcgc.io.text.output import Spelling
from pcgc.io.text.rows import Lines
from pcgc.io.text.types import in_narrowest_type, wide_integers
from pcgc.io.unnamed import check_axes_come_first, check_no_other_position, names_by_values

_COLUMNS: dict[str, list[tuple[str, ...]]] = {
    ".xyzn": [(*AXES, *NORMALS)],
    ".xyzrgb": [(*AXES, *CHANNELS)],
    ".pts": [(*AXES, "intensity"), (*AXES, "intensity", *CHANNELS)],
}
_MAX_TEXT_PADDING = 1 << 30  # in bytes: every cell of a column takes the room of its longest


def read(file: BinaryIO, columns: Sequence[str] | None, suffix: str) -> Cloud:
    """Every column becomes a field. Those that a heading, the extension or the user does not name, their values do."""
    with Lines(file) as lines:
        head = first_lines(lines)
    start = find_start(head, columns)
    above = [at for at in range(start.first_row) if count_in(split(head[at], start.delimiter)) is None]
    is_counted = len(above) < start.first_row  # with no count, a .pts file is any table
    names = _given_names(start, columns, suffix if is_counted or suffix != ".pts" else "")
    axes = [names.index(axis) for axis in axes_among(names, NAME_THE_COLUMNS)] if names else _first_numbers(start)
    labels = {at for at, name in enumerate(names) if names_label(name)}
    parser, rows = _parse(file, head, start, axes, labels)
    if len(names) < start.width:
        guessed = _names_by_values(rows, axes[0], set(parser.texts), check=not names)
        names = distinct([*names, *guessed[len(names) :]])
    fields = {
        name: rows[:, at] if at in axes else _typed(rows[:, at], parser.texts.get(at), start.cells_at(at))
        for at, name in enumerate(names)
    }
    delimiter = start.delimiter or ("\t" if "\t" in "".join(head[start.first_row : start.first_row + 1]) else " ")
    style = TableStyle(
        names=list(names),
        above=[head[at].rstrip("\n") for at in above],
        heading=above.index(start.heading) if start.heading in above else None,
        counted=is_counted,
        spelling=Spelling(delimiter, parser.decimal_comma, parser.has_blanks, shows_types=True),
        tracks=parser.tracks,
        remarks={row: "".join(parts) for row, parts in parser.remarks.items()},
        stated_count=len(rows) if any(states_count(head[at], len(rows)) for at in above) else None,
    )
    numbers = [(at, name) for at, name in enumerate(names) if at not in axes and at not in parser.texts]
    respelt = [name for at, name in numbers if loses_spelling(set(start.cells_at(at)), is_label=at in labels)]
    envelope = style.envelope()
    return cloud_of(
        fields, replace(envelope, holds=(*envelope.holds, *(f"trailing zeros of {each}" for each in respelt)))
    )


def _given_names(start: TableStart, columns: Sequence[str] | None, suffix: str) -> Sequence[str]:
    if columns:
        check_column_count(columns, start.width)
        return columns
    if start.names:
        return distinct(start.names[: start.width])
    return next((names for names in _COLUMNS.get(suffix, ()) if len(names) == start.width), ())


def _first_numbers(start: TableStart) -> list[int]:
    """The places of the first three columns of numbers, after any labels. One faulty cell must not shift them."""
    if start.width == 3:
        return [0, 1, 2]
    columns = ([is_numeric(cell) for cell in start.cells_at(place) if cell] for place in range(start.width))
    marks = "".join("1" if 2 * sum(column) >= max(len(column), 1) else "0" for column in columns)
    if not (labels := re.match(r"(?:0*|10+)(?=111)", marks)) or (labels[0][:1] == "1" and "." in start.sample[0][0]):
        shown = " ".join(start.sample[0])[:60]
        raise InputError(f"line {start.first_row + 1}: {shown!r} does not hold three numbers; correct or remove it")
    return [labels.end() + axis for axis in range(3)]


def _parse(
    file: BinaryIO, head: list[str], start: TableStart, axes: list[int], labels: set[int]
) -> tuple[TableParser, Floats]:
    """One pass finds every column that turns to text after the first rows, and a second gathers their cells."""
    others = [place for place in range(start.width) if place not in axes]
    texts = {
        at
        for at in others
        if not all(map(is_numeric, filter(None, start.cells_at(at))))
        or is_text(start.cells_at(at), is_label=at in labels)
    }
    while True:
        parser = TableParser(head, start, axes, texts, labels)
        rows = parser.read_table(file)
        # With no number among them, "none" and "NA" are words.
        words = {
            at
            for at in others
            if any(cell.lower() not in ("", "nan") for cell in start.cells_at(at)) and np.isnan(rows[:, at]).all()
        }
        if (found := words | set(parser.texts) | parser.late_texts) == texts:
            return parser, rows
        texts = found


def _names_by_values(rows: Floats, first: int, texts: set[int], *, check: bool) -> list[str]:
    """For the numbers from the column `first` on, up to any text."""
    numbers = rows[:, first : min((place for place in texts if place > first), default=None)]
    names = names_by_values(numbers) if check or (first == 0 and numbers.shape[1] >= 3) else []
    if check:
        check_axes_come_first(numbers, names)
        check_no_other_position(numbers, names)
    known = {first + at: name for at, name in enumerate(names) if name != unnamed(at)}
    return [known.get(place, unnamed(place)) for place in range(rows.shape[1])]


def _typed(numbers: Floats, cells: list[str] | None, first_cells: list[str]) -> NDArray[Any]:
    """Whole numbers, floats or text."""
    if cells is None:
        is_whole = all(cell.lstrip("+-").isdecimal() for cell in first_cells)
        return in_narrowest_type(numbers) if is_whole and not np.signbit(numbers[numbers == 0]).any() else numbers
    for type in ("<i8", "<u8"):
        integers = wide_integers(cells, type)
        if integers is not None and list(map(str, integers.tolist())) == cells:
            return integers
    text = [cell.encode(errors="surrogateescape") for cell in cells]
    longest = max(map(len, text), default=0)
    if longest * len(text) > 4 * sum(map(len, text)) + _MAX_TEXT_PADDING:
        raise InputError(f"one cell holds {longest:,} bytes of text, far more than the others; shorten it")
    return np.array(text, f"S{max(longest, 1)}")
