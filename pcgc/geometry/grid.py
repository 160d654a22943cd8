"""The grid that maps the input's units to voxels and back. Importing it does not load numpy, so `info` starts fast."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pcgc.errors import InputError
from pcgc.limits import LARGEST_LENGTH, MAX_VOXEL_INDEX, SMALLEST_LENGTH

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

    @property
    def in_range(self) -> bool:
        sized = 0 < self.scale <= 1 and all(
            SMALLEST_LENGTH <= size <= LARGEST_LENGTH for size in self.step + self.voxel_size
        )
        return sized and all(abs(offset) <= LARGEST_LENGTH for offset in self.offset)

    def voxelise(self, points: Floats) -> tuple[Ints, float]:
        """Each point's voxel, with halves rounded up, and the farthest that any point lies from its voxel."""
        import numpy as np

        if not self.in_range:
            raise InputError(
                f"voxels and offsets must measure from {SMALLEST_LENGTH:g} to {LARGEST_LENGTH:g}; rescale the cloud"
            )
        voxels = np.empty(points.shape, np.int64)
        worst = 0.0
        for start in range(0, len(points), _CHUNK):
            chunk = np.ascontiguousarray(points[start : start + _CHUNK].T)  # long rows are faster than triples
            with np.errstate(over="ignore"):
                cells = np.floor((chunk - np.c_[list(self.offset)]) / np.c_[list(self.step)] + 0.5)
            if not abs(cells).max() < MAX_VOXEL_INDEX:
                raise InputError(
                    f"a coordinate of {abs(chunk).max():.6g} is too far out for voxels of {min(self.step):.6g}: "
                    "a grid reaches 2^51 voxels from its origin; remove strays, or choose a larger --voxel-size"
                )
            if self.scale != 1:
                cells = np.floor(cells * self.scale + 0.5)
            voxels[start : start + _CHUNK] = cells.T
            misses = abs(self.positions(cells.T).T - chunk)
            if largest := float(misses.max()):  # scaled, so that the squares cannot underflow
                worst = max(worst, largest * math.sqrt(np.square(misses / largest).sum(axis=0).max()))
        return voxels, worst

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
        farthest = self._farthest(farthest_voxel)
        return farthest * 2.0**-24 if self.fits_float32(farthest_voxel) else 4 * math.ulp(farthest)

    def fits_float32(self, farthest_voxel: int) -> bool:
        farthest = self._farthest(farthest_voxel)
        return 1e-30 < farthest < 1e30 and farthest * 2.0**-24 <= min(self.voxel_size) * FLOAT32_SHARE

    def _farthest(self, farthest_voxel: int) -> float:
        return max(farthest_voxel, 1) * max(self.voxel_size) + max(map(abs, self.offset))
