"""The two ways of coding positions, and their parameters."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from pcgc.codec.legacy import neighbours, positions, spinning
from pcgc.codec.legacy.model import SPAN_BITS, Links, Plane, new_models
from pcgc.codec.legacy.parameters import Parameters
from pcgc.codec.legacy.positions import MOST_LAG, TICK
from pcgc.entropy.bits import Coder
from pcgc.stream import wire

MOST_PERIOD = 1 << 40
_LONGEST = 1 << 10  # periods: a longer pause tells nothing of the distance


class Clock(IntEnum):
    PULSES = 0  # one tick for each
    TIME = 1
    PERIODS = 2  # the time, rounded to whole periods


@dataclass(frozen=True)
class Scan:
    """What positions are coded from."""

    planes: Plane  # (3, N + 1)
    spans: tuple[int, ...]
    lows: tuple[int, ...]
    times: Plane
    pulses: Plane
    width: int


@dataclass(frozen=True)
class Walk:
    heights_first: bool = True
    lagged: bool = False  # each record names the recent one that it continues
    clock: Clock = Clock.PULSES
    period: int = 1  # between pulses, in the time's steps and Q4
    cell: int = 1  # the width of a cell of the grid of heights

    def read(self, coder: Coder, scan: Scan, earlier: Links, fast: bool) -> None:
        ticks = self._ticks(scan, earlier)
        ring = 2 * MOST_LAG if self.lagged else 1
        walk = positions.Course(earlier, ticks, scan.pulses, scan.width, self.cell, self.heights_first, fast, ring)
        track, grid = np.zeros(1, positions.TRACK)[0], neighbours.new_grid(len(earlier))
        positions.read_positions(coder, new_models(list(scan.spans), 0), scan.planes, walk, track, grid)

    def _ticks(self, scan: Scan, earlier: Links) -> Plane:
        """Since each record's earlier one."""
        if self.clock == Clock.PULSES:
            return TICK * (scan.pulses & 15 <= scan.pulses[earlier] & 15).astype(np.int64)
        bound = _LONGEST * self.period >> 4
        ticks = (scan.times - scan.times[earlier]).clip(-bound, bound) * (16 * TICK) // self.period
        return ticks if self.clock == Clock.TIME else ticks + TICK // 2 & -TICK


@dataclass(frozen=True)
class Spin:
    steps: int = 0  # in a turn; negative if it is clockwise
    usual: int = 1  # steps between records

    def read(self, coder: Coder, scan: Scan, fast: bool) -> spinning.Sweep:
        if not self.reaches(scan):
            raise wire.malformed("a sweep reaches too far from its sensor")
        ranges, azimuths, lasers = np.zeros((3, len(scan.times)), np.int64)
        above, (x, y, z) = np.zeros(len(ranges), np.int32), scan.lows
        sweep = spinning.Sweep(
            spinning.directions(self.steps), (x, y, z), self.usual, fast, ranges, azimuths, above, lasers
        )
        models = new_models([*scan.spans, 1], 0)
        spinning.read_sweep(coder, models, scan.planes, sweep, np.zeros(1, spinning.LINES)[0])
        return sweep

    @staticmethod
    def reaches(scan: Scan) -> bool:
        return all(max(-low, low + span) < spinning.REACH for low, span in zip(scan.lows, scan.spans, strict=True))


def read_route(parameters: Parameters) -> Walk | Spin:
    if steps := parameters.signed(spinning.MOST_STEPS):
        if abs(steps) < spinning.FEWEST_STEPS:
            raise wire.malformed("a turn has too few steps")
        return Spin(steps, parameters.number(2, 1))
    heights_first, lagged, clock = parameters.flag(), parameters.flag(), Clock(parameters.number(max(Clock)))
    period = parameters.number(MOST_PERIOD, 1) if clock else 1
    return Walk(heights_first, lagged, clock, period, parameters.number(1 << SPAN_BITS, 1))


def earlier_of(lags: Plane) -> Links:
    return np.maximum(np.arange(len(lags)) - 1 - lags, 0).astype(np.int32)
