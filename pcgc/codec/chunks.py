"""Chunks: frames of records, through the record coder."""

import numpy as np

from pcgc.arrays import Floats, Records
from pcgc.cloud import is_missing, points_of, positions_of, with_axes
from pcgc.codec.catalogue import colour_model
from pcgc.codec.frames import CodedFrame, CodedFrames, Content
from pcgc.codec.legacy.chunk import chunk_length, decode_chunk, encode_chunk
from pcgc.codec.lossy_fields import LossyFields
from pcgc.codec.options import EncodeOptions
from pcgc.codec.ordering import arranged
from pcgc.codec.placing import coded_layout, padded_box
from pcgc.codec.plan import Arrangement, Plan
from pcgc.codec.statistics import Statistics
from pcgc.geometry.grid import Grid
from pcgc.layout import Layout
from pcgc.runtime.threads import Workers
from pcgc.stream import format_2
from pcgc.stream.header import Chunk, Flag, FrameSection, Header, Sections
from pcgc.stream.wire import malformed

_VOXEL_TYPE = "<f8"  # whole numbers, among which a missing coordinate keeps its own value
_DEGREE = 2**17  # about its length in metres


def code_chunks(statistics: Statistics, plan: Plan, options: EncodeOptions, workers: Workers) -> CodedFrames:
    source = arranged(statistics.source, plan)
    layout, grid = source.layout, None if plan.raw else plan.grid
    coded = coded_layout(layout, _VOXEL_TYPE, layout.count) if grid else layout
    model = colour_model(options.colour_model) if plan.colour_step else None
    lossy = LossyFields.of(model, False, options.device, workers) if model else None
    length = chunk_length(coded, options.fast)
    merges = plan.arrangement == Arrangement.DISTINCT
    merging_error = statistics.error_of(grid) if merges and grid else 0.0

    def code(records: Records) -> CodedFrame:
        points, error, voxels, unrounded = points_of(records, layout)[0], 0.0, None, None
        if grid:
            voxels, error = _voxels(positions_of(records, layout), grid)
            unrounded = (points - grid.offset) / grid.pitch if len(points) == len(voxels) else None
            points = grid.positions(voxels if len(points) == len(voxels) else grid.voxelise(points)[0])
            records = with_axes(records, coded, voxels)
        left, colours = records, b""
        if lossy:
            left, colours, records = lossy.take_out(records, coded, _places(records, coded), plan.colour_step)
        section = format_2.write_records(len(left), [encode_chunk(left, coded, fast=options.fast, unrounded=unrounded)])
        chunk, sections = Chunk(len(left), *padded_box(points, layout)), {FrameSection.RECORDS: section}
        fingerprint = Content(voxels, records).fingerprint(layout) if options.verify else None
        return CodedFrame(
            chunk, sections | {FrameSection.COLOURS: colours}, max(error, merging_error), len(points), fingerprint
        )

    total = -(-layout.count // length)
    frames = workers.each_job(code, source.chunks(length), total, light=True)
    return CodedFrames(frames, total, layout.count if merges else None, colour_model=model.hash if model else b"")


def decode_chunk_frame(header: Header, chunk: Chunk, sections: Sections, lossy: LossyFields) -> Content:
    raw = Flag.RAW_AXES in header.flags
    layout = header.layout if raw else coded_layout(header.layout, _VOXEL_TYPE, chunk.records)
    (count, parts), *more = format_2.read_records(sections[FrameSection.RECORDS], chunk.records, layout)
    if more:
        raise malformed("a chunk's records are not in one run")
    records = decode_chunk(parts, count, layout)
    lossy.put_back(records, layout, lambda: _places(records, layout), sections[FrameSection.COLOURS])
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
