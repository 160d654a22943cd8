"""Context counts, which show where a whole cloud departs from what the context model expects.

A cloud has patterns wider than any neighbourhood, and habits that no training set had. So each child belongs to several
groups, and each group counts how many of its children were occupied against how many the network expected.
Every constant here is part of the format: see docs/format-voxels.md.
"""

from typing import ClassVar, NamedTuple, Protocol

import numpy as np

from pcgc.arrays import Ints
from pcgc.entropy.fixed_point import clip
from pcgc.geometry.pyramid import Level
from pcgc.kernels import inline
from pcgc.kernels.memory import Buffer, prefetch
from pcgc.kernels.simd import bits_of
from pcgc.nets.layers import FRACTION_BITS, ONE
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
        """(N, groupings) int32, for that child of the given cells. Bit i of `children` is a cell's child i so far."""


class ContextCounts(NamedTuple):
    """The counts of one level's children. Those whose keys are equal share theirs."""

    groupings: int
    paired: int
    prior: int
    bits: int  # of a key
    # Two words for each group: its occupied children + 2**32 × its empty ones, and the sum of their probabilities.
    sums: Buffer[np.int64]


def new_counts(kind: type[Groups] | None, cells: int) -> ContextCounts:
    if not kind:
        return ContextCounts(0, 0, 0, 0, np.zeros(0, np.int64))
    bits = min(kind.most_bits, cells.bit_length() + 3)  # room for all eight children of each cell
    return ContextCounts(kind.groupings, kind.paired, kind.prior, bits, np.zeros(2 * kind.groupings << bits, np.int64))


@inline
def prefetch_counts(counts: ContextCounts, keys: Buffer[np.int32]) -> None:
    for grouping in range(counts.groupings):
        prefetch(counts.sums, _place(counts, grouping, keys[grouping]))


@inline
def find_ratios(counts: ContextCounts, keys: Buffer[np.int32], ratios: Buffer[np.int32]) -> None:
    """Of the child with these keys: ONE × log2 of each group's odds of occupancy over the expected odds."""
    for grouping in range(counts.groupings):
        ratios[grouping] = _log_odds_ratio(counts, _place(counts, grouping, keys[grouping]))
    # A cell is never empty, so an empty group in its other half makes this half the likelier.
    for grouping in range(counts.paired):
        ratios[counts.groupings + grouping] = _log_odds_ratio(counts, _place(counts, grouping, keys[grouping] ^ 1))


@inline
def count_child(counts: ContextCounts, keys: Buffer[np.int32], bit: int, probability: int) -> None:
    for grouping in range(counts.groupings):
        place = _place(counts, grouping, keys[grouping])
        counts.sums[place] += 1 << (32 - 32 * bit)
        counts.sums[place + 1] += probability


@inline
def _place(counts: ContextCounts, grouping: int, key: int) -> int:
    return 2 * ((grouping << counts.bits) + key)


@inline
def _log_odds_ratio(counts: ContextCounts, place: int) -> int:
    occupied, empty = (counts.sums[place] & 0xFFFFFFFF) * PROBABILITY_ONE, (counts.sums[place] >> 32) * PROBABILITY_ONE
    expected, prior = counts.sums[place + 1], counts.prior
    odds = _biased_log2(occupied + prior) - _biased_log2(empty + prior)
    expected_odds = _biased_log2(expected + prior) - _biased_log2(occupied + empty - expected + prior)
    return clip(odds - expected_odds, -LOG_RATIO_LIMIT, LOG_RATIO_LIMIT)


@inline
def _biased_log2(value: int) -> int:
    """`integer_math.log2(value, ONE)`, plus a constant."""
    return bits_of(float(value)) >> (52 - FRACTION_BITS)
