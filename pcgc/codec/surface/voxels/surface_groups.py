"""The groups of a surface's context counts.

Made things have flat faces and straight edges along the axes, and each way of voxelising has its own habits. So
children are grouped by the planes and lines that they lie on, and by the pattern of what is around them.
Every constant here is part of the format: see docs/format-voxels.md.
"""

import functools
from typing import ClassVar, NamedTuple

import numpy as np

from pcgc.arrays import Ints
from pcgc.geometry.morton import OCTANTS
from pcgc.geometry.neighbours import ABSENT, OFFSETS
from pcgc.geometry.pyramid import Level
from pcgc.kernels import export
from pcgc.kernels.memory import Buffer
from pcgc.kernels.simd import unsigned_shift, wrapping_mul
from pcgc.nets.model import PROBABILITY_ONE

AXIS_BITS = 15  # of a child's coordinates; so three regions' and a pattern fit in a key
REGION_BITS = 4  # a region is 16 children wide

_PLACES = 1 << np.arange(len(OFFSETS))  # a pattern has a bit for each of the 3³ places around a child, or a cell
_FACES, _FACES_AND_EDGES = (int(_PLACES[(OFFSETS**2).sum(axis=1) <= most].sum()) for most in (1, 2))
_PATTERN_BITS = len(OFFSETS) + 3  # with the octant
_GOLDEN_RATIO = 0x9E3779B97F4A7C15 - 2**64  # Knuth's multiplicative hash, as an int64


class SurfaceGroups:
    groupings: ClassVar[int] = 10
    paired: ClassVar[int] = 0
    most_bits: ClassVar[int] = 18
    prior: ClassVar[int] = PROBABILITY_ONE // 2

    def __init__(self, level: Level) -> None:
        self._level = level

    def keys(self, octant: int, rows: Ints, children: Ints, bits: int) -> Ints:
        level, keys = self._level, np.empty((len(rows), self.groupings), np.int32)
        _hash_keys(_Cells(level.height, level.corners, level.adjacent, children), _child(octant), rows, bits, keys)
        return keys


class _Cells(NamedTuple):
    height: int
    corners: Buffer[np.int64]
    adjacent: Buffer[np.int32]
    children: Buffer[np.uint8]


class _Child(NamedTuple):
    octant: int
    columns: Buffer[np.int32]  # of the eight cells that touch it
    places: Buffer[np.int32]  # (8, 256): the bits of its pattern that each of those sets, by that cell's children


@functools.cache
def _child(octant: int) -> _Child:
    reached = OCTANTS[octant] + OFFSETS
    columns, octants = ((reached >> 1) + 1) @ (9, 3, 1), (reached & 1) @ (4, 2, 1)
    touching = np.array(sorted(set(columns.tolist())), np.int32)
    places = (touching[:, None] == columns) * _PLACES @ (np.arange(256) >> octants[:, None] & 1)
    return _Child(octant, touching, places.astype(np.int32))


@export
def _hash_keys(cells: _Cells, child: _Child, rows: Buffer[np.int32], bits: int, hashes: Buffer[np.int32]) -> None:
    octant, own, axis_mask = child.octant, child.octant << len(OFFSETS), (1 << AXIS_BITS) - 1
    for index in range(len(rows)):
        row = rows[index]
        x = ((cells.corners[3 * row] >> (cells.height - 1)) & axis_mask) + (octant >> 2)
        y = ((cells.corners[3 * row + 1] >> (cells.height - 1)) & axis_mask) + ((octant >> 1) & 1)
        z = ((cells.corners[3 * row + 2] >> (cells.height - 1)) & axis_mask) + (octant & 1)
        region = 0
        for coordinate in (x, y, z):
            region = region << (AXIS_BITS - REGION_BITS) | coordinate >> REGION_BITS

        pattern = cell_pattern = own
        for place in range(8):
            neighbour = cells.adjacent[27 * row + child.columns[place]]
            # A child that is not yet coded counts as occupied, if its cell is.
            assumed = (cells.children[max(neighbour, 0)] | 0xFF << octant) & 0xFF
            pattern |= child.places[256 * place + assumed * (neighbour != ABSENT)]
        for column in range(27):
            cell_pattern |= (cells.adjacent[27 * row + column] != ABSENT) << column

        keys = (
            x,
            y,
            z,
            x << AXIS_BITS | y,
            y << AXIS_BITS | z,
            z << AXIS_BITS | x,
            pattern,
            pattern & (_FACES_AND_EDGES | own),
            pattern & (_FACES | own) | region << _PATTERN_BITS,
            cell_pattern | cells.children[row] << _PATTERN_BITS,
        )
        for grouping, key in enumerate(keys):
            hashes[len(keys) * index + grouping] = unsigned_shift(wrapping_mul(key, _GOLDEN_RATIO), 64 - bits)
