"""Neighbour tables. A child's neighbours are children of its parent's neighbours, so nothing is hashed or sorted."""

import functools
import itertools

import numpy as np

from pcgc.arrays import Ints
from pcgc.geometry.morton import OCTANTS

ABSENT = -1  # as an index, the zero row that is appended to a level's features
OFFSETS = np.array(list(itertools.product((-1, 0, 1), repeat=3)))
CENTRE = 13
REACH = 31  # cells along one axis, for `nearest_children`; part of the format, and short enough to rank by a table

_CHUNK = 2048  # rows that stay in cache
# A code has 7 bits for each axis. The difference of two codes, plus 64 on each axis, is a place in `_offset_ranking`:
# a candidate is never more than 2 × REACH + 1 cells away.
_CODE_PLACES, _CODE_MASK = (1 << 14, 1 << 7, 1), (1 << 21) - 1
_CODE_ORIGIN = 64 * sum(_CODE_PLACES)
_TARGETS = OCTANTS[:, None] + OFFSETS  # (8, 27, 3), in children, from the parent's corner
# For each child and offset: 8 × the parent's neighbour that holds that cell + its octant there.
BLOCK_COLUMNS = (((_TARGETS >> 1) + 1) @ (9, 3, 1) * 8 + (_TARGETS & 1) @ (4, 2, 1)).ravel()


def isolated(count: int) -> Ints:
    """The table of cells that have no neighbours but themselves."""
    table = np.full((count, 27), ABSENT, np.int32)
    table[:, CENTRE] = np.arange(count)
    return table


def adjacent_children(parent_table: Ints, siblings: Ints) -> Ints:
    """The children's 3³ neighbourhoods, from the parents' and the (parents, 8) rows of their children."""
    padded = np.concatenate([siblings, np.full((1, 8), ABSENT, np.int32)])
    table = np.empty((np.count_nonzero(siblings != ABSENT), 27), np.int32)
    done = 0
    for start in range(0, len(siblings), _CHUNK):
        chunk = slice(start, start + _CHUNK)
        blocks = padded.take(parent_table[chunk], axis=0).reshape(-1, 27 * 8)
        slots = np.flatnonzero(siblings[chunk] != ABSENT)
        table[done : done + len(slots)] = blocks.take(BLOCK_COLUMNS, axis=1).reshape(-1, 27).take(slots, axis=0)
        done += len(slots)
    return table


def nearest_children(parent_table: Ints, parents: Ints, cells: Ints) -> Ints:
    """For each child, the nearest candidate with each pattern of signs in its offset.

    Candidates are the children of the parent's neighbours, up to REACH away on every axis; ties go to the lower row.
    Where a cell is adjacent, it is the one found, so this widens the 3³ neighbourhood for sparse clouds.
    """
    counts = np.append(np.bincount(parents), 0)  # ABSENT has no children
    firsts = np.cumsum(counts) - counts
    codes = (cells & _CODE_MASK) @ _CODE_PLACES
    ranking = _offset_ranking()
    table = np.empty((len(cells), 27), np.int32)
    for start in range(0, len(cells), _CHUNK):
        parent_neighbours = parent_table.take(parents[start : start + _CHUNK], axis=0)
        sizes = counts.take(parent_neighbours)
        rows = np.repeat(np.arange(len(parent_neighbours)), sizes.sum(axis=1))
        ends = np.cumsum(sizes)
        candidates = np.repeat(firsts.take(parent_neighbours).ravel() + sizes.ravel() - ends, sizes.ravel())
        candidates += np.arange(ends[-1])
        offsets = codes.take(candidates) - codes[start:].take(rows) + _CODE_ORIGIN & _CODE_MASK
        ranks = ranking.take(offsets).astype(np.int64)
        best = np.full((len(parent_neighbours), 28), 1 << 62)
        np.minimum.at(best.ravel(), rows * 28 + (ranks & 31), ranks << 32 | candidates)
        best = best[:, :27]
        table[start : start + _CHUNK] = np.where(best == 1 << 62, ABSENT, best & 0xFFFFFFFF)
    return table


@functools.cache
def _offset_ranking() -> Ints:
    """For each offset in [-64, 64)³: 32 × its squared length + its column, where column 27 is out of reach."""
    axis = np.arange(-64, 64, dtype=np.int32)
    ranking = np.full((128, 128, 128), 27, np.int32)
    near = slice(64 - REACH, 65 + REACH)
    x, y, z = np.ix_(axis[near], axis[near], axis[near])
    ranking[near, near, near] = (x * x + y * y + z * z) * 32 + 9 * np.sign(x) + 3 * np.sign(y) + np.sign(z) + CENTRE
    return ranking.ravel()
