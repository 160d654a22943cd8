"""A network of one hidden layer, which gives each candidate a weight and a scale, and learns after each value.

Inputs are Q6, hidden units and outputs Q8, gradients Q12, the first layer's weights Q18 and all others Q16.
"""

from pcgc.codec.records.lanes import Lanes, greater, lesser, put, row
from pcgc.codec.records.model import CANDIDATES, GROUPS, HIDDEN, Model, within
from pcgc.runtime.jit import step

_TRANSPOSE_EVERY = 128  # values; the gradient passes through a copy that is at most this old


@step
def learning_rate(model: Model) -> int:
    """Q14: high at first, since the network starts from nothing."""
    return 24 + (320 << 10) // (model.count + 1024)


@step
def forward(model: Model) -> None:
    sums = row(model.hidden, 0) & 0
    for group in range(GROUPS):
        for lane in range(CANDIDATES):
            sums = sums + row(model.first_layer, group * CANDIDATES + lane) * model.inputs[group, lane]
    put(model.hidden, 0, lesser(greater(sums >> 16, 0), 2047))
    model.hidden[0] = 256  # the outputs' bias
    sums = sums & 0
    for unit in range(HIDDEN):
        sums = sums + row(model.second_layer, unit) * model.hidden[unit]
    put(model.outputs, 0, sums >> 16)


@step
def backward(model: Model, from_nodes: Lanes) -> None:
    """`model.outputs` holds their gradients, and `from_nodes` what the decisions add to the hidden units', in Q22."""
    rate, hidden = learning_rate(model), row(model.hidden, 0)
    if not model.count % _TRANSPOSE_EVERY:
        for unit in range(HIDDEN):
            for output in range(2 * CANDIDATES):
                model.second_transposed[output, unit] = model.second_layer[unit, output] >> 6
    sums = from_nodes
    for output in range(2 * CANDIDATES):
        sums = sums + row(model.second_transposed, output) * model.outputs[output]
    change = row(model.outputs, 0) * rate >> 4
    for unit in range(HIDDEN):
        put(model.second_layer, unit, row(model.second_layer, unit) + (change * model.hidden[unit] + 8192 >> 14))
    change = (within(sums >> 10, 8192) & (0 < hidden)) * rate >> 4
    for group in range(GROUPS):
        for lane in range(CANDIDATES):
            at = group * CANDIDATES + lane
            put(model.first_layer, at, row(model.first_layer, at) + (change * model.inputs[group, lane] + 512 >> 10))
