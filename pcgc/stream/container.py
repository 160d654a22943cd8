"""The stream's layout: a header, then the tiles, each with a checksum. docs/format.md describes every field."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

from pcgc import limits
from pcgc.errors import StreamError
from pcgc.geometry.grid import Grid
from pcgc.layout import LasFrame
from pcgc.stream import wire
from pcgc.stream.wire import Reader, malformed


class HeaderSection(IntEnum):
    CODING = 1
    TILES = 2
    STEP = 3
    OFFSET = 4
    SCALE = 5
    LAS = 6


class TileSection(IntEnum):
    SKELETON = 1
    Z = 2
    Y = 3
    THRESHOLDS = 4
    CORRECTIONS = 5


@dataclass(frozen=True)
class Tile:
    low: tuple[int, ...]  # the closed box of its cubes, in cubes
    high: tuple[int, ...]
    mode: int | None  # None: the context model codes every voxel
    voxels: int  # as decoded
    sections: dict[int, bytes]

    def voxel_box(self, cube_size: int) -> tuple[list[int], list[int]]:
        return [cube * cube_size for cube in self.low], [(cube + 1) * cube_size - 1 for cube in self.high]


@dataclass(frozen=True)
class Stream:
    model_hash: bytes
    coder: str
    cube_size: int
    exact: bool  # the decoded positions are the input's own
    input_points: int
    grid: Grid
    las: LasFrame | None
    tiles: Sequence[Tile]

    @cached_property
    def reach(self) -> int:
        """How far from the grid's origin a voxel may lie, on any axis."""
        return max(
            (abs(end) for tile in self.tiles for ends in tile.voxel_box(self.cube_size) for end in ends), default=0
        )


def pack(stream: Stream) -> bytes:
    bodies = [wire.sections(tile.sections) for tile in stream.tiles]
    index = b"".join(_tile_entry(tile, len(body)) for tile, body in zip(stream.tiles, bodies, strict=True))
    grid, unit, las = stream.grid, Grid(), stream.las
    steps = grid.step[:1] if len(set(grid.step)) == 1 else grid.step
    coding = wire.unsigned(limits.CODERS.index(stream.coder), stream.cube_size, stream.exact, stream.input_points)
    fields = wire.sections(
        {
            HeaderSection.CODING: stream.model_hash + coding,
            HeaderSection.TILES: index,
            HeaderSection.STEP: wire.doubles(*steps) if grid.step != unit.step else b"",
            HeaderSection.OFFSET: wire.doubles(*grid.offset) if grid.offset != unit.offset else b"",
            HeaderSection.SCALE: wire.doubles(grid.scale) if grid.scale != unit.scale else b"",
            HeaderSection.LAS: wire.doubles(*las.scale, *las.offset) + las.crs if las else b"",
        }
    )
    header = limits.MAGIC + wire.unsigned(limits.FORMAT_VERSION, len(fields)) + fields
    return b"".join(part + wire.checksum(part) for part in (header, *bodies))


def unpack(content: bytes) -> Stream:
    """Check every checksum and every claimed size, before anything is decoded."""
    reader = Reader(content)
    fields = Reader(_header_fields(content, reader)).sections(set(HeaderSection))
    coding = Reader(fields[HeaderSection.CODING])
    model_hash = coding.take(limits.MODEL_HASH_BYTES)
    coder, cube_size, exact, input_points = (coding.unsigned() for _ in range(4))
    if coder >= len(limits.CODERS) or cube_size not in limits.CUBE_SIZES or exact > 1:
        raise malformed("its coding settings are out of range")
    if input_points > limits.MAX_POINTS:
        raise malformed(f"it claims {input_points:,} points, and the limit is {limits.MAX_POINTS:,}")

    index, tiles = Reader(fields[HeaderSection.TILES]), list[Tile]()
    while index.remaining:
        tiles.append(_read_tile(index, reader, cube_size, len(tiles) + 1))
    if reader.remaining:
        raise StreamError(f"the stream is followed by {reader.remaining:,} bytes that are not part of it")
    if sum(tile.voxels for tile in tiles) > min(limits.MAX_GROWTH * input_points, 2 * limits.MAX_POINTS):
        raise malformed("its tiles claim more voxels than its points can give")

    grid, las = _read_grid(fields), _read_las(fields[HeaderSection.LAS])
    return Stream(model_hash, limits.CODERS[coder], cube_size, bool(exact), input_points, grid, las, tiles)


