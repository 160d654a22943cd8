"""A text file: the records printed as the file prints them, between the lines of the envelope."""

from collections.abc import Iterator, Sequence
from operator import ne
from typing import BinaryIO, NamedTuple

from pcgc.cloud import Source
from pcgc.io.pcd import header as pcd
from pcgc.io.ply.header import TEXT, parse_header
from pcgc.io.rebuilding import Match
from pcgc.io.rebuilding.text.learning import learn_style, usual_literal
from pcgc.io.rebuilding.text.pairing import FileLines, RowFinder, steps
from pcgc.io.rebuilding.text.parameters import Recipe, block_rows, read_recipe, write_recipe
from pcgc.io.rebuilding.text.poses import Pose, Unposer, poses_in
from pcgc.io.rebuilding.text.printing import Style, Values, columns_of, print_rows
from pcgc.io.suffixes import TABLE_SUFFIXES
from pcgc.io.table.style import TableStyle
from pcgc.layout import Layout
from pcgc.runtime.threads import Workers

_FIRST_SAMPLE, _SAMPLE = 512, 128  # rows of a block
_MAX_STYLED_COLUMNS = 1 << 13  # in all styles together, which keeps the header small
_LINES_AT_ONCE = 1 << 14


class _Block(NamedTuple):
    number: int
    columns: list[Values]
    lists: list[bytes]


def recipe(file: BinaryIO, source: Source) -> bytes | None:
    layout = source.layout
    if not layout.count or not _is_text(layout):
        return None
    poses, has_lists = poses_in(file) if layout.suffix == ".ptx" else (), _has_lists(layout)
    lines, finder = FileLines(file), _finder(layout)
    head_end = _line_end(lines, _head(layout) if layout.suffix in (".ply", ".pcd") else [])
    styles = _styles(lines, finder, _blocks(source, poses, has_lists=has_lists))
    tail_end = _line_end(lines, _tail(layout, has_lists=has_lists)[:_SAMPLE])
    return write_recipe(Recipe(styles, poses, head_end, tail_end, has_lists))


def pieces(source: Source, recipe: bytes, workers: Workers) -> Iterator[bytes]:
    return (b"".join(lines) for lines, _ in _printed(source, read_recipe(recipe, source.layout)))


def matches(file: BinaryIO, source: Source, recipe: bytes, workers: Workers) -> Iterator[Match]:
    lines, finder = FileLines(file), _finder(source.layout)
    for printed, columns in _printed(source, read_recipe(recipe, source.layout)):
        paired = finder.pair(lines, columns) if columns else lines.pair_with_text(printed)
        yield Match(b"".join(printed), steps(printed, paired))


def _printed(source: Source, recipe: Recipe) -> Iterator[tuple[list[bytes], list[Values]]]:
    """Lines, with their columns if they are rows."""

    def ended(lines: list[bytes], end: bytes) -> Iterator[tuple[list[bytes], list[Values]]]:
        for start in range(0, len(lines) if end else 0, _LINES_AT_ONCE):
            yield [line + end for line in lines[start : start + _LINES_AT_ONCE]], []

    yield from ended(_head(source.layout), recipe.head_end)
    style = recipe.styles[0]
    for block in _blocks(source, recipe.poses, has_lists=recipe.has_lists):
        style = recipe.styles.get(block.number, style)
        yield print_rows(style, block.columns, block.lists), block.columns
    yield from ended(_tail(source.layout, has_lists=recipe.has_lists), recipe.tail_end)


def _blocks(source: Source, poses: Sequence[Pose], *, has_lists: bool) -> Iterator[_Block]:
    rows, unposer = block_rows(source.layout), Unposer(poses)
    tail = source.layout.envelope.tail.splitlines() if has_lists else []
    for number, records in enumerate(source.chunks(rows)):
        first = number * rows
        lists = tail[first : first + len(records)]
        lists += [b""] * (len(records) - len(lists)) * has_lists
        yield _Block(number, unposer.unposed(columns_of(records), first), lists)


def _styles(lines: FileLines, finder: RowFinder, blocks: Iterator[_Block]) -> dict[int, Style]:
    """A file that was joined from several may change its style. One is learnt anew when it begins to miss."""
    styles: dict[int, Style] = {}
    style, tolerated = None, 0
    for number, columns, lists in blocks:
        found = finder.pair(lines, columns).lines
        chosen = slice(None, None, len(found) // (_SAMPLE if style else _FIRST_SAMPLE) | 1)
        sample, values = found[chosen], [each[chosen] for each in columns]
        if lists:
            sample = [_without(line, rest) for line, rest in zip(sample, lists[chosen], strict=True)]
        misses = _misses(style, values, sample) if style else len(sample)
        if style and (misses <= tolerated or len(styles) * len(columns) > _MAX_STYLED_COLUMNS):
            continue
        learnt = learn_style(finder, sample, values)
        if 2 * (fewer := _misses(learnt, values, sample)) < misses or not style:
            styles[number], style, misses = learnt, learnt, fewer * _SAMPLE // len(sample)
        tolerated = 2 * misses + 1
    return styles


def _misses(style: Style, columns: list[Values], lines: list[bytes]) -> int:
    return sum(map(ne, print_rows(style, columns), lines))


def _without(line: bytes, rest: bytes) -> bytes:
    before, found, after = line.rpartition(b" " + rest)
    return before + after if rest and found else line


def _head(layout: Layout) -> list[bytes]:
    return layout.envelope.head.splitlines()


def _tail(layout: Layout, *, has_lists: bool) -> list[bytes]:
    return layout.envelope.tail.splitlines()[layout.count * has_lists :]


def _line_end(lines: FileLines, texts: list[bytes]) -> bytes:
    pairs = zip(texts, lines.pair_with_text(texts).lines, strict=True)
    return usual_literal(line[len(text) :] for text, line in pairs if line.startswith(text))


def _is_text(layout: Layout) -> bool:
    if layout.suffix == ".pcd":
        return pcd.parse_header(layout.envelope.head).encoding == pcd.TEXT
    return layout.suffix != ".ply" or parse_header(layout.envelope.head).encoding == TEXT


def _has_lists(layout: Layout) -> bool:
    """A PLY's vertices may, and COLMAP's points have their tracks."""
    if layout.suffix == ".ply":
        return bool(parse_header(layout.envelope.head).vertex.lists)
    return layout.suffix in TABLE_SUFFIXES and bool(layout.envelope.tail)


def _finder(layout: Layout) -> RowFinder:
    delimiter = TableStyle.of(layout.envelope).spelling.delimiter if layout.suffix in TABLE_SUFFIXES else " "
    return RowFinder(layout, delimiter.encode())
