"""Context counts, which show where a whole cloud departs from what the context model expects.

A cloud has patterns wider than any neighbourhood, and habits that no training set had. So each child belongs to several
groups, and each group counts how many of its children were occupied against how many the network expected.
Every constant here is part of the format: see docs/format-voxels.md.
"""

from typing import ClassVar, Protocol

import numpy as np

from pcgc.arrays import Bools, Ints
from pcgc.geometry.integer_math import log2
from pcgc.geometry.pyramid import Level
from pcgc.nets.layers import ONE
from pcgc.nets.model import PROBABILITY_ONE

LOG_RATIO_LIMIT = 8 * ONE  # the size of a rectified feature


class Groups(Protocol):
    """Ways to sort the children of a level into groups."""

    groupings: ClassVar[int]
    paired: ClassVar[int]  # the first keys, whose lowest bit says which half of its cell a child lies in
    most_bits: ClassVar[int]  # of a key, which bounds the memory
    prior: ClassVar[int]  # added to every count, so that an unseen group has a ratio of 1

    def __init__(self, level: Level) -> None: ...

    def keys(self, octant: int, rows: Ints, children: Ints, bits: int) -> Ints:
        """(groupings, N), for that child of the given cells. Bit i of `children` is a cell's child i so far."""


class ContextCounts:
    """The counts of one level's children."""

    def __init__(self, level: Level, kind: type[Groups]) -> None:
        self._groups = kind(level)
        self._bits = min(kind.most_bits, len(level).bit_length() + 3)  # room for all eight children of each cell
        self._sums = np.zeros((kind.groupings << self._bits, 4), np.int64)  # occupied, expected; empty, expected

    def groups(self, octant: int, rows: Ints, children: Ints) -> Ints:
        """(groupings, N): the groups of that child of each cell. Those whose keys are equal share their counts."""
        keys = self._groups.keys(octant, rows, children, self._bits)
        keys += np.arange(len(keys))[:, None] << self._bits
        return keys

    def log_odds_ratios(self, groups: Ints) -> Ints:
        """(N, groupings + paired): ONE × log2 of each group's odds of occupancy over the expected odds."""
        # A cell is never empty, so an empty group in its other half makes this half the likelier.
        groups = np.concatenate([groups, groups[: self._groups.paired] ^ 1])
        sums = self._sums.take(groups, axis=0)
        sums += self._groups.prior
        occupied, expected, empty, expected_empty = log2(sums, ONE).T
        return np.clip(occupied - expected - empty + expected_empty, -LOG_RATIO_LIMIT, LOG_RATIO_LIMIT)

    def add(self, groups: Ints, bits: Bools, probabilities: Ints) -> None:
        sums, starts, expected = self._sums.ravel(), groups * 4, np.tile(probabilities, len(groups))
        np.add.at(sums, (starts + 2 * ~bits).ravel(), PROBABILITY_ONE)
        np.add.at(sums, starts.ravel() + 1, expected)
        np.add.at(sums, starts.ravel() + 3, PROBABILITY_ONE - expected)
