"""What the decoder knows of a level's nodes, and how that passes to their children. Colours are YUV in Q12.

Tables reach the kernels as flat buffers, which index several times faster than arrays with axes.
"""

from typing import Any

import numpy as np

from pcgc.entropy.fixed_point import clip
from pcgc.kernels import export, inline
from pcgc.kernels.memory import Buffer, part, prefetch

COLOUR_BITS = 12
# A node's columns. The first four have one for each channel.
MEAN, DIFFERENCE, RESIDUAL, ACTIVITY, WEIGHTS, STEP = 0, 3, 6, 9, 12, 14
COLUMNS = 16  # a cache line
LIMIT = 1 << 23  # on a mean or a difference, whatever a stream says
FINE_BITS = 5  # predictions and targets count 1/32 of a pair's step
AHEAD = 8  # pairs. Those of a pass lie far apart, so their rows are asked for early.

Rows = Buffer[np.int32]  # one for each node or pair
Indices = Buffer[np.int32]
Shorts = Buffer[np.int16]


@inline
def row_of(table: Buffer[Any], row: int, columns: int) -> Any:
    return part(table, row * columns, columns)


@inline
def coming(pairs: Indices, at: int, distance: int) -> int:
    """The pair that is so far ahead, or the last one."""
    return int(pairs[min(at + distance, len(pairs) - 1)])


@export
def weigh(nodes: Rows, children: Rows, starts: Indices, step: int) -> None:
    """RAHT's coefficient is √(w₀ w₁ / (w₀ + w₁)) times the difference, so the difference's step is `step` over that."""
    for node in range(len(children) // 2):
        own = row_of(nodes, node, COLUMNS)
        for side in range(2):
            child = children[2 * node + side]
            own[WEIGHTS + side] = starts[child] - starts[max(child - 1, 0)]
        low, high = own[WEIGHTS], own[WEIGHTS + 1]
        if low and high:  # the root of a whole number below 2**52 has the right floor on every machine
            own[STEP] = max(step * int(np.sqrt((low + high << 36) // (low * high))) >> 18, 1)


@export
def find_running_sums(colours: Buffer[np.int32], order: Buffer[np.int64], sums: Buffer[np.int64]) -> None:
    """`sums` has a first row of zeros."""
    for place in range(len(order)):
        for channel in range(3):
            sums[3 * place + 3 + channel] = sums[3 * place + channel] + colours[3 * order[place] + channel]


@export
def true_differences(
    nodes: Rows, children: Rows, starts: Indices, sums: Buffer[np.int64], pairs: Indices, found: Buffer[np.int64]
) -> None:
    """For the encoder, in fine steps. `sums` has the running totals of the points' colours."""
    for row in range(len(pairs)):
        prefetch(sums, 3 * starts[children[2 * coming(pairs, row, AHEAD)]])
        child, step = children[2 * pairs[row] + 1], nodes[COLUMNS * pairs[row] + STEP]
        first, middle, end = starts[child - 2], starts[child - 1], starts[child]
        for channel in range(3):
            high = (sums[3 * end + channel] - sums[3 * middle + channel]) / (end - middle)
            low = (sums[3 * middle + channel] - sums[3 * first + channel]) / (middle - first)
            found[3 * row + channel] = int(np.rint((high - low) * (1 << FINE_BITS) / step))


@export
def add_differences(nodes: Rows, pairs: Indices, changes: Rows) -> None:
    """`changes` are in fine steps."""
    for row in range(len(pairs)):
        prefetch(nodes, COLUMNS * coming(pairs, row, AHEAD))
        own = row_of(nodes, pairs[row], COLUMNS)
        for channel in range(3):
            change = changes[3 * row + channel] * own[STEP] + (1 << FINE_BITS - 1) >> FINE_BITS
            own[DIFFERENCE + channel] = clip(own[DIFFERENCE + channel] + change, -LIMIT, LIMIT)


@export
def descend(nodes: Rows, children: Rows, finer: Rows, columns: int) -> None:
    """Each pair keeps its weighted mean. The activity is a fading sum of the sizes of the ancestors' residuals.

    `finer` has COLUMNS, or only the means.
    """
    for node in range(len(children) // 2):
        low, high, own = children[2 * node], children[2 * node + 1], row_of(nodes, node, COLUMNS)
        if not (low and high):
            only = row_of(finer, low + high, columns)
            for channel in range(3):
                _inherit(only, channel, own[MEAN + channel], own[ACTIVITY + channel])
            continue
        share = (own[WEIGHTS + 1] << 24) // (own[WEIGHTS] + own[WEIGHTS + 1])
        for channel in range(3):
            difference, activity, residual = own[DIFFERENCE + channel], own[ACTIVITY + channel], own[RESIDUAL + channel]
            activity += (min(abs(residual) // own[STEP], 64) << FINE_BITS + 1 if residual else 0) - activity >> 2
            mean = own[MEAN + channel] - (difference * share + (1 << 23) >> 24)
            _inherit(row_of(finer, low, columns), channel, mean, activity)
            _inherit(row_of(finer, high, columns), channel, mean + difference, activity)


@inline
def _inherit(child: Rows, channel: int, mean: int, activity: int) -> None:
    child[MEAN + channel] = clip(mean, -LIMIT, LIMIT)
    if len(child) == COLUMNS:
        child[ACTIVITY + channel] = activity
