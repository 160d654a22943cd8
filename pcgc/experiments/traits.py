"""What sort of cloud it is, which decides the peers that suit it and the names of its rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from pcgc.cloud import Cloud
from pcgc.experiments.peers.lasers import fit_lasers
from pcgc.geometry.grid import Grid
from pcgc.geometry.statistics import Statistics

LOSSLESS_SPACINGS = 0.1  # the coarsest voxel that "lossless" may use on a cloud that lies on no grid


@dataclass(frozen=True)
class Traits:
    lossless_grid: Grid  # the cloud's own, or else a fine one. pcgc could keep any floats, but the peers need a grid
    lossless_voxel_size: float | None  # of that fine one
    dense_grid: Grid | None  # that of its spacing, if it is dense
    is_sweep: bool  # of a spinning LiDAR
    spacing_grid: Grid | None = None  # that of its spacing, if it is sparse

    def lies_on(self, grid: Grid) -> bool:
        own = self.lossless_grid
        return not self.lossless_voxel_size and (grid.pitch, grid.offset) == (own.pitch, own.offset)

    def is_sparse_on(self, grid: Grid) -> bool:
        return not self.dense_grid or max(grid.voxel_size) < 0.9 * max(self.dense_grid.voxel_size)


def traits_of(cloud: Cloud) -> Traits:
    statistics = Statistics(cloud)
    grid, size, dense = statistics.own_grid, None, statistics.dense_grid
    if not grid:
        size = float(f"1e{math.floor(math.log10(LOSSLESS_SPACINGS * statistics.spacing))}")
        grid = statistics.cubic_grid(size)
    if dense:
        return Traits(grid, size, dense, is_sweep=False)
    spaced = statistics.cubic_grid(statistics.spacing) if statistics.spacing else grid
    return Traits(grid, size, None, fit_lasers(cloud) is not None, spaced)


def grid_words(grids: Sequence[Grid], clouds: Sequence[Traits]) -> str:
    """The part of a row's name that says on which grid each cloud was coded; nothing if each was on its own."""
    if all(traits.lies_on(grid) for grid, traits in zip(grids, clouds, strict=True)):
        return ""
    if len({grid.voxel_size for grid in grids}) > 1:
        return size_words([max(grid.voxel_size) for grid in grids])
    sides = [f"{side:.6g}" for side in grids[0].voxel_size]
    return "voxel-size=" + "x".join(sides[:1] if len(set(sides)) == 1 else sides)


def size_words(sizes: Sequence[float]) -> str:
    return "voxel-size=" + "..".join(dict.fromkeys(f"{size:.3g}" for size in (min(sizes), max(sizes))))
