"""The range coder of the voxel coder's sections, as docs/format-voxels.md defines it."""

import numpy as np

from pcgc.arrays import Ints
from pcgc.entropy.bits import Coder, code_interval
from pcgc.entropy.range_steps import (
    END,
    NEXT,
    WHOLE,
    State,
    Words,
    finished_words,
    is_below,
    peek,
    read_interval,
    reader_states,
    write_interval,
    writer_states,
)
from pcgc.errors import StreamError
from pcgc.kernels import export, inline
from pcgc.kernels.arrays import Array1
from pcgc.stream.wire import malformed

PROBABILITY_BITS = 16  # probabilities and CDFs count multiples of 2**-16
_WORD = np.dtype(">u4")
_UNDECODABLE = str(malformed("a range-coded section does not decode"))


class RangeWriter:
    def __init__(self) -> None:
        self._state, self._words = writer_states([0, 0]), np.empty(0, np.uint32)

    def coder(self, bits: int) -> Coder:
        """For a kernel to code up to so many bits."""
        self._reserve(bits)
        return Coder(self._state, self._words, True)

    def symbols(self, symbols: Ints, cdf: Ints) -> None:
        self._reserve(len(symbols))
        starts = _starts(cdf)
        _write_intervals(self._state, self._words, starts.take(symbols), np.diff(starts).take(symbols))

    def finish(self) -> bytes:
        return finished_words(self._state[0], self._words).astype(_WORD).tobytes()

    def _reserve(self, symbols: int) -> None:
        """A symbol adds at most one word."""
        needed = int(self._state[0, NEXT]) + symbols
        if needed > len(self._words):
            self._words = np.pad(self._words, (0, needed))
            self._state[0, END] = len(self._words)


class RangeReader:
    def __init__(self, content: bytes) -> None:
        if len(content) % _WORD.itemsize:
            raise malformed("a range-coded section is not whole words")
        self._words = np.frombuffer(content, _WORD).astype(np.uint32)
        self._state = reader_states([0, len(self._words)], self._words)

    def coder(self, bits: int) -> Coder:
        return Coder(self._state, self._words, False)

    def symbols(self, count: int, cdf: Ints) -> Ints:
        _read_symbols(self._state, self._words, _starts(cdf), symbols := np.empty(count, np.int32))
        return symbols


def _starts(cdf: Ints) -> Ints:
    """Where each symbol's interval starts, and the last ends. Each gets one unit, and its share of the rest."""
    return (cdf.astype(np.int64) * (WHOLE - (len(cdf) - 1)) >> PROBABILITY_BITS) + np.arange(len(cdf))


@inline
def code_binary(coder: Coder, bit: bool, probability: int) -> bool:
    """A symbol among two, which is 1 with that probability. A writer gives it, and both ends get it."""
    split = ((((1 << PROBABILITY_BITS) - probability) * (WHOLE - 2)) >> PROBABILITY_BITS) + 1  # as in `_starts`
    if not coder.writing:
        if not is_below(coder.state, 0, WHOLE):
            raise StreamError(_UNDECODABLE)
        bit = not is_below(coder.state, 0, split)
    code_interval(coder, 0, split if bit else 0, WHOLE - split if bit else split)
    return bit


@export
def _write_intervals(state: State, words: Words, starts: Array1[np.int64], widths: Array1[np.int64]) -> None:
    for index, start in enumerate(starts):
        write_interval(state, words, 0, start, widths[index])


@export
def _read_symbols(state: State, words: Words, starts: Array1[np.int64], symbols: Array1[np.int32]) -> None:
    for index in range(len(symbols)):
        place, symbol = peek(state, 0), 0
        if place == WHOLE:
            raise StreamError(_UNDECODABLE)
        while starts[symbol + 1] <= place:
            symbol += 1
        read_interval(state, words, 0, starts[symbol], starts[symbol + 1] - starts[symbol])
        symbols[index] = symbol
