"""From a cloud to its tiles."""

from dataclasses import replace

import numpy as np

from pcgc.arrays import Ints
from pcgc.codec.frames import CodedFrame, CodedFrames, Content
from pcgc.codec.lossy_fields import LossyFields
from pcgc.codec.models import lossy_model, shipped_model
from pcgc.codec.options import EncodeOptions
from pcgc.codec.plan.plans import Arrangement, Plan
from pcgc.codec.plan.slack import slack_of
from pcgc.codec.surface.decoder import repeated, tile_codec
from pcgc.errors import InputError
from pcgc.geometry.grid import Grid
from pcgc.geometry.statistics import Statistics
from pcgc.geometry.tiles import split_by_share, split_into_tiles
from pcgc.limits import CUBE_SIZES, DEFAULT_CUBE_SIZE, MAX_VOXELISED_POINTS, MOST_LOST_RECORDS
from pcgc.nets.model import Model
from pcgc.nets.shipped import DENSE, SPARSE
from pcgc.runtime.threads import Workers
from pcgc.stream import wire
from pcgc.stream.header import FrameSection, VoxelCoding

# Voxels. A sparse tile has about as many cells on each level as it has voxels, so it needs more memory for each.
DENSE_TILE_SIZE = 1_200_000
SPARSE_TILE_SIZE = 300_000
LARGEST_UNGUARDED = 1_000_000  # a larger exact surface is cut finer, so that a fault costs less
# Outside this range of mean neighbours one shipped model always wins; within it, both are tried on a sample.
DOUBTFUL_NEIGHBOURS = (3.0, 10.0)
TRIAL_VOXELS = 8000
VOXELS_FOR_A_CUBE_SIZE = {DEFAULT_CUBE_SIZE: 300_000, 16: 30_000, 8: 0}  # enough cubes to share finely between plans


def encode_tiles(statistics: Statistics, plan: Plan, options: EncodeOptions, workers: Workers) -> CodedFrames:
    grid, cloud, has_fields = plan.grid, statistics.cloud, bool(statistics.layout.other_fields)
    assert grid and cloud
    if len(cloud.points) > MAX_VOXELISED_POINTS:
        raise InputError(
            f"{len(cloud.points):,} points are more than a set of voxels may have, {MAX_VOXELISED_POINTS:,}"
        )
    voxelised = statistics.voxelised(grid)
    # Where no record merges or moves to another voxel, each keeps its own fields.
    unmerged = has_fields and plan.keeps_voxels and len(voxelised.voxels) == len(cloud.points)
    every_record = unmerged or plan.arrangement == Arrangement.VOXELS_WITH_REPEATS
    voxels = grid.voxelise(cloud.points)[0] if every_record else voxelised.voxels

    cube_size = options.cube_size or DEFAULT_CUBE_SIZE
    if plan.coarser and not options.cube_size:
        cube_size = next(size for size, least in VOXELS_FOR_A_CUBE_SIZE.items() if len(voxels) >= least)
    tile_size = options.tile_size or (DENSE_TILE_SIZE if statistics.is_dense(grid) else SPARSE_TILE_SIZE)
    is_exact = plan.keeps_voxels and not (voxelised.error or plan.colour_step or plan.normal_tolerance)
    if is_exact and len(voxels) > LARGEST_UNGUARDED and not options.tile_size:
        tile_size = MOST_LOST_RECORDS
        cube_size = options.cube_size or min(CUBE_SIZES)  # finer cuts fill fewer tiles, and each tile learns anew
    tiles = _tiles(voxels, plan, cube_size, tile_size)

    model = _lossless_model(statistics, grid, options, workers) if plan.keeps_voxels else lossy_model(options.model)
    coding = VoxelCoding(model.hash, options.coder, cube_size)
    codec = tile_codec(model, coding, options.device, workers)
    grid_error, voxel_size = voxelised.error + slack_of(statistics, grid, cube_size), max(grid.voxel_size)
    lossy_colours = bool(plan.colour_step or (plan.coarser or plan).colour_step)
    lossy = LossyFields.for_encoding(options, lossy_colours, plan.rounded_normals(cloud.layout), workers)
    fields = None
    if has_fields:
        from pcgc.codec.surface.field_encoder import TileFields  # which geometry alone need not wait for

        fields = TileFields.of(statistics, plan, options, lossy, workers)

    def code(job: tuple[Plan, Ints]) -> CodedFrame:
        part, rows = job
        own, repeats = voxels.take(rows, axis=0), rows[:0]
        if every_record:
            order, is_first = codec.ordering(own)
            rows, own, repeats = rows[order], own.take(order[is_first], axis=0), np.flatnonzero(~is_first)
        coded = codec.encode(own, part.mode, (part.bound - grid_error) / voxel_size)
        sections = coded.sections | {FrameSection.REPEATS: wire.rising(repeats.tolist())}
        decoded = repeated(coded.voxels, repeats).astype("<i8", copy=False)
        content, angle = Content(decoded, None), 0.0
        if fields:
            field_sections, content, angle = fields.encode(decoded, part, rows, None if every_record else own)
            sections |= field_sections
        tile, error = replace(coded.tile, repeats=len(repeats)), voxelised.error + coded.error * voxel_size
        sections[FrameSection.CHECKSUM] = content.checksum(cloud.layout)
        return CodedFrame(tile, sections, error, tile.records, normal_error=angle)

    frames = workers.each_job(code, tiles, len(tiles))
    return CodedFrames(frames, len(tiles), None if every_record else len(voxels), coding, model.name, lossy.model_hash)


def _tiles(voxels: Ints, plan: Plan, cube_size: int, tile_size: int) -> list[tuple[Plan, Ints]]:
    if not plan.coarser:
        return [(plan, rows) for rows in split_into_tiles(voxels, cube_size, tile_size)]
    shares = zip((plan.coarser, plan), split_by_share(voxels, cube_size, plan.coarser_share), strict=True)
    return [
        (part, share[rows]) for part, share in shares for rows in split_into_tiles(voxels[share], cube_size, tile_size)
    ]


def _lossless_model(statistics: Statistics, grid: Grid, options: EncodeOptions, workers: Workers) -> Model:
    if options.model:
        return lossy_model(options.model)
    neighbours, voxels = statistics.crowding(grid).neighbours, statistics.voxelised(grid).voxels
    if not DOUBTFUL_NEIGHBOURS[0] < neighbours < DOUBTFUL_NEIGHBOURS[1]:
        return shipped_model(SPARSE if neighbours <= DOUBTFUL_NEIGHBOURS[0] else DENSE)
    sample = voxels[max(len(voxels) - TRIAL_VOXELS, 0) // 2 :][:TRIAL_VOXELS]  # compact, being in Morton order

    def trial_size(model: Model) -> int:
        codec = tile_codec(model, VoxelCoding(model.hash, options.coder, DEFAULT_CUBE_SIZE), options.device, workers)
        return len(codec.encode(sample, None).sections[FrameSection.SKELETON])

    return min(map(shipped_model, (DENSE, SPARSE)), key=trial_size)
