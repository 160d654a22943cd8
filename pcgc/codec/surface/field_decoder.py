"""From a tile's sections to the fields of its voxels."""

from collections.abc import Callable
from typing import cast

import numpy as np

from pcgc.arrays import Ints, Records
from pcgc.cloud import dtype_of
from pcgc.codec.frames import Content
from pcgc.codec.lossy_fields import LossyFields
from pcgc.codec.surface.places import arranged, as_given
from pcgc.layout import Layout
from pcgc.runtime.threads import Workers
from pcgc.stream import format_3
from pcgc.stream.header import FrameSection, Sections


def decode_fields(
    geometry: Content,
    sections: Sections,
    layout: Layout,
    lossy: LossyFields,
    workers: Workers,
    read: Callable[[Ints, Sections, Layout, Workers], Records],
) -> Content:
    voxels = cast(Ints, geometry.voxels).astype("<i8", copy=False)
    records = read(voxels, sections, layout, workers)
    lossy.merge(records, layout, lambda: voxels, sections)
    return Content(voxels, records)


def decode_tile_records(voxels: Ints, sections: Sections, layout: Layout, workers: Workers) -> Records:
    """With zeros for their axes."""
    records = np.zeros(len(voxels), dtype_of(layout.fields))
    if not sections[FrameSection.RECORDS]:
        return records
    from pcgc.codec.scan.decoder import decode_records  # which lossy colours alone need not wait for

    order, places = arranged(voxels, sections[FrameSection.RASTER])
    length, runs = format_3.read_runs(sections[FrameSection.RECORDS], len(voxels), layout)

    def decode(run: int) -> None:
        rows = slice(run * length, (run + 1) * length)
        decoded = decode_records(runs[run], len(order[rows]), layout.other_fields, as_given(places[rows]))
        for field in layout.other_fields:
            records[field.name][order[rows]] = decoded[field.name]

    workers.each_piece(decode, range(len(runs)))
    return records
