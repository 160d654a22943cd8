"""A plan: a grid, the coder, and the order in which it takes the records."""

import math
from dataclasses import dataclass, replace
from enum import Enum, auto

from pcgc.geometry.grid import Grid


class Arrangement(Enum):
    # Through the scan coder:
    IN_ORDER = auto()
    BY_TIME = auto()
    BY_PLACE = auto()
    DISTINCT = auto()  # the first record in each voxel
    # Through the voxel coder:
    VOXELS = auto()  # a set, with the fields of the nearest points
    VOXELS_WITH_REPEATS = auto()  # every record


@dataclass(frozen=True)
class Plan:
    grid: Grid | None
    arrangement: Arrangement = Arrangement.VOXELS
    raw: bool = False  # the axes keep their own bits, and the grid only describes them
    mode: int | None = None  # of the autoencoder; None keeps every voxel
    bound: float = math.inf  # on the error; corrections enforce it
    coarser: "Plan | None" = None  # on the same grid, for `coarser_share` of the voxels
    coarser_share: float = 0.0
    colour_step: float = 0.0  # of 255; with none, colours are exact
    rounds_normals: bool = False

    @property
    def in_tiles(self) -> bool:
        return self.arrangement in (Arrangement.VOXELS, Arrangement.VOXELS_WITH_REPEATS)

    @property
    def keeps_voxels(self) -> bool:
        return self.mode is None and (self.coarser is None or self.coarser.mode is None)


def between(coarse: Plan, fine: Plan, position: float) -> Plan:
    """A plan whose rate runs from that of `coarse` at position 0 to that of `fine` at 1."""
    if coarse.colour_step and replace(coarse, colour_step=fine.colour_step) == fine:
        return replace(fine, colour_step=coarse.colour_step * (fine.colour_step / coarse.colour_step) ** position)
    low, high = coarse.grid, fine.grid
    assert low and high
    if low == high:
        return replace(fine, coarser=coarse, coarser_share=1 - position) if fine.in_tiles else fine
    if fine.mode is None and coarse.mode is not None:  # begin where the voxels alone take less than any mode
        low = replace(high, scale=1.0).scaled(min(high.voxel_size) / max(low.voxel_size) / 8)
        coarse = replace(coarse, grid=low, mode=None, bound=math.inf)
    x, y, z = (start * (end / start) ** position for start, end in zip(low.step, high.step, strict=True))
    scale = low.scale * (high.scale / low.scale) ** position
    return replace(coarse, grid=Grid((x, y, z), low.offset, min(scale, 1.0), low.units), raw=False)
