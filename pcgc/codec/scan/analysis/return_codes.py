"""A return code is a return's number, and in the four bits above it its pulse's number of returns."""

from collections.abc import Sequence

import numpy as np

from pcgc.codec.scan.analysis.attributes import add_column
from pcgc.codec.scan.analysis.context import Context
from pcgc.codec.scan.analysis.mapping import Mapped
from pcgc.codec.scan.layer import Method
from pcgc.codec.scan.predictors.returns import REPEAT_CODE
from pcgc.codec.scan.writer import LayerPlan, Values

_BITS = 4
_LARGEST_CODE = 0xFF


def add_return_codes(context: Context, returns: Sequence[Mapped]) -> bool:
    """One column for both components, unless they do not fit it. It uses up their values."""
    if not returns or any((each.plan.base + each.plan.step * each.largest) >> _BITS for each in returns):
        return False
    number, count = returns
    shifts = ((number, 0), (count, _BITS))
    codes = np.full(context.writer.count, number.plan.base | (count.plan.base << _BITS), np.int32)
    for each, shift in shifts:
        if each.main is not None:
            codes += np.multiply(each.main, each.plan.step << shift, out=each.main)
    # The full model gains next to nothing on them.
    context.returns = add_column(context.quick(), codes, _LARGEST_CODE, number.component.field)
    for each, shift in shifts:
        each.plan.base, each.plan.step = 0, 1
        each.plan.main = context.writer.add(LayerPlan(Method.BIT_FIELD, (context.returns,), (shift, _BITS)))
    return True


def add_skip_flags(context: Context, flags: Values, field: int) -> int:
    """A record that is no new point is like a later return, so the flags serve as return codes where there are none."""
    column = add_column(context, flags * REPEAT_CODE, REPEAT_CODE, field, predicts_others=False)
    context.returns = context.returns or column
    return column
