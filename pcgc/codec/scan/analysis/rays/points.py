"""Samples of a chunk's float32 positions, for finding the sensor that made them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcgc.arrays import Floats, Records
from pcgc.codec.scan.analysis.components import Component
from pcgc.codec.scan.analysis.mapping import padded, read_words
from pcgc.codec.scan.analysis.rays import calibration

Singles = NDArray[np.float32]


def points_of(records: Records, axes: Sequence[Component]) -> Singles:
    """(3, N), filled up to whole vectors with holes, which are all zeros."""
    words = np.empty((3, padded(len(records))), np.int32)
    words[:, len(records) :] = 0
    read_words(records, axes, words)
    calibration.clean_points(words.view(np.float32))
    return words.view(np.float32)


def lengths_of(points: Singles) -> Floats:
    """Of (2, N) or (3, N) coordinates."""
    return np.sqrt(sum(axis * axis for axis in points.astype(np.float64)))


def angles_of(xs: NDArray[Any], ys: NDArray[Any]) -> Floats:
    """Within 1e-5, and the same on every machine. They come in whole vectors."""
    angles = np.empty(len(xs), np.float32)
    calibration.find_angles(np.ascontiguousarray(xs, np.float32), np.ascontiguousarray(ys, np.float32), angles)
    return angles.astype(np.float64)


def values_of(field: NDArray[Any]) -> Floats:
    """Zero where they are tiny, vast or no numbers."""
    with np.errstate(invalid="ignore"):
        values = field.astype(np.float64)
        return np.where((abs(values) > 2.0**-30) & (abs(values) < 2.0**30), values, 0)


def median(values: Floats) -> float:
    return float(np.partition(values, len(values) // 2)[len(values) // 2]) if len(values) else 0.0


def mostly(truths: NDArray[np.bool_]) -> bool:
    return 4 * np.count_nonzero(truths) > 3 * truths.size


def off_whole(values: Floats) -> Floats:
    """How far each lies above its nearest whole number."""
    return values - np.rint(values)
