"""Geomview's OFF, with or without texture coordinates, colours and normals: the vertices."""

import re
from typing import BinaryIO

from pcgc.cloud import Cloud
from pcgc.errors import InputError
from pcgc.io.claims import check_point_count
from pcgc.io.names import AXES, CHANNELS, NORMALS, unnamed
from pcgc.io.records import cloud_of
from pcgc.io.text.rows import Lines, RowParser, as_count
from pcgc.io.text.types import in_narrowest_type
from pcgc.layout import Envelope

# The counts may follow the keyword on its line; ModelNet's files even leave out the space.
_KEYWORD = re.compile(r"(?P<texture>ST)?(?P<colours>C)?(?P<normals>N)?OFF(?P<rest>.*)", re.IGNORECASE)


def read(file: BinaryIO) -> Cloud:
    """Faces are not parsed, only checked to be all there."""
    with Lines(file) as lines:
        keyword = _KEYWORD.fullmatch(lines.next_row())
        if keyword is None:
            raise InputError("it is not a three-dimensional OFF file: it does not begin with OFF, COFF or NOFF")
        text = keyword["rest"] or lines.next_row()
        counts = list(map(as_count, text.split()))
        if len(counts) not in (2, 3) or None in counts:
            raise InputError(
                f"line {lines.taken}: expected the numbers of vertices and faces as text, not {text[:60]!r}"
            )
        vertices, faces = counts[0] or 0, counts[1] or 0
        check_point_count(vertices)
        names = [*AXES, *NORMALS * bool(keyword["normals"])]
        rows = RowParser(max(lines.next_width() if vertices else 0, len(names))).read(lines, vertices)
        lines.rows(faces)
        lines.expect_end()
    texture = ["s", "t"] * bool(keyword["texture"])
    rest = range(len(names), rows.shape[1] - len(texture))
    names += [*CHANNELS, "alpha"][: len(rest)] if keyword["colours"] and len(rest) in (3, 4) else map(unnamed, rest)
    fields = dict(zip(names + texture, rows.T, strict=False))
    fields |= {name: in_narrowest_type(fields[name]) for name in (*CHANNELS, "alpha") if name in fields}
    return cloud_of(fields, Envelope(holds=("faces",) * (faces > 0)))
