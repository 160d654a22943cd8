"""Roots and logarithms that are the same on every machine."""

import numpy as np

from pcgc.arrays import Ints


def isqrt(values: Ints) -> Ints:
    """floor(√value), below 2**52, where IEEE 754's correctly rounded root floors exactly."""
    return np.sqrt(values).astype(np.int64)


def log2(values: Ints, unit: int) -> Ints:
    """unit × log2 of positive integers, exact at powers of two and linear between them."""
    exponents = np.frexp(values)[1].astype(np.int64) - 1
    logarithms: Ints = (exponents - 1) * unit + (values * unit >> exponents)
    return logarithms
