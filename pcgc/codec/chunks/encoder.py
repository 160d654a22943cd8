"""From a cloud's records to its chunks."""

from functools import partial

import numpy as np

from pcgc.arrays import Floats, Ints, Records
from pcgc.cloud import box_of, positions_of, with_axes
from pcgc.codec.cataloguing import entry_of
from pcgc.codec.chunks.axes import VOXEL_TYPE, colour_places
from pcgc.codec.chunks.preview import candidate_rows, encode_preview
from pcgc.codec.dequantising import coded_layout, padded_box
from pcgc.codec.frames import CodedFrame, CodedFrames, Content, run_length
from pcgc.codec.lossy_fields import LossyFields
from pcgc.codec.options import EncodeOptions
from pcgc.codec.plan.ordering import arranged
from pcgc.codec.plan.plans import Arrangement, Plan
from pcgc.codec.sampling import rows_within
from pcgc.codec.scan.encoder import encode_records
from pcgc.geometry.grid import Grid
from pcgc.geometry.statistics import Statistics
from pcgc.passes import is_missing
from pcgc.runtime.threads import Workers
from pcgc.stream.header import Chunk, FrameSection


def encode_chunks(statistics: Statistics, plan: Plan, options: EncodeOptions, workers: Workers) -> CodedFrames:
    source = arranged(statistics.source, plan)
    layout, grid = source.layout, None if plan.raw else plan.grid
    coded = coded_layout(layout, VOXEL_TYPE, layout.count) if grid else layout
    lossy = LossyFields.for_encoding(options, bool(plan.colour_step), plan.rounded_normals(layout), workers)
    length = run_length(layout.count, coded)
    merges = plan.arrangement == Arrangement.DISTINCT
    merging_error = statistics.error_of(grid) if merges and grid else 0.0
    total, sampled = -(-layout.count // length), candidate_rows(coded)

    def code(job: tuple[int, Records]) -> CodedFrame:
        number, records = job
        entry = entry_of(records, layout, among_others=total > 1)
        box, error, unrounded = box_of(records, layout), 0.0, None
        corners = np.array([box.low, box.high]) if box.points else np.empty((0, 3))
        if grid:
            positions = positions_of(records, layout)
            voxels, error = _voxels(positions, grid)
            unrounded = (positions - grid.offset) / grid.pitch if box.points == len(records) else None
            corners, records = grid.positions(grid.voxelise(corners)[0]), with_axes(records, coded, voxels)
        places = partial(colour_places, records, coded)
        left, sections, decoded, angle = lossy.split(records, coded, places, plan.colour_step, plan.normal_tolerance)
        if sections:
            sections[FrameSection.CHECKSUM] = Content(None, decoded).checksum(coded)
        sections[FrameSection.RECORDS] = encode_records(left, coded, fast=options.fast, unrounded=unrounded)
        chunk = Chunk(len(records), *padded_box(corners, layout))
        sample = decoded.take(rows_within(sampled, number * length, len(records))) if len(sampled) else None
        return CodedFrame(chunk, sections, max(error, merging_error), box.points, corners, entry, sample, angle)

    return CodedFrames(
        workers.each_job(code, enumerate(source.chunks(length)), total, light=True),
        total,
        layout.count if merges else None,
        colour_model=lossy.model_hash,
        encode_preview=lambda samples, size: encode_preview(samples, coded, size),
    )


def _voxels(positions: Floats, grid: Grid) -> tuple[Ints | Floats, float]:
    if not (missing := is_missing(positions)).any():
        return grid.voxelise(positions)
    voxels, error = grid.voxelise(np.where(missing, grid.offset, positions))
    return np.where(missing, positions, voxels), error
