"""Working out, from the first lines of a table, where its rows start and what its columns are called."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice

from pcgc.errors import InputError
from pcgc.io.names import AXES, CHANNELS, NAME_THE_COLUMNS, named_axes, without_units
from pcgc.io.table.cells import delimiter_of, is_numeric, split
from pcgc.io.text.rows import Lines, as_count, without_comment

COMMENT_MARKS = ("#", "//", "%")

_SAMPLE_LINES = 200
# In COLMAP's points3D.txt, each row ends with a list of the images that see the point.
_COLMAP_COLUMNS = ["point3d_id", *AXES, *CHANNELS, "error"]
_COLMAP_HEADING = re.compile(r"#\s*POINT3D_ID, X, Y, Z, R, G, B, ERROR, TRACK")
_COLMAP_ROW = re.compile(r"\d+( [-+.\de]+){3}( \d{1,3}){3} [-+.\de]+( \d+ \d+)+\s*")


@dataclass(frozen=True)
class TableStart:
    first_row: int  # a place among the lines
    delimiter: str | None
    heading: int | None  # the place of the line that names the columns
    names: list[str]  # of the first columns, or of none
    sample: list[list[str]]  # the cells of the first rows
    width: int
    has_tracks: bool = False

    def cells_at(self, place: int) -> list[str]:
        return [cells[place] for cells in self.sample if place < len(cells)]


def first_lines(lines: Lines) -> list[str]:
    """Enough to hold a sample of rows, however many comments come first."""
    head, wanted = [], _SAMPLE_LINES
    for block in lines.blocks():
        head += block
        rows = (line for line in block if line.strip() and not line.lstrip().startswith(COMMENT_MARKS))
        if not (wanted := wanted - len(list(islice(rows, wanted)))):
            break
    return head


def find_start(lines: list[str], columns: Sequence[str] | None) -> TableStart:
    """Describe the table that starts among `lines`, below any titles, comments and column names."""
    if colmap := _colmap_start(lines):
        return colmap
    names: list[str] = []
    heading = 0
    for place, line in _without_inner_comments(lines):
        if "\0" in line:
            raise InputError("it is not UTF-8 text; if it is UTF-16 (Excel's 'Unicode Text'), save it again as UTF-8")
        lines_up_with_names = bool(names) and line.count("\t") == lines[heading].count("\t") == len(names) - 1
        delimiter = "\t" if lines_up_with_names and ",\t" not in line else delimiter_of(line)
        try:
            if names:  # a first row with a line break in a quoted cell must not pass for a title
                split(line, delimiter_of(lines[heading]), strict=True)
            if _is_row(split(line, delimiter), below_names=bool(names)):
                if fitting := names if columns else _fitting(names, lines[heading], line, delimiter):
                    return _start(lines, place, delimiter, heading, fitting)
                return _start_without_axes(lines, place, delimiter, columns)
        except InputError as error:
            raise InputError(f"line {place + 1}: {error}") from None
        if len(named_axes(candidate := _column_names(line))) >= 2:
            names, heading = candidate, place
    if len(named_axes(names)) == 3 and not any(line.strip() not in ("", "0") for line in lines[heading + 1 :]):
        return _start(lines, len(lines), delimiter_of(lines[heading]), heading, names)
    raise InputError("it has no row of three numbers; separate x, y and z by spaces, tabs, commas or semicolons")


def count_in(cells: list[str]) -> int | None:
    """The number of points that a line claims, as in PTS."""
    return as_count(cells[0]) if len(cells) == 1 else None


def _without_inner_comments(lines: list[str]) -> Iterator[tuple[int, str]]:
    """Each line with its place. A heading is sought only near the ends of a long run of comments, as that is slow."""
    for has_cells, group in groupby(enumerate(lines), lambda each: bool(without_comment(each[1]).strip())):
        run = iter(group)
        yield from islice(run, None if has_cells else _SAMPLE_LINES)
        yield from deque(run, _SAMPLE_LINES)


def _start(
    lines: list[str], first_row: int, delimiter: str | None, heading: int | None, names: list[str]
) -> TableStart:
    rows = (split(line, delimiter) for line in lines[first_row:])
    points = (cells for cells in rows if count_in(cells) is None and any(map(is_numeric, cells)))
    sample = list(islice(points, _SAMPLE_LINES))
    if not sample:
        width = len(names)
    elif delimiter:  # the first row's last cells may be empty
        room = lines[first_row].count(delimiter) + 1
        width = max(len(cells) for cells in (*sample, names) if len(cells) <= room or cells is sample[0])
    else:  # between spaces, the words after the last number are one label, which a row may lack
        width = 1 + max(place for place, cell in enumerate(sample[0]) if is_numeric(cell))
        width += any(len(cells) > width and not is_numeric(cells[width]) for cells in sample)
        width = max(width, min(len(names), len(sample[0])))
    return TableStart(first_row, delimiter, heading, names, sample, width)


def _colmap_start(lines: list[str]) -> TableStart | None:
    first_row = next((place for place, line in enumerate(lines) if line.strip() and line[0] != "#"), len(lines))
    heading = next((place for place, line in enumerate(lines[:first_row]) if _COLMAP_HEADING.match(line)), None)
    rows = lines[first_row : first_row + _SAMPLE_LINES]
    if heading is None and not (len({len(row.split()) for row in rows}) > 1 and all(map(_COLMAP_ROW.fullmatch, rows))):
        return None
    sample = [row.split() for row in rows]
    return TableStart(first_row, None, heading, _COLMAP_COLUMNS, sample, len(_COLMAP_COLUMNS), has_tracks=True)


def _is_row(cells: list[str], below_names: bool) -> bool:
    """Whether a line is data. A damaged first row must count too, or it would be passed over as a title."""
    marks = "".join("1" if is_numeric(cell) else "0" for cell in cells)
    if below_names and (marks.count("1") > 1 or (cells[:3] == ["", "", ""] and "1" in marks)):
        return True
    return "111" in marks or marks.startswith(("11", "101")) or marks == "011"


def _column_names(line: str) -> list[str]:
    text = line.lstrip("#/% ")
    delimiter = delimiter_of(without_units(text).replace("#", ""))
    # A "#" in a heading means "number", and a unit in brackets belongs to the name before it.
    cells = split(text.replace("#", "\0"), delimiter)
    names: list[str] = []
    for cell in (cell.replace("\0", "#") for cell in cells):
        if names and cell and not without_units(cell) and delimiter is None:
            names[-1] += f" {cell}"
        elif names and names[-1].count("(") + names[-1].count("[") > names[-1].count(")") + names[-1].count("]"):
            names[-1] += (delimiter or " ") + cell
        else:
            names.append(cell)
    return names


def _fitting(names: list[str], names_line: str, row_line: str, delimiter: str | None) -> list[str]:
    """The names that label this row's cells. Any others may be ignored only where that changes nothing."""
    if not names:
        return []
    places = list(named_axes(names).values())
    row = split(row_line, delimiter)
    ends_in_empty_cells = delimiter is not None and len(row) < len(names) <= row_line.count(delimiter) + 1
    if len(names) == len(row) or ends_in_empty_cells:
        return names
    in_order = places == list(range(places[0], places[0] + len(places)))
    is_prose = places[0] > 0 and (names_line.lstrip().startswith(COMMENT_MARKS) or len(row) == 3)
    split_decimals = delimiter == "," and len(row) > len(names) and not any("." in cell for cell in row)
    if in_order and places[0] == 0 and not split_decimals:
        has_label = not all(map(is_numeric, row[len(names) - 1 :])) or len(row) == len(names) - 1 > 2
        return names if has_label or (delimiter and len(row) > len(names)) else names[:3]
    if in_order and is_prose:
        return []
    fix = "if commas are decimal marks, separate the columns by semicolons" if split_decimals else NAME_THE_COLUMNS
    raise InputError(f"it has {len(row)} values under {len(names)} names ({', '.join(names)[:80]}); {fix}")


