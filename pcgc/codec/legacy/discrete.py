"""Reads a plane of few values that follow patterns, as a scan's returns and the intervals of its clock do."""

from pcgc.codec.legacy.model import GATES, Links, Model, Plane, hashed
from pcgc.entropy.bits import Coder
from pcgc.entropy.decisions import code_decision
from pcgc.kernels import export
from pcgc.kernels.simd import bit_length

_CONTEXTS, _QUICK_CONTEXTS = 6, 2
_HISTORY = 12


@export
def read_discrete(coder: Coder, model: Model, plane: Plane, earlier: Links, kinds: Plane, fast: bool) -> None:
    """Whether each value is the one that usually follows the last two, and if not, its bits."""
    count, bits = _QUICK_CONTEXTS if fast else _CONTEXTS, bit_length(model.span)
    misses = 0  # a bit for each recent value
    for index in range(1, len(plane)):
        other = earlier[index]
        history = hashed(kinds[index], plane[other])
        model.contexts[0] = hashed(history, bit_length(misses & 0xFFFF) + 17 * (misses >> 1 & 3))
        model.contexts[2] = history
        for depth in range(2, 3 if fast else _HISTORY + 1):
            other = earlier[other]
            history = hashed(history, plane[other])
            model.contexts[1 if depth == 2 else min(2 + depth // 3, 5)] = history
        gate = model.contexts[1] & GATES - 1
        guess = value = model.gates[gate, 1]
        hit = code_decision(coder, model, False, 512, hashed(guess, 0), count)[0]
        if not hit:
            node = 1
            for _ in range(bits):
                bit = code_decision(coder, model, False, 0, hashed(guess, node), count)[0]
                node = 2 * node + bit
            value = min(node - (1 << bits), model.span)
        votes = min(model.gates[gate, 0] + 1, 7) if hit else model.gates[gate, 0] - 1
        model.gates[gate, 0], model.gates[gate, 1] = max(votes, 0), value if votes < 0 else guess
        plane[index], misses = value, (misses << 1 | (not hit)) & 0xFFFF
