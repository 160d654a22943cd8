"""The skeleton cells that a surface only grazes, which the encoder leaves out.

The synthesis takes every cell for a sign that the surface passes through it. Noise, or a thick capture, puts a few
voxels into cells beside the surface. Those cost bits, and bend the surface towards themselves.
"""

import math

import numpy as np

from pcgc.arrays import Ints
from pcgc.geometry import morton
from pcgc.geometry.nearest import NearestPoints

_THINNING = 16  # so few of a tile's voxels already show that nearly all pruned ones lie near it


def prune(voxels: Ints, depth: int, most: int) -> tuple[Ints, Ints]:
    """The voxels that stay, and those of the cells that have at most `most`.

    Such a cell goes only if it shares a face with a fuller one, so that stray points and sparse parts stay.
    """
    cells = voxels >> depth
    order, starts = morton.ordering(cells)
    counts = np.diff(np.flatnonzero(starts), append=len(voxels))
    places, grazed = cells.take(order[starts], axis=0).astype(np.float64), counts <= most
    if grazed.all() or not grazed.any():
        return voxels, voxels[:0]
    grazed[grazed] = NearestPoints(places[~grazed]).rough_squares(places[grazed]) == 1
    stays = np.ones(len(voxels), bool)
    stays[order[grazed.repeat(counts)]] = False
    return voxels.compress(stays, axis=0), voxels.compress(~stays, axis=0)


def worst_error(pruned: Ints, decoded: Ints, error: float) -> float:
    """The larger of `error` and the distance from any pruned voxel to the decoded ones."""
    far = pruned.astype(np.float64)
    for stride in (_THINNING, 1):
        if not len(far):
            return error
        squares = NearestPoints(decoded[::stride].astype(np.float64)).rough_squares(far)
        far = far[np.sqrt(squares) > error]
    return max(error, math.sqrt(squares.max()))
