"""Products of 16-bit halves, two to an instruction: for a matrix and a vector, and for a batch of outer products."""

from typing import Any

from pcgc.kernels import inline
from pcgc.kernels.legacy import Lanes, madd, put, row

Rows = Any  # an int32 array in a record

BATCH = 8  # values between two updates of the weights


@inline
def pairs(low: Lanes, high: Lanes) -> Lanes:
    return (low & 0xFFFF) + (high << 16)


@inline
def product(weight_pairs: Rows, first_row: int, value_pairs: Rows) -> Lanes:
    """The sum of as many rows of weights as there are pairs of values, each times its pair."""
    sums = madd(row(weight_pairs, first_row), value_pairs[0])
    for place in range(1, len(value_pairs)):
        sums = sums + madd(row(weight_pairs, first_row + place), value_pairs[place])
    return sums


@inline
def remember(past: Rows, count: int, values: Lanes) -> None:
    place = count >> 1 & BATCH // 2 - 1
    put(past, place, pairs(row(past, place), values) if count & 1 else values)


@inline
def outer_sum(left: Rows, place: int, right: tuple[Lanes, Lanes, Lanes, Lanes]) -> Lanes:
    """Row `place` of the sum, over the batch, of the outer products of two remembered vectors."""
    first, second = madd(right[0], left[0, place]), madd(right[1], left[1, place])
    return first + second + madd(right[2], left[2, place]) + madd(right[3], left[3, place])


@inline
def recalled(past: Rows) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    return row(past, 0), row(past, 1), row(past, 2), row(past, 3)
