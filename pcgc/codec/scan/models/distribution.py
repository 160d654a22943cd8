"""A mixture of bell curves over whole numbers, and the coding of one number in each lane as one interval of it.

At u widths from its centre, a component's tail holds 1 / (1 + b⁴) of it, with b = 1 + u + u². That is close to
a normal distribution in the middle, has room for outliers, and needs no exponential.
"""

from typing import Annotated

import numpy as np

from pcgc.codec.scan.models.arithmetic import times_sign
from pcgc.entropy.rans import WHOLE, Coder, code_interval, slot
from pcgc.kernels import function, inline
from pcgc.kernels.memory import Buffer, Struct, view
from pcgc.kernels.simd import LANES, FloatVector, IntVector, floats, ints, lane_numbers, lanes_set, select, truncated

COMPONENTS = 8
REACH = 1 << 14  # of the numbers, either side of zero
_SHARED = WHOLE - 2 * REACH - 1024  # each number has one count besides its share of these, and rounding needs a margin
_FARTHEST = 48.0  # widths; b⁴ then stays far from overflow


class Distribution(Struct):
    coder: Coder
    lanes: int
    lowest: IntVector  # this number takes all the mass below it
    highest: IntVector
    starts: Annotated[Buffer[np.int32], LANES]
    ends: Annotated[Buffer[np.int32], LANES]
    centres: Annotated[Buffer[FloatVector], COMPONENTS]
    sharpness: Annotated[Buffer[FloatVector], COMPONENTS]  # one over the width
    weights: Annotated[Buffer[FloatVector], COMPONENTS]  # which add up to one


@inline
def _base(distance: FloatVector) -> FloatVector:
    return (distance + 1) * distance + 1


@inline
def _tail(base: FloatVector, weight: FloatVector | float) -> FloatVector:
    square = base * base
    return weight / (square * square + 1)


@inline
def _start_of(distribution: Distribution, numbers: IntVector) -> IntVector:
    """Of each number's interval. Every operation is monotonic, so no interval is empty."""
    edges, mass = floats(numbers) - 0.5, floats(0)
    for component in range(COMPONENTS):
        weight = distribution.weights[component]
        widths = (edges - distribution.centres[component]) * distribution.sharpness[component]
        mass += times_sign(weight * 0.5 - _tail(_base(min(abs(widths), _FARTHEST)), weight), widths)
    starts = truncated(mass * _SHARED) + numbers + WHOLE // 2
    return select(numbers <= distribution.lowest, 0, select(numbers > distribution.highest, WHOLE, starts))


@function
def code_numbers(
    distribution: Distribution, numbers: IntVector, guesses: IntVector, error_scales: IntVector
) -> IntVector:
    """A reader searches outwards from the guesses, in strides from `error_scales` up. Neither changes the result."""
    coder, starts, ends = distribution.coder, view(distribution.starts, IntVector), view(distribution.ends, IntVector)
    if coder.writing:
        starts[0], ends[0] = _start_of(distribution, numbers), _start_of(distribution, numbers + 1)
    else:
        for lane in range(LANES):
            distribution.starts[lane] = slot(coder, lane)
        slots, start, end = starts[0], ints(0), ints(WHOLE)
        numbers, probe = distribution.lowest, guesses
        beyond = select(lane_numbers() < distribution.lanes, distribution.highest, numbers) + 1
        while lanes_set(beyond - numbers > 1):
            probe = max(min(probe, beyond - 1), numbers + 1)
            found = _start_of(distribution, probe)
            above = found <= slots
            numbers, start = select(above, probe, numbers), select(above, found, start)
            beyond, end = select(above, beyond, probe), select(above, end, found)
            stride = min(error_scales, (beyond - numbers) >> 1)
            probe, error_scales = select(above, numbers + stride, beyond - stride), min(error_scales << 2, REACH)
        starts[0], ends[0] = start, end
    for lane in range(distribution.lanes):
        code_interval(coder, lane, distribution.starts[lane], distribution.ends[lane])
    return numbers


@inline
def at_edge(distribution: Distribution, component: int, edges: FloatVector) -> tuple[FloatVector, ...]:
    """For learning: the edge's distance in widths, the tail beyond it with the same sign, and the density there."""
    widths = (edges - distribution.centres[component]) * distribution.sharpness[component]
    distance = min(abs(widths), _FARTHEST)
    base = _base(distance)
    tail = _tail(base, 1.0)
    return (
        times_sign(distance, widths),
        times_sign(tail, widths),
        tail * (1 - tail) * (distance * 8 + 4) / base,
    )
