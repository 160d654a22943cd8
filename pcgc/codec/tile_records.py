"""The exact fields of a tile's voxels, through the scan coder, which is given their positions."""

import numpy as np

from pcgc.arrays import Ints, Records
from pcgc.cloud import bytes_of, dtype_of, with_fields
from pcgc.codec.frames import run_length
from pcgc.codec.raster import raster_order, raster_section
from pcgc.codec.scan.decoder import decode_records
from pcgc.geometry import morton
from pcgc.layout import Layout
from pcgc.runtime.threads import Workers
from pcgc.stream import format_3
from pcgc.stream.header import FrameSection, Sections

_PLACE_BITS = 30
_RASTER_RECORDS = 1 << 19  # twice a chunk's, since each lane of a run begins with a slice that has none above it


def encode_tile_records(
    voxels: Ints, records: Records, layout: Layout, workers: Workers, *, fast: bool, dense: bool
) -> Sections:
    """`records` has a row for each of the voxels. Fields that are all zero need no section."""
    from pcgc.codec.scan.encoder import encode_records

    if not any(bytes_of(records[field.name]).any() for field in layout.other_fields):
        return {}
    raster = raster_section(voxels) if dense and not fast else b""
    order, places = _arranged(voxels, raster)
    records = with_fields(records, layout.other_fields)[order]
    length = run_length(len(records), layout, _RASTER_RECORDS) if raster else run_length(len(records), layout)
    runs = [b""] * -(-len(records) // length)

    def encode(run: int) -> None:
        rows = slice(run * length, (run + 1) * length)
        runs[run] = encode_records(records[rows], layout, fast=fast, given=_given(places[rows]))

    workers.each_piece(encode, range(len(runs)))
    return {FrameSection.RECORDS: format_3.write_runs(length, runs), FrameSection.RASTER: raster}


def decode_tile_records(voxels: Ints, sections: Sections, layout: Layout, workers: Workers) -> Records:
    """With zeros for their axes."""
    records = np.zeros(len(voxels), dtype_of(layout.fields))
    if not sections[FrameSection.RECORDS]:
        return records
    order, places = _arranged(voxels, sections[FrameSection.RASTER])
    length, runs = format_3.read_runs(sections[FrameSection.RECORDS], len(voxels), layout)

    def decode(run: int) -> None:
        rows = slice(run * length, (run + 1) * length)
        decoded = decode_records(runs[run], len(order[rows]), layout.other_fields, _given(places[rows]))
        for field in layout.other_fields:
            records[field.name][order[rows]] = decoded[field.name]

    workers.each_piece(decode, range(len(runs)))
    return records


def _arranged(voxels: Ints, raster: bytes) -> tuple[Ints, Ints]:
    """Their rows in the order in which they are coded, and the (N, 3) places that the coder is given."""
    if raster:
        return raster_order(voxels, raster)
    places = voxels - morton.lowest(voxels)
    return np.arange(len(voxels)), places >> max(int(places.max()).bit_length() - _PLACE_BITS, 0)


def _given(places: Ints) -> Ints:
    return np.ascontiguousarray(places.T, np.int32)
