"""Finds the voxels around each voxel of a raster, within its own stretch.

Voxels of one x and y form a line, and follow each other. So one number tells of five places on a nearby line: a bit for
each that holds a voxel, and above those bits the step of the first such voxel.
"""

import itertools
from typing import Annotated

import numpy as np

from pcgc.codec.scan.columns import FIRST_ROW, Column
from pcgc.codec.scan.layer import LINES, Layer, output, reference
from pcgc.kernels import function, inline
from pcgc.kernels.arena import empty, zeros
from pcgc.kernels.memory import Buffer, Struct, part, view
from pcgc.kernels.simd import (
    LANES,
    FloatVector,
    IntVector,
    floats,
    ints,
    lane_numbers,
    select,
    truncated,
    unsigned_shift,
)

COORDINATE_BITS = 20
EARLIER, LATER = 28, 3  # neighbours; each kind is listed nearest first
TOUCHING = 13  # the earlier ones that share a face, an edge or a corner
_REACH = 2
_WINDOW = 2 * _REACH + 1
_KEY_BITS = COORDINATE_BITS + 1  # for each axis, so that no offset leads into another line
_UNSIGNED = (1 << 63) - 1  # makes a negative gap a vast one
_BEYOND = 3 << 61  # more than any key, also with an offset

_CUBE = sorted(itertools.product(range(-_REACH, _REACH + 1), repeat=3), key=lambda each: sum(d * d for d in each))
_EARLIER = [each for each in _CUBE if each < (0, 0, 0)][:EARLIER]
_OFFSETS = _EARLIER + [each for each in _CUBE if each > (0, 0, 0)][:LATER]
_LINES = sorted({(x, y) for x, y, _ in _OFFSETS})
_LINE_KEYS = tuple((x << 2 * _KEY_BITS) + (y << _KEY_BITS) - _REACH for x, y in _LINES)
_LINE_OF = tuple(_LINES.index((x, y)) for x, y, _ in _OFFSETS)
_BIT_OF = tuple(z + _REACH for _, _, z in _OFFSETS)
_WEIGHTS = (1.0,) * 3 + (0.4,) * 6 + (0.2,) * 4


class Around(Struct):
    """The neighbours of a step's voxels."""

    nearest: IntVector  # the place of the first earlier one that touches, or else of the previous voxel
    pattern: IntVector  # a bit for each that touches
    total_weight: FloatVector
    weights: Annotated[Buffer[FloatVector], TOUCHING]  # as shares of it
    places: Annotated[Buffer[IntVector], EARLIER + LATER]  # in a column; that of an absent one is merely safe to read
    present: Annotated[Buffer[FloatVector], EARLIER + LATER]  # 1 or 0


@function
def find_lines(layer: Layer) -> None:
    """The method RASTER_LINES, which refers to x, y and z."""
    chunk, low = layer.chunk, (1 << COORDINATE_BITS) - 1
    steps = chunk.rows - FIRST_ROW
    keys, cursors = empty(chunk.arena, np.int64, (steps + 1) * LANES), zeros(chunk.arena, np.int64, LANES)
    xs, ys, zs = _steps(reference(layer, 0)), _steps(reference(layer, 1)), _steps(reference(layer, 2))
    for place in range(steps * LANES):
        keys[place] = ((xs[place] & low) << 2 * _KEY_BITS) | ((ys[place] & low) << _KEY_BITS) | (zs[place] & low)
    for place in range(steps * LANES, len(keys)):
        keys[place] = _BEYOND
    windows = zeros(chunk.arena, np.uint8, (steps + 1) * LANES)  # the bits of the five places from each voxel on
    for place in range(steps * LANES - 1, -1, -1):
        windows[place] = 1 | _moved(windows[place + LANES], keys[place + LANES] - keys[place])
    for line in range(LINES):
        found, offset = _steps(output(layer, line)), _LINE_KEYS[line]
        for lane in range(LANES):
            cursors[lane] = lane
        for step in range(steps):
            for lane in range(chunk.lanes):
                first, cursor = keys[step * LANES + lane] + offset, cursors[lane]
                for _ in range(2):  # mostly enough, and with no branch to mispredict
                    cursor += LANES * (keys[cursor] < first)
                while keys[cursor] < first:
                    cursor += LANES
                cursors[lane] = cursor
                found[step * LANES + lane] = ((cursor // LANES) << _WINDOW) | _moved(
                    windows[cursor], keys[cursor] - first
                )


@inline
def _moved(window: int, gap: int) -> int:
    """The same voxels' bits, in a window that begins so many places earlier."""
    return (window << min(gap & _UNSIGNED, _WINDOW)) & ((1 << _WINDOW) - 1)


@inline
def _steps(column: Column) -> Buffer[np.int32]:
    return view(part(column, FIRST_ROW, len(column) - FIRST_ROW), np.int32)


@function
def look_around(around: Around, layer: Layer, first_line: int, row: int) -> None:
    """A stream may name any columns as lines, so an earlier neighbour is held to the rows before this one."""
    for rank in range(EARLIER + LATER):
        line, bit = reference(layer, first_line + _LINE_OF[rank])[row], _BIT_OF[rank]
        before = line & ((1 << bit) - 1)
        rows = FIRST_ROW + unsigned_shift(line, _WINDOW) + before - (before >> 1) - (before >> 2) - (before >> 3)
        around.places[rank] = min(rows, row - 1 if rank < EARLIER else layer.chunk.rows - 1) * LANES + lane_numbers()
        around.present[rank] = floats((line >> bit) & 1)
    nearest, pattern, total = lane_numbers() + (row - 1) * LANES, ints(0), floats(2.0**-10)
    for rank in range(TOUCHING - 1, -1, -1):
        present = around.present[rank]
        nearest, pattern = select(present > 0, around.places[rank], nearest), 2 * pattern + truncated(present)
        total += present * _WEIGHTS[rank]
    around.nearest, around.pattern, around.total_weight = nearest, pattern, total
    per_total = 1 / total
    for rank in range(TOUCHING):
        around.weights[rank] = around.present[rank] * _WEIGHTS[rank] * per_total
