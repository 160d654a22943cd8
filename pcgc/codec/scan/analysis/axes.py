"""Adds the layers of x, y and z: as a sweep, as lines of a scan, as a depth image, or as the decoder is given them."""

import functools
from collections.abc import Sequence

import numpy as np

from pcgc.arrays import Floats, Ints, Records
from pcgc.codec.scan.analysis.cameras import Camera, add_pinhole, pixel_neighbours
from pcgc.codec.scan.analysis.component_layers import add_component, add_secondary_columns
from pcgc.codec.scan.analysis.components import Component
from pcgc.codec.scan.analysis.context import Context
from pcgc.codec.scan.analysis.dictionary import LEAST_GAIN, add_dictionary, ranked
from pcgc.codec.scan.analysis.mapping import Mapped
from pcgc.codec.scan.analysis.positions import add_positions, set_positions
from pcgc.codec.scan.analysis.repeats import holes_stand_still, repeats_of
from pcgc.codec.scan.analysis.return_codes import add_skip_flags
from pcgc.codec.scan.analysis.spinning.sweeps import add_sweep, likely_sweep
from pcgc.codec.scan.analysis.surface import Raster
from pcgc.codec.scan.columns import ZERO_COLUMN
from pcgc.codec.scan.layer import Method
from pcgc.codec.scan.writer import LayerPlan

_FEWEST = 16  # records, from which the axes are predicted together
_LEAST_LINEAR_GAIN = 2.0  # bits that ranks must save where they would bend a straight line


def add_axes(context: Context, records: Records, axes: Sequence[Mapped], unrounded: Floats | None) -> None:
    if len(records) < _FEWEST or all(axis.main is None for axis in axes):
        for axis in axes:
            add_component(context, axis)
        return
    sweep, fields = likely_sweep(records, axes, unrounded), [axis.component.field for axis in axes]
    holes, repeats = _add_holes(context, axes[0]), ZERO_COLUMN
    if (sweep or axes[0].low_bits is not None) and (flags := repeats_of(axes, unrounded)) is not None:
        repeats = add_skip_flags(context, flags, fields[0])
    skipped = (holes if sweep and holes_stand_still(axes) else ZERO_COLUMN, repeats)
    if sweep and (first := add_sweep(context, sweep, skipped, fields)):
        for column, axis in enumerate(axes, first):
            axis.plan.main = column
    else:
        _add_linear(context, axes, fields)
    for axis in axes:
        add_secondary_columns(context, axis, repeats)


def add_image(context: Context, camera: Camera, mapped: dict[Component, Mapped]) -> None:
    """The depth is an attribute of the pixels, and the other axes follow from it."""
    depth = mapped[camera.depth]
    context.add_neighbours = functools.partial(context.writer.add, pixel_neighbours(camera))
    _add_holes(context, mapped[next(iter(camera.lags))])
    add_component(context, depth)
    context.heights = depth.plan.main
    for component, lag in camera.lags.items():
        axis = mapped[component]
        add_secondary_columns(context, axis)
        axis.plan.main = add_pinhole(context.writer, axis, depth, lag)


def add_given(context: Context, given: Ints, *, raster: bool) -> None:
    writer, first = context.writer, context.writer.columns
    for place, values in enumerate(given):
        writer.load(values)
        writer.add(LayerPlan(Method.GIVEN, (), (place,)))
    set_positions(context, first, list(given), (1.0, 1.0, 1.0))
    if raster:
        context.raster = Raster(writer, (first, first + 1, first + 2))


def _add_linear(context: Context, axes: Sequence[Mapped], fields: Sequence[int]) -> None:
    """An axis with few values is predicted as their ranks."""
    mains = [np.zeros(context.writer.count, np.int32) if axis.main is None else axis.main for axis in axes]
    ranks = [
        ranked(main, axis.largest, _LEAST_LINEAR_GAIN if axis.unit else LEAST_GAIN)
        for main, axis in zip(mains, axes, strict=True)
    ]
    values = [rank.ranks if rank else main for rank, main in zip(ranks, mains, strict=True)]
    # A rank is as long as its steps are on average.
    units = [axis.unit * (axis.largest / rank.entries if rank else 1) for rank, axis in zip(ranks, axes, strict=True)]
    first = add_positions(context, values, units, fields)
    for column, (axis, rank, main, field) in enumerate(zip(axes, ranks, mains, fields, strict=True), first):
        axis.plan.main = add_dictionary(context.writer, column, rank.entries, main, field) if rank else column


def _add_holes(context: Context, axis: Mapped) -> int:
    """The records in which this axis is missing."""
    if axis.missing is None:
        return ZERO_COLUMN
    column = add_skip_flags(context, axis.missing, axis.component.field)
    context.masks.setdefault(axis.missing_mask(), column)
    return column
