"""Counts that show where a whole cloud departs from what the context model expects.

A sensor leaves patterns wider than any neighbourhood: a depth camera fills only some planes of z and some rays, a
LiDAR only some cones, and an aircraft's scan lines make one lattice. So each child belongs to several groups, and each
group tallies how many of its children were occupied against how many the network expected.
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
EVIDENCES = GROUPINGS + 3
GROUP_BITS = 17  # at most; groups whose keys share these bits share a tally
PRIOR = PROBABILITY_ONE // 8  # added to every count
# Lasers do not sit exactly at the origin, so cones are cut up: (bands to a doubling of range, sectors to a quadrant).
CONES = [(8, 0), (1, 0), (4, 8)]
_FAR = 1 << 24


class Tallies:
    """Of one level's children."""

    def __init__(self, level: Level) -> None:
        self._height = level.height - 1
        self._corners = np.ascontiguousarray(level.corners.T)
        x, y, z = abs(self._corners)
        self._seen_along_z = 2 * np.count_nonzero(z > np.maximum(x, y)) > len(level)
        present = level.adjacent != ABSENT
        self._columns = (present[:, ::3] | present[:, 1::3] | present[:, 2::3]) @ (1 << np.arange(9))
        self._bits = min(GROUP_BITS, len(level).bit_length() + 3)
        self._sums = np.zeros((GROUPINGS << self._bits, 4), np.int64)  # the four terms of `evidence`

    def groups(self, octant: int, rows: Ints, siblings: Ints) -> Ints:
        """(GROUPINGS, N): the groups of that child of each cell. Bit i of `siblings` is the cell's child i so far."""
        corners = self._corners.take(rows, axis=1) + (OCTANTS[octant, :, None] << self._height)
        slabs = corners >> self._height & (1 << GROUP_BITS) - 1
        centres = np.clip(corners * 8 + (4 << self._height) - 4 >> self._height, -_FAR, _FAR)  # in eighths of a child
        by_place = _camera_keys(slabs, *centres) if self._seen_along_z else [*slabs, *_lidar_keys(*centres)]
        keys = np.stack([*by_place, self._columns.take(rows) + 521 * (siblings + (1 << octant))])
        return (keys & (1 << self._bits) - 1) + (np.arange(GROUPINGS)[:, None] << self._bits)

    def evidence(self, groups: Ints) -> Ints:
        """(N, EVIDENCES): ONE × log2 of each group's odds of occupancy over the expected odds."""
        # Each of the first three has a twin for the cell's other half, whose emptiness speaks for this half.
        groups = np.concatenate([groups, groups[:3] ^ 1])
        sums = self._sums.take(groups, axis=0)
        sums += PRIOR
        occupied, expected, empty, expected_empty = log2(sums, ONE).T
        return np.clip(occupied - expected - empty + expected_empty, -8 * ONE, 8 * ONE)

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
        keys.append(elevation + log2(ground, per_octave) * 4099 + sector * 77773)
    return keys


def _camera_keys(slabs: Ints, x: Ints, y: Ints, z: Ints) -> list[Ints]:
    """Planes of z; small patches, rows and columns within them; and the fans of the pixels' rows and columns."""
    depth = abs(z) + 1
    band, plane = log2(depth, 1), slabs[2] * 6150
    patch = plane + (slabs[0] >> 4) * 97 + (slabs[1] >> 4)
    fans = [(across << band) // (2 * depth) + band * 4099 for across in (x, y)]
    return [plane + slabs[0], plane + slabs[1], slabs[2], patch, *fans]
