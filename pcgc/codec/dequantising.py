"""From voxels to the values of a decoded cloud's axes."""

import math
from dataclasses import replace

import numpy as np

from pcgc.arrays import Floats, Ints, Records
from pcgc.cloud import with_axes
from pcgc.geometry import morton
from pcgc.geometry.dequantising import count_steps, make_whole
from pcgc.geometry.grid import Grid
from pcgc.layout import Field, LasFrame, Layout, Triple


def dequantised(records: Records | None, layout: Layout, positions: Floats) -> Records:
    """Records of the decoded layout at these positions."""
    fields = [layout.field(axis) for axis in layout.axes]
    if any(field.is_integer for field in fields):
        positions = _fitted(positions, fields, layout.scaled_by)
    return with_axes(records, layout, positions)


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
    return _fitted(positions, [Field(axis, "<f8") for axis in "xyz"], frame)


def _fitted(positions: Floats, fields: list[Field], frame: LasFrame | None) -> Floats:
    values = positions.astype("f8", order="C")
    for axis, field in enumerate(fields):
        if frame:
            count_steps(values, axis, frame.scale[axis], frame.offset[axis])
        if field.is_integer:
            make_whole(values, axis, field.size, field.type[1] == "i")
    return values


def coded_layout(layout: Layout, axis_type: str, count: int) -> Layout:
    """What the scan coder sees, when the axes count voxels."""
    return replace(layout.with_axis_type(axis_type), count=count, las=None, geographic=False)
