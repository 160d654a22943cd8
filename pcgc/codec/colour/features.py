"""What the networks see around a pair, and the predictions that their outputs make of the terms.

All is measured in the pair's own step, so that one model serves every rate and level.
"""

from typing import NamedTuple

import numpy as np

from pcgc.arrays import Ints
from pcgc.codec.colour.nodes import ACTIVITY, COLOUR_BITS, DIFFERENCE, FINE_BITS, MEAN, RESIDUAL, STEP, WEIGHTS
from pcgc.codec.records.model import MANTISSA_LOGS, clip, log2
from pcgc.nets.colour import CELL_INPUTS, CELLS, CENTRE, GAINS, INPUTS, TERMS, WEIGHT_BITS
from pcgc.nets.layers import FRACTION_BITS, ONE
from pcgc.runtime.jit import kernel, step

SLOPE_BITS = 8
_PAIR = CELL_INPUTS * CELLS  # where the pair's own inputs begin
_LARGEST_TERM, _LARGEST_SIZE = 32767, 8191
# A cell counts by how much of its boundary it shares with the pair.
_NEARNESS = np.array([4 >> abs(cell // 9 - 1) + abs(cell // 3 % 3 - 1) + abs(cell % 3 - 1) - 1 if cell != CENTRE else 0
                      for cell in range(CELLS)])  # fmt: skip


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

    @staticmethod
    def empty(count: int) -> "Described":
        return Described(*(np.zeros((count, *shape), np.int16) for shape in ((INPUTS,), (3, TERMS), (3,))))


@step
def _size(fine: int) -> int:
    return _SIZES[min(fine, _LARGEST_SIZE)]


@step
def _in_fine_steps(value: int, inverse: int) -> int:
    return clip(value * inverse + (1 << 23) >> 24, -_LARGEST_TERM, _LARGEST_TERM)


@kernel
def describe(
    nodes: Ints, around: Ints, pairs: Ints, passes: Ints, height: int, refining: bool, described: Described
) -> None:
    """When `refining`, the first terms are the cells' residuals in the place of their means."""
    inputs, terms, slopes = described
    for row, node in enumerate(pairs):
        inverse = (1 << 24 + FINE_BITS) // nodes[node, STEP]
        weight = nodes[node, WEIGHTS] + nodes[node, WEIGHTS + 1]
        per_weight = (ONE << 24) // weight
        trend = 0
        for channel in range(3):
            along = across = differences = residuals = activity = 0
            for cell in range(CELLS):
                other = around[node, cell]
                if not other:
                    continue
                mean = _in_fine_steps(nodes[other, MEAN + channel] - nodes[node, MEAN + channel], inverse)
                difference = _in_fine_steps(nodes[other, DIFFERENCE + channel], inverse)
                residual = _in_fine_steps(nodes[other, RESIDUAL + channel], inverse)
                terms[row, channel, cell], terms[row, channel, CELLS + cell] = residual if refining else mean, difference
                nearness, side = _NEARNESS[cell], cell // 9 - 1
                along += nearness * abs(mean) * abs(side)
                across += nearness * abs(mean) * (1 - abs(side))
                differences += nearness * abs(difference)
                residuals += nearness * abs(residual)
                activity += nearness * nodes[other, ACTIVITY + channel]
                if not channel:
                    trend += nearness * side * mean
                    inputs[row, cell] = _size(mean) if mean > 0 else -_size(-mean)
                    inputs[row, CELLS + cell] = _size(difference) if difference > 0 else -_size(-difference)
                    inputs[row, 2 * CELLS + cell] = _size(abs(residual))
                    inputs[row, 3 * CELLS + cell] = _size(nodes[other, ACTIVITY])
                    inputs[row, 4 * CELLS + cell] = min(nodes[other, WEIGHTS] * per_weight >> 23, 3 * ONE)
                    inputs[row, 5 * CELLS + cell] = min(nodes[other, WEIGHTS + 1] * per_weight >> 23, 3 * ONE)
            own = abs(_in_fine_steps(nodes[node, RESIDUAL + channel], inverse)) if refining else across >> 4
            at = _PAIR + 6 * channel
            inputs[row, at], inputs[row, at + 1] = _size(along >> 3), _size(own)
            inputs[row, at + 2], inputs[row, at + 3] = _size(differences >> 3), _size(residuals >> 2)
            inputs[row, at + 4], inputs[row, at + 5] = _size(activity >> 3), _size(nodes[node, ACTIVITY + channel])
        if trend < 0:  # a negative of the colours wants the same weights
            for place in range(2 * CELLS):
                inputs[row, place] = -inputs[row, place]

        yy = uu = 32 << 2 * FINE_BITS - 4  # so that noise alone gives no slope
        yu = yv = uv = 0
        for term in range(0 if refining else TERMS):
            y, u, v = np.int64(terms[row, 0, term]), np.int64(terms[row, 1, term]), np.int64(terms[row, 2, term])
            yy, uu, yu, yv, uv = yy + y * y, uu + u * u, yu + y * u, yv + y * v, uv + u * v
        for link, slope in enumerate(((yu << SLOPE_BITS) // yy, (yv << SLOPE_BITS) // yy, (uv << SLOPE_BITS) // uu)):
            slopes[row, link] = clip(slope, -511, 511)
            inputs[row, _PAIR + 18 + link] = abs(slopes[row, link]) >> 1
        if passes[row]:
            inputs[row, _PAIR + 20 + passes[row]] = ONE
        if height >= 0:
            inputs[row, _PAIR + 24 + height % 3] = ONE
        inputs[row, _PAIR + 27] = min(log2(weight) >> 3, 4 * ONE) - ONE
        inputs[row, _PAIR + 28] = clip(log2(nodes[node, STEP]) - (COLOUR_BITS + 2 << 8) >> 3, -4 * ONE, 4 * ONE)
        inputs[row, _PAIR + 29] = clip((nodes[node, MEAN] >> COLOUR_BITS) - 128, -2 * ONE, 2 * ONE)


@kernel
def weigh_terms(described: Described, outputs: Ints, count: int, sums: Ints) -> None:
    """The first `count` terms of each channel, under the weights that a network gave."""
    for row in range(len(sums)):
        for channel in range(3):
            terms, weights, total = described.terms[row, channel], outputs[row, min(channel, 1) * count :], 0
            for term in range(count):
                total += np.int32(terms[term]) * np.int32(weights[term])
            sums[row, channel] = total + (1 << WEIGHT_BITS - 1) >> WEIGHT_BITS


def slopes_of(described: Described, outputs: Ints) -> Ints:
    """The local slopes, under the predictor's gains."""
    return described.slopes.astype(np.int32) * outputs[:, GAINS : GAINS + 3] >> FRACTION_BITS


@kernel
def mark_changed(nodes: Ints, around: Ints, pairs: Ints, changed: Ints) -> None:
    """The pairs with a residual among their cells: the refiner would add nothing to the others."""
    for row, node in enumerate(pairs):
        found = 0
        for other in around[node]:
            found |= nodes[other, RESIDUAL] | nodes[other, RESIDUAL + 1] | nodes[other, RESIDUAL + 2]
        changed[row] = found != 0
