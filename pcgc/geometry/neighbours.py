"""Neighbour tables. A child's neighbours are children of its parent's neighbours, so nothing is hashed or sorted."""

import itertools

import numpy as np

from pcgc.arrays import Ints
from pcgc.geometry.morton import OCTANTS
from pcgc.kernels import export
from pcgc.kernels.arrays import Array2
from pcgc.kernels.memory import Buffer

ABSENT = -1  # as an index, the zero row that is appended to a level's features
OFFSETS = np.array(list(itertools.product((-1, 0, 1), repeat=3)))
CENTRE = 13
REACH = 31  # cells along one axis, for `nearest_children`; part of the format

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
    table = np.empty((np.count_nonzero(siblings != ABSENT), 27), np.int32)
    _find_adjacent(parent_table, siblings, np.empty(27 * 8, np.int32), table)
    return table


def nearest_children(parent_table: Ints, parents: Ints, cells: Ints) -> Ints:
    """For each child, the nearest candidate with each pattern of signs in its offset.

    Candidates are the children of the parent's neighbours, up to REACH away on every axis; ties go to the lower row.
    Where a cell is adjacent, it is the one found, so this widens the 3³ neighbourhood for sparse clouds.
    """
    firsts = np.searchsorted(parents, np.arange(len(parent_table) + 1)).astype(np.int64, copy=False)
    table = np.full((len(cells), 27), ABSENT, np.int32)
    _find_nearest(parent_table, firsts, cells, np.empty(27, np.int64), table)
    return table


@export
def _find_adjacent(
    parent_table: Buffer[np.int32], siblings: Buffer[np.int32], block: Buffer[np.int32], table: Buffer[np.int32]
) -> None:
    """`block` is room for the children of a parent's neighbours."""
    for parent in range(len(siblings) // 8):
        for column in range(27):
            neighbour = parent_table[27 * parent + column]
            for octant in range(8):  # ABSENT has every bit set
                block[8 * column + octant] = siblings[8 * max(neighbour, 0) + octant] | neighbour >> 31
        for octant in range(8):
            row = siblings[8 * parent + octant]
            if row != ABSENT:
                for column in range(27):
                    table[27 * row + column] = block[BLOCK_COLUMNS[27 * octant + column]]


@export
def _find_nearest(
    parent_table: Array2[np.int32],
    firsts: Buffer[np.int64],
    cells: Array2[np.int64],
    best: Buffer[np.int64],
    table: Array2[np.int32],
) -> None:
    """`firsts` has the row of each parent's first child. `best` is room for a rank in each column."""
    for parent in range(len(parent_table)):
        for row in range(firsts[parent], firsts[parent + 1]):
            for column in range(27):
                best[column] = 1 << 62
            for neighbour in parent_table[parent]:
                if neighbour == ABSENT:
                    continue
                for other in range(firsts[neighbour], firsts[neighbour + 1]):
                    column = square = farthest = 0
                    for axis in range(3):
                        offset = cells[other, axis] - cells[row, axis]
                        column = 3 * column + (offset > 0) + (offset >= 0)
                        square, farthest = square + offset * offset, max(farthest, abs(offset))
                    rank = square << 32 | other
                    if farthest <= REACH and rank < best[column]:
                        best[column], table[row, column] = rank, other
