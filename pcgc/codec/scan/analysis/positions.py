"""Chooses how a chunk's positions are predicted, by trials on its first steps."""

import functools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from pcgc.codec.scan.analysis.context import Context
from pcgc.codec.scan.analysis.scales import grid_scales
from pcgc.codec.scan.analysis.times import usual_interval
from pcgc.codec.scan.layer import Method
from pcgc.codec.scan.predictors.linear import Clock
from pcgc.codec.scan.predictors.neighbours import STEPS_PER_OCTAVE
from pcgc.codec.scan.writer import LayerPlan, Values

# Logarithms of a scanner's height, from 160 m in cm to 4 km in 0.25 mm.
_LOG_RANGES = range(14 * STEPS_PER_OCTAVE, 25 * STEPS_PER_OCTAVE, 2 * STEPS_PER_OCTAVE)


class _Parameters(NamedTuple):
    """Of both linear methods, in the order that `predictors/linear.py` reads them."""

    heights_first: int
    y_first: int
    clock: Clock
    interval: int
    log_range: int


def add_positions(context: Context, axes: Sequence[Values], units: Sequence[float], fields: Sequence[int]) -> int:
    """Returns the number of x's column, which y's and z's follow."""
    context.writer.load(*axes)
    parameters = _best_parameters(context)
    plan = _plan(context, parameters)
    if effort := context.effort:
        scales = grid_scales(axes[:2], units[:2])[:: -1 if parameters.y_first else 1]
        plan = LayerPlan(Method.FULL_LINEAR, plan.references, (*parameters, effort.groups, effort.period, *scales))
    first = context.writer.add(plan, *fields)
    set_positions(context, first, axes, units)
    return first


def set_positions(context: Context, first: int, axes: Sequence[Values], units: Sequence[float]) -> None:
    """Let the later columns use these."""
    context.heights = first + 2
    context.measurements.append(context.heights)
    writer, references = context.writer, (first, first + 1, first + 2)
    context.add_neighbours = lambda: writer.add(LayerPlan(Method.NEAREST, references, grid_scales(axes, units)))


def _plan(context: Context, parameters: _Parameters) -> LayerPlan:
    return LayerPlan(Method.QUICK_LINEAR, (context.returns, context.times), parameters)


def _best_parameters(context: Context) -> _Parameters:
    """Under the quick model, one at a time."""
    writer, interval = context.writer, usual_interval(context, context.times)
    x, y = (
        np.sort(abs(np.diff(writer.first_rows(writer.columns + axis, context.trial_steps), axis=0)), axis=None)
        for axis in range(2)
    )
    y_first = len(x) > 0 and y[len(y) // 2] > x[len(x) // 2]

    @functools.cache
    def cost(parameters: _Parameters) -> int:
        return writer.cost(_plan(context, parameters), context.trial_steps)

    def cheapest(present: _Parameters, others: Iterable[_Parameters]) -> _Parameters:
        return min([present, *others], key=cost)

    best = _Parameters(heights_first=1, y_first=int(y_first), clock=Clock.PULSES, interval=interval, log_range=0)
    if interval:
        best = cheapest(best, [best._replace(clock=clock) for clock in Clock])
    if context.effort:
        best = cheapest(best, [best._replace(y_first=1 - best.y_first)])
    flat = best._replace(heights_first=0)
    # With heights last, the full model knows where their neighbours are, which the quick model's trial does not show.
    if 100 * cost(flat) <= (102 if context.effort else 100) * cost(best):
        return flat
    best, stride = cheapest(best, [best._replace(log_range=each) for each in _LOG_RANGES]), _LOG_RANGES.step
    while best.log_range and stride > (2 if context.effort else STEPS_PER_OCTAVE):
        stride //= 2
        best = cheapest(best, [best._replace(log_range=best.log_range + change) for change in (-stride, stride)])
    return best
