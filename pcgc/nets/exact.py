"""The exact backend on numpy. Tensors are float32 arrays of whole numbers; `weights` says why that is exact."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

import numpy as np

from pcgc.arrays import Floats, Ints
from pcgc.nets.layers import ONE, Backend, Linear, Tensor
from pcgc.nets.weights import IntegerWeights
from pcgc.workers import Workers

ROWS_AT_ONCE = 2048  # few enough to stay in cache, and enough to hide the cost of a call


class ExactBackend(Backend, Protocol):
    """A backend whose results are the same integers on every machine."""

    def to_numpy(self, x: Tensor) -> Floats:
        """A tensor's values: whole numbers that count multiples of 1 / ONE."""


@functools.cache
def _zeros(width: int) -> Floats:
    return np.zeros((ROWS_AT_ONCE, width), np.float32)


class NumpyBackend:
    def __init__(self, weights: Mapping[str, IntegerWeights], workers: Workers) -> None:
        self._scaled = functools.cache(lambda name: weights[name].scaled())
        self._workers = workers

    def constant(self, values: Ints) -> Floats:
        return values.astype(np.float32)

    def to_numpy(self, x: Floats) -> Floats:
        return x

    def table(self, rows: Ints) -> Ints:
        return rows

    def linear(self, layer: Linear, x: Floats, onto: Floats | None = None) -> Floats:
        weight, bias = self._scaled(layer.name)
        result: Floats = x @ weight
        result += bias
        np.floor(result, out=result)
        if onto is not None:
            result += onto
        # Most clamps are never reached, and numpy 1 clips several times slower than it does any of this.
        low, high = map(np.float32, layer.target)
        if low == 0:
            np.maximum(result, _zeros(layer.outputs)[: len(result)], out=result)
        if result.max() > high or (low and result.min() < low):
            result.clip(low, high, out=result)
        return result

    def padded(self, x: Floats) -> Floats:
        return np.concatenate([x, np.zeros((1, x.shape[1]), np.float32)])

    def gather(self, padded: Floats, table: Ints) -> Floats:
        return padded.take(table, axis=0).reshape(len(table), -1)

    def pick(self, x: Floats, rows: Ints) -> Floats:
        return x.take(rows, axis=0)

    def join(self, *parts: Floats) -> Floats:
        return np.concatenate(parts, axis=1)

    def weigh(self, x: Floats, shares: Floats) -> Floats:
        result: Floats = x * shares
        result *= 1 / ONE
        return np.floor(result, out=result)

    def choose(self, bits: Floats, pairs: Floats) -> Floats:
        halves = pairs.reshape(2 * len(pairs), -1)
        return halves.take(2 * np.arange(len(pairs)) + (bits[:, 0] != 0), axis=0)

    def by_rows(self, step: Callable[..., Sequence[Floats]], *inputs: Floats) -> Sequence[Floats]:
        count = len(inputs[0])
        if count <= ROWS_AT_ONCE:
            return step(*inputs)
        outputs = [np.empty((count, piece.shape[1]), np.float32) for piece in step(*(x[:1] for x in inputs))]

        def fill(start: int) -> None:
            rows = slice(start, start + ROWS_AT_ONCE)
            for output, piece in zip(outputs, step(*(x[rows] for x in inputs)), strict=True):
                output[rows] = piece

        self._workers.each_piece(fill, range(0, count, ROWS_AT_ONCE))
        return outputs
