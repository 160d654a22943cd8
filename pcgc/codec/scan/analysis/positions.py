"""Chooses how a chunk's positions are predicted, by trials on its first steps."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pcgc.codec.scan.analysis.context import Context, cheapest_of
from pcgc.codec.scan.analysis.scales import grid_scales
from pcgc.codec.scan.analysis.times import usual_interval
from pcgc.codec.scan.layer import Method
from pcgc.codec.scan.predictors import linear
from pcgc.codec.scan.predictors.linear import Clock
from pcgc.codec.scan.predictors.neighbours import STEPS_PER_OCTAVE
from pcgc.codec.scan.writer import LayerPlan, Values

# Logarithms of a scanner's height, from 160 m in cm to 4 km in 0.25 mm.
_RANGES = range(14 * STEPS_PER_OCTAVE, 25 * STEPS_PER_OCTAVE, 2 * STEPS_PER_OCTAVE)


def add_positions(context: Context, axes: Sequence[Values], units: Sequence[float], fields: Sequence[int]) -> int:
    """Returns the number of x's column, which y's and z's follow."""
    context.writer.load(*axes)
    plan = _quick_linear(context)
    if effort := context.effort:
        y_first = plan.parameters[linear.Y_FIRST]
        scales = grid_scales(axes[:2], units[:2])[:: -1 if y_first else 1]
        plan = replace(
            plan, method=Method.FULL_LINEAR, parameters=(*plan.parameters, effort.groups, effort.period, *scales)
        )
    first = context.writer.add(plan, *fields)
    set_positions(context, first, axes, units)
    return first


def set_positions(context: Context, first: int, axes: Sequence[Values], units: Sequence[float]) -> None:
    """Let the later columns use these."""
    context.heights = first + 2
    context.measurements.insert(0, first + 2)
    writer, references = context.writer, (first, first + 1, first + 2)
    context.add_neighbours = lambda: writer.add(LayerPlan(Method.NEAREST, references, grid_scales(axes, units)))


def _with(plan: LayerPlan, place: int, value: int) -> LayerPlan:
    return replace(plan, parameters=(*plan.parameters[:place], value, *plan.parameters[place + 1 :]))


def _quick_linear(context: Context) -> LayerPlan:
    """One parameter at a time."""
    writer, interval = context.writer, usual_interval(context, context.times)
    x, y = (
        np.sort(abs(np.diff(writer.first_rows(writer.columns + axis, context.trial_steps), axis=0)), axis=None)
        for axis in range(2)
    )
    y_first = len(x) > 0 and y[len(y) // 2] > x[len(x) // 2]
    plan = LayerPlan(Method.QUICK_LINEAR, (context.returns, context.times), (1, int(y_first), 0, interval, 0))
    costs = context.costs([plan])

    def vary(place: int, values: Sequence[int]) -> LayerPlan:
        plans = (_with(cheapest_of(costs), place, value) for value in values)
        costs.update(context.costs([each for each in plans if each not in costs]))
        return cheapest_of(costs)

    vary(linear.CLOCK, list(Clock) if interval else [])
    if context.effort:
        vary(linear.Y_FIRST, (0, 1))
    flat = _with(cheapest_of(costs), linear.HEIGHTS_FIRST, 0)
    # With heights last, the full model knows where their neighbours are, which the quick model's trial does not show.
    if 100 * context.costs([flat])[flat] <= (102 if context.effort else 100) * min(costs.values()):
        return flat
    plan, stride = vary(linear.RANGE, _RANGES), _RANGES.step
    while (found := plan.parameters[linear.RANGE]) and stride > (2 if context.effort else STEPS_PER_OCTAVE):
        stride //= 2
        plan = vary(linear.RANGE, (found - stride, found + stride))
    return plan
