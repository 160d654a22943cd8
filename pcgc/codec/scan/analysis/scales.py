"""Chooses the scales of a grid of neighbours, so that a cell holds a few records."""

from collections.abc import Sequence

import numpy as np

from pcgc.codec.scan.analysis.sampling import scattered
from pcgc.codec.scan.predictors.neighbours import CELL_BITS, MOST_SCALE, STEPS_PER_OCTAVE
from pcgc.codec.scan.tuning import T
from pcgc.codec.scan.writer import Values

_SAMPLE = 1 << 13
_HASHES = np.array([0x1F3D5B79, 0x2545F491, 0x61C88647], np.int64)[:, None]


def log_steps(value: float) -> int:
    """A positive number's logarithm, in the steps of a scale and as the kernels' `log2` has it."""
    fraction, exponent = np.frexp(value)
    return int(np.clip(round(STEPS_PER_OCTAVE * (exponent + 2 * fraction - 2)), -MOST_SCALE, MOST_SCALE))


def grid_scales(axes: Sequence[Values], units: Sequence[float]) -> tuple[int, ...]:
    """`units` are the lengths of the axes' steps, or 0 if one has none."""
    count = len(axes[0])
    places = scattered(count, max(_SAMPLE, count // 32))
    points = np.stack([axis[places] for axis in axes]).astype(np.float64)
    if not all(units):
        units = 1 / (np.ptp(points, axis=1) + 1)
    sizes = np.array(units, np.float64) / min(units)
    points *= sizes[:, None]
    # With c records to a cell, one of a sparse sample shares its cell with a chance of about c × the sample's share.
    chance = float(T[60 + len(axes)]) * len(places) / count
    wanted = len(places) * chance / (1 + chance)
    low, high = 0, 32 * STEPS_PER_OCTAVE
    while high - low > 1:
        middle = (low + high) // 2
        width = float(np.ldexp(1 + middle % STEPS_PER_OCTAVE / STEPS_PER_OCTAVE, middle // STEPS_PER_OCTAVE))
        keys = np.sort(((points / width).astype(np.int64) * _HASHES[: len(axes)]).sum(axis=0).astype(np.int32))
        same = keys[1:] == keys[:-1]
        low, high = (low, middle) if np.count_nonzero(same[1:] | same[:-1]) > wanted else (middle, high)
    return tuple(
        int(np.clip(log_steps(size) + CELL_BITS * STEPS_PER_OCTAVE - high, -MOST_SCALE, MOST_SCALE)) for size in sizes
    )
