"""The records of format 2's chunks and tiles. The decoder takes these in place of format 3's."""

import numpy as np

from pcgc.arrays import Ints, Records
from pcgc.cloud import dtype_of, joined
from pcgc.codec.dequantising import coded_layout
from pcgc.codec.legacy.chunk import read_run
from pcgc.codec.legacy.surface import REACH
from pcgc.codec.surface.places import raster_order
from pcgc.layout import Layout
from pcgc.runtime.threads import Workers
from pcgc.stream import format_2
from pcgc.stream.header import FrameSection, Sections
from pcgc.stream.wire import malformed


def decode_chunk_records(section: bytes, count: int, layout: Layout, into: Records | None) -> Records:
    (_, parts), *more = format_2.read_runs(section, count, layout)
    if more:
        raise malformed("a chunk's records are not in one run")
    records = read_run(parts, count, layout)
    if into is None:
        return records
    into.view(np.uint8)[:] = records.view(np.uint8)
    return into


def decode_tile_records(voxels: Ints, sections: Sections, layout: Layout, workers: Workers) -> Records:
    """With zeros for their axes."""
    fields = np.zeros(len(voxels), dtype_of(layout.fields))
    if not sections[FrameSection.RECORDS]:
        return fields
    raster, layout = sections[FrameSection.RASTER], coded_layout(layout, "<i8", len(voxels))
    order, places = raster_order(voxels, raster, REACH) if raster else (slice(None), voxels)
    runs = format_2.read_runs(sections[FrameSection.RECORDS], len(voxels), layout)
    pieces = [fields] * len(runs)

    def decode(run: int) -> None:
        count, parts = runs[run]
        pieces[run] = read_run(parts, count, layout, places[run * runs[0][0] :][:count], raster=bool(raster))

    workers.each_piece(decode, range(len(runs)))
    records = joined(pieces)
    for field in layout.other_fields:
        fields[field.name][order] = records[field.name]
    return fields
