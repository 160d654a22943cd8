"""What the networks see around a pair, and the predictions that their outputs make of the terms.

All is measured in the pair's own step, so that one model serves every rate and level.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcgc.arrays import Ints
from pcgc.codec.colour.nodes import ACTIVITY, COLOUR_BITS, COLUMNS, DIFFERENCE, FINE_BITS, MEAN, RESIDUAL, STEP, WEIGHTS
from pcgc.codec.colour.tree import Split
from pcgc.codec.records.lanes import Lanes, bit_length, magnitude, put, row
from pcgc.codec.records.model import MANTISSA_LOGS, clip, log2, within
from pcgc.geometry.neighbours import OFFSETS
from pcgc.nets.colour import CELL_INPUTS, CELLS, CENTRE, GAINS, INPUTS, TERMS, WEIGHT_BITS
from pcgc.nets.layers import FRACTION_BITS, ONE
from pcgc.runtime.jit import kernel, step

Work = Any  # one record of _WORK

SLOPE_BITS = 8
_PAIR = CELL_INPUTS * CELLS  # where the pair's own inputs begin
_LARGEST_SIZE = 8191
_NEARNESS = np.array([0, 4, 2, 1])[abs(OFFSETS).sum(axis=1)]  # of a cell that shares a face, an edge or a corner
_TRENDS = _NEARNESS * OFFSETS[:, 0]
_NODE = np.dtype([("columns", "i4", (COLUMNS,))])
_VECTORS = [(name, "i4", (COLUMNS,)) for name in ("origin", "shifts", "factors")]
_WORK = np.dtype([*_VECTORS, ("seen", "i4", (2, COLUMNS)), ("cells", "i4", (CELLS + 1,))])


def _sizes() -> Ints:
    """For each count of fine steps, ½ log₂ (1 + count / 8) as an activation."""
    counts = np.arange(_LARGEST_SIZE + 1) + 8
    bits = np.frexp(counts)[1]
    return (((bits - 4 << 8) + MANTISSA_LOGS[(counts << 10 >> bits) - 512]) >> 3).astype(np.int16)


_SIZES = _sizes()


class Described(NamedTuple):
    """A row for each pair."""

    inputs: Ints  # (N, INPUTS) activations
    terms: Ints  # (N, 3, TERMS), in fine steps
    slopes: Ints  # (N, 3): of U on Y, V on Y and V on U, among the cells around


def describe(nodes: Ints, split: Split, pairs: Ints, passes: Ints, *, refining: bool) -> Described:
    """When `refining`, the first terms are the cells' residuals in the place of their means."""
    described = Described(*(np.zeros((len(pairs), *shape), np.int16) for shape in ((INPUTS,), (3, TERMS), (3,))))
    _describe(
        nodes.reshape(-1).view(_NODE),
        split.around,
        pairs,
        passes,
        split.height,
        refining,
        described,
        np.zeros(1, _WORK)[0],
    )
    return described


@step
def _size(fine: int) -> int:
    return _SIZES[min(fine, _LARGEST_SIZE) & _LARGEST_SIZE]


@step
def _signed_size(fine: int) -> int:
    return (_size(abs(fine)) ^ fine >> 63) - (fine >> 63)


@step
def _set_scale(work: Work, first: int, end: int, unit: int, count: int) -> None:
    """So that `_scaled` gives `count` for each `unit` in these columns, which it first shifts to about 64."""
    shift = bit_length(unit) - 1
    factor = (count << 9 + shift) // unit
    for column in range(first, end):
        work.shifts[column], work.factors[column] = shift, factor


@step
def _scaled(work: Work, columns: Lanes) -> Lanes:
    return within(columns - row(work.origin, 0) << 6 >> row(work.shifts, 0), 65533) * row(work.factors, 0) + 16384 >> 15


@kernel
def _describe(
    nodes: NDArray[np.void],
    around: Ints,
    pairs: Ints,
    passes: Ints,
    height: int,
    refining: bool,
    described: Described,
    work: Work,
) -> None:
    _set_scale(work, ACTIVITY, WEIGHTS, 64, 64)
    for at, node in enumerate(pairs):
        own, inputs, terms, slopes = (
            nodes[node].columns,
            described.inputs[at],
            described.terms[at],
            described.slopes[at],
        )
        weight = own[WEIGHTS] + own[WEIGHTS + 1]
        _set_scale(work, MEAN, ACTIVITY, own[STEP], 1 << FINE_BITS)
        _set_scale(work, WEIGHTS, STEP, weight, ONE)
        count = trend = 0
        for channel in range(3):
            work.origin[channel] = own[MEAN + channel]
        for cell in range(CELLS):
            work.cells[count] = cell
            count += around[node, cell] > 0
        along = everywhere = row(work.origin, 0) & 0
        for place in range(count):
            cell = work.cells[place] & 31
            scaled = _scaled(work, row(nodes[around[node, cell]].columns, 0))
            sizes = magnitude(scaled)
            along, everywhere = along + sizes * abs(_TRENDS[cell]), everywhere + sizes * _NEARNESS[cell]
            put(work.seen, 0, scaled)
            for channel in range(3):
                terms[channel, cell] = work.seen[0, RESIDUAL + channel] if refining else work.seen[0, MEAN + channel]
                terms[channel, CELLS + cell] = work.seen[0, DIFFERENCE + channel]
            trend += _TRENDS[cell] * work.seen[0, MEAN]
            inputs[cell], inputs[CELLS + cell] = (
                _signed_size(work.seen[0, MEAN]),
                _signed_size(work.seen[0, DIFFERENCE]),
            )
            inputs[2 * CELLS + cell] = _size(abs(work.seen[0, RESIDUAL]))
            inputs[3 * CELLS + cell] = _size(work.seen[0, ACTIVITY])
            inputs[4 * CELLS + cell] = clip(2 * work.seen[0, WEIGHTS], 0, 3 * ONE)
            inputs[5 * CELLS + cell] = clip(2 * work.seen[0, WEIGHTS + 1], 0, 3 * ONE)
        put(work.seen, 0, along)
        put(work.seen, 1, everywhere)
        for channel in range(3):
            first, across = _PAIR + 6 * channel, work.seen[1, MEAN + channel] - work.seen[0, MEAN + channel] >> 4
            inputs[first] = _size(work.seen[0, MEAN + channel] >> 3)
            inputs[first + 1] = _size(abs(terms[channel, CENTRE]) if refining else across)
            inputs[first + 2] = _size(work.seen[1, DIFFERENCE + channel] >> 3)
            inputs[first + 3] = _size(work.seen[1, RESIDUAL + channel] >> 2)
            inputs[first + 4] = _size(work.seen[1, ACTIVITY + channel] >> 3)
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


@kernel
def weigh_terms(described: Described, outputs: Ints, count: int, sums: Ints) -> None:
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
