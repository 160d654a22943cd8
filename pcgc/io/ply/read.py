"""Reading PLY, in text or binary of either byte order. The `vertex` element's single values are the records.

The envelope is the file without them: the header, the elements before, then the vertices' lists and the elements after.
"""

from dataclasses import replace
from typing import BinaryIO

from pcgc.cloud import Cloud, Source, dtype_of
from pcgc.errors import InputError
from pcgc.io.claims import MAX_HEADER_BYTES, padding_from
from pcgc.io.ply.header import TEXT, Element, Header, parse_header
from pcgc.io.ply.lists import bodies_of, list_mask, list_sizes
from pcgc.io.records import StoredRecords, checked, cloud_of, layout_of
from pcgc.io.text.rows import Lines, as_count
from pcgc.io.text.types import DeclaredParser
from pcgc.layout import Envelope, Layout


def read(file: BinaryIO) -> Source:
    """Other elements are not parsed, only checked to be all there."""
    start = file.read(MAX_HEADER_BYTES)
    header = parse_header(start)
    envelope = Envelope(start[: header.size], holds=header.holds, by_row=header.by_row)
    layout = layout_of(header.vertex.fields, header.vertex.count, envelope)
    file.seek(header.size)
    if header.encoding == TEXT:
        return _read_text(file, header, layout)
    if header.vertex.lists or any(each.rows for each in header.elements[: header.vertex_place]):
        return checked(_read_whole(file, header, layout))
    stored = StoredRecords(layout, file, header.size)
    after = [each for each in header.elements[header.vertex_place + 1 :] if each.rows]
    file.seek(stored.end)
    tail = b"".join(body.data for body in bodies_of(file.read(), after)) if after else b""
    envelope = replace(envelope, tail=tail + padding_from(file, stored.end + len(tail)))
    return checked(replace(stored, layout=replace(layout, envelope=envelope)))


def _read_whole(file: BinaryIO, header: Header, layout: Layout) -> Cloud:
    """Where lists come among or before the vertices, only a walk through the file finds a record."""
    bodies, place = bodies_of(file.read(), header.elements), header.vertex_place
    padding = padding_from(file, header.size + sum(map(len, bodies)))
    rows = bodies[place]
    in_list = list_mask(header.vertex, list_sizes(rows, header.vertex))
    head = b"".join([layout.envelope.head, *(body.data for body in bodies[:place])])
    tail = b"".join([rows[in_list].data, *(body.data for body in bodies[place + 1 :]), padding])
    envelope = replace(layout.envelope, head=head, tail=tail)
    return Cloud(rows[~in_list].view(dtype_of(layout.fields)), replace(layout, envelope=envelope))


def _read_text(file: BinaryIO, header: Header, layout: Layout) -> Cloud:
    parser = _VertexParser(header.vertex, layout)
    counts, place = [element.rows for element in header.elements], header.vertex_place
    with Lines(file, header.line_count) as lines:
        before = lines.rows(sum(counts[:place]))
        values = parser.read_fields(lines)
        after = lines.rows(sum(counts[place + 1 :]))
        lines.expect_end()
    head = b"\n".join([*filter(None, layout.envelope.head.splitlines()), before.encode(errors="surrogateescape")])
    tail = "".join([*parser.lists, after]).encode(errors="surrogateescape")
    return cloud_of(values, replace(layout.envelope, head=head, tail=tail))


class _VertexParser(DeclaredParser):
    """Sets each row's lists aside."""

    def __init__(self, vertex: Element, layout: Layout) -> None:
        super().__init__(layout)
        self._list_places = [place for place, each in enumerate(vertex.properties) if each.length]
        self.tries_numpy = not self._list_places
        self.lists: list[str] = []

    def cells(self, line: str) -> list[str]:
        cells, lists = line.split(), []
        for dropped, place in enumerate(self._list_places if cells else ()):
            start = place - dropped
            length = as_count(cells[start]) if start < len(cells) else None
            if length is None or length >= len(cells) - start:
                raise InputError(f"a list in {line.strip()[:60]!r} does not have the length that it claims")
            lists += cells[start : start + 1 + length]
            del cells[start : start + 1 + length]
        if lists:
            self.lists.append(" ".join(lists) + "\n")
        return super().cells(" ".join(cells))
