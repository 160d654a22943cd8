"""Splitting one line of a table that a person, a spreadsheet or a scanner's software wrote."""

import csv
import re

from pcgc.errors import InputError
from pcgc.io.text.rows import parse_number, without_comment

_COMMA_NUMBER = re.compile(r"[-+−]?\d*(,\d+)?([eE][-+]?\d+)?|nan|-?inf", re.IGNORECASE)
_QUOTED = re.compile(r'"[^"]*"')
_NUMBER_LIKE = re.compile(r"[-+−]?[.,'\s]*\d[\d.,'\s]*([eE][-+]?\d+)?")


def delimiter_of(line: str) -> str | None:
    """Return the character between a line's cells, or None for runs of white space."""
    line = _QUOTED.sub("0", line) if without_comment(line).strip() else ""
    if not _numbers_in(without_comment(line)) < 2 < _numbers_in(line):  # or else the "#" is in a label: peg #1,2,3,4
        line = without_comment(line)
    # Commas come last because they may be decimal marks.
    for delimiter in ";|":
        if line.count(delimiter) >= 2:
            return delimiter
    # Tabs border cells that hold spaces or nothing. Between bare numbers they are white space like any other.
    if line.count("\t") >= 2 and ",\t" not in line and not all(is_numeric(word) for word in line.split()):
        return "\t"
    words = line.split()
    spaced_comma_numbers = len(words) >= 3 and all(_COMMA_NUMBER.fullmatch(word) for word in words[:3])
    return "," if line.count(",") >= 2 and not spaced_comma_numbers else None


def cells_and_comment(line: str, delimiter: str | None) -> tuple[str, str]:
    """Part a line at its comment. The "#" of "gate #2" is text, in quotes or between delimiters."""
    line = line.rstrip("\n\x1a")
    if "#" not in line and "//" not in line:
        return line, ""
    text = without_comment(line)
    last = text.rpartition(delimiter)[2].strip() if delimiter else ""
    is_text = text.strip() and ('"' in line or (last and not is_numeric(last)))
    return (line, "") if is_text else (text, line[len(text) :].strip())


def split(line: str, delimiter: str | None, *, strict: bool = False) -> list[str]:
    """Return a line's cells without their quotes and padding, and without the empty ones at its end."""
    text, _ = cells_and_comment(line, delimiter)
    if '"' not in text:
        cells = text.split(delimiter)
    else:
        text = text.rstrip(" ") if delimiter else " ".join(text.split())
        try:
            cells = next(csv.reader([text], delimiter=delimiter or " ", skipinitialspace=True, strict=strict))
        except csv.Error:
            raise InputError(f"{text[:60]!r} has an open or stray quote; keep each cell on one line") from None
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def is_numeric(cell: str) -> bool:
    """Whether a cell is meant as a number, even if it is spelled in a way that will be refused."""
    return bool(cell) and (parse_number(cell) is not None or _NUMBER_LIKE.fullmatch(cell) is not None)


def _numbers_in(text: str) -> int:
    return sum(map(is_numeric, re.split(r"[\s,;|]", text)))
