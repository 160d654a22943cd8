"""Reading PCD: ascii, binary and binary_compressed. The envelope is its header, and any padding at its end."""

from dataclasses import replace
from typing import BinaryIO

from pcgc.cloud import Cloud, Source
from pcgc.io.claims import MAX_HEADER_BYTES, padding_from
from pcgc.io.pcd.compression import read_compressed
from pcgc.io.pcd.header import COMPRESSED, TEXT, Header, parse_header
from pcgc.io.records import StoredRecords, checked, cloud_of, layout_of
from pcgc.io.text.rows import Lines
from pcgc.io.text.types import DeclaredParser
from pcgc.layout import Envelope, Layout


def read(file: BinaryIO) -> Source:
    """The points as stored, without applying VIEWPOINT, as PCL does."""
    start = file.read(MAX_HEADER_BYTES)
    header = parse_header(start)
    layout = layout_of(header.fields, header.count, Envelope(start[: header.size], holds=header.holds), header.width)
    file.seek(header.size)
    if header.encoding == TEXT:
        return _read_text(file, header, layout)
    if header.encoding == COMPRESSED:
        return checked(read_compressed(file, layout))
    stored = StoredRecords(layout, file, header.size)
    envelope = replace(layout.envelope, tail=padding_from(file, stored.end))
    return checked(replace(stored, layout=replace(layout, envelope=envelope)))


def _read_text(file: BinaryIO, header: Header, layout: Layout) -> Cloud:
    with Lines(file, header.line_count) as lines:
        fields = DeclaredParser(layout).read_fields(lines)
        lines.expect_end()
    return cloud_of(fields, layout.envelope, layout.width)