def _header_fields(content: bytes, reader: Reader) -> bytes:
    if not content:
        raise StreamError("it is empty, not a pcgc stream")
    if not limits.MAGIC.startswith(content[: len(limits.MAGIC)]):
        raise StreamError("it is not a pcgc stream")
    try:
        reader.take(len(limits.MAGIC))
        version, fields = reader.unsigned(), reader.take(reader.unsigned())
        expected, found = wire.checksum(content[: reader.position]), reader.take(wire.CHECKSUM_BYTES)
    except StreamError:
        raise StreamError("the stream is cut short or damaged: it ends within its header") from None
    if version > limits.FORMAT_VERSION:
        doubt = "" if found == expected else ", or is damaged"
        raise StreamError(
            f"the stream has format {version} and needs a newer release of pcgc{doubt}; "
            f"this one reads format {limits.FORMAT_VERSION}"
        )
    if found != expected or version < 1:
        raise StreamError("the stream is damaged: its header fails its checksum")
    return fields


def _tile_entry(tile: Tile, size: int) -> bytes:
    spans = (high - low for low, high in zip(tile.low, tile.high, strict=True))
    return wire.signed(*tile.low) + wire.unsigned(*spans, 0 if tile.mode is None else tile.mode + 1, tile.voxels, size)


def _read_tile(index: Reader, rest: Reader, cube_size: int, number: int) -> Tile:
    low = tuple(index.signed() for _ in range(3))
    high = tuple(start + index.unsigned() for start in low)
    mode, voxels, size = (index.unsigned() for _ in range(3))
    if max(map(abs, low + high)) > limits.MAX_VOXEL_INDEX // cube_size + 1:
        raise malformed(f"tile {number} lies outside the largest grid")
    most = limits.MAX_TILE_VOXELS * (2 if mode else 1)  # the synthesis may give more than it was given
    if not 0 < voxels <= most:
        raise malformed(f"tile {number} claims {voxels:,} voxels, and the limit is {most:,}")
    if size + wire.CHECKSUM_BYTES > rest.remaining:
        raise StreamError(f"the stream is cut short: it ends within tile {number}")
    body = rest.take(size)
    if rest.take(wire.CHECKSUM_BYTES) != wire.checksum(body):
        raise StreamError(f"the stream is damaged: tile {number} fails its checksum")
    return Tile(low, high, mode - 1 if mode else None, voxels, Reader(body).sections(set(TileSection)))


def _read_grid(fields: dict[int, bytes]) -> Grid:
    step, offset, scale = (fields[kind] for kind in (HeaderSection.STEP, HeaderSection.OFFSET, HeaderSection.SCALE))
    unit = Grid()
    grid = Grid(
        Reader(step * 3 if len(step) == 8 else step).triple() if step else unit.step,
        Reader(offset).triple() if offset else unit.offset,
        Reader(scale).double() if scale else unit.scale,
    )
    if not grid.in_range:
        raise malformed("its grid is out of range")
    return grid


def _read_las(body: bytes) -> LasFrame | None:
    if not body:
        return None
    reader = Reader(body)
    las = LasFrame(reader.triple(), reader.triple(), reader.take(reader.remaining))
    if not (all(map(math.isfinite, las.scale + las.offset)) and all(las.scale)):
        raise malformed("its LAS scale or offset is out of range")
    return las
