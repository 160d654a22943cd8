"""Percentile intervals. Every score meets the same seeded resamples, so that differences are paired."""

import numpy as np

from pcgc.arrays import Floats
from pcgc.evaluation.benchmark import Statistic

RESAMPLES = 1000
TAILS = (0.025, 0.975)

Interval = tuple[float, float]


def resampled(statistic: Statistic, items: int) -> Floats:
    """The score of each resample of the items; NaN where it has none."""
    random = np.random.default_rng(0)
    draws = (np.bincount(random.integers(items, size=items), minlength=items) for _ in range(RESAMPLES))
    return np.array([statistic(repeats) for repeats in draws], float)


def interval_of(samples: Floats) -> Interval | None:
    if np.isnan(samples).all():
        return None
    low, high = np.nanquantile(samples, TAILS).tolist()
    return low, high
