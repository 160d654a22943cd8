"""The PSNR of a sweep's reflectance, as MPEG's pc_error defines it."""

import math

import numpy as np
from numpy.typing import ArrayLike

from pcgc import roles
from pcgc.arrays import Floats, Ints
from pcgc.cloud import Cloud
from pcgc.metrics.nearest import Matches

PEAK = 65535  # pc_error's, even for a reflectance of 8 bits
_FRACTIONS_END = 2  # above 1, which a lossy codec may overshoot


def point_reflectances(given: ArrayLike | Cloud) -> Floats | None:
    """One for each of a cloud's points, if it has them and all are finite."""
    if not isinstance(given, Cloud) or not (name := roles.reflectance_name(given.layout)):
        return None
    values = given.point_records[name]
    return levels_of(values) if np.isfinite(values).all() else None


def levels_of(values: Floats | Ints) -> Floats:
    """pc_error reads no floats. Fractions such as KITTI's are spread over its 16 bits; other values stay."""
    if values.dtype.kind != "f" or np.abs(values).max(initial=0) >= _FRACTIONS_END:
        return values.astype(np.float64)
    # Through float32, or else 0.3 would round one way from a binary file and the other from text.
    return np.rint(values.astype(np.float32).astype(np.float64) * PEAK)


def merged_reflectances(values: Floats | None, places: Ints) -> Floats | None:
    """The mean of each distinct point's copies, by integer division if they are whole."""
    if values is None:
        return None
    means = np.bincount(places, values) / np.bincount(places)
    return np.floor(means) if np.array_equal(values, np.rint(values)) else means


def reflectance_psnrs(a: Floats | None, b: Floats | None, a_to_b: Matches, b_to_a: Matches) -> list[float | None]:
    """From A to B, from B to A, and the worse of the two."""
    if a is None or b is None:
        return [None] * 3
    there, back = _one_way_psnr(a, b, a_to_b), _one_way_psnr(b, a, b_to_a)
    return [there, back, min(there, back)]


def _one_way_psnr(own: Floats, others: Floats, matches: Matches) -> float:
    """Of several nearest points, pc_error takes the one that its tree finds first. This is the mean of their errors."""
    mse = matches.mean_over_ties(np.square(own[matches.query] - others[matches.target])).mean()
    return 10 * math.log10(PEAK**2 / mse) if mse else math.inf
