"""How a file of each format holds the positions of a stream's voxels.

It follows from the header alone, so a region's points are written just as they are in the full output.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pcgc.arrays import Floats
from pcgc.cloud import is_missing
from pcgc.codec.decoder import Rounding, decoded_layout
from pcgc.codec.placing import las_steps
from pcgc.geometry.grid import Grid
from pcgc.io.suffixes import TABLE_SUFFIXES
from pcgc.layout import LasFrame
from pcgc.stream.header import Flag, Header

_DECIMAL_MARGIN = 1e-4  # of a LAS file's step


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
