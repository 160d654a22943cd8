"""What the decoder knows of a level's nodes, and how that passes to their children. Colours are YUV in Q12."""

import numpy as np

from pcgc.entropy.fixed_point import clip
from pcgc.kernels import export
from pcgc.kernels.arrays import Array1, Array2

COLOUR_BITS = 12
# A node's columns. The first four have one for each channel.
MEAN, DIFFERENCE, RESIDUAL, ACTIVITY, WEIGHTS, STEP = 0, 3, 6, 9, 12, 14
COLUMNS = 16  # a cache line
LIMIT = 1 << 23  # on a mean or a difference, whatever a stream says
FINE_BITS = 5  # predictions and targets count 1/32 of a pair's step

Rows = Array2[np.int32]  # one for each node or pair
Indices = Array1[np.int32]


@export
def weigh(nodes: Rows, children: Rows, starts: Indices, step: int) -> None:
    """RAHT's coefficient is √(w₀ w₁ / (w₀ + w₁)) times the difference, so the difference's step is `step` over that."""
    for node in range(1, len(nodes)):
        for side in range(2):
            child = children[node, side]
            nodes[node, WEIGHTS + side] = starts[child] - starts[child - 1] if child else 0
        low, high = nodes[node, WEIGHTS], nodes[node, WEIGHTS + 1]
        if low and high:  # the root of a whole number below 2**52 has the right floor on every machine
            nodes[node, STEP] = max(step * int(np.sqrt((low + high << 36) // (low * high))) >> 18, 1)


@export
def true_differences(
    nodes: Rows, children: Rows, starts: Indices, sums: Array2[np.int64], pairs: Indices, found: Array2[np.int64]
) -> None:
    """For the encoder, in fine steps. `sums` has the running totals of the points' colours."""
    for row, node in enumerate(pairs):
        child = children[node, 1]
        first, middle, end = starts[child - 2], starts[child - 1], starts[child]
        for channel in range(3):
            high = (sums[end, channel] - sums[middle, channel]) / (end - middle)
            low = (sums[middle, channel] - sums[first, channel]) / (middle - first)
            found[row, channel] = np.rint((high - low) * (1 << FINE_BITS) / nodes[node, STEP])


@export
def add_differences(nodes: Rows, pairs: Indices, changes: Rows) -> None:
    """`changes` are in fine steps."""
    for row, node in enumerate(pairs):
        for channel in range(3):
            change = changes[row, channel] * nodes[node, STEP] + (1 << FINE_BITS - 1) >> FINE_BITS
            nodes[node, DIFFERENCE + channel] = clip(nodes[node, DIFFERENCE + channel] + change, -LIMIT, LIMIT)


@export
def descend(nodes: Rows, children: Rows, finer: Rows) -> None:
    """Each pair keeps its weighted mean. The activity is a fading sum of the sizes of the ancestors' residuals."""
    for node in range(len(nodes)):
        low, high, own = children[node, 0], children[node, 1], nodes[node]
        share = (own[WEIGHTS + 1] << 24) // (own[WEIGHTS] + own[WEIGHTS + 1]) if low and high else 0
        for channel in range(3):
            difference, activity, residual = own[DIFFERENCE + channel], own[ACTIVITY + channel], own[RESIDUAL + channel]
            if low and high:
                activity += (min(abs(residual) // own[STEP], 64) << FINE_BITS + 1 if residual else 0) - activity >> 2
            mean = own[MEAN + channel] - (difference * share + (1 << 23) >> 24)
            for child, value in ((low, mean), (high, mean + difference)):
                if child:
                    finer[child, MEAN + channel], finer[child, ACTIVITY + channel] = (
                        clip(value, -LIMIT, LIMIT),
                        activity,
                    )


@export
def mark_near(around: Rows, changed: Indices, marks: Array1[np.bool_]) -> None:
    """The nodes that have a changed one among their cells, since each is among those of its own."""
    for node in changed:
        for other in around[node]:
            marks[other] = True
