"""What the networks see around a pair, and the predictions that their outputs make of the terms.

All is measured in the pair's own step, so that one model serves every rate and level.
"""

from typing import NamedTuple

import numpy as np

from pcgc.arrays import Ints
from pcgc.codec.colour.nodes import (
    ACTIVITY,
    COLOUR_BITS,
    DIFFERENCE,
    FINE_BITS,
    MEAN,
    RESIDUAL,
    STEP,
    WEIGHTS,
    Indices,
    Rows,
)
from pcgc.codec.colour.tree import Split
from pcgc.entropy.fixed_point import MANTISSA_LOGS, clip, log2
from pcgc.geometry.neighbours import OFFSETS
from pcgc.kernels import export, inline
from pcgc.kernels.arrays import Array1, Array2, Array3
from pcgc.kernels.memory import Buffer, view
from pcgc.kernels.simd import IntVector, bit_length, ints, lane_numbers, select
from pcgc.nets.colour import CELL_INPUTS, CELLS, CENTRE, GAINS, INPUTS, TERMS, WEIGHT_BITS
from pcgc.nets.layers import FRACTION_BITS, ONE

SLOPE_BITS = 8
_PAIR = CELL_INPUTS * CELLS  # where the pair's own inputs begin
_LARGEST_SIZE = 8191
_NEARNESS = np.array([0, 4, 2, 1])[abs(OFFSETS).sum(axis=1)]  # of a cell that shares a face, an edge or a corner
_TRENDS = _NEARNESS * OFFSETS[:, 0]


def _sizes() -> Ints:
    """For each count of fine steps, ½ log₂ (1 + count / 8) as an activation."""
    counts = np.arange(_LARGEST_SIZE + 1) + 8
    bits = np.frexp(counts)[1]
    return (((bits - 4 << 8) + MANTISSA_LOGS[(counts << 10 >> bits) - 512]) >> 3).astype(np.int16)


_SIZES = _sizes()


class Described(NamedTuple):
    """A row for each pair."""

    inputs: Array2[np.int16]  # (N, INPUTS) activations
    terms: Array3[np.int16]  # (N, 3, TERMS), in fine steps
    slopes: Array2[np.int16]  # (N, 3): of U on Y, V on Y and V on U, among the cells around


def describe(nodes: Ints, split: Split, pairs: Ints, passes: Ints, *, refining: bool) -> Described:
    """When `refining`, the first terms are the cells' residuals in the place of their means."""
    described = Described(*(np.zeros((len(pairs), *shape), np.int16) for shape in ((INPUTS,), (3, TERMS), (3,))))
    _describe(nodes, split.around, pairs, passes, split.height, refining, described, np.zeros(CELLS + 1, np.int32))
    return described


@inline
def _size(fine: int) -> int:
    return _SIZES[min(fine, _LARGEST_SIZE) & _LARGEST_SIZE]


