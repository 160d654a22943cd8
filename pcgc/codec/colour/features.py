"""What the networks see around a pair, and the predictions that their outputs make of the terms.

All is measured in the pair's own step, so that one model serves every rate and level.
"""

from typing import NamedTuple

import numpy as np

from pcgc.arrays import Ints
from pcgc.codec.colour.indices import LOGIT_COLUMNS, SLOPE_BITS, Predicted
from pcgc.codec.colour.nodes import (
    ACTIVITY,
    AHEAD,
    COLOUR_BITS,
    COLUMNS,
    DIFFERENCE,
    FINE_BITS,
    MEAN,
    RESIDUAL,
    STEP,
    WEIGHTS,
    Indices,
    Rows,
    Shorts,
    coming,
    row_of,
)
from pcgc.codec.colour.tree import Split
from pcgc.entropy.fixed_point import MANTISSA_LOGS, clip, log2
from pcgc.geometry.neighbours import OFFSETS
from pcgc.kernels import export, inline
from pcgc.kernels.memory import Buffer, clear, part, prefetch, view
from pcgc.kernels.simd import IntVector, bit_length, ints, lane_numbers, select
from pcgc.nets.colour import CELL_INPUTS, CELLS, CENTRE, GAINS, INPUTS, LOGITS, OUTPUTS, TERMS, WEIGHT_BITS
from pcgc.nets.layers import FRACTION_BITS, ONE

# Where the inputs begin: each kind of the cells', and then the pair's own.
_MEANS, _DIFFERENCES, _RESIDUALS, _ACTIVITIES, _LOW_WEIGHTS, _HIGH_WEIGHTS, _SUMS = range(
    0, CELL_INPUTS * CELLS + 1, CELLS
)
_SLOPES, _PASS, _AXIS, _WEIGHT, _STEP, _LUMA = (_SUMS + place for place in (18, 21, 24, 27, 28, 29))
_LARGEST_SIZE = 8191
_NEARNESS = np.array([0, 4, 2, 1])[abs(OFFSETS).sum(axis=1)]  # of a cell that shares a face, an edge or a corner
_TRENDS, _IS_ALONG = _NEARNESS * OFFSETS[:, 0], -abs(OFFSETS[:, 0])
_ROOM = CELLS * COLUMNS + CELLS + 1  # for the cells that are present: their scaled columns, and then their numbers


def _sizes() -> Ints:
    """For each count of fine steps, ½ log₂ (1 + count / 8) as an activation."""
    counts = np.arange(_LARGEST_SIZE + 1) + 8
    bits = np.frexp(counts)[1]
    return (((bits - 4 << 8) + MANTISSA_LOGS[(counts << 10 >> bits) - 512]) >> 3).astype(np.int16)


_SIZES = _sizes()


class Described(NamedTuple):
    """A row of int16 for each pair."""

    inputs: Ints  # (N, INPUTS) activations
    terms: Ints  # (N, 3, TERMS), in fine steps
    slopes: Ints  # (N, 3): of U on Y, V on Y and V on U, among the cells around


def describe(nodes: Ints, split: Split, pairs: Ints, passes: Ints, *, refining: bool) -> Described:
    """When `refining`, the first terms are the cells' residuals in the place of their means."""
    described = Described(*(np.empty((len(pairs), *shape), np.int16) for shape in ((INPUTS,), (3, TERMS), (3,))))
    _describe(nodes, split.around, pairs, passes, split.height, refining, *described, np.empty(_ROOM, np.int32))
    return described


@inline
def _size(fine: int) -> int:
    return _SIZES[min(fine, _LARGEST_SIZE) & _LARGEST_SIZE]


@inline
def _signed_size(fine: int, flip: int) -> int:
    """Negated if `flip` is −1."""
    sign = fine >> 63 ^ flip
    return (_size(abs(fine)) ^ sign) - sign


@inline
def _scale(unit: int, count: int) -> tuple[int, int]:
    """The shift that takes 64 × `unit` to about 64, and the factor (Q15) that takes it on to `count`."""
    shift = bit_length(unit) - 1
    return shift, (count << 9 + shift) // unit


@inline
def _by_column(colours: int, activities: int, weights: int) -> IntVector:
    column = lane_numbers()
    return select(column < ACTIVITY, colours, select(column < WEIGHTS, activities, select(column < STEP, weights, 0)))


@export
def _describe(
    columns: Rows,
    around: Rows,
    pairs: Indices,
    passes: Buffer[np.int8],
    height: int,
    refining: bool,
    all_inputs: Shorts,
    all_terms: Shorts,
    all_slopes: Shorts,
    room: Buffer[np.int32],
) -> None:
    nodes = view(columns, IntVector)  # a node's columns fill one vector
    for at in range(len(pairs)):
        prefetch(around, CELLS * coming(pairs, at, AHEAD))
        prefetch(around, CELLS * coming(pairs, at, AHEAD) + CELLS - 1)
        soon = row_of(around, coming(pairs, at, 2), CELLS)
        for cell in range(CELLS):
            prefetch(nodes, soon[cell])
        own, inputs, terms = (
            row_of(columns, pairs[at], COLUMNS),
            row_of(all_inputs, at, INPUTS),
            row_of(all_terms, at, 3 * TERMS),
        )
        clear(inputs)
        clear(terms)
        _describe_cells(nodes, own, row_of(around, pairs[at], CELLS), refining, inputs, terms, room)
        _find_slopes(terms, refining, inputs, row_of(all_slopes, at, 3))
        if passes[at]:
            inputs[_PASS + passes[at] - 1] = ONE
        if height >= 0:
            inputs[_AXIS + height % 3] = ONE
        inputs[_WEIGHT] = min(log2(own[WEIGHTS] + own[WEIGHTS + 1]) >> 3, 4 * ONE) - ONE
        inputs[_STEP] = clip(log2(own[STEP]) - (COLOUR_BITS + 2 << 8) >> 3, -4 * ONE, 4 * ONE)
        inputs[_LUMA] = clip((own[MEAN] >> COLOUR_BITS) - 128, -2 * ONE, 2 * ONE)


