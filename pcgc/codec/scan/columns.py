"""Columns of 32-bit integers, laid out for lockstep.

A chunk's records are cut into up to 16 stretches of equal length, and each stretch has a lane. A column has a row for
each step, which holds that step's value of every stretch. HISTORY copies of its first row come before that one.
"""

from pcgc.kernels import function, inline
from pcgc.kernels.arena import Arena, zeros
from pcgc.kernels.memory import Buffer, Struct, part
from pcgc.kernels.simd import IntVector

Column = Buffer[IntVector]

HISTORY = 4
FIRST_ROW = HISTORY
ZERO_COLUMN = 0  # stands for any reference that is not given
LEAST_INT32, MOST_INT32 = -(1 << 31), (1 << 31) - 1
LEAST_INT64, MOST_INT64 = -(1 << 63), (1 << 63) - 1


class Chunk(Struct):
    arena: Arena
    writing: bool
    count: int  # of records
    lanes: int  # in use
    steps: int
    stride: int  # the rows of a column
    rows: int  # that are coded: all of them, but in an encoder's trial
    pool: Buffer[IntVector]  # the columns, one after another


@function
def new_chunk(arena: Arena, count: int, lanes: int, writing: bool) -> Chunk:
    chunk = zeros(arena, Chunk, 1)[0]
    chunk.arena, chunk.writing, chunk.count, chunk.lanes = arena, writing, count, lanes
    chunk.steps = (count + lanes - 1) // lanes
    chunk.stride = chunk.rows = HISTORY + chunk.steps
    return chunk


@inline
def column_at(chunk: Chunk, number: int) -> Column:
    return part(chunk.pool, number * chunk.stride, chunk.rows)


@inline
def fill_history(column: Column) -> None:
    for row in range(HISTORY):
        column[row] = column[FIRST_ROW]


@inline
def as_int32(value: int) -> int:
    """Its low 32 bits, with their sign."""
    return (value << 32) >> 32
