"""Columns in which few values, or few changes, make up nearly all: returns, classes, flags and the clock's intervals.

The layer lists its favourites, the commonest first. A value's symbol is its rank among them, or says that it is a rarer
favourite, or none.
"""

from typing import Annotated

import numpy as np

from pcgc.codec.scan.columns import FIRST_ROW
from pcgc.codec.scan.layer import (
    NEIGHBOURS,
    Layer,
    Method,
    coder_of,
    has_reference,
    int32_parameter,
    output,
    parameter,
    reference,
)
from pcgc.codec.scan.models import logits, tables
from pcgc.codec.scan.models.arithmetic import hashed, octave
from pcgc.codec.scan.models.logits import Logits, set_context
from pcgc.codec.scan.models.residuals import NumberList, code_first_row, code_signed, code_unsigned, new_list
from pcgc.codec.scan.predictors.neighbours import at, place_of
from pcgc.codec.scan.predictors.returns import is_later, kind_of
from pcgc.errors import StreamError
from pcgc.kernels import function, inline
from pcgc.kernels.arena import Arena, empty, zeros
from pcgc.kernels.memory import Buffer, Struct, view
from pcgc.kernels.simd import (
    LANES,
    IntVector,
    bit_length,
    gather,
    ints,
    lane_numbers,
    lanes_set,
    select,
    total,
    unsigned_shift,
)

COMMON, MOST_FAVOURITES = 14, 1024
_RARE, _OTHER = COMMON, COMMON + 1
_SLOT_BITS = 13  # so that few favourites share a slot
RETURNS, REFERENCE_COLUMN, HEIGHTS, FIRST_NEIGHBOUR = range(4)  # the references
DIFFERENCES, CENTRE, FIRST_FAVOURITE = range(3)  # the parameters; the other values count from the centre


class _Alphabet(Struct):
    lanes: int
    count: int
    centre: int
    favourites: Buffer[np.int32]
    slots: Buffer[np.int32]  # a writer's hash table of their ranks
    others: NumberList
    ranks: Annotated[Buffer[np.int32], LANES]
    symbols: Annotated[Buffer[np.int32], LANES]
    values: Annotated[Buffer[np.int32], LANES]


class _History(Struct):
    recent: IntVector  # the last eight symbols, four bits each
    older: IntVector  # the eight before them
    run: IntVector  # of the commonest symbol
    last_run: IntVector  # its length before, and the symbol that ended it
    heights: Annotated[Buffer[IntVector], 2]  # of the latest records that had the two commonest symbols


@function
def _alphabet(layer: Layer) -> _Alphabet:
    alphabet, count = zeros(layer.chunk.arena, _Alphabet, 1)[0], max(len(layer.parameters) - FIRST_FAVOURITE, 0)
    if count > MOST_FAVOURITES:
        raise StreamError("the stream is malformed: a layer has too many favourites")
    alphabet.lanes, alphabet.count = layer.chunk.lanes, count
    alphabet.centre = int32_parameter(layer, CENTRE)
    alphabet.favourites = zeros(layer.chunk.arena, np.int32, MOST_FAVOURITES)
    for rank in range(count):
        alphabet.favourites[rank] = layer.parameters[FIRST_FAVOURITE + rank]
    alphabet.others = new_list(layer.chunk, coder_of(layer, 0))
    return alphabet


@inline
def _first_slots(values: IntVector) -> IntVector:
    return unsigned_shift(hashed(values, ints(0)), 32 - _SLOT_BITS)


@function
def _fill_slots(alphabet: _Alphabet, arena: Arena) -> None:
    slots = alphabet.slots = empty(arena, np.int32, (1 << _SLOT_BITS) + MOST_FAVOURITES)  # so no search wraps round
    for slot in range(len(slots)):
        slots[slot] = MOST_FAVOURITES
    for rank in range(alphabet.count):
        slot = _first_slots(ints(alphabet.favourites[rank]))[0]
        while slots[slot] < MOST_FAVOURITES:
            slot += 1
        slots[slot] = rank


@inline
def _ranks_of(alphabet: _Alphabet, values: IntVector) -> IntVector:
    """MOST_FAVOURITES for a value that is none."""
    slots = _first_slots(values)
    while True:
        ranks = gather(alphabet.slots, slots)
        taken = (ranks < MOST_FAVOURITES) & (gather(alphabet.favourites, min(ranks, MOST_FAVOURITES - 1)) != values)
        if not lanes_set(taken):
            return ranks
        slots += select(taken, 1, 0)


@inline
def _symbols_of(alphabet: _Alphabet, values: IntVector) -> IntVector:
    """For a writer. It keeps the ranks of the rare ones."""
    symbols = ints(_OTHER)
    for rank in range(min(alphabet.count, COMMON)):
        symbols = select(values == alphabet.favourites[rank], rank, symbols)
    if alphabet.count > COMMON and lanes_set(symbols == _OTHER):
        ranks = view(alphabet.ranks, IntVector)[0] = _ranks_of(alphabet, values)
        symbols = select(ranks < MOST_FAVOURITES, min(ranks, _RARE), _OTHER)
    return symbols


