"""The exact fields of a tile's voxels, through the record coder, which is told their positions."""

import numpy as np

from pcgc.arrays import Ints, Records
from pcgc.cloud import bytes_of, dtype_of, joined, with_axes
from pcgc.codec.legacy.chunk import chunk_length, decode_chunk, encode_chunk
from pcgc.codec.legacy.surface import REACH
from pcgc.codec.placing import coded_layout
from pcgc.geometry import morton
from pcgc.layout import Layout
from pcgc.runtime.threads import Workers
from pcgc.stream import format_2
from pcgc.stream.header import FrameSection, Sections
from pcgc.stream.wire import malformed

_VOXEL_TYPE = "<i8"


def encode_records(
    voxels: Ints, records: Records, layout: Layout, workers: Workers, *, fast: bool, dense: bool
) -> Sections:
    """`records` has a row for each of the voxels. Fields that are all zero need no section."""
    if not any(bytes_of(records[field.name]).any() for field in layout.other_fields):
        return {}
    spans = morton.highest(voxels) - morton.lowest(voxels)
    raster = bytes([int(spans.argmax())]) if dense and not fast and spans.max() < REACH else b""
    order, places = _arranged(voxels, raster)
    layout = coded_layout(layout, _VOXEL_TYPE, len(voxels))
    records, length = with_axes(records[order], layout, places), chunk_length(layout, fast)
    runs: list[list[bytes]] = [[]] * -(-len(records) // length)

    def code(run: int) -> None:
        own = records[run * length :][:length]
        runs[run] = encode_chunk(own, layout, fast=fast, known_axes=True, raster=bool(raster))

    workers.each_piece(code, range(len(runs)))
    return {FrameSection.RECORDS: format_2.write_records(length, runs), FrameSection.RASTER: raster}


def decode_records(voxels: Ints, sections: Sections, layout: Layout, workers: Workers) -> Records:
    """With zeros for their axes."""
    fields = np.zeros(len(voxels), dtype_of(layout.fields))
    if not sections[FrameSection.RECORDS]:
        return fields
    raster, layout = sections[FrameSection.RASTER], coded_layout(layout, _VOXEL_TYPE, len(voxels))
    if raster and (raster not in (b"\0", b"\1", b"\2") or np.ptp(voxels, axis=0).max() >= REACH):
        raise malformed("a tile's raster order is out of range")
    order, places = _arranged(voxels, raster)
    runs = format_2.read_records(sections[FrameSection.RECORDS], len(voxels), layout)
    pieces = [fields] * len(runs)

    def decode(run: int) -> None:
        count, parts = runs[run]
        pieces[run] = decode_chunk(parts, count, layout, places[run * runs[0][0] :][:count], raster=bool(raster))

    workers.each_piece(decode, range(len(runs)))
    records = joined(pieces)
    for field in layout.other_fields:
        fields[field.name][order] = records[field.name]
    return fields


def _arranged(voxels: Ints, raster: bytes) -> tuple[Ints | slice, Ints]:
    """Their order for the record coder, and the positions that it is told. A raster names its slowest axis."""
    if not raster:
        return slice(None), voxels
    places = np.roll(voxels - morton.lowest(voxels), -raster[0], axis=1)
    order = np.argsort(places[:, 0] << 42 | places[:, 1] << 21 | places[:, 2], kind="stable")
    return order, places.take(order, axis=0)
