"""Arithmetic in float64 that gives the same bits everywhere, since no NaN and no denormal can arise in it."""

import math
from typing import Any

import numpy as np

from pcgc.errors import StreamError
from pcgc.kernels import function, inline
from pcgc.kernels.simd import from_bits, single_from_bits

TURN_ANGLE = math.tau
_NEGLIGIBLE = 2.0**-60
_OCTAVES = 30  # on either side of 1, within which a number from a stream lies
_LARGEST_ANGLE = 2.0**20
# A quarter turn in two parts. The first has 33 bits, so that its multiples are exact.
_QUARTER, _QUARTER_REST = 1.5707963267341256, 6.077100506506192e-11
# Taylor's series, from the highest power. Up to an eighth of a turn they err by less than 2^-45.
_COSINE_TERMS = tuple((-1) ** half / math.factorial(2 * half) for half in range(7, -1, -1))
_SINE_TERMS = tuple((-1) ** half / math.factorial(2 * half + 1) for half in range(7, -1, -1))


@inline
def single(value: float) -> Any:
    """Rounded to a float32, or to a zero of its sign if it is negligible."""
    return np.float64(np.float32(value * 0.0 if abs(value) < _NEGLIGIBLE else value))


@inline
def number_of(bits: int) -> Any:
    """The float32 with these bits; or 0 if it is tiny, vast or no number."""
    return np.float64(single_from_bits(bits if abs(((bits >> 23) & 255) - 127) <= _OCTAVES else 0))


@function
def factor_of(bits: int) -> float:
    """The float64 with these bits."""
    if abs(((bits >> 52) & 2047) - 1023) > _OCTAVES:
        raise StreamError("the stream is malformed: a factor is out of range")
    return from_bits(bits)


@inline
def cosine_and_sine(angle: float) -> tuple[float, float]:
    angle = max(min(angle, _LARGEST_ANGLE), -_LARGEST_ANGLE)
    quarters = np.rint(angle * (4 / TURN_ANGLE))
    rest = (angle - quarters * _QUARTER) - quarters * _QUARTER_REST
    square, cosine, sine = rest * rest, _COSINE_TERMS[0], _SINE_TERMS[0]
    for place in range(1, len(_COSINE_TERMS)):
        cosine, sine = cosine * square + _COSINE_TERMS[place], sine * square + _SINE_TERMS[place]
    sine, quadrant = sine * rest, np.int32(quarters)  # few processors convert vectors to 64 bits
    if quadrant & 1:
        cosine, sine = -sine, cosine
    return (-cosine, -sine) if quadrant & 2 else (cosine, sine)
