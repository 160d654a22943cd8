"""How a file of each format holds the positions of a stream's voxels.

It follows from the header alone, so a region's points are written just as they are in the full output.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pcgc.arrays import Floats
from pcgc.codec.decoder import Rounding, decoded_layout
from pcgc.codec.dequantising import las_steps
from pcgc.geometry.grid import Grid
from pcgc.io.suffixes import TABLE_SUFFIXES
from pcgc.layout import LasFrame, Layout
from pcgc.passes import is_missing
from pcgc.stream.header import Chunk, Flag, Header

_DECIMAL_MARGIN = 1e-4  # of a LAS file's step
_LARGEST_SINGLE = 3.4e38  # that has a float32 above it


def rounding_for(header: Header, suffix: str, lod: int) -> Rounding:
    layout, grid, exact = decoded_layout(header, lod), header.grid, Flag.EXACT in header.flags and not lod
    if layout.scaled_by and suffix in TABLE_SUFFIXES:  # text has 24.898, where 24898 × 0.001 is 24.898000000000003
        x, y, z = (abs(scale) * _DECIMAL_MARGIN for scale in layout.scaled_by.scale)
        return Rounding(layout, margin=(x, y, z))
    if not grid or layout.scaled_by or (Flag.RAW_AXES in header.flags and not lod):
        return Rounding(layout)

    if suffix in (".las", ".laz"):
        if frame := layout.las:
            return Rounding(
                layout, _where_present(lambda points: las_steps(points, frame) * frame.scale + frame.offset)
            )
        if grid.decimals and not lod:  # the writer finds them
            return Rounding(layout)
        own = _frame_of(header, grid, lod)
        return Rounding(
            replace(layout.with_axis_type("<f8"), las=own),
            _where_present(lambda points: np.rint((points - own.offset) / own.scale) * own.scale + own.offset),
        )

    keeps_its_type = exact and suffix == layout.suffix
    if layout.axis_type != "<f8" or suffix == ".npy" or keeps_its_type:
        return Rounding(layout)
    reach = (header.reach + 2**lod - 1) * (2 if lod and grid.is_whole else 1)  # centres lie between voxels
    narrows = Flag.FITS_FLOAT32 in header.flags and grid.fits_float32(reach)
    if suffix not in TABLE_SUFFIXES:
        return Rounding(layout.with_axis_type("<f4") if narrows else layout)
    if exact or not (tolerance := grid.tolerance(reach, narrows)):
        return Rounding(layout)
    decimals = np.ceil(np.log10(grid.units) - math.log10(tolerance)).astype(int)
    return Rounding(
        layout, _where_present(lambda points: np.column_stack([*map(np.round, points.T, decimals.tolist())]))
    )


def text_error(header: Header, layout: Layout, suffix: str) -> float:
    """How far a table's positions may lie from the decoded ones, in the axes' units, if they are read as float64.

    A narrower float is printed in the fewest digits that give it back as float32, and a table does not state its type.
    """
    is_narrow = [layout.field(axis).type[1:] in ("f2", "f4") for axis in layout.axes]
    if suffix not in TABLE_SUFFIXES or not any(is_narrow) or not header.decoded_points:
        return 0.0
    grid = header.grid
    if grid and grid.is_whole:  # whole numbers are printed in full
        return 0.0
    if grid and header.voxel_coding:
        corners = grid.positions(np.array(header.voxel_box))
    else:
        boxes = [(each.low, each.high) for each in header.frames if isinstance(each, Chunk) and each.low <= each.high]
        corners = np.reshape(boxes, (-1, 3))
    largest = abs(corners).max(axis=0, initial=0).clip(0, _LARGEST_SINGLE).astype(np.float32)
    return math.hypot(*np.spacing(largest)[is_narrow]) / 2


def _frame_of(header: Header, grid: Grid, lod: int) -> LasFrame:
    """For a cloud that is not from LAS: the stream's grid, from its middle if 32 bits do not reach that far."""
    halves = 2 if lod else 1
    near = header.reach * halves + 2 ** (lod + 1) < 2**31
    with np.errstate(all="ignore"):
        origin = np.zeros(3) if near else np.floor(np.mean(header.voxel_box, axis=0))
        x, y, z = (size / halves for size in grid.pitch)
        return LasFrame((x, y, z), tuple(grid.scaled(1).positions(origin[None])[0].tolist()))


def _where_present(rounded: Callable[[Floats], Floats]) -> Callable[[Floats], Floats]:
    def apply(points: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return np.where(is_missing(points), points, rounded(points))

    return apply
