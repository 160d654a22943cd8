"""Samples for the encoder's choices. They follow from the count alone, so that every machine chooses alike."""

import functools

import numpy as np

from pcgc.arrays import Ints

TRIAL_STEPS = 384  # in each lane, of a trial of another order
_GOLDEN = 0x9E3779B1


@functools.lru_cache(maxsize=64)  # a sweep asks for some thirty
def scattered(count: int, most: int) -> Ints:
    """Rising places, one in each of `most` equal stretches. A fixed stride would beat with a scanner's periods."""
    if count <= most:
        return np.arange(count, dtype=np.int64)
    numbers = np.arange(most, dtype=np.int64)
    offsets: Ints = np.right_shift(numbers * numbers * _GOLDEN, 12) % (count // most)
    return numbers * count // most + offsets


def blocks_of(count: int, blocks: int, length: int) -> Ints:
    """The places in some stretches that are spread evenly, and do not overlap; or all, if they fill none."""
    length = min(length, count)
    blocks = min(blocks, count // length)
    starts = (2 * np.arange(blocks, dtype=np.int64) + 1) * count // (2 * blocks) - length // 2
    return (starts[:, None] + np.arange(length)).ravel()


def bit_lengths(values: Ints) -> Ints:
    return np.frexp(values)[1].astype(np.int64)