@function
def _code_uncommon(alphabet: _Alphabet) -> None:
    # A bit for each lane that has one, since no processor could predict a test of each lane.
    uncommon = (view(alphabet.symbols, IntVector)[0] >= COMMON) & (lane_numbers() < alphabet.lanes)
    others, left = alphabet.others, total(select(uncommon, ints(1) << lane_numbers(), 0))
    while left:
        lane, left = bit_length(left & -left) - 1, left & (left - 1)
        if alphabet.symbols[lane] == _RARE:
            rank = COMMON + code_unsigned(others, 0, alphabet.ranks[lane] - COMMON)
            alphabet.values[lane] = alphabet.favourites[min(rank, MOST_FAVOURITES - 1)]
        else:
            alphabet.values[lane] = alphabet.centre + code_signed(others, 1, alphabet.values[lane] - alphabet.centre)


@inline
def _graded(differences: IntVector) -> IntVector:
    """The octave, with the sign."""
    return select(differences < 0, -octave(differences), octave(differences))


@function
def _set_by_history(model: Logits, history: _History, codes: IntVector, ref: IntVector) -> None:
    recent, kinds = history.recent, kind_of(codes)
    set_context(model, 0, hashed(ref, codes))
    set_context(model, 1, hashed(recent & 0xF, codes))
    set_context(model, 2, hashed(recent & 0xFF, codes))
    set_context(model, 3, hashed(recent & 0xFFFF, kinds))
    set_context(model, 4, hashed(recent, kinds))
    set_context(model, 5, hashed(hashed(recent, history.older), kinds))
    set_context(model, 6, hashed(hashed(min(history.run, 255), history.last_run), kinds))


@function
def _set_by_neighbours(
    model: Logits, history: _History, layer: Layer, row: int, base: IntVector, ref: IntVector
) -> None:
    column, heights, codes = output(layer, 0), reference(layer, HEIGHTS), reference(layer, RETURNS)[row]
    kinds, height, recent = kind_of(codes), heights[row], history.recent
    pattern, rise = kinds, _graded(height - heights[row - 1])
    for rank in range(NEIGHBOURS):
        places = place_of(reference(layer, FIRST_NEIGHBOUR + rank)[row], row)
        value = at(column, places) - base
        pattern = hashed(pattern, value)
        if rank == 0:
            set_context(model, 0, hashed(pattern, _graded(height - at(heights, places))))
        elif rank == 1:
            set_context(
                model, 1, hashed(hashed(value, _graded(height - at(heights, places))), hashed(recent & 0xF, rise))
            )
        elif rank == 2:
            set_context(model, 2, hashed(pattern, recent & 0xF))
    set_context(model, 3, pattern)
    set_context(model, 4, hashed(hashed(recent & 0xF, ref), codes))
    set_context(model, 5, hashed(recent & 0xFFFF, kinds))
    above = hashed(_graded(height - history.heights[0]), _graded(height - history.heights[1]))
    set_context(model, 6, hashed(above, kinds))


@function
def code_symbols(layer: Layer) -> None:
    """The methods QUICK_SYMBOLS and FULL_SYMBOLS."""
    chunk, coder, alphabet = layer.chunk, coder_of(layer, 0), _alphabet(layer)
    column = output(layer, 0)
    returns, refs, heights = reference(layer, RETURNS), reference(layer, REFERENCE_COLUMN), reference(layer, HEIGHTS)
    differences, full = parameter(layer, DIFFERENCES, 0, 1), layer.method == Method.FULL_SYMBOLS
    has_returns, has_ref = has_reference(layer, RETURNS), has_reference(layer, REFERENCE_COLUMN)
    has_neighbours = has_reference(layer, FIRST_NEIGHBOUR)
    quick_model = tables.new_tables(chunk.arena, coder, chunk.lanes, 0 if full else 256)
    full_model = logits.new_logits(chunk, coder, full)
    history = zeros(chunk.arena, _History, 1)[0]
    if chunk.writing and alphabet.count > COMMON:
        _fill_slots(alphabet, chunk.arena)
    code_first_row(chunk, coder, column)
    for row in range(FIRST_ROW + 1, chunk.rows):
        codes, recent = returns[row], history.recent
        base, ref = column[row - 1] & -differences, refs[row] - (refs[row - 1] & -differences)
        values = column[row] - base
        symbols = _symbols_of(alphabet, values) if chunk.writing else ints(0)
        if full:
            if has_neighbours:
                _set_by_neighbours(full_model, history, layer, row, base, ref)
            else:
                _set_by_history(full_model, history, codes, ref)
            symbols = logits.code_symbols(full_model, symbols)
        else:
            side = (recent >> 4) & 15
            if has_ref:
                side = ref & 15
            elif has_returns:
                side = min(side, 3) * 4 + kind_of(codes)
            symbols = min(tables.code_symbols(quick_model, (recent & 15) * 16 + side, symbols), _OTHER)

        if not chunk.writing:
            values = gather(alphabet.favourites, symbols)
        if lanes_set(symbols >= COMMON):
            view(alphabet.symbols, IntVector)[0], view(alphabet.values, IntVector)[0] = symbols, values
            _code_uncommon(alphabet)
            values = view(alphabet.values, IntVector)[0]
        column[row] = base + values

        # A later return has its pulse's time and angle, and would break up their patterns.
        skipped = is_later(codes & -differences)
        history.recent = select(skipped, recent, (recent << 4) | symbols)
        if full:
            history.older = select(skipped, history.older, (history.older << 4) | unsigned_shift(recent, 28))
            ended = (symbols != 0) & ~skipped
            history.last_run = select(ended, min(history.run, 255) * 16 + symbols, history.last_run)
            history.run = select(ended, 0, history.run + select(skipped, 0, 1))
            for symbol in range(2):
                history.heights[symbol] = select(symbols == symbol, heights[row], history.heights[symbol])