@inline
def _describe_cells(
    nodes: Buffer[IntVector], own: Rows, around: Rows, refining: bool, inputs: Shorts, terms: Shorts, room: Rows
) -> None:
    """The cells' inputs and terms, and the sums over them."""
    colours, weights = _scale(own[STEP], 1 << FINE_BITS), _scale(own[WEIGHTS] + own[WEIGHTS + 1], ONE)
    shifts, factors = _by_column(colours[0], 6, weights[0]), _by_column(colours[1], 1 << 15, weights[1])
    origin = select(lane_numbers() < DIFFERENCE, view(own, IntVector)[0], 0)
    all_seen, cells, count = view(room, IntVector), part(room, CELLS * COLUMNS, CELLS + 1), 0
    for cell in range(CELLS):
        cells[count] = cell
        count += around[cell] > 0
    along = everywhere = trends = ints(0)
    for place in range(count):
        cell = cells[place]
        apart = (nodes[around[cell]] - origin) << 6 >> shifts
        scaled: IntVector = (min(max(apart, -65533), 65533) * factors + 16384) >> 15
        all_seen[place], trends = scaled, trends + scaled * _TRENDS[np.uint64(cell)]
        near = abs(scaled) * _NEARNESS[np.uint64(cell)]
        along, everywhere = along + (near & _IS_ALONG[np.uint64(cell)]), everywhere + near
    flip = trends[MEAN] >> 63  # a negative of the colours wants the same weights
    first = RESIDUAL if refining else MEAN
    for place in range(count):
        cell, seen = cells[place], row_of(room, place, COLUMNS)
        for channel in range(3):
            terms[TERMS * channel + cell] = seen[first + channel]
            terms[TERMS * channel + CELLS + cell] = seen[DIFFERENCE + channel]
        inputs[_MEANS + cell] = _signed_size(seen[MEAN], flip)
        inputs[_DIFFERENCES + cell] = _signed_size(seen[DIFFERENCE], flip)
        inputs[_RESIDUALS + cell] = _size(abs(seen[RESIDUAL]))
        inputs[_ACTIVITIES + cell] = _size(seen[ACTIVITY])
        inputs[_LOW_WEIGHTS + cell] = clip(2 * seen[WEIGHTS], 0, 3 * ONE)
        inputs[_HIGH_WEIGHTS + cell] = clip(2 * seen[WEIGHTS + 1], 0, 3 * ONE)
    for channel in range(3):
        sums, across = part(inputs, _SUMS + 6 * channel, 6), everywhere[MEAN + channel] - along[MEAN + channel] >> 4
        sums[0] = _size(along[MEAN + channel] >> 3)
        sums[1] = _size(abs(terms[TERMS * channel + CENTRE]) if refining else across)
        sums[2] = _size(everywhere[DIFFERENCE + channel] >> 3)
        sums[3] = _size(everywhere[RESIDUAL + channel] >> 2)
        sums[4] = _size(everywhere[ACTIVITY + channel] >> 3)
        sums[5] = _size(own[ACTIVITY + channel])


@inline
def _find_slopes(terms: Shorts, refining: bool, inputs: Shorts, slopes: Shorts) -> None:
    if refining:
        clear(slopes)
        return
    yy = uu = 32 << 2 * FINE_BITS - 4  # so that noise alone gives no slope
    yu = yv = uv = 0
    for term in range(TERMS):
        y, u, v = terms[term], terms[TERMS + term], terms[2 * TERMS + term]
        yy, uu, yu, yv, uv = yy + y * y, uu + u * u, yu + y * u, yv + y * v, uv + u * v
    for link, slope in enumerate(((yu << SLOPE_BITS) // yy, (yv << SLOPE_BITS) // yy, (uv << SLOPE_BITS) // uu)):
        slopes[link] = clip(slope, -511, 511)
        inputs[_SLOPES + link] = abs(slopes[link]) >> 1


@inline
def _weighed(terms: Shorts, outputs: Shorts, count: int, sums: Rows) -> None:
    """The first `count` terms of each channel, under the weights that a network gave. Their sum fits 32 bits."""
    for channel in range(3):
        total = np.int32(1 << WEIGHT_BITS - 1)
        for term in range(count):
            total = np.int32(total + terms[TERMS * channel + term] * outputs[min(channel, 1) * count + term])
        sums[channel] = total >> WEIGHT_BITS


@export
def read_predictor(terms: Shorts, slopes: Shorts, all_outputs: Shorts, predicted: Predicted) -> None:
    for at in range(len(slopes) // 3):
        outputs, logits = row_of(all_outputs, at, OUTPUTS), row_of(predicted.logits, at, LOGIT_COLUMNS)
        _weighed(row_of(terms, at, 3 * TERMS), outputs, TERMS, row_of(predicted.differences, at, 3))
        for link in range(3):
            predicted.slopes[3 * at + link] = slopes[3 * at + link] * outputs[GAINS + link] >> FRACTION_BITS
        for place in range(LOGIT_COLUMNS):
            logits[place] = outputs[LOGITS + place]


@export
def read_refiner(terms: Shorts, outputs: Shorts, changes: Rows) -> None:
    for at in range(len(changes) // 3):
        _weighed(row_of(terms, at, 3 * TERMS), row_of(outputs, at, 2 * CELLS), CELLS, row_of(changes, at, 3))
