"""Colours for decoded voxels that keep the error low both ways: a blend of the nearest true ones, in either sense."""

import numpy as np

from pcgc.arrays import Floats, Ints
from pcgc.codec.colour.tuning import OWN_WEIGHT
from pcgc.geometry.bricks import BALL, Bricks, bricks_of, find_nearest, voxel_at
from pcgc.geometry.nearest import NearestPoints
from pcgc.kernels import export
from pcgc.kernels.memory import Buffer
from pcgc.runtime.threads import Workers


def recoloured(true: Ints, colours: Ints | Floats, decoded: Ints, workers: Workers) -> Floats:
    """(M, 3) for the decoded voxels. Voxels at the same distance share alike, as they do in colour PSNR."""
    true, decoded = np.ascontiguousarray(true, np.int64), np.ascontiguousarray(decoded, np.int64)
    colours = np.ascontiguousarray(colours, np.float64)
    pushed, pulled = np.zeros((2, len(decoded), 4))  # red, green, blue and their weight

    def transfer(pulling: int) -> None:
        queries, targets, sums = (decoded, true, pulled) if pulling else (true, decoded, pushed)
        _transfer(queries, bricks_of(targets), np.empty(len(BALL), np.int64), colours, sums, bool(pulling))

    workers.each_piece(transfer, range(2))
    if (far := np.flatnonzero(pulled[:, 3] == 0)).size:
        nearest = NearestPoints(true.astype(np.float64)).rows(decoded[far].astype(np.float64))
        pulled[far, :3], pulled[far, 3] = colours[nearest], 1
    _blend(pushed, pulled)
    return pushed[:, :3]


@export
def _transfer(
    queries: Buffer[np.int64],
    bricks: Bricks,
    found: Buffer[np.int64],
    colours: Buffer[np.float64],
    sums: Buffer[np.float64],
    pulling: bool,
) -> None:
    for row in range(len(queries) // 3):
        count = find_nearest(bricks, voxel_at(queries, row), found)
        for place in range(count):
            source, target = (found[place], row) if pulling else (row, found[place])
            for channel in range(3):
                sums[4 * target + channel] += colours[3 * source + channel] / count
            sums[4 * target + 3] += 1 / count


@export
def _blend(pushed: Buffer[np.float64], pulled: Buffer[np.float64]) -> None:
    for at in range(0, len(pushed), 4):
        weight = pushed[at + 3] + OWN_WEIGHT * pulled[at + 3]
        for channel in range(at, at + 3):
            pushed[channel] = (pushed[channel] + OWN_WEIGHT * pulled[channel]) / weight
