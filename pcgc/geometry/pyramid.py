"""The voxel pyramid. Level h holds the occupied cells that are 2**h voxels wide, in Morton order."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pcgc.arrays import Bools, Ints
from pcgc.geometry import morton, neighbours
from pcgc.kernels import export
from pcgc.kernels.memory import Buffer


@dataclass(frozen=True)
class Root:
    """The top cell of a pyramid. Its children, and so all levels below, are aligned to the grid's origin."""

    corner: tuple[int, ...]
    height: int

    @staticmethod
    def around(low: Ints, high: Ints, least_height: int = 1) -> Root:
        """The smallest root that holds the closed box from `low` to `high`."""
        below = least_height - 1
        while ((high >> below) - (low >> below)).max() > 1:
            below += 1
        return Root(tuple((low >> below << below).tolist()), below + 1)


def occupancies(voxels: Ints, root: Root) -> dict[int, Bools]:
    """For each height from 1 to the root's, which of each cell's eight children are occupied: (N, 8)."""
    keys = morton.keys_of(voxels, root.height, root.corner)
    if len(keys) == 1:
        keys[0].sort()
    else:
        order = np.lexsort(keys)
        keys = [key[order] for key in keys]

    found, count, words = {}, len(voxels), np.stack(keys) if len(keys) > 1 else keys[0][None]
    for height in range(1, root.height + 1):
        occupancy = np.zeros((count, 8), bool)
        count = _merge_siblings(words, len(words), count, occupancy.view(np.uint8))
        found[height] = occupancy[:count]
        if height % morton.BITS_PER_KEY == 0:
            words = words[1:]
    return found


@export
def _merge_siblings(keys: Buffer[np.int64], words: int, count: int, occupancy: Buffer[np.uint8]) -> int:
    """Replace the first `count` sorted keys by those of their parents, and count these. Each word has a row of keys."""
    stride, parent, latest = len(keys) // words, -1, -1
    for row in range(count):
        key = keys[row]
        is_new = key >> 3 != latest
        for start in range(stride, len(keys), stride):
            is_new |= keys[start + max(parent, 0)] != keys[start + row]
        parent, latest = parent + is_new, key >> 3
        keys[parent], occupancy[8 * parent + (key & 7)] = latest, 1
        for start in range(stride, len(keys), stride):
            keys[start + parent] = keys[start + row]
    return parent + 1


@export
def _place_children(corners: Buffer[np.int64], slots: Buffer[np.int64], height: int, found: Buffer[np.int64]) -> None:
    for row in range(len(slots)):
        slot = slots[row]
        for axis in range(3):
            found[3 * row + axis] = corners[3 * (slot >> 3) + axis] + (((slot >> (2 - axis)) & 1) << height)


class Level:
    """The cells of one height. Neighbour tables follow from the parent's, and are made when first asked for."""

    def __init__(self, height: int, corners: Ints, parent: Level | None = None, slots: Ints | None = None) -> None:
        self.height = height
        self.corners = corners  # (N, 3), in voxels
        self.parent = parent
        self.slots = np.arange(len(corners)) * 8 if slots is None else slots  # 8 × parent's row + octant
        self._adjacent: Ints | None = None
        self._nearest: Ints | None = None

    @staticmethod
    def of_roots(*roots: Root) -> Level:
        """The top level of one pyramid, or of several of one height that never see each other."""
        return Level(roots[0].height, np.array([root.corner for root in roots], np.int64))

    def __len__(self) -> int:
        return len(self.corners)

    def split(self, occupancy: Bools) -> Level:
        """The level below, given the (N, 8) occupancy of this one's children."""
        slots = np.flatnonzero(occupancy)
        _place_children(self.corners, slots, self.height - 1, corners := np.empty((len(slots), 3), np.int64))
        return Level(self.height - 1, corners, self, slots)

    def descendants(self, occupancy: Mapping[int, Bools], height: int) -> dict[int, Level]:
        """This level and those below it down to `height`, by height."""
        levels = {self.height: self}
        for above in range(self.height, height, -1):
            levels[above - 1] = levels[above].split(occupancy[above])
        return levels

    def ancestors(self, height: int) -> Ints:
        """For each cell, the row of the cell at `height` that holds it."""
        return np.arange(len(self)) if height == self.height else self.above.ancestors(height)[self.slots >> 3]

    @property
    def above(self) -> Level:
        """The parent of a level that is known to have one."""
        assert self.parent is not None
        return self.parent

    @property
    def siblings(self) -> Ints:
        """(parents, 8): the row in this level of each child of the level above, or ABSENT."""
        table = np.full((len(self.above), 8), neighbours.ABSENT, np.int32)
        table.ravel()[self.slots] = np.arange(len(self))
        return table

    @property
    def adjacent(self) -> Ints:
        """(N, 27): the row of the cell at each of `neighbours.OFFSETS`, or ABSENT."""
        if self._adjacent is None:
            if self.parent is None:
                self._adjacent = neighbours.isolated(len(self))
            else:
                self._adjacent = neighbours.adjacent_children(self.parent.adjacent, self.siblings)
        return self._adjacent

    @property
    def nearest(self) -> Ints:
        """(N, 27): the row of a near cell in the direction of each of `neighbours.OFFSETS`, or ABSENT."""
        if self._nearest is None:
            if self.parent is None:
                self._nearest = neighbours.isolated(len(self))
            else:
                cells = self.corners >> self.height
                self._nearest = neighbours.nearest_children(self.parent.nearest, self.slots >> 3, cells)
        return self._nearest
