"""Geomview's OFF, with or without texture coordinates, colours and normals: the vertices."""

import re
from typing import BinaryIO

from pcgc.cloud import Cloud
from pcgc.errors import InputError
from pcgc.io.claims import check_point_count
from pcgc.io.fields import cloud_from_columns
from pcgc.io.text_rows import Lines, RowParser, without_comment

# The counts may follow the keyword on its line; ModelNet's files even leave out the space.
_KEYWORD = re.compile(r"(?P<texture>ST)?(?P<colours>C)?(?P<normals>N)?OFF(?P<rest>.*)", re.IGNORECASE)


def read(file: BinaryIO) -> Cloud:
    """Read the vertices. Faces are not parsed, only checked to be all there."""
    with Lines(file) as lines:
        keyword = _KEYWORD.fullmatch(_next_row(lines).strip())
        if keyword is None:
            raise InputError("it is not a three-dimensional OFF file: it does not begin with OFF, COFF or NOFF")
        counts = (keyword["rest"] or _next_row(lines)).split()
        if len(counts) not in (2, 3) or not all(count.isdecimal() for count in counts):
            found = " ".join(counts)[:60]
            raise InputError(f"line {lines.taken}: expected the numbers of vertices and faces as text, not {found!r}")
        vertices, faces = int(counts[0]), int(counts[1])
        check_point_count(vertices)
        columns = range(6 if keyword["normals"] else 3)
        first_row = _next_row(lines)
        if first_row:
            lines.put_back([first_row])
        rows = RowParser(max(len(first_row.split()), len(columns)), columns).read(lines, vertices)
        lines.expect_rows(faces)
    extras = tuple(name for name in ("normals", "colours", "texture") if keyword[name]) + ("faces",) * (faces > 0)
    return cloud_from_columns(list(rows.T), extras)


def _next_row(lines: Lines) -> str:
    """Return the next line that holds anything, without its comment, or nothing at the end of the file."""
    while taken := lines.take(1):
        if (row := without_comment(taken[0])).strip():
            return row
    return ""
