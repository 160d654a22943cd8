"""How a file of each format holds a stream's positions.

It follows from the stream's grid alone, so a region's points are written just as they are in the full output.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pcgc.arrays import Floats
from pcgc.io import LasFrame
from pcgc.stream.container import Stream


@dataclass(frozen=True)
class Rounding:
    stream: Stream
    suffix: str  # in lower case
    lod: int

    def __call__(self, points: Floats) -> Floats:
        """The coordinates that a reader of the file will see."""
        stream = self.stream
        if las := self.las_frame:
            return np.rint((points - las.offset) / las.scale) * las.scale + las.offset
        reach = stream.reach + 2**self.lod - 1
        if self.suffix == ".npy" or (stream.exact and not self.lod) or stream.grid.tolerance(reach) == 0:
            return points
        if self.suffix == ".xyz":
            return points.round(math.ceil(-math.log10(stream.grid.tolerance(reach))))
        return points.astype(np.float32).astype(np.float64) if stream.grid.fits_float32(reach) else points

    @cached_property
    def las_frame(self) -> LasFrame | None:
        """For LAS and LAZ: the input's own frame, or else the stream's grid."""
        stream, grid = self.stream, self.stream.grid
        if self.suffix not in (".las", ".laz"):
            return None
        if stream.las:
            return stream.las
        halves = 2 if self.lod else 1  # centres lie between voxels
        near = not stream.tiles or stream.reach * halves + 2 ** (self.lod + 1) < 2**31
        origin = (
            np.zeros(3) if near else np.mean([tile.voxel_box(stream.cube_size) for tile in stream.tiles], axis=(0, 1))
        )
        x, y, z = (size / halves for size in grid.voxel_size)
        return LasFrame((x, y, z), tuple(grid.positions(np.floor(origin)[None])[0].tolist()))
