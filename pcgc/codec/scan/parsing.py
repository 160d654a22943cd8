"""Reads a chunk's parameters, and refuses any that would lead the decoder astray."""

import numpy as np

from pcgc.codec.scan.columns import LEAST_INT64, MOST_INT64, Chunk
from pcgc.codec.scan.components import ComponentCoding, Mapping, bounds_of_places
from pcgc.codec.scan.layer import CODERS, OUTPUTS, Layer
from pcgc.errors import StreamError
from pcgc.kernels import function
from pcgc.kernels.arena import Arena, empty
from pcgc.kernels.memory import Buffer
from pcgc.kernels.simd import LANES, wrapping_add
from pcgc.stream.parsing.cursor import Cursor, take, unfolded, wide_unsigned


@function
def number(cursor: Cursor, least: int, most: int) -> int:
    value = unfolded(wide_unsigned(cursor))
    if value < least or value > most:
        raise StreamError("the stream is malformed: a parameter of its records is out of range")
    return value


@function
def count_of_items(cursor: Cursor) -> int:
    """Each takes a byte at least."""
    return number(cursor, 0, len(cursor.content) - cursor.position)


@function
def power_of_two(cursor: Cursor, least: int) -> int:
    value = number(cursor, least, LANES)
    if value & (value - 1):
        raise StreamError("the stream is malformed: a count of lanes or states is no power of two")
    return value


@function
def _numbers(arena: Arena, cursor: Cursor, least: int, most: int) -> Buffer[np.int64]:
    values = empty(arena, np.int64, count_of_items(cursor))
    for place in range(len(values)):
        values[place] = number(cursor, least, most)
    return values


@function
def read_layer(layer: Layer, chunk: Chunk, cursor: Cursor, fields: Buffer[Cursor], columns: int) -> int:
    """Given the number of columns before it, and returns that after it."""
    layer.chunk, layer.method, layer.first_output = chunk, number(cursor, 0, len(OUTPUTS) - 1), columns
    layer.references = _numbers(chunk.arena, cursor, 0, columns - 1)
    layer.parameters = _numbers(chunk.arena, cursor, LEAST_INT64, MOST_INT64)
    layer.state_count = power_of_two(cursor, 0) if CODERS[layer.method] else 0
    for place in range(CODERS[layer.method]):
        field = fields[number(cursor, 0, len(fields) - 1)]
        layer.coders[place].content = take(field, number(cursor, 0, MOST_INT64))
    return columns + OUTPUTS[layer.method]


@function
def _next_or_zero(cursor: Cursor, left: int, least: int, most: int) -> int:
    return number(cursor, least, most) if left > 0 else 0


@function
def read_component(component: ComponentCoding, cursor: Cursor, columns: int) -> None:
    size, given = number(cursor, -8, 8), number(cursor, 0, 10)
    component.size, component.big_endian = abs(size), size < 0
    component.base = _next_or_zero(cursor, given, LEAST_INT64, MOST_INT64)
    component.main = _next_or_zero(cursor, given - 1, 0, columns - 1)
    component.mapping = _next_or_zero(cursor, given - 2, 0, Mapping.PRODUCT.value)
    least, most = bounds_of_places(component.mapping)
    component.places = _next_or_zero(cursor, given - 3, least, most)
    component.step = wrapping_add(_next_or_zero(cursor, given - 4, LEAST_INT64, MOST_INT64), 1)
    component.high = _next_or_zero(cursor, given - 5, 0, columns - 1)
    component.rest = _next_or_zero(cursor, given - 6, 0, columns - 1)
    component.high_rest = _next_or_zero(cursor, given - 7, 0, columns - 1)
    component.missing = _next_or_zero(cursor, given - 8, 0, columns - 1)
    component.filler = _next_or_zero(cursor, given - 9, LEAST_INT64, MOST_INT64)
    if not size or abs(size) & (abs(size) - 1) or (component.mapping >= Mapping.FIXED_POINT and abs(size) < 4):
        raise StreamError("the stream is malformed: a component of its records has an impossible size")
