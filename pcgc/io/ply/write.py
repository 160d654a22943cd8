"""Writing PLY: as the file was, or else with a new header and what still holds of the old envelope."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import BinaryIO

import numpy as np

from pcgc.cloud import Source, all_chunks, bytes_of
from pcgc.errors import InputError
from pcgc.io.columns import Column, header_numbers, printable, single_values
from pcgc.io.export import Export, reading_envelope
from pcgc.io.names import NORMALS
from pcgc.io.ply import shape
from pcgc.io.ply.header import LITTLE_ENDIAN, TEXT, Element, Header, Property, parse_header
from pcgc.io.ply.lists import Bytes, bodies_of, list_mask, list_sizes, text_lines
from pcgc.io.records import write_records
from pcgc.io.text.counts import recounted
from pcgc.io.text.output import fits_declared, write_rows
from pcgc.layout import Fit, Layout

_NO_HEADER = Header(LITTLE_ENDIAN, [], [Element("vertex", 0)])


def write(file: BinaryIO, source: Source, *, as_text: bool) -> tuple[str, ...]:
    layout = source.layout
    with Export(source, ".ply") as export:
        with reading_envelope():
            old = parse_header(layout.envelope.head) if export.is_own and layout.envelope.head else _NO_HEADER
        if _describes(old, layout) and (old.encoding == TEXT or not as_text):
            _write_as_read(file, source, old)
            return ()
        carried = set(filter(export.carries, old.holds))
        if old.vertex.count != layout.count:
            carried -= set(old.by_row)
        if layout.count > shape.MOST_COLUMNS:
            carried.discard("camera")
        if not carried >= set(old.vertex.list_names):  # a row's lists are stored together
            carried -= set(old.vertex.list_names)
        keeps_encoding = layout.envelope.fit != Fit.OTHER_ROWS or carried - {"comments"}
        _write_anew(file, export, old, carried, TEXT if as_text else old.encoding if keeps_encoding else LITTLE_ENDIAN)
        return export.lost(carried)


def _describes(header: Header, layout: Layout) -> bool:
    envelope, vertex = layout.envelope, header.vertex
    if envelope.fit != Fit.EXACT or vertex.count != layout.count or envelope.holds != header.holds:
        return False
    if header.encoding == TEXT:
        return not vertex.lists and fits_declared(layout.fields, vertex.fields)
    return vertex.fields == layout.fields


def _write_as_read(file: BinaryIO, source: Source, header: Header) -> None:
    envelope = source.layout.envelope
    file.write(envelope.head)
    tail = np.frombuffer(envelope.tail, np.uint8)
    if header.encoding == TEXT:
        write_rows(file, source)
    else:
        tail = _write_binary(file, source, header.vertex, tail)
    file.write(tail.data)


def _write_anew(file: BinaryIO, export: Export, old: Header, carried: set[str], encoding: str) -> None:
    """With the vertices first, as many programs expect, and their lists last in each row."""
    old_count, count = old.vertex.count, export.layout.count
    has_other_rows = export.layout.envelope.fit == Fit.OTHER_ROWS or old_count != count
    comments = [recounted(line, old_count, count) for line in old.comments if "comments" in carried]
    if has_other_rows or "range_grid" in set(old.holds) - carried:
        comments = [shape.comment_for_one_row(line, count) for line in comments]
    header = Header(encoding, comments, [])
    columns = printable(_columns(export), export.layout) if encoding == TEXT else _columns(export)
    source = export.source([each.typed(np.dtype(header.byte_order + each.field.type[1:]).str) for each in columns])
    lists = old.vertex.lists if carried & set(old.vertex.list_names) else []
    scalars = [Property(each.name, each.type) for each in source.layout.fields]
    vertex = Element("vertex", source.layout.count, scalars + lists)
    others = [at for at, each in enumerate(old.elements) if at != old.vertex_place and each.plain_name in carried]
    file.write(replace(header, elements=[vertex, *(old.elements[at] for at in others)]).composed())

    cameras = [at for at in others if has_other_rows and shape.has_viewport(old.elements[at])]
    stored, content = [], b""
    if lists or others:
        stored = [replace(each, properties=each.lists) if each is old.vertex else each for each in old.elements]
        content = export.layout.envelope.head[old.size :] + export.layout.envelope.tail
    if encoding == TEXT:
        with reading_envelope():
            lines = _lines(content, stored, old.encoding)
        for at in cameras:
            lines[at] = [shape.camera_line_for_one_row(lines[at][0], old.elements[at], old_count, count)]
        write_rows(file, source, ends=[b" " + line for line in lines[old.vertex_place]] if lists else ())
        file.writelines(line + b"\n" for at in others for line in lines[at])
    else:
        with reading_envelope():
            bodies = bodies_of(content, stored)
        for at in cameras:
            bodies[at] = shape.camera_for_one_row(bodies[at], old.elements[at], old_count, count)
        _write_binary(file, source, vertex, bodies[old.vertex_place] if lists else np.empty(0, np.uint8))
        file.writelines(bodies[at].data for at in others)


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


def _lines(content: bytes, elements: Sequence[Element], encoding: str) -> list[list[bytes]]:
    """The rows of each element, as text."""
    if encoding != TEXT:
        return list(map(text_lines, bodies_of(content, elements), elements))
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
    if export.always(column, lambda values: abs(values.astype(np.float64)) < 2**31):
        return column.typed("<i4")
    return export.narrowed(column, "<f8")
