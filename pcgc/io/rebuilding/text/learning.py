"""Learning from some of a file's rows how it prints each column."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from operator import eq
from typing import TypeVar

from pcgc.io.rebuilding.text.pairing import RowFinder
from pcgc.io.rebuilding.text.parameters import MAX_LITERAL, MAX_PRECISION
from pcgc.io.rebuilding.text.printing import Column, Flag, Notation, Style, Values, print_cells

T = TypeVar("T")

_NUMBER = re.compile(rb"[-+]?(?P<whole>\d*)(?P<mark>[.,]?)(?P<decimals>\d*)(?:(?P<e>[eE])[-+]?(?P<exponent>\d+))?")


def learn_style(finder: RowFinder, lines: Sequence[bytes], columns: Sequence[Values]) -> Style:
    ends_in_words = finder.delimiter == b" " and columns[-1].dtype.kind == "S"
    rows = [_parts(line, finder.spans(line), len(columns), ends_in_words=ends_in_words) for line in lines]
    parts = [list(each) for each in zip(*rows, strict=True)]
    gaps, cells = parts[::2], parts[1::2]
    learnt = []
    for place, values in enumerate(columns):
        quoted_for = _take_quotes(gaps[place], cells[place], gaps[place + 1], finder.delimiter)
        column = _spelling(cells[place], values, quoted_for)
        following = cells[place + 1] if place + 1 < len(cells) else None
        width = _take_left_padding(cells[place], gaps[place + 1], following)
        learnt.append(_placed(column, gaps[place], cells[place], width, is_first=not place))
    return Style(tuple(learnt), usual_literal(gaps[-1]))


def usual_literal(texts: Iterable[bytes], default: bytes = b"") -> bytes:
    return _usual(texts, default)[:MAX_LITERAL]


def _usual(items: Iterable[T], default: T) -> T:
    return next((item for item, _ in Counter(items).most_common(1)), default)


def _parts(line: bytes, spans: list[tuple[int, int]], count: int, *, ends_in_words: bool) -> list[bytes]:
    """A gap and a cell for each column, and then the rest."""
    end = len(line.rstrip())
    if ends_in_words and len(spans) > count:
        spans[count - 1] = spans[count - 1][0], end
    cuts = [0, *(cut for span in (spans + [(end, end)] * count)[:count] for cut in span), len(line)]
    return [line[start:stop] for start, stop in pairwise(cuts)]


def _take_quotes(before: list[bytes], cells: list[bytes], after: list[bytes], delimiter: bytes) -> int:
    """Quotes that stand where none are needed move into the gaps. Returns the column's `quoted_for`."""
    quoted = [row for row, cell in enumerate(cells) if len(cell) > 1 and cell[0] == cell[-1] == ord('"')]
    needless = sum(delimiter not in cells[row] and b'"' not in cells[row][1:-1] for row in quoted)
    if not needless or 2 * len(quoted) <= len(cells):
        return ord(delimiter) * bool(quoted)
    for row in quoted:
        before[row], cells[row], after[row] = before[row] + b'"', cells[row][1:-1], b'"' + after[row]
    return 0


def _spelling(cells: list[bytes], values: Values, quoted_for: int) -> Column:
    """The first of the candidates that print the most cells."""
    best = Column(quoted_for=quoted_for, missing=b"")
    if values.dtype.kind == "S":
        return best
    if values.dtype.kind == "f":
        missing = (cell for cell, value in zip(cells, values.tolist(), strict=True) if value != value)
        best = best._replace(missing=usual_literal(missing, b"nan"))
    found = (_NUMBER.fullmatch(cell.strip(b'"')) for cell, value in zip(cells, values, strict=True) if value == value)
    numbers, most = [each for each in found if each], -1
    flags, width = _flags(numbers)
    for notation, precision, point in _notations(numbers, is_float=values.dtype.kind == "f"):
        column = best._replace(notation=notation, precision=min(precision, MAX_PRECISION), flags=flags | point)
        column = column._replace(width=width)
        if (hits := sum(map(eq, print_cells(column, values), cells))) > most:
            best, most = column, hits
        if most == len(cells):
            break
    return best


