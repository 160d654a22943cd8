"""Nearest neighbours with their ties, which voxel grids are full of."""

import os
from dataclasses import dataclass

import numpy as np
from pykdtree.kdtree import KDTree
from threadpoolctl import ThreadpoolController

from pcgc.arrays import Floats, Ints

MAX_TIES = 30  # pc_error's limit

# Most points have one or two nearest neighbours, so only those whose every candidate ties are searched again.
_SEARCH_WIDTHS = (3, 9, MAX_TIES)
_CHUNK_POINTS = 1 << 17
_SPACING_SAMPLE = 2000

if hasattr(os, "register_at_fork"):  # a forked child would wait for ever on the OpenMP threads of its parent's searches
    _OPENMP = ThreadpoolController().select(user_api="openmp")
    os.register_at_fork(after_in_child=lambda: _OPENMP.limit(limits=1))


@dataclass(frozen=True)
class Matches:
    """Each query point paired with every target point at its nearest distance."""

    squared_distance: Floats  # one for each query point
    query: Ints  # one for each pair
    target: Ints

    def mean_over_ties(self, values: Floats) -> Floats:
        """Average one value for each pair into one for each query point."""
        return np.bincount(self.query, values) / np.bincount(self.query)


def distinct_points(points: Floats) -> tuple[Ints, Ints]:
    """The row of each point's first copy, and each row's place among those. Sorted, so a file's order is no matter."""
    order: Ints = np.lexsort(points.T[::-1])
    ordered = points.take(order, axis=0)
    is_first = np.concatenate([[True], (ordered[1:] != ordered[:-1]).any(axis=1)])
    places = np.empty_like(order)
    places[order] = np.cumsum(is_first) - 1
    return order[is_first], places


class SearchTree:
    """A k-d tree over distinct float64 points."""

    def __init__(self, points: Floats) -> None:
        self.points = points
        self._tree = KDTree(points)
        # On a grid such as 2 cm, equal distances differ by the rounding of the coordinates.
        self._rounding = 8 * np.spacing(max(points.max(), -points.min()))

    def neighbours(self, queries: Floats, count: int) -> tuple[Floats, Ints]:
        """Return the squared distances and indices of the `count` nearest points, or of all if they are fewer."""
        squared, indices = self._tree.query(queries, k=min(count, len(self.points)), sqr_dists=True)
        return squared.reshape(len(queries), -1), indices.reshape(len(queries), -1)

    def spacing(self) -> float:
        """About the median distance between neighbours; 0 for a lone point."""
        sample = np.ascontiguousarray(self.points[:: len(self.points) // _SPACING_SAMPLE + 1])
        return float(np.sqrt(np.median(self.neighbours(sample, 2)[0][:, -1])))

    def match(self, queries: Floats) -> Matches:
        """Find the points at each query's nearest distance."""
        squared_distance = np.empty(len(queries))
        query_parts, target_parts = [], []
        for start in range(0, len(queries), _CHUNK_POINTS):
            pending = np.arange(start, min(start + _CHUNK_POINTS, len(queries)))
            for width in _SEARCH_WIDTHS:
                squared, indices = self.neighbours(queries[pending], width)
                nearest = squared_distance[pending] = squared[:, 0]
                tied = squared <= (nearest + 2 * self._rounding * np.sqrt(nearest))[:, None]
                may_have_more = tied[:, -1] & (width < min(MAX_TIES, len(self.points)))
                tied[may_have_more] = False
                query_parts.append(pending[np.nonzero(tied)[0]])
                target_parts.append(indices[tied])
                pending = pending[may_have_more]
                if not len(pending):
                    break
        return Matches(squared_distance, np.concatenate(query_parts), np.concatenate(target_parts, dtype=np.intp))
