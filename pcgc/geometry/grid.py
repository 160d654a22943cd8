"""The grid that maps the input's units to voxels and back. Importing it does not load numpy, so `info` starts fast."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pcgc.errors import InputError
from pcgc.limits import MAX_VOXEL_INDEX

if TYPE_CHECKING:
    from pcgc.arrays import Floats, Ints

Triple = tuple[float, float, float]

FLOAT32_SHARE = 1 / 64  # of a voxel: what writing a position as float32 may move it by, on each axis
_CHUNK = 1 << 15


@dataclass(frozen=True)
class Grid:
    """Voxel v stands for the position v / scale × step + offset."""

    step: Triple = (1.0, 1.0, 1.0)
    offset: Triple = (0.0, 0.0, 0.0)
    scale: float = 1.0

    @property
    def voxel_size(self) -> Triple:
        x, y, z = self.step
        return x / self.scale, y / self.scale, z / self.scale

    def voxelise(self, points: Floats) -> tuple[Ints, float]:
        """Each point's voxel, with halves rounded up, and the farthest that any point lies from its voxel."""
        import numpy as np

        voxels = np.empty(points.shape, np.int64)
        worst = 0.0
        for start in range(0, len(points), _CHUNK):
            chunk = np.ascontiguousarray(points[start : start + _CHUNK].T)  # long rows are faster than triples
            with np.errstate(over="ignore"):
                cells = np.floor((chunk - np.c_[list(self.offset)]) / np.c_[list(self.step)] + 0.5)
            if not abs(cells).max() < MAX_VOXEL_INDEX:
                raise InputError(
                    f"a coordinate of {abs(chunk).max():.6g} is too far out for voxels of {min(self.step):.6g}: "
                    "a grid reaches 2^51 voxels from its origin"
                )
            if self.scale != 1:
                cells = np.floor(cells * self.scale + 0.5)
            voxels[start : start + _CHUNK] = cells.T
            misses = (self.positions(cells.T).T - chunk) / max(self.step)  # in voxels, whose squares cannot overflow
            worst = max(worst, float((misses * misses).sum(axis=0).max()))
        return voxels, math.sqrt(worst) * max(self.step)

    def positions(self, voxels: Ints | Floats) -> Floats:
        positions: Floats = voxels / self.scale
        for axis in range(3):
            positions[:, axis] *= self.step[axis]
            positions[:, axis] += self.offset[axis]
        return positions

    def tolerance(self, farthest_voxel: int) -> float:
        """How far a file may move a coordinate: by float32's rounding if that is slight, or else by float64's."""
        if all(size.is_integer() for size in (*self.voxel_size, *self.offset)):
            return 0.0
        farthest = farthest_voxel * max(self.voxel_size) + max(map(abs, self.offset))
        float32_error = farthest * 2.0**-24
        return float32_error if float32_error <= min(self.voxel_size) * FLOAT32_SHARE else 4 * math.ulp(farthest)
