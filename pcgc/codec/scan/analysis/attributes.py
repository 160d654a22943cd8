"""Chooses the method for a single column, by trials on its first steps."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pcgc.codec.scan.analysis.context import Context, cheapest_of
from pcgc.codec.scan.analysis.sampling import scattered
from pcgc.codec.scan.analysis.scales import log_steps
from pcgc.codec.scan.analysis.times import usual_interval
from pcgc.codec.scan.columns import ZERO_COLUMN
from pcgc.codec.scan.layer import Method
from pcgc.codec.scan.models.mixture import UNBOUNDED
from pcgc.codec.scan.predictors import attribute, symbols
from pcgc.codec.scan.writer import LayerPlan, Values

_RAW_BITS = 192  # a column of no more is not worth a coder's state
_LANE_BYTES = 8  # that a trial spends on starting a lane, and that the whole column would not feel
_RUN, _QUICK_RUN = 200, 12  # records: a column whose runs are this long on average is coded as runs
_LONG_RUN = 64  # with such runs, the full model saves too few bits for its time
_SAMPLE, _QUICK_SAMPLE = 1 << 13, 1 << 10
_UNFITTED, _FITTED, _RISING = (), (1,), (0, 1)  # the parameters of a quick attribute
_RUNS_OF_DIFFERENCES = LayerPlan(Method.RUNS, (), (1,))
_FULL_TRIAL_STEPS = 768  # enough for neighbours to turn up
_FEWEST_FOR_FULL = 256  # records; the full model learns too slowly for fewer


def add_column(context: Context, values: Values, largest: int, field: int, *, predicts_others: bool = True) -> int:
    """`largest` bounds the values, taken as unsigned. Returns the column's number."""
    writer, run = context.writer, _mean_run(values)
    plan = _obvious(context, len(values), largest, run)
    full = context.effort and not plan and len(values) >= _FEWEST_FOR_FULL and (context.raster or run < _LONG_RUN)
    if full and context.raster:
        return context.raster.add_column(values, largest, field)
    if full:
        context.find_neighbours()
    writer.load(values)
    if not plan:
        by_symbols, covered = _symbols(context, values)
        if not (by_symbols and covered and (largest < symbols.COMMON or not full)):
            plan = _best(context, by_symbols, largest, full=bool(full))
        else:
            plan = _full_symbols(context, by_symbols) if full else by_symbols
    column = writer.add(plan, field)
    if predicts_others and plan.method in (Method.RAW, Method.QUICK_ATTRIBUTE, Method.FULL_ATTRIBUTE):
        context.measurements.append(column)
    elif predicts_others and plan.method in (Method.QUICK_SYMBOLS, Method.FULL_SYMBOLS):
        context.classes.append(column)
    return column


def add_times(context: Context, values: Values, largest: int, field: int) -> int:
    """As `add_column`. Few intervals are best listed, and others are best counted in periods."""
    writer = context.writer
    if _obvious(context, len(values), largest, _mean_run(values)) or len(values) < _FEWEST_FOR_FULL:
        return add_column(context, values, largest, field, predicts_others=False)
    writer.load(values)
    if _rises_evenly(values):
        return writer.add(_RUNS_OF_DIFFERENCES, field)
    plan, covered = _symbols(context, values)
    if not (plan and covered):
        interval = usual_interval(context, writer.columns)
        plans = [LayerPlan(Method.CLOCK, (context.returns,), (interval,))] * bool(interval)
        plans += [LayerPlan(Method.QUICK_ATTRIBUTE, (context.returns,), each) for each in (_UNFITTED, _FITTED, _RISING)]
        costs = context.costs(plans, 2 * context.trial_steps)
        if plan:  # the full model finds patterns in the intervals, which takes off a tenth or more
            costs[plan] = writer.cost(plan, 2 * context.trial_steps) * (9 if context.effort else 10) // 10
        plan = cheapest_of(costs)
    return writer.add(_in_full(context, plan), field)


def add_steps(context: Context, values: Values, field: int) -> int:
    """Values that rise by a few usual steps. They may predict the changes of others."""
    context.writer.load(values)
    if _rises_evenly(values):
        return context.writer.add(_RUNS_OF_DIFFERENCES, field)
    plan = _symbols(context, values)[0] or LayerPlan(Method.QUICK_ATTRIBUTE, (context.returns,), _FITTED)
    context.classes.append(context.writer.add(_in_full(context, plan), field))
    return context.classes[-1]


def _rises_evenly(values: Values) -> bool:
    return _mean_run(np.diff(values)) >= _RUN


def _in_full(context: Context, plan: LayerPlan) -> LayerPlan:
    return _full_symbols(context, plan) if context.effort and plan.method == Method.QUICK_SYMBOLS else plan


def _mean_run(values: Values) -> int:
    return len(values) // max(int(np.count_nonzero(values[1:] != values[:-1])), 1)


def _obvious(context: Context, count: int, largest: int, run: int) -> LayerPlan | None:
    if count * largest.bit_length() <= _RAW_BITS:
        return LayerPlan(Method.RAW, (), (largest.bit_length(),))
    return LayerPlan(Method.RUNS) if run >= (_RUN if context.effort else _QUICK_RUN) else None