def _flags(numbers: list[re.Match[bytes]]) -> tuple[int, int]:
    """And the width, if zeros pad the numbers."""
    exponents = [each for each in numbers if each["e"]]
    least = min((len(each["exponent"]) for each in exponents), default=2)
    padded = [len(each[0]) for each in numbers if len(each["whole"]) > 1 and each["whole"].startswith(b"0")]
    width = _usual(padded, 0)
    has_zeros = 0 < width <= MAX_LITERAL and 2 * sum(len(each[0]) < width for each in numbers) < len(padded)
    flags = (
        Flag.COMMA * any(each["mark"] == b"," for each in numbers)
        + Flag.CAPITAL * (_usual((each["e"] for each in exponents), b"e") == b"E")
        + {1: Flag.SHORT_EXPONENT, 3: Flag.LONG_EXPONENT}.get(least, 0)
        + Flag.PLUS * _usual((each[0][:1] == b"+" for each in numbers if each[0][:1] != b"-"), default=False)
        + Flag.ZEROS * has_zeros
    )
    return flags, width * has_zeros


def _notations(numbers: list[re.Match[bytes]], *, is_float: bool) -> Iterator[tuple[Notation, int, int]]:
    """Each with its precision, and its flag for a point."""
    decimals = [len(each["decimals"]) for each in numbers]
    digits = [len((each["whole"] + each["decimals"]).lstrip(b"0")) for each in numbers]
    if not is_float:
        yield Notation.PLAIN, 0, 0
    yield Notation.FIXED, _usual(decimals, 0), 0
    yield Notation.SCIENTIFIC, _usual(decimals, 0), 0
    for point in (0, Flag.POINT):
        yield Notation.PLAIN, 0, point
        for precision in dict.fromkeys((max([6, *digits]), _usual(digits, 6), 6, 7, 8, 9, 15, 17)):
            yield Notation.GENERAL, precision, point
        yield Notation.TRIMMED, max([1, *decimals]), point
        yield Notation.SINGLE, 0, point
    yield Notation.SIGNIFICANT, _usual(digits, 6), 0


def _take_left_padding(cells: list[bytes], after: list[bytes], following: list[bytes] | None) -> int:
    """The width, if spaces after the cells make up for their lengths. Those spaces leave the gaps."""

    def agreement(*parts: list[bytes]) -> int:
        return max(Counter(sum(map(len, row)) for row in zip(*parts, strict=True)).values())

    rests = [[after], [after, following]] if following else [[after]]
    if max(agreement(cells, *rest) for rest in rests) <= max(agreement(*rest) for rest in rests):
        return 0
    # Between blanks, one space is the separator.
    rooms = (len(cell + gap) - max(len(gap.lstrip(b" ")), 1) for cell, gap in zip(cells, after, strict=True))
    width = min(MAX_LITERAL, *rooms)
    if width <= min(map(len, cells)):
        return 0
    after[:] = [gap[max(width - len(cell), 0) :] for cell, gap in zip(cells, after, strict=True)]
    return width


def _placed(column: Column, gaps: list[bytes], cells: list[bytes], left_width: int, *, is_first: bool) -> Column:
    """With what stands before its cells: a separator, and perhaps padding or a space for the sign."""
    usual = usual_literal(gaps)
    if left_width:
        return column._replace(before=usual, width=left_width, flags=column.flags | Flag.LEFT)
    bare = usual.rstrip(b" ") or usual[: not is_first]
    width = _usual((len(gap + cell) - len(bare) for gap, cell in zip(gaps, cells, strict=True)), 0)
    width, signless = min(max(width, 0), MAX_LITERAL), [not cell.startswith(b"-") for cell in cells]
    unsigned = usual_literal(gap[: len(gap) - has_room] for gap, has_room in zip(gaps, signless, strict=True))
    plain = column._replace(before=usual), [usual] * len(gaps)
    padded = column._replace(before=bare, width=width), [bare + b" " * (width - len(cell)) for cell in cells]
    spaced = column._replace(before=unsigned, flags=column.flags | Flag.SPACE), [unsigned + b" " * n for n in signless]
    # Where all cells are of one length, several spaces are more likely padding, and one a separator.
    candidates = [padded, plain, spaced] if usual.endswith(b"  ") else [plain, padded, spaced]
    return max(candidates, key=lambda each: sum(map(eq, each[1], gaps)))[0]
