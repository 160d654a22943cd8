"""Roots and logarithms that are the same on every machine."""

import numpy as np

from pcgc.arrays import Ints


def isqrt(values: Ints) -> Ints:
    """floor(√value), below 2**52, where IEEE 754's correctly rounded root floors exactly."""
    return np.sqrt(values).astype(np.int64)


def log2(values: Ints, unit: int) -> Ints:
    """unit × log2 of positive integers, exact at powers of two and linear between them; `unit` is a power of two."""
    # Below 2**53 a float holds the integer exactly, and its bits are just this: an exponent, then a linear part.
    bits = values.astype(np.float64).view(np.int64)
    bits >>= 53 - unit.bit_length()
    bits -= 1023 * unit  # the exponent's bias
    return bits
