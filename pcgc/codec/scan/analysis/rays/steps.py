"""Finds a spinning sensor's steps of range and of azimuth, from records that follow each other on a ring."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from pcgc.arrays import Floats, Ints, Records
from pcgc.codec.scan.analysis.components import Component, Roles
from pcgc.codec.scan.analysis.order.tracks import Labels
from pcgc.codec.scan.analysis.rays.points import (
    Singles,
    lengths_of,
    median,
    mostly,
    off_whole,
    points_of,
    values_of,
)
from pcgc.codec.scan.analysis.sampling import scattered
from pcgc.codec.scan.analysis.spinning.rotations import HUNDREDTHS_OF_A_DEGREE
from pcgc.codec.scan.predictors.rings import MOST_STEPS
from pcgc.codec.scan.predictors.sweep import FEWEST_STEPS
from pcgc.codec.scan.writer import Values

_PAIRS = 1024
_LONG_LAG = 12  # records, over which a ring turns forwards even if a packet's firings are shuffled
_TOO_NARROW = ("u1", "i1", "f2")  # for a range
FLOAT_NOISE = 2.0**-18  # of a range: well above what float32 leaves


class RangeField(NamedTuple):
    component: Component
    step: float  # in its own unit


class Guess(NamedTuple):
    turn: int  # azimuth steps
    sideways: float | None  # the lasers' usual offset, from which each one's is sought; None if they have none


class Steps(NamedTuple):
    field: RangeField | None  # that holds the range
    range: float  # in the axes' unit
    angle: float  # the usual one between pulses; negative if the sensor spins clockwise
    returns: int  # records of a pulse
    guesses: list[Guess]  # the likeliest first


class _Pairs(NamedTuple):
    """Of points on one ring."""

    rows: tuple[Ints | Values, Ints | Values]
    here: Singles
    following: Singles
    share: float  # of the points tried, that have a partner


def find_steps(
    records: Records, components: list[Component], roles: Roles, labels: Labels, order: Values | None
) -> Steps | None:
    """`order` lists the records laser by laser, unless they come so, and `labels` are in that order."""
    pairs_at = partial(_pairs, records, roles, labels, order)
    pairs, lag = pairs_at(1), 1
    if pairs.share < 1 / 4:  # second returns that are holes
        pairs, lag = pairs_at(2), 2
    rows, here, following, _ = pairs

    others = [each for each in components if each.varies and each not in roles.axes]
    field, step = _range_steps(records, others, rows, (lengths_of(here), lengths_of(following)))
    turned = _turned(here, following)
    moves = turned[abs(turned) > 2 * math.tau / MOST_STEPS]  # the returns of one pulse do not count
    if not (step and len(moves)):
        return None
    angle = _even_angle(moves) or _uneven_angle(moves, pairs_at(_LONG_LAG))
    if not angle or abs(angle) * FEWEST_STEPS > math.tau:
        return None
    nearness = 1 / np.maximum(lengths_of(following[:2]), step) - 1 / np.maximum(lengths_of(here[:2]), step)
    guesses = _guesses(-turned if angle < 0 else turned, abs(angle), nearness)
    return Steps(field, step, angle, lag * round(len(turned) / len(moves)), guesses)


def _pairs(records: Records, roles: Roles, labels: Labels, order: Values | None, lag: int) -> _Pairs:
    places = scattered(len(records) - lag, _PAIRS)
    places = places[labels[places] == labels[places + lag]]
    rows = (places, places + lag) if order is None else (order[places], order[places + lag])
    here, following = (points_of(records.take(each), roles.axes) for each in rows)
    seen = here.any(axis=0)
    paired = np.flatnonzero(seen & following.any(axis=0))
    share = len(paired) / max(np.count_nonzero(seen), 1)
    return _Pairs((rows[0][paired], rows[1][paired]), here[:, paired], following[:, paired], share)


def _range_steps(
    records: Records, components: list[Component], rows: tuple[Ints | Values, ...], distances: tuple[Floats, Floats]
) -> tuple[RangeField | None, float]:
    """The field that holds the range, if one does, and the step in the axes' unit, or 0."""
    few, of_points = scattered(len(rows[0]), 64), _lattice(*distances)
    for component in (each for each in components if each.type[1:] not in _TOO_NARROW and len(few)):
        field = component.view(records)
        ratios = distances[0][few] / np.maximum(values_of(field[rows[0][few]]), 2.0**-30)
        unit = median(ratios)
        step = _lattice(*(values_of(field[each]) for each in rows)) if mostly(abs(ratios - unit) < unit / 16) else 0
        if _is_step(step * unit) and (length := _length_of(step * unit, of_points)):
            return RangeField(component, step), length
    return None, of_points


