"""Colours for decoded voxels that keep the error low both ways: a blend of the nearest true ones, in either sense."""

import itertools
from typing import NamedTuple

import numpy as np

from pcgc.arrays import Floats, Ints
from pcgc.codec.colour.tuning import OWN_WEIGHT
from pcgc.geometry import morton
from pcgc.geometry.nearest import NearestPoints
from pcgc.geometry.voxel_table import row_at, slots_of
from pcgc.kernels import export, inline
from pcgc.kernels.arrays import Array1, Array2
from pcgc.kernels.memory import Buffer
from pcgc.runtime.threads import Workers

Voxel = tuple[int, int, int]

_REACH = 3  # voxels; beyond it a tree finds the nearest
_CUBE = np.array(sorted(itertools.product(range(-_REACH, _REACH + 1), repeat=3), key=lambda each: np.dot(each, each)))
_OFFSETS = _CUBE[(_CUBE**2).sum(axis=1) <= _REACH**2]
_SQUARES = (_OFFSETS**2).sum(axis=1)


class _Bricks(NamedTuple):
    """Voxels by their brick of 4³, so that most neighbours are found without a search."""

    places: Array2[np.int64]  # of the bricks
    slots: Array1[np.int32]
    rows: Buffer[np.int32]  # for each voxel of each brick, from 1; a first brick is empty


def recoloured(true: Ints, colours: Ints | Floats, decoded: Ints, workers: Workers) -> Floats:
    """(M, 3) for the decoded voxels. Voxels at the same distance share alike, as they do in colour PSNR."""
    true, decoded = np.ascontiguousarray(true, np.int64), np.ascontiguousarray(decoded, np.int64)
    colours = np.ascontiguousarray(colours, np.float64)
    pushed, pulled = np.zeros((2, len(decoded), 4))  # red, green, blue and their weight

    def transfer(pulling: int) -> None:
        queries, targets, sums = (decoded, true, pulled) if pulling else (true, decoded, pushed)
        _transfer(queries, _bricks_of(targets), np.empty(len(_OFFSETS), np.int64), colours, sums, bool(pulling))

    workers.each_piece(transfer, range(2))
    if (far := np.flatnonzero(pulled[:, 3] == 0)).size:
        nearest = NearestPoints(true.astype(np.float64)).rows(decoded[far].astype(np.float64))
        pulled[far, :3], pulled[far, 3] = colours[nearest], 1
    _blend(pushed, pulled)
    return pushed[:, :3]


def _bricks_of(voxels: Ints) -> _Bricks:
    places = np.empty_like(voxels)
    places = morton.distinct(places[: _list_bricks(voxels, places)])
    bricks = _Bricks(places, slots_of(places), np.zeros(64 * (len(places) + 1), np.int32))
    _fill(voxels, bricks)
    return bricks


@inline
def _voxel(voxels: Buffer[np.int64], row: int) -> Voxel:
    return voxels[3 * row], voxels[3 * row + 1], voxels[3 * row + 2]


@inline
def _brick(voxel: Voxel) -> Voxel:
    return voxel[0] >> 2, voxel[1] >> 2, voxel[2] >> 2


@inline
def _differ(a: Voxel, b: Voxel) -> bool:
    return (a[0] ^ b[0]) | (a[1] ^ b[1]) | (a[2] ^ b[2]) != 0


@inline
def _start(bricks: _Bricks, brick: Voxel) -> int:
    return 64 * (row_at(bricks.places, bricks.slots, brick[0], brick[1], brick[2]) + 1)


@inline
def _within(voxel: Voxel) -> int:
    return (voxel[0] & 3) << 4 | (voxel[1] & 3) << 2 | voxel[2] & 3


@export
def _list_bricks(voxels: Buffer[np.int64], places: Buffer[np.int64]) -> int:
    """Each at least once. Gives their count."""
    count = 0
    for row in range(len(voxels) // 3):
        brick = _brick(_voxel(voxels, row))
        places[3 * count], places[3 * count + 1], places[3 * count + 2] = brick
        count += row == 0 or _differ(brick, _brick(_voxel(voxels, row - 1)))
    return count


@export
def _fill(voxels: Buffer[np.int64], bricks: _Bricks) -> None:
    for row in range(len(voxels) // 3 - 1, -1, -1):
        voxel = _voxel(voxels, row)
        bricks.rows[_start(bricks, _brick(voxel)) + _within(voxel)] = row + 1


@export
def _transfer(
    queries: Buffer[np.int64],
    bricks: _Bricks,
    found: Buffer[np.int64],
    colours: Buffer[np.float64],
    sums: Buffer[np.float64],
    pulling: bool,
) -> None:
    for row in range(len(queries) // 3):
        query, count = _voxel(queries, row), 0
        own = _start(bricks, _brick(query))
        for rank in range(len(_OFFSETS)):
            if count and _SQUARES[rank] > _SQUARES[rank - 1]:
                break
            voxel = query[0] + _OFFSETS[rank, 0], query[1] + _OFFSETS[rank, 1], query[2] + _OFFSETS[rank, 2]
            start = _start(bricks, _brick(voxel)) if _differ(_brick(voxel), _brick(query)) else own
            found[count] = bricks.rows[start + _within(voxel)] - 1
            count += found[count] >= 0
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
