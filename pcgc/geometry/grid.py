"""The grid that maps the input's units to voxels and back. Importing it does not load numpy, so `info` starts fast."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from pcgc.errors import InputError
from pcgc.layout import Triple
from pcgc.limits import LARGEST_LENGTH, MAX_DECIMALS, MAX_VOXEL_INDEX, SMALLEST_LENGTH

if TYPE_CHECKING:
    from pcgc.arrays import Floats, Ints

FLOAT32_SHARE = 1 / 64  # of a voxel: what writing a position as float32 may move it by, on each axis
_CHUNK = 1 << 15


@dataclass(frozen=True)
class Grid:
    """Voxel v stands for the position v / scale × step + offset.

    A length is in the input's units too, or in metres on the ground if the input is in degrees.
    """

    step: Triple = (1.0, 1.0, 1.0)
    offset: Triple = (0.0, 0.0, 0.0)
    scale: float = 1.0
    units: Triple = (1.0, 1.0, 1.0)  # the length of a unit of each axis
    decimals: int = 0  # if any, positions are rounded to them, since 3 × 0.1 is not 0.3
    single: bool = False  # and then to float32

    @property
    def pitch(self) -> Triple:
        """A voxel's sides, in the input's units."""
        x, y, z = self.step
        return x / self.scale, y / self.scale, z / self.scale

    @property
    def voxel_size(self) -> Triple:
        """A voxel's sides, as lengths."""
        x, y, z = (side * unit for side, unit in zip(self.pitch, self.units, strict=True))
        return x, y, z

    @property
    def is_whole(self) -> bool:
        return all(float(size).is_integer() for size in (*self.pitch, *self.offset))

    @property
    def in_range(self) -> bool:
        return (
            0 < self.scale <= 1
            and all(SMALLEST_LENGTH <= size <= LARGEST_LENGTH for size in self.step + self.pitch + self.units)
            and all(abs(offset) <= LARGEST_LENGTH for offset in self.offset)
            and 0 <= self.decimals <= MAX_DECIMALS
        )

    def scaled(self, scale: float) -> Grid:
        """With the voxels scaled once more. Positions then lie between decimals."""
        return replace(self, scale=self.scale * scale, decimals=0, single=False)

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
                lengths = misses / largest * np.c_[list(self.units)]
                worst = max(worst, largest * math.sqrt(np.square(lengths).sum(axis=0).max()))
        return voxels, worst

    def positions(self, voxels: Ints | Floats) -> Floats:
        """A missing coordinate keeps its value."""
        from pcgc.geometry.dequantising import place_voxels

        positions = voxels.astype("f8", order="C")
        place_voxels(positions, self.scale, self.step, self.offset, self.decimals, self.single)
        return positions

    def tolerance(self, farthest_voxel: int, as_float32: bool) -> float:
        """The length by which a file may move a coordinate, as it rounds to float32 or to float64's digits."""
        if self.is_whole or self.decimals:
            return 0.0
        farthest = self._farthest(farthest_voxel)
        return farthest * 2.0**-24 if as_float32 else 4 * math.ulp(farthest)

    def fits_float32(self, farthest_voxel: int) -> bool:
        """Whether rounding to float32 moves the positions by nothing, or by a slight share of a voxel."""
        farthest = self._farthest(farthest_voxel)
        if self.decimals:
            return self.single
        if self.is_whole:
            return farthest <= 2**24
        return 1e-30 < farthest < 1e30 and farthest * 2.0**-24 <= min(self.voxel_size) * FLOAT32_SHARE

    def _farthest(self, farthest_voxel: int) -> float:
        offset = max(abs(offset) * unit for offset, unit in zip(self.offset, self.units, strict=True))
        return max(farthest_voxel, 1) * max(self.voxel_size) + offset
