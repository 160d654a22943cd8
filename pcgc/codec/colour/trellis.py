"""The encoder's choice of indices: the path through the trellis with the least squared error plus λ × bits."""

import numpy as np

from pcgc.arrays import Ints
from pcgc.codec.colour.indices import STATES, Predicted, class_of, coupled, logit_of
from pcgc.codec.colour.nodes import FINE_BITS, Rows, row_of
from pcgc.entropy.fixed_point import CHANCES, MANTISSA_LOGS, clip
from pcgc.kernels import export, inline
from pcgc.kernels.memory import Buffer

_NEVER = 1 << 60
_LARGEST = 1 << 26  # fine steps


def _costs() -> Ints:
    """Q8: the bits of a one, for each logit of CHANCES."""
    bits = np.frexp(CHANCES)[1]
    return (21 - bits << 8) - MANTISSA_LOGS[(CHANCES.astype(np.int64) << 10 >> bits) - 512]


_COSTS = _costs()


def choose_multiples(predicted: Predicted, targets: Ints, price: int) -> None:
    """Viterbi's algorithm over one run. `price` is the squared error that a bit is worth."""
    room = np.empty(4 * len(targets), np.int32), np.empty(len(targets), np.uint8), np.empty(3 * STATES, np.int64)
    _search(predicted, targets, price, *room)


@inline
def _bits(predicted: Predicted, row: int, channel: int, shift: int, odd: int, index: int) -> int:
    """Q8."""
    kind = class_of(index)
    bits = max(kind - 1, min(kind, 1)) << 8
    for decision in range(kind):
        bits += _cost(logit_of(predicted, row, channel, decision, odd) + shift)
    return bits + _cost(-logit_of(predicted, row, channel, kind, odd) - shift)


@inline
def _cost(logit: int) -> int:
    return int(_COSTS[np.uint64(clip(logit, -1024, 1023) + 1024)])


@inline
def _weigh_subsets(
    predicted: Predicted, row: int, channel: int, target: int, price: int, best: Rows, costs: Buffer[np.int64]
) -> None:
    """The best multiple for each quantiser and parity, and its cost."""
    prediction, shift = coupled(predicted, row, channel)
    residual = clip(target - prediction, -_LARGEST, _LARGEST)
    size, sign = abs(residual), 1 if residual > 0 else -1
    for odd in range(2):
        below = (size >> FINE_BITS) + odd >> 1
        for attempt in range(3):
            index = below + attempt if attempt < 2 else 0
            if attempt == 2 and not 0 < below < 3:
                break
            multiples, subset = max(2 * index - odd, 0), 2 * odd + (index & 1)
            error = size - (multiples << FINE_BITS)
            cost = (error * error << 8) + price * _bits(predicted, row, channel, shift, odd, index)
            if attempt < 2 or cost < costs[subset]:
                costs[subset], best[subset] = cost, sign * multiples


@export
def _search(
    predicted: Predicted,
    targets: Buffer[np.int64],
    price: int,
    best: Rows,
    turns: Buffer[np.uint8],
    costs: Buffer[np.int64],
) -> None:
    subsets = row_of(costs, 2, STATES)
    for channel in range(3):
        for state in range(STATES):
            costs[state] = _NEVER if state else 0
        for row in range(len(turns)):
            _weigh_subsets(predicted, row, channel, targets[3 * row + channel], price, row_of(best, row, 4), subsets)
            before, after, taken = row_of(costs, row & 1, STATES), row_of(costs, row + 1 & 1, STATES), 0
            for state in range(STATES):  # each is reached from two states, by an even index or by an odd one
                even = (state << 1 ^ 11 * (state >> 2)) & STATES - 1
                by_even, by_odd = before[even] + subsets[2 * (even & 1)], before[even ^ 4] + subsets[2 * (even & 1) + 1]
                after[state] = min(by_even, by_odd)
                taken |= (by_odd < by_even) << state
            turns[row] = taken
        last, state = row_of(costs, len(turns) & 1, STATES), 0
        for other in range(STATES):
            state = other if last[other] < last[state] else state
        for row in range(len(turns) - 1, -1, -1):
            parity = turns[row] >> state & 1
            state = (state << 1 ^ 11 * (state >> 2) ^ 4 * parity) & STATES - 1
            predicted.multiples[3 * row + channel] = best[4 * row + 2 * (state & 1) + parity]
