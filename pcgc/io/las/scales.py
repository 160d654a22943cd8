"""Putting positions on a LAS file's grid, and choosing that grid for a cloud that has none."""

import math
from collections.abc import Iterator

import numpy as np

from pcgc.arrays import Floats
from pcgc.errors import OutputError
from pcgc.io.precision import EXACT_DIGITS, SHORT_DECIMALS, along_axes
from pcgc.layout import LasFrame, Layout, Triple

_INT32 = np.iinfo(np.int32)
_DEGREE_DECIMALS = 7  # about a centimetre, and the most at which 32 bits reach round the Earth


def steps_of(positions: Floats, frame: LasFrame, tolerance: Triple) -> Floats:
    """Whole numbers within int32. What lies past an end by no more than `tolerance` and a step goes to that end."""
    steps = np.empty((3, len(positions)))
    for axis, (scale, offset) in enumerate(zip(frame.scale, frame.offset, strict=True)):
        with np.errstate(all="ignore"):
            np.rint((positions[:, axis] - offset) / scale, out=steps[axis])
        slack = 1 + tolerance[axis] / scale
        if not _INT32.min - slack <= steps[axis].min(initial=0) <= steps[axis].max(initial=0) <= _INT32.max + slack:
            raise cannot_hold(frame)
    return steps.clip(_INT32.min, _INT32.max, out=steps).T


def is_usable(frame: LasFrame) -> bool:
    """Whether the scales are positive, and every int32 stands for a finite position."""
    pairs = zip(frame.scale, frame.offset, strict=True)
    return all(scale > 0 and math.isfinite(scale * 2.0**31 + abs(offset)) for scale, offset in pairs)


def cannot_hold(frame: LasFrame) -> OutputError:
    return OutputError(f"LAS's 32-bit integers cannot hold the points at scale {frame.scale}, offset {frame.offset}")


class _Axes:
    """The box of some axes that share a scale, and the decimal places that they need."""

    def __init__(self, columns: slice, layout: Layout, tolerance: float) -> None:
        self.columns, self.tolerance = columns, tolerance
        self.single = all(layout.field(axis).type[1:] == "f4" for axis in layout.axes[columns])
        self.box = np.empty((0, len(layout.axes[columns])))
        self.own = self.tolerated = 0  # past `EXACT_DIGITS` if no number of places will do

    def add(self, positions: Floats) -> None:
        values = np.ascontiguousarray(positions[:, self.columns].T)
        corners = np.vstack([self.box, values.min(axis=1), values.max(axis=1)])
        self.box = np.array([corners.min(axis=0), corners.max(axis=0)])
        # 3 × 0.1 is not 0.3 in float64, yet both stand for the same decimal.
        noise = 2 * float(np.spacing(abs(self.box).max()))
        with np.errstate(all="ignore"):
            while self.own <= EXACT_DIGITS and not self._are_decimals(values, noise):
                self.own += 1
            allowed = max(self.tolerance, noise)
            while self.tolerated < self.own and not abs(values.round(self.tolerated) - values).max() <= allowed:
                self.tolerated += 1

    def _are_decimals(self, values: Floats, noise: float) -> bool:
        rounded = values.round(self.own)
        return bool(abs((rounded.astype(np.float32) if self.single else rounded) - values).max() <= noise)

    def enough(self) -> Iterator[int]:
        """The numbers of places that lose nothing that matters, best first."""
        if self.own <= SHORT_DECIMALS:
            yield self.own
        if self.tolerated <= EXACT_DIGITS:
            yield self.tolerated

    def offset_at(self, decimals: int) -> list[float] | None:
        """None if the points do not fit. No offset is better than one."""
        for offset in (np.zeros(self.box.shape[1]), np.rint((self.box / 2).sum(axis=0))):
            with np.errstate(over="ignore"):
                steps = np.rint((self.box - offset) / _scale(decimals))
            if ((steps >= _INT32.min) & (steps <= _INT32.max)).all():
                return offset.tolist()
        return None

    def finest(self, most: int = EXACT_DIGITS) -> int:
        return next(decimals for decimals in range(most, -308, -1) if self.offset_at(decimals) is not None)


class FrameSurvey:
    """Sees every point, and then gives a grid whose scales are powers of ten."""

    def __init__(self, layout: Layout, tolerance: float) -> None:
        self._tolerance = tolerance
        columns = [slice(0, 2), slice(2, 3)] if layout.geographic else [slice(0, 3)]
        self._groups = [_Axes(each, layout, along_axes(tolerance, layout)[each.start]) for each in columns]

    def add(self, positions: Floats) -> None:
        for group in self._groups if len(positions) else ():
            group.add(positions)

    def choose(self, *, may_round: bool) -> tuple[LasFrame, bool]:
        """The points' own decimals, or else the fewest within the tolerance. Also whether it had to be coarser."""
        fitting = [[each for each in group.enough() if group.offset_at(each) is not None] for group in self._groups]
        if not (all(fitting) or may_round):
            corners = np.hstack([group.box for group in self._groups])
            raise OutputError(
                f"LAS's 32-bit integers cannot hold points from {corners.min():g} to {corners.max():g} "
                f"{f'within {self._tolerance:g}' if self._tolerance else 'exactly'}; write .ply or .npy instead"
            )
        places = [each[0] if each else group.finest() for group, each in zip(self._groups, fitting, strict=True)]
        if len(places) > 1:  # with no datum to name, only the scales can show a reader that these are degrees
            places[0] = self._groups[0].finest(max(places[0], _DEGREE_DECIMALS, places[1] + 3))
            places[1] = places[1] if fitting[1] else min(places[1], places[0] - 3)
        offsets = (group.offset_at(each) or () for group, each in zip(self._groups, places, strict=True))
        x, y, z = (value for offset in offsets for value in offset)
        return LasFrame((_scale(places[0]), _scale(places[0]), _scale(places[-1])), (x, y, z)), not all(fitting)


def _scale(decimals: int) -> float:
    return float(f"1e{-decimals}")
