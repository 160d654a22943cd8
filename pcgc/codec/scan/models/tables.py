"""The quick model: a number is one of 32 symbols and some raw bits, and each context counts its symbols.

A symbol below DIRECT is the number itself, less its `shift` lowest bits. Each of the others stands for an octave.
"""

from typing import Annotated

import numpy as np

from pcgc.entropy.rans import WHOLE, Coder, read_bits, read_interval, slot, write_bits, write_interval
from pcgc.kernels import function, inline
from pcgc.kernels.arena import Arena, zeros
from pcgc.kernels.memory import Buffer, Struct, part, view
from pcgc.kernels.simd import (
    LANES,
    IntVector,
    bit_length,
    floats,
    lane_numbers,
    lanes_set,
    running_sums,
    select,
    truncated,
)

SYMBOLS, DIRECT = 2 * LANES, LANES
_ESCAPE = SYMBOLS - 1  # all 32 bits follow raw
_COUNT = 64  # that a symbol adds, so that the prior may be a fraction of one
_MOST_COUNTED = 4096 * _COUNT  # then the counts are halved, to follow the data
_LONGEST_WAIT = 128  # symbols, before the intervals follow the counts


class Table(Struct):
    starts: Annotated[Buffer[np.int32], SYMBOLS + 1]
    wait: int
    counts: Annotated[Buffer[np.int32], SYMBOLS]


class Tables(Struct):
    coder: Coder
    lanes: int
    tables: Buffer[Table]
    contexts: Annotated[Buffer[np.int32], LANES]
    shifts: Annotated[Buffer[np.int32], LANES]
    numbers: Annotated[Buffer[np.uint32], LANES]


@function
def new_tables(arena: Arena, coder: Coder, lanes: int, contexts: int) -> Tables:
    model = zeros(arena, Tables, 1)[0]
    model.coder, model.lanes, model.tables = coder, lanes, zeros(arena, Table, contexts)
    return model


@function
def _rebuild(table: Table) -> None:
    counts, starts = view(table.counts, IntVector), view(table.starts, IntVector)
    low, high = counts[0] + (48 >> (lane_numbers() >> 2)), counts[1] + 2
    low_sums = running_sums(low)
    high_sums = running_sums(high) + low_sums[LANES - 1]
    counted = high_sums[LANES - 1]
    share = floats(WHOLE - 2 * SYMBOLS) / floats(counted)
    starts[0] = truncated(floats(low_sums - low) * share) + lane_numbers()
    starts[1] = truncated(floats(high_sums - high) * share) + lane_numbers() + LANES
    table.starts[SYMBOLS] = WHOLE
    table.wait = min(counted // (4 * _COUNT), _LONGEST_WAIT)
    if counted > _MOST_COUNTED:
        counts[0], counts[1] = counts[0] >> 1, counts[1] >> 1


@inline
def _raw_bits(symbol: int, shift: int) -> int:
    """A symbol's top bit is implied, unless it is direct or the escape."""
    return 32 if symbol == _ESCAPE else min(shift + (0 if symbol < DIRECT else symbol - DIRECT + 4), 32)


@inline
def _write(coder: Coder, table: Table, lane: int, shift: int, number: int) -> None:
    if not table.wait:
        _rebuild(table)
    top = number >> shift
    symbol = min(top, DIRECT) + min(bit_length((top >> 4) | 1) - 1, _ESCAPE - DIRECT)
    write_interval(coder, lane, table.starts[symbol], table.starts[symbol + 1] - table.starts[symbol])
    write_bits(coder, number, _raw_bits(symbol, shift))
    table.counts[symbol] += _COUNT
    table.wait -= 1


@inline
def _read(coder: Coder, table: Table, lane: int, shift: int) -> int:
    if not table.wait:
        _rebuild(table)
    ends, within = view(part(table.starts, 1, SYMBOLS), IntVector), slot(coder, lane)
    symbol = lanes_set(ends[0] <= within) + lanes_set(ends[1] <= within)
    read_interval(coder, lane, table.starts[symbol], table.starts[symbol + 1] - table.starts[symbol])
    table.counts[symbol] += _COUNT
    table.wait -= 1
    count = _raw_bits(symbol, shift)
    return (((symbol if symbol < DIRECT else 1) << count) | read_bits(coder, count)) & 0xFFFFFFFF


@function
def code_number(model: Tables, lane: int, context: int, shift: int, number: int) -> int:
    """One unsigned 32-bit number."""
    if model.coder.writing:
        _write(model.coder, model.tables[context], lane, shift, number & 0xFFFFFFFF)
        return number & 0xFFFFFFFF
    return _read(model.coder, model.tables[context], lane, shift)


@function
def _code_row(model: Tables) -> None:
    coder, tables = model.coder, model.tables
    if coder.writing:
        for lane in range(model.lanes):
            _write(coder, tables[model.contexts[lane]], lane, model.shifts[lane], model.numbers[lane])
    else:
        for lane in range(model.lanes):
            model.numbers[lane] = _read(coder, tables[model.contexts[lane]], lane, model.shifts[lane])


@inline
def code_numbers(model: Tables, contexts: IntVector, shifts: IntVector, numbers: IntVector) -> IntVector:
    """An unsigned number in each lane that is in use."""
    view(model.contexts, IntVector)[0], view(model.shifts, IntVector)[0] = contexts, shifts
    if model.coder.writing:
        view(model.numbers, IntVector)[0] = select(lane_numbers() < model.lanes, numbers, 0)
    _code_row(model)
    return view(model.numbers, IntVector)[0]
