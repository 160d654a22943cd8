"""Chooses the method for a single column, by trials on its first steps."""

from dataclasses import replace

import numpy as np

from pcgc.codec.scan.analysis.context import Context, cheapest_of
from pcgc.codec.scan.analysis.sampling import scattered
from pcgc.codec.scan.analysis.scales import log_steps
from pcgc.codec.scan.columns import ZERO_COLUMN
from pcgc.codec.scan.layer import Method
from pcgc.codec.scan.models.mixture import UNBOUNDED
from pcgc.codec.scan.predictors import attribute, symbols
from pcgc.codec.scan.writer import LayerPlan, Values

_RAW_BITS = 192  # a column of no more is not worth a coder's state
_RUN, _QUICK_RUN = 200, 32  # records: a column whose runs are this long on average is coded as runs
_SAMPLE, _QUICK_SAMPLE = 1 << 14, 1 << 11
_GUIDES, _QUICK_GUIDES = 4, 2  # that are tried
_FULL_TRIAL_STEPS = 1024
_FEWEST_FOR_FULL = 256  # records; the full model learns too slowly for fewer


def add_column(context: Context, values: Values, largest: int, field: int, *, guides_others: bool = True) -> int:
    """`largest` bounds the values, taken as unsigned. Returns the column's number."""
    writer, plan = context.writer, _obvious(context, values, largest)
    full = context.effort and not plan and len(values) >= _FEWEST_FOR_FULL
    if full:
        context.find_neighbours()
    writer.load(values)
    if not plan:
        costs = _quick_costs(context, values, largest)
        plan = _best_full(context, costs, largest) if full else cheapest_of(costs)
    column = writer.add(plan, field)
    if guides_others and plan.method in (Method.QUICK_ATTRIBUTE, Method.FULL_ATTRIBUTE):
        context.measurements.insert(0, column)
    elif guides_others and plan.method in (Method.QUICK_SYMBOLS, Method.FULL_SYMBOLS):
        context.classes.insert(0, column)
    return column


def _obvious(context: Context, values: Values, largest: int) -> LayerPlan | None:
    if len(values) * largest.bit_length() <= _RAW_BITS:
        return LayerPlan(Method.RAW, (), (largest.bit_length(),))
    changes = np.count_nonzero(values[1:] != values[:-1])
    return LayerPlan(Method.RUNS) if changes * (_RUN if context.effort else _QUICK_RUN) <= len(values) else None


def _quick_costs(context: Context, values: Values, largest: int) -> dict[LayerPlan, int]:
    returns, most = context.returns, _GUIDES if context.effort else _QUICK_GUIDES
    places = scattered(len(values) - 1, _SAMPLE if context.effort else _QUICK_SAMPLE)
    later = values[places + 1]
    alphabets = [_alphabet(later, False, len(values)), _alphabet(later - values[places], True, len(values))]
    costs = context.costs(LayerPlan(Method.QUICK_SYMBOLS, (returns,), each) for each in alphabets if each)
    if costs:
        best = cheapest_of(costs)
        costs |= context.costs(replace(best, references=(returns, guide)) for guide in context.classes[:most])
    if largest >= symbols.COMMON or not costs:
        guides = [ZERO_COLUMN, *context.measurements[:most]]
        plans = [LayerPlan(Method.QUICK_ATTRIBUTE, (returns, guide), (1,)) for guide in guides]
        costs |= context.costs([LayerPlan(Method.QUICK_ATTRIBUTE, (returns,)), *plans])
    bits, writer = largest.bit_length(), context.writer
    return {
        LayerPlan(Method.RAW, (), (bits,)): bits * min(context.trial_steps, writer.steps) * writer.lanes // 8
    } | costs


def _alphabet(sample: Values, differences: bool, count: int) -> tuple[int, ...]:
    """The parameters for symbols, unless the favourites would cover too little."""
    distinct, counts = np.unique(sample, return_counts=True)
    order = np.argsort(-counts, kind="stable")
    if 2 * counts[order[: symbols.COMMON]].sum() < len(sample):
        return ()
    # A favourite costs about as much as two values that are none.
    kept = min(np.count_nonzero(counts * count >= 3 * len(sample)), max(np.count_nonzero(counts > 1), symbols.COMMON))
    others = distinct[order[kept:]]
    centre = int(np.sort(others)[len(others) // 2]) if len(others) else 0
    return (int(differences), centre, *distinct[order[: min(kept, symbols.MOST_FAVOURITES)]].tolist())


def _best_full(context: Context, costs: dict[LayerPlan, int], largest: int) -> LayerPlan:
    best = cheapest_of(costs)
    raw = next(iter(costs))
    if 100 * costs[best] > 98 * costs[raw] and not context.neighbours:
        return best
    close = {plan: cost for plan, cost in costs.items() if 2 * cost <= 3 * costs[best]}
    plans = []
    if by_symbols := {plan: cost for plan, cost in close.items() if plan.method == Method.QUICK_SYMBOLS}:
        plan = replace(cheapest_of(by_symbols), method=Method.FULL_SYMBOLS)
        plans.append(plan)
        if context.neighbours:
            returns, guide, *_ = *plan.references, ZERO_COLUMN
            plans.append(replace(plan, references=(returns, guide, context.heights, *context.neighbours)))
    if any(plan.method == Method.QUICK_ATTRIBUTE for plan in close):
        plans.append(_full_attribute(context, costs, largest))
    return context.cheapest(plans or [best], _FULL_TRIAL_STEPS)


def _full_attribute(context: Context, costs: dict[LayerPlan, int], largest: int) -> LayerPlan:
    assert context.effort
    fitted = {
        plan.references[attribute.GUIDE]: cost
        for plan, cost in costs.items()
        if plan.method == Method.QUICK_ATTRIBUTE and plan.parameters
    }
    helpful = sorted(
        (guide for guide in fitted if guide and 200 * fitted[guide] < 199 * fitted[ZERO_COLUMN]), key=fitted.__getitem__
    )
    guides = (*helpful, ZERO_COLUMN, ZERO_COLUMN)[:2]
    own = _usual_change(context, context.writer.columns)
    scales = (log_steps(own / _usual_change(context, guide)) if guide else 0 for guide in guides)
    parameters = (min(largest, UNBOUNDED), context.effort.groups, context.effort.period, *scales)
    return LayerPlan(
        Method.FULL_ATTRIBUTE, (context.returns, *guides, context.heights, *context.neighbours), parameters
    )


def _usual_change(context: Context, column: int) -> int:
    return int(abs(np.diff(context.writer.first_rows(column, context.trial_steps), axis=0).astype(np.int64)).sum()) + 1
