"""From voxels to positions, and from those to what an axis can hold. Each works in place, on rows of x, y and z."""

import numpy as np

from pcgc.kernels import export, inline
from pcgc.kernels.memory import Buffer
from pcgc.layout import Triple
from pcgc.passes import is_missing

_LAS_BOUND = 2.0**31
_JUST_BELOW_ONE = 1 - 2.0**-53


@export
def place_voxels(
    values: Buffer[np.float64], scale: float, step: Triple, offset: Triple, decimals: int, single: bool
) -> None:
    """A missing coordinate keeps its value."""
    power = 1.0
    for _ in range(decimals):
        power *= 10
    for row in range(0, len(values), 3):
        for axis in range(3):
            voxel = values[row + axis]
            position = (voxel if scale == 1 else voxel / scale) * step[axis] + offset[axis]
            if decimals:
                position = np.rint(position * power) / power
            values[row + axis] = voxel if is_missing(voxel) else np.float32(position) if single else position


@inline
def _clamped(value: float, least: float, most: float) -> float:
    """NaN stays."""
    return least if value < least else most if value > most else value


@export
def count_steps(values: Buffer[np.float64], axis: int, scale: float, offset: float) -> None:
    """Of a LAS file's frame, in 32 bits."""
    for place in range(axis, len(values), 3):
        values[place] = _clamped(np.rint((values[place] - offset) / scale), -_LAS_BOUND, _LAS_BOUND - 1)


@export
def make_whole(values: Buffer[np.float64], axis: int, size: int, is_signed: bool) -> None:
    """The nearest integers of `size` bytes. A division by the scale may fall just short, and a cast would cut."""
    bound = float(1 << (8 * size - 2)) * (2 if is_signed else 4)
    least, most = -bound if is_signed else 0.0, min(bound - 1, bound * _JUST_BELOW_ONE)
    for place in range(axis, len(values), 3):
        value = values[place]
        values[place] = _clamped(np.rint(value), least, most) if value == value else 0.0
