"""Turns whole numbers into a column's bits.

That need not be exact: what it misses, the rest, is a column of its own.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcgc.codec.legacy.parameters import Parameters
from pcgc.stream import wire

Bits = NDArray[np.unsignedinteger[Any]]  # in the machine's byte order
Numbers = NDArray[np.int64]

_WIDEST = 1 << 52  # span of the numbers, so that their differences still fit a plane
_MOST_DECIMALS = 15


class Kind(IntEnum):
    ZERO = 0
    CONSTANT = 1
    UNSIGNED = 2
    SIGNED = 3
    FLOAT = 4  # its bits, in the order of the values
    DECIMAL = 5  # number / 10 ** scale
    SINGLE_DECIMAL = 6  # the same, rounded to a float32 and held in a float64


@dataclass(frozen=True)
class Form:
    kind: Kind
    size: int  # bytes
    scale: int = 0  # the decimals, or else the low bits that are left out
    pattern: int = 0  # the constant; or the decimal value that is no number, such as NaN
    gap: int = 0  # the number that stands for that value

    def bits(self, numbers: Numbers) -> Bits:
        unsigned = np.dtype(f"u{self.size}")
        if self.kind <= Kind.SIGNED:
            return (numbers << self.scale).astype(unsigned)
        if self.kind == Kind.FLOAT:
            signs = numbers >> 63
            return ((numbers ^ signs) << self.scale | signs << 8 * self.size - 1).astype(unsigned)
        values = numbers / float(10**self.scale)
        bits = (
            (values.astype("f4") if self.kind == Kind.SINGLE_DECIMAL else values).astype(f"f{self.size}").view(unsigned)
        )
        if self.pattern:
            bits[numbers == self.gap] = self.pattern
        return bits


def read_form(parameters: Parameters, size: int) -> Form:
    kind = Kind(parameters.number(max(Kind)))
    if kind <= Kind.CONSTANT:
        return Form(kind, size, pattern=parameters.pattern(size) if kind else 0)
    if kind <= Kind.FLOAT:
        return Form(kind, size, parameters.number(8 * size - 1))
    if size < 4:
        raise wire.malformed("a short field is said to have decimals")
    scale = parameters.number(_MOST_DECIMALS)
    if not parameters.flag():
        return Form(kind, size, scale)
    return Form(kind, size, scale, parameters.pattern(size), parameters.signed(_WIDEST))
