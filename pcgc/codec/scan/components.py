"""A record is a row of components, each one number of 1, 2, 4 or 8 bytes. This makes their bytes from columns.

number = base + step × (main + 2^32 × high)  ──mapping──→  + rest  ──→  the component's bits
"""

from enum import IntEnum

import numpy as np

from pcgc.codec.scan.columns import FIRST_ROW, LEAST_INT64, MOST_INT64, ZERO_COLUMN, Chunk, column_at
from pcgc.codec.scan.models.doubles import factor_of
from pcgc.kernels import function, inline
from pcgc.kernels.arena import empty
from pcgc.kernels.memory import Buffer, Struct, part, view
from pcgc.kernels.simd import LANES, bits_of, swapped_bytes, unsigned_shift, wrapping_add, wrapping_mul

MOST_DECIMALS, MOST_BINARY_PLACES, MOST_LEFT_OUT = 22, 100, 62
NEGATED = 2  # in a column of missing values: the filler with the other sign, as a range of 0 gives along some rays
_POWERS_OF_TEN = tuple(float(10**power) for power in range(MOST_DECIMALS + 1))
_BLOCK_ROWS = 32  # whose records stay in the processor's nearest cache


class Mapping(IntEnum):
    INTEGER = 0
    FLOAT = 1  # the number is the float's rank among all bit patterns
    FIXED_POINT = 2  # the float is the number over a power of ten or of two
    SINGLE_FIXED_POINT = 3  # the same, rounded to a float32 and held in a float64
    PRODUCT = 4  # the float is the number times a factor


class ComponentCoding(Struct):
    size: int
    big_endian: bool
    mapping: int
    base: int
    main: int  # a column, as are `high`, `rest` and `high_rest`
    step: int
    high: int
    # A fixed point's decimal places, or if negative its binary ones; a float's low bits that are zero; a factor's bits.
    places: int
    rest: int
    high_rest: int
    missing: int  # where this column is not 0, the bits are `filler`: a value that is no number, such as NaN
    filler: int
    wanted: bool


@inline
def bounds_of_places(mapping: int) -> tuple[int, int]:
    if mapping == Mapping.PRODUCT:
        return LEAST_INT64, MOST_INT64
    return (0, MOST_LEFT_OUT) if mapping == Mapping.FLOAT else (-MOST_BINARY_PLACES, MOST_DECIMALS)


@inline
def divisor_of(places: int) -> float:
    divisor = _POWERS_OF_TEN[max(places, 0)]
    for _ in range(-places):
        divisor *= 2
    return divisor


@inline
def rank_of(bits: int, size: int) -> int:
    """A float's bits, with their sign, as a number that rises with its value. This is its own inverse."""
    return bits ^ unsigned_shift(bits >> 63, 65 - 8 * size)


@inline
def fixed_point_rank(number: int, divisor: float, mapping: int, size: int) -> int:
    value = np.float64(number) / divisor
    if size == 4:
        return rank_of(bits_of(np.float32(value)), 4)
    return rank_of(bits_of(np.float64(np.float32(value)) if mapping == Mapping.SINGLE_FIXED_POINT else value), 8)


@inline
def _block(chunk: Chunk, column: int, row: int, rows: int) -> Buffer[np.uint32]:
    return view(part(column_at(chunk, column), row, rows), np.uint32)


@function
def compute_bits(chunk: Chunk, component: ComponentCoding, row: int, rows: int, bits: Buffer[np.int64]) -> None:
    main, count = _block(chunk, component.main, row, rows), rows * LANES
    base, step, size, mapping = component.base, component.step, component.size, component.mapping
    if component.high == ZERO_COLUMN and step == 1:
        for place in range(count):
            bits[place] = wrapping_add(base, main[place])
    else:
        high = _block(chunk, component.high, row, rows)
        for place in range(count):
            bits[place] = wrapping_add(base, wrapping_mul(step, main[place] | (high[place] << 32)))
    if mapping == Mapping.PRODUCT:
        factor = factor_of(component.places)
        for place in range(count):
            value = np.float64(bits[place]) * factor
            bits[place] = rank_of(bits_of(np.float32(value)) if size == 4 else bits_of(value), size)
    elif mapping >= Mapping.FIXED_POINT:
        divisor = divisor_of(component.places)
        for place in range(count):
            bits[place] = fixed_point_rank(bits[place], divisor, mapping, size)
    elif mapping == Mapping.FLOAT and component.places:
        left_out = component.places
        for place in range(count):
            bits[place] = (bits[place] << left_out) | ((bits[place] >> 63) & ((1 << left_out) - 1))
    if component.rest != ZERO_COLUMN or component.high_rest != ZERO_COLUMN:
        rest, high_rest = (
            view(_block(chunk, component.rest, row, rows), np.int32),
            _block(chunk, component.high_rest, row, rows),
        )
        for place in range(count):
            bits[place] = wrapping_add(bits[place], wrapping_add(rest[place], high_rest[place] << 32))
    if mapping != Mapping.INTEGER:
        spare = 64 - 8 * size
        for place in range(count):
            bits[place] = rank_of((bits[place] << spare) >> spare, size)
    if component.missing != ZERO_COLUMN:
        missing, filler = _block(chunk, component.missing, row, rows), component.filler
        negated = filler ^ (1 << (8 * size - 1))
        for place in range(count):
            bits[place] = negated if missing[place] == NEGATED else filler if missing[place] else bits[place]
    if component.big_endian:
        for place in range(count):
            bits[place] = swapped_bytes(bits[place] << (64 - 8 * size))


@function
def _store(
    records: Buffer[np.uint8], size: int, bits: Buffer[np.int64], places: Buffer[np.int32], starts: Buffer[np.int32]
) -> None:
    if size == 1:
        for record in range(len(starts)):
            records[starts[record]] = bits[places[record]]
    elif size == 2:
        for record in range(len(starts)):
            view(part(records, starts[record], 2), np.uint16)[0] = bits[places[record]]
    elif size == 4:
        for record in range(len(starts)):
            view(part(records, starts[record], 4), np.uint32)[0] = bits[places[record]]
    else:
        for record in range(len(starts)):
            view(part(records, starts[record], 8), np.int64)[0] = bits[places[record]]


@function
def assemble(
    chunk: Chunk, components: Buffer[ComponentCoding], order: int, records: Buffer[np.uint8], size: int
) -> None:
    """Write the wanted components side by side, `size` bytes to a record. `order` is a column of their numbers."""
    bits = empty(chunk.arena, np.int64, _BLOCK_ROWS * LANES)
    places, starts = empty(chunk.arena, np.int32, len(bits)), empty(chunk.arena, np.int32, len(bits))
    for row in range(FIRST_ROW, chunk.rows, _BLOCK_ROWS):
        rows, used, offset = min(_BLOCK_ROWS, chunk.rows - row), 0, 0
        numbers = _block(chunk, order, row, rows)
        for lane in range(chunk.lanes):
            first = lane * chunk.steps + row - FIRST_ROW
            for step in range(min(rows, chunk.count - first)):
                place = places[used] = step * LANES + lane
                starts[used] = (first + step if order == ZERO_COLUMN else min(numbers[place], chunk.count - 1)) * size
                used += 1
        for number in range(len(components)):
            component = components[number]
            if component.wanted:
                compute_bits(chunk, component, row, rows, bits)
                _store(
                    part(records, offset, len(records) - offset), component.size, bits, places, part(starts, 0, used)
                )
                offset += component.size
