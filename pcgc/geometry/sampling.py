"""Samples of a cloud that keep its density: compact patches, and not points from all over it."""

from collections.abc import Callable, Iterable

import numpy as np

from pcgc.arrays import Floats, Ints
from pcgc.layout import Triple

_PATCHES = 16
_SCATTERED = 100_000  # points from all over the cloud, which size the patches


def central_patch(points: Floats, count: int, units: Triple) -> Ints:
    """The rising rows of the `count` points that are nearest to the one in the middle of the list."""
    if len(points) <= count:
        return np.arange(len(points))
    distances = _distances(points, points[len(points) // 2], units)
    return np.flatnonzero(distances <= np.partition(distances, count)[count])[: 2 * count]


def patches(chunks: Callable[[], Iterable[Floats]], total: int, count: int, units: Triple) -> Floats:
    """About `count` of a cloud's `total` points, in boxes that hold equal shares. It reads the chunks twice."""
    stride = 1 + total // _SCATTERED
    scattered = np.concatenate([points[::stride].copy() for points in chunks()])
    centres = scattered[(np.arange(_PATCHES) * 2 + 1) * len(scattered) // (2 * _PATCHES)]
    rank = min(max(count * len(scattered) // (total * _PATCHES), 1), len(scattered) - 1)
    radii = [np.partition(_distances(scattered, centre, units), rank)[rank] for centre in centres]

    found, room = [], np.full(_PATCHES, 2 * count // _PATCHES)  # a box may hold any number of duplicates
    for points in chunks():
        inside, x = np.zeros(len(points), bool), np.ascontiguousarray(points[:, 0])
        for patch, (centre, radius) in enumerate(zip(centres, radii, strict=True)):
            near = np.flatnonzero(abs(x - centre[0]) * units[0] <= radius)
            rows = near[_distances(points[near], centre, units) <= radius][: room[patch]]
            inside[rows] = True
            room[patch] -= len(rows)
        found.append(points[inside])
    return np.concatenate(found)


def _distances(points: Floats, centre: Floats, units: Triple) -> Floats:
    """Chebyshev's, so that a patch is a box."""
    x, y, z = (abs(points[:, axis] - centre[axis]) * units[axis] for axis in range(3))
    return np.maximum(np.maximum(x, y), z)
