"""What the coders hand on: each frame as it is coded or decoded."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass

from pcgc.arrays import Floats, Ints, Records
from pcgc.cloud import bytes_of
from pcgc.layout import Layout
from pcgc.stream.header import Frame, Sections, VoxelCoding


@dataclass(frozen=True)
class Content:
    """A frame's records, before its voxels are placed on the grid."""

    voxels: Ints | Floats | None  # (N, 3); floats where a coordinate may be missing, and None if the axes are raw
    records: Records | None  # None if there is nothing but voxels

    def fingerprint(self, layout: Layout) -> int:
        """Of the voxels, and of the fields but those that the voxels stand for."""
        fields = layout.fields if self.voxels is None else layout.other_fields
        columns = [] if self.records is None else [self.records[field.name] for field in fields]
        arrays = columns if self.voxels is None else [self.voxels, *columns]
        return hash(tuple(zlib.crc32(bytes_of(array).data) for array in arrays))


@dataclass(frozen=True)
class CodedFrame:
    frame: Frame
    sections: Sections
    error: float  # the two-way worst distance between its points and their positions on the grid
    points: int  # its records, less those that are no points
    fingerprint: int | None  # of the content that decoding must give, if that is to be verified


@dataclass(frozen=True)
class CodedFrames:
    frames: Iterable[CodedFrame]  # which are coded as they are drawn
    total: int
    voxels: int | None = None  # the distinct ones, where records merge into them
    voxel_coding: VoxelCoding | None = None
    model: str | None = None
    colour_model: bytes = b""  # its hash, if it is used
