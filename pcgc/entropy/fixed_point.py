"""Logarithms and probabilities in whole numbers, which are the same on every machine.

Logarithms have base 2. A name such as Q8 says how many bits of a number lie after the point.
"""

import math

import numpy as np
from numpy.typing import NDArray

from pcgc.kernels import inline
from pcgc.kernels.simd import bit_length


def _chances() -> NDArray[np.int32]:
    """Q20: the probability of each logit from -16 to 16 in Q6, at the middle of its step."""
    roots = []
    for odd in range(1, 128, 2):
        power = 1 << (odd + 30 * 128)
        for _ in range(7):
            power = math.isqrt(power)
        roots.append(power)  # 2 ** (odd / 128) in Q30
    odds = np.array(roots, np.int64)[None] << np.arange(16, dtype=np.int64)[:, None]
    below = (1 << 50) // (odds.ravel() + (1 << 30))
    return np.concatenate([below[::-1], (1 << 20) - below]).astype(np.int32)


CHANCES = _chances()
MANTISSA_LOGS = np.array([(value**256).bit_length() - 1 - 9 * 256 for value in range(512, 1024)], np.int32)


@inline
def clip(value: int, low: int, high: int) -> int:
    return low if value < low else high if value > high else value


@inline
def log2(value: int) -> int:
    """Q8, of a positive value."""
    bits = bit_length(value)
    return (bits - 1 << 8) + MANTISSA_LOGS[(value << 63 - bits) >> 53 & 511]
