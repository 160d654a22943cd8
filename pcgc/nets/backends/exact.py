"""What an exact backend offers, and the operations of one that only move numbers."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from pcgc.arrays import Ints
from pcgc.geometry.neighbours import ABSENT
from pcgc.geometry.pyramid import Level
from pcgc.nets.layers import ONE, Backend, Tensor
from pcgc.runtime.threads import Workers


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
