"""Finds the calibration of a spinning sensor's lasers, and so each point's whole range and azimuth."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcgc.arrays import Floats, Ints, Records
from pcgc.codec.scan.analysis.components import Roles
from pcgc.codec.scan.analysis.mapping import padded
from pcgc.codec.scan.analysis.order.passes import MOST_TRACKS, look_up
from pcgc.codec.scan.analysis.order.tracks import Labels, group_by_label
from pcgc.codec.scan.analysis.rays import calibration
from pcgc.codec.scan.analysis.rays.points import (
    Singles,
    angles_of,
    lengths_of,
    mostly,
    off_whole,
    points_of,
    values_of,
)
from pcgc.codec.scan.analysis.rays.steps import FLOAT_NOISE, Guess, RangeField, Steps
from pcgc.codec.scan.predictors import rays
from pcgc.codec.scan.predictors.rings import MOST_STEPS
from pcgc.codec.scan.workspace import workspace
from pcgc.codec.scan.writer import Values

_EACH, _QUICK_EACH = 256, 48  # points of a laser, to which it is fitted
_FEWEST_EACH = 24  # points of a laser on average; fewer would not pay for its calibration
_PASSES, _PLAIN_PASSES = 4, 2
_HOPELESS, _MOST, _NEARLY_ALL = 1 / 4, 3 / 4, 63 / 64  # shares of the points


@dataclass
class Cones:
    """The columns are in coded order."""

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


def find_cones(records: Records, roles: Roles, labels: Labels, steps: Steps, *, quick: bool) -> Cones | None:
    """The records and their labels come laser by laser."""
    points, field, step, count = points_of(records, roles.axes), steps.field, steps.range, len(records)
    if mirror := int(steps.angle < 0):
        np.negative(points[1], out=points[1])
    given = _whole_ranges(field.component.view(records), field.step) if field else None
    numbers, rows = _sample_of_lasers(labels, points, _QUICK_EACH if quick else _EACH)
    if len(rows) * _FEWEST_EACH > count:
        return None
    sample = _Sample(points.take(rows.ravel(), axis=1), None if given is None else given[rows.ravel()], len(rows), step)
    if not (found := sample.best_fit(steps.guesses)):
        return None

    turn, lasers = found
    usual = max(round(abs(steps.angle) * turn / math.tau), 1)
    ranges, azimuths = (column[:count] for column in _located(points, numbers, lasers, step, turn))
    if given is not None:
        np.copyto(ranges, given, where=ranges != calibration.HOLE)
    skipped = np.empty(count, np.int32)
    calibration.unwrap_azimuths(ranges, azimuths, turn, usual, steps.returns, skipped)
    terms = lasers[:, : rays.PLAIN_TERMS] if sample.is_plain else lasers
    return Cones(field, step, turn, usual, mirror, terms, numbers[:count], ranges, azimuths, skipped)


def _whole_ranges(field: NDArray[Any], step: float) -> Values:
    if field.dtype.kind != "f" and step >= 1:
        ranges = (field if step == 1 else np.ascontiguousarray(field) // int(step)).astype(np.int32)
        return np.maximum(ranges, 0, out=ranges)
    return np.rint(np.clip(values_of(field) / step, 0, 2**30)).astype(np.int32)


def _sample_of_lasers(labels: Labels, points: Singles, most: int) -> tuple[Values, Ints]:
    """The labels of those lasers that saw something, from 0 and in whole vectors; and (L, K) rows of their points."""
    seen = np.flatnonzero((points != 0).any(axis=0))  # numpy is slow to take floats for truths
    of_seen = labels.take(seen)
    if (of_seen[1:] < of_seen[:-1]).any():
        order = group_by_label(of_seen)
        seen, of_seen = seen.take(order.numbers), order.labels
    counts = np.diff(np.searchsorted(of_seen, np.arange(MOST_TRACKS, dtype=np.uint8)), append=len(seen))
    numbers = np.zeros(points.shape[1], np.int32)
    look_up(np.maximum(np.cumsum(counts > 0, dtype=np.int32) - 1, 0), labels, numbers)
    counts = counts[counts > 0]
    each = padded(min(most, int(counts.max())))
    return numbers, seen[(np.cumsum(counts) - counts)[:, None] + np.arange(each) * counts[:, None] // each]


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
        self.is_plain = mostly(abs(self._distances - self._whole) < self._distances * FLOAT_NOISE / 8)
        by_laser = self._distances.reshape(lasers, -1)
        self._farthest = by_laser.argmax(axis=1) + np.arange(lasers) * by_laser.shape[1]

    def best_fit(self, guesses: list[Guess]) -> tuple[int, Floats] | None:
        """The best, if it puts most points on their rays; or else the last that puts them on their cones."""
        found, most = None, _MOST
        for guess in guesses:
            is_worth_it = most == _MOST if guess.turn == MOST_STEPS else most < _NEARLY_ALL
            if is_worth_it and (guess.sideways is None or not self.is_plain):
                lasers, (on_cones, on_rays) = self._fit(guess, may_give_up=guess is not guesses[-1])
                if on_rays > most or (most == _MOST and on_cones > _MOST):
                    found, most = (guess.turn, lasers), max(on_rays, most)
        return found

    def _fit(self, guess: Guess, *, may_give_up: bool) -> tuple[Floats, Floats]:
        lasers, inliers = self._through_farthest(guess), np.zeros(2, np.int64)
        if guess.sideways is not None:
            self._track_phases(lasers, guess.turn)
        memory = workspace("arena", 4096 + 32 * len(self._labels))
        for number in range(_PLAIN_PASSES if self.is_plain else _PASSES):
            ranges, azimuths = _located(self._points, self._labels, lasers, self._step, guess.turn)
            ranges, sensor = ranges if self._given is None else self._given, (self._step, guess.turn)
            offsets, rough = not self.is_plain, not (self.is_plain or number)
            calibration.calibrate(memory, self._points, ranges, azimuths, lasers, *sensor, offsets, rough, inliers)
            if may_give_up and number and inliers[1] < _HOPELESS * len(self._labels):
                break
        return lasers, inliers / len(self._labels)

    def _track_phases(self, lasers: Floats, turn: int) -> None:
        nearness = 1 / np.maximum(lengths_of(self._points[:2]), self._step)
        order = np.lexsort((nearness, self._labels))
        xs, ys = self._points[:2].take(order, axis=1)
        calibration.track_phases(xs, ys, angles_of(xs, ys), nearness[order], turn, lasers)

    def _through_farthest(self, guess: Guess) -> Floats:
        """The offsets matter least to those points."""
        rows, unit, sideways = self._farthest, math.tau / guess.turn, guess.sideways or 0.0
        points, distances = self._points[:, rows], self._distances[rows]
        horizontal, beyond = lengths_of(points[:2]), 0 if self.is_plain else distances - self._whole[rows]
        angles = angles_of(*self._points[:2, np.resize(rows, padded(len(rows)))])[: len(rows)]
        lasers = np.empty((len(rows), rays.ALL_TERMS))
        lasers[:, rays.COSINE], lasers[:, rays.SINE] = horizontal / distances, points[2] / distances
        lasers[:, rays.PHASE] = off_whole((angles - sideways / np.maximum(horizontal, self._step)) / unit) * unit
        lasers[:, rays.FORWARD], lasers[:, rays.UPWARD] = (
            lasers[:, term] * beyond for term in (rays.COSINE, rays.SINE)
        )
        lasers[:, rays.SIDEWAYS] = sideways
        return lasers
