"""How closely a cloud's points lie. Large clouds are sampled, in a way that ignores the order of their points."""

import math
from typing import NamedTuple

import numpy as np

from pcgc.arrays import Floats, Ints
from pcgc.geometry.nearest import NEAR_TIE, NearestPoints
from pcgc.geometry.neighbours import CENTRE, OFFSETS
from pcgc.geometry.voxel_table import rows_at, slots_of

_MULTIPLIERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F], np.uint64)
_SPACING_SAMPLE = 50_000
_NEIGHBOUR_SAMPLE = 4000
_SAFE_QUANTILE = 0.487  # of a sample: below the whole cloud's median, by six standard errors


def distinct_rows(points: Floats) -> Ints:
    """A row for each distinct point, shuffled by a hash of that point."""
    hashes = np.zeros(len(points), np.uint64)
    for axis in range(3):
        hashes ^= (points[:, axis] + 0.0).view(np.uint64)  # adding zero turns −0 into 0
        for multiplier in _MULTIPLIERS:
            hashes ^= hashes >> np.uint64(32)
            hashes *= multiplier
    shuffled = np.argsort(hashes)
    hashes = hashes[shuffled]
    return shuffled[np.append(True, hashes[1:] != hashes[:-1])[: len(points)]]


def spacing_of(points: Floats) -> float:
    """The median distance from each distinct point to its nearest neighbour, or a little less; 0 for a lone point."""
    shuffled = distinct_rows(points)
    if len(shuffled) < 2:
        return 0.0
    distinct = points if len(shuffled) == len(points) else points.take(np.sort(shuffled), axis=0)
    search = NearestPoints(distinct, leaf_size=64)
    # In the file's order, one query leaves the next one's part of the tree in the cache.
    sample = points.take(np.sort(shuffled[:_SPACING_SAMPLE]), axis=0)
    share = 0.5 if len(shuffled) <= _SPACING_SAMPLE else _SAFE_QUANTILE
    squares = search.rough_squares(sample, skipped=1)
    median = np.quantile(squares, share, method="lower")
    # Only distances about the median need their last digits, and small whole numbers have them already.
    if median * NEAR_TIE > 0.25 or not np.array_equal(distinct, np.rint(distinct)):
        close = np.flatnonzero(np.isclose(squares, median, rtol=4 * NEAR_TIE, atol=0))
        squares[close] = search.neighbour_squares(sample[close])
    return math.sqrt(np.quantile(squares, share, method="lower"))


class Crowding(NamedTuple):
    neighbours: float  # of 26, on average
    touching: float  # the share of the voxels that meet another face to face


def crowding_of(voxels: Ints) -> Crowding:
    """Of distinct voxels in Morton order."""
    offsets = np.delete(OFFSETS, CENTRE, axis=0)
    sample = voxels[:: -(-len(voxels) // _NEIGHBOUR_SAMPLE) | 1]  # an even stride would favour some octants
    wanted = (sample[:, None] + offsets).reshape(-1, 3)
    found = rows_at(voxels, slots_of(voxels), wanted).reshape(len(sample), -1).T >= 0
    return Crowding(float(found.sum(axis=0).mean()), float(found[abs(offsets).sum(axis=1) == 1].any(axis=0).mean()))
