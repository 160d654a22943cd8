"""From the user's options and the cloud's survey to plans: a grid, and how its voxels are coded."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from pcgc.codec.options import EncodeOptions
from pcgc.codec.statistics import Survey, rounded_down
from pcgc.errors import OptionError
from pcgc.geometry.grid import Grid
from pcgc.limits import DEFAULT_CUBE_SIZE, DEFAULT_QUALITY, QUALITIES
from pcgc.nets.model import Rung

# The error that the default quality, and any higher one, may reach.
SPARSE_SPACINGS = 0.5
DENSE_SPACINGS = 6
DIAGONAL_SHARE = 0.01

VOXEL_RATIO = math.sqrt(2)  # between neighbouring qualities on a sparse cloud
FINEST_COARSENING = 1.1  # of the cloud's own grid, so that the highest quality is still lossy


@dataclass(frozen=True)
class Plan:
    grid: Grid
    mode: int | None = None  # of the autoencoder; None keeps every voxel
    bound: float = math.inf  # on the error, in the input's units; corrections enforce it
    coarser: "Plan | None" = None  # on the same grid, for `coarser_share` of the voxels
    coarser_share: float = 0.0


@dataclass(frozen=True)
class Planner:
    """Each method gives plans in the order to try them; the encoder keeps the smallest."""

    survey: Survey
    options: EncodeOptions
    ladder: Callable[[], Sequence[Rung]]  # of the lossy model, which sparse clouds need not load

    def lossless(self) -> Iterator[Plan]:
        grid = self._chosen_grid or self.survey.own_grid
        if not grid:
            self.survey.voxelised(self._default_grid())  # a cloud past the limits gets that message instead
            raise OptionError(
                "--lossless needs a grid, and these coordinates lie on none; add a voxel size, "
                f"such as --voxel-size {self._default_grid().step[0]:.1g}"
            )
        yield Plan(grid)

    def for_quality(self, quality: int) -> Iterator[Plan]:
        grid = self._dense_grid
        if not grid:
            yield Plan(self._sparse_grid(quality))
        elif quality < DEFAULT_QUALITY:
            rung = self.ladder()[quality - 1]
            yield Plan(replace(grid, scale=grid.scale * rung.scale), rung.mode)
        else:
            bound = min(DENSE_SPACINGS * max(grid.voxel_size), DIAGONAL_SHARE * self.survey.diagonal)
            yield from self._corrected(grid, self.ladder()[quality - 1 :], bound)
            fits = self._chosen_grid or self._error_of(grid) <= bound
            yield Plan(grid if fits else self.survey.grid_within(bound))

    def for_max_error(self, bound: float) -> Iterator[Plan]:
        if self._chosen_grid and self._error_of(self._chosen_grid) > bound:
            raise OptionError(
                f"--max-error {bound:g} conflicts with the chosen grid, "
                f"which alone moves points by {self._error_of(self._chosen_grid):.3g}"
            )
        yield Plan(self._chosen_grid or self.survey.grid_within(bound))
        if self._dense_grid:
            yield from self._corrected(self._dense_grid, self.ladder(), bound)

    def _corrected(self, grid: Grid, rungs: Sequence[Rung], bound: float) -> Iterator[Plan]:
        if bound - self._error_of(grid) >= max(grid.voxel_size):  # or else every wrong voxel would need mending
            yield from (Plan(grid, mode, bound) for mode in dict.fromkeys(rung.mode for rung in rungs))

    def _error_of(self, grid: Grid) -> float:
        return self.survey.error_of(grid, self.options.cube_size or DEFAULT_CUBE_SIZE)

    @cached_property
    def _chosen_grid(self) -> Grid | None:
        """The grid that the options fix, if they do."""
        options, survey, grid = self.options, self.survey, None
        if options.voxel_size:
            grid = Grid((options.voxel_size,) * 3)
        elif options.bits:
            size = max(survey.extent) / (2**options.bits - 1)
            own = survey.own_grid
            grid = own if own and size <= max(own.step) else Grid((size,) * 3)
        if options.scale and options.scale < 1:
            grid = replace(grid or survey.own_grid or survey.dense_grid or self._default_grid(), scale=options.scale)
        return grid

    @cached_property
    def _dense_grid(self) -> Grid | None:
        """The grid on which the autoencoder can code the cloud, if there is one."""
        grid = self._chosen_grid or self.survey.dense_grid
        return grid if grid and self.survey.is_dense(grid) and self.ladder() else None

    def _default_grid(self) -> Grid:
        survey = self.survey
        return survey.grid_within(min(SPARSE_SPACINGS * survey.spacing, DIAGONAL_SHARE * survey.body_diagonal))

    def _sparse_grid(self, quality: int) -> Grid:
        grid = self._chosen_grid or self._default_grid()
        steps_up = quality - DEFAULT_QUALITY
        if steps_up < 0 and (self._chosen_grid or self.survey.diagonal == 0):
            return replace(grid, scale=grid.scale * VOXEL_RATIO**steps_up)
        own = self.survey.own_grid
        if steps_up == 0 or (steps_up > 0 and (self._chosen_grid or grid == own)):
            return grid
        size, ratio = min(grid.step), VOXEL_RATIO
        if own and steps_up > 0:  # share out what is left above the cloud's own grid
            ratio = min(ratio, (size / min(own.step) / FINEST_COARSENING) ** (1 / (QUALITIES[-1] - DEFAULT_QUALITY)))
        return self.survey.grid_of(rounded_down(size / ratio**steps_up))


def between(coarse: Plan, fine: Plan, position: float) -> Plan:
    """A plan whose rate runs from that of `coarse` at position 0 to that of `fine` at 1."""
    if coarse.grid == fine.grid:
        return replace(fine, coarser=coarse, coarser_share=1 - position)
    if fine.mode is None and coarse.mode is not None:  # begin where the voxels alone take less than any mode
        coarse = Plan(replace(fine.grid, scale=min(fine.grid.voxel_size) / max(coarse.grid.voxel_size) / 8))
    x, y, z = (low * (high / low) ** position for low, high in zip(coarse.grid.step, fine.grid.step, strict=True))
    scale = coarse.grid.scale * (fine.grid.scale / coarse.grid.scale) ** position
    return replace(coarse, grid=Grid((x, y, z), coarse.grid.offset, min(scale, 1.0)))
