"""The groups of a surface's context counts.

Made things have flat faces and straight edges along the axes, and each way of voxelising has its own habits. So
children are grouped by the planes and lines that they lie on, and by the pattern of what is around them.
Every constant here is part of the format: see docs/format-voxels.md.
"""

import functools
from typing import ClassVar

import numpy as np

from pcgc.arrays import Ints
from pcgc.geometry.morton import OCTANTS
from pcgc.geometry.neighbours import ABSENT, OFFSETS
from pcgc.geometry.pyramid import Level
from pcgc.nets.model import PROBABILITY_ONE

AXIS_BITS = 15  # of a child's coordinates; so three regions' and a pattern fit in a key
REGION_BITS = 4  # a region is 16 children wide

_PLACES = 1 << np.arange(len(OFFSETS))  # a pattern has a bit for each of the 3³ places around a child, or a cell
_FACES, _FACES_AND_EDGES = (int(_PLACES[(OFFSETS**2).sum(axis=1) <= most].sum()) for most in (1, 2))
_PATTERN_BITS = len(OFFSETS) + 3  # with the octant
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)  # Knuth's multiplicative hash


class SurfaceGroups:
    groupings: ClassVar[int] = 10
    paired: ClassVar[int] = 0
    most_bits: ClassVar[int] = 18
    prior: ClassVar[int] = PROBABILITY_ONE // 2

    def __init__(self, level: Level) -> None:
        self._corners = np.ascontiguousarray(level.corners.T) >> level.height - 1 & (1 << AXIS_BITS) - 1
        self._adjacent = level.adjacent
        packed = np.packbits(level.adjacent != ABSENT, axis=1, bitorder="little")
        self._cell_patterns = packed.view("<u4")[:, 0].astype(np.int64)

    def keys(self, octant: int, rows: Ints, children: Ints, bits: int) -> Ints:
        x, y, z = self._corners.take(rows, axis=1) + OCTANTS[octant, :, None]
        # A child that is not yet coded counts as occupied, if its cell is. The last entry is for ABSENT.
        assumed = np.append(children | 0xFF << octant & 0xFF, 0)
        own = octant << len(OFFSETS)
        pattern = np.full(len(rows), own)
        for column, places in _places_by_cell(octant).items():
            pattern |= places.take(assumed.take(self._adjacent[:, column].take(rows)))

        region = _joined(AXIS_BITS - REGION_BITS, x >> REGION_BITS, y >> REGION_BITS, z >> REGION_BITS)
        keys = np.stack(
            [
                *(x, y, z),
                *(_joined(AXIS_BITS, *pair) for pair in ((x, y), (y, z), (z, x))),
                pattern,
                pattern & (_FACES_AND_EDGES | own),
                pattern & (_FACES | own) | region << _PATTERN_BITS,
                self._cell_patterns.take(rows) | own | children.take(rows) << _PATTERN_BITS,
            ]
        ).view(np.uint64)
        keys *= _GOLDEN_RATIO
        keys >>= np.uint64(64 - bits)
        return keys.view(np.int64)


def _joined(bits: int, *numbers: Ints) -> Ints:
    return functools.reduce(lambda high, low: high << bits | low, numbers)


@functools.cache
def _places_by_cell(octant: int) -> dict[int, Ints]:
    """For each of the eight cells that touch a child, by its column: the bits of the pattern that its children set."""
    reached = OCTANTS[octant] + OFFSETS
    columns, octants = ((reached >> 1) + 1) @ (9, 3, 1), (reached & 1) @ (4, 2, 1)
    places = (np.arange(256)[:, None] >> octants & 1) * _PLACES
    return {column: places[:, columns == column].sum(axis=1) for column in set(columns.tolist())}
