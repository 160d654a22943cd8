"""Finds a spinning sensor's steps of range and of azimuth, from records that follow each other on a ring."""

import math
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
_TOO_NARROW = ("u1", "i1", "f2")  # for a range
FLOAT_NOISE = 2.0**-18  # of a range: well above what float32 leaves


class RangeField(NamedTuple):
    component: Component
    step: float  # in its own unit


class Guess(NamedTuple):
    turn: int  # azimuth steps
    sideways: float  # the lasers' offset


class Steps(NamedTuple):
    field: RangeField | None  # that holds the range
    range: float  # in the axes' unit
    angle: float  # the usual one between records; negative if the sensor spins clockwise
    guesses: list[Guess]  # the likeliest first


def find_steps(
    records: Records, components: list[Component], roles: Roles, labels: Labels, order: Ints | Values
) -> Steps | None:
    """`order` lists the records laser by laser, and `labels` are in that order."""
    places = scattered(len(records) - 1, _PAIRS)
    places = places[labels[places] == labels[places + 1]]
    here, following = (points_of(records.take(order[places + lag]), roles.axes) for lag in range(2))
    paired = np.flatnonzero(here.any(axis=0) & following.any(axis=0))
    here, following, places = here[:, paired], following[:, paired], places[paired]

    others = [each for each in components if each.varies and each not in roles.axes]
    rows, distances = (order[places], order[places + 1]), (lengths_of(here), lengths_of(following))
    field, step = _range_steps(records, others, rows, distances)
    turned = _turned(here, following)
    if not (step and (angle := _usual_angle(turned))):
        return None
    nearness = 1 / np.maximum(lengths_of(following[:2]), step) - 1 / np.maximum(lengths_of(here[:2]), step)
    return Steps(field, step, angle, _guesses(-turned if angle < 0 else turned, abs(angle), nearness))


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


def _usual_angle(turned: Floats) -> float:
    """With its sign; or 0 if the records do not turn evenly. The returns of one pulse do not count."""
    turned = turned[abs(turned) > 2 * math.tau / MOST_STEPS]
    middle = median(turned)
    is_even = 2 * np.count_nonzero(abs(turned - middle) <= 0.75 * abs(middle)) > len(turned)
    if not is_even or abs(middle) * FEWEST_STEPS > math.tau:
        return 0.0
    return middle


def _guesses(turned: Floats, usual: float, nearness: Floats) -> list[Guess]:
    """Where the range leaps, a laser that sits beside the axis seems to turn."""
    steps = turned[abs(turned - usual) < usual / 4] * (HUNDREDTHS_OF_A_DEGREE / math.tau)
    in_hundredths = 2 * np.count_nonzero(abs(off_whole(steps)) < 1 / 16) > len(steps)
    turns = [HUNDREDTHS_OF_A_DEGREE] if in_hundredths else [round(math.tau / usual), MOST_STEPS]
    leaps = (abs(nearness) > np.sort(abs(nearness))[len(nearness) * 15 // 16]) & (abs(turned) > usual / 64)
    sideways = median((turned[leaps] - usual) / nearness[leaps])
    return [Guess(turns[0], 0.0), Guess(turns[0], sideways), *(Guess(turn, 0.0) for turn in turns[1:])]
