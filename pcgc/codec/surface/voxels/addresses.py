"""A cell below the skeleton is named by its address: its skeleton cell's row, then a child number for each level."""

import numpy as np

from pcgc.arrays import Bools, Ints
from pcgc.geometry.pyramid import Level
from pcgc.kernels import export, inline
from pcgc.kernels.memory import Buffer
from pcgc.nets.autoencoder import DEEPEST


def addresses_of(level: Level, skeleton: Level) -> Ints:
    """The rising addresses of a level below the skeleton."""
    if level is skeleton:
        return np.arange(len(skeleton), dtype=np.int64)
    return _at_slots(addresses_of(level.above, skeleton), level.slots.copy())


def child_addresses(addresses: Ints, occupancy: Bools) -> Ints:
    return _at_slots(addresses, np.flatnonzero(occupancy))


def true_addresses(occupancy: dict[int, Bools], depth: int) -> Ints:
    addresses = np.arange(len(occupancy[depth]), dtype=np.int64)
    for height in range(depth, 0, -1):
        addresses = child_addresses(addresses, occupancy[height])
    return addresses


def marked(addresses: Ints, skeleton: Level) -> Bools:
    """For every address of a voxel, whether it is one of these."""
    marks = np.zeros(len(skeleton) * 8**skeleton.height, bool)
    marks[addresses] = True
    return marks


def voxels_at(addresses: Ints, skeleton: Level) -> Ints:
    _locate(addresses, skeleton.corners, skeleton.height, voxels := np.empty((len(addresses), 3), np.int64))
    return voxels


@inline
def place_in_cell(address: int, depth: int, axis: int) -> int:
    """A voxel's offset from its skeleton cell's corner."""
    place = 0
    for height in range(DEEPEST):
        place |= ((address >> (3 * height + 2 - axis)) & 1) << height
    return place & ((1 << depth) - 1)


def _at_slots(addresses: Ints, slots: Ints) -> Ints:
    _replace_parents(addresses, slots)
    return slots


@export
def _replace_parents(addresses: Buffer[np.int64], slots: Buffer[np.int64]) -> None:
    for row in range(len(slots)):
        slots[row] = addresses[slots[row] >> 3] << 3 | slots[row] & 7


@export
def _locate(addresses: Buffer[np.int64], corners: Buffer[np.int64], depth: int, voxels: Buffer[np.int64]) -> None:
    for row in range(len(addresses)):
        address = addresses[row]
        for axis in range(3):
            voxels[3 * row + axis] = corners[3 * (address >> (3 * depth)) + axis] + place_in_cell(address, depth, axis)
