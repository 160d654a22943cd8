"""From a cloud's records to its chunks."""

import numpy as np

from pcgc.arrays import Floats, Records
from pcgc.cloud import is_missing, points_of, positions_of, with_axes
from pcgc.codec.chunks.axes import VOXEL_TYPE, colour_places
from pcgc.codec.colour.lossy_fields import LossyFields
from pcgc.codec.dequantising import coded_layout, padded_box
from pcgc.codec.frames import CodedFrame, CodedFrames, Content, run_length
from pcgc.codec.models import colour_model
from pcgc.codec.options import EncodeOptions
from pcgc.codec.plan.ordering import arranged
from pcgc.codec.plan.plans import Arrangement, Plan
from pcgc.codec.scan.encoder import encode_records
from pcgc.geometry.grid import Grid
from pcgc.geometry.statistics import Statistics
from pcgc.runtime.threads import Workers
from pcgc.stream.header import Chunk, FrameSection, Sections


def encode_chunks(statistics: Statistics, plan: Plan, options: EncodeOptions, workers: Workers) -> CodedFrames:
    source = arranged(statistics.source, plan)
    layout, grid = source.layout, None if plan.raw else plan.grid
    coded = coded_layout(layout, VOXEL_TYPE, layout.count) if grid else layout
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
            records, colours, decoded = lossy.split(records, coded, colour_places(records, coded), plan.colour_step)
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


def _voxels(positions: Floats, grid: Grid) -> tuple[Floats, float]:
    missing = is_missing(positions)
    voxels, error = grid.voxelise(np.where(missing, grid.offset, positions))
    return np.where(missing, positions, voxels), error
