"""The sizes of a detector. The defaults are the paper's."""

import math
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from pcgc.tasks.sizes import Count, Length, Share, Width, Widths

# The space that is searched for cars, in metres from the LiDAR.
LOW, EXTENT = (0.0, -40.0, -3.0), (70.4, 80.0, 4.0)
# The voxels begin this share of one below LOW. Voxelised scans lie at round numbers, which would otherwise be the
# voxels' borders, and rounding would then choose the side for whole planes of points. 1/e is near no simple fraction.
PHASE = 1 / math.e
MOST_VOXELS_ON_AN_AXIS = 4096
WIDEST_CELL = 2.0  # metres, in the bird's-eye view; anchors any farther apart would miss whole cars


@dataclass(frozen=True)
class VoxelRcnnShape:
    voxel_size: tuple[Length, Length, Length] = (0.05, 0.05, 0.1)
    channels: Annotated[tuple[Width, ...], Field(min_length=2, max_length=6)] = (16, 32, 48, 64)  # of each 3D stage
    convolutions: tuple[Count, ...] = (2, 2, 2, 2)
    bev_channels: tuple[Width, Width] = (64, 128)  # at the last stage's resolution, and at half of it
    bev_convolutions: tuple[Count, Count] = (5, 5)
    bev_output: Width = 128  # of each of the two
    proposals: Width = 100
    grid: Count = 6  # G
    neighbours: Count = 16  # K
    distances: Annotated[tuple[Count, ...], Field(min_length=1, max_length=4)] = (2, 4)  # Manhattan, in cells
    pooled_channels: Width = 32
    shared: Widths = (256, 256)
    branch: Widths = (256, 256)
    dropout: Share = 0.3

    def __post_init__(self) -> None:
        if len(self.convolutions) != len(self.channels):
            raise ValueError("each stage needs its channels and its number of convolutions")
        if max(self.voxels_in(EXTENT)) > MOST_VOXELS_ON_AN_AXIS:
            raise ValueError("the voxels are too small")
        if max(self.voxel_size[:2]) * self.stride > WIDEST_CELL:
            raise ValueError(f"the last stage's cells are over {WIDEST_CELL:g} m wide; lower voxel_size")

    @property
    def stride(self) -> int:
        """Voxels to a cell of the bird's-eye view."""
        return 1 << len(self.channels) - 1

    def voxels_in(self, extent: tuple[float, float, float]) -> tuple[int, ...]:
        """Rounded up to whole cells, which pair up along x and y."""
        units = (2 * self.stride, 2 * self.stride, self.stride)
        return tuple(
            math.ceil(length / size / unit - 1e-6) * unit
            for length, size, unit in zip(extent, self.voxel_size, units, strict=True)
        )
