"""Morton order: the order in which an octree visits its voxels."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from pcgc.arrays import Bools, Ints

Number = TypeVar("Number", bound=np.number[Any])

BITS_PER_KEY = 21  # of each axis, in one int64

# Child `i` of a cell lies at OCTANTS[i]; x is the most significant bit.
OCTANTS = np.array([(i >> 2, i >> 1 & 1, i & 1) for i in range(8)], np.int64)

_CHUNK = 1 << 14  # rows that stay in cache
_SPREAD = np.sum([(np.arange(1 << 11, dtype=np.int64) >> bit & 1) << 3 * bit for bit in range(11)], axis=0)


def keys_of(voxels: Ints, bits: int) -> list[Ints]:
    """Interleave coordinates in [0, 2**bits) into as many keys as they need, the least significant first."""
    keys = []
    for start in range(0, max(bits, 1), BITS_PER_KEY):
        key = np.zeros(len(voxels), np.int64)
        for first in range(0, len(voxels), _CHUNK):
            part = key[first : first + _CHUNK]
            for axis in range(3):
                values = voxels[first : first + _CHUNK, axis] >> start
                part |= _SPREAD.take(values & 0x7FF) << 2 - axis
                if bits - start > 11:
                    part |= _SPREAD.take(values >> 11 & 0x3FF) << 35 - axis
        keys.append(key)
    return keys


def run_starts(keys: list[Ints]) -> Bools:
    """Mark each row of sorted keys that differs from the row before it."""
    starts = np.zeros(len(keys[0]), bool)
    starts[:1] = True
    for key in keys:
        starts[1:] |= key[1:] != key[:-1]
    return starts


def ordering(voxels: Ints, corner: Ints | None = None, *, stable: bool = True) -> tuple[Ints, Bools]:
    """The rows of (N, 3) integers in Morton order from `corner`, or their lowest, and which start a run of equals."""
    if len(voxels) == 0:
        return np.empty(0, np.int64), np.empty(0, bool)
    local = voxels - (lowest(voxels) if corner is None else corner)
    bits, row_bits = int(local.max()).bit_length(), len(local).bit_length()
    keys = keys_of(local, bits)
    del local
    if 3 * bits + row_bits < 64:  # numpy sorts numbers several times faster than it finds their order
        tagged = np.sort(keys[0] << row_bits | np.arange(len(voxels)))
        return tagged & (1 << row_bits) - 1, run_starts([tagged >> row_bits])
    order = np.lexsort(keys) if stable or len(keys) > 1 else np.argsort(keys[0])
    return order, run_starts([key[order] for key in keys])


def distinct(voxels: Ints) -> Ints:
    """The distinct rows, in an order that depends only on the set."""
    order, starts = ordering(voxels, stable=False)
    return voxels.take(order[starts], axis=0)


def first_rows(voxels: Ints) -> Ints:
    """Where each distinct row first occurs, rising."""
    order, starts = ordering(voxels)
    return np.sort(order[starts])


def lowest(voxels: NDArray[Number]) -> NDArray[Number]:
    """The minimum of each axis; numpy's `min(axis=0)` is many times slower on three columns."""
    return np.array([voxels[:, axis].min() for axis in range(3)])


def highest(voxels: NDArray[Number]) -> NDArray[Number]:
    """The maximum of each axis."""
    return np.array([voxels[:, axis].max() for axis in range(3)])
