"""A yes-or-no decision, whose logit is the sum of a learned bias for each of its contexts."""

from typing import Annotated, Any

import numpy as np

from pcgc.entropy.bits import Coder, code_bit
from pcgc.entropy.fixed_point import CHANCES, clip
from pcgc.kernels import inline

SLOTS = 1 << 16  # each holds a bias, and how much it has seen
BIASES = np.dtype([("slots", "i2", (SLOTS, 2)), ("contexts", "i8", (8,)), ("section", "i8")])
Biases = Annotated[Any, BIASES]  # kernels may also pass any other record that has these fields

_STEPS = (1477 << 1) // (np.arange(256) + 24)  # Q10: 1 / (ln 2 × (curvature + 12))


def new_biases() -> Biases:
    return np.zeros(1, BIASES)[0]


@inline
def code_decision(coder: Coder, model: Biases, bit: bool, logit: int, place: int, contexts: int) -> tuple[bool, int]:
    """`logit` is Q8, and `place` tells the decision from others in a context. Gives its error too, in Q20."""
    for context in range(contexts):
        logit += model.slots[model.contexts[context] + place & SLOTS - 1, 0] >> 2
    chance = CHANCES[clip(logit >> 2, -1024, 1023) + 1024]
    bit = code_bit(coder, model.section, bit, chance)
    error = (bit << 20) - chance
    curvature = (chance >> 4) * ((1 << 20) - chance >> 4) + (1 << 25) >> 26  # Q6
    for context in range(contexts):  # Newton's method
        slot = model.contexts[context] + place & SLOTS - 1
        seen = model.slots[slot, 1]
        change = error * _STEPS[seen >> 5] + (1 << 19) >> 20
        model.slots[slot, 0] = clip(model.slots[slot, 0] + change, -16384, 16384)
        model.slots[slot, 1] = min(seen + curvature, 8191)
    return bit, error
