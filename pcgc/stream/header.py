"""What a stream says of itself, in whichever format. docs/format.md describes every field."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum, IntFlag
from functools import cached_property

from pcgc import limits
from pcgc.geometry.grid import Grid
from pcgc.layout import Layout, Triple
from pcgc.stream.catalogue import Catalogue
from pcgc.stream.original import Original


class FrameSection(IntEnum):
    CHECKSUM = 0  # of what the frame decodes to; from format 3
    SKELETON = 1
    Z = 2
    Y = 3
    THRESHOLDS = 4
    CORRECTIONS = 5
    RECORDS = 6
    REPEATS = 7
    RASTER = 8
    COLOURS = 9
    NORMALS = 10  # from format 3


Sections = dict[int, bytes]


class Flag(IntFlag):
    EXACT = 1  # the decoded positions are the input's own
    FITS_FLOAT32 = 2  # the reported error allows for writing them so
    EVERY_RECORD = 4  # each of the input's is there, with the values of its other fields
    IN_ORDER = 8
    RAW_AXES = 16  # chunks hold the axes' own values, and not voxels
    REPEATS = 32  # a tile's voxel may have several records
    GEOGRAPHIC = 64


@dataclass(frozen=True)
class Tile:
    """A frame of voxels."""

    low: tuple[int, ...]  # the closed box of its cubes, in cubes
    high: tuple[int, ...]
    mode: int | None  # None: the context model codes every voxel
    voxels: int  # as decoded
    repeats: int = 0

    @property
    def records(self) -> int:
        return self.voxels + self.repeats

    def voxel_box(self, cube_size: int) -> tuple[list[int], list[int]]:
        return [cube * cube_size for cube in self.low], [(cube + 1) * cube_size - 1 for cube in self.high]


@dataclass(frozen=True)
class Chunk:
    """A frame of records."""

    records: int
    low: Triple  # a box around its decoded points
    high: Triple


Frame = Tile | Chunk


@dataclass(frozen=True)
class Preview:
    """An even sample of the chunks' records, in a block of its own."""

    records: int
    size: int


@dataclass(frozen=True)
class VoxelCoding:
    """What the tiles share."""

    model_hash: bytes
    coder: str
    cube_size: int


@dataclass(frozen=True)
class RoundedNormals:
    names: tuple[str, ...]  # of three fields, each one float32 or float64
    steps: int  # of the octahedron that the records hold them on; 0 if each tile has a section for them


@dataclass(frozen=True)
class Header:
    flags: Flag
    input_points: int
    layout: Layout  # of the decoded cloud
    grid: Grid | None  # None if the positions lie on none
    voxel_coding: VoxelCoding | None  # None if the frames are chunks
    frames: Sequence[Frame]
    sizes: Sequence[int]  # of the frames' bodies
    version: int = limits.FORMAT_VERSION
    colour_model: bytes = b""  # its hash, if the colours are lossy
    rounded_normals: RoundedNormals | None = None
    original: Original | None = None  # the file whose very bytes it gives back
    catalogue: Catalogue | None = None
    preview: Preview | None = None
    twin_size: int = 0  # of the spare header that ends the stream; in the spare, of the first

    @property
    def first_patch_block(self) -> int:
        """Blocks are numbered in their order: the frames, the preview, and the patch."""
        return len(self.frames) + bool(self.preview)

    @property
    def block_sizes(self) -> list[int]:
        preview = [self.preview.size] if self.preview else []
        return [*self.sizes, *preview, *(self.original.patch_sizes if self.original else ())]

    @property
    def has_checksums(self) -> bool:
        """Of what its frames decode to."""
        return self.version >= 3

    @property
    def decoded_points(self) -> int:
        """The records, less those that are no points."""
        return self.input_points if Flag.EVERY_RECORD in self.flags else self.layout.count

    @cached_property
    def voxel_box(self) -> tuple[list[float], list[float]]:
        """Around all voxels."""
        boxes = [box for frame in self.frames if (box := self._voxel_box(frame))] or [([0.0] * 3, [0.0] * 3)]
        lows, highs = zip(*boxes, strict=True)
        return [min(ends) for ends in zip(*lows, strict=True)], [max(ends) for ends in zip(*highs, strict=True)]

    @property
    def reach(self) -> int:
        """How far from the grid's origin a voxel may lie, on any axis."""
        return int(min(max(abs(end) for ends in self.voxel_box for end in ends), 2 * limits.MAX_VOXEL_INDEX))

    def _voxel_box(self, frame: Frame) -> tuple[Sequence[float], Sequence[float]] | None:
        if isinstance(frame, Tile):
            return frame.voxel_box(self.voxel_coding.cube_size) if self.voxel_coding else None
        if not (grid := self.grid) or frame.low[0] > frame.high[0]:
            return None
        low, high = (
            [(end - offset) / pitch for end, offset, pitch in zip(ends, grid.offset, grid.pitch, strict=True)]
            for ends in (frame.low, frame.high)
        )
        return low, high
