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
    ORIGIN,
    Apex,
    Labels,
    TrackCues,
    by_elevation,
    from_field,
    group_by_label,
    ranked_by_elevation,
    slopes_of,
)
from pcgc.codec.scan.analysis.rays.points import median, mostly
from pcgc.codec.scan.analysis.sampling import blocks_of, scattered

_SAMPLE, _CONE_SAMPLE = 1024, 16384
_FEWEST = 64  # points of the sample
_EXPLAINED = 6  # times must labels narrow the spread of the slopes
_CONE_GAP = 2.0**-16  # of slopes: far more than float32 scatters them, and less than lasers lie apart
_BLURRED_GAP = 2.0**-11  # the same, from an apex that is only nearly common to the lasers
_BLOCKS, _BLOCK, _LAG = 4, 1024, 3
_FARTHEST_APEX = 0.25  # metres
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
    rows, slopes = _sample_of(cues, _SAMPLE)
    if 2 * len(rows) < _SAMPLE < cues.count:  # most are holes, as in a part of a turn
        rows, slopes = _sample_of(cues, _SAMPLE**2 // max(len(rows), _FEWEST))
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
    # The shape labels holes too. But it may join several lasers, which sharp cones then tell apart.
    steps = np.diff(np.sort(slopes))
    is_sharp = 64 * np.count_nonzero((steps > _CONE_GAP / 8) & (steps < _BLURRED_GAP)) < len(steps)
    if by_shape and (not is_sharp or _spread(slopes, by_shape(rows)) < _CONE_GAP):
        return by_shape(np.arange(cues.count, dtype=np.int32))
    apex, gap = (ORIGIN, _CONE_GAP) if is_sharp else (_apex_of(cues), _BLURRED_GAP)
    if _cone_bounds(slopes_of(cues, rows, apex), gap) is None:
        return None
    bounds = _cone_bounds(slopes_of(cues, scattered(cues.count, _CONE_SAMPLE), apex), gap)
    return None if bounds is None else by_elevation(cues, slice(None), bounds, apex)


def _sample_of(cues: TrackCues, most: int) -> tuple[Ints, Floats]:
    """Rows that are no holes, and their slopes."""
    rows = scattered(cues.count, most)
    slopes = slopes_of(cues, rows)
    return rows[~np.isnan(slopes)], slopes[~np.isnan(slopes)]


def _may_be_label(values: NDArray[Any]) -> bool:
    """Whole numbers only: over flat ground, a range tells the slope too."""
    with np.errstate(invalid="ignore"):
        return bool(values.min() >= 0 and values.max() < MOST_TRACKS and (values == np.floor(values)).all())


def _spread(slopes: Floats, labels: Labels) -> float:
    """The mean distance of a slope from the mean of its label."""
    counts = np.bincount(labels)
    means = np.bincount(labels, slopes) / np.maximum(counts, 1)
    distances = np.bincount(labels, abs(slopes - means.take(labels)))
    return math.fsum(distances.tolist()) / max(len(labels) - 2 * np.count_nonzero(counts), 2.0**-20)


def _apex_of(cues: TrackCues) -> Apex:
    """Two points of one laser lie on a line through it. Near in the file and in slope, they mostly are of one."""
    rows = blocks_of(cues.count, _BLOCKS, _BLOCK).reshape(-1, min(_BLOCK, cues.count))
    with np.errstate(all="ignore"):
        x, y, z = cues.coordinates(rows)
        horizontal = np.sqrt(x * x + y * y)
        by_slope = np.argsort(z / horizontal, kind="stable")
        horizontal, z = (np.take_along_axis(each, by_slope, 1) for each in (horizontal, z))
        run, rise = horizontal[:, _LAG:] - horizontal[:, :-_LAG], z[:, _LAG:] - z[:, :-_LAG]
        slopes = rise / run
        heights = z[:, _LAG:] - slopes * horizontal[:, _LAG:]  # at which the lines meet the axis
        kept = (abs(run) > horizontal[:, _LAG:] / 1024) & (abs(heights) < _FARTHEST_APEX)
    by_slope = np.argsort(slopes[kept], kind="stable")
    slopes, heights, half = slopes[kept][by_slope], heights[kept][by_slope], len(by_slope) // 2
    steeper = slopes[half : 2 * half] - slopes[:half]
    forward = median((heights[:half] - heights[half : 2 * half]) / np.maximum(steeper, _BLURRED_GAP))
    return Apex(forward, median(heights + forward * slopes))


def _cone_bounds(slopes: Floats, least_gap: float) -> Floats | None:
    """The slopes between lasers that each keep to one. A stray point is no laser."""
    slopes = np.sort(slopes[~np.isnan(slopes)])
    if not (len(slopes) > 1 and mostly(is_close := np.diff(slopes) < least_gap / 8)):
        return None
    slopes = slopes[np.append(is_close, False) | np.append(False, is_close)]
    gaps = np.flatnonzero(np.diff(slopes) > least_gap)
    return (slopes[gaps] + slopes[gaps + 1]) / 2 if 0 < len(gaps) < min(MOST_TRACKS, len(slopes) // 4) else None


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
