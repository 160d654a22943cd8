"""Integer weights, and the bound that makes their products exact.

A layer computes clamp((Σ weight · x + bias) >> shift). Every partial sum, in any order, stays below 2**24, so float32
holds it exactly, and a matrix product gives the same result under any BLAS, vector width or thread count.
"""

from dataclasses import dataclass

import numpy as np

from pcgc.arrays import Bools, Floats, Ints
from pcgc.nets.layers import ONE, Linear

EXACT_BELOW = 1 << 24
LARGEST_SHIFT = 20


@dataclass(frozen=True)
class IntegerWeights:
    weight: Ints  # (inputs, outputs) int16
    bias: Ints  # (outputs,) int32; it includes the half that makes the shift round to nearest
    shift: Ints  # (outputs,) uint8

    def fits(self, layer: Linear) -> bool:
        """Whether these are weights of the layer's shape, whose sums stay exact."""
        found: list[object] = [(part.shape, part.dtype) for part in (self.weight, self.bias, self.shift)]
        wanted = [((layer.inputs, layer.outputs), np.int16), ((layer.outputs,), np.int32), ((layer.outputs,), np.uint8)]
        return found == wanted and bool(
            (self.shift <= LARGEST_SHIFT).all() & _exact(layer, self.weight, self.bias).all()
        )

    def scaled(self) -> tuple[Floats, Floats]:
        """The weight and bias with the shift applied, which only changes their exponents."""
        exponents = -self.shift.astype(np.int32)
        return np.ldexp(self.weight.astype(np.float32), exponents), np.ldexp(self.bias.astype(np.float32), exponents)


def quantise(layer: Linear, weight: Floats, bias: Floats) -> IntegerWeights:
    """Give each output the finest steps that keep its sums exact."""
    shift = np.full(layer.outputs, LARGEST_SHIFT)
    while True:
        whole_weight = np.rint(np.ldexp(weight.astype(np.float64), shift))
        whole_bias = np.floor(np.ldexp(bias.astype(np.float64) * ONE + 0.5, shift))
        coarsen = ~_exact(layer, whole_weight, whole_bias) | (abs(whole_weight).max(axis=0) >= 1 << 15)
        if not coarsen.any():
            return IntegerWeights(whole_weight.astype(np.int16), whole_bias.astype(np.int32), shift.astype(np.uint8))
        if not shift[coarsen].all():
            raise ValueError(f"the weights of {layer.name} are too large for exact arithmetic")
        shift -= coarsen


def dequantise(weights: IntegerWeights) -> tuple[Floats, Floats]:
    weight, bias = weights.scaled()
    return weight, (bias - 0.5) / ONE


def _exact(layer: Linear, weight: Floats | Ints, bias: Floats | Ints) -> Bools:
    low, high = layer.source
    positive = np.maximum(weight, 0).sum(axis=0, dtype=np.float64)
    negative = np.minimum(weight, 0).sum(axis=0, dtype=np.float64)
    largest = np.maximum(positive * high + negative * low, -(positive * low + negative * high))
    return largest + abs(bias.astype(np.float64)) < EXACT_BELOW
