"""Records that keep the position of the one before: holes, and second returns that are the first again."""

from collections.abc import Sequence

import numpy as np

from pcgc.arrays import Floats
from pcgc.codec.scan.analysis.mapping import Mapped
from pcgc.codec.scan.analysis.sampling import scattered
from pcgc.codec.scan.writer import Values

_SAMPLE = 256
_RAREST = 16  # fewer repeats than one in so many are not worth a column


def holes_stand_still(axes: Sequence[Mapped]) -> bool:
    """Whether every axis keeps its value wherever x is missing."""
    if axes[0].missing is None:
        return False
    holes = np.flatnonzero(axes[0].missing[1:])
    return all(axis.main is None or np.array_equal(axis.main[holes], axis.main[holes + 1]) for axis in axes)


def repeats_of(axes: Sequence[Mapped], unrounded: Floats | None) -> Values | None:
    """1 for each record that is no hole and has the position of the one before, if they are common."""
    columns = [values for axis in axes for values in (axis.main, axis.low_bits) if values is not None]
    rows = scattered(len(columns[0]) - 1, _SAMPLE)
    if np.count_nonzero(columns[0][rows] == columns[0][rows + 1]) * _RAREST < len(rows):
        return None
    if unrounded is not None:  # points that only share a voxel each have an azimuth of their own
        columns = list(unrounded.T)
    repeats = np.append(False, np.all([values[1:] == values[:-1] for values in columns], axis=0))
    if axes[0].missing is not None:
        repeats &= axes[0].missing == 0
    return repeats.astype(np.int32) if np.count_nonzero(repeats) * _RAREST >= len(repeats) else None
