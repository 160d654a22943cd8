"""What the encoder learns about a cloud before it plans. Each fact is worked out when first needed."""

import math
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pcgc.arrays import Floats, Ints
from pcgc.errors import InputError
from pcgc.geometry import morton
from pcgc.geometry.density import Crowding, crowding_of, spacing_of
from pcgc.geometry.grid import FLOAT32_SHARE, Grid
from pcgc.layout import LasFrame
from pcgc.limits import LARGEST_LENGTH

DENSE_NEIGHBOURS = 8.5  # a cloud with 8 may be treated as dense; the rest is a margin for sampling
LEAST_COARSENING = 1.5  # voxels nearer than this to the cloud's own save little, and lose exactness


@dataclass(frozen=True)
class Voxelised:
    voxels: Ints  # distinct
    error: float  # the farthest that a point lies from its voxel's position, in the input's units


class Survey:
    def __init__(self, points: Floats, las: LasFrame | None) -> None:
        if len(points) and max(points.max(), -points.min()) > LARGEST_LENGTH:
            raise InputError(f"a coordinate is too far out: the limit is {LARGEST_LENGTH:g}")
        self.points, self.las = points, las
        self._latest: dict[Grid, Voxelised] = {}
        self._crowding: dict[Grid, Crowding] = {}

    def voxelised(self, grid: Grid) -> Voxelised:
        if grid not in self._latest:
            self._latest.clear()  # one at a time: it is as large as the cloud
            voxels, error = grid.voxelise(self.points)
            self._latest[grid] = Voxelised(morton.distinct(voxels), error)
        return self._latest[grid]

    def crowding(self, grid: Grid) -> Crowding:
        if grid not in self._crowding:
            self._crowding[grid] = crowding_of(self.voxelised(grid).voxels)
        return self._crowding[grid]

    def is_dense(self, grid: Grid) -> bool:
        return len(set(grid.step)) == 1 and self.crowding(grid).neighbours >= DENSE_NEIGHBOURS

    @cached_property
    def extent(self) -> list[float]:
        return [float(column.max()) - float(column.min()) for column in self.points.T]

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
        body = math.hypot(*(high - low for low, high in ends))
        return body if 0 < body < self.diagonal / 3 else self.diagonal

    @cached_property
    def spacing(self) -> float:
        return spacing_of(self.points)

    @cached_property
    def own_grid(self) -> Grid | None:
        """The grid on which the points lie exactly: a LAS file's, the whole numbers, or one through a lone point."""
        candidates = [Grid()]
        if self.las:
            x, y, z = map(abs, self.las.scale)
            candidates.insert(0, Grid((x, y, z), self.las.offset))
        for grid in candidates:
            with suppress(InputError):  # points past a grid's limits do not lie on it
                # A few points rule out most clouds at once.
                if grid.voxelise(self.points[:64])[1] == 0 and self.voxelised(grid).error == 0:
                    return grid
        return Grid(offset=tuple(self.points[0].tolist())) if self.diagonal == 0 else None

    @cached_property
    def dense_grid(self) -> Grid | None:
        """The grid of the cloud's spacing, if the cloud is dense on it."""
        own = self.own_grid
        if own and self.is_dense(own) and self.crowding(own).touching > 0.55:  # so the spacing is its step
            return own
        if self.spacing == 0:
            return None
        step = float(f"{self.spacing:.4g}")
        # Through the cloud's middle, which for points on a lattice is a point of that lattice.
        x, y, z = (float(np.quantile(column, 0.5, method="lower")) + 0.0 for column in self.points.T)
        grid = Grid((step, step, step), (x, y, z))
        return grid if self.is_dense(grid) else None

    def error_of(self, grid: Grid, cube_size: int) -> float:
        """The farthest that a point lies from its voxel, in whichever format that is written."""
        voxelised = self.voxelised(grid)
        reach = max(int(voxelised.voxels.max()), -int(voxelised.voxels.min())) + cube_size
        return voxelised.error + math.sqrt(3) * grid.tolerance(reach) + self._las_rounding(grid)

    def _las_rounding(self, grid: Grid) -> float:
        """A LAS file is written on the input's scale and offset, which moves positions that lie off them."""
        if not self.las:
            return 0.0
        scale = np.array(self.las.scale)
        off_grid = (grid.voxel_size / scale % 1 != 0) | (np.subtract(grid.offset, self.las.offset) / scale % 1 != 0)
        return math.hypot(*scale[off_grid]) / 2

    def grid_of(self, size: float) -> Grid:
        """A grid of that voxel size, but no finer on any axis than the cloud's own."""
        own = self.own_grid or Grid((0, 0, 0))
        x, y, z = (max(size, step) for step in own.step)
        return Grid((x, y, z), own.offset)

    def grid_within(self, bound: float) -> Grid:
        """The coarsest grid that keeps every point within `bound`, in whichever format it is written."""
        noise = 16 * math.ulp(max(self.points.max(), -self.points.min()))
        las_rounding = math.hypot(*self.las.scale) / 2 if self.las else 0
        size = (bound - noise - las_rounding) / (math.sqrt(3) * (0.5 + FLOAT32_SHARE))
        if self.own_grid and size < LEAST_COARSENING * min(self.own_grid.step):
            return self.own_grid
        if not size > 0:
            raise InputError(
                f"a coordinate is too far out for floats to keep an error bound of {bound:.3g}; "
                "remove the stray points or choose a --voxel-size"
            )
        return self.grid_of(rounded_down(size))


def rounded_down(size: float) -> float:
    """To three digits."""
    exponent = math.floor(math.log10(size)) - 2
    return float(f"{math.floor(size / 10.0**exponent)}e{exponent}")
