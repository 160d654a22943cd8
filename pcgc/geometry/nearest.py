"""Nearest neighbours that every machine agrees on.

A k-d tree may fuse its sums and break ties in any way, so it only proposes. What it proposes is measured again here.
"""

from functools import cached_property

import numpy as np
from pykdtree.kdtree import KDTree

from pcgc.arrays import Floats, Ints

NEAR_TIE = 2.0**-40  # as a share of a squared distance: thousands of times what a tree's rounding can do
_UNDERFLOW = 2.0**-1000  # below this, a square has too few digits for a share
_GROWTH = 3
_OFF_A_LATTICE = 4  # candidates: a voxel beside a surface seldom has more than three that tie
_ON_A_LATTICE = 8  # candidates: the point itself, six that tie, and one that does not
_MOST_WITH_COPIES = 18  # candidates; only copies of a point make more ties than that at all likely
_CHUNK = 1 << 16


def squared_distances(a: Floats, b: Floats) -> Floats:
    """Between rows of x, y and z, with each product and sum rounded in turn."""
    squares = np.square(a - b)
    return squares[..., 0] + squares[..., 1] + squares[..., 2]


class NearestPoints:
    """A search among (N, 3) float64 points, which may have copies."""

    def __init__(self, points: Floats, leaf_size: int = 16) -> None:
        self._points, self._tree = points, KDTree(points, leafsize=leaf_size)

    def rows(self, queries: Floats) -> Ints:
        """Of the point that is nearest to each query, and the first such point if there are several."""
        chunks = np.split(queries, range(_CHUNK, len(queries), _CHUNK))
        return np.concatenate([self._settled(chunk, 0, _OFF_A_LATTICE) for chunk in chunks])

    def neighbour_squares(self, queries: Floats) -> Floats:
        """From some of the points, which are distinct, to the nearest other one."""
        return squared_distances(queries, self._points.take(self._settled(queries, 1, _ON_A_LATTICE), axis=0))

    def rough_squares(self, queries: Floats, skipped: int = 0) -> Floats:
        """To the nearest point after `skipped`, within `NEAR_TIE`. That is exact for small whole numbers."""
        return squared_distances(queries, self._points.take(self._proposed(queries, skipped + 1)[1][:, -1], axis=0))

    def _proposed(self, queries: Floats, count: int) -> tuple[Floats, Ints]:
        squares, rows = self._tree.query(queries, k=count, sqr_dists=True)
        return squares.reshape(-1, count), rows.reshape(-1, count)

    def _settled(self, queries: Floats, skipped: int, count: int) -> Ints:
        """Ask for `count` candidates, and for more wherever the last of them still ties with the first."""
        count = min(count, len(self._points))
        squares, candidates = (each.T[skipped:] for each in self._proposed(queries, count))
        reach, rows = squares[0] * (1 + NEAR_TIE) + _UNDERFLOW, candidates[0].astype(np.int64)
        is_open = (squares[-1] <= reach) & (count < len(self._points))

        tied = np.flatnonzero(~is_open)
        for next_squares, next_rows in zip(squares[1:], candidates[1:], strict=True):
            tied = tied[next_squares[tied] <= reach[tied]]
            asked, old, new = queries.take(tied, axis=0), rows[tied], next_rows[tied]
            to_old, to_new = (squared_distances(asked, self._points.take(each, axis=0)) for each in (old, new))
            rows[tied] = np.where((to_new < to_old) | ((to_new == to_old) & (new < old)), new, old)
        if is_open.any():
            if count >= _MOST_WITH_COPIES and self._without_copies:
                search, firsts = self._without_copies
                rows[is_open] = firsts[search._settled(queries[is_open], skipped, count)]
            else:
                rows[is_open] = self._settled(queries[is_open], skipped, _GROWTH * count)
        return rows

    @cached_property
    def _without_copies(self) -> tuple["NearestPoints", Ints] | None:
        """A search among each point's first copy, and their rows. None if there are no copies."""
        firsts = np.sort(np.unique(self._points, axis=0, return_index=True)[1])
        return (NearestPoints(self._points[firsts]), firsts) if len(firsts) < len(self._points) else None
