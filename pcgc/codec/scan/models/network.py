"""A network of one hidden layer, which starts from nothing and learns as it codes. The 16 lanes are its batch.

Hidden units come in groups of 16. A group has a vector of weights for each input, and then one for each output.
"""

from typing import Annotated

from pcgc.codec.scan.models.arithmetic import hashed, within
from pcgc.codec.scan.models.products import add_product, add_transposed_product
from pcgc.kernels import function
from pcgc.kernels.arena import Arena, zeros
from pcgc.kernels.memory import Buffer, Struct, clear, part
from pcgc.kernels.simd import LANES, FloatVector, floats, ints, lane_numbers, select, sqrt, transpose

INPUTS, OUTPUTS = 40, 24
MOST_GROUPS = 4
_WEIGHTS = INPUTS + OUTPUTS
_FIRST_WEIGHT, _LARGEST_WEIGHT = 0.3125, 16.0
_LEAST_RATE, _LEAST_FORGETTING = 2.0**-9, 2.0**-5
_LEAST_SQUARE = 2.0**-10  # so that a gradient that is mere noise takes no full step


class Network(Struct):
    groups: int
    updates: int
    inputs: Annotated[Buffer[FloatVector], INPUTS]
    hidden: Annotated[Buffer[FloatVector], MOST_GROUPS * LANES]
    outputs: Annotated[Buffer[FloatVector], OUTPUTS]
    output_gradients: Annotated[Buffer[FloatVector], OUTPUTS]
    hidden_gradients: Annotated[Buffer[FloatVector], LANES]
    transposed: Annotated[Buffer[FloatVector], LANES]
    weight_gradients: Annotated[Buffer[FloatVector], _WEIGHTS]
    weights: Annotated[Buffer[FloatVector], MOST_GROUPS * _WEIGHTS]
    mean_squares: Annotated[Buffer[FloatVector], MOST_GROUPS * _WEIGHTS]  # of the weights' gradients


@function
def new_network(arena: Arena, groups: int) -> Network:
    """The first layer is scattered, so that the hidden units differ. The second is zero."""
    network = zeros(arena, Network, 1)[0]
    network.groups = groups
    for group in range(groups):
        for place in range(INPUTS):
            scattered = hashed(lane_numbers() + (group * INPUTS + place) * LANES, ints(1))
            network.weights[group * _WEIGHTS + place] = floats(scattered >> 16) * (_FIRST_WEIGHT / 2**15)
    return network


@function
def forward(network: Network) -> None:
    for place in range(OUTPUTS):
        network.outputs[place] = floats(0)
    for group in range(network.groups):
        weights, hidden = part(network.weights, group * _WEIGHTS, _WEIGHTS), part(network.hidden, group * LANES, LANES)
        for unit in range(LANES):
            hidden[unit] = floats(0)
        add_transposed_product(hidden, weights, network.inputs)
        for unit in range(LANES):
            hidden[unit] = max(hidden[unit], 0)
        network.hidden[0] = floats(1)  # the outputs' bias
        add_product(network.outputs, part(weights, INPUTS, OUTPUTS), hidden)


@function
def learn(network: Network) -> None:
    """One step of RMSProp along `output_gradients`. The rate falls, since the network starts from nothing."""
    network.updates += 1
    updates = floats(network.updates)
    rate, forgetting = 2 / (updates + 150) + _LEAST_RATE, max(1 / updates, _LEAST_FORGETTING)
    gradients, transposed = network.weight_gradients, network.transposed
    for group in range(network.groups):
        weights, hidden = part(network.weights, group * _WEIGHTS, _WEIGHTS), part(network.hidden, group * LANES, LANES)
        clear(network.hidden_gradients)
        clear(gradients)
        add_transposed_product(network.hidden_gradients, part(weights, INPUTS, OUTPUTS), network.output_gradients)
        for unit in range(LANES):
            network.hidden_gradients[unit] = select(hidden[unit] > 0, network.hidden_gradients[unit], 0)
        transpose(network.hidden_gradients, transposed)
        add_product(part(gradients, 0, INPUTS), network.inputs, transposed)
        transpose(hidden, transposed)
        add_product(part(gradients, INPUTS, OUTPUTS), network.output_gradients, transposed)
        mean_squares = part(network.mean_squares, group * _WEIGHTS, _WEIGHTS)
        for place in range(_WEIGHTS):
            gradient = gradients[place]
            mean_square = mean_squares[place]
            mean_square = mean_squares[place] = (
                mean_square + (gradient * gradient + _LEAST_SQUARE - mean_square) * forgetting
            )
            weights[place] = within(weights[place] + gradient * rate / sqrt(mean_square), _LARGEST_WEIGHT)
