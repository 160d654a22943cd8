"""The error that the axes' type and their file may add to a grid's own."""

import math

import numpy as np

from pcgc.arrays import Ints
from pcgc.geometry.grid import Grid
from pcgc.geometry.statistics import Statistics
from pcgc.layout import Layout


def slack_of(statistics: Statistics, grid: Grid, cube_size: int) -> float:
    """How far a position may be moved off the grid, in whichever format it is written."""
    reach = reach_of(statistics, grid, cube_size)
    slack = math.sqrt(3) * grid.tolerance(reach, grid.fits_float32(reach))
    if las := statistics.layout.las:  # a LAS file is written on the input's scale and offset
        scale = np.array(las.scale)
        off_grid = (grid.pitch / scale % 1 != 0) | (np.subtract(grid.offset, las.offset) / scale % 1 != 0)
        slack += math.hypot(*(scale * grid.units)[off_grid]) / 2
    return slack


def reach_of(statistics: Statistics, grid: Grid, cube_size: int) -> int:
    return int(abs(_corners(statistics, grid)).max()) + cube_size


def layout_on(grid: Grid, statistics: Statistics, cube_size: int) -> Layout:
    """The input's, with other types for its axes if theirs cannot hold the grid."""
    layout, kind = statistics.layout, statistics.layout.axis_type
    narrows = grid.fits_float32(reach_of(statistics, grid, cube_size))
    if layout.scaled_by or (kind and kind[1:] == "f8") or (kind and kind[1:] == "f4" and narrows):
        return layout
    if kind and kind[1] in "iu" and grid.is_whole:
        cubes = _corners(statistics, grid) // cube_size
        low, high = grid.positions((cubes + np.array([[0], [1]])) * cube_size - np.array([[0], [1]]))
        if np.iinfo(kind).min <= low.min() and high.max() <= np.iinfo(kind).max:
            return layout
    return layout.with_axis_type("<f4" if narrows else "<f8")


def _corners(statistics: Statistics, grid: Grid) -> Ints:
    box = statistics.box
    return grid.voxelise(np.array([box.low, box.high]))[0] if box.points else np.zeros((2, 3), np.int64)
