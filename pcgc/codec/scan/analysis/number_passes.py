"""The encoder's passes over whole columns: from the records' bytes to numbers, and from those to 32-bit values."""

from typing import Any

import numpy as np

from pcgc.codec.scan.columns import as_int32
from pcgc.codec.scan.components import Mapping, divisor_of, fixed_point_rank, rank_of
from pcgc.codec.scan.models.arithmetic import SIGN_BIT, rounded, single_ranks
from pcgc.kernels import export, function, inline
from pcgc.kernels.memory import Buffer, part, view
from pcgc.kernels.simd import (
    IntVector,
    bits_of,
    floats,
    from_bits,
    ints,
    lanes_set,
    quotient,
    single_from_bits,
    swapped_bytes,
    unsigned_shift,
    wrapping_mul,
    wrapping_sub,
)

_LARGEST_FIXED_POINT = 2.0**52
_LARGEST_BINARY_POINT = 2.0**30
_SINGLE_EXPONENT = 0xFF << 23
LARGEST_SMALL, _MOST_SMALL_DECIMALS = 2.0**21, 10  # a product in float32 is then near enough, and 10^10 is exact
_VECTOR_BYTES = 64
_BLOCK = 512  # records, which stay in the cache while each component is read


@export
def find_changes(records: Buffer[np.uint8], size: int, changes: Buffer[np.uint8]) -> None:
    """Set each bit in which any record differs from the first. `changes` is zero, and a multiple of 64 bytes long."""
    found = view(changes, IntVector)
    roomy = max((len(records) - len(changes)) // size + 1, 0)  # records after which a whole vector can be read
    for block in range(len(found) if roomy else 0):
        first, seen = view(part(records, block * _VECTOR_BYTES, _VECTOR_BYTES), IntVector)[0], found[block]
        for record in range(roomy):
            seen |= view(part(records, record * size + block * _VECTOR_BYTES, _VECTOR_BYTES), IntVector)[0] ^ first
        found[block] = seen
    for start in range(roomy * size, len(records), size):
        for place in range(size):
            changes[place] |= records[start + place] ^ records[place]


@export
def read_integers(
    records: Buffer[np.uint8], stride: int, offset: int, size: int, swap: bool, signed: bool, numbers: Buffer[np.int64]
) -> None:
    """One component of each record."""
    spare, start = 64 - 8 * size, offset
    roomy = min(max((len(records) - offset - 8) // stride + 1, 0), len(numbers))
    for record in range(len(numbers)):
        if record < roomy:
            bits = view(part(records, start, 8), np.int64)[0]
        else:
            bits = 0
            for place in range(size):
                bits |= records[start + place] << (8 * place)
        bits = swapped_bytes(bits) if swap else bits << spare
        numbers[record] = bits >> spare if signed else unsigned_shift(bits, spare)
        start += stride


@export
def read_words(records: Buffer[np.uint8], stride: int, shapes: Buffer[np.int64], words: Buffer[np.int32]) -> None:
    """A row of `words` for each component of up to four bytes. `shapes` has their offsets, sizes, swaps and signs."""
    components, count = len(shapes) // 4, len(records) // stride
    for first in range(0, count, _BLOCK):
        for number in range(components):
            offset, size = shapes[4 * number], shapes[4 * number + 1]
            swap, signed = shapes[4 * number + 2] != 0, shapes[4 * number + 3] != 0
            target = part(words, number * (len(words) // components) + first, min(_BLOCK, count - first))
            source = part(records, first * stride + offset, len(records) - first * stride - offset)
            if size <= 4:
                _read_words(source, stride, size, swap, signed, target)


@function
def _read_words(
    source: Buffer[np.uint8], stride: int, size: int, swap: bool, signed: bool, words: Buffer[np.int32]
) -> None:
    if size == 1:
        for record in range(len(words)):
            words[record] = source[record * stride]
    elif size == 2:
        for record in range(len(words)):
            words[record] = view(part(source, record * stride, 2), np.uint16)[0]
    else:
        for record in range(len(words)):
            words[record] = view(part(source, record * stride, 4), np.int32)[0]
    spare = 64 - 8 * size
    if swap:
        for record in range(len(words)):
            words[record] = unsigned_shift(swapped_bytes(words[record]), spare)
    if signed and size < 4:
        for record in range(len(words)):
            words[record] = (words[record] << spare) >> spare


@export
def are_small_decimals(bits: Buffer[np.int32], places: int) -> bool:
    """Whether these float32 are all numbers, and float32 holds their fixed points and its divisor exactly."""
    largest = 0
    for record in range(len(bits)):
        largest = max(largest, bits[record] & ~SIGN_BIT)
    return places <= _MOST_SMALL_DECIMALS and _value_of(largest, 4) * divisor_of(places) < LARGEST_SMALL


@export
def to_small_decimals(values: Buffer[np.int32], places: int, rest: Buffer[np.int32]) -> bool:
    """From the bits of float32, in place and in whole vectors. Returns whether any leaves a rest.

    A quotient of float32 is the same as one of float64 that is then rounded, as the decoder's is.
    """
    vectors, rests, divisor, inexact = (
        view(values, IntVector),
        view(rest, IntVector),
        floats(divisor_of(places)),
        ints(0),
    )
    for place in range(len(vectors)):
        bits = vectors[place]
        numbers = vectors[place] = rounded(from_bits(bits) * divisor)
        rests[place] = single_ranks(bits) - single_ranks(bits_of(floats(numbers) / divisor))
        inexact |= rests[place]
    return lanes_set(inexact != 0) != 0


@export
def to_ranks(numbers: Buffer[np.int64], size: int) -> int:
    """From floats' bits, without the low ones that are zero in all. Returns how many those are."""
    used = 1 << (8 * size - 2)
    for record in range(len(numbers)):
        used |= numbers[record]
    left_out = 0
    while not (used >> left_out) & 1:
        left_out += 1
    for record in range(len(numbers)):
        numbers[record] = rank_of(numbers[record], size) >> left_out
    return left_out


@export
def to_single_ranks(bits: Buffer[np.int32]) -> None:
    """From those of float32, in place."""
    for record in range(len(bits)):
        bits[record] = rank_of(bits[record], 4)


@inline
def _value_of(bits: int, size: int) -> float:
    value: Any = np.float64(single_from_bits(bits)) if size == 4 else from_bits(bits)
    return value


@export
def to_fixed_points(
    numbers: Buffer[np.int64], size: int, mapping: int, places: int, usual: int, filler: int, rest: Buffer[np.int64]
) -> bool:
    """From floats' bits. Returns whether any leaves a rest.

    One that is no number, or too large, repeats the number before it, or at first `usual`. A filler repeats its rest.
    """
    divisor, number, left, inexact = divisor_of(places), usual, 0, 0
    for record in range(len(numbers)):
        bits = numbers[record]
        scaled = _value_of(bits, size) * divisor
        is_number = abs(scaled) < _LARGEST_FIXED_POINT
        if is_number:
            number = int(np.rint(scaled))
        if is_number or bits != filler:
            left = wrapping_sub(rank_of(bits, size), fixed_point_rank(number, divisor, mapping, size))
            left = left if size == 8 else as_int32(left)
        numbers[record], rest[record] = number, left
        inexact |= left
    return inexact != 0


@export
def to_binary_points(
    numbers: Buffer[np.int64], places: int, filler: int, main: Buffer[np.int32], rest: Buffer[np.int32]
) -> bool:
    """From the bits of float32, rounded down. Returns whether all fit. A filler, of either sign, repeats a number."""
    divisor, number, first = divisor_of(-places), 0, len(numbers)
    for record in range(len(numbers)):
        bits, left = numbers[record], 0
        if bits != filler and bits != filler ^ SIGN_BIT:
            # A denormal counts as zero, as it does on a processor that flushes them.
            scaled = _value_of(bits, 4) * divisor if bits & _SINGLE_EXPONENT else 0.0
            if not abs(scaled) < _LARGEST_BINARY_POINT:
                return False
            number, first = int(np.floor(scaled)), min(first, record)
            left = rank_of(bits, 4) - fixed_point_rank(number, divisor, Mapping.FIXED_POINT.value, 4)
        main[record], rest[record] = number, left
    for record in range(first):
        main[record] = main[min(first, len(main) - 1)]
    return True


@export
def find_range(numbers: Buffer[np.int64], ends: Buffer[np.int64]) -> None:
    least = most = numbers[0]
    for record in range(len(numbers)):
        least, most = min(least, numbers[record]), max(most, numbers[record])
    ends[0], ends[1] = least, most


@export
def to_steps(numbers: Buffer[np.int64], base: int, step: int, lowest_bit: int, values: Buffer[np.int32]) -> bool:
    """32 bits of each number's steps above the base. Returns whether all of those are whole."""
    if step == 1:
        for record in range(len(numbers)):
            values[record] = unsigned_shift(wrapping_sub(numbers[record], base), lowest_bit)
        return True
    left = 0
    for record in range(len(numbers)):
        above = wrapping_sub(numbers[record], base)
        steps = quotient(above, step)
        values[record] = unsigned_shift(steps, lowest_bit)
        left |= wrapping_sub(above, wrapping_mul(steps, step))
    return left == 0
