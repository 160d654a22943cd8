"""The exact backend on the compiled kernel. Tensors are int16 arrays."""

import functools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from pcgc.arrays import Ints
from pcgc.nets.backends.exact import ArrayBackend
from pcgc.nets.backends.kernel import Kernel
from pcgc.nets.layers import FRACTION_BITS, Linear
from pcgc.nets.weights import IntegerWeights
from pcgc.runtime.threads import Workers

ROWS_AT_ONCE = 4096


class _Gathered(NamedTuple):
    """A gather that is left to the kernel."""

    padded: Ints
    table: Ints


class CompiledBackend(ArrayBackend):
    dtype, rows_at_once = np.int16, ROWS_AT_ONCE

    def __init__(self, kernel: Kernel, weights: Mapping[str, IntegerWeights], workers: Workers) -> None:
        super().__init__(workers)
        self._kernel = kernel
        self._packed = functools.cache(lambda name, taps: kernel.pack(weights[name], taps))

    def linear(self, layer: Linear, x: Ints | _Gathered, onto: Ints | None = None) -> Ints:
        if isinstance(x, _Gathered) and x.padded.shape[1] % 2:
            x = super().gather(*x)
        source, table = x if isinstance(x, _Gathered) else (x, np.arange(len(x), dtype=np.int32)[:, None])
        packed = self._packed(layer.name, table.shape[1])
        onto = None if onto is None else _widened(onto, packed.outputs)
        result = self._kernel.run(packed, _widened(source, packed.channels), table, onto, layer.target)
        return result[:, : layer.outputs]

    def padded(self, x: Ints) -> Ints:
        """With zeros before the first row too, which is where the kernel finds row −1."""
        zeros = np.zeros((1, x.shape[1]), np.int16)
        return np.concatenate([zeros, x, zeros])[1:]

    def gather(self, padded: Ints, table: Ints) -> _Gathered:
        return _Gathered(padded, table)

    def weigh(self, x: _Gathered, shares: Ints) -> Ints:
        halves = super().gather(*x)  # a whole product would not fit in 16 bits
        odd = halves & 1
        halves >>= 1
        halves *= shares
        odd *= shares >> 1
        halves += odd
        halves >>= FRACTION_BITS - 1
        return halves


def _widened(x: Ints, width: int) -> Ints:
    if x.shape[1] == width:
        return x
    wide = np.zeros((len(x), width), np.int16)
    wide[:, : x.shape[1]] = x
    return wide
