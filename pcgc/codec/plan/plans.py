"""A plan: a grid, the coder, and the order in which it takes the records."""

import math
from dataclasses import dataclass, replace
from enum import Enum, auto

from pcgc import roles
from pcgc.codec.normals.tolerance import octahedron_steps
from pcgc.codec.plan.powers import power
from pcgc.geometry.grid import Grid
from pcgc.layout import Layout
from pcgc.stream.header import RoundedNormals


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
    normal_tolerance: float = 0.0  # in degrees; with none, normals are exact

    @property
    def in_tiles(self) -> bool:
        return self.arrangement in (Arrangement.VOXELS, Arrangement.VOXELS_WITH_REPEATS)

    @property
    def keeps_voxels(self) -> bool:
        return self.mode is None and (self.coarser is None or self.coarser.mode is None)

    def rounded_normals(self, layout: Layout) -> RoundedNormals | None:
        if not self.normal_tolerance:
            return None
        return RoundedNormals(
            roles.normal_names(layout), 0 if self.in_tiles else octahedron_steps(self.normal_tolerance)
        )


def between(coarse: Plan, fine: Plan, position: float) -> Plan:
    """A plan whose rate runs from that of `coarse` at position 0 to that of `fine` at 1."""

    def step(start: float, end: float) -> float:
        return float(start * power(end / start, position)) if start and end else end

    tolerance = step(coarse.normal_tolerance, fine.normal_tolerance)
    coarse, fine = (replace(plan, normal_tolerance=tolerance) for plan in (coarse, fine))
    if (coarse.colour_step or tolerance) and replace(coarse, colour_step=fine.colour_step) == fine:
        return replace(fine, colour_step=step(coarse.colour_step, fine.colour_step))
    low, high = coarse.grid, fine.grid
    assert low and high
    if low == high:
        return replace(fine, coarser=coarse, coarser_share=1 - position) if fine.in_tiles else fine
    if fine.mode is None and coarse.mode is not None:  # begin where the voxels alone take less than any mode
        low = replace(high, scale=1.0).scaled(min(high.voxel_size) / max(low.voxel_size) / 8)
        coarse = replace(coarse, grid=low, mode=None, bound=math.inf)
    (x, y, z), scale = map(step, low.step, high.step), step(low.scale, high.scale)
    return replace(coarse, grid=Grid((x, y, z), low.offset, min(scale, 1.0), low.units), raw=False)
