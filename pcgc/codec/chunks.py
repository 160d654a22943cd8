"""Chunks: frames of records, through the scan coder."""

from collections.abc import Callable

import numpy as np

from pcgc.arrays import Floats, Records
from pcgc.cloud import is_missing, points_of, positions_of, with_axes
from pcgc.codec.catalogue import colour_model
from pcgc.codec.frames import CodedFrame, CodedFrames, Content, run_length
from pcgc.codec.lossy_fields import LossyFields
from pcgc.codec.options import EncodeOptions
from pcgc.codec.ordering import arranged
from pcgc.codec.placing import coded_layout, padded_box
from pcgc.codec.plan import Arrangement, Plan
from pcgc.codec.scan.decoder import decode_records
from pcgc.codec.scan.encoder import encode_records
from pcgc.codec.statistics import Statistics
from pcgc.geometry.grid import Grid
from pcgc.layout import Layout
from pcgc.runtime.threads import Workers
from pcgc.stream.header import Chunk, Flag, FrameSection, Header, Sections

_VOXEL_TYPE = "<f8"  # whole numbers, among which a missing coordinate keeps its own value
_DEGREE = 2**17  # about its length in metres


def code_chunks(statistics: Statistics, plan: Plan, options: EncodeOptions, workers: Workers) -> CodedFrames:
    source = arranged(statistics.source, plan)
    layout, grid = source.layout, None if plan.raw else plan.grid
    coded = coded_layout(layout, _VOXEL_TYPE, layout.count) if grid else layout
    model = colour_model(options.colour_model) if plan.colour_step else None
    lossy = LossyFields.of(model, False, options.device, workers) if model else None
    length = run_length(layout.count, coded)
    merges = plan.arrangement == Arrangement.DISTINCT
    merging_error = statistics.error_of(grid) if merges and grid else 0.0

    def code(records: Records) -> CodedFrame:
        points, error = points_of(records, layout)[0], 0.0
        if grid:
            voxels, error = _voxels(positions_of(records, layout), grid)
            points = grid.positions(voxels if len(points) == len(voxels) else grid.voxelise(points)[0])
            records = with_axes(records, coded, voxels)
        sections: Sections = {}
        if lossy:
            records, colours, decoded = lossy.take_out(records, coded, _places(records, coded), plan.colour_step)
            if colours:
                sections = {
                    FrameSection.COLOURS: colours,
                    FrameSection.CHECKSUM: Content(None, decoded).checksum(coded),
                }
        sections[FrameSection.RECORDS] = encode_records(records, coded, fast=options.fast)
        chunk = Chunk(len(records), *padded_box(points, layout))
        return CodedFrame(chunk, sections, max(error, merging_error), len(points))

    total = -(-layout.count // length)
    frames = workers.each_job(code, source.chunks(length), total, light=True)
    return CodedFrames(frames, total, layout.count if merges else None, colour_model=model.hash if model else b"")


def decode_chunk_records(section: bytes, count: int, layout: Layout) -> Records:
    return decode_records(section, count, layout.fields)


def decode_chunk_frame(
    header: Header, chunk: Chunk, sections: Sections, lossy: LossyFields, read: Callable[[bytes, int, Layout], Records]
) -> Content:
    raw, colours = Flag.RAW_AXES in header.flags, sections[FrameSection.COLOURS]
    layout = header.layout if raw else coded_layout(header.layout, _VOXEL_TYPE, chunk.records)
    records = read(sections[FrameSection.RECORDS], chunk.records, layout)
    lossy.put_back(records, layout, lambda: _places(records, layout), colours)
    if colours and header.has_checksums:
        Content(None, records).check(sections, layout)
    return Content(None if raw else positions_of(records, layout), records)


def _places(records: Records, layout: Layout) -> Floats:
    """For lossy colours, which want the axes in like units."""
    across = _DEGREE * layout.angle_unit if layout.geographic else 1
    with np.errstate(over="ignore"):
        return positions_of(records, layout) * (across, across, 1)


def _voxels(positions: Floats, grid: Grid) -> tuple[Floats, float]:
    missing = is_missing(positions)
    voxels, error = grid.voxelise(np.where(missing, grid.offset, positions))
    return np.where(missing, positions, voxels), error
