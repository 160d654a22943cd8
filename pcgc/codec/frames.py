"""What the coders hand on: each frame as it is coded or decoded."""

import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from pcgc.arrays import Floats, Ints, Records
from pcgc.cloud import bytes_of
from pcgc.errors import StreamError
from pcgc.layout import Layout
from pcgc.stream import wire
from pcgc.stream.header import Frame, FrameSection, Sections, VoxelCoding

if TYPE_CHECKING:
    from pcgc.codec.cataloguing import Entry

RUN_RECORDS, RUN_BYTES = 1 << 18, 1 << 25  # the models learn anew in each run, but a thread holds a whole one


@dataclass(frozen=True)
class Content:
    """A frame's records, before its voxels are dequantised on the grid."""

    voxels: Ints | Floats | None  # (N, 3); floats where a coordinate may be missing, and None if the axes are raw
    records: Records | None  # None if there is nothing but voxels

    def taken(self, rows: Ints) -> "Content":
        voxels, records = self.voxels, self.records
        return Content(None if voxels is None else voxels[rows], None if records is None else records.take(rows))

    def checksum(self, layout: Layout) -> bytes:
        """Of a tile's voxels, and then of each field but the axes. The scan coder has its own, of what it codes."""
        crc = 0 if self.voxels is None else zlib.crc32(np.ascontiguousarray(self.voxels, "<i8").data)
        if self.records is not None:
            for field in layout.other_fields:
                crc = zlib.crc32(bytes_of(self.records[field.name]).data, crc)
        return wire.checksum(b"", crc)

    def check(self, sections: Sections, layout: Layout) -> None:
        if sections[FrameSection.CHECKSUM] != self.checksum(layout):
            raise StreamError(
                "the stream is damaged, or this decoder is faulty: a frame decodes to other points than it held"
            )


@dataclass(frozen=True)
class CodedFrame:
    frame: Frame
    sections: Sections
    error: float  # the two-way worst distance between its points and their positions on the grid
    points: int  # its records, less those that are no points
    # Of a chunk:
    corners: Floats | None = None  # (2, 3) around its points on the grid, or (0, 3)
    entry: "Entry | None" = None
    sample: Records | None = None  # for the preview
    normal_error: float = 0.0  # of either kind of frame: the worst angle, in degrees


@dataclass(frozen=True)
class CodedFrames:
    frames: Iterable[CodedFrame]  # which are coded as they are drawn
    total: int
    voxels: int | None = None  # the distinct ones, where records merge into them
    voxel_coding: VoxelCoding | None = None
    model: str | None = None
    colour_model: bytes = b""  # its hash, if it is used
    # From the frames' samples and the size of the frames, the preview's count of records and its block.
    encode_preview: Callable[[list[Records], int], tuple[int, bytes] | None] | None = None


def run_length(count: int, layout: Layout, most: int = RUN_RECORDS) -> int:
    """The records that the scan coder takes at once: an even share, in whole rows of an organised cloud."""
    most = max(min(most, RUN_BYTES // layout.record_size), 1)
    row = layout.width if 0 < layout.width <= most else 1
    rows = max(count // row, 1)
    return -(-rows // -(-rows // (most // row))) * row
