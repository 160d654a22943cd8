"""Find the fixed number of decimals that a cloud's coordinates were rounded to."""

from collections.abc import Callable, Iterable

import numpy as np

from pcgc.arrays import Floats
from pcgc.cloud import Cloud, axes_of, point_chunks, points_of
from pcgc.geometry.grid import Grid
from pcgc.limits import MAX_DECIMALS, MAX_VOXEL_INDEX
from pcgc.passes import fewest_decimals, points_lie_on

_DIGITS = 15  # any decimal this long survives float64
_SAMPLE = 1024  # records, or up to twice as many
# Every float32 is the nearest to some long decimal. It takes this share of finer ones to show a grid.
_EVIDENT_SHARE = 0.2


def decimal_grid(chunks: Callable[[], Iterable[Floats]]) -> Grid | None:
    """The coarsest grid of a power of ten, up to 1, that holds the points as float64 or else as float32."""
    for single in (False, True):
        decimals = _decimals(chunks(), single)
        if decimals is not None:
            step = float(f"1e{-decimals}")
            return Grid((step, step, step), decimals=decimals, single=single)
    return None


def decimal_grid_of(cloud: Cloud) -> Grid | None:
    """As `decimal_grid`. A sample nearly always has the grid of the whole, and one pass then confirms it."""
    sample = points_of(cloud.records[:: len(cloud.records) // _SAMPLE | 1], cloud.layout)[0]
    if not (grid := decimal_grid(lambda: [sample])):
        return None
    axes, are_steps = axes_of(cloud.records, cloud.layout)
    if not are_steps and points_lie_on(axes, float(10**grid.decimals), grid.single, 10.0**_DIGITS):
        return grid
    return decimal_grid(lambda: point_chunks(cloud))


def _decimals(chunks: Iterable[Floats], single: bool) -> int | None:
    decimals, largest, sample = 0, 0.0, np.empty(0)
    for points in chunks:
        largest = max(largest, points.max(initial=0), -points.min(initial=0))
        if largest >= MAX_VOXEL_INDEX:
            return None
        most = next((count for count in range(MAX_DECIMALS, 0, -1) if largest * 10.0**count < 10.0**_DIGITS), 0)
        decimals = fewest_decimals(np.ascontiguousarray(points, np.float64), decimals, most, single)
        if decimals > most:
            return None
        if single and not len(sample):
            sample = points[:: 1 + len(points) // 4096].ravel()
            sample = abs(sample[sample != 0]).astype(np.float32)
        if single and len(sample) and not _is_evident(sample, decimals):  # and more decimals would be less so
            return None
    return decimals if not single or len(sample) else None


def _is_evident(sample: Floats, decimals: int) -> bool:
    return np.count_nonzero(2 * np.spacing(sample) <= 10.0**-decimals) > _EVIDENT_SHARE * len(sample)
