"""Wavefront OBJ: the `v` lines."""

from typing import BinaryIO

import numpy as np

from pcgc.arrays import Floats
from pcgc.cloud import Cloud
from pcgc.errors import InputError
from pcgc.io.claims import check_point_count
from pcgc.io.names import AXES, CHANNELS
from pcgc.io.records import cloud_of
from pcgc.io.text.rows import Lines, RowParser, without_comment
from pcgc.layout import Envelope

_HOLDS = {"vn": "normals", "vt": "texture coordinates", "f": "faces", "l": "edges"}
_NAMES = (*AXES, *CHANNELS)


def read(file: BinaryIO) -> Cloud:
    """OBJ's normals belong to the corners of faces, so they are named but not returned."""
    blocks, count = [], 0
    keywords: set[str] = set()
    with Lines(file) as lines:
        for block in lines.blocks():
            starts = [line.lstrip()[:2].rstrip() for line in block]
            keywords.update(starts)
            if "v" in starts:
                # Other lines are blanked, not dropped, so that messages have the right line numbers.
                vertices = [
                    line.lstrip()[1:] or "?" if start == "v" else "" for line, start in zip(block, starts, strict=True)
                ]
                blocks.append(_VertexParser(len(_NAMES)).parse(vertices, lines.taken))
                count += len(blocks[-1])
                check_point_count(count)
    if not blocks:
        raise InputError("it has no vertices: no line begins with 'v'")
    rows = np.concatenate(blocks)
    coloured = ~np.isnan(rows[:, -1])
    holds = ("colours",) * bool(coloured.any() and not coloured.all())
    holds += tuple(name for keyword, name in _HOLDS.items() if keyword in keywords)
    return cloud_of(dict(zip(_NAMES if coloured.all() else AXES, rows.T, strict=False)), Envelope(holds=holds))


class _VertexParser(RowParser):
    """x, y and z, after which each line is free to give a weight or a colour. A colour that it lacks is NaN."""

    def parse_clean(self, block: list[str]) -> Floats | None:
        width = len(next(line for line in block if line).split())
        rows = RowParser(width).parse_clean(block) if width in (3, 6) else None
        return None if rows is None else np.pad(rows, [(0, 0), (0, self.width - width)], constant_values=np.nan)

    def cells(self, line: str) -> list[str]:
        cells = without_comment(line).split()
        if line and len(cells) < 3:
            raise InputError(f"'v {line.strip()[:60]}' lacks a coordinate; the file is truncated or needs correcting")
        return cells[: self.width] if len(cells) >= self.width or not cells else [*cells[:3], "nan", "nan", "nan"]
