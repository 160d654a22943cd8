"""The method TOUR, for a file in which each record lies near the one before, as it does in the order of an octree.

The records that are not yet placed lie on four rings: in their coded order, and along three shifted Morton curves. The
next in the file is nearly always one of the nearest on some ring, and a softmax over those learns which.
"""

from typing import Annotated

import numpy as np

from pcgc.codec.scan.layer import Layer, coder_of, output, parameter, reference
from pcgc.codec.scan.models.arithmetic import exp2, octave, within
from pcgc.codec.scan.models.residuals import NumberList, code_signed, new_list
from pcgc.codec.scan.order.sorting import places_of_records, sort_by, values_of
from pcgc.codec.scan.predictors.neighbours import MOST_SCALE, STEPS_PER_OCTAVE
from pcgc.entropy.rans import WHOLE, Coder, code_bits, code_interval, slot
from pcgc.errors import StreamError
from pcgc.kernels import function, inline
from pcgc.kernels.arena import empty, zeros
from pcgc.kernels.memory import Buffer, Struct, part, view
from pcgc.kernels.simd import (
    LANES,
    FloatVector,
    IntVector,
    Mask,
    bits_of,
    floats,
    gather,
    ints,
    lane_numbers,
    lanes_set,
    running_sums,
    select,
    smallest,
    total,
    truncated,
)

CELL_BITS, CURVE_BITS = 4, 11  # a curve's cell is 16 units wide, and it repeats after 2048 cells
_CURVE_SHIFT = 683  # cells: a third of that, so that the curves' borders lie apart at every level
_RINGS = 4
_LINKS = 2 * _RINGS  # to the next and to the previous record on each
_ESCAPE = LANES - 1  # the other lanes hold candidates: one link away, and then two
# A node fills a cache line: its links, then these.
_X, _Y, _Z, _PLACED, _PLACE_ON_RING, _NODE = _LINKS, _LINKS + 1, _LINKS + 2, _LINKS + 3, _LINKS + 4, 16
_FEATURES, _WEIGHTS = 4, 1 << 12  # for each feature
_LARGEST_LOGIT = 24.0
_FARTHEST = 31  # octaves of a squared distance
_EAGER_STEPS, _PERIOD = 4096, 8  # it learns at each of the first steps, and then seldom
_RATE_SCALE, _RATE_DELAY, _LEAST_RATE = 600.0, 2000.0, 0.03125


class _Tour(Struct):
    count: int
    coder: Coder
    leaps: NumberList
    nodes: Buffer[np.int32]
    rings: Buffer[np.int32]  # each one's records, placed or not
    weights: Buffer[np.float32]
    last_choice: int  # 0 and 1 for the two neighbours in coded order, 2 for another candidate, 3 for an escape
    last_move: int  # whether x fell, and whether y did
    candidates: Annotated[Buffer[np.int32], LANES]
    features: Annotated[Buffer[np.int32], _FEATURES * LANES]


@inline
def spread(values: IntVector) -> IntVector:
    """Bit i of the lowest 11 becomes bit 3i."""
    values &= (1 << CURVE_BITS) - 1
    values = (values | (values << 16)) & 0x070000FF
    values = (values | (values << 8)) & 0x0700F00F
    values = (values | (values << 4)) & 0x430C30C3
    return (values | (values << 2)) & 0x49249249


@function
def _link(tour: _Tour, ring: int) -> None:
    records, nodes = part(tour.rings, ring * tour.count, tour.count), tour.nodes
    for place in range(tour.count):
        node = records[place] * _NODE
        nodes[node + 2 * ring] = records[place + 1 if place + 1 < tour.count else 0]
        nodes[node + 2 * ring + 1] = records[place - 1 if place else tour.count - 1]
        nodes[node + _PLACE_ON_RING + ring] = place


