"""A field's values as they lie in records: of any type, and in either byte order."""

from typing import Any

import numpy as np

from pcgc.kernels import function, inline
from pcgc.kernels.memory import Buffer, Byte, part, view
from pcgc.kernels.simd import bits_of, from_bits, single_from_bits, swapped_bytes, unsigned_shift
from pcgc.stream.parsing.tables import FieldRow, Kind

_HALF_INFINITY, _HALF_NAN, _HALF_OVERFLOW = 0x7C00, 0x7E00, 65520.0


@inline
def load(content: Buffer[Byte], start: int, size: int) -> int:
    """The bits of 1, 2, 4 or 8 bytes."""
    if size == 1:
        return content[start]
    if size == 2:
        return view(part(content, start, 2), np.uint16)[0]
    return view(part(content, start, 4), np.uint32)[0] if size == 4 else view(part(content, start, 8), np.int64)[0]


@inline
def store(content: Buffer[Byte], start: int, size: int, bits: int) -> None:
    if size == 1:
        content[start] = bits
    elif size == 2:
        view(part(content, start, 2), np.uint16)[0] = bits
    elif size == 4:
        view(part(content, start, 4), np.uint32)[0] = bits
    else:
        view(part(content, start, 8), np.int64)[0] = bits


@inline
def in_order(bits: int, field: FieldRow) -> int:
    """From the field's byte order to the machine's, or back."""
    return unsigned_shift(swapped_bytes(bits), 64 - 8 * field._size) if field._big_endian else bits


@function
def widened(half: int) -> int:
    """From the bits of a float16 to those of the same float32."""
    sign, size = (half & 0x8000) << 16, half & 0x7FFF
    if size < 0x400:
        return sign | bits_of(np.float32(size * 2.0**-24))
    return sign | ((size << 13) + ((224 if size >= _HALF_INFINITY else 112) << 23))


@function
def _half_of(value: float) -> int:
    """The bits of the nearest float16."""
    sign, size = (bits_of(value) >> 48) & 0x8000, abs(value)
    if not size < _HALF_OVERFLOW:
        return sign | (_HALF_INFINITY if size == size else _HALF_NAN)
    exponent = max((bits_of(size) >> 52) - 1023, -14)
    return sign | (((exponent + 14) << 10) + int(np.rint(size * from_bits((1023 + 10 - exponent) << 52))))


@inline
def number_of(bits: int, kind: int, size: int) -> Any:
    """As a float64."""
    if kind == Kind.FLOAT:
        return from_bits(bits) if size == 8 else np.float64(single_from_bits(bits if size == 4 else widened(bits)))
    spare = 64 - 8 * size
    return np.float64((bits << spare) >> spare) if kind == Kind.SIGNED else np.float64(np.uint64(bits))


@inline
def bits_for(value: float, kind: int, size: int) -> Any:
    """An integer must be whole, and within its type."""
    if kind == Kind.FLOAT:
        return bits_of(value) if size == 8 else bits_of(np.float32(value)) if size == 4 else _half_of(value)
    return int(value) if kind == Kind.SIGNED else np.int64(np.uint64(value))
