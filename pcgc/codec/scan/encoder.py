"""Encodes a chunk of records: returns, time, positions, and then each other component."""

import functools
from dataclasses import dataclass, field

import numpy as np

from pcgc.arrays import Floats, Ints, Records
from pcgc.cloud import bytes_of
from pcgc.codec.scan.analysis.attributes import add_column, add_times
from pcgc.codec.scan.analysis.cameras import Camera, add_pinhole, camera_of, pixel_neighbours, suits_pinhole
from pcgc.codec.scan.analysis.components import Component, Roles, components_of, roles_of
from pcgc.codec.scan.analysis.context import Context, Effort
from pcgc.codec.scan.analysis.dictionary import ranked
from pcgc.codec.scan.analysis.file_order import add_file_order
from pcgc.codec.scan.analysis.mapping import Mapped, map_components
from pcgc.codec.scan.analysis.order import choose_order
from pcgc.codec.scan.analysis.positions import add_positions, set_positions
from pcgc.codec.scan.analysis.repeats import holes_stand_still, repeats_of
from pcgc.codec.scan.analysis.surface import Raster
from pcgc.codec.scan.analysis.sweeps import add_sweep, likely_sweep
from pcgc.codec.scan.checksum import checksum
from pcgc.codec.scan.columns import ZERO_COLUMN
from pcgc.codec.scan.components import NEGATED
from pcgc.codec.scan.layer import Method
from pcgc.codec.scan.writer import ChunkWriter, LayerPlan, Values, lanes_for
from pcgc.kernels.simd import LANES
from pcgc.layout import Layout

_GAIN, _LINEAR_GAIN = 0.25, 2.0  # bits that ranks must save; more where they would bend a straight line
_EFFORT = Effort(groups=1, period=12)  # twice the hidden units would save 0.5%, in a third more time
_LONGER_IN_RASTER = 4  # times, are a small chunk's stretches, since the first slice of each has no slice above it
_MANY_COMPONENTS = 256  # with more, the lanes that are not in use would take too much memory


