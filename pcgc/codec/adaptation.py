"""Adapt the context model to the cloud while coding it, at no cost in bytes.

Each pass learns a linear correction to its logit from the bits coded so far, by Newton steps of logistic regression
on the network's last features and, for a sparse model, on the evidence of `tallies`.
Encoder and decoder see the same bits, and every step is integer arithmetic.
"""

from collections.abc import Callable, Iterator

import numpy as np

from pcgc.arrays import Bools, Floats, Ints
from pcgc.codec import tallies
from pcgc.geometry.pyramid import Level
from pcgc.nets.layers import ONE, SIGNED
from pcgc.nets.model import PROBABILITY_ONE, Model

WEIGHT_BITS = 16  # the correction's weights count multiples of 2**-16
WEIGHT_LIMIT = 4 << WEIGHT_BITS
FIRST_RUN, LONGEST_RUN = 256, 4096  # cells that are coded before their bits are learnt from
STIFFNESS = 64  # how much evidence a weight needs before it moves
MEMORY_SHIFT = 1  # evidence from the level above counts half

_CURVATURE_ONE = ONE * ONE * PROBABILITY_ONE


class Adapter:
    """The corrections of one tile's eight passes."""

    def __init__(self, model: Model) -> None:
        self._sigmoid = model.sigmoid.astype(np.int64)
        self._head = model.context.shape.head
        self._groupings = tallies.GROUPINGS if model.context.shape.sparse else 0
        self._tallies: tallies.Tallies | None = None
        inputs = self._head + 2 + self._groupings
        self._weights = np.zeros((8, inputs), np.int64)
        self._curvatures = np.zeros((8, inputs, inputs), np.int64)
        self._gradients = np.zeros((8, inputs), np.int64)

    def start_level(self, level: Level) -> None:
        self._curvatures >>= MEMORY_SHIFT
        self._tallies = tallies.Tallies(level) if self._groupings else None

    def code(self, octant: int, rows: Ints, logits: Floats, head: Floats, code: Callable[[Ints, Ints], Bools]) -> Bools:
        """Code one pass over a level in runs, learning between them. `code` takes rows and their probabilities."""
        bits = np.empty(len(rows), bool)
        next_step = FIRST_RUN
        for run in _runs(len(rows)):
            chosen = rows[run]
            # Products of these whole numbers sum to less than 2**53, so float64 is exact and BLAS may do the work.
            inputs = np.empty((len(chosen), self._weights.shape[1]))
            given = logits.take(chosen).astype(np.int64)
            inputs[:, 0], inputs[:, 1], inputs[:, 2 : 2 + self._head] = ONE, given, head.take(chosen, axis=0)
            if self._tallies:
                groups = self._tallies.groups(octant, chosen)
                inputs[:, 2 + self._head :] = self._tallies.evidence(groups)
            correction = (inputs @ self._weights[octant].astype(np.float64)).astype(np.int64)
            probabilities = self._probabilities(given + (correction + (1 << WEIGHT_BITS - 1) >> WEIGHT_BITS))
            bits[run] = code(chosen, probabilities)
            self._observe(octant, inputs, probabilities, bits[run])
            if next_step <= run.stop <= len(rows):
                self._step(octant)
                next_step = run.stop * 3 // 2
            if self._tallies:
                self._tallies.add(groups, bits[run], self._probabilities(given))
        return bits

    def _probabilities(self, logits: Ints) -> Ints:
        return self._sigmoid.take(logits - SIGNED[0], mode="clip")

    def _observe(self, octant: int, inputs: Floats, probabilities: Ints, bits: Bools) -> None:
        errors = bits * PROBABILITY_ONE - probabilities
        variances = probabilities * (PROBABILITY_ONE - probabilities) // PROBABILITY_ONE
        self._gradients[octant] += (errors.astype(np.float64) @ inputs).astype(np.int64)
        stride = 1 + len(bits) // 1024  # a sample of a long run gives its curvature well enough
        sample = inputs[::stride]
        self._curvatures[octant] += ((sample.T * variances[::stride]) @ sample).astype(np.int64) * stride

    def _step(self, octant: int) -> None:
        curvature = self._curvatures[octant] + np.identity(self._weights.shape[1], np.int64) * (
            STIFFNESS * _CURVATURE_ONE
        )
        step = _solve(curvature, self._gradients[octant] * ONE)
        self._weights[octant] = np.clip(self._weights[octant] + step, -WEIGHT_LIMIT, WEIGHT_LIMIT)
        self._gradients[octant] = 0


def _runs(count: int) -> Iterator[slice]:
    """Runs that double in length, so that a new level is learnt quickly and a long one cheaply."""
    start, length = 0, FIRST_RUN
    while start < count:
        yield slice(start, start + length)
        start, length = start + length, min(2 * length, LONGEST_RUN)


def _solve(matrix: Ints, vector: Ints) -> Ints:
    """2**WEIGHT_BITS × matrix⁻¹ vector, for a positive definite matrix, by Gauss-Jordan elimination in 30 bits."""
    system = np.column_stack([matrix, vector])
    system >>= max(int(abs(system).max()).bit_length() - 30, 0)
    size = len(vector)
    system[range(size), range(size)] += size  # outweighs the rounding, so the pivots stay positive
    for index in range(size):
        row = system[index].copy()
        system -= system[:, index, None] * row // max(row[index], 1)
        system[index] = row
    step: Ints = (system[:, size] << WEIGHT_BITS) // np.maximum(system.diagonal(), 1)
    return np.clip(step, -WEIGHT_LIMIT, WEIGHT_LIMIT)
