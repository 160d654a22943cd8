"""From the user's options and the cloud's statistics to the plans that are worth trying."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

from pcgc import roles
from pcgc.codec.frames import run_length
from pcgc.codec.models import lossy_model
from pcgc.codec.options import EncodeOptions
from pcgc.codec.plan import grids
from pcgc.codec.plan.default import is_voxelised_surface
from pcgc.codec.plan.fields import colour_steps, normal_tolerances
from pcgc.codec.plan.plans import Arrangement, Plan
from pcgc.codec.plan.selection import is_plain
from pcgc.codec.plan.slack import slack_of
from pcgc.errors import InputError, OptionError
from pcgc.geometry import geodesy
from pcgc.geometry.grid import Grid
from pcgc.geometry.statistics import Statistics
from pcgc.layout import Layout
from pcgc.limits import DEFAULT_CUBE_SIZE, DEFAULT_QUALITY, LARGEST_LENGTH, LOSSLESS
from pcgc.nets.model import RatePoint

Candidates = list[Plan]  # that all keep the same promise, so that only their sizes matter


@dataclass(frozen=True)
class Planner:
    """Each method gives its plans in the order to try them."""

    statistics: Statistics
    options: EncodeOptions
    original: Layout  # of the input, before anything was dropped

    def plans(self) -> Iterator[Candidates]:
        return self._with_fields(self._for_options(), self.options.quality or DEFAULT_QUALITY)

    def for_quality(self, quality: int) -> Iterator[Candidates]:
        return self._with_fields(self._for_quality(quality), quality)

    def _with_fields(self, plans: Iterator[Candidates], quality: int) -> Iterator[Candidates]:
        """A lossy surface's colours and normals follow its quality."""
        options, cloud, layout = self.options, self.statistics.cloud, self.statistics.layout
        lossy = is_plain(self.original) and not options.lossless and self.merges_into_voxels
        steps = colour_steps(options.colour_quality or (quality if lossy else LOSSLESS), layout, cloud)
        tolerances = normal_tolerances(options.normal_quality or (quality if lossy else LOSSLESS), layout, cloud)
        for candidates in plans:
            choices = product(candidates, steps, tolerances)
            yield [replace(plan, colour_step=step, normal_tolerance=angle) for plan, step, angle in choices]

    def _for_options(self) -> Iterator[Candidates]:
        options = self.options
        if options.chooses_error and not self.statistics.box.points:
            yield [Plan(None, Arrangement.IN_ORDER, raw=True)]
        elif options.max_error:
            yield from self._for_max_error(options.max_error)
        elif not options.lossless and (options.chooses_error or self.merges_into_voxels):
            yield from self._for_quality(options.quality or DEFAULT_QUALITY)
        else:
            yield self._keeping_voxels(self._chosen_grid or self.statistics.own_grid)

    def _for_quality(self, quality: int) -> Iterator[Candidates]:
        statistics, chosen, grid = self.statistics, self._chosen_grid, self._autoencoder_grid
        if not grid:
            grid = grids.sparse_grid(statistics, chosen, quality)
            exact = self._exact_candidates(grid) if quality >= DEFAULT_QUALITY and not chosen else []
            yield self._keeping_voxels(grid) + exact
            yield from [] if exact or chosen else self._by_sensor()
        elif quality < DEFAULT_QUALITY:
            rate_point = self._ladder[quality - 1]
            yield [Plan(grid.scaled(rate_point.scale), mode=rate_point.mode)]
        else:
            bound = min(grids.DENSE_SPACINGS * max(grid.voxel_size), grids.DIAGONAL_SHARE * statistics.diagonal)
            yield from self._corrected(grid, self._ladder[quality - 1 :], bound)
            fits = chosen or statistics.error_of(grid) == 0 or self._error_of(grid) <= bound
            fitting = [grid if fits else grids.grid_within(statistics, bound)]
            if not chosen and statistics.own_grid == Grid():  # so that no stream is larger than the lossless one
                fitting.append(Grid())
            yield [Plan(each) for each in dict.fromkeys(fitting)]

    @cached_property
    def merges_into_voxels(self) -> bool:
        """Whether the cloud is dense, and may lose its order and become a set of voxels."""
        statistics, options, layout = self.statistics, self.options, self.statistics.layout
        if options.keep_order or layout.width or layout.envelope.by_row:
            return False
        if not (options.chooses_error or options.lossless):
            return is_voxelised_surface(self.original, statistics)
        plain = is_plain(self.original)
        if not (plain or options.chooses_error) or not statistics.box.points:
            return False
        if chosen := self._chosen_grid:
            return statistics.is_dense(chosen) and bool(plain or options.geometry_only or statistics.dense_grid)
        return statistics.is_dense_set if options.lossless else bool(statistics.dense_grid)

    def _exact_candidates(self, grid: Grid) -> Candidates:
        """Points on a lattice that is about as coarse as the grid may be smaller as they are."""
        lattice = self.statistics.lattice
        if not lattice or grids.LEAST_COARSENING * lattice.step[0] <= grid.step[0]:
            return []
        in_voxels = self.options.geometry_only or self.merges_into_voxels  # the scan coder finds a lattice itself
        return self._keeping_voxels(lattice if in_voxels else self.statistics.own_grid)

    def _for_max_error(self, bound: float) -> Iterator[Candidates]:
        chosen = self._chosen_grid
        if chosen and self.statistics.error_of(chosen) and self._error_of(chosen) > bound:
            raise OptionError(
                f"--max-error {bound:g} conflicts with the chosen grid, "
                f"which alone moves points by {self._error_of(chosen):.3g}"
            )
        yield self._keeping_voxels(chosen or grids.grid_within(self.statistics, bound))
        yield from [] if chosen else self._by_sensor()
        if self._autoencoder_grid:
            yield from self._corrected(self._autoencoder_grid, self._ladder, bound)

    def _by_sensor(self) -> Iterator[Candidates]:
        """Rounding hides a sensor's geometry, so the exact positions may be smaller. A sample would not show that."""
        layout = self.statistics.layout
        if self.options.geometry_only or self.merges_into_voxels:
            return
        from pcgc.codec.scan.encoder import shows_its_sensor  # which a surface need not wait for

        if shows_its_sensor(next(self.statistics.source.chunks(run_length(layout.count, layout))), layout):
            yield [Plan(None, Arrangement.IN_ORDER, raw=True)]

    def _corrected(self, grid: Grid, rate_points: Sequence[RatePoint], bound: float) -> Iterator[Candidates]:
        if bound - self._error_of(grid) >= max(grid.voxel_size):  # or else every wrong voxel would need mending
            yield from (
                [Plan(grid, mode=mode, bound=bound)]
                for mode in dict.fromkeys(rate_point.mode for rate_point in rate_points)
            )

    def _keeping_voxels(self, grid: Grid | None) -> Candidates:
        """The ways to code every voxel of the grid, or the positions as they are."""
        statistics, options, layout = self.statistics, self.options, self.statistics.layout
        if grid and self.merges_into_voxels:
            return [Plan(grid)]
        if options.geometry_only:
            listed = [Plan(grid, Arrangement.DISTINCT, raw=not grid)]
            if not grid or options.keep_order or not layout.count:
                return listed
            voxels_wanted = options.model or options.tile_size or options.cube_size or statistics.is_dense(grid)
            return [Plan(grid)] if voxels_wanted else [Plan(grid), *listed]

        arrangements = [Arrangement.IN_ORDER]
        if options.any_order and layout.count and not (layout.width or layout.envelope.by_row):
            arrangements += [Arrangement.BY_PLACE, *[Arrangement.BY_TIME] * bool(roles.time_name(layout))]
        raw = not grid or grid == statistics.own_grid
        plans = [Plan(grid, arrangement, raw) for arrangement in arrangements]
        if len(plans) > 1 and grid and statistics.cloud and not statistics.cloud.skipped:
            plans.append(Plan(grid, Arrangement.VOXELS_WITH_REPEATS))
        return plans

    def _error_of(self, grid: Grid) -> float:
        slack = slack_of(self.statistics, grid, self.options.cube_size or DEFAULT_CUBE_SIZE)
        return self.statistics.error_of(grid) + slack

    @cached_property
    def _chosen_grid(self) -> Grid | None:
        if not self.options.chooses_error:
            return None
        statistics, box = self.statistics, self.statistics.box
        if not statistics.in_range:
            raise InputError(f"a coordinate is too far out: the limit is {LARGEST_LENGTH:g}")
        geodesy.is_geographic(statistics.layout, box.low, box.high, self.options.geographic)
        return grids.chosen_grid(statistics, self.options)

    @cached_property
    def _autoencoder_grid(self) -> Grid | None:
        if not (self.merges_into_voxels and self._ladder):
            return None
        grid = self._chosen_grid or self.statistics.dense_grid
        return grid and grid.scaled(1)

    @property
    def _ladder(self) -> Sequence[RatePoint]:
        return lossy_model(self.options.model).ladder
