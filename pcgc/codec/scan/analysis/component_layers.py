"""Adds the layers of one component, and enters their columns in its plan."""

from collections.abc import Callable

import numpy as np

from pcgc.codec.scan.analysis.attributes import add_column, add_times
from pcgc.codec.scan.analysis.context import Context
from pcgc.codec.scan.analysis.dictionary import Ranked, add_dictionary, ranked, recurs
from pcgc.codec.scan.analysis.mapping import Mapped
from pcgc.codec.scan.columns import ZERO_COLUMN
from pcgc.codec.scan.components import NEGATED
from pcgc.codec.scan.layer import Method
from pcgc.codec.scan.writer import LayerPlan, Values

AddColumn = Callable[[Context, Values, int, int], int]

_SMALL = 16  # values up to this are a layer's favourites anyway


def add_component(context: Context, mapped: Mapped, add: AddColumn = add_column) -> int:
    """Returns the column that was modelled: the main one, or its ranks."""
    plan, field, column = mapped.plan, mapped.component.field, ZERO_COLUMN
    if mapped.main is not None:
        if mapped.largest > _SMALL and (rank := ranked(mapped.main, mapped.largest)):
            column = add(context, rank.ranks, rank.entries - 1, field)
            plan.main = add_dictionary(context.writer, column, rank.entries, mapped.main, field)
            if (rest := _rest_by_rank(mapped, rank)) is not None:
                plan.rest = add_dictionary(context.writer, column, rank.entries, rest, field)
        else:
            plan.main = column = add(context, mapped.main, mapped.largest, field)
    add_secondary_columns(context, mapped)
    return column


def add_time(context: Context, time: Mapped) -> None:
    """Where many records share each time, as the lasers of a firing do, its rank says it best."""
    if time.main is not None and recurs(time.main):
        add_component(context, time, add_times)
    else:
        if time.main is not None:
            time.plan.main = add_times(context, time.main, time.largest, time.component.field)
        add_secondary_columns(context, time)
    context.times = time.plan.main


def add_secondary_columns(context: Context, mapped: Mapped, repeats: int = ZERO_COLUMN) -> None:
    """All but the main one. They hold noise or hardly change, so the full model would waste its time on them."""
    plan, field, quick = mapped.plan, mapped.component.field, context.quick()

    def added(values: Values | None) -> int:
        return ZERO_COLUMN if values is None else add_column(quick, values, int(values.view(np.uint32).max()), field)

    plan.high = added(mapped.high)
    plan.rest = plan.rest or added(mapped.rest)
    plan.high_rest = added(mapped.high_rest)
    if mapped.missing is not None:
        if (mask := mapped.missing_mask()) not in context.masks:
            context.masks[mask] = added(mapped.missing)
        plan.missing = context.masks[mask]
        if mapped.negated is not None:
            quick.returns = plan.missing
            plan.missing = added(mapped.missing + (NEGATED - 1) * mapped.negated)
    if mapped.low_bits is not None and not plan.rest:
        low_bits = LayerPlan(Method.LOW_BITS, (plan.main, plan.missing, repeats), (plan.base,))
        context.writer.load(mapped.low_bits)
        plan.rest = context.writer.add(low_bits, field)


def _rest_by_rank(mapped: Mapped, rank: Ranked) -> Values | None:
    """If each rank has one. That of a missing value does not matter."""
    if (given := mapped.low_bits if mapped.rest is None else mapped.rest) is None:
        return None
    present = slice(None) if mapped.missing is None else mapped.missing == 0
    table = np.zeros(rank.entries, np.int32)
    table[rank.ranks[present]] = given[present]
    rest: Values = table.take(rank.ranks)
    return rest if np.array_equal(rest[present], given[present]) else None
