"""A layer makes the next columns of a chunk, from its own bytes and from the earlier columns that it refers to."""

from enum import IntEnum
from typing import Annotated

import numpy as np

from pcgc.codec.scan.columns import (
    LEAST_INT32,
    LEAST_INT64,
    MOST_INT32,
    MOST_INT64,
    ZERO_COLUMN,
    Chunk,
    Column,
    column_at,
)
from pcgc.entropy.rans import Coder
from pcgc.errors import StreamError
from pcgc.kernels import function
from pcgc.kernels.memory import Buffer, Struct

NEIGHBOURS = 6
LINES = 13  # of a raster, around a voxel


class Method(IntEnum):
    GIVEN = 0
    RAW = 1
    RUNS = 2
    DICTIONARY = 3
    BIT_FIELD = 4
    QUICK_SYMBOLS = 5
    FULL_SYMBOLS = 6
    QUICK_ATTRIBUTE = 7
    FULL_ATTRIBUTE = 8
    QUICK_LINEAR = 9
    FULL_LINEAR = 10
    NEAREST = 11
    QUICK_SPINNING = 12
    FULL_SPINNING = 13
    RINGS = 14
    LOW_BITS = 15
    PINHOLE = 16
    RASTER_LINES = 17
    SURFACE = 18
    CLOCK = 19
    RANK = 20
    TOUR = 21
    QUICK_RANGES = 22
    FULL_RANGES = 23
    CONES = 24
    SPHERICAL = 25
    COMPONENT = 26


# The columns that a method makes, and its coders: one for each field that its bytes count towards.
# The others have one of each.
_SHAPES = {
    Method.GIVEN: (1, 0),
    Method.BIT_FIELD: (1, 0),
    Method.QUICK_LINEAR: (3, 3),
    Method.FULL_LINEAR: (3, 3),
    Method.NEAREST: (NEIGHBOURS, 0),
    Method.QUICK_SPINNING: (5, 3),
    Method.FULL_SPINNING: (5, 3),
    Method.RINGS: (NEIGHBOURS, 0),
    Method.RASTER_LINES: (LINES, 0),
    Method.SURFACE: (2, 1),
    Method.RANK: (1, 0),
    Method.CONES: (3, 3),
    Method.SPHERICAL: (3, 3),
    Method.COMPONENT: (1, 0),
}
OUTPUTS, CODERS = (tuple(_SHAPES.get(method, (1, 1))[place] for method in Method) for place in range(2))


class _CoderReference(Struct):
    coder: Coder
    content: Buffer[np.uint8]  # that a reader takes it from


class Layer(Struct):
    chunk: Chunk
    method: int
    state_count: int  # of each coder
    first_output: int
    references: Buffer[np.int64]
    parameters: Buffer[np.int64]
    needed: bool  # by a field that is asked for
    coders: Annotated[Buffer[_CoderReference], max(CODERS)]


@function
def output(layer: Layer, place: int) -> Column:
    return column_at(layer.chunk, layer.first_output + place)


@function
def referred_column(layer: Layer, place: int) -> int:
    return layer.references[place] if place < len(layer.references) else ZERO_COLUMN


@function
def reference(layer: Layer, place: int) -> Column:
    return column_at(layer.chunk, referred_column(layer, place))


@function
def has_reference(layer: Layer, place: int) -> bool:
    return referred_column(layer, place) != ZERO_COLUMN


@function
def coder_of(layer: Layer, place: int) -> Coder:
    return layer.coders[place].coder


@function
def parameter(layer: Layer, place: int, least: int, most: int) -> int:
    """One that is left out is 0."""
    value = layer.parameters[place] if place < len(layer.parameters) else 0
    if value < least or value > most:
        raise StreamError("the stream is malformed: a layer's parameter is out of range")
    return value


@function
def int32_parameter(layer: Layer, place: int) -> int:
    return parameter(layer, place, LEAST_INT32, MOST_INT32)


@function
def int64_parameter(layer: Layer, place: int) -> int:
    return parameter(layer, place, LEAST_INT64, MOST_INT64)
