"""Working out, from the first lines of a table, where its rows start and which columns are x, y and z."""

import re
from dataclasses import dataclass

from pcgc.errors import InputError
from pcgc.io.fields import AXES, extra_names, geometry_columns
from pcgc.io.table_cells import delimiter_of, is_numeric, split
from pcgc.io.text_rows import parse_number

_NAME_THE_COLUMNS = "put a line above the numbers that names every column, with x, y and z among them"
_SYNONYMS = {  # best first
    "x": ("x", "easting", "east", "e", "longitude", "lon", "long", "points0"),
    "y": ("y", "northing", "north", "n", "latitude", "lat", "points1"),
    "z": ("z", "elevation", "elev", "height", "altitude", "alt", "h", "depth", "points2"),
}
_UNIT = re.compile(r"\s*(\([^)]*\)|\[[^\]]*\])")
_DECORATED_AXIS = re.compile(r"(?:pos|position|point|coord|coordinate)?([xyz])(?:pos|coord|coordinate|m|mm|cm|ft)?")
_SAMPLE_ROWS = 100


@dataclass(frozen=True)
class Layout:
    """How the rows of a table are built."""

    first_row: int  # a place among the lines
    delimiter: str | None
    sample: list[str]  # the first row's cells
    columns: list[int]  # x, y, z, then the normal if it is named
    extras: tuple[str, ...]


def find_layout(lines: list[str]) -> Layout:
    """Describe the table that starts among `lines`, below any titles, comments and column names."""
    names: list[str] = []
    names_place = 0
    for place, line in enumerate(lines):
        if "\0" in line:
            raise InputError("it is not UTF-8 text; if it is UTF-16 (Excel's 'Unicode Text'), save it again as UTF-8")
        lines_up_with_names = bool(names) and line.count("\t") == lines[names_place].count("\t") == len(names) - 1
        delimiter = "\t" if lines_up_with_names and ",\t" not in line else delimiter_of(line)
        try:
            if names:  # a first row with a line break in a quoted cell must not pass for a title
                split(line, delimiter_of(lines[names_place]), strict=True)
            if _is_row(split(line, delimiter), below_names=bool(names)):
                return _layout(lines, place, delimiter, names, lines[names_place])
        except InputError as error:
            raise InputError(f"line {place + 1}: {error}") from None
        if len(_named_axes(candidate := _column_names(line))) >= 2:
            names, names_place = candidate, place
    if len(_named_axes(names)) == 3 and not any(line.strip() for line in lines[names_place + 1 :]):
        return Layout(len(lines), None, list(AXES), [0, 1, 2], ())
    raise InputError("it has no row of three numbers; separate x, y and z by spaces, tabs, commas or semicolons")


def _is_row(cells: list[str], below_names: bool) -> bool:
    """Whether a line is data. A damaged first row must count too, or it would be passed over as a title."""
    marks = "".join("1" if is_numeric(cell) else "0" for cell in cells)
    return "111" in marks or marks.startswith(("11", "101")) or marks == "011" or (below_names and marks.count("1") > 1)


def _column_names(line: str) -> list[str]:
    text = _UNIT.sub("", line.lstrip("#/% ").replace("#", ""))
    return split(text, delimiter_of(text))


def _named_axes(names: list[str]) -> dict[str, int]:
    keys = [re.sub(r"[\W_]", "", name.lower()) for name in names]
    keys = [match[1] if (match := _DECORATED_AXIS.fullmatch(key)) else key for key in keys]
    best = {axis: next((word for word in words if word in keys), None) for axis, words in _SYNONYMS.items()}
    return {axis: keys.index(word) for axis, word in best.items() if word}


def _layout(lines: list[str], first_row: int, delimiter: str | None, names: list[str], names_line: str) -> Layout:
    rows = [cells for line in lines[first_row : first_row + _SAMPLE_ROWS] if (cells := split(line, delimiter))]
    # Many programs end every row with a delimiter, and numpy counts the empty cell after it.
    ends_open = delimiter is not None and lines[first_row].rstrip(" \n").endswith(delimiter)
    sample = rows[0] + [""] * ends_open
    if names and _names_fit(names, names_line, lines[first_row], delimiter):
        places = _named_axes(names)
        if missing := [axis for axis in AXES if axis not in places]:
            raise InputError(f"none of the columns above ({', '.join(names)[:80]}) is {missing[0]}; name one so")
        axis_at = {place: axis for axis, place in places.items()}
        names = [axis_at.get(place, name) for place, name in enumerate(names)]
        sample += [""] * (len(names) - len(sample))
        return Layout(first_row, delimiter, sample, geometry_columns(names), extra_names(filter(None, names)))

    numeric = [place for place, cell in enumerate(rows[0]) if is_numeric(cell)]
    start = next((place for place in numeric if {place + 1, place + 2} <= set(numeric)), None)
    if start is None:
        raise InputError(f"{lines[first_row].strip()[:60]!r} does not hold three numbers; correct or remove that line")
    _refuse_labels_that_look_like_numbers(rows, start, len(numeric), delimiter)
    return Layout(first_row, delimiter, sample, [start, start + 1, start + 2], ("other columns",) * (len(rows[0]) > 3))


def _names_fit(names: list[str], names_line: str, row_line: str, delimiter: str | None) -> bool:
    """Whether the names label this row's cells. If not, they may be ignored only where that changes nothing."""
    is_comment = names_line.lstrip().startswith(("#", "//", "%"))
    places = list(_named_axes(names).values())
    row = split(row_line, delimiter)
    ends_in_empty_cells = delimiter is not None and len(row) < len(names) <= row_line.count(delimiter) + 1
    if len(names) == len(row) or ends_in_empty_cells:
        return True
    in_order = places == list(range(places[0], places[0] + len(places)))
    is_prose = places[0] > 0 and (is_comment or len(row) == 3)
    split_decimals = delimiter == "," and len(row) > len(names) and not any("." in cell for cell in row)
    if in_order and (is_prose or (places[0] == 0 and not split_decimals)):
        return False
    fix = "if commas are decimal marks, separate the columns by semicolons" if split_decimals else _NAME_THE_COLUMNS
    raise InputError(f"it has {len(row)} values under {len(names)} names ({', '.join(names)[:80]}); {fix}")


def _refuse_labels_that_look_like_numbers(rows: list[list[str]], start: int, count: int, delimiter: str | None) -> None:
    """Surveys number their points and pandas numbers its rows and columns: none of these are coordinates."""
    first = rows[0]
    firsts = [parse_number(row[start]) if row[start:] and row[start].isdecimal() else None for row in rows]
    if count > 3 and len(rows) > 2 and firsts[0] is not None and firsts == [firsts[0] + n for n in range(len(rows))]:
        raise InputError(f"the first number, {first[start]}, may be x or a point's number; {_NAME_THE_COLUMNS}")
    counts_columns = first[start:] == [str(number) for number in range(len(first) - start)]
    if delimiter and counts_columns and len(rows) > 1 and (start > 0 or any("." in cell for cell in rows[1])):
        raise InputError(f"{delimiter.join(first)!r} may be a point or column labels; {_NAME_THE_COLUMNS}")
