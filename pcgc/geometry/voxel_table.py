"""A hash table that finds a voxel's row. Voxels are (N, 3) int64, and C-contiguous."""

import numpy as np

from pcgc.arrays import Ints
from pcgc.kernels import export, inline
from pcgc.kernels.arrays import Array1, Array2


def slots_of(voxels: Ints) -> Ints:
    """The table. Of equal voxels, it holds the first."""
    slots = np.zeros(2 << len(voxels).bit_length(), np.int32)
    _fill(voxels, slots)
    return slots


@inline
def row_at(voxels: Ints, slots: Ints, x: int, y: int, z: int) -> int:
    return slots[_slot(voxels, slots, x, y, z)] - 1


@inline
def _slot(voxels: Ints, slots: Ints, x: int, y: int, z: int) -> int:
    """Where that voxel's row is kept, from 1, or else a free slot. A block's voxels share two cache lines."""
    block = ((x >> 2) * 0x2545F4914F6CDD1D + (y >> 2) * 0x1E3779B97F4A7C15 + (z >> 1) * 0x42B2AE3D27D4EB4F) >> 24
    slot = (block ^ (x & 3) << 3 ^ (y & 3) << 1 ^ z & 1) & len(slots) - 1
    while slots[slot]:
        row = slots[slot] - 1
        if voxels[row, 0] == x and voxels[row, 1] == y and voxels[row, 2] == z:
            break
        slot = slot + 37 & len(slots) - 1
    return slot


@export
def _fill(voxels: Array2[np.int64], slots: Array1[np.int32]) -> None:
    for row in range(len(voxels) - 1, -1, -1):
        slots[_slot(voxels, slots, voxels[row, 0], voxels[row, 1], voxels[row, 2])] = row + 1
