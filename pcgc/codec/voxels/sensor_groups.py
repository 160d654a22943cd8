"""Context counts, which show where a whole cloud departs from what the context model expects.

A sensor leaves patterns wider than any neighbourhood: a depth camera fills only some planes of z and some rays, a
LiDAR only some cones, and an aircraft's scan lines make one lattice. So each child belongs to several groups, and each
group counts how many of its children were occupied against how many the network expected.
Every constant here is part of the format: see docs/format-voxels.md.
"""

import numpy as np

from pcgc.arrays import Bools, Ints
from pcgc.geometry.integer_math import isqrt, log2
from pcgc.geometry.morton import OCTANTS
from pcgc.geometry.neighbours import ABSENT
from pcgc.geometry.pyramid import Level
from pcgc.nets.layers import ONE
from pcgc.nets.model import PROBABILITY_ONE

GROUPINGS = 7
PAIRED_GROUPINGS = 3  # the first keys, whose lowest bit says which half of its cell a child lies in
ODDS_RATIOS = GROUPINGS + PAIRED_GROUPINGS
GROUP_BITS = 17  # at most, which bounds the memory; groups whose keys share these bits share their counts
PRIOR = PROBABILITY_ONE // 8  # added to every count, so that an unseen group has a ratio of 1
LOG_RATIO_LIMIT = 8 * ONE  # the size of a rectified feature
# Lasers do not sit exactly at the origin, so cones are cut up: (bands to a doubling of range, sectors to a quadrant).
CONES = [(8, 0), (1, 0), (4, 8)]
CENTRE_LIMIT = 1 << 24  # keeps squared ranges below 2**52, where `isqrt` is exact
PATCH_BITS = 4  # a patch of a camera's plane is 16 children wide

# A key is a hash, and these spread its parts over the table. Other values of the same kind would have done as well.
_PLANE_STRIDE = 6150  # above a plane's usual width; even, so that the key's lowest bit stays the child's own
_PATCH_STRIDE = 97  # a prime above the usual number of patches across a plane
_BAND_STRIDE = 4099  # the first prime above 2**12, which is more than the usual cones or fans of one band
_SECTOR_STRIDE = 77773  # an arbitrary prime, so that sectors do not line up with bands
_SIBLING_STRIDE = 521  # the first prime above the 2**9 patterns of occupied columns


class ContextCounts:
    """The counts of one level's children."""

    def __init__(self, level: Level) -> None:
        self._height = level.height - 1
        self._corners = np.ascontiguousarray(level.corners.T)
        x, y, z = abs(self._corners)
        self._seen_along_z = 2 * np.count_nonzero(z > np.maximum(x, y)) > len(level)
        present = level.adjacent != ABSENT
        self._columns = (present[:, ::3] | present[:, 1::3] | present[:, 2::3]) @ (1 << np.arange(9))
        self._bits = min(GROUP_BITS, len(level).bit_length() + 3)  # room for all eight children of each cell
        self._sums = np.zeros((GROUPINGS << self._bits, 4), np.int64)  # occupied, expected; empty, expected

    def groups(self, octant: int, rows: Ints, siblings: Ints) -> Ints:
        """(GROUPINGS, N): the groups of that child of each cell. Bit i of `siblings` is the cell's child i so far."""
        corners = self._corners.take(rows, axis=1) + (OCTANTS[octant, :, None] << self._height)
        slabs = corners >> self._height & (1 << GROUP_BITS) - 1
        centres = corners * 8 + (4 << self._height) - 4 >> self._height  # in eighths of a child
        centres = np.clip(centres, -CENTRE_LIMIT, CENTRE_LIMIT)
        by_place = _camera_keys(slabs, *centres) if self._seen_along_z else [*slabs, *_lidar_keys(*centres)]
        keys = np.stack([*by_place, self._columns.take(rows) + _SIBLING_STRIDE * (siblings + (1 << octant))])
        return (keys & (1 << self._bits) - 1) + (np.arange(GROUPINGS)[:, None] << self._bits)

    def log_odds_ratios(self, groups: Ints) -> Ints:
        """(N, ODDS_RATIOS): ONE × log2 of each group's odds of occupancy over the expected odds."""
        # A cell is never empty, so an empty group in its other half makes this half the likelier.
        groups = np.concatenate([groups, groups[:PAIRED_GROUPINGS] ^ 1])
        sums = self._sums.take(groups, axis=0)
        sums += PRIOR
        occupied, expected, empty, expected_empty = log2(sums, ONE).T
        return np.clip(occupied - expected - empty + expected_empty, -LOG_RATIO_LIMIT, LOG_RATIO_LIMIT)

    def add(self, groups: Ints, bits: Bools, probabilities: Ints) -> None:
        sums, starts, expected = self._sums.ravel(), groups * 4, np.tile(probabilities, GROUPINGS)
        np.add.at(sums, (starts + 2 * ~bits).ravel(), PROBABILITY_ONE)
        np.add.at(sums, starts.ravel() + 1, expected)
        np.add.at(sums, starts.ravel() + 3, PROBABILITY_ONE - expected)


def _lidar_keys(x: Ints, y: Ints, z: Ints) -> list[Ints]:
    """Cones around the z axis, from a quarter to half a child thick."""
    ground = isqrt(x * x + y * y) + 1
    elevation = (z << log2(ground, 1)) // (2 * ground)
    keys = []
    for per_octave, sectors in CONES:
        sector = x * sectors // (abs(x) + abs(y) + 1) * 2 + (y < 0) if sectors else 0
        keys.append(elevation + log2(ground, per_octave) * _BAND_STRIDE + sector * _SECTOR_STRIDE)
    return keys


def _camera_keys(slabs: Ints, x: Ints, y: Ints, z: Ints) -> list[Ints]:
    """Planes of z; small patches, rows and columns within them; and the fans of the pixels' rows and columns."""
    depth = abs(z) + 1
    band, plane = log2(depth, 1), slabs[2] * _PLANE_STRIDE
    patch = plane + (slabs[0] >> PATCH_BITS) * _PATCH_STRIDE + (slabs[1] >> PATCH_BITS)
    fans = [(across << band) // (2 * depth) + band * _BAND_STRIDE for across in (x, y)]
    return [plane + slabs[0], plane + slabs[1], slabs[2], patch, *fans]
