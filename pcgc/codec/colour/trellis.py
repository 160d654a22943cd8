"""The encoder's choice of indices: the path through the trellis with the least squared error plus λ × bits."""

import numpy as np

from pcgc.arrays import Ints
from pcgc.codec.colour.indices import STATES, Predicted, class_of, coupled, logit_of
from pcgc.codec.colour.nodes import FINE_BITS, Rows
from pcgc.entropy.fixed_point import CHANCES, MANTISSA_LOGS, clip
from pcgc.kernels import export, function
from pcgc.kernels.arrays import Array1, Array2

_NEVER = 1 << 60
_LARGEST = 1 << 26  # fine steps


def _costs() -> Ints:
    """Q8: the bits of a one, for each logit of CHANCES."""
    bits = np.frexp(CHANCES)[1]
    return (21 - bits << 8) - MANTISSA_LOGS[(CHANCES.astype(np.int64) << 10 >> bits) - 512]


_COSTS = _costs()


@function
def _bits(predicted: Predicted, row: int, channel: int, shift: int, odd: int, index: int) -> int:
    """Q8."""
    kind = class_of(index)
    bits = max(kind - 1, min(kind, 1)) << 8
    for decision in range(kind + 1):
        logit = logit_of(predicted, row, channel, decision, odd) + shift
        bits += _COSTS[clip(logit if decision < kind else -logit, -1024, 1023) + 1024]
    return bits


@export
def choose_multiples(
    predicted: Predicted,
    targets: Array2[np.int64],
    price: int,
    best: Rows,
    turns: Array1[np.int32],
    costs: Array2[np.int64],
) -> None:
    """Viterbi's algorithm over one run. The last three are room to work in: (N, 4), (N,) and (3, STATES)."""
    subsets = costs[2]  # for each quantiser and parity
    for channel in range(3):
        for state in range(STATES):
            costs[0, state] = _NEVER if state else 0
        for row in range(len(targets)):
            prediction, shift = coupled(predicted, row, channel)
            residual = clip(targets[row, channel] - prediction, -_LARGEST, _LARGEST)
            size = abs(residual)
            for odd in range(2):
                below = (size >> FINE_BITS) + odd >> 1
                subsets[2 * odd] = subsets[2 * odd + 1] = _NEVER
                for attempt in range(3 if 0 < below < 3 else 2):
                    index = below + attempt if attempt < 2 else 0
                    multiples, subset = max(2 * index - odd, 0), 2 * odd + (index & 1)
                    error = size - (multiples << FINE_BITS)
                    cost = (error * error << 8) + price * _bits(predicted, row, channel, shift, odd, index)
                    if cost < subsets[subset]:
                        subsets[subset], best[row, subset] = cost, multiples if residual > 0 else -multiples
            before, after, taken = costs[row & 1], costs[row + 1 & 1], 0
            for state in range(STATES):  # each is reached from two states, by an even index or by an odd one
                even = (state << 1 ^ 11 * (state >> 2)) & STATES - 1
                by_even, by_odd = before[even] + subsets[2 * (even & 1)], before[even ^ 4] + subsets[2 * (even & 1) + 1]
                after[state] = min(by_even, by_odd)
                taken |= (by_odd < by_even) << state
            turns[row] = taken
        last, state = costs[len(targets) & 1], 0
        for other in range(STATES):
            state = other if last[other] < last[state] else state
        for row in range(len(targets) - 1, -1, -1):
            parity = turns[row] >> state & 1
            state = (state << 1 ^ 11 * (state >> 2) ^ 4 * parity) & STATES - 1
            predicted.multiples[row, channel] = best[row, 2 * (state & 1) + parity]
