"""The worst error of a lossy tile, and the voxels to add or remove so that it stays within a bound."""

import functools
import math
from typing import NamedTuple

import numpy as np

from pcgc.arrays import Ints
from pcgc.codec.surface.voxels.addresses import marked, place_in_cell
from pcgc.geometry.morton import OCTANTS
from pcgc.geometry.neighbours import ABSENT, CENTRE
from pcgc.geometry.pyramid import Level
from pcgc.geometry.voxel_table import row_at, slots_of
from pcgc.kernels import export
from pcgc.kernels.arrays import Array1, Array2
from pcgc.kernels.memory import Buffer
from pcgc.runtime.threads import Workers

_SPREAD = OCTANTS @ (64, 8, 1)  # what an offset of up to 7 along z adds to an address


class Errors(NamedTuple):
    """The squared distance from each voxel to the other set."""

    true: Ints
    decoded: Ints

    @staticmethod
    def between(true: Ints, decoded: Ints, skeleton: Level, workers: Workers) -> "Errors":
        of_true = workers.meanwhile(lambda: _squared_distances(true, decoded, skeleton))
        return Errors(decoded=_squared_distances(decoded, true, skeleton), true=of_true())

    def mean_squares(self) -> list[float]:
        return [int(squares.sum(dtype=np.int64)) / len(squares) for squares in self]


def correct(true: Ints, decoded: Ints, skeleton: Level, bound: float, errors: Errors) -> tuple[Ints, float]:
    """The addresses to toggle so that each set lies within `bound` voxels of the other, and the distance left."""
    kept, (from_true, squares) = decoded, errors
    most = int(np.count_nonzero(np.sqrt(np.arange(256)) <= bound)) - 1  # of the squares within the bound
    if squares.max() > most:
        kept, squares = decoded[squares <= most], squares[squares <= most]
        # A cell that this empties gets a true voxel, so that the skeleton stays the decoded cloud's own.
        cells, firsts = np.unique(true >> 3 * skeleton.height, return_index=True)
        kept = np.union1d(kept, true[firsts[~np.isin(cells, kept >> 3 * skeleton.height)]])
    worst_kept = squares.max(initial=0)

    squares = from_true.copy() if kept is decoded else _squared_distances(true, kept, skeleton)
    while len(far := np.flatnonzero(squares > most)):
        # One voxel mends its surroundings, so take one from each cell and look again.
        _, firsts, counts = np.unique(true[far] >> 3 * int(bound).bit_length(), return_index=True, return_counts=True)
        kept = np.concatenate([kept, true[far[firsts + counts // 2]]])
        squares[far] = _squared_distances(true[far], kept, skeleton)
    toggles = decoded[:0] if kept is decoded else np.setxor1d(decoded, kept, assume_unique=True)
    return toggles, math.sqrt(max(worst_kept, squares.max()))


def _squared_distances(sources: Ints, targets: Ints, skeleton: Level) -> Ints:
    """From each source to the nearest target. Every cell of the skeleton holds a target, so a byte holds the square."""
    depth, squares = skeleton.height, np.zeros(len(sources), np.uint8)
    cells = skeleton.corners >> depth
    around = _Skeleton(depth, cells, slots_of(cells), skeleton.adjacent)
    _search(sources, marked(targets, skeleton).view(np.uint8), around, _nearest_first(depth), squares)
    return squares


@functools.cache
def _nearest_first(depth: int) -> Ints:
    """(N, 3): the offsets that are no longer than a cell's diagonal."""
    longest = 3 * (2**depth - 1) ** 2
    reach = math.isqrt(longest)
    offsets = np.indices((2 * reach + 1,) * 3).reshape(3, -1).T - reach
    squares = (offsets**2).sum(axis=1)
    return offsets[np.argsort(squares)[1 : np.count_nonzero(squares <= longest)]].astype(np.int8, order="C")


class _Skeleton(NamedTuple):
    depth: int
    cells: Array2[np.int64]
    slots: Array1[np.int32]  # of their hash table
    adjacent: Buffer[np.int32]


@export
def _search(
    sources: Buffer[np.int64],
    is_target: Buffer[np.uint8],
    skeleton: _Skeleton,
    offsets: Buffer[np.int8],
    squares: Buffer[np.uint8],
) -> None:
    depth, cells, within = skeleton.depth, skeleton.cells, (1 << skeleton.depth) - 1
    for row in range(len(sources)):
        source = sources[row]
        if is_target[source]:
            continue
        own = source >> (3 * depth)
        start = place_in_cell(source, depth, 0), place_in_cell(source, depth, 1), place_in_cell(source, depth, 2)
        for at in range(0, len(offsets), 3):
            x, y, z = start[0] + offsets[at], start[1] + offsets[at + 1], start[2] + offsets[at + 2]
            i, j, k = x >> depth, y >> depth, z >> depth
            if max(abs(i), abs(j), abs(k)) <= 1:
                cell = skeleton.adjacent[27 * own + 9 * i + 3 * j + k + CENTRE]
            else:
                cell = row_at(cells, skeleton.slots, cells[own, 0] + i, cells[own, 1] + j, cells[own, 2] + k)
            number = _SPREAD[x & within] << 2 | _SPREAD[y & within] << 1 | _SPREAD[z & within]
            if cell != ABSENT and is_target[cell << (3 * depth) | number]:
                squares[row] = offsets[at] ** 2 + offsets[at + 1] ** 2 + offsets[at + 2] ** 2
                break
