"""Finds the nearest records of earlier steps, in a hashed grid whose cells each keep their last four.

A neighbour is one number: its place in a column, and above that the logarithm of its squared distance.
"""

from typing import Annotated

import numpy as np

from pcgc.codec.scan.columns import FIRST_ROW, Column
from pcgc.codec.scan.layer import NEIGHBOURS, Layer, parameter, reference
from pcgc.codec.scan.models.arithmetic import exp2, hashed
from pcgc.kernels import function, inline
from pcgc.kernels.arena import zeros
from pcgc.kernels.memory import Buffer, Struct, part, view
from pcgc.kernels.simd import (
    LANES,
    FloatVector,
    IntVector,
    bit_length,
    bits_of,
    floats,
    gather,
    ints,
    lane_numbers,
    select,
    transpose,
    truncated,
    unsigned_shift,
)

CELL_BITS = 7  # a cell is 128 units wide
PLACE_BITS = 22
STEPS_PER_OCTAVE = 8  # of a logarithm of a squared distance, and of a grid's scale
MOST_SCALE = 40 * STEPS_PER_OCTAVE
FAR = 19 * STEPS_PER_OCTAVE  # the distance of a neighbour that was not found
_KEPT = 4
_AXIS_BITS = 10  # that a cell keeps of each coordinate
_OCCUPIED = 1 << 30
_MOST_CELL_BITS = 16
_NONE = 1 << 24  # more than any squared distance


class Grid(Struct):
    lanes: int
    mask: int
    cells: Buffer[np.int32]  # each has its records' coordinates, newest first, and then their places
    scales: Annotated[Buffer[FloatVector], 3]  # units in a step of each axis
    scratch: Annotated[Buffer[np.int32], 2 * LANES]
    seen_cells: Annotated[Buffer[np.int32], 8 * LANES]
    by_lane: Annotated[Buffer[IntVector], LANES]  # the coordinates in four cells
    by_entry: Annotated[Buffer[IntVector], LANES]
    nearest: Annotated[Buffer[IntVector], NEIGHBOURS]


@function
def new_grid(layer: Layer, first_parameter: int, axes: int) -> Grid:
    """Each axis has a parameter: the logarithm of its scale."""
    chunk = layer.chunk
    grid = zeros(chunk.arena, Grid, 1)[0]
    grid.lanes, grid.mask = chunk.lanes, (1 << min(bit_length(chunk.count), _MOST_CELL_BITS)) - 1
    grid.cells = zeros(chunk.arena, np.int32, (grid.mask + 1) * 2 * _KEPT)
    for axis in range(axes):
        grid.scales[axis] = exp2(
            floats(parameter(layer, first_parameter + axis, -MOST_SCALE, MOST_SCALE)) / STEPS_PER_OCTAVE
        )
    return grid


@inline
def in_units(grid: Grid, axis: int, values: IntVector) -> IntVector:
    return truncated(floats(values) * grid.scales[axis])


@inline
def _cell(grid: Grid, x: IntVector, y: IntVector, z: IntVector) -> IntVector:
    """Where it begins. Cells that are adjacent in x are so in memory."""
    return ((unsigned_shift(hashed(z, y), 32 - _MOST_CELL_BITS) + x) & grid.mask) * (2 * _KEPT)


@inline
def _packed(x: IntVector, y: IntVector, z: IntVector) -> IntVector:
    low = (1 << _AXIS_BITS) - 1
    return (x & low) | ((y & low) << _AXIS_BITS) | ((z & low) << (2 * _AXIS_BITS)) | _OCCUPIED


@function
def add(grid: Grid, row: int, x: IntVector, y: IntVector, z: IntVector) -> None:
    scratch = view(grid.scratch, IntVector)
    scratch[0], scratch[1] = _cell(grid, x >> CELL_BITS, y >> CELL_BITS, z >> CELL_BITS), _packed(x, y, z)
    for lane in range(grid.lanes):
        cell = part(grid.cells, grid.scratch[lane], 2 * _KEPT)
        for entry in range(2 * _KEPT - 1, 0, -1):
            cell[entry] = cell[entry - 1]
        cell[0], cell[_KEPT] = grid.scratch[LANES + lane], row * LANES + lane


