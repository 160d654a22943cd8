"""Morton order: the order in which an octree visits its voxels."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from pcgc.arrays import Bools, Ints
from pcgc.kernels import export, inline
from pcgc.kernels.memory import Buffer

Number = TypeVar("Number", bound=np.number[Any])

BITS_PER_KEY = 21  # of each axis, in one int64

# Child `i` of a cell lies at OCTANTS[i]; x is the most significant bit.
OCTANTS = np.array([(i >> 2, i >> 1 & 1, i & 1) for i in range(8)], np.int64)

_ROWS_AS_ONE = 512  # numpy reduces long rows many times faster than triples


def keys_of(voxels: Ints, bits: int, corner: Ints | tuple[int, ...] = (0, 0, 0)) -> list[Ints]:
    """Interleave offsets from `corner`, in [0, 2**bits), into as many keys as they need, the lowest first."""
    voxels, keys = np.ascontiguousarray(voxels, np.int64), []
    for start in range(0, max(bits, 1), BITS_PER_KEY):
        keys.append(np.empty(len(voxels), np.int64))
        _interleave(voxels, tuple(map(int, corner)), start, keys[-1])
    return keys


@inline
def _spread(value: int) -> int:
    """The low 21 bits, each followed by two zeros."""
    value &= (1 << BITS_PER_KEY) - 1
    value = (value | value << 32) & 0x001F00000000FFFF
    value = (value | value << 16) & 0x001F0000FF0000FF
    value = (value | value << 8) & 0x100F00F00F00F00F
    value = (value | value << 4) & 0x10C30C30C30C30C3
    return (value | value << 2) & 0x1249249249249249


@export
def _interleave(voxels: Buffer[np.int64], corner: tuple[int, int, int], start: int, keys: Buffer[np.int64]) -> None:
    for row in range(len(keys)):
        x, y, z = voxels[3 * row] - corner[0], voxels[3 * row + 1] - corner[1], voxels[3 * row + 2] - corner[2]
        keys[row] = _spread(x >> start) << 2 | _spread(y >> start) << 1 | _spread(z >> start)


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
    corner = lowest(voxels) if corner is None else corner
    bits, row_bits = int((highest(voxels) - corner).max()).bit_length(), len(voxels).bit_length()
    keys = keys_of(voxels, bits, corner)
    if 3 * bits + row_bits < 64:  # numpy sorts numbers several times faster than it finds their order
        tagged, order = keys[0], np.arange(len(voxels), dtype=np.int64)
        tagged <<= row_bits
        tagged |= order
        tagged.sort()
        np.bitwise_and(tagged, (1 << row_bits) - 1, out=order)
        tagged >>= row_bits
        return order, run_starts([tagged])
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
    """The minimum of each axis."""
    return _of_each_axis(np.minimum, voxels)


def highest(voxels: NDArray[Number]) -> NDArray[Number]:
    """The maximum of each axis."""
    return _of_each_axis(np.maximum, voxels)


def _of_each_axis(extreme: np.ufunc, voxels: NDArray[Number]) -> NDArray[Number]:
    if (whole := len(voxels) - len(voxels) % _ROWS_AS_ONE) and voxels.flags.c_contiguous:
        folded = extreme.reduce(voxels[:whole].reshape(whole // _ROWS_AS_ONE, -1))
        voxels = np.concatenate([folded.reshape(_ROWS_AS_ONE, -1), voxels[whole:]])
    return np.array([extreme.reduce(voxels[:, axis]) for axis in range(3)])
