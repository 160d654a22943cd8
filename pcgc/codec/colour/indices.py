"""Trellis-coded quantisation (Marcellin and Fischer, 1990), as the decoder sees it, and the coding of its indices.

An even state allows even multiples of the step, and an odd one odd multiples and zero. The parity of each index moves
the state on, by Ungerboeck's code of eight states. An index is coded as its class 0, 1, 2, 3-4, 5-8, ..., in unary.
"""

from typing import NamedTuple

import numpy as np

from pcgc.codec.colour.features import SLOPE_BITS
from pcgc.codec.colour.nodes import DIFFERENCE, FINE_BITS, LIMIT, RESIDUAL, STEP, Indices, Rows
from pcgc.entropy.bits import Coder, code_raw
from pcgc.entropy.decisions import Biases, code_decision
from pcgc.entropy.fixed_point import clip
from pcgc.kernels import export, inline
from pcgc.kernels.arrays import Array2
from pcgc.kernels.simd import bit_length
from pcgc.nets.colour import BINS, CHANNEL_LOGITS, COUPLINGS, LOGITS

STATES = 8
RUN = 2048  # pairs, after which the states start again
LAST_CLASS = 24
STRENGTHS = np.array([0, 4, 6, 7, 8, 9, 9, 10, 11])  # Q2: about log₂ (1 + multiples), for a coupling
_COUPLINGS = COUPLINGS - LOGITS


class Predicted(NamedTuple):
    """A row for each pair of a pass."""

    differences: Rows  # (N, 3), in fine steps
    slopes: Rows  # (N, 3)
    logits: Array2[np.int16]  # the predictor's, with its couplings
    multiples: Rows  # (N, 3): the residuals, in steps

    @staticmethod
    def empty(count: int) -> "Predicted":
        differences, slopes, multiples = np.zeros((3, count, 3), np.int32)
        return Predicted(differences, slopes, np.empty((count, _COUPLINGS + 3), np.int16), multiples)

    def rows(self, rows: slice) -> "Predicted":
        return Predicted(self.differences[rows], self.slopes[rows], self.logits[rows], self.multiples[rows])


@inline
def next_state(state: int, parity: int) -> int:
    return state >> 1 ^ 5 * (state & 1) ^ 2 * parity


@export
def find_quantisers(multiples: Rows, odd: Rows) -> None:
    """For training: whether the odd quantiser gave each of a run's multiples."""
    for channel in range(3):
        state = 0
        for row in range(len(multiples)):
            odd[row, channel], state = state & 1, next_state(state, abs(multiples[row, channel]) + 1 >> 1 & 1)


@inline
def class_of(index: int) -> int:
    return bit_length(index - 1) + 1 if index else 0


@inline
def coupled(predicted: Predicted, row: int, channel: int) -> tuple[int, int]:
    """The prediction, and what to add to the logits, once the earlier channels' residuals are known."""
    prediction, shift = predicted.differences[row, channel], 0
    for earlier in range(channel):
        link, multiples = channel + earlier - 1, predicted.multiples[row, earlier]
        prediction += (
            predicted.slopes[row, link] * multiples + (1 << SLOPE_BITS - FINE_BITS - 1) >> SLOPE_BITS - FINE_BITS
        )
        shift += predicted.logits[row, _COUPLINGS + link] * STRENGTHS[min(abs(multiples), len(STRENGTHS) - 1)] >> 2
    return prediction, shift


@inline
def logit_of(predicted: Predicted, row: int, channel: int, decision: int, odd: int) -> int:
    """Base 2 and Q6: that an index's class is above `decision`."""
    first = channel * CHANNEL_LOGITS
    logit = predicted.logits[row, first + min(decision, BINS - 1)]
    return logit + predicted.logits[row, first + BINS + decision] if odd and decision < 2 else logit


@export
def code_indices(coder: Coder, model: Biases, predicted: Predicted, height: int, nodes: Rows, pairs: Indices) -> None:
    """Write or read the multiples, and give the pairs their residuals and differences."""
    states = 0  # three bits for each channel
    for row, node in enumerate(pairs):
        states = states if row % RUN else 0
        for channel in range(3):
            prediction, shift = coupled(predicted, row, channel)
            state, multiples = states >> 3 * channel & STATES - 1, predicted.multiples[row, channel]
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
            predicted.multiples[row, channel] = multiples
            size = nodes[node, STEP]
            residual = nodes[node, RESIDUAL + channel] = clip(multiples * size, -LIMIT, LIMIT)
            guess = clip(prediction, -(1 << 30), 1 << 30) * size + (1 << FINE_BITS - 1) >> FINE_BITS
            nodes[node, DIFFERENCE + channel] = clip(guess + residual, -LIMIT, LIMIT)
