"""Tells whether a chunk is the sweep of a spinning sensor, and into how many steps that divides a turn."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pcgc.arrays import Floats
from pcgc.codec.scan.analysis.azimuths import choose_azimuths
from pcgc.codec.scan.analysis.context import Context, cheapest_of
from pcgc.codec.scan.analysis.mapping import Mapped
from pcgc.codec.scan.columns import HISTORY
from pcgc.codec.scan.layer import Method
from pcgc.codec.scan.predictors import spinning
from pcgc.codec.scan.predictors.rings import ABOVE, ABOVE_AHEAD, MOST_STEPS
from pcgc.codec.scan.predictors.spinning import FEWEST_STEPS
from pcgc.codec.scan.workspace import workspace
from pcgc.codec.scan.writer import LayerPlan

_SAMPLE_STEPS = 128
_FEWEST_RECORDS = 256
_HUNDREDTHS_OF_A_DEGREE = 36000  # the steps that Velodyne's and Hesai's sensors report
_FINER, _FINER_REACH = 64, 1 << 22  # unrounded positions are taken so many times finer, if floats then hold them well
_NEIGHBOURS = (3, 2, ABOVE, 4, ABOVE_AHEAD, 5)  # lasers differ in sensitivity, so the same ring comes first
_FINER_COLUMN = spinning.RANGES + 1  # they are put after the layer's own columns


@dataclass(frozen=True)
class Sensor:
    origin: tuple[int, ...]  # in the axes' columns
    unrounded: Floats | None = None  # (N, 3) from the origin, in the columns' steps; their azimuths are more regular


def sensor_of(axes: Sequence[Mapped], units: Sequence[float], unrounded: Floats | None) -> Sensor | None:
    """At the origin, if the axes are linear and x and y have the same steps."""
    if not all(units) or units[0] != units[1]:
        return None
    return Sensor(tuple(-axis.plan.base // axis.plan.step for axis in axes), unrounded)


def add_sweep(context: Context, sensor: Sensor, fields: Sequence[int]) -> int | None:
    """The first column of the axes, which are loaded; or None, if the linear predictor suits them better."""
    writer = context.writer
    if writer.count < _FEWEST_RECORDS or max(map(abs, sensor.origin)) >= 1 << 31:
        return None
    source, origin = (
        (writer.columns + _FINER_COLUMN, (0, 0, 0)) if _load_finer(context, sensor) else (writer.columns, sensor.origin)
    )
    x, y = (writer.first_rows(source + axis, _SAMPLE_STEPS) - np.float64(origin[axis]) for axis in range(2))

    def planned(rotation: tuple[int, ...], steps: int) -> LayerPlan:
        columns = tuple(writer.column(source + axis) for axis in range(3))
        azimuths = writer.column(writer.columns + spinning.AZIMUTHS)[: HISTORY + steps]
        choose_azimuths(workspace("arena", 4096), columns, (*rotation, *origin), azimuths)
        return LayerPlan(Method.QUICK_SPINNING, (), (*rotation, *sensor.origin))

    trial_steps = context.trial_steps // 3
    costs, rival = {}, LayerPlan(Method.QUICK_LINEAR, (context.returns,))
    for rotation in _likely_rotations(x, y):
        costs |= context.costs([planned(rotation, trial_steps)], trial_steps)
    if not costs or (best := cheapest_of(costs | context.costs([rival], trial_steps))) == rival:
        return None
    plan = planned(best.parameters[: spinning.ORIGIN], writer.steps)
    if effort := context.effort:
        plan = LayerPlan(Method.FULL_SPINNING, (), (*plan.parameters, effort.groups, effort.period))
    first = writer.add(plan, *fields)
    context.heights = first + spinning.RANGES
    context.measurements.insert(0, context.heights)
    rings = LayerPlan(
        Method.RINGS, (context.heights, first + spinning.AZIMUTHS), (plan.parameters[spinning.TURN], *_NEIGHBOURS)
    )
    context.add_neighbours = lambda: writer.add(rings)
    return first


def _load_finer(context: Context, sensor: Sensor) -> bool:
    if sensor.unrounded is None or not (largest := float(abs(sensor.unrounded).max())) < _FINER_REACH:
        return False
    finer = np.rint(sensor.unrounded.T * min(_FINER, _FINER_REACH // (int(largest) + 1)))
    context.writer.load(*finer.astype(np.int32, order="C"), skipped=_FINER_COLUMN)
    return True


def _likely_rotations(x: Floats, y: Floats) -> list[tuple[int, ...]]:
    """The steps in a turn, whether it is clockwise, and the usual step. Sensors count round numbers of steps."""
    along, across = (x[:-1] * x[1:] + y[:-1] * y[1:]).ravel(), (x[:-1] * y[1:] - y[:-1] * x[1:]).ravel()
    far = (along >= max(np.sort(along)[len(along) // 2], 1)) & (across != 0)
    angles = np.sort(across[far] / along[far])
    middle = float(angles[len(angles) // 2]) if len(angles) else 0.0
    usual = angles[abs(angles - middle) <= 0.75 * abs(middle)]
    if not FEWEST_STEPS * abs(middle) < math.tau < MOST_STEPS * abs(middle) or 3 * len(usual) < 2 * len(angles):
        return []
    mean, median = round(math.tau * len(usual) / abs(math.fsum(usual.tolist()))), round(math.tau / abs(middle))
    rounds = {round(median, digits - len(str(median))) for digits in (1, 2)} | {1 << (3 * median // 2).bit_length() - 1}
    turns = [(mean, 1), (_HUNDREDTHS_OF_A_DEGREE, round(_HUNDREDTHS_OF_A_DEGREE / median))]
    turns += [(each * step, step) for each in sorted(rounds) if 32 * abs(each - median) < median for step in (1, 2)]
    return [(turn, int(middle < 0), step) for turn, step in turns if FEWEST_STEPS <= turn <= MOST_STEPS]
