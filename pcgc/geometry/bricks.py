"""Finds the voxels around a voxel. They are kept by their brick of 4³, so most need no search.

It suits dense voxels, since a brick takes 256 bytes. Voxels are (N, 3) int64, and C-contiguous.
"""

import itertools
from typing import NamedTuple

import numpy as np

from pcgc.arrays import Ints
from pcgc.geometry import morton
from pcgc.geometry.voxel_table import row_at, slots_of
from pcgc.kernels import export, inline
from pcgc.kernels.arrays import Array1, Array2
from pcgc.kernels.memory import Buffer

Voxel = tuple[int, int, int]

_REACH = 3
_CUBE = np.array(sorted(itertools.product(range(-_REACH, _REACH + 1), repeat=3), key=lambda each: np.dot(each, each)))
BALL = _CUBE[(_CUBE**2).sum(axis=1) <= _REACH**2]  # offsets, by rising distance and then with x slowest
SQUARES = (BALL**2).sum(axis=1)


class Bricks(NamedTuple):
    places: Array2[np.int64]
    slots: Array1[np.int32]
    rows: Buffer[np.int32]  # for each voxel of each brick, from 1, after an empty brick


def bricks_of(voxels: Ints) -> Bricks:
    """Of equal voxels, they hold the first."""
    places = np.empty_like(voxels)
    places = morton.distinct(places[: _list_bricks(voxels, places)])
    bricks = Bricks(places, slots_of(places), np.zeros(64 * (len(places) + 1), np.int32))
    _fill(voxels, bricks)
    return bricks


def nearest_rows(bricks: Bricks, queries: Ints) -> Ints:
    """The first of each query's nearest voxels, or −1 if the ball around it has none."""
    rows = np.empty(len(queries), np.int64)
    _find_first(bricks, queries, np.empty(len(BALL), np.int64), rows)
    return rows


@inline
def voxel_at(voxels: Buffer[np.int64], row: int) -> Voxel:
    return voxels[3 * row], voxels[3 * row + 1], voxels[3 * row + 2]


@inline
def home_of(bricks: Bricks, voxel: Voxel) -> int:
    """Where its brick's rows begin."""
    return 64 * (row_at(bricks.places, bricks.slots, voxel[0] >> 2, voxel[1] >> 2, voxel[2] >> 2) + 1)


@inline
def row_beside(bricks: Bricks, voxel: Voxel, home: int, rank: int) -> int:
    """Of the voxel at that offset of the ball, or −1."""
    other = voxel[0] + BALL[rank, 0], voxel[1] + BALL[rank, 1], voxel[2] + BALL[rank, 2]
    return int(bricks.rows[(home if _share_a_brick(voxel, other) else home_of(bricks, other)) + _within(other)] - 1)


@inline
def find_nearest(bricks: Bricks, voxel: Voxel, found: Buffer[np.int64]) -> int:
    """The rows of all at the least distance within the ball, and their count."""
    home, count = home_of(bricks, voxel), 0
    for rank in range(len(BALL)):
        if count and SQUARES[rank] > SQUARES[rank - 1]:
            break
        found[count] = row_beside(bricks, voxel, home, rank)
        count += found[count] >= 0
    return count


@inline
def _share_a_brick(a: Voxel, b: Voxel) -> bool:
    return ((a[0] ^ b[0]) | (a[1] ^ b[1]) | (a[2] ^ b[2])) >> 2 == 0


@inline
def _within(voxel: Voxel) -> int:
    return (voxel[0] & 3) << 4 | (voxel[1] & 3) << 2 | voxel[2] & 3


@export
def _list_bricks(voxels: Buffer[np.int64], places: Buffer[np.int64]) -> int:
    """Each at least once. Gives their count."""
    count = 0
    for row in range(len(voxels) // 3):
        for axis in range(3):
            places[3 * count + axis] = voxels[3 * row + axis] >> 2
        count += row == 0 or not _share_a_brick(voxel_at(voxels, row), voxel_at(voxels, row - 1))
    return count


@export
def _fill(voxels: Buffer[np.int64], bricks: Bricks) -> None:
    for row in range(len(voxels) // 3 - 1, -1, -1):
        voxel = voxel_at(voxels, row)
        bricks.rows[home_of(bricks, voxel) + _within(voxel)] = row + 1


@export
def _find_first(bricks: Bricks, queries: Buffer[np.int64], found: Buffer[np.int64], rows: Buffer[np.int64]) -> None:
    for at in range(len(rows)):
        count = find_nearest(bricks, voxel_at(queries, at), found)
        rows[at] = found[0] if count else -1
        for place in range(1, count):
            rows[at] = min(rows[at], found[place])
