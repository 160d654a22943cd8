"""Working out, from the first lines of a table, where its rows start and what its columns are called."""

from collections.abc import Sequence
from dataclasses import dataclass

from pcgc.errors import InputError
from pcgc.io.names import NAME_THE_COLUMNS, named_axes, without_units
from pcgc.io.table_cells import delimiter_of, is_numeric, split
from pcgc.io.text_rows import as_count

COMMENT_MARKS = ("#", "//", "%")


@dataclass(frozen=True)
class TableStart:
    first_row: int  # a place among the lines
    delimiter: str | None
    heading: int | None  # the place of the line that names the columns
    names: list[str]  # as that line has them


def find_start(lines: list[str], columns: Sequence[str] | None) -> TableStart:
    """Describe the table that starts among `lines`, below any titles, comments and column names."""
    names: list[str] = []
    heading = 0
    for place, line in enumerate(lines):
        if "\0" in line:
            raise InputError("it is not UTF-8 text; if it is UTF-16 (Excel's 'Unicode Text'), save it again as UTF-8")
        lines_up_with_names = bool(names) and line.count("\t") == lines[heading].count("\t") == len(names) - 1
        delimiter = "\t" if lines_up_with_names and ",\t" not in line else delimiter_of(line)
        try:
            if names:  # a first row with a line break in a quoted cell must not pass for a title
                split(line, delimiter_of(lines[heading]), strict=True)
            if _is_row(split(line, delimiter), below_names=bool(names)):
                if names and (columns or _names_fit(names, lines[heading], line, delimiter)):
                    return TableStart(place, delimiter, heading, names)
                return _start_without_axes(lines, place, delimiter, columns)
        except InputError as error:
            raise InputError(f"line {place + 1}: {error}") from None
        if len(named_axes(candidate := _column_names(line))) >= 2:
            names, heading = candidate, place
    if len(named_axes(names)) == 3 and not any(line.strip() not in ("", "0") for line in lines[heading + 1 :]):
        return TableStart(len(lines), delimiter_of(lines[heading]), heading, names)
    raise InputError("it has no row of three numbers; separate x, y and z by spaces, tabs, commas or semicolons")


def count_in(cells: list[str]) -> int | None:
    """The number of points that a line claims, as in PTS."""
    return as_count(cells[0]) if len(cells) == 1 else None


def _is_row(cells: list[str], below_names: bool) -> bool:
    """Whether a line is data. A damaged first row must count too, or it would be passed over as a title."""
    marks = "".join("1" if is_numeric(cell) else "0" for cell in cells)
    return "111" in marks or marks.startswith(("11", "101")) or marks == "011" or (below_names and marks.count("1") > 1)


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


def _names_fit(names: list[str], names_line: str, row_line: str, delimiter: str | None) -> bool:
    """Whether the names label this row's cells. If not, they may be ignored only where that changes nothing."""
    places = list(named_axes(names).values())
    row = split(row_line, delimiter)
    ends_in_empty_cells = delimiter is not None and len(row) < len(names) <= row_line.count(delimiter) + 1
    if len(names) == len(row) or ends_in_empty_cells:
        return True
    in_order = places == list(range(places[0], places[0] + len(places)))
    is_prose = places[0] > 0 and (names_line.lstrip().startswith(COMMENT_MARKS) or len(row) == 3)
    split_decimals = delimiter == "," and len(row) > len(names) and not any("." in cell for cell in row)
    if in_order and places[0] == 0 and not split_decimals:
        return True
    if in_order and is_prose:
        return False
    fix = "if commas are decimal marks, separate the columns by semicolons" if split_decimals else NAME_THE_COLUMNS
    raise InputError(f"it has {len(row)} values under {len(names)} names ({', '.join(names)[:80]}); {fix}")


def _start_without_axes(
    lines: list[str], first_row: int, delimiter: str | None, columns: Sequence[str] | None
) -> TableStart:
    """A line above with a word for each cell is a heading even so, and says that these are other quantities."""
    row = split(lines[first_row], delimiter)
    if delimiter and [cell for cell in row if cell] == list(map(str, range(len(row) - (not row[0])))):
        # pandas labels columns so. As a point it would be strange only among decimals.
        if not row[0] or any("." in line for line in lines[first_row + 1 : first_row + 2]):
            if not columns:
                raise InputError(f"{delimiter.join(row)!r} may be a point or column labels; {NAME_THE_COLUMNS}")
            return TableStart(first_row + 1, delimiter, first_row, row)
    for place in reversed(range(first_row)):
        names = _column_names(lines[place])
        is_title = len(row) == 3 and delimiter_of(lines[place]) is None and not any("_" in name for name in names)
        if len(names) == len(row) and not is_title and not any(is_numeric(name) or ":" in name[-1:] for name in names):
            return TableStart(first_row, delimiter, place, names)
        if names and count_in(names) is None:
            break
    return TableStart(first_row, delimiter, None, [])
