"""The range coder's steps, for kernels: 64 bits of range, 32-bit words, and probabilities that count 2**-24.

It reads and writes what constriction 0.5 does. A coder is a row of `state` (uint64) and an array of `words` (uint32),
which several coders may share. It never touches a word at or past its END.
"""

from typing import Any

import numpy as np

from pcgc.kernels import inline
from pcgc.kernels.arrays import Array1, Array2

State = Array2[np.uint64]
Words = Array1[np.uint32]

PRECISION = 24
WHOLE = 1 << PRECISION
# The columns of `state`. A reader keeps, in LOW, how far its value lies above the range's low end.
LOW, RANGE, NEXT, END, FIRST = range(5)
_PRECISION, _WORD_BITS, _ONE = np.uint64(PRECISION), np.uint64(32), np.uint64(1)
_WORD, _FULL = np.uint64(1 << 32), np.uint64(2**64 - 1)


def writer_states(bounds: Any) -> State:
    """A coder for each stretch of words between neighbouring `bounds`. NEXT passes END if its stretch is too short."""
    state = np.zeros((len(bounds) - 1, 5), np.uint64)
    state[:, RANGE], state[:, NEXT], state[:, FIRST], state[:, END] = _FULL, bounds[:-1], bounds[:-1], bounds[1:]
    return state


def reader_states(bounds: Any, words: Words) -> State:
    state = writer_states(bounds)
    for row in state:
        first, second = [*words[row[FIRST] : row[END]][:2].tolist(), 0, 0][:2]
        row[LOW], row[NEXT] = first << 32 | second, int(row[FIRST]) + 2
    return state


def finished_words(row: State, words: Words) -> Words:
    """A writer's words, with those that pin its range down whatever follows them."""
    written = words[row[FIRST] : row[NEXT]].copy()
    low, width = int(row[LOW]), int(row[RANGE])
    if width == int(_FULL):  # nothing was coded
        return written
    point = low + 2**32 - 1
    if point >> 64:
        last = np.flatnonzero(written != 2**32 - 1)[-1]
        written[last:] += np.uint32(1)
    word = point >> 32 & 2**32 - 1
    return np.append(written, np.array([word] + [0] * (word == (low + width) >> 32 & 2**32 - 1), np.uint32))


@inline
def write_interval(state: State, words: Words, coder: int, start: int, width: int) -> None:
    unit = state[coder, RANGE] >> _PRECISION
    before = state[coder, LOW]
    low, span = before + unit * np.uint64(start), unit * np.uint64(width)
    if low < before:  # carry into the words written so far
        place = min(state[coder, NEXT], state[coder, END])
        while place > state[coder, FIRST]:
            place -= _ONE
            words[place] += np.uint32(1)
            if words[place]:
                break
    if span < _WORD:
        if state[coder, NEXT] < state[coder, END]:
            words[state[coder, NEXT]] = low >> _WORD_BITS
        state[coder, NEXT] += _ONE
        low, span = low << _WORD_BITS, span << _WORD_BITS
    state[coder, LOW], state[coder, RANGE] = low, span


@inline
def peek(state: State, coder: int) -> int:
    """Where the next symbol's interval lies. Only a malformed section gives 2**PRECISION."""
    return int(np.int64(min(state[coder, LOW] // (state[coder, RANGE] >> _PRECISION), _ONE << _PRECISION)))


@inline
def is_below(state: State, coder: int, bound: int) -> bool:
    """Whether `peek` is below `bound`, without a division."""
    return bool(state[coder, LOW] < (state[coder, RANGE] >> _PRECISION) * np.uint64(bound))


@inline
def read_interval(state: State, words: Words, coder: int, start: int, width: int) -> None:
    """Move past the symbol that has this interval. Words past the end read as zero."""
    unit = state[coder, RANGE] >> _PRECISION
    value, span = state[coder, LOW] - unit * np.uint64(start), unit * np.uint64(width)
    if span < _WORD:
        value, span = value << _WORD_BITS, span << _WORD_BITS
        if state[coder, NEXT] < state[coder, END]:
            value |= np.uint64(words[state[coder, NEXT]])
        state[coder, NEXT] += _ONE
    state[coder, LOW], state[coder, RANGE] = value, span
