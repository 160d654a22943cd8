"""The recipe of a text file, and its bytes in the stream."""

from typing import NamedTuple

from pcgc.io.rebuilding.text.poses import Pose
from pcgc.io.rebuilding.text.printing import Column, Notation, Style
from pcgc.layout import Layout
from pcgc.stream import wire
from pcgc.stream.wire import Reader, malformed

MAX_PRECISION = 40
MAX_LITERAL = 255  # bytes, and the most that a cell is padded to

_BLOCK_ROWS, _BLOCK_CELLS = 1 << 12, 1 << 16


class Recipe(NamedTuple):
    styles: dict[int, Style]  # by the first block that each prints
    poses: tuple[Pose, ...] = ()
    head_end: bytes = b""  # of each line of the envelope's head, which is left out if this is empty
    tail_end: bytes = b""  # likewise
    has_lists: bool = False  # the tail begins with a line for each row, which follows its cells


def column_count(layout: Layout) -> int:
    return sum(field.count for field in layout.fields)


def block_rows(layout: Layout) -> int:
    return max(min(_BLOCK_ROWS, _BLOCK_CELLS // column_count(layout)), 1)


def write_recipe(recipe: Recipe) -> bytes:
    parts = [wire.blocks([recipe.head_end, recipe.tail_end]), wire.unsigned(recipe.has_lists, len(recipe.poses))]
    for pose in recipe.poses:
        parts += [wire.unsigned(pose.rows, *pose.decimals), wire.doubles(*pose.shift, *pose.inverse)]
    for block, style in recipe.styles.items():
        parts += [wire.unsigned(block), wire.blocks([style.end])]
        for each in style.columns:
            parts += [wire.unsigned(*each[:5]), wire.blocks([each.before, each.missing])]
    return b"".join(parts)


def read_recipe(content: bytes, layout: Layout) -> Recipe:
    reader = Reader(content)

    def up_to(most: int) -> int:
        if (number := reader.unsigned()) > most:
            raise malformed("the recipe of its text is out of range")
        return number

    def literal() -> bytes:
        return reader.take(up_to(MAX_LITERAL))

    def pose() -> Pose:
        rows, decimals = up_to(layout.count), (up_to(Pose.MAX_DECIMALS), up_to(Pose.MAX_DECIMALS))
        return Pose(rows, decimals, reader.triple(), tuple(reader.double() for _ in range(9)))

    def column() -> Column:
        notation, precision, flags = up_to(max(Notation)), up_to(MAX_PRECISION), up_to(511)
        return Column(notation, precision, flags, up_to(MAX_LITERAL), up_to(255), literal(), literal())

    head_end, tail_end, has_lists = literal(), literal(), bool(up_to(1))
    poses, styles = tuple(pose() for _ in range(reader.unsigned())), {}
    while reader.remaining:
        block, end = reader.unsigned(), literal()
        styles[block] = Style(tuple(column() for _ in range(column_count(layout))), end)
    fits_poses = sum(each.rows for each in poses) == layout.count and all(f.type[1] != "S" for f in layout.fields)
    if 0 not in styles or (poses and not fits_poses):
        raise malformed("the recipe of its text does not fit its records")
    return Recipe(styles, poses, head_end, tail_end, has_lists)
