"""The range coder of the voxel coder's sections, as docs/format-voxels.md defines it."""

import numpy as np

from pcgc.arrays import Bools, Ints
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
from pcgc.kernels import export
from pcgc.kernels.arrays import Array1
from pcgc.stream.wire import malformed

PROBABILITY_BITS = 16  # probabilities and CDFs count multiples of 2**-16
_WORD = np.dtype(">u4")
_UNDECODABLE = "a range-coded section does not decode"


class RangeWriter:
    def __init__(self) -> None:
        self._state, self._words = writer_states([0, 0]), np.empty(0, np.uint32)

    def bits(self, bits: Bools, probabilities: Ints) -> None:
        self._reserve(len(bits))
        _write_bits(self._state, self._words, bits.astype(bool), _splits(probabilities))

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

    def bits(self, probabilities: Ints) -> Bools:
        bits = np.empty(len(probabilities), bool)
        if not _read_bits(self._state, self._words, _splits(probabilities), bits):
            raise malformed(_UNDECODABLE)
        return bits

    def symbols(self, count: int, cdf: Ints) -> Ints:
        symbols = np.empty(count, np.int32)
        if not _read_symbols(self._state, self._words, _starts(cdf), symbols):
            raise malformed(_UNDECODABLE)
        return symbols


def _starts(cdf: Ints) -> Ints:
    """Where each symbol's interval starts, and the last ends. Each gets one unit, and its share of the rest."""
    return (cdf.astype(np.int64) * (WHOLE - (len(cdf) - 1)) >> PROBABILITY_BITS) + np.arange(len(cdf))


def _splits(probabilities: Ints) -> Ints:
    """The middle of `_starts`, for bits that are 1 with these probabilities."""
    return (((1 << PROBABILITY_BITS) - probabilities.astype(np.int64)) * (WHOLE - 2) >> PROBABILITY_BITS) + 1


@export
def _write_bits(state: State, words: Words, bits: Array1[np.bool_], splits: Array1[np.int64]) -> None:
    for index, split in enumerate(splits):
        start, end = (split, WHOLE) if bits[index] else (0, split)
        write_interval(state, words, 0, start, end - start)


@export
def _write_intervals(state: State, words: Words, starts: Array1[np.int64], widths: Array1[np.int64]) -> None:
    for index, start in enumerate(starts):
        write_interval(state, words, 0, start, widths[index])


@export
def _read_bits(state: State, words: Words, splits: Array1[np.int64], bits: Array1[np.bool_]) -> bool:
    """Fill `bits`. False if the section is malformed."""
    for index, split in enumerate(splits):
        bits[index] = not is_below(state, 0, split)
        start, end = (split, WHOLE) if bits[index] else (0, split)
        if not is_below(state, 0, end):
            return False
        read_interval(state, words, 0, start, end - start)
    return True


@export
def _read_symbols(state: State, words: Words, starts: Array1[np.int64], symbols: Array1[np.int32]) -> bool:
    """Fill `symbols`. False if the section is malformed."""
    for index in range(len(symbols)):
        place, symbol = peek(state, 0), 0
        if place == WHOLE:
            return False
        while starts[symbol + 1] <= place:
            symbol += 1
        read_interval(state, words, 0, starts[symbol], starts[symbol + 1] - starts[symbol])
        symbols[index] = symbol
    return True
