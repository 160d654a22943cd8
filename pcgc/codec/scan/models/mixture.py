"""The full model of numbers: a mixture around a predictor's candidates, which a network weighs, widens and shifts.

    regressors ──→ least squares ──→ the first two candidates
    candidates, their recent errors, side inputs, features ──→ network ──→ a weight, a width and a shift for each

Candidates and regressors count from the predictor's anchor.
"""

from typing import Annotated

from pcgc.codec.scan.layer import Layer, parameter
from pcgc.codec.scan.models import network as networks
from pcgc.codec.scan.models import regression as regressions
from pcgc.codec.scan.models.arithmetic import exp2, flushed, log2, rounded, signed_log2, times_sign, within
from pcgc.codec.scan.models.distribution import COMPONENTS, REACH, Distribution, at_edge, code_numbers
from pcgc.codec.scan.models.network import Network
from pcgc.codec.scan.models.regression import Regression
from pcgc.entropy.rans import Coder, code_row_of_bits
from pcgc.errors import StreamError
from pcgc.kernels import function, inline
from pcgc.kernels.arena import zeros
from pcgc.kernels.memory import Buffer, Struct, part
from pcgc.kernels.simd import FloatVector, IntVector, floats, ints, lane_numbers, select, truncated

FITTED = 2  # the candidates that the regression gives; a predictor gives the others
FEATURES = networks.INPUTS - 3 * COMPONENTS
UNBOUNDED = (1 << 31) - 1  # as the largest value of a column that may hold any
_MOST_PERIOD = 64
# The network's inputs and outputs, in groups of one for each component.
_OFFSETS, _LOG_ERRORS, _SIDE_INPUTS, _FEATURES = (group * COMPONENTS for group in range(4))
_LOGITS, _WIDTHS, _SHIFTS = (group * COMPONENTS for group in range(3))
_LEAST_MASS = 2.0**-29  # so that a value which no component came near widens them all
_SHIFT_UNIT = 0.25  # widths
_LARGEST_GRADIENT = 3.0
_STEPS_TO_SLOW_DOWN = 512  # after each so many, updates are a step further apart
_FINEST = 9  # octaves of the log error; the bits of a value below that are noise, and go raw


class Mixture(Struct):
    coder: Coder
    lanes: int
    largest: int  # value
    period: int  # steps between updates
    wait: int
    step: int
    network: Network
    regression: Regression
    distribution: Distribution
    regressors: Buffer[FloatVector]
    side_inputs: Buffer[FloatVector]  # for each candidate, a logarithm that is higher if it is likely to be wrong
    features: Buffer[FloatVector]  # of about unit size
    error: FloatVector  # of the last prediction
    error_scale: FloatVector  # a running mean of its size
    log_error: FloatVector  # a running mean of its logarithm
    candidates: Annotated[Buffer[FloatVector], COMPONENTS]
    log_errors: Annotated[Buffer[FloatVector], COMPONENTS]  # of each candidate's errors
    widths: Annotated[Buffer[FloatVector], COMPONENTS]


@function
def new_mixture(layer: Layer, coder: Coder, regressors: int, largest: int, settings: int) -> Mixture:
    """`settings` is the place of two of the layer's parameters: the network's groups, and the period."""
    chunk, groups = layer.chunk, parameter(layer, settings, 1, networks.MOST_GROUPS)
    period = parameter(layer, settings + 1, 1, _MOST_PERIOD)
    if coder.state_count < chunk.lanes:
        raise StreamError("the stream is malformed: a layer has too few states for its lanes")
    model = zeros(chunk.arena, Mixture, 1)[0]
    model.coder, model.lanes, model.largest, model.period = coder, chunk.lanes, largest, period
    model.network = networks.new_network(chunk.arena, groups)
    model.regression, model.distribution = zeros(chunk.arena, Regression, 1)[0], zeros(chunk.arena, Distribution, 1)[0]
    model.regression.count = regressors
    model.distribution.coder, model.distribution.lanes = coder, chunk.lanes
    model.regressors = model.regression.regressors
    model.side_inputs = part(model.network.inputs, _SIDE_INPUTS, COMPONENTS)
    model.features = part(model.network.inputs, _FEATURES, FEATURES)
    model.error_scale, model.log_error = floats(16), floats(4)
    for component in range(COMPONENTS):
        model.log_errors[component] = model.log_error
    return model


@inline
def put(target: Buffer[FloatVector], first: int, values: tuple[FloatVector, ...]) -> None:
    """For a predictor: set these candidates, regressors, side inputs or features in turn."""
    for place in range(len(values)):
        target[first + place] = values[place]


@inline
def in_error_scales(model: Mixture, differences: FloatVector) -> FloatVector:
    """As a feature: the differences beside the recent errors, with their signs."""
    return signed_log2(differences / (model.error_scale + 0.5))


@inline
def relative_size(model: Mixture, differences: FloatVector) -> FloatVector:
    """As a side input or a feature: how far the differences' logarithm is from the log error."""
    return (log2(abs(differences) + 0.25) - model.log_error) * 0.25


