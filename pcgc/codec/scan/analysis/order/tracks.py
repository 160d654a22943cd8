"""Finds interleaved scanners, channels or lasers, and labels each record with its track."""

import math
from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcgc.arrays import Floats, Ints, Records
from pcgc.codec.scan.analysis.components import Component, Roles
from pcgc.codec.scan.analysis.order import passes
from pcgc.codec.scan.analysis.order.passes import MOST_TRACKS, WARM_UP
from pcgc.codec.scan.analysis.sampling import blocks_of, scattered
from pcgc.codec.scan.workspace import workspace
from pcgc.codec.scan.writer import Values

Labels = NDArray[np.uint8]
Selection = Ints | Values | slice  # of a chunk's records

_BLOCK = 2 * WARM_UP
_SAMPLE, _GRID_SAMPLE = 2048, 128
_GRID_STEPS = 4096  # from the middle of a cloud of floats to its usual point: about a millimetre each, in a sweep
_LARGEST, _FARTHEST = 1e30, 2.0**29
_MOST_FIELDS = 32
_TRACK_COUNTS = (2, 4, 16, 64)
_LEAST_GAP = 0.0015  # radians: less than lasers lie apart, and more than one scatters
_FEWEST_LASERS = 4  # a field of fewer values tells the returns apart, not the lasers
_STEEPEST = 100.0
_FIELD_GAIN = 0.75  # bits: a field that is the label then costs nothing itself
_CROSSINGS = 0.5  # bits that are lost where followed tracks are mistaken for each other
_LUCK = 3.0  # bits by which the nearest of many records beats any track
_DOUBLING = 0.125  # bits, for twice as many tracks, since spare ones gain a little by chance
_LONGEST_STAY = 8  # records on one track, on average
_SMALL_ARENA = 1 << 14


class Apex(NamedTuple):
    """Where a sensor's rays begin, which turns with it."""

    forward: float
    upward: float


ORIGIN = Apex(0.0, 0.0)


