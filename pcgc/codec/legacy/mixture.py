"""The full model: a value is coded by yes-or-no decisions under a learned mixture around its candidates.

    terms ──→ least squares ──→ prediction, which is also the last two candidates
    candidates, hints, features ──→ network ──→ a weight and a scale for each candidate
    "is the value at least t?" ←── the mixture's odds + the hidden units + a bias for each context

Candidates and terms are Q4, and count from the anchor.
"""

from typing import NamedTuple

from pcgc.codec.legacy import network, regression
from pcgc.codec.legacy.model import CANDIDATES, CONTEXTS, GATES, NODES, Model, hashed, rough_logs, signed_logs, within
from pcgc.entropy.bits import Coder, code_bit, code_raw
from pcgc.entropy.decisions import SLOTS, code_decision
from pcgc.entropy.fixed_point import clip, log2
from pcgc.kernels import function, inline
from pcgc.kernels.legacy import LIMIT, Lanes, halves, joined, largest, madd, narrowed, put, row, total
from pcgc.kernels.simd import bit_length

_MASS = 3 << 14  # of a candidate, for each unit of its weight
_EXPLORE = 16  # one value in so many is coded more finely, so that a narrow candidate can prove itself
_SURE = 63 << 14  # Q20: from this chance on, a gate is worth its decision


class _Mixture(NamedTuple):
    centres: Lanes
    weights: Lanes  # Q14
    octaves: Lanes  # a scale is 2 ** octave / slope
    slopes: Lanes  # Q14


@inline
def _exp2(fractions: Lanes) -> Lanes:
    """Q14: nearly 2 ** -f, for f from 0 to 1 in Q15."""
    return 16384 - (madd(fractions, 21955 - (madd(fractions, 5571) >> 15)) >> 16)


@inline
def _below(mixture: _Mixture, edge: int) -> tuple[Lanes, Lanes]:
    """Each candidate's mass below an edge, and how that grows with the logarithm of its scale.

    At d scales from the centre, with e = 2 ** -d, the tail holds e (4 - e) / 6: like a logistic, but with no division.
    """
    offsets = clip(edge, -LIMIT, LIMIT) - mixture.centres
    signs = offsets >> 31
    scaled = min(abs(offsets), 30 << mixture.octaves) << 25 - mixture.octaves
    distances = madd(scaled >> 15, mixture.slopes) >> 9  # Q15
    whole, powers = distances >> 15, _exp2(distances & 32767)
    near = powers >> whole + 1  # e in Q13
    tails = madd(madd(powers, 32767 - near) >> 14, mixture.weights) >> whole
    first = min(whole, 6)
    growth = ((madd(powers, 16384 - near) >> 14) * (distances >> 4) >> first + 11) * mixture.weights >> whole - first
    return (mixture.weights * _MASS & (signs ^ -1)) - ((tails ^ signs) - signs), signs - (growth ^ signs)