@inline
def _apart(entries: IntVector, axis: int, coordinates: IntVector) -> FloatVector:
    """Modulo the bits that are kept."""
    return floats((((entries >> (axis * _AXIS_BITS)) - coordinates) << (32 - _AXIS_BITS)) >> (32 - _AXIS_BITS))


@function
def search(grid: Grid, row: int, x: IntVector, y: IntVector, z: IntVector, sheets: int) -> None:
    """Fill `nearest` from the 2 × 2 cells around a place, in one sheet of cells or in two."""
    half, seen = 1 << (CELL_BITS - 1), view(grid.seen_cells, IntVector)
    left, front, bottom = (x - half) >> CELL_BITS, (y - half) >> CELL_BITS, (z - half * (sheets - 1)) >> CELL_BITS
    for corner in range(4 * sheets):
        seen[corner] = _cell(grid, left + (corner & 1), front + ((corner >> 1) & 1), bottom + (corner >> 2))
    first = second = third = fourth = fifth = sixth = ints(_NONE << 5)
    pairs, copies = view(grid.cells, np.int64), view(grid.by_lane, np.int64)
    for sheet in range(sheets):
        for lane in range(LANES):
            for corner in range(4):
                source, target = grid.seen_cells[(4 * sheet + corner) * LANES + lane] >> 1, 8 * lane + 2 * corner
                copies[target], copies[target + 1] = pairs[source], pairs[source + 1]
        transpose(grid.by_lane, grid.by_entry)
        for entry in range(LANES):
            entries = grid.by_entry[entry]
            dx, dy, dz = _apart(entries, 0, x), _apart(entries, 1, y), _apart(entries, 2, z)
            key = (select(entries == 0, _NONE, truncated(dx * dx + dy * dy + dz * dz)) << 5) + (sheet * LANES + entry)
            first, key = min(first, key), max(first, key)
            second, key = min(second, key), max(second, key)
            third, key = min(third, key), max(third, key)
            fourth, key = min(fourth, key), max(fourth, key)
            fifth, key = min(fifth, key), max(fifth, key)
            sixth = min(sixth, key)
    nearest = grid.nearest
    nearest[0], nearest[1], nearest[2], nearest[3], nearest[4], nearest[5] = first, second, third, fourth, fifth, sixth
    place = lane_numbers() + (row - 1) * LANES  # stands in until one is found
    for rank in range(NEIGHBOURS):
        key = nearest[rank]
        found = key < (_NONE << 5)
        cell = gather(grid.seen_cells, ((key >> 2) & 7) * LANES + lane_numbers())
        place = select(found, gather(grid.cells, cell + (key & 3) + _KEPT), place)
        nearest[rank] = neighbour(
            place, select(found, (bits_of(floats((key >> 5) + 1)) >> 20) - 127 * STEPS_PER_OCTAVE, FAR)
        )


@inline
def neighbour(places: IntVector, distances: IntVector) -> IntVector:
    return places | (distances << PLACE_BITS)


@inline
def place_of(neighbours: IntVector, row: int) -> IntVector:
    """A stream may name any column as neighbours, so the place is held to the rows before this one."""
    return min(neighbours & ((1 << PLACE_BITS) - 1), row * LANES - 1)


@inline
def log_distance(neighbours: IntVector) -> FloatVector:
    """Of the square."""
    return floats(unsigned_shift(neighbours, PLACE_BITS) & 255) * (1 / STEPS_PER_OCTAVE)


@inline
def at(column: Column, places: IntVector) -> IntVector:
    return gather(view(column, np.int32), places)


@function
def find_nearest(layer: Layer) -> None:
    """The method NEAREST. It refers to x, y and z, and has their scales as its parameters."""
    chunk = layer.chunk
    grid, xs, ys, zs = new_grid(layer, 0, 3), reference(layer, 0), reference(layer, 1), reference(layer, 2)
    outputs = part(chunk.pool, layer.first_output * chunk.stride, NEIGHBOURS * chunk.stride)
    for row in range(FIRST_ROW, chunk.rows):
        x, y, z = in_units(grid, 0, xs[row]), in_units(grid, 1, ys[row]), in_units(grid, 2, zs[row])
        search(grid, row, x, y, z, 2)
        add(grid, row, x, y, z)
        for rank in range(NEIGHBOURS):
            outputs[rank * chunk.stride + row] = grid.nearest[rank]