class TrackCues:
    """What tells tracks apart, in the file's order."""

    def __init__(self, records: Records, components: list[Component], roles: Roles, unrounded: Floats | None) -> None:
        # A coarse grid blurs the lasers' elevations.
        self.axes = [axis.view(records) for axis in roles.axes] if unrounded is None else list(unrounded.T)
        self.count = len(records)
        self.return_numbers = roles.returns[0].view(records) if roles.returns else None
        taken = (*roles.axes, *roles.returns, roles.time)
        # Classes differ in height, but the predictors know that from the returns.
        others = (each for each in components if each.varies and each not in taken and each.name != "classification")
        self.fields = [each.view(records) for each in islice(others, _MOST_FIELDS)]
        self._grid = self._grid_for_floats() if any(axis.dtype.kind == "f" for axis in self.axes) else None

    def _grid_for_floats(self) -> tuple[Floats, float]:
        """Its centre, and its steps in a unit."""
        sample = self.coordinates(scattered(self.count, _GRID_SAMPLE))
        with np.errstate(invalid="ignore"):  # a NaN may be a signalling one
            sample = sample[:, (abs(sample) < _LARGEST).all(axis=0) & sample.any(axis=0)]
        if not sample.size:
            return np.zeros(3), 1.0
        centre = np.sort(sample, axis=1)[:, sample.shape[1] // 2]
        reach = np.sort(abs(sample - centre[:, None]).max(axis=0))[sample.shape[1] // 2]
        return centre, _GRID_STEPS / max(float(reach), 1 / _LARGEST)

    def coordinates(self, selection: Selection) -> Floats:
        """(3, N)."""
        with np.errstate(invalid="ignore"):
            return np.stack([axis[selection] for axis in self.axes], dtype=np.float64)

    def points(self, selection: Selection) -> Values:
        """(N, 3), in whole numbers."""
        if self._grid is None:
            return np.stack([axis[selection] for axis in self.axes], axis=1, dtype=np.int32, casting="unsafe")
        centre, steps = self._grid
        with np.errstate(all="ignore"):
            return _whole((self.coordinates(selection) - centre[:, None]) * steps).T.copy()


def _whole(values: NDArray[Any]) -> Values:
    """Processors differ in what they make of a float that no integer can hold."""
    with np.errstate(invalid="ignore"):
        held: Values = np.where(abs(values.astype(np.float64)) < _FARTHEST, values, 0).astype(np.int32)
    return held


class _Choice(NamedTuple):
    bits: float  # for each record of the sample
    tracks: int
    all_labels: Callable[[], Labels]


def labels_of(cues: TrackCues, numbers: Values | None, blocks: int, least_gain: float) -> Labels | None:
    """For the records in the order of `numbers`, if their steps are so many bits shorter along tracks."""
    whole = slice(None) if numbers is None else numbers
    if cues.count < _BLOCK:  # too few to measure steps, but lasers show by their elevations
        lasers = _lasers(cues, whole)
        return lasers.labels if lasers else None
    places = blocks_of(cues.count, blocks, _BLOCK)
    sample = places if numbers is None else numbers[places]
    points, by_period = cues.points(sample), np.zeros(MOST_TRACKS + 1, np.int64)
    measured = passes.costs_of_periods(points, _BLOCK, by_period)
    if (most_gain := int(by_period[1] - by_period[0]) / measured) < least_gain:
        return None

    def choice(labels: NDArray[np.integer[Any]], all_labels: Callable[[], Labels], bias: float = 0) -> _Choice:
        """A label that is out of turn must be spelt out."""
        labels = labels.astype(np.uint8)
        steps = passes.cost_of_steps(workspace("arena", _SMALL_ARENA), points, labels, _BLOCK)
        tracks = int(np.count_nonzero(np.bincount(labels)))
        for_labels = (_surprises(labels) + _DOUBLING) * tracks.bit_length()
        return _Choice(steps / (len(places) // _BLOCK * (_BLOCK - WARM_UP)) + for_labels + bias, tracks, all_labels)

    choices = [
        choice(values, partial(from_field, field, whole), -_FIELD_GAIN)
        for field in cues.fields
        if _alternate(values := field[sample]) and np.ptp(values := _whole(values)) < MOST_TRACKS
    ]
    if lasers := _lasers(cues, sample):
        # The spinning predictor needs them apart, whatever their steps. A field may tell them better.
        of_lasers = choice(lasers.labels, partial(by_elevation, cues, whole, lasers.bounds))
        choices = [of_lasers, *(each for each in choices if each.tracks >= _FEWEST_LASERS)]
        return min(choices, key=lambda each: each.bits).all_labels()

    if (period := 1 + int(np.argmin(by_period[1:]))) > 1:
        choices.append(choice(places % period, partial(_from_period, period, cues.count)))
    for tracks in _TRACK_COUNTS if most_gain > least_gain + _LUCK else ():
        choices.append(choice(_followed(cues, sample, tracks), partial(_followed, cues, whole, tracks), _CROSSINGS))
    best = min(choices, key=lambda each: each.bits, default=None)
    return best.all_labels() if best and best.bits + least_gain < choice(places * 0, best.all_labels).bits else None


def _alternate(labels: NDArray[np.integer[Any]]) -> bool:
    return bool(np.count_nonzero(labels[1:] != labels[:-1]) * _LONGEST_STAY > len(labels))


def from_field(field: NDArray[Any], selection: Selection) -> Labels:
    values = field[selection]
    return (_whole(values) if values.dtype.kind == "f" else values).astype(np.uint8)


def _from_period(period: int, count: int) -> Labels:
    return np.tile(np.arange(period).astype(np.uint8), -(-count // period))[:count]


def slopes_of(cues: TrackCues, selection: Selection, apex: Apex = ORIGIN) -> Floats:
    """Of the rays from near the origin, where a sensor's own sweeps have it. A row that is no point has NaN."""
    with np.errstate(all="ignore"):
        x, y, z = cues.coordinates(selection)
        horizontal = np.sqrt(x * x + y * y)
        if apex != ORIGIN:
            horizontal, z = np.where(horizontal > 0, horizontal - apex.forward, np.nan), z - apex.upward
        return np.clip(z / horizontal, -_STEEPEST, _STEEPEST)


class _Lasers(NamedTuple):
    bounds: Floats
    labels: Labels  # of the sample


def _lasers(cues: TrackCues, sample: Selection) -> _Lasers | None:
    """If their elevations lie apart, and they take turns."""
    if (bounds := _elevation_bounds(cues, sample)) is None:
        return None
    labels = by_elevation(cues, sample, bounds)
    return _Lasers(bounds, labels) if _alternate(labels) else None


def _elevation_bounds(cues: TrackCues, sample: Selection) -> Floats | None:
    """The slopes between lasers, if gaps fill most of the view. Holes have none, but then there is a period."""
    slopes = np.sort(slopes_of(cues, sample))
    if np.isnan(slopes[-1]):
        return None
    middle = slopes[len(slopes) // 8 : -len(slopes) // 8]
    wide = np.diff(middle)
    wide = wide[wide > _LEAST_GAP]
    if not 2 <= len(wide) <= len(middle) // 8 or 3 * math.fsum(wide.tolist()) < 2 * (middle[-1] - middle[0]):
        return None
    gaps = np.flatnonzero(np.diff(slopes) > _LEAST_GAP)
    return (slopes[gaps] + slopes[gaps + 1]) / 2 if len(gaps) < MOST_TRACKS else None


def by_elevation(cues: TrackCues, selection: Selection, bounds: Floats, apex: Apex = ORIGIN) -> Labels:
    return np.searchsorted(bounds, slopes_of(cues, selection, apex)).astype(np.uint8)


def _followed(cues: TrackCues, selection: Selection, tracks: int) -> Labels:
    points = cues.points(selection)
    labels = np.empty(len(points), np.uint8)
    later = (
        np.zeros_like(labels) if cues.return_numbers is None else (cues.return_numbers[selection] > 1).view(np.uint8)
    )
    passes.follow_tracks(workspace("arena", _SMALL_ARENA), points, later, tracks, labels)
    return labels


def _surprises(labels: Labels) -> float:
    """The share of labels that do not follow the one before as they did the last time."""
    by_label = np.argsort(labels[:-1], kind="stable")
    following = labels[1:][by_label]
    return int(np.count_nonzero(following[1:] != following[:-1])) / len(labels)


def ranked_by_elevation(cues: TrackCues, numbers: Values | None, labels: Labels) -> Labels:
    """Each label's rank, by the middle of its slopes. Those that a sample misses come last."""
    places = scattered(len(labels), _SAMPLE)
    slopes = slopes_of(cues, places if numbers is None else numbers[places])
    sample, slopes = labels[places][~np.isnan(slopes)], slopes[~np.isnan(slopes)]
    counts, middles = np.bincount(sample, minlength=MOST_TRACKS), np.full(MOST_TRACKS, np.inf)
    middles[counts > 0] = slopes[np.lexsort((slopes, sample))][(np.cumsum(counts) - (counts + 1) // 2)[counts > 0]]
    ranks = np.argsort(np.argsort(middles, kind="stable"), kind="stable").astype(np.uint8)
    return np.frombuffer(labels.tobytes().translate(ranks.tobytes()), np.uint8)


class Groups(NamedTuple):
    """The records label by label, and else in their order."""

    numbers: Values
    places: Values  # the inverse of `numbers`
    labels: Labels  # which now rise


def group_by_label(labels: Labels) -> Groups:
    count, period = len(labels), len(set(labels[:MOST_TRACKS].tobytes()))
    if not count % period and np.array_equal(labels[period:], labels[:-period]):  # a transposition is quicker
        by_label, firings = np.argsort(labels[:period]).astype(np.int32), np.arange(count // period, dtype=np.int32)
        numbers = by_label[:, None] + firings * period
        places = np.argsort(by_label).astype(np.int32) * len(firings) + firings[:, None]
        counts = np.bincount(labels[:period]) * len(firings)
    else:
        starts, (numbers, places) = np.zeros(MOST_TRACKS, np.int32), np.empty((2, count), np.int32)
        passes.sort_labels(labels, starts, numbers, places)
        counts = np.diff(starts, append=count)
    rising = b"".join(bytes([label]) * length for label, length in enumerate(counts.tolist()) if length)
    return Groups(numbers.ravel(), places.ravel(), np.frombuffer(rising, np.uint8))


def places_in_firing(labels: Labels) -> Values | None:
    """For each label, so that they rise for as long as they can from the file's first; or None, if the labels do."""
    sample = np.append(labels[:MOST_TRACKS], labels[blocks_of(len(labels), _SAMPLE // _BLOCK, _BLOCK)])
    used, ranks = np.unique(sample, return_inverse=True)
    follows = np.bincount(ranks[:-1] * len(used) + ranks[1:], minlength=len(used) ** 2).reshape(len(used), -1)
    turns, rank = np.full(MOST_TRACKS, len(used), np.int32), ranks[0]
    for turn in range(len(used)):
        turns[used[rank]], follows[:, rank] = turn, -1
        rank = follows[rank].argmax()
    return None if (np.diff(turns[used]) > 0).all() else turns
