"""Finds the nearest earlier records, in a hashed grid whose cells each keep their last four."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from pcgc.arrays import Floats
from pcgc.codec.legacy.model import LinkRows, Links, Planes, hashed
from pcgc.kernels import export, function, inline
from pcgc.kernels.legacy import LIMIT, largest, row

CELL_BITS = 8  # a cell is 256 units wide
NEAREST, RELATIVES = 6, 8
_CELLS, _KEPT, _SEEN = 1 << 17, 4, 32
_FAR = 4095  # units
_GRID = np.dtype(
    [
        ("cells", "i4", (_CELLS, 4, _KEPT)),  # x, y, z and index, newest first
        ("seen", "i4", (4, _SEEN)),
        ("numbers", "i4", (_SEEN,)),
        ("nearest", "i4", (RELATIVES,)),
        ("squares", "i4", (RELATIVES,)),  # of the distances
        ("mask", "i8"),  # a small chunk uses few of the cells
    ]
)
HashGrid = Annotated[Any, _GRID]


def new_grid(count: int) -> HashGrid:
    grid = np.zeros(1, _GRID)
    grid["numbers"] = np.arange(_SEEN)
    grid["mask"] = min(1 << count.bit_length(), _CELLS) - 1
    return grid[0]


def cell_width(exponent: int) -> float:
    """Half an octave to a step."""
    return float(np.ldexp(2.0 + exponent % 2, exponent // 2 - 1))


def in_units(positions: Floats, exponent: int) -> NDArray[np.int64]:
    with np.errstate(all="ignore"):
        scaled = np.floor(positions * ((1 << CELL_BITS) / cell_width(exponent)))
        return np.where(abs(scaled) < 2.0**60, scaled, 0).astype(np.int64)


@inline
def _cell(grid: HashGrid, x: int, y: int, z: int) -> int:
    return hashed(y, z) + x & grid.mask


@function
def add(grid: HashGrid, index: int, x: int, y: int, z: int) -> None:
    cell = _cell(grid, x >> CELL_BITS, y >> CELL_BITS, z >> CELL_BITS)
    for part, value in enumerate((x, y, z, index)):
        for place in range(_KEPT - 1, 0, -1):
            grid.cells[cell, part, place] = grid.cells[cell, part, place - 1]
        grid.cells[cell, part, 0] = value


@function
def search(grid: HashGrid, x: int, y: int, z: int, layers: int, default: int) -> None:
    """Fill `nearest` and `squares` from the 2 × 2 × `layers` cells around a place, and then with `default`."""
    half = 1 << CELL_BITS - 1
    for corner in range(4 * layers):
        layer = (z - half * (layers - 1) >> CELL_BITS) + (corner >> 2)
        cell = _cell(grid, (x - half >> CELL_BITS) + (corner & 1), (y - half >> CELL_BITS) + (corner >> 1 & 1), layer)
        for part in range(4):
            for place in range(_KEPT):
                grid.seen[part, corner * _KEPT + place] = grid.cells[cell, part, place]
    squares = (row(grid.seen, 3) < 1) & _FAR * _FAR
    for part, value in enumerate((x, y, z)):
        apart = min(abs(max(row(grid.seen, part) - value, -_FAR)), _FAR)
        squares = squares + apart * apart
    keys = 0 - (min(squares, _FAR * _FAR) << 5) - row(grid.numbers, 0)
    for rank in range(NEAREST):
        key = largest(keys)
        keys = keys - ((key - 1 < keys) & LIMIT)
        grid.squares[rank] = min(-key >> 5, _FAR * _FAR)
        grid.nearest[rank] = grid.seen[3, -key & _SEEN - 1] if -key >> 5 < _FAR * _FAR else default


@export
def find_relatives(grid: HashGrid, units: Planes, earlier: Links, relatives: LinkRows, squares: LinkRows) -> None:
    """For each record, its nearest earlier ones and then the two before it, and the squares of their distances."""
    for index in range(1, len(earlier)):
        x, y, z = units[0, index - 1], units[1, index - 1], units[2, index - 1]
        search(grid, x, y, z, 2, earlier[index])
        add(grid, index, x, y, z)
        for rank in range(NEAREST):
            relatives[index, rank], squares[index, rank] = grid.nearest[rank], grid.squares[rank]
        other = index
        for rank in range(NEAREST, RELATIVES):
            other = earlier[other]
            square = 0
            for axis in range(3):
                square += min(abs(units[axis, index - 1] - units[axis, max(other - 1, 0)]), _FAR) ** 2
            relatives[index, rank], squares[index, rank] = other, square
