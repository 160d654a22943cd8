"""Finds the period of a scanner's clock."""

import numpy as np

from pcgc.codec.scan.analysis.context import Context
from pcgc.codec.scan.predictors.linear import INTERVAL_STEPS


def usual_interval(context: Context, column: int) -> int:
    """Between pulses, in the steps of that parameter; or 0 if the time never changes."""
    intervals = abs(np.diff(context.writer.first_rows(column, context.trial_steps), axis=0).astype(np.int64))
    intervals = np.sort(intervals[intervals > 0])
    if not len(intervals):
        return 0
    middle = int(intervals[len(intervals) // 3])
    usual = intervals[abs(intervals - middle) <= middle // 3 + 1]
    return INTERVAL_STEPS * int(usual.sum()) // len(usual)
