"""Finds a spinning sensor's steps of range and azimuth, and its lasers' calibration, from the points alone."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pcgc.arrays import Floats, Ints, Records
from pcgc.codec.scan.analysis import calibration
from pcgc.codec.scan.analysis.components import Component, Roles
from pcgc.codec.scan.analysis.file_order import FileOrder
from pcgc.codec.scan.analysis.lasers import laser_labels
from pcgc.codec.scan.analysis.order import order_of_tracks
from pcgc.codec.scan.analysis.points import (
    Singles,
    angles_of,
    lengths_of,
    median,
    mostly,
    off_whole,
    padded,
    points_of,
    values_of,
)
from pcgc.codec.scan.analysis.rotations import HUNDREDTHS_OF_A_DEGREE
from pcgc.codec.scan.analysis.sampling import scattered
from pcgc.codec.scan.analysis.tracks import Scan, ranks_by_elevation
from pcgc.codec.scan.predictors import rays
from pcgc.codec.scan.predictors.rings import MOST_STEPS
from pcgc.codec.scan.predictors.sweep import FEWEST_STEPS
from pcgc.codec.scan.workspace import workspace
from pcgc.codec.scan.writer import Values

_EACH, _QUICK_EACH = 256, 48  # points of a laser, to which it is fitted
_PAIRS = 1024  # of records that follow each other, which show the steps
_FEWEST_EACH = 24  # points of a laser on average; fewer would not pay for its calibration
_PASSES, _PLAIN_PASSES = 4, 2
_ROUNDING = 2.0**-18  # of a range: well above what float32 leaves


class RangeField(NamedTuple):
    component: Component
    step: float  # in its own unit


@dataclass
class Cones:
    """The records and all columns are in coded order."""

    records: Records
    order: FileOrder | None
    field: RangeField | None
    step: float
    turn: int
    usual: int  # azimuth steps between records
    mirror: int
    lasers: Floats  # (L, terms)
    labels: Values
    ranges: Values
    azimuths: Values
    skipped: Values


class _Rotation(NamedTuple):
    turn: int
    sideways: float  # a first guess at the lasers' offset


def find_cones(records: Records, components: list[Component], roles: Roles, width: int, *, quick: bool) -> Cones | None:
    scan = Scan(records, components, roles, None)
    if (labels := laser_labels(scan, width)) is None:
        return None
    order = None
    if np.count_nonzero(labels[1:] != labels[:-1]) > 2 * int(labels.max()):
        labels = ranks_by_elevation(scan, None, labels).take(labels)
        order = order_of_tracks(labels, (roles.time,) if roles.time else ())
        labels = labels.take(order.numbers)
    in_file = np.arange(len(records)) if order is None else order.numbers

    # The steps, from a sample of points and the ones after them.
    rows = scattered(len(records) - 1, _PAIRS)
    here, following = (points_of(records.take(in_file[rows + lag]), roles.axes) for lag in range(2))
    paired = here.any(axis=0) & following.any(axis=0)
    paired[: len(rows)] &= labels[rows] == labels[rows + 1]
    others = [each for each in components if each.varies and each not in roles.axes]
    rows = rows[paired[: len(rows)]]
    distances = (lengths_of(here)[paired], lengths_of(following)[paired])
    field, step = _range_steps(records, others, (in_file[rows], in_file[rows + 1]), distances)
    turned = _turned(here, following)[paired]
    usual_angle = _usual_angle(turned)
    if not (step and usual_angle):
        return None
    nearness = 1 / np.maximum(lengths_of(following[:2])[paired], step) - 1 / np.maximum(
        lengths_of(here[:2])[paired], step
    )
    mirror = int(usual_angle < 0)
    rotations = _rotations(-turned if mirror else turned, abs(usual_angle), nearness)

    # The lasers, from equally many points of each.
    records = records if order is None else records.take(order.numbers)
    points = points_of(records, roles.axes)
    if mirror:
        np.negative(points[1], out=points[1])
    given = None if field is None else _whole_ranges(field.component.view(records), field.step)
    labels, rows = _sample_of_lasers(labels, points, _QUICK_EACH if quick else _EACH)
    if len(rows) * _FEWEST_EACH > len(records):
        return None
    sample = _Sample(points.take(rows.ravel(), axis=1), None if given is None else given[rows.ravel()], len(rows), step)
    if not (found := sample.best_fit(rotations)):
        return None
    turn, lasers = found
    usual = max(round(abs(usual_angle) * turn / math.tau), 1)

    ranges, azimuths = _located(points, labels, lasers, step, turn)
    ranges, azimuths, skipped = ranges[: len(records)], azimuths[: len(records)], np.empty(len(records), np.int32)
    if given is not None:
        np.copyto(ranges, given, where=ranges != calibration.HOLE)
    calibration.follow_rings(ranges, azimuths, turn, usual, skipped)
    terms = lasers[:, : rays.PLAIN_TERMS] if sample.is_plain else lasers
    return Cones(
        records, order, field, step, turn, usual, mirror, terms, labels[: len(records)], ranges, azimuths, skipped
    )


def _range_steps(
    records: Records, components: list[Component], rows: tuple[Ints, Ints], distances: tuple[Floats, Floats]
) -> tuple[RangeField | None, float]:
    """The field that holds the range, if one does, and the step in the axes' unit, or 0."""
    few = scattered(len(rows[0]), 64)
    for component in (each for each in components if each.size > 1 and len(few)):
        field = component.view(records)
        ratios = distances[0][few] / np.maximum(values_of(field[rows[0][few]]), 2.0**-30)
        unit = median(ratios)
        step = _lattice(*(values_of(field[each]) for each in rows)) if mostly(abs(ratios - unit) < unit / 16) else 0
        if _is_step(step * unit):
            return RangeField(component, step), _round_number(step * unit)
    return None, _lattice(*distances)