def _symbols(context: Context, values: Values) -> tuple[LayerPlan | None, bool]:
    """The best plan with quick symbols, and whether the column clearly has few values or few changes."""
    places = scattered(len(values) - 1, _SAMPLE if context.effort else _QUICK_SAMPLE)
    later = values[places + 1]
    of_values = _alphabet(later, len(values), differences=False)
    of_differences = _alphabet(later - values[places], len(values), differences=True)
    alphabets = [each for each in (of_values, of_differences) if each]
    plans = [LayerPlan(Method.QUICK_SYMBOLS, (context.returns,), each.parameters) for each in alphabets]
    if not plans:
        return None, False
    # The previous value is among a value's contexts, so its differences could tell no more.
    plan = plans[0] if of_values and of_values.covered else context.cheapest(plans)
    refs = context.reference_columns_among(context.classes)
    plan = context.cheapest([plan, *(replace(plan, references=(context.returns, ref)) for ref in refs)])
    return plan, any(each.covered for each in alphabets)


class _Alphabet(NamedTuple):
    parameters: tuple[int, ...]
    covered: bool  # nearly every value is a common one


def _alphabet(sample: Values, count: int, *, differences: bool) -> _Alphabet | None:
    """Unless the favourites would cover too little."""
    distinct, counts = np.unique(sample, return_counts=True)
    order = np.argsort(-counts, kind="stable")
    common = int(counts[order[: symbols.COMMON]].sum())
    if 2 * common < len(sample):
        return None
    # A favourite costs about as much as two values that are none.
    kept = min(np.count_nonzero(counts * count >= 3 * len(sample)), max(np.count_nonzero(counts > 1), symbols.COMMON))
    others = distinct[order[kept:]]
    centre = int(np.sort(others)[len(others) // 2]) if len(others) else 0
    favourites = distinct[order[: min(kept, symbols.MOST_FAVOURITES)]].tolist()
    return _Alphabet((int(differences), centre, *favourites), 100 * common >= 99 * len(sample))


def _best(context: Context, by_symbols: LayerPlan | None, largest: int, *, full: bool) -> LayerPlan:
    writer, returns, bits = context.writer, context.returns, largest.bit_length()
    refs = [ZERO_COLUMN, *context.reference_columns_among(context.measurements)]
    plans = [LayerPlan(Method.QUICK_ATTRIBUTE, (returns, ref), _FITTED) for ref in refs]
    measured = context.costs([LayerPlan(Method.QUICK_ATTRIBUTE, (returns,), _UNFITTED), *plans])
    tried = min(context.trial_steps, writer.steps) * writer.lanes
    costs = (
        {LayerPlan(Method.RAW, (), (bits,)): bits * tried // 8 + _LANE_BYTES * writer.lanes}
        | measured
        | context.costs(filter(None, [by_symbols]))
    )
    best = cheapest_of(costs)
    if not full or (100 * costs[best] > 98 * bits * tried // 8 and not context.neighbours):
        return best
    if not by_symbols or 4 * costs[by_symbols] > 5 * costs[best]:
        return _full_attribute(context, costs, largest)
    # The full model of numbers takes three times as long as that of symbols.
    if 8 * costs[by_symbols] < tried:
        return _full_symbols(context, by_symbols)
    plans = [_full_symbols(context, by_symbols), replace(by_symbols, method=Method.FULL_SYMBOLS)]
    if 5 * costs[by_symbols] >= 4 * min(measured.values()):
        plans.append(_full_attribute(context, costs, largest))
    return context.cheapest(plans, min(writer.steps // 8 + context.trial_steps, _FULL_TRIAL_STEPS))


def _full_symbols(context: Context, quick: LayerPlan) -> LayerPlan:
    returns, ref, *_ = *quick.references, ZERO_COLUMN
    around = (context.heights, *context.neighbours) if context.neighbours else ()
    return LayerPlan(Method.FULL_SYMBOLS, (returns, ref, *around), quick.parameters)


def _full_attribute(context: Context, costs: dict[LayerPlan, int], largest: int) -> LayerPlan:
    assert context.effort
    fitted = {
        plan.references[attribute.REFERENCE_COLUMN]: cost
        for plan, cost in costs.items()
        if plan.method == Method.QUICK_ATTRIBUTE and plan.parameters == _FITTED
    }
    helpful = sorted(
        (ref for ref in fitted if ref and 200 * fitted[ref] < 199 * fitted[ZERO_COLUMN]), key=fitted.__getitem__
    )
    refs = (*helpful, ZERO_COLUMN, ZERO_COLUMN)[:2]
    own = _usual_change(context, context.writer.columns)
    ratios = (own / _usual_change(context, ref) if ref else 1 for ref in refs)
    # A reference column of the same scale may change by exactly as much, as a colour's channels often do.
    scales = (0 if 0.5 < ratio < 2 else log_steps(min(max(ratio, 2**-20), 2**20)) for ratio in ratios)
    parameters = (min(largest, UNBOUNDED), context.effort.groups, context.effort.period, *scales)
    return LayerPlan(Method.FULL_ATTRIBUTE, (context.returns, *refs, context.heights, *context.neighbours), parameters)


def _usual_change(context: Context, column: int) -> int:
    return int(abs(np.diff(context.writer.first_rows(column, context.trial_steps), axis=0).astype(np.int64)).sum()) + 1