def _start_without_axes(
    lines: list[str], first_row: int, delimiter: str | None, columns: Sequence[str] | None
) -> TableStart:
    """A line above with a word for each cell is a heading even so, and says that these are other quantities."""
    row = split(lines[first_row], delimiter)
    # pandas labels columns 0, 1, 2. As a point, that would be strange only among decimals.
    counts_columns = [cell for cell in row if cell] == list(map(str, range(len(row) - (not row[0]))))
    if delimiter and counts_columns and (not row[0] or "." in "".join(lines[first_row + 1 : first_row + 2])):
        if not columns:
            raise InputError(f"{delimiter.join(row)!r} may be a point or column labels; {NAME_THE_COLUMNS}")
        return _start(lines, first_row + 1, delimiter, first_row, row)
    for place in reversed(range(first_row)):
        names = _column_names(lines[place])
        if len(names) == len(row) and _are_labels(names, delimiter_of(lines[place]), delimiter):
            return _start(lines, first_row, delimiter, place, names)
        if names and count_in(names) is None:
            break
    return _start(lines, first_row, delimiter, None, [])


def _are_labels(words: list[str], their_delimiter: str | None, delimiter: str | None) -> bool:
    """Rather than a title that happens to have a word for each column."""
    if any(map(is_numeric, words)):
        return False
    if their_delimiter is not None and delimiter is not None:
        return their_delimiter == delimiter
    endings = "".join(without_units(word)[-1:].lower() for word in words)
    return "xyz" in endings or sum("_" in word for word in words) > 1
