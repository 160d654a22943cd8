"""Turns a column's bits into whole numbers that lie close where the values do, and back.

The way back need not be exact: what it misses, the rest, is a column of its own.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcgc.codec.legacy.model import sampling_stride
from pcgc.entropy.channel import Channel
from pcgc.stream import wire

Bits = NDArray[np.unsignedinteger[Any]]  # in the machine's byte order
Numbers = NDArray[np.int64]

_WIDEST = 1 << 52  # span of the numbers, so that their differences still fit a plane
_WIDE_SHIFT = 12
_MOST_DECIMALS = 15
_SAMPLE = 512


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

    @property
    def is_linear(self) -> bool:
        return self.kind >= Kind.DECIMAL or (self.kind in (Kind.UNSIGNED, Kind.SIGNED) and not self.scale)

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


def code_form(channel: Channel, form: Form) -> Form:
    """A reader gives any form of the right size."""
    kind, size = Kind(channel.number(form.kind, max(Kind))), form.size
    if kind <= Kind.CONSTANT:
        return Form(kind, size, pattern=channel.pattern(form.pattern, size) if kind else 0)
    if kind <= Kind.FLOAT:
        return Form(kind, size, channel.number(form.scale, 8 * size - 1))
    if size < 4:
        raise wire.malformed("a short field is said to have decimals")
    scale = channel.number(form.scale, _MOST_DECIMALS)
    if not channel.flag(form.pattern > 0):
        return Form(kind, size, scale)
    return Form(kind, size, scale, channel.pattern(form.pattern, size), channel.signed(form.gap, _WIDEST))


def to_numbers(bits: Bits, letter: str) -> tuple[Form, Numbers | None, Bits | None]:
    """The form, the numbers unless it is constant, and the rest if there is one. `letter` is numpy's kind of type."""
    size = bits.itemsize
    if bits.min() == bits.max():
        return Form(Kind.CONSTANT if bits[0] else Kind.ZERO, size, pattern=int(bits[0])), None, None
    with np.errstate(all="ignore"):
        form, numbers = (letter == "f" and size >= 4 and _as_decimals(bits)) or _as_integers(bits, letter)
    if form.kind <= Kind.FLOAT and form.scale < _WIDE_SHIFT:
        return form, numbers, None
    rest = bits - form.bits(numbers)
    return form, numbers, rest if rest.any() else None


def _as_integers(bits: Bits, letter: str) -> tuple[Form, Numbers]:
    size = bits.itemsize
    kind = Kind.FLOAT if letter == "f" else Kind.SIGNED if letter == "i" else Kind.UNSIGNED
    numbers = (bits if kind == Kind.UNSIGNED else bits.view(f"i{size}")).astype(np.int64)
    shift = 0
    if kind == Kind.FLOAT:
        used = int(np.bitwise_or.reduce(bits)) | 1 << 8 * size - 2
        shift = (used & -used).bit_length() - 1
        numbers = (numbers & (1 << 8 * size - 1) - 1) >> shift ^ numbers >> 63
    if size == 8:
        low, high = int(numbers.min()), int(numbers.max())
        if high - low >= _WIDEST:
            numbers, shift = numbers >> max(_WIDE_SHIFT - shift, 0), max(_WIDE_SHIFT, shift)
    return Form(kind, size, shift), numbers


def _as_decimals(bits: Bits) -> tuple[Form, Numbers] | None:
    values = bits.view(f"f{bits.itemsize}")
    sample = values[:: sampling_stride(len(values), _SAMPLE)].astype(np.float64)
    sample = sample[abs(sample) < 1e18]
    single = bits.itemsize == 4 or bool((sample.astype("f4") == sample).all())
    precision = 2.0**-23 if single else 2.0**-52
    for decimals in range(_MOST_DECIMALS + 1):
        scaled = sample * float(10**decimals)
        largest = float(abs(scaled).max(initial=0))
        if not len(sample) or largest * precision >= (2 if single else 0.5):
            return None
        nearest = np.rint(scaled)
        exact = (nearest / float(10**decimals)).astype("f4" if single else "f8") == sample
        close = abs(scaled - nearest) <= min(2 * largest * precision, 1 / 64)  # as after a product and a sum
        if np.count_nonzero(exact | close) * 100 >= 99 * len(sample):
            break
    else:
        return None
    kind = Kind.SINGLE_DECIMAL if single and bits.itemsize == 8 and decimals else Kind.DECIMAL
    scaled = np.rint(values.astype(np.float64) * float(10**decimals))
    bound = _WIDEST // 2 - 1
    if -bound < scaled.min() and scaled.max() < bound:  # false for NaN
        return Form(kind, bits.itemsize, decimals), scaled.astype(np.int64)
    missing = ~(abs(scaled) < bound)
    if missing.all():
        return None
    scaled[missing] = gap = scaled[~missing].min() - 1
    return Form(kind, bits.itemsize, decimals, int(bits[missing][0]), int(gap)), scaled.astype(np.int64)