@inline
def _mix(model: Model, centres: Lanes, prediction: int, drop: int) -> _Mixture:
    level = model.level - (drop << 8)
    hints = rough_logs(abs(narrowed(model.hints, 0)) + 1)
    unit = 1 << clip(level >> 8, 3, 28)
    put(model.inputs, 0, signed_logs(centres - prediction, unit) >> 3)
    put(model.inputs, 1, within(row(model.candidate_levels, 0) - model.level >> 3, 511))
    put(model.inputs, 2, hints - (total(hints) >> 4) >> 3)
    put(model.inputs, 3, signed_logs(narrowed(model.features, 0), 1) >> 4)
    model.inputs[0, CANDIDATES - 1], model.inputs[0, CANDIDATES - 2] = 64, (level >> 4) - 96
    outputs = network.forward(model)
    for group in range(3):
        inputs = abs(row(model.inputs, group)) if group == 0 else row(model.inputs, group)
        outputs = outputs + (row(model.direct, group) * joined(inputs, inputs) >> 14)
    logits, scales = halves(outputs)
    gaps = min(max(largest(logits) - logits, 0), 14 << 8)
    weights = _exp2((gaps & 255) << 7) >> (gaps >> 8)
    weights = (weights * ((1 << 29) // total(weights)) >> 15) + 1
    scales = min(max(scales + (level - 256), 0), (25 << 8) - 1)
    return _Mixture(centres, weights, scales >> 8, _exp2((scales & 255) << 7))


@inline
def _learn(model: Model, masses: Lanes, growths: Lanes, weights: Lanes, from_nodes: Lanes) -> None:
    """Follow the gradient of the logarithm of the mass that the value's interval had."""
    masses = max(masses, 0) + 1
    mass = total(masses)
    shift = bit_length(mass) - 15
    up, down = max(-shift, 0), max(shift, 0)
    inverse = (1 << 27) // max(mass << up >> down, 1)
    shares = (masses << up >> down) * inverse >> 15
    widen = within(growths >> down, (1 << 17) >> up) << up
    gradients = within(joined(shares - (weights >> 2), widen * inverse >> 15 if mass > 64 else shares), 8191)
    change = gradients * model.rate >> 4
    for group in range(3):
        inputs = abs(row(model.inputs, group)) if group == 0 else row(model.inputs, group)
        put(model.direct, group, row(model.direct, group) + (change * joined(inputs, inputs) + 2048 >> 12))
    network.backward(model, gradients, from_nodes)


@inline
def _decide(coder: Coder, model: Model, odds: int, node: int, place: int) -> tuple[bool, int]:
    """Read a decision, and return it with the error of its probability in Q12."""
    hidden, weights = row(model.hidden, 0), row(model.node_weights, node)
    bit, error = code_decision(coder, model, False, odds + (total(hidden * weights) >> 16), place, CONTEXTS)
    error = error + 128 >> 8
    put(model.node_weights, node, weights + (hidden * (error * model.rate >> 4) + 8192 >> 14))
    return bit, error


@function
def read_value(coder: Coder, model: Model, anchor: int) -> int:
    """Read a value from what the predictor has put into the model, which then holds its `error`."""
    drop = max((model.level >> 8) - 18, 0)
    prediction = clip(regression.predict(model, drop), -LIMIT, LIMIT)
    model.candidates[CANDIDATES - 1] = model.candidates[CANDIDATES - 2] = prediction << drop
    mixture = _mix(model, narrowed(model.candidates, drop), prediction, drop)
    middle = clip(anchor + ((prediction << drop) + 15 >> 4), 1, model.span)
    for context in range(CONTEXTS):
        model.contexts[context] = hashed(model.contexts[context], context)

    low, high, reach = 0, model.span + 1, 1 << max((model.level >> 8) - 4, 0)
    below_low, below_high = mixture.weights & 0, mixture.weights * _MASS
    mass_low, mass_high = 0, total(below_high)
    from_nodes = row(model.hidden, 0) & 0
    finest = 3 - drop + (0 if model.count % _EXPLORE else 3)
    while high - low > 1:
        split, node, place, may_stop = _next_split(low, high, middle, reach, model.span)
        if may_stop:  # the rest is noise, unless narrower candidates have a share of the interval
            narrow = mixture.octaves < bit_length(high - low - 1) + finest
            if total(below_high - below_low & narrow) <= mass_high - mass_low >> 3:
                break
        below = _below(mixture, (split - anchor << 4) - 8 >> drop)[0]
        mass = total(below)
        odds = log2(max(mass_high - mass, 0) + 1) - log2(max(mass - mass_low, 0) + 1)
        weights = row(model.node_weights, node)
        above, error = _decide(coder, model, odds, node, place)
        from_nodes = from_nodes + (weights >> 6) * error
        if above:
            low, mass_low, below_low = split, mass, below
        else:
            high, mass_high, below_high = split, mass, below
    value = min(low + code_raw(coder, model.section, 0, bit_length(high - low - 1)), model.span)

    masses_low, growths_low = _below(mixture, (low - anchor << 4) - 8 >> drop if low else -LIMIT)
    masses, growths = _below(mixture, (high - anchor << 4) - 8 >> drop if high <= model.span else LIMIT)
    _learn(model, masses - masses_low, growths - growths_low, mixture.weights, from_nodes)
    target = clip(value - anchor << 4 >> drop, -LIMIT, LIMIT)
    levels, error = row(model.candidate_levels, 0), abs(target - prediction)
    errors = rough_logs(abs(target - mixture.centres) + 4) + (drop << 8)
    put(model.candidate_levels, 0, levels + (errors - levels >> 3))
    regression.refit(model, drop, target << drop, error)
    model.level += min(log2(error + 4) + (drop << 8), 54 << 8) - model.level >> 4
    model.spread += (
        (min(error << drop, 4 * model.spread + 64) - model.spread >> 3) if model.spread < 1 << 56 else -model.spread
    )
    model.error = target - prediction << drop >> 2
    model.count += 1
    return value


@inline
def _next_split(low: int, high: int, middle: int, reach: int, span: int) -> tuple[int, int, int, bool]:
    """Where to split the values from `low` to below `high`, the decision's node and place, and whether raw bits may do.

    A short span is halved throughout. Otherwise the side of `middle` comes first, then the octave of the distance
    from it, searched from `reach`, and then that octave is halved.
    """
    if span < NODES:
        split = low + (1 << bit_length(high - low - 1) - 1)
        return split, split, split, False
    if low < middle < high:
        return middle, 0, 0, False
    side = 1 if low >= middle else 0
    near, far = (low - middle, high - middle) if side else (middle - high, middle - low)
    if near == 0:
        phase, distance = 0, min(reach, 1 << bit_length(far - 1) - 1)
    elif far > 2 * near:
        phase, distance = 1, 2 * near
    else:
        phase, distance = 2, near + (1 << bit_length(far - near - 1) - 1)
    kind = 1 + side + 2 * phase
    node = kind + 6 * min(bit_length(distance), 20)
    may_stop = phase == 2 or (phase == 0 and 8 <= far <= reach)
    return middle + distance if side else middle - distance, node, kind + 6 * (distance & SLOTS - 1), may_stop


@inline
def read_gate(coder: Coder, model: Model, context: int) -> tuple[bool, int]:
    """The short way for a value that has long been the same in its context: whether it took that way, and the value."""
    gate = context & GATES - 1
    chance, usual = model.gates[gate, 0], model.gates[gate, 1]
    return chance >= _SURE and code_bit(coder, model.section, False, chance), usual


@inline
def update_gate(model: Model, context: int, value: int) -> None:
    gate = context & GATES - 1
    chance = model.gates[gate, 0]
    if value == model.gates[gate, 1]:
        model.gates[gate, 0] = chance + ((1 << 20) - chance >> (3 if chance < _SURE else 8))
    elif chance >= _SURE:
        model.gates[gate, 0] = chance - (chance >> 8)
    else:
        model.gates[gate, 0], model.gates[gate, 1] = chance >> 2, value
