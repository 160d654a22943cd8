"""What the networks are told about a level before any of its children are known. All in multiples of 1 / ONE."""

import numpy as np

from pcgc.arrays import Ints
from pcgc.geometry.integer_math import isqrt, log2
from pcgc.geometry.neighbours import ABSENT, REACH
from pcgc.geometry.pyramid import Level
from pcgc.nets.layers import ONE

ADJACENT_FEATURES = 27
NEAREST_FEATURES = 27 * 6 + 4

_CHUNK = 1024
_FAR = 1 << 19  # cells; keeps squared ranges below 2**52


_STEPS = np.arange(-REACH, REACH + 1)
_SQUASHED = (np.sign(_STEPS) * log2(1 + abs(_STEPS), ONE) // 2).astype(np.int16)
_CLOSENESS = np.append(0, 2 * ONE * ONE // isqrt(np.arange(1, 3 * REACH**2 + 1) * ONE * ONE)).astype(np.int16)


def adjacent_features(level: Level) -> Ints:
    """(N, 27): which cells of the 3³ neighbourhood are occupied."""
    return (level.adjacent != ABSENT).view(np.int8) * np.int8(ONE)


def nearest_features(level: Level) -> Ints:
    """(N, 166): where the nearest cells lie, on the grid and as seen from the origin, where a sensor would stand."""
    cells = level.corners >> level.height
    centres = np.clip(cells, -_FAR, _FAR) * ONE + ONE // 2
    ground_squared = centres[:, 0] ** 2 + centres[:, 1] ** 2
    ground, distance = isqrt(ground_squared), isqrt(ground_squared + centres[:, 2] ** 2)
    slope = np.clip((centres[:, 2] << 20) // ground, -(1 << 24), 1 << 24)
    axes = np.ascontiguousarray(cells.T).astype(np.int16)  # wraps, which leaves short offsets right

    features = np.empty((len(level), NEAREST_FEATURES), np.int16)
    features[:, -4:-1] = centres * ONE // distance[:, None]
    features[:, -1] = log2(distance, ONE) // 4 - 3 * ONE
    for start in range(0, len(level), _CHUNK):
        chunk = slice(start, start + _CHUNK)
        table = level.nearest[chunk]
        # An absent neighbour stands at the cell itself, which makes all of its features zero.
        rows = np.where(table == ABSENT, np.arange(start, start + len(table))[:, None], table)
        x, y, z = (axis.take(rows) - axis[chunk, None] for axis in axes)
        rise = (slope.take(rows) - slope[chunk, None]) * ground[chunk, None] >> 20  # zero along one laser's ring
        columns = [
            *(_SQUASHED.take(offset + REACH) for offset in (x, y, z)),
            _CLOSENESS.take(x * x + y * y + z * z),
            np.clip(rise, -2 * ONE, 2 * ONE),
            np.clip(distance.take(rows) - distance[chunk, None] >> 1, -2 * ONE, 2 * ONE),
        ]
        for index, column in enumerate(columns):
            features[chunk, 27 * index : 27 * index + 27] = column
    return features
