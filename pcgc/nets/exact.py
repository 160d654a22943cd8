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
        low, high = map(np.float32, layer.target)
        return result.clip(low, high, out=result)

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
        first = step(*(x[:ROWS_AT_ONCE] for x in inputs))
        if count <= ROWS_AT_ONCE:
            return first
        outputs = [np.empty((count, piece.shape[1]), np.float32) for piece in first]

        def fill(start: int) -> None:
            rows = slice(start, start + ROWS_AT_ONCE)
            for output, piece in zip(outputs, step(*(x[rows] for x in inputs)) if start else first, strict=True):
                output[rows] = piece

        self._workers.each_piece(fill, range(0, count, ROWS_AT_ONCE))
        return outputs
