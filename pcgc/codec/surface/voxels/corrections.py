"""The worst error of a lossy tile, and the voxels to add or remove so that it stays within a bound.

A voxel is named by its address: its skeleton cell's row × 8**depth + its Morton number within that cell.
"""

import math
from typing import NamedTuple

import numpy as np
from pykdtree.kdtree import KDTree

from pcgc.arrays import Bools, Floats, Ints
from pcgc.geometry.morton import OCTANTS, keys_of
from pcgc.geometry.nearest import NearestPoints
from pcgc.geometry.neighbours import OFFSETS
from pcgc.geometry.pyramid import Level
from pcgc.runtime.threads import Workers


def addresses_of(level: Level, skeleton: Level) -> Ints:
    """The rising addresses of a level below the skeleton."""
    if level is skeleton:
        return np.arange(len(skeleton), dtype=np.int64)
    return addresses_of(level.above, skeleton).take(level.slots >> 3) * 8 + (level.slots & 7)


def true_addresses(occupancy: dict[int, Bools], depth: int) -> Ints:
    addresses = np.arange(len(occupancy[depth]), dtype=np.int64)
    for height in range(depth, 0, -1):
        slots = np.flatnonzero(occupancy[height])
        addresses = addresses.take(slots >> 3) * 8 + (slots & 7)
    return addresses


def voxels_at(addresses: Ints, skeleton: Level) -> Ints:
    voxels = skeleton.corners.take(addresses >> 3 * skeleton.height, axis=0)
    voxels += _places_in_cell(skeleton.height).take(addresses & 8**skeleton.height - 1, axis=0)
    return voxels


class Errors(NamedTuple):
    """The distance from each voxel to the other set."""

    true: Floats
    decoded: Floats

    @staticmethod
    def between(true: Ints, decoded: Ints, skeleton: Level, workers: Workers) -> "Errors":
        of_true = workers.meanwhile(lambda: _distances(true, decoded, skeleton))
        return Errors(decoded=_distances(decoded, true, skeleton), true=of_true())

    def mean_squares(self) -> list[float]:
        """Summed as whole numbers, so that every machine finds the same."""
        return [float(np.rint(distances * distances).sum()) / len(distances) for distances in self]


def correct(true: Ints, decoded: Ints, skeleton: Level, bound: float, errors: Errors) -> tuple[Ints, float]:
    """The addresses to toggle so that each set lies within `bound` voxels of the other, and the distance left."""
    kept, (from_true, distances) = decoded, errors
    if distances.max() > bound:
        kept = decoded[distances <= bound]
        # A cell that this empties gets a true voxel, so that the skeleton stays the decoded cloud's own.
        cells, firsts = np.unique(true >> 3 * skeleton.height, return_index=True)
        kept = np.union1d(kept, true[firsts[~np.isin(cells, kept >> 3 * skeleton.height)]])
    worst_kept = float(distances.max(initial=0, where=distances <= bound))

    distances = from_true.copy() if kept is decoded else _distances(true, kept, skeleton)
    while len(far := np.flatnonzero(distances > bound)):
        # One voxel mends its surroundings, so take one from each cell and look again.
        _, firsts, counts = np.unique(true[far] >> 3 * int(bound).bit_length(), return_index=True, return_counts=True)
        added = true[far[firsts + counts // 2]]
        kept = np.concatenate([kept, added])
        distances[far] = np.minimum(distances[far], _nearest(true[far], added, skeleton))
    toggles = decoded[:0] if kept is decoded else np.setxor1d(decoded, kept, assume_unique=True)
    return toggles, max(worst_kept, float(distances.max()))


def _places_in_cell(depth: int) -> Ints:
    return np.sum([OCTANTS[np.arange(8**depth) >> 3 * bit & 7] << bit for bit in range(depth)], axis=0)


def _distances(sources: Ints, targets: Ints, skeleton: Level) -> Floats:
    """From each source to the nearest target. Every cell of the skeleton holds a target."""
    depth, volume = skeleton.height, 8**skeleton.height
    present = np.zeros((len(skeleton) + 1) * volume, bool)  # the last cell is for ABSENT
    present[targets] = True
    distances = np.zeros(len(sources))
    apart = np.flatnonzero(~present.take(sources))

    # Nearly all have a target among their 26 neighbours, so look there first, nearest first.
    for squared_length in (1, 2, 3):
        reached = _places_in_cell(depth) + OFFSETS[(OFFSETS**2).sum(axis=1) == squared_length, None]
        columns = ((reached >> depth) + 1) @ (9, 3, 1)
        numbers = keys_of(reached.reshape(-1, 3) % 2**depth, depth)[0].reshape(columns.shape)
        cells, places = np.divmod(sources.take(apart), volume)
        found = np.zeros(len(apart), bool)
        for column, number in zip(columns, numbers, strict=True):
            neighbours = skeleton.adjacent.take(cells * 27 + column.take(places)).astype(np.int64)
            found |= present.take(neighbours * volume + number.take(places))
        distances[apart[found]] = math.sqrt(squared_length)
        apart = apart[~found]

    if len(apart):
        # A source's own cell holds a target, so its nearest is in a cell whose corner is within two diagonals.
        tree = KDTree(voxels_at(sources[apart], skeleton).astype(np.float64))
        reach = 2 * math.sqrt(3) * (2**depth - 1) + 1  # with room for the tree's rounding
        near = np.isfinite(tree.query(skeleton.corners.astype(np.float64), distance_upper_bound=reach)[0])
        distances[apart] = _nearest(sources[apart], targets[near.take(targets >> 3 * depth)], skeleton)
    return distances


def _nearest(sources: Ints, targets: Ints, skeleton: Level) -> Floats:
    search = NearestPoints(voxels_at(targets, skeleton).astype(np.float64), leaf_size=32)
    return np.sqrt(search.rough_squares(voxels_at(sources, skeleton).astype(np.float64)))
