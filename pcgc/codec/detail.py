"""A level of detail: one record for each occupied cell, with the mean of its colours and its first other fields."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from pcgc.arrays import Floats, Ints, Records
from pcgc.cloud import Cloud, dtype_of, joined, points_of
from pcgc.codec.dequantising import centres_of
from pcgc.codec.frames import Content
from pcgc.colours import channels_of
from pcgc.errors import InputError, OptionError
from pcgc.geometry import morton
from pcgc.geometry.grid import Grid
from pcgc.geometry.statistics import Statistics
from pcgc.layout import Layout
from pcgc.limits import MAX_DECIMALS, MAX_VOXEL_INDEX
from pcgc.passes import is_missing
from pcgc.runtime.memory import check_room
from pcgc.stream.header import Header

# Positions that lie on no grid are counted in a power of ten that is at least this fine.
FINE_SPACINGS = 1 / 20
FINE_STEPS = 4096  # along each axis that varies


@dataclass(frozen=True)
class _Cells:
    cells: Ints  # (N, 3)
    records: Records | None
    sums: Floats  # (N, 1 + channels): the count of records, then each channel's total


def level_of_detail(header: Header, contents: Iterable[Content], height: int) -> tuple[Records | None, Floats]:
    """The records, and the centres of their cells."""
    layout, grid = header.layout, header.grid
    if not grid:
        check_room(layout.count, layout.record_size)
        contents = list(contents)
        grid = _grid_for(layout, contents)
    found = [_merged([_cells_of(content, layout, grid, height)]) for content in contents]
    if not found:
        return np.empty(0, dtype_of(layout.fields)), np.empty((0, 3))
    merged = _merged(found)  # a cell may span frames
    if merged.records is not None:
        for channel, sums in zip(channels_of(merged.records, layout), merged.sums.T[1:], strict=True):
            means = sums / merged.sums[:, 0]
            channel[...] = means if channel.dtype.kind == "f" else np.rint(means)
    return merged.records, centres_of(grid, merged.cells, height)


def _grid_for(layout: Layout, contents: list[Content]) -> Grid:
    pieces = [content.records for content in contents if content.records is not None]
    statistics = Statistics(Cloud(joined(pieces), layout)) if pieces else None
    if not statistics or not statistics.box.points:
        return Grid()
    if grid := statistics.own_grid or _fine_grid(statistics):
        return grid
    raise OptionError("--lod needs a grid, and these positions span more than any has")


def _fine_grid(statistics: Statistics) -> Grid | None:
    """The coarsest power of ten that tells the points apart, unless they span more than a grid can."""
    kind, units = statistics.layout.axis_type, statistics.units
    if not (statistics.in_range and statistics.spacing and kind and kind[1:] in ("f4", "f8")):
        return None
    sizes = [
        min(statistics.spacing * FINE_SPACINGS, extent / FINE_STEPS or math.inf) / unit
        for extent, unit in zip(statistics.extent, units, strict=True)
    ]
    across, up = (min(sizes[:2]), sizes[2]) if statistics.layout.geographic else (min(sizes),) * 2
    if min(across, up) < 10.0**-MAX_DECIMALS:
        return None
    x, y, z = (float(f"1e{math.floor(math.log10(size))}") for size in (across, across, up))
    decimals = max(-round(math.log10(min(x, z))), 0)
    grid = Grid((x, y, z), units=units, decimals=decimals, single=kind[1:] == "f4")
    with suppress(InputError):  # past the grid's reach
        grid.voxelise(np.array([statistics.box.low, statistics.box.high]))
        return grid
    return None


def _cells_of(content: Content, layout: Layout, grid: Grid, height: int) -> _Cells:
    voxels, records = content.voxels, content.records
    if records is not None and voxels is None:
        points, is_point = points_of(records, layout)
        voxels, records = grid.voxelise(points)[0], records[is_point]
    assert voxels is not None
    if records is not None and voxels.dtype.kind == "f":
        is_point = ~is_missing(voxels).any(axis=1)
        voxels, records = voxels[is_point].clip(-MAX_VOXEL_INDEX, MAX_VOXEL_INDEX), records[is_point]
    records = records if layout.other_fields else None
    channels = [] if records is None else channels_of(records, layout)
    return _Cells(voxels.astype(np.int64) >> height, records, np.column_stack([np.ones(len(voxels)), *channels]))


def _merged(parts: list[_Cells]) -> _Cells:
    cells, sums = np.concatenate([part.cells for part in parts]), np.concatenate([part.sums for part in parts])
    pieces = [part.records for part in parts if part.records is not None]
    order, starts = morton.ordering(cells)
    with np.errstate(all="ignore"):  # a colour may be any float
        sums = np.add.reduceat(sums[order], np.flatnonzero(starts)) if len(cells) else sums
    return _Cells(cells[order[starts]], joined(pieces)[order[starts]] if pieces else None, sums)
