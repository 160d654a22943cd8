"""Reads the stream's smallest parts, and never past the end."""

from pcgc.errors import StreamError
from pcgc.kernels import function, inline
from pcgc.kernels.arena import Arena, zeros
from pcgc.kernels.memory import Buffer, Byte, Double, Struct, part, view
from pcgc.kernels.simd import unsigned_shift

LONGEST_NUMBER = 9  # bytes


class Cursor(Struct):
    content: Buffer[Byte]
    position: int


@function
def cursor_on(arena: Arena, content: Buffer[Byte]) -> Cursor:
    cursor = zeros(arena, Cursor, 1)[0]
    cursor.content = content
    return cursor


@inline
def remaining(cursor: Cursor) -> int:
    return len(cursor.content) - cursor.position


@function
def wide_unsigned(cursor: Cursor) -> int:
    """LEB128 of up to 64 bits, as the scan coder's parameters are."""
    value = 0
    for shift in range(0, min(7 * remaining(cursor), 64), 7):
        byte = cursor.content[cursor.position]
        cursor.position += 1
        value |= (byte & 127) << shift
        if byte < 128:
            return value
    raise StreamError("the stream is malformed: a number runs past the end of its section")


@function
def unsigned(cursor: Cursor) -> int:
    start, value = cursor.position, wide_unsigned(cursor)
    if cursor.position - start > LONGEST_NUMBER:
        raise StreamError("the stream is malformed: a number has more than 63 bits")
    return value


@inline
def unfolded(value: int) -> int:
    """The signed number that an unsigned one stands for."""
    return unsigned_shift(value, 1) ^ -(value & 1)


@function
def take(cursor: Cursor, count: int) -> Buffer[Byte]:
    if count < 0 or count > remaining(cursor):
        raise StreamError("the stream is malformed: a field runs past the end of its section")
    cursor.position += count
    return part(cursor.content, cursor.position - count, count)


@function
def rest(cursor: Cursor) -> Buffer[Byte]:
    return take(cursor, remaining(cursor))


@function
def counted_bytes(cursor: Cursor) -> Buffer[Byte]:
    return take(cursor, wide_unsigned(cursor))


@function
def double(cursor: Cursor) -> float:
    return view(take(cursor, 8), Double)[0]
