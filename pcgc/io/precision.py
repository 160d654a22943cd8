"""How many bits or digits a cloud's coordinates need."""

from collections.abc import Iterator

import numpy as np

from pcgc.arrays import Floats
from pcgc.cloud import EXACT_INTEGERS
from pcgc.layout import Layout, Triple

SHORT_DECIMALS = 9
EXACT_DIGITS = 15  # any decimal this long survives float64

_CHUNK_POINTS = 1 << 16
_NOISE = 1e-15  # relative, of a few roundings in float64
_METRES_IN_A_DEGREE = 111_700  # at most


def along_axes(tolerance: float, layout: Layout) -> Triple:
    """In each axis's own unit. The tolerance of a geographic cloud is in metres."""
    if not layout.geographic:
        return tolerance, tolerance, tolerance
    angle = tolerance / (_METRES_IN_A_DEGREE * layout.angle_unit)
    return angle, angle, tolerance / layout.height_unit


def storage_type(points: Floats, tolerance: float) -> str:
    """Return little-endian float32 if that moves no coordinate by more than `tolerance`, otherwise float64."""
    with np.errstate(over="ignore"):
        fits = all(np.abs(chunk.astype(np.float32) - chunk).max() <= tolerance for chunk in _slices(points))
    return "<f4" if fits else "<f8"


def fewest_decimals(points: Floats, tolerance: float, most: int = EXACT_DIGITS) -> int | None:
    """Return the fewest decimal places, up to `most`, that move no coordinate by more than `tolerance`."""
    largest = max(points.max(initial=0.0), -points.min(initial=0.0))
    for decimals in range(most + 1):
        if largest >= 10.0 ** (EXACT_DIGITS - decimals):
            break
        if all(np.abs(chunk.round(decimals) - chunk).max() <= tolerance for chunk in _slices(points)):
            return decimals
    return None


def short_decimals(points: Floats, noise: float = 0.0) -> int | None:
    """Return the decimal places of coordinates that are all short decimals, but for `noise`."""
    return fewest_decimals(points, noise, SHORT_DECIMALS)


def are_printed_floats(numbers: Floats) -> bool:
    """Whether numbers parsed from text could all have been printed from float32.

    Many writers declare `float` and print doubles, and as float32 their map coordinates would lose decimetres.
    """
    return all(_are_printed_floats(chunk) for chunk in _slices(numbers))


def shortest_decimals(singles: Floats) -> Floats:
    """As float64, the decimals of the fewest digits that round to these float32 values."""
    with np.errstate(all="ignore"):
        exact = singles.astype(np.float64)
        leading_unit = 10.0 ** np.floor(np.log10(np.abs(exact)))
        shortest = exact
        for digits in (8, 7, 6):
            last_unit = leading_unit * 10.0 ** (1 - digits)
            rounded = np.rint(exact / last_unit) * last_unit
            shortest = np.where(rounded.astype(np.float32) == singles, rounded, shortest)
    return shortest


def are_whole(numbers: Floats) -> bool:
    """Whether all are whole numbers that float64 tells from their neighbours."""
    with np.errstate(invalid="ignore"):
        return bool(((np.rint(numbers) == numbers) & (np.abs(numbers) <= np.float64(EXACT_INTEGERS))).all())


def _slices(points: Floats) -> Iterator[Floats]:
    """Yield the points in slices small enough that temporaries cost no memory to speak of."""
    for start in range(0, len(points), _CHUNK_POINTS):
        yield points[start : start + _CHUNK_POINTS]


def _are_printed_floats(values: Floats) -> bool:
    with np.errstate(all="ignore"):
        error = np.abs(values.astype(np.float32) - values)
        inexact = error > _NOISE * np.abs(values)  # the rest are float32 in all their digits, or are not finite
        values, error = values[inexact], error[inexact]
        leading_unit = 10.0 ** np.floor(np.log10(np.abs(values)))
        for digits in range(6, EXACT_DIGITS + 1):
            last_unit = leading_unit * 10.0 ** (1 - digits)
            steps = values / last_unit
            printed = np.abs(steps - np.rint(steps)) <= _NOISE * np.abs(steps)
            printed &= error <= 0.5 * last_unit + _NOISE * np.abs(values)
            values, error, leading_unit = values[~printed], error[~printed], leading_unit[~printed]
    return not len(values)