@function
def _shape(model: Mixture, prediction: FloatVector, unit: FloatVector, origin: FloatVector) -> None:
    """Set the distribution, over numbers that count from `origin` in steps of 1 / `unit`."""
    inputs, outputs, distribution, log_error = (
        model.network.inputs,
        model.network.outputs,
        model.distribution,
        model.log_error,
    )
    per_log_error = exp2(-log_error)
    for component in range(FITTED, COMPONENTS):
        inputs[_OFFSETS + component] = signed_log2((model.candidates[component] - prediction) * per_log_error) * 0.5
        inputs[_LOG_ERRORS + component] = (model.log_errors[component] - log_error) * 0.5
    inputs[_OFFSETS], inputs[_OFFSETS + 1] = floats(1), log_error * 0.25 - 1
    inputs[_LOG_ERRORS], inputs[_LOG_ERRORS + 1] = (
        relative_size(model, model.error_scale),
        relative_size(model, model.error),
    )
    networks.forward(model.network)

    whole, widest = floats(0), max(log_error, _FINEST) + 8
    for component in range(COMPONENTS):
        # Before it has learnt, a candidate is as wide as its recent errors, and weighs less the larger they are.
        own = model.log_errors[component]
        odds = exp2(within(outputs[_LOGITS + component] - (own - log_error), 20.0))
        distribution.weights[component] = odds
        whole += odds
        exponent = max(min(outputs[_WIDTHS + component] + own + (3.0 if component == 1 else 1.0), widest), -5)
        width = model.widths[component] = exp2(exponent)
        centre = model.candidates[component] + outputs[_SHIFTS + component] * width * _SHIFT_UNIT
        distribution.centres[component], distribution.sharpness[component] = (
            (centre - origin) * unit,
            1 / (width * unit),
        )
    whole = 1 / whole
    for component in range(COMPONENTS):
        distribution.weights[component] *= whole


@function
def _learn(model: Mixture, numbers: IntVector, targets: FloatVector) -> None:
    """Follow the gradient of the logarithm of the mass that each number had."""
    distribution, gradients, in_use = model.distribution, model.network.output_gradients, lane_numbers() < model.lanes
    outputs = model.network.outputs
    lower = select(numbers > distribution.lowest, floats(numbers) - 0.5, -(2.0**60))
    upper = select(numbers < distribution.highest, floats(numbers) + 0.5, 2.0**60)
    whole = floats(0)
    for component in range(COMPONENTS):
        low, low_tail, low_density = at_edge(distribution, component, lower)
        high, high_tail, high_density = at_edge(distribution, component, upper)
        weight = distribution.weights[component]
        across = times_sign(floats(0.5), high) - times_sign(floats(0.5), low)
        mass = gradients[_LOGITS + component] = max(across + (low_tail - high_tail), 0) * weight + _LEAST_MASS
        shift = gradients[_SHIFTS + component] = (low_density - high_density) * weight * _SHIFT_UNIT
        # A shift counts in widths, so a wider component also lies further out.
        widening = (low * low_density - high * high_density) * weight + shift * outputs[_SHIFTS + component]
        gradients[_WIDTHS + component] = widening + select(abs(low) > 1, 2 * _LEAST_MASS, -2 * _LEAST_MASS)
        whole += mass
    whole = 1 / whole
    for place in range(networks.OUTPUTS):
        gradient = gradients[place] * whole - (distribution.weights[place] if place < _WIDTHS else floats(0))
        # Far out, an output's own gradient vanishes, and it would stay there.
        gradient += (within(outputs[place], 8.0 if place < _SHIFTS else 4.0) - outputs[place]) * 0.0625
        gradients[place] = select(
            in_use, (within(gradient, _LARGEST_GRADIENT) + 64) - 64, 0
        )  # rounded, to keep denormals out
    networks.learn(model.network)

    # Each sample counts by the inverse square of the errors around it, so that outliers do little harm.
    size = model.error_scale + abs(model.error) + 0.25
    for place in range(model.regression.count):
        size = max(size, abs(model.regressors[place]) * 2.0**-5)
    regressions.refit(model.regression, targets, select(in_use, 1 / size, 0))


@function
def code_values(model: Mixture, values: IntVector, anchors: IntVector) -> IntVector:
    """Once the predictor has set the candidates, regressors, side inputs and features."""
    distribution = model.distribution
    prediction = model.candidates[0] = model.candidates[1] = within(regressions.predict(model.regression), 2.0**30)
    shift = max(truncated(model.log_error) - _FINEST, 0)
    # A number counts blocks of 2^shift values, from the block that begins at the prediction.
    offset = rounded(prediction)
    origin = anchors + offset
    lowest, highest = ints(-REACH), ints(REACH - 1)
    if model.largest != UNBOUNDED:
        origin = max(min(origin, model.largest), 0)
        offset = origin - anchors
        lowest, highest = max(-origin >> shift, lowest), min((model.largest - origin) >> shift, highest)
    # An interval cannot be the whole range.
    distribution.lowest, distribution.highest = lowest, max(highest, lowest + 1)
    unit = exp2(-floats(shift))
    _shape(model, prediction, unit, floats(offset) + floats((1 << shift) - 1) * 0.5)

    numbers = max(min((values - origin) >> shift, highest), lowest)
    numbers = code_numbers(distribution, numbers, ints(0), truncated(model.error_scale * unit * 2) + 2)
    escaped = (numbers == -REACH) | (numbers == REACH - 1)
    start = origin + (numbers << shift)
    start += code_row_of_bits(model.coder, model.lanes, values - start, select(escaped, 32, shift))

    targets = floats(start - anchors)
    error = model.error = flushed(targets - prediction)
    if not model.wait:
        _learn(model, numbers, targets)
        model.wait = min(1 + model.step // _STEPS_TO_SLOW_DOWN, model.period)
    model.wait -= 1
    model.step += 1
    model.error_scale += (min(abs(error), model.error_scale * 4 + 4) + 2.0**-8 - model.error_scale) * 0.125
    model.log_errors[0] = model.log_errors[1] = model.log_error = (
        model.log_error + (log2(abs(error) + 0.25) - model.log_error) * 0.0625
    )
    for component in range(FITTED, COMPONENTS):
        log_error = model.log_errors[component]
        model.log_errors[component] = (
            log_error + (log2(abs(targets - model.candidates[component]) + 0.25) - log_error) * 0.125
        )
    return start
