"""Chooses the order in which a chunk is coded: by time, track by track, both, or as its file has it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcgc.arrays import Floats, Ints, Records
from pcgc.cloud import bytes_of
from pcgc.codec.scan.analysis.components import Component, Roles
from pcgc.codec.scan.analysis.mapping import map_components
from pcgc.codec.scan.analysis.number_passes import read_integers, to_ranks
from pcgc.codec.scan.analysis.order.file_order import FileOrder, cheapest_file_order
from pcgc.codec.scan.analysis.order.passes import look_up, sort_items
from pcgc.codec.scan.analysis.order.tracks import (
    Groups,
    Labels,
    TrackCues,
    group_by_label,
    labels_of,
    places_in_firing,
    ranked_by_elevation,
)
from pcgc.codec.scan.analysis.sampling import TRIAL_STEPS, blocks_of, scattered
from pcgc.codec.scan.workspace import workspace
from pcgc.codec.scan.writer import Values
from pcgc.kernels.simd import LANES

_FEWEST = 128  # records
_SAMPLE = 1 << 13
_LONGEST_RUN = 400  # records in order, on average; nothing is gained by joining longer runs
_RAREST_SKIP = 128  # one record in so many
_GAIN, _QUICK_GAIN = 2.0, 3.0  # bits a record by which tracks must shorten the steps
_BLOCKS, _QUICK_BLOCKS = 8, 3
_UNTIMED_SHARE = 0.97  # of a trial: without times, the full model's neighbours make up for a poor order
_SORT_BYTES = 1 << 17  # besides 16 for each item

Trial = Callable[[Ints | Values], int]  # the quick model's bytes for these rows' returns, times and positions


def choose_order(
    records: Records, components: list[Component], roles: Roles, unrounded: Floats | None, trial: Trial | None
) -> FileOrder | None:
    """None keeps the file's. Without a `trial`, it only separates tracks that lie plainly apart."""
    if len(records) < _FEWEST or not any(axis.varies for axis in roles.axes):
        return None
    cues, times = TrackCues(records, components, roles, unrounded), (roles.time,) if roles.time else ()
    orders = [_by_track(cues, None, times, quick=not trial)]
    if not trial:
        return orders[0]
    if roles.time and _is_shuffled(roles.time.view(records)):
        sorting_axes = _sorting_axes(records, roles)
        by_time = _by_time(records, roles.time, roles.returns[0].view(records) if roles.returns else None)
        orders += [FileOrder(by_time, sorting_axes), _by_track(cues, by_time, sorting_axes or times, quick=False)]
    candidates = [order for order in orders if order]
    return _cheapest(records, roles, candidates, trial) if candidates else None


def _cheapest(records: Records, roles: Roles, candidates: list[FileOrder], trial: Trial) -> FileOrder | None:
    places = blocks_of(len(records), LANES, TRIAL_STEPS)
    best, least = None, 8 * trial(places) / len(places) * (1 if roles.time else _UNTIMED_SHARE)
    for candidate in candidates:
        bits = 8 * trial(candidate.numbers[places]) / len(places)
        if bits < least:
            columns = map_components(records, list(dict.fromkeys((*roles.axes, *candidate.keys))), roles)
            order, order_bits = cheapest_file_order(candidate, columns, [columns[axis] for axis in roles.axes])
            if bits + order_bits < least:
                best, least = order, bits + order_bits
    return best


def _is_shuffled(times: NDArray[np.generic]) -> bool:
    """Whether times often fall, or often skip those of other records, as in the levels of an octree."""
    places = scattered(len(times) - 1, _SAMPLE)
    before, after = times[places], times[places + 1]
    ordered = np.sort(before)
    with np.errstate(invalid="ignore"):
        falls = np.count_nonzero(np.less(after, before))
    skips = np.count_nonzero(np.searchsorted(ordered, after) > np.searchsorted(ordered, before, "right"))
    # A skip is seen only if the record between is in the sample too.
    return bool(falls * _LONGEST_RUN > len(places) or skips * len(times) * _RAREST_SKIP > len(places) ** 2)


def _sorting_axes(records: Records, roles: Roles) -> tuple[Component, ...]:
    """Those by which the file is sorted, the most significant first."""
    places, found = scattered(len(records) - 1, _SAMPLE), []
    left = [axis for axis in roles.axes if axis.varies]
    while left:
        pairs = [(axis.view(records)[places], axis.view(records)[places + 1]) for axis in left]
        with np.errstate(invalid="ignore"):
            falls = [np.count_nonzero(~(after >= before)) for before, after in pairs]
            best = falls.index(min(falls))
            if falls[best] * _LONGEST_RUN > len(places):
                break
            places = places[pairs[best][0] == pairs[best][1]]
        found.append(left.pop(best))
    return tuple(found)


def _sorted(*keys: NDArray[np.integer[Any]]) -> Values:
    """The places in the order of the keys' low 32 bits. The last key is the most significant."""
    places = np.arange(len(keys[0]), dtype=np.int32)
    for key in keys:
        sort_items(workspace("arena", 16 * len(places) + _SORT_BYTES), key.astype(np.uint32), places)
    return places


def _by_time(records: Records, time: Component, return_numbers: NDArray[np.uint8] | None) -> Values:
    times, swap, signed = np.empty(len(records), np.int64), time.type[0] == ">", time.kind != "u"
    read_integers(bytes_of(records), records.itemsize, time.offset, time.size, swap, signed, times)
    if time.kind == "f":
        to_ranks(times, time.size)
    times -= times.min()
    numbers = _sorted(times, times >> 32)
    if return_numbers is None:
        return numbers
    times, return_numbers = times.take(numbers), np.ascontiguousarray(return_numbers)
    new_pulse = np.append(True, times[1:] != times[:-1])
    # Where a coarse clock gives many pulses one time, sorting by return would take them apart.
    if np.count_nonzero(~new_pulse) > 2 * np.count_nonzero(return_numbers > 1) + len(records) // 16:
        return numbers
    return numbers.take(_sorted(np.cumsum(new_pulse, dtype=np.int32) * 16 + (return_numbers.take(numbers) & 15)))


def _by_track(cues: TrackCues, numbers: Values | None, keys: tuple[Component, ...], *, quick: bool) -> FileOrder | None:
    """From the order `numbers`, or the file's. Lasers go upwards, so that each lies beside the one before."""
    labels = labels_of(cues, numbers, *((_QUICK_BLOCKS, _QUICK_GAIN) if quick else (_BLOCKS, _GAIN)))
    if labels is None:
        return None
    labels = ranked_by_elevation(cues, numbers, labels)
    groups = group_by_label(labels)
    return order_of_tracks(labels, groups, keys) if numbers is None else FileOrder(numbers.take(groups.numbers), keys)


def order_of_tracks(labels: Labels, groups: Groups, keys: tuple[Component, ...]) -> FileOrder:
    """From the labels in the file's order."""
    turns = None
    if (of_labels := places_in_firing(labels)) is not None:
        look_up(of_labels, labels, turns := np.empty(len(labels), np.int32))
    return FileOrder(groups.numbers, keys, turns, groups.places)
