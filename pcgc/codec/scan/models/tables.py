"""The quick model: a number is one of 32 symbols and some raw bits, and each context counts its symbols.

A symbol below DIRECT is the number itself, less its `shift` lowest bits. Each of the others stands for an octave.
"""

from typing import Annotated

import numpy as np

from pcgc.codec.scan.models.arithmetic import octave
from pcgc.entropy.rans import WHOLE, Coder, code_bits, code_row_of_bits, read_interval, slot, write_interval
from pcgc.kernels import function, inline
from pcgc.kernels.arena import Arena, empty, zeros
from pcgc.kernels.memory import Buffer, Struct, part, view
from pcgc.kernels.simd import (
    LANES,
    IntVector,
    floats,
    ints,
    lane_numbers,
    lanes_set,
    running_sums,
    select,
    truncated,
    unsigned_shift,
)

SYMBOLS, DIRECT = 2 * LANES, LANES
_ESCAPE = SYMBOLS - 1  # all 32 bits follow raw
_COUNT = 64  # that a symbol adds, so that the prior may be a fraction of one
_MOST_COUNTED = 8192 * _COUNT  # then the counts are halved, to follow the data
_LONGEST_WAIT = 512  # symbols, before the intervals follow the counts
_UNUSED = -1


class Table(Struct):
    starts: Annotated[Buffer[np.int32], SYMBOLS + 1]
    counts: Annotated[Buffer[np.int32], SYMBOLS]


class Tables(Struct):
    coder: Coder
    lanes: int
    tables: Buffer[Table]
    waits: Buffer[np.int32]  # for each table, the symbols until it is built again
    contexts: Annotated[Buffer[np.int32], LANES]
    symbols: Annotated[Buffer[np.int32], LANES]


@function
def new_tables(arena: Arena, coder: Coder, lanes: int, contexts: int) -> Tables:
    model = zeros(arena, Tables, 1)[0]
    model.coder, model.lanes = coder, lanes
    model.tables, model.waits = empty(arena, Table, contexts), empty(arena, np.int32, contexts)
    for context in range(contexts):
        model.waits[context] = _UNUSED
    return model


@function
def _build(table: Table, unused: bool) -> int:
    """Let the intervals follow the counts, and return how many symbols they serve."""
    counts, starts = view(table.counts, IntVector), view(table.starts, IntVector)
    if unused:
        counts[0] = counts[1] = ints(0)
    low, high = counts[0] + (48 >> (lane_numbers() >> 2)), counts[1] + 2
    low_sums = running_sums(low)
    high_sums = running_sums(high) + low_sums[LANES - 1]
    counted = high_sums[LANES - 1]
    share = floats(WHOLE - 2 * SYMBOLS) / floats(counted)
    starts[0] = truncated(floats(low_sums - low) * share) + lane_numbers()
    starts[1] = truncated(floats(high_sums - high) * share) + lane_numbers() + LANES
    table.starts[SYMBOLS] = WHOLE
    if counted > _MOST_COUNTED:
        counts[0], counts[1] = counts[0] >> 1, counts[1] >> 1
    return min(counted // (2 * _COUNT), _LONGEST_WAIT)


@inline
def _table_for(tables: Buffer[Table], waits: Buffer[np.int32], context: int) -> Table:
    wait = waits[context]
    if wait <= 0:
        wait = _build(tables[context], wait == _UNUSED)
    waits[context] = wait - 1
    return tables[context]


@function
def _code_symbols(model: Tables, first_lane: int, count: int) -> None:
    coder, tables, waits = model.coder, model.tables, model.waits
    if coder.writing:
        for place in range(count):
            table, symbol = _table_for(tables, waits, model.contexts[place]), model.symbols[place]
            write_interval(coder, first_lane + place, table.starts[symbol], table.starts[symbol + 1])
            table.counts[symbol] += _COUNT
    else:
        for place in range(count):
            table, within = _table_for(tables, waits, model.contexts[place]), slot(coder, first_lane + place)
            ends = view(part(table.starts, 1, SYMBOLS), IntVector)
            symbol = model.symbols[place] = lanes_set(ends[0] <= within) + lanes_set(ends[1] <= within)
            read_interval(coder, first_lane + place, table.starts[symbol], table.starts[symbol + 1])
            table.counts[symbol] += _COUNT


@inline
def code_symbols(model: Tables, contexts: IntVector, symbols: IntVector) -> IntVector:
    """One in each lane that is in use."""
    view(model.contexts, IntVector)[0] = contexts
    if model.coder.writing:
        view(model.symbols, IntVector)[0] = symbols
    _code_symbols(model, 0, model.lanes)
    return view(model.symbols, IntVector)[0]


@inline
def _symbols_of(numbers: IntVector, shifts: IntVector) -> IntVector:
    tops = unsigned_shift(numbers, shifts)
    sixteens = unsigned_shift(tops, 4)
    return select(sixteens == 0, tops, min(octave(sixteens) + (DIRECT - 1), _ESCAPE))


@inline
def _split(symbols: IntVector, shifts: IntVector) -> tuple[IntVector, IntVector]:
    """The bits of each number that its symbol tells, and how many follow raw."""
    direct = symbols < DIRECT
    counts = select(symbols == _ESCAPE, 32, min(shifts + select(direct, 0, symbols - (DIRECT - 4)), 32))
    return select(counts == 32, 0, select(direct, symbols, 1) << counts), counts


@inline
def code_numbers(model: Tables, contexts: IntVector, shifts: IntVector, numbers: IntVector) -> IntVector:
    """An unsigned number in each lane that is in use."""
    told, counts = _split(code_symbols(model, contexts, _symbols_of(numbers, shifts)), shifts)
    return told | code_row_of_bits(model.coder, model.lanes, numbers, counts)


@function
def code_number(model: Tables, lane: int, context: int, shift: int, number: int) -> int:
    """One unsigned 32-bit number."""
    model.contexts[0], model.symbols[0] = context, _symbols_of(ints(number), ints(shift))[0]
    _code_symbols(model, lane, 1)
    told, counts = _split(ints(model.symbols[0]), ints(shift))
    return (told[0] | code_bits(model.coder, number, counts[0])) & 0xFFFFFFFF
