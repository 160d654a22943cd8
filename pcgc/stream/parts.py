"""The parts of a header that the formats share: the tile index, the grid and a LAS file's frame."""

import math
from collections.abc import Mapping, Sequence
from enum import IntEnum

from pcgc import limits
from pcgc.geometry.grid import Grid
from pcgc.layout import LasFrame
from pcgc.stream import wire
from pcgc.stream.header import Tile, VoxelCoding
from pcgc.stream.wire import Reader, malformed


class HeaderSection(IntEnum):
    CODING = 1
    TILES = 2
    STEP = 3
    OFFSET = 4
    SCALE = 5
    LAS = 6
    # From format 2:
    CHUNKS = 7
    DECIMALS = 8
    UNITS = 9
    FIELDS = 10
    WIDTH = 11
    HEIGHT_UNIT = 12
    ENVELOPE = 13
    COLOUR_MODEL = 14
    NORMALS = 15
    # From format 3:
    WHITE = 16
    ANGLE_UNIT = 17
    ORIGINAL = 18
    TWIN = 20
    PREVIEW = 21
    CATALOGUE = 132


def write_voxel_coding(coding: VoxelCoding) -> bytes:
    return coding.model_hash + wire.unsigned(limits.CODERS.index(coding.coder), coding.cube_size)


def read_voxel_coding(reader: Reader) -> VoxelCoding:
    model_hash, coder, cube_size = reader.take(limits.MODEL_HASH_BYTES), reader.unsigned(), reader.unsigned()
    if coder >= len(limits.CODERS) or cube_size not in limits.CUBE_SIZES:
        raise malformed("its coding settings are out of range")
    return VoxelCoding(model_hash, limits.CODERS[coder], cube_size)


def write_tile_entry(tile: Tile, size: int, with_repeats: bool) -> bytes:
    spans = (high - low for low, high in zip(tile.low, tile.high, strict=True))
    mode = 0 if tile.mode is None else tile.mode + 1
    return wire.signed(*tile.low) + wire.unsigned(*spans, mode, tile.voxels, size, *[tile.repeats] * with_repeats)


def read_tile_index(
    index: Reader, cube_size: int, input_points: int, with_repeats: bool = False
) -> tuple[Sequence[Tile], Sequence[int]]:
    """The tiles, and the sizes of their bodies."""
    if input_points > limits.MAX_VOXELISED_POINTS:
        raise malformed(f"it claims {input_points:,} points, and the limit is {limits.MAX_VOXELISED_POINTS:,}")
    tiles, sizes = list[Tile](), list[int]()
    while index.remaining:
        low = tuple(index.signed() for _ in range(3))
        high = tuple(start + index.unsigned() for start in low)
        mode, voxels, size = (index.unsigned() for _ in range(3))
        repeats = index.unsigned() if with_repeats else 0
        if max(map(abs, low + high)) > limits.MAX_VOXEL_INDEX // cube_size + 1:
            raise malformed(f"tile {len(tiles) + 1} lies outside the largest grid")
        most = limits.MAX_TILE_VOXELS * (2 if mode else 1)  # the synthesis may give more than it was given
        if not 0 < voxels <= most:
            raise malformed(f"tile {len(tiles) + 1} claims {voxels:,} voxels, and the limit is {most:,}")
        if repeats > size:  # each takes a byte
            raise malformed(f"tile {len(tiles) + 1} claims more records than it can hold")
        tiles.append(Tile(low, high, mode - 1 if mode else None, voxels, repeats))
        sizes.append(size)
    if sum(tile.voxels for tile in tiles) > min(limits.MAX_GROWTH * input_points, 2 * limits.MAX_VOXELISED_POINTS):
        raise malformed("its tiles claim more voxels than its points can give")
    return tiles, sizes


def write_grid(grid: Grid) -> dict[int, bytes]:
    unit = Grid()
    steps = grid.step[:1] if len(set(grid.step)) == 1 else grid.step
    return {
        HeaderSection.STEP: wire.doubles(*steps) if grid.step != unit.step else b"",
        HeaderSection.OFFSET: wire.doubles(*grid.offset) if grid.offset != unit.offset else b"",
        HeaderSection.SCALE: wire.doubles(grid.scale) if grid.scale != unit.scale else b"",
        HeaderSection.UNITS: wire.doubles(*grid.units) if grid.units != unit.units else b"",
        HeaderSection.DECIMALS: wire.unsigned(grid.decimals, grid.single) if grid.decimals or grid.single else b"",
    }


def read_grid(sections: Mapping[int, bytes]) -> Grid:
    kinds = (HeaderSection.STEP, HeaderSection.OFFSET, HeaderSection.SCALE, HeaderSection.UNITS)
    step, offset, scale, units = (sections.get(kind) for kind in kinds)
    unit, rounding = Grid(), Reader(sections.get(HeaderSection.DECIMALS) or bytes(2))
    grid = Grid(
        Reader(step * 3 if len(step) == 8 else step).triple() if step else unit.step,
        Reader(offset).triple() if offset else unit.offset,
        Reader(scale).double() if scale else unit.scale,
        Reader(units).triple() if units else unit.units,
        rounding.unsigned(),
        bool(rounding.unsigned()),
    )
    if not grid.in_range:
        raise malformed("its grid is out of range")
    return grid


def write_las(las: LasFrame | None) -> bytes:
    return wire.doubles(*las.scale, *las.offset) + las.crs if las else b""


def read_las(body: bytes) -> LasFrame | None:
    if not body:
        return None
    reader = Reader(body)
    las = LasFrame(reader.triple(), reader.triple(), reader.take(reader.remaining))
    if not (all(map(math.isfinite, las.scale + las.offset)) and all(las.scale)):
        raise malformed("its LAS scale or offset is out of range")
    return las


def check_chunk_length(records: int, record_size: int) -> None:
    if not 0 < records <= limits.MAX_CHUNK_RECORDS or records * record_size > limits.MAX_CHUNK_BYTES:
        raise malformed(f"a chunk claims {records:,} records of {record_size:,} bytes, which is past the limit")