@function
def _new_tour(layer: Layer, places: Buffer[np.int32]) -> _Tour:
    chunk, arena, count = layer.chunk, layer.chunk.arena, layer.chunk.count
    tour = zeros(arena, _Tour, 1)[0]
    tour.count, tour.coder, tour.leaps = count, coder_of(layer, 0), new_list(chunk, coder_of(layer, 0))
    tour.nodes, tour.rings = empty(arena, np.int32, count * _NODE), empty(arena, np.int32, count * _RINGS)
    tour.weights = zeros(arena, np.float32, _FEATURES * _WEIGHTS)
    used, vectors = arena.used, (count + LANES - 1) // LANES
    points, keys = zeros(arena, IntVector, 3 * vectors), empty(arena, IntVector, vectors)
    for axis in range(3):
        scale = exp2(floats(parameter(layer, axis, -MOST_SCALE, MOST_SCALE)) / STEPS_PER_OCTAVE)
        given, values = values_of(reference(layer, axis)), part(points, axis * vectors, vectors)
        for record in range(count):
            view(values, np.int32)[record] = given[places[record]]
        for vector in range(vectors):
            values[vector] = truncated(floats(values[vector]) * scale)
    for record in range(count):
        for axis in range(3):
            tour.nodes[record * _NODE + _X + axis] = view(points, np.int32)[axis * vectors * LANES + record]
        tour.nodes[record * _NODE + _PLACED] = 0
    for ring in range(_RINGS):
        records = part(tour.rings, ring * count, count)
        for record in range(count):
            records[record] = record
        if ring:
            for vector in range(vectors):
                key = ints(0)
                for axis in range(3):
                    key |= spread((points[axis * vectors + vector] >> CELL_BITS) + (ring - 1) * _CURVE_SHIFT) << axis
                keys[vector] = key
            sort_by(arena, view(keys, np.uint32), records)
        _link(tour, ring)
    arena.used = used
    return tour


@inline
def _place(tour: _Tour, record: int) -> None:
    """It leaves the rings, but its own links still lead into them."""
    nodes, node = tour.nodes, record * _NODE
    nodes[node + _PLACED] = 1
    for link in range(0, _LINKS, 2):
        following, previous = nodes[node + link], nodes[node + link + 1]
        nodes[previous * _NODE + link], nodes[following * _NODE + link + 1] = following, previous


@inline
def _find_candidates(tour: _Tour, record: int) -> Mask:
    """Returns the lanes that are choices: the escape, and those that repeat no earlier candidate."""
    nodes, numbers = tour.nodes, lane_numbers()
    near = gather(nodes, record * _NODE + (numbers & (_LINKS - 1)))
    found = select(numbers < _LINKS, near, gather(nodes, near * _NODE + (numbers & (_LINKS - 1))))
    view(tour.candidates, IntVector)[0], first = found, numbers
    for number in range(_ESCAPE - 1, -1, -1):
        first = select(found == tour.candidates[number], number, first)
    return (first == numbers) | (numbers == _ESCAPE)


@inline
def _graded(values: IntVector) -> IntVector:
    """The octave with the sign, from 1 to 31."""
    size = min(octave(values), 15)
    return select(values < 0, 16 - size, 16 + size)


@inline
def _chances(tour: _Tour, record: int, choices: Mask) -> FloatVector:
    """It also fills `features`."""
    nodes, features, found = tour.nodes, view(tour.features, IntVector), view(tour.candidates, IntVector)[0]
    x = gather(nodes, found * _NODE + _X) - nodes[record * _NODE + _X]
    y = gather(nodes, found * _NODE + _Y) - nodes[record * _NODE + _Y]
    z = gather(nodes, found * _NODE + _Z) - nodes[record * _NODE + _Z]
    squared, real = floats(x) * floats(x) + floats(y) * floats(y) + floats(z) * floats(z) + 1, lane_numbers() != _ESCAPE
    distances = select(real, min((bits_of(squared) >> 23) - 127, _FARTHEST), _FARTHEST)
    features[0] = lane_numbers() * 32 + select(real, _graded(z), 0)
    features[1] = select(real, _graded(x) * 32 + _graded(y), 0) * 4 + tour.last_move
    features[2] = distances * 32 + smallest(distances)
    features[3] = select(real, _graded(found - record), 0) * 4 + tour.last_choice
    logits = floats(0)
    for feature in range(_FEATURES):
        logits += gather(part(tour.weights, feature * _WEIGHTS, _WEIGHTS), features[feature])
    odds = select(choices, exp2(within(logits, _LARGEST_LOGIT)), 0)
    return odds * (np.float32(1) / total(odds))


