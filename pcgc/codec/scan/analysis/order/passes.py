"""The encoder's passes for choosing an order: sorts, rough costs, and the tracks of interleaved scanners."""

import numpy as np

from pcgc.codec.scan.models.arithmetic import log2
from pcgc.codec.scan.order.sorting import sort_by
from pcgc.kernels import export, inline
from pcgc.kernels.arena import arena_in, zeros
from pcgc.kernels.memory import Buffer, part, view
from pcgc.kernels.simd import LANES, IntVector, bit_length, floats, ints, lane_numbers, smallest, truncated

MOST_TRACKS = 256
WARM_UP = 256  # the records of a block that only show where each track is
_STRIDE = 13  # a prime, so as not to beat with the lasers
_BIT = 16  # costs count in sixteenths
_LEAP = 4 * _BIT  # a step that costs so much more than usual begins a track
_ROUNDS = 3  # but only in place of one that has been idle for so many


@export
def sort_items(memory: Buffer[np.uint8], keys: Buffer[np.uint32], items: Buffer[np.int32]) -> None:
    sort_by(arena_in(memory), keys, items)


@export
def sort_labels(
    labels: Buffer[np.uint8], starts: Buffer[np.int32], numbers: Buffer[np.int32], places: Buffer[np.int32]
) -> None:
    """A counting sort. `starts` has zeros, and gets where each label begins. `places` is the inverse of `numbers`."""
    for record in range(len(labels)):
        places[record] = starts[labels[record]]
        starts[labels[record]] += 1
    total = 0
    for label in range(len(starts)):
        starts[label], total = total, total + starts[label]
    for record in range(len(labels)):
        places[record] += starts[labels[record]]
        numbers[places[record]] = record


@export
def look_up(table: Buffer[np.int32], labels: Buffer[np.uint8], values: Buffer[np.int32]) -> None:
    """numpy would first widen the labels, and then check each."""
    for record in range(len(labels)):
        values[record] = table[labels[record]]


@inline
def _cost_of_step(points: Buffer[np.int32], record: int, before: int) -> int:
    cost = 0
    for axis in range(3):
        cost += bit_length(abs(points[3 * record + axis] - points[3 * before + axis]))
    return cost


@export
def cost_of_steps(memory: Buffer[np.uint8], points: Buffer[np.int32], labels: Buffer[np.uint8], block: int) -> int:
    """In bits, of the step to each point from the latest one with its label. `points` has blocks of x, y and z."""
    latest, cost = zeros(arena_in(memory), np.int32, MOST_TRACKS), 0
    for record in range(len(labels)):
        before, latest[labels[record]] = latest[labels[record]], record
        if record % block >= WARM_UP:
            cost += _cost_of_step(points, record, before if record - before <= record % block else record - 1)
    return cost


@export
def costs_of_periods(points: Buffer[np.int32], block: int, costs: Buffer[np.int64]) -> int:
    """As `cost_of_steps` for each period, at as many points as it returns. At 0, each point takes its best one."""
    count = 0
    for start in range(0, len(points) // 3 - block + 1, block):
        for record in range(start + WARM_UP, start + block, _STRIDE):
            least = 1 << 30
            for period in range(1, len(costs)):
                cost = _cost_of_step(points, record, record - period)
                costs[period] += cost
                least = min(least, cost)
            costs[0] += least
            count += 1
    return count


@inline
def _log_apart(ends: IntVector, value: int) -> IntVector:
    return truncated(log2(abs(floats(ends - value)) + 2) * _BIT)


@export
def follow_tracks(
    memory: Buffer[np.uint8], points: Buffer[np.int32], later: Buffer[np.uint8], tracks: int, labels: Buffer[np.uint8]
) -> None:
    """Each point continues the track that ends nearest, or if none is near, the one that has waited longest.

    A point that is `later` belongs to the pulse before it.
    """
    arena, groups = arena_in(memory), (tracks + LANES - 1) // LANES
    ends, penalties = zeros(arena, IntVector, 3 * groups), zeros(arena, np.int32, groups * LANES)
    visits = zeros(arena, np.int32, groups * LANES)
    for unused in range(tracks, groups * LANES):
        penalties[unused], visits[unused] = 1 << 20, 1 << 22
    track = usual = 0
    for record in range(len(labels)):
        point = part(points, 3 * record, 3)
        if not later[record]:
            nearest = oldest = ints((1 << 31) - 1)
            for group in range(groups):
                numbers, costs = lane_numbers() + group * LANES, view(penalties, IntVector)[group]
                for axis in range(3):
                    costs += _log_apart(ends[axis * groups + group], point[axis])
                nearest = min(nearest, costs * MOST_TRACKS + numbers)
                oldest = min(oldest, view(visits, IntVector)[group] * MOST_TRACKS + numbers)
            best = smallest(nearest)
            cost, idlest = best // MOST_TRACKS, smallest(oldest) % MOST_TRACKS
            has_ended = not visits[idlest] or record - visits[idlest] > _ROUNDS * tracks
            track = idlest if record < tracks or (has_ended and cost > usual + _LEAP) else best % MOST_TRACKS
            usual += (cost - usual) >> 4
            visits[track] = record + 1
            for axis in range(3):
                view(ends, np.int32)[axis * groups * LANES + track] = point[axis]
        labels[record] = track
