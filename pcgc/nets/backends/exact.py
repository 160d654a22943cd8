"""The exact backend on numpy alone, and what it shares with the compiled one."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from pcgc.arrays import Floats, Ints
from pcgc.geometry.neighbours import ABSENT
from pcgc.geometry.pyramid import Level
from pcgc.nets.layers import ONE, Backend, Linear, Tensor
from pcgc.nets.weights import IntegerWeights
from pcgc.runtime.threads import Workers

ROWS_AT_ONCE = 2048  # few enough to stay in cache, and enough to hide the cost of a call


class ExactBackend(Backend, Protocol):
    """A backend whose results are the same integers on every machine."""

    def to_numpy(self, x: Tensor) -> Ints:
        """A tensor's values, as int16 that count multiples of 1 / ONE."""


class ArrayBackend:
    """The operations that only move numbers, for tensors that are numpy arrays."""

    dtype: type[np.number[Any]]
    rows_at_once: int

    def __init__(self, workers: Workers) -> None:
        self._workers = workers

    def constant(self, values: Ints) -> Tensor:
        return values.astype(self.dtype, order="C")

    def to_numpy(self, x: Tensor) -> Ints:
        return x.astype(np.int16, copy=False)

    def table(self, rows: Ints) -> Ints:
        return rows

    def adjacent(self, level: Level) -> Ints:
        return level.adjacent

    def occupied(self, table: Ints) -> Tensor:
        return self.constant((table != ABSENT).view(np.int8) * np.int8(ONE))

    def padded(self, x: Tensor) -> Tensor:
        return np.concatenate([x, np.zeros((1, x.shape[1]), self.dtype)])

    def gather(self, padded: Tensor, table: Ints) -> Tensor:
        return padded.take(table, axis=0).reshape(len(table), -1)

    def pick(self, x: Tensor, rows: Ints) -> Tensor:
        return x.take(rows, axis=0)

    def join(self, *parts: Tensor) -> Tensor:
        return np.concatenate(parts, axis=1)

    def choose(self, bits: Tensor, pairs: Tensor) -> Tensor:
        halves = pairs.reshape(2 * len(pairs), -1)
        return halves.take(2 * np.arange(len(pairs)) + (bits[:, 0] != 0), axis=0)

    def by_rows(self, step: Callable[..., Sequence[Tensor]], *inputs: Tensor) -> Sequence[Tensor]:
        count = len(inputs[0])
        if count <= self.rows_at_once:
            return step(*inputs)
        outputs = [np.empty((count, piece.shape[1]), self.dtype) for piece in step(*(x[:1] for x in inputs))]

        def fill(start: int) -> None:
            rows = slice(start, start + self.rows_at_once)
            for output, piece in zip(outputs, step(*(x[rows] for x in inputs)), strict=True):
                output[rows] = piece

        self._workers.each_piece(fill, range(0, count, self.rows_at_once))
        return outputs


@functools.cache
def _zeros(width: int) -> Floats:
    return np.zeros((ROWS_AT_ONCE, width), np.float32)


class NumpyBackend(ArrayBackend):
    """Tensors are float32 arrays of whole numbers; `weights` says why that is exact."""

    dtype, rows_at_once = np.float32, ROWS_AT_ONCE

    def __init__(self, weights: Mapping[str, IntegerWeights], workers: Workers) -> None:
        super().__init__(workers)
        self._scaled = functools.cache(lambda name: weights[name].scaled())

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

    def weigh(self, x: Floats, shares: Floats) -> Floats:
        result: Floats = x * shares
        result *= 1 / ONE
        return np.floor(result, out=result)
