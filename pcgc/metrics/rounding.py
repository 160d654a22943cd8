"""Tell the rounding of floats from a codec's loss.

KITTI stores millimetres as float32. A codec that keeps every millimetre gives 1.234 for the file's 1.23399997, and
that scores 175 dB: a figure about float32, which would bend any curve that it entered.
"""

from dataclasses import dataclass

import numpy as np

from pcgc.arrays import Floats

_FLOAT32_STEP = 2.0**-23  # between neighbouring values, as a share of their size
_STEPS = 4  # three axes, each rounded once or twice by whatever wrote the file
_VOXEL_SHARE = 1 / 4  # a grid that loses anything moves some point by a third of a voxel or more
_BODY = 0.99  # of the points; strays say nothing about the precision of the rest


@dataclass(frozen=True)
class Rounding:
    """What rounding can do to one cloud, as distances."""

    farthest: float  # that float32 could have moved a point, had the cloud passed through it
    resolution: float  # that float32 has across the cloud; 0 if it holds whole numbers, or more than float32 can

    def explains(self, hausdorff: float, voxel_size: float) -> bool:
        """Whether the points lay on the codec's grid but for rounding, or the grid is finer than their floats."""
        return hausdorff <= max(min(self.farthest, _VOXEL_SHARE * voxel_size), self.resolution)


def rounding_of(points: Floats) -> Rounding:
    with np.errstate(over="ignore"):
        is_rounded = np.array_equal(points, points.astype(np.float32)) and not np.array_equal(points, np.rint(points))
    low, high = np.quantile(points, [1 - _BODY, _BODY], axis=0)
    resolution = _FLOAT32_STEP * float((high - low).max()) if is_rounded else 0.0
    return Rounding(_STEPS * _FLOAT32_STEP * float(abs(points).max()), resolution)
