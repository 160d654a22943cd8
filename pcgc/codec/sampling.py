"""An even sample of a cloud's records, which is its preview."""

import numpy as np

from pcgc.arrays import Ints

MOST_PREVIEW_POINTS = 200_000
_GOLDEN = 0x9E3779B9  # 2^32 over the golden ratio, whose multiples fall into no period


def even_rows(count: int, wanted: int) -> Ints:
    """One row from each of `wanted` equal stretches. A fixed stride could meet only one of a sensor's lasers."""
    wanted = min(wanted, count)
    numbers = np.arange(wanted + 1, dtype=np.int64)
    starts = numbers * count // max(wanted, 1)
    return starts[:-1] + ((np.diff(starts) * ((numbers[1:] * _GOLDEN >> 8) & 0xFFFFFF)) >> 24)


def rows_within(rows: Ints, start: int, count: int) -> Ints:
    """Those of a frame that begins at `start`, as it numbers them."""
    first, last = np.searchsorted(rows, (start, start + count))
    return rows[first:last] - start
