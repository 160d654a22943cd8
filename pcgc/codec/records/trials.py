"""The encoder's choice of a route, by trying the likely ones on a sample. No step of it depends on the machine."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pcgc.codec.records import neighbours, positions, spinning
from pcgc.codec.records.channel import Channel
from pcgc.codec.records.columns import ColumnCoder
from pcgc.codec.records.model import SPAN_BITS, Plane
from pcgc.codec.records.positions import MOST_LAG
from pcgc.codec.records.routes import MOST_PERIOD, Clock, Scan, Spin, Walk, earlier_of

_FEWEST = 64  # records: with fewer, no route matters
_PIECES, _SHORTEST, _LONGEST = 3, 1024, 3072


def choose_route(scan: Scan, fast: bool, *, linear: bool) -> Walk | Spin:
    """`linear` says that the planes count equal steps."""
    if len(scan.times) < _FEWEST:
        return Walk()
    sample = _sample(scan)
    if linear and Spin.reaches(scan) and (spins := _likely_spins(sample)):
        spin = min(spins, key=lambda spin: _cost(spin, sample, True))
        if _cost(spin, sample, True) < _cost(Walk(), sample, True):
            return spin
    walk = Walk()
    if not fast:
        exponent = neighbours.fitting_exponent(scan.planes[:2, 1:].astype(np.float64))
        walk = Walk(cell=min(max(int(neighbours.cell_width(exponent)), 1), 1 << SPAN_BITS))
    intervals = np.diff(sample.times)
    intervals = np.sort(intervals[intervals > 0])
    changes: list[dict[str, object]] = [{"lagged": True}, {"heights_first": False}]
    if len(intervals):
        middle = int(intervals[len(intervals) // 3])
        usual = intervals[abs(intervals - middle) <= middle // 3 + 1].tolist()
        period = min(16 * sum(usual) // len(usual), MOST_PERIOD)
        changes = [{"clock": Clock.TIME, "period": period}, *changes, {"clock": Clock.PERIODS, "period": period}]
    least = _cost(walk, sample, fast)
    for change in changes:
        other = replace(walk, **change)  # type: ignore[arg-type]
        if (cost := _cost(other, sample, fast)) < least:
            walk, least = other, cost
    return walk


def choose_lags(scan: Scan) -> Plane:
    lags = np.zeros_like(scan.times)
    positions.choose_lags(np.zeros(1, positions.WINDOW)[0], scan.planes, scan.times, lags)
    return lags


def _sample(scan: Scan) -> Scan:
    """A few stretches of records."""
    count = len(scan.times) - 1
    length = min(max(count // 64, _SHORTEST), _LONGEST, count // _PIECES)
    starts = [1 + (count - length) * (2 * piece + 1) // (2 * _PIECES) for piece in range(_PIECES)]
    picked = np.concatenate([[0], *(np.arange(start, start + length) for start in starts)])
    return replace(scan, planes=scan.planes.take(picked, axis=1), times=scan.times[picked], pulses=scan.pulses[picked])


def _cost(route: Walk | Spin, scan: Scan, fast: bool) -> int:
    channel = Channel.writer([0] * 3)
    if isinstance(route, Spin):
        route.code(channel, scan, fast)
        return channel.words_written
    columns = ColumnCoder(channel, np.empty(len(scan.times) - 1, []), fast)
    if route.lagged:
        lags = choose_lags(scan)
        columns.code(0, lags, MOST_LAG - 1, guided=False)
        columns.earlier = earlier_of(lags)
    route.code(channel, scan, columns.earlier, fast)
    # A time is cheaper or dearer with the records that it is measured from.
    intervals = abs(scan.times - scan.times[columns.earlier])
    return channel.words_written + int(np.frexp(intervals)[1].sum()) // 64


def _likely_spins(scan: Scan) -> list[Spin]:
    """From the usual angle between records, where there is one. Sensors count a round number of steps to the turn."""
    x, y = (scan.planes[axis, 1:] + scan.lows[axis] for axis in range(2))
    along, across = x[:-1] * x[1:] + y[:-1] * y[1:], x[:-1] * y[1:] - y[:-1] * x[1:]
    far = along > max(np.sort(along)[len(along) // 2], 0)
    angles = np.sort((across[far] << 20) // along[far])  # Q20
    middle = int(angles[len(angles) // 2]) if len(angles) else 0
    usual = angles[abs(angles - middle) * 4 <= 3 * abs(middle)]
    if not middle or 2 * len(usual) < len(angles):
        return []
    turn, sign = (710 << 20) // 113, 1 if middle > 0 else -1
    mean, median = turn * len(usual) // abs(int(usual.sum())), turn // abs(middle)
    rounds = {
        round(median, 2 - len(str(median))),
        round(mean, 1 - len(str(mean))),
        1 << (3 * mean // 2 | 1).bit_length() - 1,
    }
    rounds = {steps for steps in rounds if abs(steps - mean) * 16 < mean}
    spins = [Spin(sign * mean), *(Spin(sign * steps * usual, usual) for steps in sorted(rounds) for usual in (1, 2))]
    return [spin for spin in spins if spinning.FEWEST_STEPS <= abs(spin.steps) <= spinning.MOST_STEPS]
