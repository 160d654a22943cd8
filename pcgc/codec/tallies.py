"""Counts that show where a whole cloud departs from what the context model expects.

A sensor leaves patterns wider than any neighbourhood: a depth camera fills only some planes of constant z, and a
LiDAR only some cones. So children are grouped by slab along each axis and by cone around the origin, and each group
tallies how many of its children were occupied against how many the network expected.
"""

import numpy as np

from pcgc.arrays import Bools, Ints
from pcgc.geometry.integer_math import isqrt, log2
from pcgc.geometry.morton import OCTANTS
from pcgc.geometry.pyramid import Level
from pcgc.nets.layers import ONE
from pcgc.nets.model import PROBABILITY_ONE

# Lasers do not sit exactly at the origin, so cones are cut up: (bands to a doubling of range, sectors to a quadrant).
CONES = [(8, 0), (1, 0), (4, 8)]
GROUPINGS = 3 + len(CONES)
GROUP_BITS = 18  # at most; groups that share these bits share a tally
PRIOR = PROBABILITY_ONE // 3  # added to every count
_FAR = 1 << 24


class Tallies:
    """Of one level's children."""

    def __init__(self, level: Level) -> None:
        self._level = level
        self._bits = min(GROUP_BITS, len(level).bit_length() + 3)
        self._sums = np.zeros((GROUPINGS << self._bits, 3), np.int64)  # children, occupied, expected occupied

    def groups(self, octant: int, rows: Ints) -> Ints:
        """(N, GROUPINGS): the groups of that child of each cell."""
        height = self._level.height - 1
        corners = self._level.corners.take(rows, axis=0).T + (OCTANTS[octant, :, None] << height)
        x, y, z = np.clip(corners * 8 + (4 << height) - 4 >> height, -_FAR, _FAR)  # centres, in eighths of a child
        ground = isqrt(x * x + y * y) + 1
        keys = list(corners >> height)
        for per_octave, sectors in CONES:
            band = log2(ground, per_octave)
            elevation = (z << band // per_octave) // (2 * ground)  # in steps of a quarter to half a child
            sector = (x * sectors // (abs(x) + abs(y) + 1)) * 2 + (y < 0) if sectors else 0
            keys.append(elevation + band * 4099 + sector * 77773)
        return np.stack([(key & (1 << self._bits) - 1) + (index << self._bits) for index, key in enumerate(keys)], 1)

    def evidence(self, groups: Ints) -> Ints:
        """ONE × log2 of each group's odds of occupancy over the expected odds."""
        children, occupied, expected = np.moveaxis(self._sums.take(groups, axis=0), 2, 0)
        terms = (occupied, expected, children - occupied, children - expected)
        occupied, expected, empty, expected_empty = (log2(term + PRIOR, ONE) for term in terms)
        return np.clip(occupied - expected - empty + expected_empty, -8 * ONE, 8 * ONE)

    def add(self, groups: Ints, bits: Bools, probabilities: Ints) -> None:
        starts, sums = groups * 3, self._sums.ravel()
        np.add.at(sums, starts.ravel(), PROBABILITY_ONE)
        np.add.at(sums, starts[bits].ravel() + 1, PROBABILITY_ONE)
        np.add.at(sums, starts.ravel() + 2, probabilities.repeat(GROUPINGS))
