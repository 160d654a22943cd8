"""Tells whether records turn evenly about the origin, and into how many steps their sensor may divide a turn."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pcgc.arrays import Floats, Records
from pcgc.codec.scan.analysis.components import Component
from pcgc.codec.scan.analysis.sampling import scattered
from pcgc.codec.scan.predictors.rings import MOST_STEPS
from pcgc.codec.scan.predictors.sweep import FEWEST_STEPS

_SAMPLE, _FEWEST = 2048, 64  # records
HUNDREDTHS_OF_A_DEGREE = 36000  # the steps that Velodyne's and Hesai's sensors report


class Rotation(NamedTuple):
    turn: int  # azimuth steps
    clockwise: int
    usual_step: int  # between records


def likely_rotations(records: Records, axes: Sequence[Component], unrounded: Floats | None = None) -> list[Rotation]:
    angles = _angles(records, axes, unrounded) if len(records) >= _FEWEST else np.empty(0)
    middle = float(angles[len(angles) // 2]) if len(angles) else 0.0
    usual = angles[abs(angles - middle) <= 0.75 * abs(middle)]
    if not FEWEST_STEPS * abs(middle) < math.tau < MOST_STEPS * abs(middle) or 3 * len(usual) < 2 * len(angles):
        return []
    mean, median = round(math.tau * len(usual) / abs(math.fsum(usual.tolist()))), round(math.tau / abs(middle))
    # Sensors count round numbers of steps.
    rounds = {round(median, digits - len(str(median))) for digits in (1, 2)} | {1 << (3 * median // 2).bit_length() - 1}
    turns = [(mean, 1), (HUNDREDTHS_OF_A_DEGREE, round(HUNDREDTHS_OF_A_DEGREE / median))]
    turns += [(each * step, step) for each in sorted(rounds) if 64 * abs(each - median) < median for step in (1, 2)]
    return [Rotation(turn, int(middle < 0), step) for turn, step in turns if FEWEST_STEPS <= turn <= MOST_STEPS]


def _angles(records: Records, axes: Sequence[Component], unrounded: Floats | None) -> Floats:
    """The tangents, in rising order, between a sample of records and the next ones. Far points give the best."""
    rows = scattered(len(records) - 1, _SAMPLE) + np.arange(2)[:, None]
    with np.errstate(all="ignore"):
        x, y = (
            axes[axis].view(records)[rows].astype(np.float64) if unrounded is None else unrounded[rows, axis]
            for axis in range(2)
        )
        along, across = x[0] * x[1] + y[0] * y[1], x[0] * y[1] - y[0] * x[1]
        usable = (along > 0) & (across != 0) & np.isfinite(along + across)
        along, angles = along[usable], across[usable] / along[usable]
    return np.sort(angles[along >= np.sort(along)[len(along) // 2]]) if 16 * len(along) > len(usable) else np.empty(0)