@inline
def _learn(tour: _Tour, chances: FloatVector, choice: int, step: int) -> None:
    rate = _RATE_SCALE / (floats(step) + _RATE_DELAY) + _LEAST_RATE
    changes = (select(lane_numbers() == choice, 1.0, 0.0) - chances) * rate
    for number in range(LANES):
        for feature in range(_FEATURES):
            tour.weights[feature * _WEIGHTS + tour.features[feature * LANES + number]] += changes[number]


@function
def _code_leap(tour: _Tour, record: int, target: int) -> int:
    """To a record that is no candidate, along the ring on which that is shortest."""
    origin = part(tour.nodes, record * _NODE + _PLACE_ON_RING, _RINGS)
    goal, ring = part(tour.nodes, target * _NODE + _PLACE_ON_RING, _RINGS), 0
    for other in range(1, _RINGS):
        if abs(goal[other] - origin[other]) < abs(goal[ring] - origin[ring]):
            ring = other
    ring = code_bits(tour.coder, ring, 2)
    place = origin[ring] + code_signed(tour.leaps, ring + _RINGS * (tour.last_choice == 3), goal[ring] - origin[ring])
    if place < 0 or place >= tour.count or tour.nodes[tour.rings[ring * tour.count + place] * _NODE + _PLACED]:
        raise StreamError("the stream is malformed: its order names a record that is not left")
    return tour.rings[ring * tour.count + place]


@function
def _code_step(tour: _Tour, record: int, target: int, step: int) -> int:
    """The record that follows this one in the file, which a writer gives as `target`."""
    choices = _find_candidates(tour, record)
    chances = _chances(tour, record, choices)
    widths = select(choices, truncated(chances * (WHOLE - 16 * LANES)) + 1, 0)
    starts = running_sums(widths) - widths
    if tour.coder.writing:
        choice = smallest(select(view(tour.candidates, IntVector)[0] == target, lane_numbers(), _ESCAPE))
    else:
        choice = lanes_set(starts <= slot(tour.coder, 0)) - 1
    code_interval(tour.coder, 0, starts[choice], WHOLE if choice == _ESCAPE else starts[choice + 1])
    if step < _EAGER_STEPS or step % _PERIOD == 0:
        _learn(tour, chances, choice, step)
    target = _code_leap(tour, record, target) if choice == _ESCAPE else tour.candidates[choice]
    origin, goal = part(tour.nodes, record * _NODE, _NODE), part(tour.nodes, target * _NODE, _NODE)
    tour.last_choice = 3 if choice == _ESCAPE else min(choice, 2)
    tour.last_move = (1 if goal[_X] < origin[_X] else 0) + (2 if goal[_Y] < origin[_Y] else 0)
    return target


@function
def code_tour(layer: Layer) -> None:
    """It refers to x, y and z, and has their scales as its parameters, and then the file's first record."""
    chunk, places, numbers = layer.chunk, places_of_records(layer.chunk), values_of(output(layer, 0))
    tour, record = _new_tour(layer, places), parameter(layer, 3, 0, chunk.count - 1)
    in_file = zeros(chunk.arena, np.int32, chunk.count)
    for coded in range(chunk.count if chunk.writing else 0):
        in_file[numbers[places[coded]]] = coded
    for step in range(1, chunk.count):
        _place(tour, record)
        record = _code_step(tour, record, in_file[step], step)
        numbers[places[record]] = step
