"""A chunk whose axes follow from its sensor's ranges and directions: those are coded, and the axes come last."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pcgc.arrays import Records
from pcgc.codec.scan.analysis.attributes import add_column, add_steps
from pcgc.codec.scan.analysis.component_layers import add_component
from pcgc.codec.scan.analysis.components import Component, Roles
from pcgc.codec.scan.analysis.context import Context
from pcgc.codec.scan.analysis.mapping import Mapped, are_decimals
from pcgc.codec.scan.analysis.order.file_order import FileOrder
from pcgc.codec.scan.analysis.rays.cones import Cones, find_cones
from pcgc.codec.scan.analysis.rays.formulas import formula_of_cones, formula_of_fields, rank_of, ranks_of, sample_rows
from pcgc.codec.scan.analysis.rays.lasers import find_lasers
from pcgc.codec.scan.analysis.rays.points import points_of
from pcgc.codec.scan.analysis.rays.spherical import Spherical, find_spherical
from pcgc.codec.scan.analysis.rays.steps import find_steps
from pcgc.codec.scan.analysis.sampling import scattered
from pcgc.codec.scan.analysis.scales import grid_scales
from pcgc.codec.scan.analysis.spinning.sweeps import set_rings, sweep_effort
from pcgc.codec.scan.columns import ZERO_COLUMN
from pcgc.codec.scan.components import Mapping
from pcgc.codec.scan.layer import Method
from pcgc.codec.scan.predictors.returns import HOLE_CODE
from pcgc.codec.scan.workspace import workspace
from pcgc.codec.scan.writer import ComponentPlan, LayerPlan, Values, bits_of_factor

_FEWEST = 256  # records
_FEWEST_CHANGES = 4  # between kinds of holes, that pay for a mask
_HOLE_SAMPLE = 8192
_INFINITE_RANK = 0xFF << 23
_RAREST_SKIP = 64  # one record in so many; fewer repeats are not worth a column


@dataclass
class Sensor:
    records: Records  # in coded order; they may lie in the thread's workspace, and so last until it next finds a sensor
    order: FileOrder | None
    axes: list[Component]
    cones: Cones | None
    spherical: Spherical | None
    skipped: int = ZERO_COLUMN  # these are columns, once they have their layers
    holes: int = ZERO_COLUMN
    azimuths: int = ZERO_COLUMN
    ranges: int = ZERO_COLUMN

    @cached_property
    def skipped_codes(self) -> Values:
        """Of each record: 0, or that it is a hole or a repeat."""
        if self.cones:
            return self.cones.skipped
        seen = points_of(self.records, self.axes).any(axis=0)[: len(self.records)]
        return np.where(seen, np.int32(0), np.int32(HOLE_CODE))


def find_sensor(
    records: Records, components: list[Component], roles: Roles, width: int, *, quick: bool
) -> Sensor | None:
    """Axes that were rounded to decimals have lost the last bits that it would save."""
    if len(records) < _FEWEST or [axis.type[1:] for axis in roles.axes] != ["f4"] * 3:
        return None
    if are_decimals(records, roles.axes[0]):
        return None
    spherical, steps, order = find_spherical(records, components, roles), None, None
    if lasers := find_lasers(records, components, roles, width):
        order = lasers.order
        steps = find_steps(records, components, roles, lasers.labels, order.numbers if order else None)
    if not (steps or spherical):
        return None
    if order:  # with its default mode, `take` would fill a buffer first
        records = records.take(order.numbers, out=workspace("records", records.nbytes).view(records.dtype), mode="clip")
    cones = find_cones(records, roles, lasers.labels, steps, quick=quick) if lasers and steps else None
    return Sensor(records, order, roles.axes, cones, spherical) if cones or spherical else None


def plans_of(sensor: Sensor) -> dict[Component, Mapped]:
    """For the components that need no columns of their own: the axes, and a field that only repeats the ranges."""
    plans = {axis: ComponentPlan(4, axis.type[0] == ">", mapping=Mapping.FLOAT) for axis in sensor.axes}
    if sensor.cones and sensor.cones.field and (plan := _plan_of_range_field(sensor.records, sensor.cones)):
        plans[sensor.cones.field.component] = plan
    return {component: Mapped(component, plan) for component, plan in plans.items()}


def _plan_of_range_field(records: Records, cones: Cones) -> ComponentPlan | None:
    assert cones.field
    component, step = cones.field
    holes, plan = cones.skipped == HOLE_CODE, ComponentPlan(component.size, component.type[0] == ">")
    whole = f"{component.type[0]}i{component.size}"
    bits = np.ascontiguousarray(component.view(records)).view(whole)
    plan.filler = int(bits[holes.argmax()]) if holes.any() else 0
    if component.kind != "f":
        candidates = [(replace(plan, step=int(step)), cones.ranges.astype(whole) * np.int64(step).astype(whole))]
    else:
        candidates = [
            (
                replace(plan, mapping=Mapping.PRODUCT, places=bits_of_factor(factor)),
                (cones.ranges * factor).astype(component.type).view(whole),
            )
            for factor in (step, float(np.float32(step)))
            if component.size >= 4
        ]
    if (holes & (bits != plan.filler)).any():
        return None
    return next((plan for plan, made in candidates if (holes | (made == bits)).all()), None)


def add_directions(context: Context, sensor: Sensor) -> None:
    """What comes before the time: which records are holes or repeats, and the azimuths."""
    cones, field = sensor.cones, sensor.axes[1].field
    skipped = sensor.skipped_codes
    has_holes = skipped.max() == HOLE_CODE
    if has_holes or np.count_nonzero(skipped) * _RAREST_SKIP > len(skipped):
        sensor.skipped = add_column(context, skipped, HOLE_CODE, sensor.axes[0].field, predicts_others=False)
        context.returns = context.returns or sensor.skipped
    if has_holes:
        sensor.holes = context.writer.add(LayerPlan(Method.BIT_FIELD, (sensor.skipped,), (0, 1)))
    if cones:
        sensor.azimuths = add_steps(context, cones.azimuths, field)


def add_ranges(
    context: Context, sensor: Sensor, mapped: dict[Component, Mapped], repeated: list[Component]
) -> list[Component]:
    """And the neighbours that follow from the directions. Returns the components that now have their columns."""
    if not (cones := sensor.cones):
        assert sensor.spherical
        return _add_fields(context, sensor.spherical, mapped)
    plan = LayerPlan(Method.QUICK_RANGES, (sensor.skipped, sensor.azimuths), (cones.turn, cones.usual))
    if effort := sweep_effort(context):
        plan = LayerPlan(Method.FULL_RANGES, plan.references, (*plan.parameters, effort.groups, effort.period))
    context.writer.load(cones.ranges)
    sensor.ranges = context.writer.add(plan, (repeated or sensor.axes)[0].field)
    set_rings(context, sensor.ranges, sensor.azimuths, cones.turn)
    for component in repeated:
        mapped[component].plan.main, mapped[component].plan.missing = sensor.ranges, sensor.holes
    return repeated


def _add_fields(context: Context, spherical: Spherical, mapped: dict[Component, Mapped]) -> list[Component]:
    writer, (ranges, *angles) = context.writer, spherical.fields
    columns = [add_component(context, mapped[each]) for each in angles]
    scales = grid_scales([writer.values(column) for column in columns], (0, 0))
    context.add_neighbours = lambda: writer.add(LayerPlan(Method.NEAREST, (*columns, ZERO_COLUMN), (*scales, 0)))
    context.heights = add_component(context, mapped[ranges])
    return list(spherical.fields)


def add_rays(context: Context, sensor: Sensor, mapped: dict[Component, Mapped]) -> None:
    """Once every other component has its layers."""
    writer, axes, cones, spherical = context.writer, sensor.axes, sensor.cones, sensor.spherical
    records = sensor.records
    rows = sample_rows(sensor.skipped_codes if sensor.holes else None, len(records))
    formulas = [formula_of_cones(records, axes, cones, rows)] if cones else []
    formulas += [formula_of_fields(records, axes, spherical, rows)] if spherical else []
    plan = min(formulas, key=lambda formula: formula.cost).plan
    if cones and plan.method == Method.CONES:
        writer.load(cones.labels)
        references = [sensor.ranges, sensor.azimuths, writer.add(LayerPlan(Method.RUNS), axes[2].field)]
    else:
        assert spherical
        references = [writer.add(mapped[each].plan.as_layer()) for each in spherical.fields]
    ranks = ranks_of(records, axes)
    if sensor.holes:
        _split_holes(context, sensor, ranks, mapped)
    writer.load(*ranks)
    first = writer.add(replace(plan, references=(sensor.holes, *references)), *(axis.field for axis in axes))
    for column, axis in enumerate(axes, first):
        mapped[axis].plan.main = column


def _split_holes(context: Context, sensor: Sensor, ranks: Values, mapped: dict[Component, Mapped]) -> None:
    """Where some holes are zeros and others no numbers, a mask takes the latter: a hole should repeat the last."""
    rows = scattered(ranks.shape[1], _HOLE_SAMPLE)
    holes = rows[sensor.skipped_codes[rows] == HOLE_CODE]
    are_numbers = abs(ranks[0].take(holes)) < _INFINITE_RANK
    if np.count_nonzero(are_numbers[1:] != are_numbers[:-1]) < _FEWEST_CHANGES:
        return
    fillers = ranks[:, holes[are_numbers.argmin()]].tolist()
    missing = np.all([axis == filler for axis, filler in zip(ranks, fillers, strict=True)], axis=0)
    ranks[:, missing] = 0
    quick = replace(context.quick(), returns=sensor.skipped)
    column = add_column(quick, missing.astype(np.int32), 1, sensor.axes[0].field)
    for axis, filler in zip(sensor.axes, fillers, strict=True):
        mapped[axis].plan.missing, mapped[axis].plan.filler = column, rank_of(filler)
