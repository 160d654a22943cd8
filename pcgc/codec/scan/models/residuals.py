"""Signed residuals under the quick model. The size of the recent ones gives each its shift, and part of its context."""

from typing import Annotated

import numpy as np

from pcgc.codec.scan.columns import FIRST_ROW, Chunk, Column, as_int32, fill_history
from pcgc.codec.scan.models.tables import Tables, code_number, code_numbers, new_tables
from pcgc.entropy.rans import Coder, code_bits
from pcgc.kernels import function, inline
from pcgc.kernels.arena import zeros
from pcgc.kernels.memory import Buffer, Struct, view
from pcgc.kernels.simd import LANES, IntVector, Mask, bit_length, bits_of, floats, ints, select, unsigned_shift

SIDES = 16  # the contexts that a predictor may tell apart
_LEVELS = 16
_OCTAVE = 256  # of a level, which is a running mean of the logarithm of a residual
_FIRST_LEVEL = 4 * _OCTAVE
LIST_CONTEXTS = 32


class Residuals(Struct):
    tables: Tables
    level: IntVector
    other_level: IntVector  # of the residuals that a predictor sets apart


class NumberList(Struct):
    """For numbers that do not come in lockstep. Each context has a level."""

    tables: Tables
    count: int
    levels: Annotated[Buffer[np.int32], LIST_CONTEXTS]


@function
def new_residuals(chunk: Chunk, coder: Coder) -> Residuals:
    model = zeros(chunk.arena, Residuals, 1)[0]
    model.tables = new_tables(chunk.arena, coder, chunk.lanes, _LEVELS * SIDES)
    model.level = model.other_level = ints(_FIRST_LEVEL)
    return model


@inline
def folded(values: IntVector) -> IntVector:
    """0, -1, 1, -2 and so on become 0, 1, 2, 3."""
    return (values << 1) ^ (values >> 31)


@inline
def unfolded(numbers: IntVector) -> IntVector:
    return unsigned_shift(numbers, 1) ^ -(numbers & 1)


@inline
def code_residuals(model: Residuals, residuals: IntVector, side: IntVector, apart: Mask) -> IntVector:
    level = select(apart, model.other_level, model.level)
    # Small residuals differ in shape, and so have finer contexts.
    bucket = min(min(level >> 7, (level >> 8) + 4), _LEVELS - 1)
    numbers = code_numbers(model.tables, bucket * SIDES + side, max((level >> 8) - 2, 0), folded(residuals))
    sizes = floats(unsigned_shift(numbers, 1)) * 2 + floats(numbers & 1)
    level += ((bits_of(sizes + 1) >> 15) - 127 * _OCTAVE - level) >> 3
    model.level, model.other_level = select(apart, model.level, level), select(apart, level, model.other_level)
    return unfolded(numbers)


@function
def new_list(chunk: Chunk, coder: Coder) -> NumberList:
    model = zeros(chunk.arena, NumberList, 1)[0]
    model.tables = new_tables(chunk.arena, coder, chunk.lanes, LIST_CONTEXTS * 4)
    return model


@function
def code_unsigned(model: NumberList, context: int, number: int) -> int:
    level = model.levels[context]
    shift = max((level >> 8) - 2, 0)
    number = code_number(model.tables, model.count, 4 * context + min(shift, 3), shift, number)
    model.levels[context] = level + ((bit_length(number) * _OCTAVE - level) >> 2)
    model.count += 1
    return number


@function
def code_signed(model: NumberList, context: int, number: int) -> int:
    number = as_int32(number)
    number = code_unsigned(model, context, (number << 1) ^ (number >> 63))
    return (number >> 1) ^ -(number & 1)


@function
def code_first_row(chunk: Chunk, coder: Coder, column: Column) -> None:
    """In raw bits, so that no predictor begins with a leap. Each value is its length and its bits."""
    values = view(column, np.uint32)
    for lane in range(LANES):
        place, value = FIRST_ROW * LANES + lane, 0
        if lane < chunk.lanes:
            value = code_bits(coder, values[place], min(code_bits(coder, bit_length(values[place]), 6), 32))
        values[place] = value
    fill_history(column)
