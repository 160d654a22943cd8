"""The fields of a tile's voxels, through the record coder, which is told their positions."""

from pcgc.arrays import Records
from pcgc.cloud import joined, with_axes
from pcgc.codec.frames import Content
from pcgc.codec.options import EncodeOptions
from pcgc.codec.placing import coded_layout
from pcgc.codec.records.chunk import chunk_length, decode_chunk, encode_chunk
from pcgc.layout import Layout
from pcgc.stream import format_2
from pcgc.stream.header import FrameSection, Sections

_VOXEL_TYPE = "<i8"


def encode_fields(
    geometry: Content, records: Records, layout: Layout, options: EncodeOptions
) -> tuple[Sections, Content]:
    """`records` has a row for each of the voxels. Gives the sections, and the content as it will be decoded."""
    assert geometry.voxels is not None
    layout = coded_layout(layout, _VOXEL_TYPE)
    records, length = with_axes(records, layout, geometry.voxels), chunk_length(layout, options.fast)
    runs = [
        encode_chunk(records[start : start + length], layout, fast=options.fast, known_axes=True)
        for start in range(0, len(records), length)
    ]
    return {FrameSection.RECORDS: format_2.write_records(length, runs)}, Content(geometry.voxels, records)


def decode_fields(geometry: Content, sections: Sections, layout: Layout) -> Content:
    assert geometry.voxels is not None
    layout, voxels = coded_layout(layout, _VOXEL_TYPE), geometry.voxels.astype(_VOXEL_TYPE, copy=False)
    pieces, start = [], 0
    for count, parts in format_2.read_records(sections[FrameSection.RECORDS], len(voxels), layout):
        pieces.append(decode_chunk(parts, count, layout, voxels[start : start + count]))
        start += count
    return Content(voxels, joined(pieces))
