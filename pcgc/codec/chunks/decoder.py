"""From a chunk's sections to its records."""

from collections.abc import Callable, Collection

from pcgc import roles
from pcgc.arrays import Records
from pcgc.cloud import positions_of
from pcgc.codec.chunks.axes import VOXEL_TYPE, colour_places
from pcgc.codec.dequantising import coded_layout
from pcgc.codec.frames import Content
from pcgc.codec.lossy_fields import LossyFields
from pcgc.codec.scan.decoder import decode_records
from pcgc.layout import Layout
from pcgc.stream.header import Chunk, Flag, FrameSection, Header, Sections

RecordReader = Callable[[bytes, int, Layout, Records | None], Records]


def decode_chunk_records(section: bytes, count: int, layout: Layout, into: Records | None) -> Records:
    return decode_records(section, count, layout.fields, into=into)


def is_separable(header: Header, names: Collection[str]) -> bool:
    """Whether the run alone holds these fields as they finally decode."""
    lossy = roles.colour_names(header.layout) if header.colour_model else ()
    return not {*lossy, *(header.rounded_normals.names if header.rounded_normals else ())} & set(names)


def decode_run(header: Header, run: bytes, count: int, names: Collection[str] | None) -> Content:
    """Only the columns that these fields need. Axes that hold voxels must be among them."""
    layout = _run_layout(header, count)
    return _content(header, decode_records(run, count, layout.fields, names=names), layout)


def decode_chunk(
    header: Header, chunk: Chunk, sections: Sections, lossy: LossyFields, read: RecordReader, into: Records | None
) -> Content:
    """With raw axes, its records may go straight `into` their place."""
    layout, colours = _run_layout(header, chunk.records), sections[FrameSection.COLOURS]
    records = read(sections[FrameSection.RECORDS], chunk.records, layout, into)
    lossy.merge(records, layout, lambda: colour_places(records, layout), sections)
    if colours and header.has_checksums:
        Content(None, records).check(sections, layout)
    return _content(header, records, layout)


def _run_layout(header: Header, count: int) -> Layout:
    return header.layout if Flag.RAW_AXES in header.flags else coded_layout(header.layout, VOXEL_TYPE, count)


def _content(header: Header, records: Records, layout: Layout) -> Content:
    return Content(None if Flag.RAW_AXES in header.flags else positions_of(records, layout), records)
