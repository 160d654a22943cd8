"""The grids that keep a cloud within an error."""

import math
from dataclasses import replace

import numpy as np

from pcgc.codec.options import EncodeOptions
from pcgc.codec.plan.powers import power
from pcgc.errors import InputError
from pcgc.geometry.grid import FLOAT32_SHARE, Grid
from pcgc.geometry.statistics import Statistics
from pcgc.limits import DEFAULT_QUALITY, QUALITIES

# The error that the default quality, and any higher one, may reach.
SPARSE_SPACINGS = 0.5
DENSE_SPACINGS = 6
DIAGONAL_SHARE = 0.01

VOXEL_RATIO = math.sqrt(2)  # between neighbouring qualities on a sparse cloud
FINEST_COARSENING = 1.1  # of the cloud's own grid, so that the highest quality is still lossy
LEAST_COARSENING = 1.5  # voxels nearer than this to the cloud's own save little, and lose exactness


def chosen_grid(statistics: Statistics, options: EncodeOptions) -> Grid | None:
    """The grid that the options fix, if they do."""
    grid = None
    if options.voxel_size:
        grid = statistics.cubic_grid(options.voxel_size)
    elif options.bits:
        size, own = max(statistics.extent) / (2**options.bits - 1), statistics.own_grid
        grid = own if own and size <= max(own.voxel_size) else statistics.cubic_grid(size)
    if options.scale and options.scale < 1:
        own = statistics.own_grid
        whole = own if own and not own.decimals else None
        grid = (grid or whole or statistics.dense_grid or _default_grid(statistics)).scaled(options.scale)
    return grid


def sparse_grid(statistics: Statistics, chosen: Grid | None, quality: int) -> Grid:
    grid = chosen or _default_grid(statistics)
    steps_up = quality - DEFAULT_QUALITY
    if steps_up < 0 and (chosen or statistics.diagonal == 0):
        return grid.scaled(power(VOXEL_RATIO, steps_up))
    own = statistics.own_grid
    if steps_up == 0 or (steps_up > 0 and (chosen or grid == own)):
        return grid
    size, ratio = min(grid.voxel_size), VOXEL_RATIO
    if own and steps_up > 0:  # share out what is left above the cloud's own grid
        room = size / min(own.voxel_size) / FINEST_COARSENING
        ratio = min(ratio, power(room, 1 / (QUALITIES[-1] - DEFAULT_QUALITY)))
    return _grid_of(statistics, _rounded_down(size / power(ratio, steps_up)))


def grid_within(statistics: Statistics, bound: float) -> Grid:
    """The coarsest grid that keeps every point within `bound`, in whichever format it is written."""
    box, units, las, own = statistics.box, statistics.units, statistics.layout.las, statistics.own_grid
    noise = 16 * math.ulp((np.maximum(box.high, -box.low) * units).max())
    las_rounding = math.hypot(*np.multiply(las.scale, units)) / 2 if las else 0
    size = (bound - noise - las_rounding) / (math.sqrt(3) * (0.5 + FLOAT32_SHARE))
    if own and size < LEAST_COARSENING * min(own.voxel_size):
        return own
    if not size > 0:
        raise InputError(
            f"a coordinate is too far out for floats to keep an error bound of {bound:.3g}; "
            "remove the stray points or choose a --voxel-size"
        )
    return _grid_of(statistics, _rounded_down(size))


def _default_grid(statistics: Statistics) -> Grid:
    bound = min(SPARSE_SPACINGS * statistics.spacing, DIAGONAL_SHARE * statistics.body_diagonal)
    return grid_within(statistics, bound)


def _grid_of(statistics: Statistics, size: float) -> Grid:
    """A grid of that voxel size, but no finer on any axis than the cloud's own."""
    grid, own = statistics.cubic_grid(size), statistics.own_grid
    if not own:
        return grid
    x, y, z = map(max, grid.step, own.step)
    return own if (x, y, z) == own.step else replace(grid, step=(x, y, z), offset=own.offset)


def _rounded_down(size: float) -> float:
    """To three digits."""
    exponent = math.floor(math.log10(size)) - 2
    return float(f"{math.floor(size / power(10, exponent))}e{exponent}")
