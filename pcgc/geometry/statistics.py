"""What is learned about a cloud before a grid is chosen for it. Each fact is worked out when first needed."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from pcgc.arrays import Floats, Ints
from pcgc.cloud import Box, Cloud, Source, all_chunks, box_of, point_chunks
from pcgc.errors import InputError
from pcgc.geometry import geodesy, morton, sampling
from pcgc.geometry.decimals import decimal_grid, decimal_grid_of
from pcgc.geometry.grid import Grid
from pcgc.layout import Triple
from pcgc.limits import LARGEST_LENGTH

if TYPE_CHECKING:
    from pcgc.geometry.density import Crowding

DENSE_NEIGHBOURS = 8.5  # a cloud with 8 may be treated as dense; the rest is a margin for sampling
SAMPLE_POINTS = 1_000_000  # of a cloud that is not loaded
SAMPLE_MARGIN = 0.9  # on a sample's spacing, which bounds the error


@dataclass(frozen=True)
class Voxelised:
    voxels: Ints  # distinct
    error: float  # the farthest that a point lies from its voxel's position


class Statistics:
    """Lengths are those of `Grid`. A cloud that is not loaded is read again for each fact, or judged by a sample."""

    def __init__(self, source: Source) -> None:
        self.source, self.layout = source, source.layout
        self.cloud = source.frozen() if isinstance(source, Cloud) else None
        self._voxelised: tuple[Grid, Voxelised] | None = None  # one at a time: it is as large as the cloud
        self._crowding: dict[Grid, Crowding] = {}

    def chunks(self) -> Iterator[Floats]:
        """All the points."""
        return point_chunks(self.source)

    @cached_property
    def points(self) -> Floats:
        """All of a loaded cloud's, and otherwise a sample."""
        if self.cloud:
            return self.cloud.points
        return sampling.patches(self.chunks, self.box.points, SAMPLE_POINTS, self.units)

    @cached_property
    def box(self) -> Box:
        low, high, count = np.full(3, np.inf), np.full(3, -np.inf), 0
        for box in (box_of(records, self.layout) for records in all_chunks(self.source)):
            low, high, count = np.minimum(low, box.low), np.maximum(high, box.high), count + box.points
        return Box(low, high, count)

    @property
    def in_range(self) -> bool:
        return bool(self.box.points and self.largest_coordinate <= LARGEST_LENGTH)

    @property
    def largest_coordinate(self) -> float:
        return float(max(self.box.high.max(), -self.box.low.min()))

    @cached_property
    def units(self) -> Triple:
        if not (self.layout.geographic and self.in_range):
            return Grid().units
        geodesy.is_geographic(self.layout, self.box.low, self.box.high, None)
        return geodesy.ground_units(self.box.low, self.box.high, self.layout.height_unit, self.layout.angle_unit)

    @cached_property
    def extent(self) -> list[float]:
        return ((self.box.high - self.box.low) * self.units).tolist()

    @cached_property
    def diagonal(self) -> float:
        return math.hypot(*self.extent)

    @cached_property
    def body_diagonal(self) -> float:
        """The diagonal, but without a few strays if they are what makes it long."""
        strays = 1 + len(self.points) // 1000
        if len(self.points) <= 2 * strays:
            return self.diagonal
        ends = (np.partition(column, [strays, -1 - strays])[[strays, -1 - strays]] for column in self.points.T)
        body = math.hypot(*((high - low) * unit for (low, high), unit in zip(ends, self.units, strict=True)))
        return body if 0 < body < self.diagonal / 3 else self.diagonal

    @cached_property
    def spacing(self) -> float:
        from pcgc.geometry.density import spacing_of  # an exact scan need not wait for the k-d tree

        spacing = spacing_of(self.points * self.units if self.layout.geographic else self.points)
        return spacing if self.cloud else spacing * SAMPLE_MARGIN

    @cached_property
    def own_grid(self) -> Grid | None:
        """The grid on which the points lie exactly: a LAS file's, a power of ten, or one through a lone point."""
        if las := self.layout.las:
            x, y, z = map(abs, las.scale)
            grid = Grid((x, y, z), las.offset)
            with suppress(InputError):  # points past a grid's limits do not lie on it
                if grid.in_range and (self.layout.scaled_by or self.error_of(grid) == 0):
                    return self._with_units(grid)
        if found := decimal_grid_of(self.cloud) if self.cloud else decimal_grid(self.chunks):
            return self._with_units(found)
        lone = self.in_range and self.diagonal == 0
        return self._with_units(Grid(offset=tuple(self.box.low.tolist()))) if lone else None

    @cached_property
    def lattice(self) -> Grid | None:
        """A coarser grid than the cloud's own that holds it too, as multiples of 4 do."""
        own = self.own_grid
        if not own or self.layout.las or len(set(own.voxel_size)) > 1:
            return None
        corner, factor = own.voxelise(self.box.low[None])[0], 0
        for points in self.chunks():
            if (factor := math.gcd(factor, np.gcd.reduce(own.voxelise(points)[0] - corner, axis=None))) == 1:
                return None
        if not factor:
            return None
        offset = replace(own, single=False).positions(corner % factor)[0]
        return replace(own, step=(own.step[0] * factor,) * 3, offset=tuple(offset.tolist()))

    @cached_property
    def dense_grid(self) -> Grid | None:
        """The grid of the cloud's spacing, if the cloud is dense on it."""
        if not self.in_range:
            return None
        own = self.own_grid
        if own and not own.decimals and self.is_dense(own) and self.crowding(own).touching > 0.55:
            return own  # so the spacing is its step
        if self.spacing == 0:
            return None
        size = float(f"{self.spacing / (1 if self.cloud else SAMPLE_MARGIN):.4g}")
        # Through the cloud's middle, which for points on a lattice is a point of that lattice.
        x, y, z = (float(np.quantile(column, 0.5, method="lower")) + 0.0 for column in self.points.T)
        grid = replace(self.cubic_grid(size), offset=(x, y, z))
        with suppress(InputError):  # a stray is beyond the grid's reach
            return grid if self.is_dense(grid) else None
        return None

    @cached_property
    def is_dense_set(self) -> bool:
        """Whether the rows are distinct points of whole numbers, and dense. A set of voxels then holds them all."""
        if self.own_grid != Grid() or self.box.points < self.layout.count or not self.dense_grid:
            return False
        return len(self.voxelised(Grid()).voxels) == len(self.points)

    def cubic_grid(self, size: float) -> Grid:
        x, y, z = (size / unit for unit in self.units)
        return Grid((x, y, z), units=self.units)

    def voxelised(self, grid: Grid) -> Voxelised:
        """Of `points`."""
        if not self._voxelised or self._voxelised[0] != grid:
            self._voxelised = None
            voxels, error = grid.voxelise(self.points)
            self._voxelised = grid, Voxelised(morton.distinct(voxels), error)
        return self._voxelised[1]

    def crowding(self, grid: Grid) -> "Crowding":
        from pcgc.geometry.density import crowding_of

        if grid not in self._crowding:
            self._crowding[grid] = crowding_of(self.voxelised(grid).voxels)
        return self._crowding[grid]

    def is_dense(self, grid: Grid) -> bool:
        cubic = math.isclose(min(grid.voxel_size), max(grid.voxel_size))
        return cubic and self.crowding(grid).neighbours >= DENSE_NEIGHBOURS

    def error_of(self, grid: Grid) -> float:
        """The farthest that a point lies from its voxel."""
        if self.cloud:
            return self.voxelised(grid).error
        return max((grid.voxelise(points)[1] for points in self.chunks()), default=0.0)

    def _with_units(self, grid: Grid) -> Grid:
        return replace(grid, units=self.units)
