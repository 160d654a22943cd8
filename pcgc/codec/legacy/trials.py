"""The encoder's choice of a route, by trying the likely ones on a sample. No step of it depends on the machine."""

from __future__ import annotations

import functools
from dataclasses import replace

import numpy as np

from pcgc.codec.legacy import neighbours, positions, spinning
from pcgc.codec.legacy.columns import ColumnCoder
from pcgc.codec.legacy.model import SPAN_BITS, Plane
from pcgc.codec.legacy.positions import MOST_LAG
from pcgc.codec.legacy.routes import MOST_PERIOD, Clock, Scan, Spin, Walk, earlier_of
from pcgc.entropy.channel import Channel

_FEWEST = 64  # records: with fewer, no route matters
_PIECES, _SHORTEST, _LONGEST = 3, 1024, 2048


def choose_route(scan: Scan, fast: bool, *, linear: bool) -> Walk | Spin:
    """`linear` says that the planes count equal steps."""
    if len(scan.times) < _FEWEST:
        return Walk()
    sample = _sample(scan)
    if linear and Spin.reaches(scan) and (spins := _likely_spins(sample.finer or sample)):
        costs = {spin: _cost(spin, sample, True) for spin in spins}
        spin = min(costs, key=costs.__getitem__)
        if costs[spin] < _least_walk(sample) or costs[spin] < min(
            _cost(Walk(first), sample, True) for first in (True, False)
        ):
            return spin
    walk = Walk()
    if not fast:
        exponent = neighbours.fitting_exponent(scan.planes[:2, 1:].astype(np.float64))
        walk = Walk(cell=min(max(int(neighbours.cell_width(exponent)), 1), 1 << SPAN_BITS))
    period = _usual_interval(sample.times)
    clocks = list(Clock) if period else [Clock.PULSES]
    walk = replace(walk, period=period or 1)

    @functools.cache
    def cost(walk: Walk, fast: bool) -> int:
        return _cost(walk, sample, fast)

    # The quick model can tell whether the records are in their scanner's order, but not the finer points.
    ordered = [replace(walk, lagged=lagged, clock=clock) for lagged in (False, True) for clock in clocks[:2]]
    walk = min(ordered, key=lambda each: cost(each, True))
    walk = min((replace(walk, clock=clock) for clock in clocks), key=lambda each: cost(each, fast))
    return min(walk, replace(walk, heights_first=False), key=lambda each: cost(each, fast))


def _least_walk(scan: Scan) -> int:
    """A low guess at a walk's cost: the bit lengths of the first or second differences, without their signs."""
    lengths = (np.frexp(np.diff(scan.planes, order))[1].sum(axis=1) for order in (1, 2))
    return int(np.minimum(*lengths).sum()) // 32


def _usual_interval(times: Plane) -> int:
    """Between pulses, in Q4; or 0 if the time never rises."""
    intervals = np.diff(times)
    intervals = np.sort(intervals[intervals > 0])
    if not len(intervals):
        return 0
    middle = int(intervals[len(intervals) // 3])
    usual = intervals[abs(intervals - middle) <= middle // 3 + 1].tolist()
    return min(16 * sum(usual) // len(usual), MOST_PERIOD)


def choose_lags(scan: Scan) -> Plane:
    lags = np.zeros_like(scan.times)
    positions.choose_lags(np.zeros(1, positions.WINDOW)[0], scan.planes, scan.times, lags)
    return lags


def _sample(scan: Scan) -> Scan:
    """A few stretches of records."""
    count = len(scan.times) - 1
    length = min(max(count // 64, _SHORTEST), _LONGEST, count // _PIECES)
    starts = [1 + (count - length) * (2 * piece + 1) // (2 * _PIECES) for piece in range(_PIECES)]
    return scan.picked(np.concatenate([[0], *(np.arange(start, start + length) for start in starts)]))


def _cost(route: Walk | Spin, scan: Scan, fast: bool) -> int:
    channel = Channel.writer([0] * 3)
    columns = ColumnCoder(channel, np.empty(len(scan.times) - 1, []), fast)
    if isinstance(route, Spin):
        route.code(channel, scan, fast)
    else:
        if route.lagged:
            lags = choose_lags(scan)
            columns.code(0, lags, MOST_LAG - 1, guided=False)
            columns.earlier = earlier_of(lags)
        route.code(channel, scan, columns.earlier, fast)
    # A time is cheaper or dearer with the records that it is measured from: about 0.8 bit for each of its interval's.
    intervals = abs(scan.times - scan.times[columns.earlier])
    return channel.words_written + int(np.frexp(intervals)[1].sum()) // 40


def _likely_spins(scan: Scan) -> list[Spin]:
    """From the usual angle between records, where there is one. Sensors count a round number of steps to the turn."""
    x, y = (scan.planes[axis, 1:] + scan.lows[axis] for axis in range(2))
    along, across = x[:-1] * x[1:] + y[:-1] * y[1:], x[:-1] * y[1:] - y[:-1] * x[1:]
    far = along > max(np.sort(along)[len(along) // 2], 0)
    angles = np.sort((across[far] << 20) // along[far])  # Q20
    middle = int(angles[len(angles) // 2]) if len(angles) else 0
    usual = angles[abs(angles - middle) * 4 <= 3 * abs(middle)]
    if not middle or 3 * len(usual) < 2 * len(angles):
        return []
    turn, sign = (710 << 20) // 113, 1 if middle > 0 else -1
    mean, median = turn * len(usual) // abs(int(usual.sum())), turn // abs(middle)
    rounds = {round(median, digits - len(str(median))) for digits in (1, 2)}
    rounds.add(1 << (3 * median // 2 | 1).bit_length() - 1)
    rounds = {steps for steps in rounds if abs(steps - median) * 12 < median}
    spins = [Spin(sign * mean), *(Spin(sign * steps * usual, usual) for steps in sorted(rounds) for usual in (1, 2))]
    return [spin for spin in spins if spinning.FEWEST_STEPS <= abs(spin.steps) <= spinning.MOST_STEPS]
