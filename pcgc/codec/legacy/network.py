"""A network of one hidden layer, which gives each candidate a weight and a scale, and learns after each batch.

Inputs are Q6, hidden units and outputs Q8, and gradients Q12. Weights are Q26, and only their high halves are applied.
"""

from pcgc.codec.legacy.batches import BATCH, outer_sum, pairs, product, recalled, remember
from pcgc.codec.legacy.model import CANDIDATES, HIDDEN, OUTPUTS, Model, within
from pcgc.kernels import function, inline
from pcgc.kernels.legacy import Lanes, halves, joined, put, row

_TRANSPOSE_EVERY = 256  # values; the gradient passes through a copy that is at most this old


@inline
def forward(model: Model) -> Lanes:
    if not model.count % BATCH:
        _learn(model)
    put(model.spread_pairs, 0, pairs(row(model.inputs, 0), row(model.inputs, 2)))
    sums = product(model.first_pairs, 0, model.spread_pairs)
    put(model.spread_pairs, 0, pairs(row(model.inputs, 1), row(model.inputs, 3)))
    sums = sums + product(model.first_pairs, CANDIDATES, model.spread_pairs)
    put(model.hidden, 0, min(max(sums >> 8, 0), 2047))
    model.hidden[0] = 256  # the outputs' bias
    low, high = halves(row(model.hidden, 0))
    put(model.spread_pairs, 0, pairs(low, high))
    return product(model.second_pairs, 0, model.spread_pairs) >> 10


@inline
def backward(model: Model, gradients: Lanes, from_nodes: Lanes) -> None:
    """Given the outputs' gradients, and what the decisions add to the hidden units', in Q22."""
    hidden, count = row(model.hidden, 0), model.count
    low, high = halves(gradients)
    put(model.spread_pairs, 0, pairs(low, high))
    sums = from_nodes + product(model.transposed_pairs, 0, model.spread_pairs)
    remember(model.past_first, count, (within(sums >> 10, 6000) & (hidden > 0)) * model.rate + 32 >> 6)
    remember(model.past_second, count, gradients * model.rate + 128 >> 8)
    remember(model.past_hidden, count, hidden)
    remember(model.past_near, count, joined(row(model.inputs, 0), row(model.inputs, 1)))
    remember(model.past_far, count, joined(row(model.inputs, 2), row(model.inputs, 3)))


@function
def _learn(model: Model) -> None:
    """From the last batch. Before the first, it only sets the pairs and the rate."""
    model.rate = 24 + (320 << 10) // (model.count + 1024)  # Q14: high at first, since the network starts from nothing
    changes = recalled(model.past_first)
    for place in range(2 * CANDIDATES):
        low = row(model.first_layer, place) + outer_sum(model.past_near, place, changes)
        high = row(model.first_layer, place + 2 * CANDIDATES) + outer_sum(model.past_far, place, changes)
        put(model.first_layer, place, low)
        put(model.first_layer, place + 2 * CANDIDATES, high)
        put(model.first_pairs, place, pairs(low >> 16, high >> 16))
    changes = recalled(model.past_second)
    for unit in range(HIDDEN // 2):
        low = row(model.second_layer, unit) + outer_sum(model.past_hidden, unit, changes)
        high = row(model.second_layer, unit + HIDDEN // 2) + outer_sum(model.past_hidden, unit + HIDDEN // 2, changes)
        put(model.second_layer, unit, low)
        put(model.second_layer, unit + HIDDEN // 2, high)
        put(model.second_pairs, unit, pairs(low >> 16, high >> 16))
    if not model.count % _TRANSPOSE_EVERY:
        for unit in range(HIDDEN):
            for output in range(OUTPUTS // 2):
                first, second = model.second_layer[unit, output], model.second_layer[unit, output + OUTPUTS // 2]
                model.transposed_pairs[output, unit] = (first >> 16 & 0xFFFF) + (second >> 16 << 16)
