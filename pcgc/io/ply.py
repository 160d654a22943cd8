"""PLY, in text or binary of either byte order. The `vertex` element's single values are the records.

The envelope is the file without them: the header, the elements before, then the vertices' lists and the elements after.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import BinaryIO

import numpy as np

from pcgc.cloud import Cloud, Source, dtype_of
from pcgc.errors import InputError
from pcgc.io.claims import MAX_HEADER_BYTES, padding_from
from pcgc.io.export import Column, Export, header_numbers, reading_envelope, single_values
from pcgc.io.names import NORMALS, distinct
from pcgc.io.ply_header import LITTLE_ENDIAN, TEXT, Element, Header, Property, parse_header
from pcgc.io.ply_lists import Bytes, element_size, list_mask, list_sizes, text_lines
from pcgc.io.records import StoredRecords, all_chunks, bytes_of, checked, cloud_of, layout_of, write_records
from pcgc.io.text_output import write_rows
from pcgc.io.text_rows import DeclaredParser, Lines, as_count
from pcgc.layout import Envelope, Fit, Layout

_APART_FROM_ROWS = ("camera", "material")  # any other element may count the vertices


def read(file: BinaryIO, columns: Sequence[str] | None) -> Source:
    """Other elements are not parsed, only checked to be all there."""
    start = file.read(MAX_HEADER_BYTES)
    header = parse_header(start)
    layout = layout_of(header.vertex.fields, header.vertex.count, _envelope(header))
    if header.encoding == TEXT:
        return _read_text(file, header, layout, start[: header.size])
    data = np.asarray(np.memmap(file, np.uint8, "r"))  # only the pages of lists and of other elements are touched
    ends = header.size + np.cumsum([0, *map(len, _bodies(data[header.size :], header.elements))])
    first, last, end = (int(ends[place]) for place in (header.vertex_place, header.vertex_place + 1, -1))
    envelope = replace(
        layout.envelope, head=data[:first].tobytes(), tail=data[last:end].tobytes() + padding_from(file, end)
    )
    if not header.vertex.lists:
        return checked(StoredRecords(replace(layout, envelope=envelope), file, first))
    rows = data[first:last]
    in_list = list_mask(header.vertex, list_sizes(rows, header.vertex))
    envelope = replace(envelope, tail=rows[in_list].tobytes() + envelope.tail)
    return checked(Cloud(rows[~in_list].view(dtype_of(layout.fields)), replace(layout, envelope=envelope)))


def write(file: BinaryIO, source: Source, *, as_text: bool) -> tuple[str, ...]:
    envelope = source.layout.envelope
    with Export(source, ".ply") as export:
        old = Header(LITTLE_ENDIAN, [], [Element("vertex", 0)])
        if export.is_own and envelope.head:
            with reading_envelope():
                old = parse_header(envelope.head)
        if _is_as_read(old, source.layout) and (old.encoding == TEXT or not as_text):
            _write_as_read(file, source, old)
            return ()
        carried = [item for item in _envelope(old).holds if export.carries(item)]
        if old.vertex.count != source.layout.count:
            carried = [item for item in carried if item not in _envelope(old).by_row]
        _write_anew(file, export, old, carried, as_text)
        return export.lost(carried)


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


def _read_text(file: BinaryIO, header: Header, layout: Layout, head: bytes) -> Cloud:
    parser = _VertexParser(header.vertex, layout)
    counts, place = [element.rows for element in header.elements], header.vertex_place
    file.seek(header.size)
    with Lines(file, header.line_count) as lines:
        before = lines.rows(sum(counts[:place]))
        values = parser.read_fields(lines)
        after = lines.rows(sum(counts[place + 1 :]))
        lines.expect_end()
    head = b"\n".join([*head.splitlines(), before.encode(errors="surrogateescape")])
    tail = "".join([*parser.lists, after]).encode(errors="surrogateescape")
    return cloud_of(values, replace(layout.envelope, head=head, tail=tail))


def _envelope(header: Header) -> Envelope:
    """Without its bytes."""
    others = [each for each in header.elements if each is not header.vertex and each.rows]
    names = dict.fromkeys([*(each.plain_name for each in others), *distinct(each.name for each in header.vertex.lists)])
    by_row = tuple(name for name in names if name not in _APART_FROM_ROWS)
    return Envelope(holds=("comments",) * bool(header.comments) + tuple(names), by_row=by_row)


def _bodies(data: Bytes, elements: Sequence[Element]) -> list[Bytes]:
    """The bytes of each binary element."""
    bodies = []
    for element in elements:
        size = element_size(element, list_sizes(data, element))
        bodies.append(data[:size])
        data = data[size:]
    return bodies


def _is_as_read(header: Header, layout: Layout) -> bool:
    envelope, vertex = layout.envelope, header.vertex
    if envelope.fit != Fit.EXACT or vertex.count != layout.count or envelope.holds != _envelope(header).holds:
        return False
    if header.encoding != TEXT:
        return vertex.fields == layout.fields
    # Text may have more digits than its declared types.
    declared = [(each.name, 1, True) for each in vertex.fields]
    return not vertex.lists and declared == [(each.name, each.count, each.type[1] in "iuf") for each in layout.fields]


def _write_as_read(file: BinaryIO, source: Source, header: Header) -> None:
    envelope = source.layout.envelope
    file.write(envelope.head)
    tail = np.frombuffer(envelope.tail, np.uint8)
    if header.encoding == TEXT:
        write_rows(file, source)
    else:
        tail = _write_binary(file, source, header.vertex, tail)
    file.write(tail.data)


def _write_binary(file: BinaryIO, source: Source, vertex: Element, lists: Bytes) -> Bytes:
    """Write the records with their lists among them, and return what follows those in `lists`."""
    if not vertex.lists:
        write_records(file, source)
        return lists
    with reading_envelope():
        sizes = list_sizes(lists, replace(vertex, properties=vertex.lists))
    for chunk in all_chunks(source):
        in_list = list_mask(vertex, sizes[: len(chunk)])
        rows, used = np.empty(len(in_list), np.uint8), np.count_nonzero(in_list)
        rows[in_list], rows[~in_list] = lists[:used], bytes_of(chunk)
        file.write(rows.data)
        sizes, lists = sizes[len(chunk) :], lists[used:]
    return lists


def _write_anew(file: BinaryIO, export: Export, old: Header, carried: list[str], as_text: bool) -> None:
    """With the vertices first, as many programs expect, and their lists last in each row."""
    envelope = export.layout.envelope
    lists = old.vertex.lists if set(distinct(each.name for each in old.vertex.lists)) <= set(carried) else []
    if not lists:
        carried[:] = [item for item in carried if item not in distinct(each.name for each in old.vertex.lists)]
    others = [at for at, each in enumerate(old.elements) if at != old.vertex_place and each.plain_name in carried]
    has_bodies = bool(lists or others)
    encoding = TEXT if as_text else old.encoding if has_bodies or envelope.fit != Fit.OTHER_ROWS else LITTLE_ENDIAN
    header = Header(encoding, old.comments if "comments" in carried else [], [])
    source = export.source(
        [each.typed(np.dtype(header.byte_order + each.field.type[1:]).str) for each in _columns(export)]
    )
    vertex = Element(
        "vertex", source.layout.count, [Property(each.name, each.type) for each in source.layout.fields] + lists
    )
    file.write(replace(header, elements=[vertex, *(old.elements[at] for at in others)]).composed())

    stored = [replace(each, properties=each.lists) if each is old.vertex else each for each in old.elements]
    content = envelope.head[old.size :] + envelope.tail if has_bodies else b""
    with reading_envelope():
        if encoding == TEXT:
            lines = _lines(content, stored, old.encoding) if has_bodies else []
        else:
            bodies = _bodies(np.frombuffer(content, np.uint8), stored) if has_bodies else []
    if encoding == TEXT:
        write_rows(file, source, ends=lines[old.vertex_place] if lists else ())
        file.writelines(line + b"\n" for at in others for line in lines[at])
    else:
        _write_binary(file, source, vertex, bodies[old.vertex_place] if lists else np.empty(0, np.uint8))
        file.writelines(bodies[at].data for at in others)


def _lines(content: bytes, elements: Sequence[Element], encoding: str) -> list[list[bytes]]:
    """The rows of each element, as text."""
    if encoding != TEXT:
        return list(map(text_lines, _bodies(np.frombuffer(content, np.uint8), elements), elements))
    lines, starts = content.splitlines(), list(accumulate((each.rows for each in elements), initial=0))
    if len(lines) != starts[-1]:
        raise InputError(f"it claims {starts[-1]:,} rows beside the points, and holds {len(lines):,}")
    return [lines[start:end] for start, end in pairwise(starts)]


def _columns(export: Export) -> list[Column]:
    if export.is_own:
        return header_numbers(single_values(export.all_stored()))
    columns = export.with_rest(export.axes() + export.normals(NORMALS) + export.byte_colours())
    return [_in_standard_type(export, each) for each in header_numbers(single_values(columns))]


def _in_standard_type(export: Export, column: Column) -> Column:
    """PLY has no integers of 64 bits."""
    if column.field.type[1:] not in ("i8", "u8"):
        return column
    if export.always(column, lambda values: (values >= -(2**31)) & (values < 2**31)):
        return column.typed("<i4")
    return export.narrowed(column, "<f8")
