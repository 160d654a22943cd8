"""What the networks are told about a level before any of its children are known. All in multiples of 1 / ONE."""

import numpy as np

from pcgc.arrays import Ints
from pcgc.geometry.integer_math import isqrt, log2
from pcgc.geometry.neighbours import ABSENT, REACH
from pcgc.geometry.pyramid import Level
from pcgc.nets.layers import ONE

ADJACENT_FEATURES = 27
NEAREST_FEATURES = 27 * 6 + 4

_FAR = 1 << 19  # cells; keeps squared ranges below 2**52


_STEPS = np.arange(-REACH, REACH + 1)
_SQUASHED = (np.sign(_STEPS) * log2(1 + abs(_STEPS), ONE) // 2).astype(np.int16)
_CLOSENESS = np.append(0, 2 * ONE * ONE // isqrt(np.arange(1, 3 * REACH**2 + 1) * ONE * ONE)).astype(np.int16)


def adjacent_features(level: Level, rows: Ints) -> Ints:
    """(N, 27): which cells of the 3³ neighbourhood are occupied."""
    return (level.adjacent.take(rows, axis=0) != ABSENT).view(np.int8) * np.int8(ONE)


class NearestFeatures:
    """(N, 166): where the nearest cells lie, on the grid and as seen from the origin, where a sensor would stand."""

    def __init__(self, level: Level) -> None:
        cells = level.corners >> level.height
        self._table = level.nearest
        self._axes = np.ascontiguousarray(cells.T).astype(np.int16)  # wraps, which leaves short offsets right
        self._centres = np.clip(cells, -_FAR, _FAR) * ONE + ONE // 2
        x, y, z = self._centres.T
        self._ground, self._distance = isqrt(x * x + y * y), isqrt(x * x + y * y + z * z)
        self._slope = np.clip((z << 20) // self._ground, -(1 << 24), 1 << 24)

    def __call__(self, rows: Ints) -> Ints:
        own, table = rows[:, None], self._table[rows]
        others = np.where(table == ABSENT, own, table)  # which makes every feature of an absent neighbour zero
        x, y, z, slope, distance = (
            values.take(others) - values.take(own) for values in (*self._axes, self._slope, self._distance)
        )
        columns = [
            *(_SQUASHED.take(offset + REACH) for offset in (x, y, z)),
            _CLOSENESS.take(x * x + y * y + z * z),
            np.clip(slope * self._ground[own] >> 20, -2 * ONE, 2 * ONE),  # zero along one laser's ring
            np.clip(distance >> 1, -2 * ONE, 2 * ONE),
            self._centres[rows] * ONE // self._distance[own],
            log2(self._distance[own], ONE) // 4 - 3 * ONE,
        ]
        return np.concatenate(columns, axis=1, dtype=np.int16, casting="unsafe")
