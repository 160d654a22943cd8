"""Logistic regression by Newton steps, in integers. Every constant here is part of the format, but for `BATCH`."""

from typing import NamedTuple

import numpy as np

from pcgc.entropy.fixed_point import clip
from pcgc.kernels import export, function, inline
from pcgc.kernels.memory import Buffer, clear, part
from pcgc.kernels.simd import bit_length, wrapping_mul, wrapping_sub
from pcgc.nets.layers import ONE
from pcgc.nets.model import PROBABILITY_ONE

WEIGHT_BITS = 16  # weights count multiples of 2**-16
WEIGHT_LIMIT = 4 << WEIGHT_BITS  # weights would grow without end on bits that they predict perfectly
HESSIAN_ONE = ONE * ONE * PROBABILITY_ONE
SOLVER_BITS = 30  # so that a product of two entries fits in 64 bits

# Samples reach the Hessian in batches, as products of 16-bit numbers, which are the fastest. An input is below 2**10
# and a variance below 2**15, so either half of a weighted input is below 2**13, and a batch's sum fits in 32 bits.
BATCH = 256
_LOW_BITS = 12


class Regression(NamedTuple):
    """With n inputs."""

    weights: Buffer[np.int32]
    gradient: Buffer[np.int64]
    hessian: Buffer[np.int64]  # (n, n), of which only the lower triangle is kept
    batch: Buffer[np.int16]  # (3, n, BATCH): inputs, then the high and the low half of each times its variance
    system: Buffer[np.int64]  # room for (n, n + 1)


@inline
def predict(regression: Regression, inputs: Buffer[np.int32]) -> int:
    """In the inputs' unit."""
    total = 1 << (WEIGHT_BITS - 1)
    for index in range(len(inputs)):
        total += inputs[index] * regression.weights[index]
    return total >> WEIGHT_BITS


@inline
def add_to_gradient(regression: Regression, inputs: Buffer[np.int32], error: int) -> None:
    for index in range(len(inputs)):
        regression.gradient[index] += np.int32(error * inputs[index])


@inline
def add_to_batch(regression: Regression, inputs: Buffer[np.int32], variance: int, place: int) -> None:
    batch, size = regression.batch, len(inputs) * BATCH
    for index in range(len(inputs)):
        at, weighted = index * BATCH + place, inputs[index] * variance
        batch[at], batch[size + at] = inputs[index], weighted >> _LOW_BITS
        batch[2 * size + at] = weighted & ((1 << _LOW_BITS) - 1)


@function
def add_batch_to_hessian(regression: Regression, samples: int) -> None:
    batch, size = regression.batch, len(regression.weights)
    for row in range(size):
        highs, lows = part(batch, (size + row) * BATCH, BATCH), part(batch, (2 * size + row) * BATCH, BATCH)
        clear(part(highs, samples, BATCH - samples))
        clear(part(lows, samples, BATCH - samples))
        for column in range(row + 1):
            inputs, high, low = part(batch, column * BATCH, BATCH), np.int32(0), np.int32(0)
            for sample in range(BATCH):
                high = np.int32(high + inputs[sample] * highs[sample])
                low = np.int32(low + inputs[sample] * lows[sample])
            regression.hessian[row * size + column] += (np.int64(high) << _LOW_BITS) + low


@function
def take_step(regression: Regression, ridge: int) -> None:
    weights, system, size = regression.weights, regression.system, len(regression.weights)
    for row in range(size):
        for column in range(size):
            system[row * (size + 1) + column] = regression.hessian[max(row, column) * size + min(row, column)]
        system[row * (size + 1) + row] += ridge * HESSIAN_ONE
        system[row * (size + 1) + size] = regression.gradient[row] * ONE
    solve(system, regression.gradient)
    for row in range(size):
        weights[row] = clip(weights[row] + regression.gradient[row], -WEIGHT_LIMIT, WEIGHT_LIMIT)
    clear(regression.gradient)


@export
def solve(system: Buffer[np.int64], step: Buffer[np.int64]) -> None:
    """2**WEIGHT_BITS × M⁻¹ v, for the system [M, v] with M positive definite, by Gauss-Jordan elimination."""
    size, width, magnitudes = len(step), len(step) + 1, 0
    for place in range(len(system)):
        magnitudes |= abs(system[place])
    for place in range(len(system)):
        system[place] >>= max(bit_length(magnitudes) - SOLVER_BITS, 0)
    for row in range(size):
        system[row * width + row] += size  # outweighs the rounding, so the pivots stay positive

    for index in range(size):
        pivot = max(system[index * width + index], 1)
        reciprocal = 1 / pivot
        for row in range(size):
            factor = system[row * width + index]
            for column in range(index + 1, width if row != index and factor else 0):
                change = _floor_quotient(wrapping_mul(factor, system[index * width + column]), pivot, reciprocal)
                system[row * width + column] = wrapping_sub(system[row * width + column], change)
    for row in range(size):
        scaled = wrapping_mul(system[row * width + size], 1 << WEIGHT_BITS)
        step[row] = clip(scaled // max(system[row * width + row], 1), -WEIGHT_LIMIT, WEIGHT_LIMIT)


@inline
def _floor_quotient(dividend: int, divisor: int, reciprocal: float) -> int:
    """Exact. A product of floats nearly always finds it, and much sooner than a division would."""
    if divisor == 1:  # the product might not fit in an integer
        return dividend
    guess = int(dividend * reciprocal) - (dividend < 0)
    remainder = wrapping_sub(dividend, wrapping_mul(guess, divisor))
    return guess if 0 <= remainder < divisor else guess + remainder // divisor