def _lattice(values: Floats, following: Floats) -> float:
    """The round number of which the changes are multiples, or 0. One laser's offsets hardly change them."""
    gaps = abs(following - values)
    gaps = np.sort(gaps[gaps > FLOAT_NOISE * values])
    if len(gaps) < 16:
        return 0.0
    least = median(gaps[gaps < 1.25 * gaps[len(gaps) // 128]])
    for step in (_round_number(least / parts) for parts in range(1, 5)):  # the least may be several steps
        near = gaps[gaps < 256 * step] / step
        if _is_step(step) and 4 * len(near) > len(gaps) and mostly(abs(off_whole(near)) < 1 / 16):
            return step
    return 0.0


def _is_step(step: float) -> bool:
    return 2.0**-24 < step < 2.0**10


def _length_of(rough: float, of_points: float) -> float:
    """Of a field's step, which the lasers' offsets blur; or 0 if it is no whole part of the points' own step."""
    if not of_points:
        return _round_number(rough)
    parts = round(of_points / rough)
    return of_points / parts if abs(parts * rough - of_points) < of_points / 16 else 0.0


def _round_number(value: float) -> float:
    """The nearest of two digits, or a power of two."""
    return min(float(f"{value:.1e}"), math.ldexp(1, math.frexp(value * 0.75)[1]), key=lambda each: abs(each - value))


def _turned(here: Singles, following: Singles) -> Floats:
    """The tangents of the angles between them, as angles where those are small."""
    (x, y, _), (next_x, next_y, _) = here.astype(np.float64), following.astype(np.float64)
    tangents = np.clip((x * next_y - y * next_x) / np.maximum(x * next_x + y * next_y, 2.0**-60), -1, 1)
    square = tangents * tangents
    return tangents * (1 - square * (1 / 3 - square / 5))


def _even_angle(moves: Floats) -> float:
    """The usual one, with its sign; or 0 if they differ too much."""
    middle = median(moves)
    return middle if 2 * np.count_nonzero(abs(moves - middle) <= 0.75 * abs(middle)) > len(moves) else 0.0


def _uneven_angle(moves: Floats, distant: _Pairs) -> float:
    """One of the least, with the sign of the turn between distant records; or 0 if those turn either way."""
    turned = _turned(distant.here, distant.following)
    sign = math.copysign(1, median(turned))
    return sign * float(np.sort(abs(moves))[len(moves) // 8]) if mostly(turned * sign > 0) else 0.0


def _guesses(turned: Floats, usual: float, nearness: Floats) -> list[Guess]:
    """Where the range leaps, a laser that sits beside the axis seems to turn."""
    steps = turned[abs(turned - usual) < usual / 4] * (HUNDREDTHS_OF_A_DEGREE / math.tau)
    in_hundredths = 2 * np.count_nonzero(abs(off_whole(steps)) < 1 / 16) > len(steps)
    turns = [HUNDREDTHS_OF_A_DEGREE] if in_hundredths else [round(math.tau / usual), HUNDREDTHS_OF_A_DEGREE]
    leaps = (abs(nearness) > np.sort(abs(nearness))[len(nearness) * 15 // 16]) & (abs(turned) > usual / 64)
    sideways = median((turned[leaps] - usual) / nearness[leaps])
    guesses = [Guess(turn, offset) for turn in turns for offset in (None, sideways)]
    return guesses if in_hundredths else [*guesses, Guess(MOST_STEPS, None)]
