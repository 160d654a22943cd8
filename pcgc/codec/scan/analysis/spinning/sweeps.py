"""Tries the spinning predictor on a chunk that may be a sweep."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pcgc.arrays import Floats, Records
from pcgc.codec.scan.analysis.context import Context, Effort
from pcgc.codec.scan.analysis.mapping import Mapped
from pcgc.codec.scan.analysis.spinning.azimuths import choose_azimuths
from pcgc.codec.scan.analysis.spinning.rotations import Rotation, likely_rotations
from pcgc.codec.scan.columns import HISTORY
from pcgc.codec.scan.layer import Method
from pcgc.codec.scan.predictors import spinning
from pcgc.codec.scan.predictors.rings import ABOVE, ABOVE_AHEAD
from pcgc.codec.scan.workspace import workspace
from pcgc.codec.scan.writer import LayerPlan, Values

_FINER, _FINER_REACH = 64, 1 << 22  # unrounded positions are taken so many times finer, if floats then hold them well
_TRIAL_STEPS, _QUICK_TRIAL_STEPS, _LONG_STEPS = 128, 64, 1024
_PERIOD = 2  # steps between updates; a sweep has few steps to learn from, and one mixture for its three axes
_NEIGHBOURS = (3, 2, ABOVE, 4, ABOVE_AHEAD, 5)  # lasers differ in sensitivity, so the same ring comes first
_FINER_COLUMN = spinning.RANGES + 1  # they are put after the layer's own columns


@dataclass(frozen=True)
class Sweep:
    """What a chunk may be."""

    axes: Sequence[Values]
    origin: tuple[int, ...]  # the sensor's place in their values
    finer: Values | None  # (3, N) from the sensor; the azimuths of unrounded positions are far more regular
    rotations: list[Rotation]


def likely_sweep(records: Records, axes: Sequence[Mapped], unrounded: Floats | None) -> Sweep | None:
    """If the axes are linear, x and y have the same steps, and the records turn evenly about the origin."""
    mains = [axis.main for axis in axes if axis.main is not None and axis.unit]
    origin = tuple(-axis.plan.base // axis.plan.step for axis in axes)
    if len(mains) < 3 or axes[0].unit != axes[1].unit or max(map(abs, origin)) >= 1 << 31:
        return None
    rotations = likely_rotations(records, [axis.component for axis in axes], unrounded)
    return Sweep(mains, origin, _finer(unrounded), rotations) if rotations else None


def add_sweep(context: Context, sweep: Sweep, skipped: tuple[int, int], fields: Sequence[int]) -> int | None:
    """The column of x; or None, if the linear predictor does better. `skipped` are the columns of holes and repeats."""
    writer, source, origin = context.writer, context.writer.columns, sweep.origin
    writer.load(*sweep.axes)
    if sweep.finer is not None:
        writer.load(*sweep.finer, skipped=_FINER_COLUMN)
        source, origin = source + _FINER_COLUMN, (0, 0, 0)

    def planned(rotation: Rotation, steps: int) -> LayerPlan:
        x, y, z, holes, repeats = map(writer.column, (source, source + 1, source + 2, *skipped))
        azimuths = writer.column(writer.columns + spinning.AZIMUTHS)[: HISTORY + steps]
        choose_azimuths(workspace("arena", 4096), (x, y, z), (holes, repeats), (*rotation, *origin), azimuths)
        return LayerPlan(Method.QUICK_SPINNING, skipped, (*rotation, *sweep.origin))

    def cost(rotation: Rotation, steps: int) -> int:
        return writer.cost(planned(rotation, steps), steps)

    short = _TRIAL_STEPS if context.effort else _QUICK_TRIAL_STEPS
    least, rotation = min((cost(each, short), each) for each in sweep.rotations)
    # The spinning predictor has more to learn, so it must lose a long trial too.
    linear = LayerPlan(Method.QUICK_LINEAR, (context.returns,))
    if least > writer.cost(linear, short) and cost(rotation, _LONG_STEPS) > writer.cost(linear, _LONG_STEPS):
        return None
    plan = planned(rotation, writer.steps)
    if effort := sweep_effort(context):
        plan = LayerPlan(Method.FULL_SPINNING, skipped, (*plan.parameters, effort.groups, effort.period))
    first = writer.add(plan, *fields)
    set_rings(context, first + spinning.RANGES, first + spinning.AZIMUTHS, rotation.turn)
    return first


def sweep_effort(context: Context) -> Effort | None:
    """It holds for the later layers too."""
    if context.effort:
        context.effort = replace(context.effort, period=min(context.effort.period, _PERIOD))
    return context.effort


def set_rings(context: Context, ranges: int, azimuths: int, turn: int) -> None:
    """Let the later columns use these, and the neighbours that they give."""
    context.heights = ranges
    context.measurements.append(ranges)
    rings = LayerPlan(Method.RINGS, (ranges, azimuths), (turn, *_NEIGHBOURS))
    context.add_neighbours = functools.partial(context.writer.add, rings)  # a cycle would keep the chunk in memory


def _finer(unrounded: Floats | None) -> Values | None:
    if unrounded is None or not (largest := float(abs(unrounded).max())) < _FINER_REACH:
        return None
    return np.rint(unrounded.T * min(_FINER, _FINER_REACH // (int(largest) + 1))).astype(np.int32, order="C")
