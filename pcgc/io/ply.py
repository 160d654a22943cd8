"""PLY: the `vertex` element, in text or binary of either byte order."""

from typing import BinaryIO

import numpy as np
import plyfile

from pcgc.arrays import Floats
from pcgc.cloud import Cloud
from pcgc.errors import InputError
from pcgc.io.claims import check_only_padding_left, check_point_count
from pcgc.io.fields import AXES, cloud_from_columns, cloud_from_records, extra_names, geometry_columns
from pcgc.io.ply_binary import read_scalars
from pcgc.io.ply_header import Element, Header, read_header
from pcgc.io.precision import narrow_printed_floats, storage_type
from pcgc.io.text_output import write_rows
from pcgc.io.text_rows import BLOCK_LINES, Lines, RowParser


def read(file: BinaryIO) -> Cloud:
    """Read the vertices. Other elements are not parsed, only checked to be all there."""
    header = read_header(file)
    vertex = next((element for element in header.elements if element.name.lower() == "vertex"), None)
    if vertex is None:
        raise InputError("it has no 'vertex' element")
    check_point_count(vertex.count)
    others = [element.name for element in header.elements if element is not vertex and element.count]
    extras = extra_names([each.name for each in vertex.properties] + others)
    if header.is_text:
        return cloud_from_columns(list(_read_text(file, header, vertex).T), extras)
    tables = {element.name: read_scalars(file, element) for element in header.elements}
    check_only_padding_left(file)
    return cloud_from_records(tables[vertex.name], extras)


def write(file: BinaryIO, points: Floats, tolerance: float, *, as_text: bool) -> None:
    """Write x, y and z as `float` if that holds them, otherwise as `double`."""
    storage = storage_type(points, tolerance)
    if as_text:
        element = plyfile.PlyElement("vertex", [plyfile.PlyProperty(axis, storage[1:]) for axis in AXES], len(points))
        file.write(f"{plyfile.PlyData([element], text=True).header}\n".encode("ascii"))
        write_rows(file, points, tolerance, storage)
    else:
        records = np.ascontiguousarray(points, storage).view([(axis, storage) for axis in AXES]).reshape(-1)
        plyfile.PlyData([plyfile.PlyElement.describe(records, "vertex")], byte_order="<").write(file)


class _VertexParser(RowParser):
    """Rows whose lists, if any, are dropped before the columns are counted."""

    def __init__(self, vertex: Element) -> None:
        super().__init__(len(vertex.scalars), geometry_columns([each.name for each in vertex.scalars]))
        self._lists = [place for place, each in enumerate(vertex.properties) if each.length is not None]

    def parse_clean(self, block: list[str]) -> Floats | None:
        return None if self._lists else super().parse_clean(block)

    def cells(self, line: str) -> list[str]:
        cells = line.split()
        for dropped, place in enumerate(self._lists if cells else ()):
            start = place - dropped
            if start >= len(cells) or not cells[start].isdecimal() or start + int(cells[start]) >= len(cells):
                raise InputError(f"a list in {line.strip()[:60]!r} does not have the length that it claims")
            del cells[start : start + 1 + int(cells[start])]
        return super().cells(" ".join(cells))


def _read_text(file: BinaryIO, header: Header, vertex: Element) -> Floats:
    parser = _VertexParser(vertex)
    counts = [element.count if element.properties else 0 for element in header.elements]
    place = header.elements.index(vertex)
    before, after = sum(counts[:place]), sum(counts[place + 1 :])
    with Lines(file, header.line_count) as lines:
        while before and (block := lines.take(min(before, BLOCK_LINES))):
            before -= sum(not line.isspace() for line in block)
        rows = parser.read(lines, vertex.count)
        lines.expect_rows(after)
    if all(vertex.scalars[column].value == np.float32 for column in parser.columns[:3]):
        narrow_printed_floats(rows[:, :3])
        narrow_printed_floats(rows[:, 3:])
    return rows
