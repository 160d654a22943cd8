"""PCD: ascii, binary and binary_compressed. The envelope is its header, and any padding at its end."""

import struct
from collections.abc import Sequence
from dataclasses import replace
from typing import BinaryIO

import lzf
import numpy as np

from pcgc import roles
from pcgc.cloud import Cloud, Source, dtype_of
from pcgc.errors import InputError
from pcgc.io.claims import MAX_HEADER_BYTES, check_bytes_left, padding_from
from pcgc.io.columns import Column, bits_of, header_numbers, packed_colour
from pcgc.io.export import Export, reading_envelope
from pcgc.io.pcd_header import BINARY, COMPRESSED, NO_VIEWPOINT, TEXT, Header, parse_header
from pcgc.io.records import StoredRecords, checked, cloud_of, layout_of, write_records
from pcgc.io.text_output import fits_declared, write_rows
from pcgc.io.text_rows import Lines
from pcgc.io.text_types import DeclaredParser, fits_type
from pcgc.layout import Envelope, Fit, Layout

_NORMALS = ("normal_x", "normal_y", "normal_z")
_SIZES = struct.Struct("<II")  # of the compressed points, and of what they expand to
_MAX_LZF_RATIO = 88  # three bytes copy at most 264
_MAX_COMPRESSED_BYTES = 2**31


def read(file: BinaryIO, columns: Sequence[str] | None) -> Source:
    """The points as stored, without applying VIEWPOINT, as PCL does."""
    start = file.read(MAX_HEADER_BYTES)
    header = parse_header(start)
    layout = layout_of(header.fields, header.count, Envelope(start[: header.size], holds=header.holds), header.width)
    file.seek(header.size)
    if header.encoding == TEXT:
        return _read_text(file, header, layout)
    if header.encoding == COMPRESSED:
        return checked(_decompress(file, layout))
    stored = StoredRecords(layout, file, header.size)
    envelope = replace(layout.envelope, tail=padding_from(file, stored.end))
    return checked(replace(stored, layout=replace(layout, envelope=envelope)))


def write(file: BinaryIO, source: Source, *, as_text: bool) -> tuple[str, ...]:
    layout, envelope = source.layout, source.layout.envelope
    with Export(source, ".pcd") as export:
        with reading_envelope():
            old = parse_header(envelope.head) if export.is_own and envelope.head else Header()
        encoding = TEXT if as_text else BINARY if envelope.fit == Fit.OTHER_ROWS else old.encoding
        if layout.count * layout.record_size >= _MAX_COMPRESSED_BYTES and encoding == COMPRESSED:
            encoding = BINARY
        if encoding == old.encoding and _describes(old, layout):
            head = envelope.head if encoding == BINARY else b"\n".join([*filter(None, envelope.head.splitlines()), b""])
            _write_body(file, head, source, encoding)
            file.write(envelope.tail)
            return ()
        carried = [item for item in old.holds if export.carries(item)]
        source = export.source(_columns(export, encoding))
        width = layout.width if layout.width and layout.count % layout.width == 0 else 0
        viewpoint = old.viewpoint if "viewpoint" in carried else NO_VIEWPOINT
        header = Header(
            source.layout.fields, layout.count, width, encoding, viewpoint, old.comments * ("comments" in carried)
        )
        _write_body(file, header.composed(), source, encoding)
        return export.lost(carried, shape=bool(width))


def _describes(header: Header, layout: Layout) -> bool:
    stated = (header.count, header.width, header.holds, Fit.EXACT)
    if stated != (layout.count, layout.width, layout.envelope.holds, layout.envelope.fit):
        return False
    return fits_declared(layout.fields, header.fields) if header.encoding == TEXT else layout.fields == header.fields


def _read_text(file: BinaryIO, header: Header, layout: Layout) -> Cloud:
    with Lines(file, header.line_count) as lines:
        fields = DeclaredParser(layout).read_fields(lines)
        lines.expect_end()
    # Some programs declare the packed colour a float and print its bits as a whole number.
    packed = roles.packed_colour_name(layout)
    if packed and fields[packed].dtype == np.float64 and fits_type(fields[packed], "<u4"):
        fields[packed] = fields[packed].astype("<u4")
    return cloud_of(fields, layout.envelope, layout.width)


def _decompress(file: BinaryIO, layout: Layout) -> Cloud:
    """The data is one block of LZF, which holds each field for all the points in turn."""
    dtype, content = dtype_of(layout.fields), b""
    if layout.count:
        check_bytes_left(file, _SIZES.size, "the sizes of its compressed points")
        packed, unpacked = _SIZES.unpack(file.read(_SIZES.size))
        check_bytes_left(file, packed, "its compressed points")
        if unpacked != layout.count * dtype.itemsize or unpacked > packed * _MAX_LZF_RATIO:
            raise InputError(f"its compressed data does not hold the {layout.count:,} points that its header claims")
        try:
            content = lzf.decompress(file.read(packed), unpacked) or b""
        except ValueError:
            content = b""
        if len(content) != unpacked:
            raise InputError("its compressed points are damaged")
    records, start = np.empty(layout.count, dtype), 0
    for field in layout.fields:
        records[field.name] = np.frombuffer(content, dtype[field.name], layout.count, start)
        start += layout.count * field.size
    return Cloud(records, layout)


def _write_body(file: BinaryIO, head: bytes, source: Source, encoding: str) -> None:
    file.write(head)
    if encoding == TEXT:
        write_rows(file, source)
    elif encoding == BINARY:
        write_records(file, source)
    else:
        records = Cloud.collect(source).records
        content = b"".join(records[field.name].tobytes() for field in source.layout.fields)
        packed = lzf.compress(content, len(content) * 17 // 16 + 64) if content else b""  # noise grows by 1 in 32
        file.writelines([_SIZES.pack(len(packed), len(content)), packed])


def _columns(export: Export, encoding: str) -> list[Column]:
    # As a float, an opaque colour may be a NaN, which text does not keep. PCL prints it as a whole number too.
    packed = roles.packed_colour_name(export.layout)
    if export.is_own or (packed and not roles.channel_names(export.layout)):
        columns = export.all_stored() if export.is_own else export.with_rest(export.axes() + export.normals(_NORMALS))
        return header_numbers(
            bits_of(each) if each.origins == (packed,) and encoding == TEXT else each for each in columns
        )
    channels = export.byte_colours()
    colour = [packed_colour(channels, "<f4" if len(channels) == 3 and encoding != TEXT else "<u4")] if channels else []
    return header_numbers(export.with_rest(export.axes() + export.normals(_NORMALS) + colour))