def _lattice(values: Floats, following: Floats) -> float:
    """The round number of which the changes are multiples, or 0. One laser's offsets hardly change them."""
    gaps = abs(following - values)
    gaps = np.sort(gaps[gaps > _ROUNDING * values])
    if len(gaps) < 16:
        return 0.0
    step = _round_number(median(gaps[gaps < 1.5 * gaps[len(gaps) // 128]]))
    near = gaps[gaps < 64 * step] / step
    is_lattice = 4 * len(near) > len(gaps) and mostly(abs(off_whole(near)) < 1 / 16)
    return step if is_lattice and _is_step(step) else 0.0


def _is_step(step: float) -> bool:
    return 2.0**-24 < step < 2.0**10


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


def _rotations(turned: Floats, usual: float, nearness: Floats) -> list[_Rotation]:
    """The likeliest first. Where the range leaps, a laser that sits beside the axis seems to turn."""
    steps = turned[abs(turned - usual) < usual / 4] * (HUNDREDTHS_OF_A_DEGREE / math.tau)
    in_hundredths = 2 * np.count_nonzero(abs(off_whole(steps)) < 1 / 16) > len(steps)
    turns = [HUNDREDTHS_OF_A_DEGREE] if in_hundredths else [round(math.tau / usual), MOST_STEPS]
    leaps = (abs(nearness) > np.sort(abs(nearness))[len(nearness) * 15 // 16]) & (abs(turned) > usual / 64)
    sideways = median((turned[leaps] - usual) / nearness[leaps])
    return [_Rotation(turns[0], 0.0), _Rotation(turns[0], sideways), *(_Rotation(turn, 0.0) for turn in turns[1:])]


def _whole_ranges(field: Floats, step: float) -> Values:
    if field.dtype.kind != "f" and step >= 1:
        return np.maximum((field // int(step)).astype(np.int32), 0)
    return np.rint(np.clip(values_of(field) / step, 0, 2**30)).astype(np.int32)


def _sample_of_lasers(labels: np.ndarray, points: Singles, most: int) -> tuple[Values, Ints]:
    """The labels of those lasers that saw something, from 0 and in whole vectors; and (L, K) rows of their points."""
    seen = np.flatnonzero(points.any(axis=0))
    by_laser = seen.take(np.argsort(labels.take(seen), kind="stable"))
    counts = np.bincount(labels.take(seen), minlength=256)
    numbers = np.zeros(points.shape[1], np.int32)
    np.maximum(np.cumsum(counts > 0, dtype=np.int32) - 1, 0).take(labels, out=numbers[: len(labels)])
    counts = counts[counts > 0]
    each = padded(min(most, int(counts.max())))
    return numbers, by_laser[(np.cumsum(counts) - counts)[:, None] + np.arange(each) * counts[:, None] // each]


def _located(points: Singles, labels: Values, lasers: Floats, step: float, turn: int) -> tuple[Values, Values]:
    ranges, azimuths = np.empty((2, len(labels)), np.int32)
    terms = np.where(abs(lasers) < 2.0**-40, 0, lasers).astype(np.float32)
    calibration.locate(points, labels, terms, step, turn, ranges, azimuths)
    return ranges, azimuths


class _Sample:
    """Equally many points of each laser in turn."""

    def __init__(self, points: Singles, given: Values | None, lasers: int, step: float) -> None:
        self._points, self._given, self._step = points, given, step
        self._labels = np.repeat(np.arange(lasers, dtype=np.int32), points.shape[1] // lasers)
        self._distances = lengths_of(points)
        self._whole = (np.rint(self._distances / step) if given is None else given) * step
        self.is_plain = mostly(abs(self._distances - self._whole) < self._distances * _ROUNDING / 8)
        by_laser = self._distances.reshape(lasers, -1)
        self._farthest = by_laser.argmax(axis=1) + np.arange(lasers) * by_laser.shape[1]

    def best_fit(self, rotations: list[_Rotation]) -> tuple[int, Floats] | None:
        """The first under which most points lie on their rays; or else the last under which they lie on their cones."""
        found = None
        for rotation in rotations:
            if not (rotation.sideways and self.is_plain):
                lasers, (on_cones, on_rays) = self._fit(rotation)
                found = (rotation.turn, lasers) if on_cones > 3 / 4 else found
                if on_rays > 3 / 4:
                    break
        return found

    def _fit(self, rotation: _Rotation) -> tuple[Floats, Floats]:
        lasers, inliers = self._through_farthest(rotation), np.zeros(2, np.int64)
        memory = workspace("arena", 4096 + 32 * len(self._labels))
        for _ in range(_PLAIN_PASSES if self.is_plain else _PASSES):
            ranges, azimuths = _located(self._points, self._labels, lasers, self._step, rotation.turn)
            ranges, sensor = ranges if self._given is None else self._given, (self._step, rotation.turn)
            calibration.calibrate(memory, self._points, ranges, azimuths, lasers, *sensor, not self.is_plain, inliers)
        return lasers, inliers / len(self._labels)

    def _through_farthest(self, rotation: _Rotation) -> Floats:
        """The offsets matter least to those points."""
        rows, unit = self._farthest, math.tau / rotation.turn
        points, distances = self._points[:, rows], self._distances[rows]
        horizontal, beyond = lengths_of(points[:2]), 0 if self.is_plain else distances - self._whole[rows]
        angles = angles_of(*self._points[:2, np.resize(rows, padded(len(rows)))])[: len(rows)]
        lasers = np.empty((len(rows), rays.ALL_TERMS))
        lasers[:, rays.COSINE], lasers[:, rays.SINE] = horizontal / distances, points[2] / distances
        lasers[:, rays.PHASE] = (
            off_whole((angles - rotation.sideways / np.maximum(horizontal, self._step)) / unit) * unit
        )
        lasers[:, rays.FORWARD], lasers[:, rays.UPWARD] = (
            lasers[:, term] * beyond for term in (rays.COSINE, rays.SINE)
        )
        lasers[:, rays.SIDEWAYS] = rotation.sideways
        return lasers
