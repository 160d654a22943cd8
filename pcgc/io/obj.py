"""Wavefront OBJ: the `v` lines."""

from typing import BinaryIO

import numpy as np

from pcgc.arrays import Floats
from pcgc.cloud import Cloud
from pcgc.errors import InputError
from pcgc.io.claims import check_point_count
from pcgc.io.fields import cloud_from_columns
from pcgc.io.text_rows import Lines, RowParser, without_comment

_EXTRAS = {"vn": "normals", "vt": "texture coordinates", "f": "faces", "l": "edges"}
_COLOURED_WIDTH = 7  # v x y z r g b


def read(file: BinaryIO) -> Cloud:
    """Read the vertices. OBJ's normals belong to the corners of faces, so they are named but not returned."""
    parser = _VertexParser(4, (1, 2, 3))
    blocks, count = [], 0
    keywords: set[str] = set()
    with Lines(file) as lines:
        for block in lines.blocks():
            starts = [line.lstrip()[:2].rstrip() for line in block]
            keywords.update(starts)
            if "v" in starts:
                # Other lines are blanked, not dropped, so that messages have the right line numbers.
                vertices = [line if start == "v" else "" for line, start in zip(block, starts, strict=True)]
                blocks.append(parser.parse(vertices, lines.taken))
                count += len(blocks[-1])
                check_point_count(count)
    if not blocks:
        raise InputError("it has no vertices: no line begins with 'v'")
    extras = ("colours",) * parser.coloured + tuple(name for keyword, name in _EXTRAS.items() if keyword in keywords)
    return cloud_from_columns(list(np.concatenate(blocks).T), extras)


class _VertexParser(RowParser):
    """`v x y z`, after which each line is free to give a weight or a colour."""

    coloured = False

    def parse_clean(self, block: list[str]) -> Floats | None:
        self.width = max(len(self._split(next(line for line in block if line))), 4)
        return super().parse_clean(block)

    def cells(self, line: str) -> list[str]:
        cells = self._split(line)
        if 0 < len(cells) < 4:
            raise InputError(f"{line.strip()[:60]!r} lacks a coordinate; the file is truncated or needs correcting")
        return cells

    def _split(self, line: str) -> list[str]:
        cells = without_comment(line).split()
        self.coloured |= len(cells) >= _COLOURED_WIDTH
        return cells
