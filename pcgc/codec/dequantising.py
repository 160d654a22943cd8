"""From voxels to the values of a decoded cloud's axes."""

import math
from dataclasses import replace

import numpy as np

from pcgc.arrays import Floats, Ints, Records
from pcgc.cloud import with_axes
from pcgc.geometry import morton
from pcgc.geometry.grid import Grid
from pcgc.layout import LasFrame, Layout, Triple
from pcgc.passes import is_missing

_INT32 = np.iinfo(np.int32)


def dequantised(records: Records | None, layout: Layout, positions: Floats) -> Records:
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


def centres_of(grid: Grid, cells: Ints, height: int) -> Floats:
    return grid.scaled(1).positions((cells << height) + (2**height - 1) / 2) if height else grid.positions(cells)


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


def coded_layout(layout: Layout, axis_type: str, count: int) -> Layout:
    """What the scan coder sees, when the axes count voxels."""
    return replace(layout.with_axis_type(axis_type), count=count, las=None, geographic=False)
