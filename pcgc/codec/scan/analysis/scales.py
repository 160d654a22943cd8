"""Chooses the scales of a grid of neighbours, so that a cell holds a few records."""

from collections.abc import Sequence

import numpy as np

from pcgc.codec.scan.analysis.sampling import scattered
from pcgc.codec.scan.predictors.neighbours import CELL_BITS, MOST_SCALE, STEPS_PER_OCTAVE
from pcgc.codec.scan.writer import Values
from pcgc.kernels import export
from pcgc.kernels.memory import Buffer, clear
from pcgc.kernels.simd import unsigned_shift, wrapping_add, wrapping_mul

_SAMPLE = 1 << 13
_CROWDS = {2: 3, 3: 6}  # records to a cell, by the number of axes
GOLDEN = 0x61C8864680B583EB
_SLOTS = 1 << 15  # of a hash table
_FARTHEST = 2.0**62  # processors differ in what they make of a float that no integer can hold


def log_steps(value: float) -> int:
    """A positive number's logarithm, in the steps of a scale and as the kernels' `log2` has it."""
    fraction, exponent = np.frexp(value)
    return int(np.clip(round(STEPS_PER_OCTAVE * (exponent + 2 * fraction - 2)), -MOST_SCALE, MOST_SCALE))


@export
def _sharing(points: Buffer[np.float64], axes: int, width: float, cells: Buffer[np.int32]) -> int:
    """About how many of the points, which come axis by axis, share their cell with another."""
    count, sharing = len(points) // axes, 0
    clear(cells)
    for point in range(count):
        key = 0
        for axis in range(axes):
            key = wrapping_mul(wrapping_add(key, int(points[axis * count + point] / width) + 1), GOLDEN)
            key ^= unsigned_shift(key, 29)
        slot, tag = unsigned_shift(key, 40) & (len(cells) - 1), np.int64(np.int32(key | 1))
        sharing += 2 if cells[slot] == tag else 1 if cells[slot] == tag - 1 else 0
        cells[slot] = tag - 1 if cells[slot] | 1 == tag else tag
    return sharing


def grid_scales(axes: Sequence[Values], units: Sequence[float]) -> tuple[int, ...]:
    """`units` are the lengths of the axes' steps, or 0 if one has none."""
    count = len(axes[0])
    places = scattered(count, max(_SAMPLE, count // 32))
    points = np.stack([axis[places] for axis in axes]).astype(np.float64)
    if not all(units):
        units = 1 / (np.ptp(points, axis=1) + 1)
    sizes = np.array(units, np.float64) / min(units)
    points = np.clip(points * sizes[:, None], -_FARTHEST, _FARTHEST)
    # With c records to a cell, one of a sparse sample shares its cell with a chance of about c × the sample's share.
    chance = _CROWDS[len(axes)] * len(places) / count
    wanted = len(places) * chance / (1 + chance)
    low, high, cells = 0, 32 * STEPS_PER_OCTAVE, np.empty(_SLOTS, np.int32)
    while high - low > 1:
        middle = (low + high) // 2
        width = float(np.ldexp(1 + middle % STEPS_PER_OCTAVE / STEPS_PER_OCTAVE, middle // STEPS_PER_OCTAVE))
        low, high = (low, middle) if _sharing(points, len(axes), width, cells) > wanted else (middle, high)
    return tuple(
        int(np.clip(log_steps(size) + CELL_BITS * STEPS_PER_OCTAVE - high, -MOST_SCALE, MOST_SCALE)) for size in sizes
    )
