"""Tells which laser of a spinning sensor saw each record: by a field, by the cloud's shape, or by its elevation."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcgc.arrays import Floats, Ints, Records
from pcgc.codec.scan.analysis.components import Component, Roles
from pcgc.codec.scan.analysis.order.choice import order_of_tracks
from pcgc.codec.scan.analysis.order.file_order import FileOrder
from pcgc.codec.scan.analysis.order.passes import MOST_TRACKS
from pcgc.codec.scan.analysis.order.tracks import (
    Labels,
    Selection,
    TrackCues,
    by_elevation,
    from_field,
    group_by_label,
    ranked_by_elevation,
    slopes_of,
)
from pcgc.codec.scan.analysis.rays.points import mostly
from pcgc.codec.scan.analysis.sampling import scattered

_SAMPLE, _CONE_SAMPLE = 1024, 16384
_FEWEST = 64  # points of the sample
_EXPLAINED = 6  # times must labels narrow the spread of the slopes
_CONE_GAP = 2.0**-16  # of slopes: far more than float32 scatters them, and less than lasers lie apart
_USUAL_LASERS = (16, 32, 40, 48, 64, 80, 96, 128)


class Lasers(NamedTuple):
    order: FileOrder | None  # that brings each one's records together, unless the file's does
    labels: Labels  # in that order


def find_lasers(records: Records, components: list[Component], roles: Roles, width: int) -> Lasers | None:
    cues = TrackCues(records, components, roles, None)
    if (labels := _laser_labels(cues, width)) is None:
        return None
    if np.count_nonzero(labels[1:] != labels[:-1]) <= 2 * int(labels.max()):
        return Lasers(None, labels)
    labels = ranked_by_elevation(cues, None, labels)
    groups = group_by_label(labels)
    return Lasers(order_of_tracks(labels, groups, (roles.time,) if roles.time else ()), groups.labels)


def _laser_labels(cues: TrackCues, width: int) -> Labels | None:
    rows = scattered(cues.count, _SAMPLE)
    slopes = slopes_of(cues, rows)
    rows, slopes = rows[~np.isnan(slopes)], slopes[~np.isnan(slopes)]
    if len(rows) < _FEWEST:
        return None
    if np.ptp(slopes) < _CONE_GAP:  # a scanner of one plane
        return np.zeros(cues.count, np.uint8)
    whole = _spread(slopes, np.zeros(len(rows), np.uint8))

    def best(labellings: Iterator[Callable[[Any], Labels]]) -> Callable[[Any], Labels] | None:
        spreads = {each: _spread(slopes, each(rows)) for each in labellings}
        found = min(spreads, key=spreads.__getitem__, default=None)
        return found if found and _EXPLAINED * spreads[found] < whole else None

    if labelling := best(partial(from_field, field) for field in cues.fields if _may_be_label(field[rows])):
        return labelling(slice(None))
    by_shape = best(_by_shape(cues.count, width))
    # The shape labels holes too, and does not split a laser whose offsets blur its slope. But it may join several.
    joins = by_shape and _spread(slopes, by_shape(rows)) > _CONE_GAP and _are_sharp(slopes)
    has_cones = (joins or not by_shape) and _cone_bounds(slopes) is not None
    if has_cones and (bounds := _cone_bounds(slopes_of(cues, _cone_sample(cues)))) is not None:
        return by_elevation(cues, slice(None), bounds)
    return by_shape(np.arange(cues.count, dtype=np.int32)) if by_shape else None


def _may_be_label(values: NDArray[Any]) -> bool:
    with np.errstate(invalid="ignore"):
        return bool(values.min() >= 0 and values.max() < MOST_TRACKS)


def _spread(slopes: Floats, labels: Labels) -> float:
    """The mean distance of a slope from the mean of its label."""
    counts = np.bincount(labels)
    means = np.bincount(labels, slopes) / np.maximum(counts, 1)
    distances = np.bincount(labels, abs(slopes - means.take(labels)))
    return math.fsum(distances.tolist()) / max(len(labels) - 2 * np.count_nonzero(counts), 2.0**-20)


def _are_sharp(slopes: Floats) -> bool:
    """Whether most have a twin, but for rounding."""
    return mostly(np.diff(np.sort(slopes)) < _CONE_GAP / 32)


def _cone_sample(cues: TrackCues) -> Selection:
    return scattered(cues.count, _CONE_SAMPLE)


def _cone_bounds(slopes: Floats) -> Floats | None:
    """The slopes between lasers that each keep exactly to one."""
    slopes = np.sort(slopes[~np.isnan(slopes)])
    gaps = np.flatnonzero(np.diff(slopes) > _CONE_GAP)
    return (slopes[gaps] + slopes[gaps + 1]) / 2 if len(gaps) < min(MOST_TRACKS, len(slopes) // 4) else None


def _by_shape(count: int, width: int) -> Iterator[Callable[[Ints], Labels]]:
    """An organised cloud has a row or a column for each laser, whatever it declares. An array declares nothing."""
    for lasers in dict.fromkeys((width, count // max(width, 1), *_USUAL_LASERS)):
        if 1 < lasers <= MOST_TRACKS and not count % lasers:
            yield partial(_by_row, count // lasers)
            yield partial(_by_column, lasers)


def _by_row(length: int, rows: Ints) -> Labels:
    return (rows // length).astype(np.uint8)


def _by_column(length: int, rows: Ints) -> Labels:
    return (rows % length).astype(np.uint8)
