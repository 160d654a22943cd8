"""What the networks are told about a level before any of its children are known. All in multiples of 1 / ONE."""

import numpy as np

from pcgc.arrays import Ints
from pcgc.geometry.integer_math import isqrt, log2
from pcgc.geometry.neighbours import ABSENT, REACH
from pcgc.geometry.pyramid import Level
from pcgc.nets.layers import ONE

ADJACENT_FEATURES = 27  # which cells of the 3³ neighbourhood are occupied
NEAREST_FEATURES = 27 * 6 + 4  # six for each neighbour, then the cell's direction and range

_CELL_LIMIT = 1 << 19  # keeps squared ranges below 2**52, where `isqrt` is exact
_SLOPE_BITS = 20  # of fraction: a slope times its ground range is then right to within a cell
_SLOPE_LIMIT = 16 << _SLOPE_BITS  # 86°; near the z axis a slope has no bound
_OFFSET_LIMIT = 2 * ONE  # of a neighbour's offset from the cell's cone or range; beyond it, "far" says enough

# Tables by a neighbour's offset on one axis, and by its squared distance.
_STEPS = np.arange(-REACH, REACH + 1)
_SQUASHED = (np.sign(_STEPS) * log2(1 + abs(_STEPS), ONE) // 2).astype(np.int16)
_CLOSENESS = np.append(0, 2 * ONE * ONE // isqrt(np.arange(1, 3 * REACH**2 + 1) * ONE * ONE)).astype(np.int16)


class NearestFeatures:
    """(N, 166): where the nearest cells lie, on the grid and as seen from the origin, where a sensor would stand."""

    def __init__(self, level: Level) -> None:
        cells = level.corners >> level.height
        self._table = level.nearest
        self._axes = np.ascontiguousarray(cells.T).astype(np.int16)  # wraps, which leaves short offsets right
        self._centres = np.clip(cells, -_CELL_LIMIT, _CELL_LIMIT) * ONE + ONE // 2
        x, y, z = self._centres.T
        self._ground, self._distance = isqrt(x * x + y * y), isqrt(x * x + y * y + z * z)
        self._slope = np.clip((z << _SLOPE_BITS) // self._ground, -_SLOPE_LIMIT, _SLOPE_LIMIT)

    def __call__(self, rows: Ints) -> Ints:
        own, table = rows[:, None], self._table[rows]
        others = np.where(table == ABSENT, own, table)  # which makes every feature of an absent neighbour zero
        x, y, z, slope, distance = (
            values.take(others) - values.take(own) for values in (*self._axes, self._slope, self._distance)
        )
        columns = [
            *(_SQUASHED.take(offset + REACH) for offset in (x, y, z)),
            _CLOSENESS.take(x * x + y * y + z * z),
            # The height above the cell's own cone, which is zero along one laser's ring.
            np.clip(slope * self._ground[own] >> _SLOPE_BITS, -_OFFSET_LIMIT, _OFFSET_LIMIT),
            np.clip(distance >> 1, -_OFFSET_LIMIT, _OFFSET_LIMIT),
            self._centres[rows] * ONE // self._distance[own],
            log2(self._distance[own], ONE) // 4 - 3 * ONE,  # zero at a range of 64 cells
        ]
        return np.concatenate(columns, axis=1, dtype=np.int16, casting="unsafe")
