"""Trellis-coded quantisation (Marcellin and Fischer, 1990), as the decoder sees it, and the coding of its indices.

An even state allows even multiples of the step, and an odd one odd multiples and zero. The parity of each index moves
the state on, by Ungerboeck's code of eight states. An index is coded as its class 0, 1, 2, 3-4, 5-8, ..., in unary.
"""

from typing import NamedTuple

import numpy as np

from pcgc.codec.colour.nodes import (
    AHEAD,
    COLUMNS,
    DIFFERENCE,
    FINE_BITS,
    LIMIT,
    RESIDUAL,
    STEP,
    Indices,
    Rows,
    Shorts,
    coming,
    row_of,
)
from pcgc.entropy.bits import Coder, code_raw
from pcgc.entropy.decisions import Biases, code_decision
from pcgc.entropy.fixed_point import clip
from pcgc.kernels import export, inline
from pcgc.kernels.memory import Buffer, prefetch
from pcgc.kernels.simd import bit_length
from pcgc.nets.colour import BINS, CELLS, CHANNEL_LOGITS, COUPLINGS, GAINS, LOGITS

SLOPE_BITS = 8
LOGIT_COLUMNS = GAINS - LOGITS
STATES = 8
RUN = 2048  # pairs, after which the states start again
LAST_CLASS = 24
STRENGTHS = np.array([0, 4, 6, 7, 8, 9, 9, 10, 11])  # Q2: about log₂ (1 + multiples), for a coupling
_COUPLINGS = COUPLINGS - LOGITS


class Predicted(NamedTuple):
    """A row for each pair of a pass, or of one of its runs."""

    differences: Rows  # (N, 3), in fine steps
    slopes: Rows  # (N, 3)
    logits: Shorts  # (N, LOGIT_COLUMNS): the predictor's, with its couplings
    multiples: Rows  # (N, 3): the residuals, in steps

    @staticmethod
    def empty(count: int) -> "Predicted":
        differences, slopes, multiples = np.zeros((3, count, 3), np.int32)
        return Predicted(differences, slopes, np.empty((count, LOGIT_COLUMNS), np.int16), multiples)

    def run(self, number: int) -> "Predicted":
        return Predicted(*(table[number * RUN : (number + 1) * RUN] for table in self))


@inline
def next_state(state: int, parity: int) -> int:
    return state >> 1 ^ 5 * (state & 1) ^ 2 * parity


@export
def find_quantisers(multiples: Rows, odd: Rows) -> None:
    """For training: whether the odd quantiser gave each of a run's multiples."""
    for channel in range(3):
        state = 0
        for place in range(channel, len(multiples), 3):
            odd[place], state = state & 1, next_state(state, abs(multiples[place]) + 1 >> 1 & 1)


@inline
def class_of(index: int) -> int:
    return bit_length(index - 1) + 1 if index else 0


@inline
def coupled(predicted: Predicted, row: int, channel: int) -> tuple[int, int]:
    """The prediction, and what to add to the logits, once the earlier channels' residuals are known."""
    prediction, shift = predicted.differences[3 * row + channel], 0
    for earlier in range(channel):
        link, multiples = channel + earlier - 1, predicted.multiples[3 * row + earlier]
        prediction += (
            predicted.slopes[3 * row + link] * multiples + (1 << SLOPE_BITS - FINE_BITS - 1) >> SLOPE_BITS - FINE_BITS
        )
        strength = STRENGTHS[np.uint64(min(abs(multiples), len(STRENGTHS) - 1))]
        shift += predicted.logits[LOGIT_COLUMNS * row + _COUPLINGS + link] * strength >> 2
    return prediction, shift


@inline
def logit_of(predicted: Predicted, row: int, channel: int, decision: int, odd: int) -> int:
    """Base 2 and Q6: that an index's class is above `decision`."""
    first = LOGIT_COLUMNS * row + CHANNEL_LOGITS * channel
    logit = predicted.logits[first + min(decision, BINS - 1)]
    return logit + predicted.logits[first + BINS + decision] if odd and decision < 2 else logit


@export
def code_indices(coder: Coder, model: Biases, predicted: Predicted, height: int) -> None:
    """Write or read a run's multiples."""
    states = 0  # three bits for each channel
    for row in range(len(predicted.multiples) // 3):
        for channel in range(3):
            shift = coupled(predicted, row, channel)[1]
            state, multiples = states >> 3 * channel & STATES - 1, predicted.multiples[3 * row + channel]
            index, found = abs(multiples) + 1 >> 1, 0
            while found < LAST_CLASS:
                logit = logit_of(predicted, row, channel, found, state & 1) + shift
                # What the model misjudges in this cloud is learned for each range of logits, and for each level.
                model.contexts[0], model.contexts[1] = (
                    64 * (clip(logit >> 7, -8, 3) + 8),
                    64 * (clip(height, -1, 15) + 13),
                )
                place = 16 * channel + 2 * min(found, 3) + (state & 1)
                if not code_decision(coder, model, class_of(index) > found, logit << 2, place, 2)[0]:
                    break
                found += 1
            if found:
                bits = max(found - 2, 0)
                tail = code_raw(coder, 0, index - 1 << 1 | (multiples < 0), bits + 1)
                index = (1 << bits if found > 1 else 0) + (tail >> 1) + 1
                multiples = (2 * index - (state & 1)) * (1 - 2 * (tail & 1))
            states ^= (state ^ next_state(state, index & 1)) << 3 * channel
            predicted.multiples[3 * row + channel] = multiples


@export
def dequantise(predicted: Predicted, pairs: Indices, nodes: Rows, around: Rows, near: Buffer[np.uint8]) -> None:
    """Give the pairs their residuals and differences, and mark the nodes that have a residual among their cells."""
    for row in range(len(pairs)):
        prefetch(nodes, COLUMNS * coming(pairs, row, AHEAD))
        own, changed = row_of(nodes, pairs[row], COLUMNS), 0
        for channel in range(3):
            multiples, prediction = predicted.multiples[3 * row + channel], coupled(predicted, row, channel)[0]
            residual = own[RESIDUAL + channel] = clip(multiples * own[STEP], -LIMIT, LIMIT)
            guess = clip(prediction, -(1 << 30), 1 << 30) * own[STEP] + (1 << FINE_BITS - 1) >> FINE_BITS
            own[DIFFERENCE + channel] = clip(guess + residual, -LIMIT, LIMIT)
            changed |= multiples
        for cell in range(CELLS if changed else 0):  # each node is among the cells of its own
            other = around[CELLS * pairs[row] + cell]
            if other:
                near[other] = 1
