"""PCL takes a PLY's number of points from its columns × rows, in `obj_info` or `camera`, and not from `vertex`.

Once the points are not the file's rows, they are one row of `count` columns.
"""

import math
import re

import numpy as np

from pcgc.cloud import dtype_of
from pcgc.io.ply.header import Element
from pcgc.io.ply.lists import Bytes
from pcgc.io.text.rows import as_count

MOST_COLUMNS = 2**31 - 1  # of a camera, whose viewport is an `int`

_SIDE = re.compile(r"(obj_info\s+num_(cols|rows)\s+)\S+")
_VIEWPORT = ("viewportx", "viewporty")


def comment_for_one_row(comment: str, count: int) -> str:
    side = _SIDE.fullmatch(comment)
    return f"{side[1]}{count if side[2] == 'cols' else 1}" if side else comment


def has_viewport(element: Element) -> bool:
    integers = {each.name for each in element.fields if each.is_integer and each.size >= 4}
    return element.name == "camera" and element.count == 1 and not element.lists and integers >= set(_VIEWPORT)


def camera_for_one_row(row: Bytes, camera: Element, old_count: int, count: int) -> Bytes:
    """A viewport of another size than the old cloud's is a photograph's, as MeshLab writes it, and stays true."""
    record = row.copy().view(dtype_of(camera.fields))
    if math.prod(int(record[side][0]) for side in _VIEWPORT) == old_count:
        record[_VIEWPORT[0]], record[_VIEWPORT[1]] = count, 1
    return record.view(np.uint8)


def camera_line_for_one_row(line: bytes, camera: Element, old_count: int, count: int) -> bytes:
    """The same in text."""
    cells = line.split()
    by_name = dict(zip((each.name for each in camera.fields), cells, strict=False))
    sides = [by_name.get(side, b"") for side in _VIEWPORT]
    if len(by_name) < len(cells) or math.prod(as_count(side.decode("latin-1")) or 0 for side in sides) != old_count:
        return line
    return b" ".join((by_name | dict(zip(_VIEWPORT, (b"%d" % count, b"1"), strict=True))).values())
