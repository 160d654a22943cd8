"""The types of a header's sections, and the writers of the tile index, the grid and a LAS file's frame."""

from enum import IntEnum

from pcgc import limits
from pcgc.geometry.grid import Grid
from pcgc.layout import LasFrame
from pcgc.stream import wire
from pcgc.stream.header import Tile, VoxelCoding

NO_GRID = 128  # among the flags
TWIN_BYTES = 8  # fixed, since each header states the size of the other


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


def write_tile_entry(tile: Tile, size: int, with_repeats: bool) -> bytes:
    spans = (high - low for low, high in zip(tile.low, tile.high, strict=True))
    mode = 0 if tile.mode is None else tile.mode + 1
    return wire.signed(*tile.low) + wire.unsigned(*spans, mode, tile.voxels, size, *[tile.repeats] * with_repeats)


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


def write_las(las: LasFrame | None) -> bytes:
    return wire.doubles(*las.scale, *las.offset) + las.crs if las else b""
