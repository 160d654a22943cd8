"""Writing PCD: as the file was, or else with a new header and what still holds of the old one."""

from typing import BinaryIO

from pcgc import roles
from pcgc.cloud import Source
from pcgc.io.columns import Column, header_numbers, packed_colour, printable
from pcgc.io.export import Export, reading_envelope
from pcgc.io.pcd.compression import MAX_BYTES, write_compressed
from pcgc.io.pcd.header import BINARY, COMPRESSED, NO_VIEWPOINT, TEXT, Header, parse_header
from pcgc.io.records import write_records
from pcgc.io.text.counts import recounted
from pcgc.io.text.output import fits_declared, write_rows
from pcgc.layout import Fit, Layout

_NORMALS = ("normal_x", "normal_y", "normal_z")


def write(file: BinaryIO, source: Source, *, as_text: bool) -> tuple[str, ...]:
    layout, envelope = source.layout, source.layout.envelope
    with Export(source, ".pcd") as export:
        with reading_envelope():
            old = parse_header(envelope.head) if export.is_own and envelope.head else Header()
        encoding = TEXT if as_text else BINARY if envelope.fit == Fit.OTHER_ROWS else old.encoding
        if layout.count * layout.record_size >= MAX_BYTES and encoding == COMPRESSED:
            encoding = BINARY
        if encoding == old.encoding and _describes(old, layout):
            head, sizes = envelope.head[: old.size], envelope.head[old.size :]
            file.write(b"\n".join([*filter(None, head.splitlines()), b""]) if encoding == TEXT else head)
            if layout.count:  # or else any sizes are in the tail
                _write_body(file, source, encoding, sizes)
            file.write(envelope.tail)
            return ()
        carried = [item for item in old.holds if export.carries(item)]
        source = export.source(_columns(export, encoding))
        width = layout.width if layout.width and layout.count % layout.width == 0 else 0
        viewpoint = old.viewpoint if "viewpoint" in carried else NO_VIEWPOINT
        comments = tuple(recounted(line, old.count, layout.count) for line in old.comments if "comments" in carried)
        file.write(Header(source.layout.fields, layout.count, width, encoding, viewpoint, comments).composed())
        _write_body(file, source, encoding)
        return export.lost(carried, shape=bool(width))


def _describes(header: Header, layout: Layout) -> bool:
    stated = (header.count, header.width, header.holds, Fit.EXACT)
    if stated != (layout.count, layout.width, layout.envelope.holds, layout.envelope.fit):
        return False
    return fits_declared(layout.fields, header.fields) if header.encoding == TEXT else layout.fields == header.fields


def _write_body(file: BinaryIO, source: Source, encoding: str, old_sizes: bytes = b"") -> None:
    if encoding == TEXT:
        write_rows(file, source)
    elif encoding == BINARY:
        write_records(file, source)
    else:
        write_compressed(file, source, old_sizes)


def _columns(export: Export, encoding: str) -> list[Column]:
    layout = export.layout
    if export.is_own:
        columns = export.all_stored()
    else:
        is_packed = roles.packed_colour_name(layout) and not roles.channel_names(layout)
        channels = [] if is_packed else export.byte_colours()
        type = "<f4" if len(channels) == 3 and encoding != TEXT else "<u4"
        colour = [packed_colour(channels, type)] if channels else []
        columns = export.with_rest(export.axes() + export.normals(_NORMALS) + colour)
    return header_numbers(printable(columns, layout) if encoding == TEXT else columns)
