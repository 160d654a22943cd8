"""The exact backend on the compiled kernel. Tensors are int16 arrays, or rows that are still to be computed."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pcgc.arrays import Ints
from pcgc.geometry.neighbours import ABSENT
from pcgc.geometry.pyramid import Level
from pcgc.kernels import export
from pcgc.kernels.memory import Buffer
from pcgc.nets.backends.kernel import Kernel
from pcgc.nets.layers import FRACTION_BITS, ONE, Linear, Tensor
from pcgc.nets.weights import IntegerWeights
from pcgc.runtime.threads import Workers

ROWS_AT_ONCE = 4096  # their features stay in the cache from one layer to the next
FEWEST_SHARED_ROWS = 1024  # fewer are done before another thread has woken


class _Gathered(NamedTuple):
    """A gather that is left to the kernel."""

    source: Ints
    table: Ints


@dataclass
class _Deferred:
    """Rows that are computed once it is known where they go, which saves copying them there."""

    shape: tuple[int, int]
    fill: Callable[[Ints], None]
    computed: Ints | None = None

    def array(self) -> Ints:
        if self.computed is None:
            self.computed = np.empty(self.shape, np.int16)
            self.fill(self.computed)
        return self.computed

    def reshape(self, *shape: int) -> Ints:
        return self.array().reshape(shape)


class CompiledBackend:
    def __init__(self, kernel: Kernel, weights: Mapping[str, IntegerWeights], workers: Workers) -> None:
        self._kernel, self._workers = kernel, workers
        self._packed = functools.cache(lambda name, taps: kernel.pack(weights[name], taps))

    def constant(self, values: Ints) -> Ints:
        return values.astype(np.int16, order="C", copy=False)

    def to_numpy(self, x: Tensor) -> Ints:
        return _widened(x, x.shape[1])

    def table(self, rows: Ints) -> Ints:
        return rows

    def adjacent(self, level: Level) -> Ints:
        return level.adjacent

    def occupied(self, table: Ints) -> Ints:
        _mark_present(table, marks := np.empty(table.shape, np.int16))
        return marks

    def linear(self, layer: Linear, x: Tensor, onto: Tensor | None = None) -> _Deferred:
        source, table = x if isinstance(x, _Gathered) else (x, np.arange(x.shape[0], dtype=np.int32)[:, None])
        packed = self._packed(layer.name, table.shape[1])
        source, onto = _widened(source, packed.channels), None if onto is None else _widened(onto, packed.outputs)

        def fill(out: Ints) -> None:
            whole = out if packed.outputs == layer.outputs else np.empty((len(out), packed.outputs), np.int16)
            self._kernel.run(packed, source, table, onto, layer.target, whole)
            if whole is not out:
                out[:] = whole[:, : layer.outputs]

        return _Deferred((len(table), layer.outputs), fill)

    def padded(self, x: Tensor) -> Ints:
        """The kernel has its own zeros for absent neighbours."""
        return self.to_numpy(x)

    def gather(self, padded: Ints, table: Ints) -> _Gathered:
        return _Gathered(padded, table)

    def pick(self, x: Ints, rows: Ints) -> Ints:
        return x.take(rows, axis=0)

    def join(self, *parts: Tensor) -> _Deferred:
        def fill(out: Ints) -> None:
            for part in parts:
                _put(part, out[:, : part.shape[1]])
                out = out[:, part.shape[1] :]

        return _Deferred((parts[0].shape[0], sum(part.shape[1] for part in parts)), fill)

    def weigh(self, x: _Gathered, shares: Ints) -> Ints:
        _weigh(x.source, x.table, shares, weighed := np.empty_like(shares))
        return weighed

    def choose(self, bits: Ints, pairs: Tensor) -> Ints:
        halves = pairs.reshape(2 * len(bits), -1)
        return halves.take(np.arange(0, len(halves), 2) + (bits[:, 0] != 0), axis=0)

    def by_rows(self, step: Callable[..., Sequence[Tensor]], *inputs: Tensor) -> Sequence[Ints]:
        count, threads = len(inputs[0]), self._workers.threads
        if count < FEWEST_SHARED_ROWS:
            return [self.to_numpy(piece) for piece in step(*inputs)]
        outputs = [np.empty((count, piece.shape[1]), np.int16) for piece in step(*(x[:1] for x in inputs))]
        # As many pieces for each thread, so that they finish together.
        length = max(-(-count // (threads * -(-count // (threads * ROWS_AT_ONCE)))), FEWEST_SHARED_ROWS // 2)

        def fill(start: int) -> None:
            rows = slice(start, start + length)
            for output, piece in zip(outputs, step(*(x[rows] for x in inputs)), strict=True):
                _put(piece, output[rows])

        self._workers.each_piece(fill, range(0, count, length))
        return outputs


def _put(x: Tensor, out: Ints) -> None:
    if isinstance(x, _Deferred) and x.computed is None:
        x.fill(out)
    else:
        out[:] = _widened(x, x.shape[1])


def _widened(x: Tensor, width: int) -> Ints:
    """As an array, with zeros for any further channels."""
    if x.shape[1] == width:
        return x.array() if isinstance(x, _Deferred) else x
    wide = np.zeros((x.shape[0], width), np.int16)
    _put(x, wide[:, : x.shape[1]])
    return wide


@export
def _mark_present(table: Buffer[np.int32], marks: Buffer[np.int16]) -> None:
    for place in range(len(table)):
        marks[place] = 0 if table[place] == ABSENT else ONE


@export
def _weigh(x: Buffer[np.int16], table: Buffer[np.int32], shares: Buffer[np.int16], weighed: Buffer[np.int16]) -> None:
    channels = len(shares) // len(table)
    for place in range(len(table)):
        for channel in range(channels):
            value = 0 if table[place] == ABSENT else x[table[place] * channels + channel]
            weighed[place * channels + channel] = (value * shares[place * channels + channel]) >> FRACTION_BITS