def encode_records(
    records: Records,
    layout: Layout,
    *,
    fast: bool = False,
    given: Ints | None = None,
    raster: bool = False,
    unrounded: Floats | None = None,
) -> bytes:
    """With `given`, (3, N) int32 positions that the decoder will have too, the records lack the layout's axes.

    In a `raster` those are a dense surface's distinct voxels, from 0 to below 2^20, sorted by x, then y, then z.
    Axes that were rounded to whole numbers may come with their (N, 3) `unrounded` values.
    """
    components = components_of(records, layout)
    roles = roles_of(records, layout, components)
    camera = camera_of(records, roles.axes, layout.width)
    expected = checksum(bytes_of(records))
    trial = None if fast else functools.partial(_trial_size, records, roles, unrounded)
    if order := None if camera else choose_order(records, components, roles, unrounded, trial):
        records = records.take(order.numbers)
        unrounded = None if unrounded is None else unrounded.take(order.numbers, axis=0)
    columns = map_components(records, components, roles, image=bool(camera), purpose="mapped")
    lanes = lanes_for(len(records) // _LONGER_IN_RASTER if raster else len(records))
    writer = ChunkWriter(len(records), LANES if len(components) > _MANY_COMPONENTS else lanes)
    layers = _Layers(Context(writer, None if fast else _EFFORT))

    axes = [columns[axis] for axis in roles.axes]
    fused = layers.add_returns([columns[component] for component in roles.returns])
    if roles.time:
        layers.add_time(columns[roles.time])
    if camera and suits_pinhole(camera, columns):
        layers.add_image(camera, columns)
    elif given is None:
        layers.add_axes(records, axes, unrounded)
    else:
        layers.add_given(given, raster)
    for component, column in columns.items():
        if component not in (*roles.axes, *(roles.returns if fused else ()), roles.time):
            layers.add_attribute(column)
    numbers = add_file_order(layers.context, order, columns, axes) if order else ZERO_COLUMN
    return writer.content([column.plan for column in columns.values()], expected, numbers)


def _trial_size(records: Records, roles: Roles, unrounded: Floats | None, rows: Ints | Values) -> int:
    """Of those rows' returns, times and positions, under the quick model."""
    records, unrounded = records.take(rows), None if unrounded is None else unrounded.take(rows, axis=0)
    columns = map_components(records, [*roles.axes, *roles.returns, *([roles.time] if roles.time else [])], roles)
    layers = _Layers(Context(ChunkWriter(len(records), LANES, "trial"), None))
    layers.add_returns([columns[component] for component in roles.returns])
    if roles.time:
        layers.add_time(columns[roles.time])
    layers.add_axes(records, [columns[axis] for axis in roles.axes], unrounded)
    return layers.context.writer.size


@dataclass
class _Layers:
    """Adds each component's layers, and enters their columns in its plan."""

    context: Context
    _masks: list[tuple[Values, int]] = field(default_factory=list)

    def add_returns(self, returns: list[Mapped]) -> bool:
        """As one column of return codes, if they fit."""
        if not returns or any(each.plan.base + each.plan.step * each.largest > 15 for each in returns):
            return False
        writer = self.context.writer
        codes = np.full(writer.count, returns[0].plan.base + 16 * returns[1].plan.base, np.int32)
        for factor, each in zip((1, 16), returns, strict=True):
            if each.main is not None:
                codes += np.multiply(each.main, factor * each.plan.step, out=each.main)
        # The full model gains next to nothing on them.
        column = self.context.returns = add_column(Context(writer, None), codes, 255, returns[0].component.field)
        for lowest, each in zip((0, 4), returns, strict=True):
            each.plan.base, each.plan.step = 0, 1
            each.plan.main = writer.add(LayerPlan(Method.BIT_FIELD, (column,), (lowest, 4)))
        return True

    def add_time(self, time: Mapped) -> None:
        if time.main is not None:
            time.plan.main = self.context.times = add_times(self.context, time.main, time.largest, time.component.field)
        self._add_lesser_columns(time)

    def add_axes(self, records: Records, axes: list[Mapped], unrounded: Floats | None) -> None:
        context, count = self.context, self.context.writer.count
        if count < 16 or all(axis.main is None for axis in axes):
            for axis in axes:
                self.add_attribute(axis)
            return
        sweep, fields = likely_sweep(records, axes, unrounded), [axis.component.field for axis in axes]
        holes, repeats = self._add_holes(axes[0]), ZERO_COLUMN
        if (sweep or axes[0].low_bits is not None) and (flags := repeats_of(axes, unrounded)) is not None:
            repeats = self._add_flags(flags, axes[0])
        skipped = (holes if sweep and holes_stand_still(axes) else ZERO_COLUMN, repeats)
        if sweep and (first := add_sweep(context, sweep, skipped, fields)):
            for place, axis in enumerate(axes):
                axis.plan.main = first + place
        else:
            self._add_linear(axes, fields)
        for axis in axes:
            self._add_lesser_columns(axis, repeats)

    def _add_linear(self, axes: list[Mapped], fields: list[int]) -> None:
        mains = [np.zeros(self.context.writer.count, np.int32) if axis.main is None else axis.main for axis in axes]
        ranks = [
            ranked(main, axis.largest, _LINEAR_GAIN if axis.unit else _GAIN)
            for main, axis in zip(mains, axes, strict=True)
        ]
        values = [rank.ranks if rank else main for rank, main in zip(ranks, mains, strict=True)]
        # A rank is as long as its steps are on average.
        lengths = [
            axis.unit * (axis.largest / rank.entries if rank else 1) for rank, axis in zip(ranks, axes, strict=True)
        ]
        first = add_positions(self.context, values, lengths, fields)
        for place, (axis, rank) in enumerate(zip(axes, ranks, strict=True)):
            axis.plan.main = (
                self._add_dictionary(first + place, rank.entries, mains[place], axis) if rank else first + place
            )

    def add_image(self, camera: Camera, columns: dict[Component, Mapped]) -> None:
        context, depth = self.context, columns[camera.depth]
        context.add_neighbours = functools.partial(context.writer.add, pixel_neighbours(camera))
        self._add_holes(columns[next(iter(camera.lags))])
        self.add_attribute(depth)
        context.heights = depth.plan.main
        for component, lag in camera.lags.items():
            axis = columns[component]
            self._add_lesser_columns(axis)
            axis.plan.main = add_pinhole(context.writer, axis, depth, lag)

    def _add_holes(self, axis: Mapped) -> int:
        if axis.missing is None:
            return ZERO_COLUMN
        self._masks.append((axis.missing, self._add_flags(axis.missing, axis)))
        return self._masks[-1][1]

    def _add_flags(self, flags: Values, axis: Mapped) -> int:
        """A record that is no new point is like a later return, so the flags may serve as return codes."""
        column = add_column(self.context, flags * 0x22, 0x22, axis.component.field, guides_others=False)
        self.context.returns = self.context.returns or column
        return column

    def add_given(self, given: Ints, raster: bool) -> None:
        writer = self.context.writer
        first = writer.columns
        for place, values in enumerate(given):
            writer.load(values)
            writer.add(LayerPlan(Method.GIVEN, (), (place,)))
        set_positions(self.context, first, list(given), (1.0, 1.0, 1.0))
        if raster:
            self.context.raster = Raster(writer, (first, first + 1, first + 2))

    def add_attribute(self, column: Mapped) -> None:
        if column.main is not None:
            field_number = column.component.field
            if rank := column.largest > 16 and ranked(column.main, column.largest, _GAIN):
                ranks = add_column(self.context, rank.ranks, rank.entries - 1, field_number)
                column.plan.main = self._add_dictionary(ranks, rank.entries, column.main, column)
                if column.rest is not None and _follows(column.rest, rank.ranks, rank.entries):
                    column.plan.rest, column.rest = self._add_dictionary(ranks, rank.entries, column.rest, column), None
            else:
                column.plan.main = add_column(self.context, column.main, column.largest, field_number)
        self._add_lesser_columns(column)

    def _add_dictionary(self, ranks: int, entries: int, values: Values, owner: Mapped) -> int:
        self.context.writer.load(values)
        return self.context.writer.add(LayerPlan(Method.DICTIONARY, (ranks,), (entries,)), owner.component.field)

    def _add_lesser_columns(self, column: Mapped, repeats: int = ZERO_COLUMN) -> None:
        """They hold noise or hardly change, so the full model would waste its time on them."""
        plan, quick = column.plan, Context(self.context.writer, None)

        def added(values: Values | None) -> int:
            if values is None:
                return ZERO_COLUMN
            return add_column(quick, values, int(values.view(np.uint32).max()), column.component.field)

        plan.high, plan.rest, plan.high_rest = (
            added(column.high),
            plan.rest or added(column.rest),
            added(column.high_rest),
        )
        if column.missing is not None:
            plan.missing = next(
                (number for mask, number in self._masks if np.array_equal(mask, column.missing)), ZERO_COLUMN
            )
            if not plan.missing:
                plan.missing = added(column.missing)
                self._masks.append((column.missing, plan.missing))
            if column.negated is not None:
                quick.returns = plan.missing
                plan.missing = added(column.missing + (NEGATED - 1) * column.negated)
        if column.low_bits is not None:
            quick.writer.load(column.low_bits)
            low_bits = LayerPlan(Method.LOW_BITS, (plan.main, plan.missing, repeats), (plan.base,))
            plan.rest = quick.writer.add(low_bits, column.component.field)


def _follows(values: Values, ranks: Values, entries: int) -> bool:
    """Whether each rank has one value."""
    table = np.zeros(entries, np.int32)
    table[ranks] = values
    return bool((table[ranks] == values).all())