@inline
def _signed_size(fine: int) -> int:
    return (_size(abs(fine)) ^ fine >> 63) - (fine >> 63)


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
    columns: Buffer[np.int32],
    around: Rows,
    pairs: Indices,
    passes: Array1[np.int64],
    height: int,
    refining: bool,
    described: Described,
    cells: Buffer[np.int32],
) -> None:
    nodes = view(columns, IntVector)  # a node's columns fill one vector
    for at, node in enumerate(pairs):
        own, inputs, terms, slopes = nodes[node], described.inputs[at], described.terms[at], described.slopes[at]
        weight = own[WEIGHTS] + own[WEIGHTS + 1]
        colours, activities, weights = _scale(own[STEP], 1 << FINE_BITS), _scale(64, 64), _scale(weight, ONE)
        shifts = _by_column(colours[0], activities[0], weights[0])
        factors = _by_column(colours[1], activities[1], weights[1])
        origin = select(lane_numbers() < DIFFERENCE, own, 0)
        count = trend = 0
        for cell in range(CELLS):
            cells[count] = cell
            count += around[node, cell] > 0
        along = everywhere = ints(0)
        for place in range(count):
            cell = cells[place] & 31
            apart = (nodes[around[node, cell]] - origin) << 6 >> shifts
            seen: IntVector = (min(max(apart, -65533), 65533) * factors + 16384) >> 15
            sizes = abs(seen)
            along, everywhere = along + sizes * abs(_TRENDS[cell]), everywhere + sizes * _NEARNESS[cell]
            for channel in range(3):
                terms[channel, cell] = seen[RESIDUAL + channel] if refining else seen[MEAN + channel]
                terms[channel, CELLS + cell] = seen[DIFFERENCE + channel]
            trend += _TRENDS[cell] * seen[MEAN]
            inputs[cell], inputs[CELLS + cell] = _signed_size(seen[MEAN]), _signed_size(seen[DIFFERENCE])
            inputs[2 * CELLS + cell] = _size(abs(seen[RESIDUAL]))
            inputs[3 * CELLS + cell] = _size(seen[ACTIVITY])
            inputs[4 * CELLS + cell] = clip(2 * seen[WEIGHTS], 0, 3 * ONE)
            inputs[5 * CELLS + cell] = clip(2 * seen[WEIGHTS + 1], 0, 3 * ONE)
        for channel in range(3):
            first, across = _PAIR + 6 * channel, everywhere[MEAN + channel] - along[MEAN + channel] >> 4
            inputs[first] = _size(along[MEAN + channel] >> 3)
            inputs[first + 1] = _size(abs(terms[channel, CENTRE]) if refining else across)
            inputs[first + 2] = _size(everywhere[DIFFERENCE + channel] >> 3)
            inputs[first + 3] = _size(everywhere[RESIDUAL + channel] >> 2)
            inputs[first + 4] = _size(everywhere[ACTIVITY + channel] >> 3)
            inputs[first + 5] = _size(own[ACTIVITY + channel])
        if trend < 0:  # a negative of the colours wants the same weights
            for place in range(2 * CELLS):
                inputs[place] = -inputs[place]

        yy = uu = 32 << 2 * FINE_BITS - 4  # so that noise alone gives no slope
        yu = yv = uv = 0
        for term in range(0 if refining else TERMS):
            y, u, v = terms[0, term], terms[1, term], terms[2, term]
            yy, uu, yu, yv, uv = yy + y * y, uu + u * u, yu + y * u, yv + y * v, uv + u * v
        for link, slope in enumerate(((yu << SLOPE_BITS) // yy, (yv << SLOPE_BITS) // yy, (uv << SLOPE_BITS) // uu)):
            slopes[link] = clip(slope, -511, 511)
            inputs[_PAIR + 18 + link] = abs(slopes[link]) >> 1
        if passes[at]:
            inputs[_PAIR + 20 + passes[at]] = ONE
        if height >= 0:
            inputs[_PAIR + 24 + height % 3] = ONE
        inputs[_PAIR + 27] = min(log2(weight) >> 3, 4 * ONE) - ONE
        inputs[_PAIR + 28] = clip(log2(own[STEP]) - (COLOUR_BITS + 2 << 8) >> 3, -4 * ONE, 4 * ONE)
        inputs[_PAIR + 29] = clip((own[MEAN] >> COLOUR_BITS) - 128, -2 * ONE, 2 * ONE)


@export
def weigh_terms(described: Described, outputs: Array2[np.int16], count: int, sums: Rows) -> None:
    """The first `count` terms of each channel, under the weights that a network gave."""
    for at in range(len(sums)):
        for channel in range(3):
            terms, weights, total = described.terms[at, channel], outputs[at, min(channel, 1) * count :], 0
            for term in range(count):
                total += terms[term] * weights[term]
            sums[at, channel] = total + (1 << WEIGHT_BITS - 1) >> WEIGHT_BITS


def slopes_of(described: Described, outputs: Ints) -> Ints:
    """The local slopes, under the predictor's gains."""
    return described.slopes.astype(np.int32) * outputs[:, GAINS : GAINS + 3] >> FRACTION_BITS
