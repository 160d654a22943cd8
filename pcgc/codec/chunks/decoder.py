"""From a chunk's sections to its records."""

from collections.abc import Callable

from pcgc.arrays import Records
from pcgc.cloud import positions_of
from pcgc.codec.chunks.axes import VOXEL_TYPE, colour_places
from pcgc.codec.colour.lossy_fields import LossyFields
from pcgc.codec.dequantising import coded_layout
from pcgc.codec.frames import Content
from pcgc.codec.scan.decoder import decode_records
from pcgc.layout import Layout
from pcgc.stream.header import Chunk, Flag, FrameSection, Header, Sections

RecordReader = Callable[[bytes, int, Layout, Records | None], Records]


def decode_chunk_records(section: bytes, count: int, layout: Layout, into: Records | None) -> Records:
    return decode_records(section, count, layout.fields, into=into)


def decode_chunk(
    header: Header, chunk: Chunk, sections: Sections, lossy: LossyFields, read: RecordReader, into: Records | None
) -> Content:
    """With raw axes, its records may go straight `into` their place."""
    raw, colours = Flag.RAW_AXES in header.flags, sections[FrameSection.COLOURS]
    layout = header.layout if raw else coded_layout(header.layout, VOXEL_TYPE, chunk.records)
    records = read(sections[FrameSection.RECORDS], chunk.records, layout, into)
    lossy.merge(records, layout, lambda: colour_places(records, layout), colours)
    if colours and header.has_checksums:
        Content(None, records).check(sections, layout)
    return Content(None if raw else positions_of(records, layout), records)
