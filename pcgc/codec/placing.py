"""From voxels to the values of a decoded cloud's axes, and the error that their type and their file may add."""

import math
from dataclasses import replace

import numpy as np

from pcgc.arrays import Floats, Ints, Records
from pcgc.cloud import is_missing, with_axes
from pcgc.codec.statistics import Statistics
from pcgc.geometry import morton
from pcgc.geometry.grid import Grid
from pcgc.layout import LasFrame, Layout, Triple

_INT32 = np.iinfo(np.int32)


def placed(records: Records | None, layout: Layout, positions: Floats) -> Records:
    """Records of the decoded layout at these positions."""
    if layout.scaled_by:
        positions = las_steps(positions, layout.scaled_by)
    elif all(layout.field(axis).is_integer for axis in layout.axes):
        positions = np.rint(positions)  # a division by the scale may fall just short, and a cast would cut
    return with_axes(records, layout, positions)


def positions_on(grid: Grid, voxels: Ints | Floats) -> Floats:
    """A missing coordinate keeps its value."""
    with np.errstate(all="ignore"):
        positions = grid.positions(voxels)
    return np.where(is_missing(voxels), voxels, positions) if voxels.dtype.kind == "f" else positions


def padded_box(points: Floats, layout: Layout) -> tuple[Triple, Triple]:
    """In float32, rounded outwards, with room for the rounding to the axes' type."""
    if not len(points):
        return (math.inf,) * 3, (-math.inf,) * 3
    room = np.abs(layout.las.scale) if layout.las else 0.0
    with np.errstate(over="ignore"):
        low, high = (morton.lowest(points) - room).astype("f4"), (morton.highest(points) + room).astype("f4")
        low, high = np.nextafter(low, np.float32(-np.inf)), np.nextafter(high, np.float32(np.inf))
    return tuple(low.tolist()), tuple(high.tolist())


def las_steps(positions: Floats, frame: LasFrame) -> Floats:
    """The nearest that LAS holds. The input lay within its integers, so a clamp only brings a position nearer."""
    with np.errstate(all="ignore"):
        return np.clip(np.rint((positions - frame.offset) / frame.scale), _INT32.min, _INT32.max)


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


def coded_layout(layout: Layout, axis_type: str, count: int) -> Layout:
    """What the record coder sees, when the axes count voxels."""
    return replace(layout.with_axis_type(axis_type), count=count, las=None, geographic=False)


def _corners(statistics: Statistics, grid: Grid) -> Ints:
    box = statistics.box
    return grid.voxelise(np.array([box.low, box.high]))[0] if box.points else np.zeros((2, 3), np.int64)
