"""Colours for decoded voxels that keep the error low both ways: a blend of the nearest true ones, in either sense."""

import itertools

import numpy as np

from pcgc.arrays import Floats, Ints
from pcgc.codec.colour.tuning import OWN_WEIGHT
from pcgc.geometry.nearest import NearestPoints
from pcgc.geometry.voxel_table import row_at, slots_of
from pcgc.kernels import export
from pcgc.kernels.arrays import Array1, Array2
from pcgc.runtime.threads import Workers

_REACH = 3  # voxels; beyond it a tree finds the nearest
_CUBE = np.array(sorted(itertools.product(range(-_REACH, _REACH + 1), repeat=3), key=lambda each: np.dot(each, each)))
_OFFSETS = _CUBE[(_CUBE**2).sum(axis=1) <= _REACH**2]
_SQUARES = (_OFFSETS**2).sum(axis=1)


def recoloured(true: Ints, colours: Floats, decoded: Ints, workers: Workers) -> Floats:
    """(M, 3) for the decoded voxels. Voxels at the same distance share alike, as they do in colour PSNR."""
    pushed, pulled = np.zeros((2, len(decoded), 4))  # red, green, blue and their weight

    def transfer(pulling: int) -> None:
        queries, targets = (decoded, true) if pulling else (true, decoded)
        slots, found = slots_of(targets), np.empty(len(_OFFSETS), np.int64)
        _transfer(queries, targets, slots, found, colours, pulled if pulling else pushed, bool(pulling))

    true, decoded = np.ascontiguousarray(true, np.int64), np.ascontiguousarray(decoded, np.int64)
    colours = np.ascontiguousarray(colours, np.float64)
    workers.each_piece(transfer, range(2))
    if (far := np.flatnonzero(pulled[:, 3] == 0)).size:
        nearest = NearestPoints(true.astype(np.float64)).rows(decoded[far].astype(np.float64))
        pulled[far, :3], pulled[far, 3] = colours[nearest], 1
    pushed += OWN_WEIGHT * pulled
    return pushed[:, :3] / pushed[:, 3:]


@export
def _transfer(
    queries: Array2[np.int64],
    targets: Array2[np.int64],
    slots: Array1[np.int32],
    found: Array1[np.int64],
    colours: Array2[np.float64],
    sums: Array2[np.float64],
    pulling: bool,
) -> None:
    for row in range(len(queries)):
        count, x, y, z = 0, queries[row, 0], queries[row, 1], queries[row, 2]
        for rank in range(len(_OFFSETS)):
            if count and _SQUARES[rank] > _SQUARES[rank - 1]:
                break
            found[count] = row_at(targets, slots, x + _OFFSETS[rank, 0], y + _OFFSETS[rank, 1], z + _OFFSETS[rank, 2])
            count += found[count] >= 0
        for place in range(count):
            source, target = (found[place], row) if pulling else (row, found[place])
            for channel in range(3):
                sums[target, channel] += colours[source, channel] / count
            sums[target, 3] += 1 / count
