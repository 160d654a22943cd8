"""Interleaved rANS (Duda, arXiv 1311.2540), with raw bits beside it. The scan coder's writer and reader share one code.

    raw bits, read forwards │ 32-bit words, read backwards │ a 64-bit word for each state

rANS decodes in the reverse of the order in which it encodes, so a writer only lists its intervals until it is finished.
"""

from typing import Annotated

import numpy as np

from pcgc.errors import StreamError
from pcgc.kernels import function, inline
from pcgc.kernels.arena import Arena, empty, zeros
from pcgc.kernels.memory import Buffer, Struct, part, view
from pcgc.kernels.simd import LANES, IntVector, lanes_set, select, unsigned_shift

PRECISION = 26
WHOLE = 1 << PRECISION  # the widths of a model's intervals add up to this
_LEAST_STATE = 1 << 31
_SLACK = 4 * LANES + 8  # bytes after the content, so that a row of raw bits needs no checks
_LANE_BIT = 60
MOST_INTERVALS, MOST_RAW_BYTES = 2, 12  # that a writer has room for, for each value


class Coder(Struct):
    writing: bool
    state_count: int  # 0, or a power of two
    mask: int  # a lane uses the state of its low bits
    content: Buffer[np.uint8]
    bit: int  # of the next raw bit
    end: int  # of the words that a reader has not taken
    pending: int  # a writer's raw bits in its last, partial byte
    intervals: Buffer[np.int64]  # a writer's: the start, the end and the lane of each
    interval_count: int
    states: Annotated[Buffer[np.int64], LANES]
    raw_values: Annotated[Buffer[np.uint32], LANES]
    raw_counts: Annotated[Buffer[np.uint32], LANES]


@function
def writer(arena: Arena, state_count: int, values: int) -> Coder:
    """Its bytes are the first thing that it takes from the arena."""
    content = empty(arena, np.uint8, values * (MOST_RAW_BYTES + 4 * MOST_INTERVALS) + 8 * LANES + _SLACK)
    coder = zeros(arena, Coder, 1)[0]
    coder.writing, coder.state_count, coder.mask, coder.content = True, state_count, max(state_count - 1, 0), content
    coder.intervals = empty(arena, np.int64, values * MOST_INTERVALS)
    return coder


@function
def reader(arena: Arena, state_count: int, content: Buffer[np.uint8]) -> Coder:
    coder = zeros(arena, Coder, 1)[0]
    coder.state_count, coder.mask, coder.end = state_count, max(state_count - 1, 0), len(content) - 8 * state_count
    if coder.end < 0:
        raise StreamError("the stream is malformed: a layer is too short for its coder's states")
    padded = coder.content = zeros(arena, np.uint8, len(content) + _SLACK)
    for place in range(len(content)):
        padded[place] = content[place]
    for state in range(state_count):
        coder.states[state] = view(part(padded, coder.end + 8 * state, 8), np.int64)[0]
        if coder.states[state] < _LEAST_STATE:
            raise StreamError("the stream is malformed: a coder's state is out of range")
    return coder


@inline
def slot(coder: Coder, lane: int) -> int:
    """For a reader: a number within the lane's next interval."""
    return coder.states[lane & coder.mask] & (WHOLE - 1)


@inline
def write_interval(coder: Coder, lane: int, start: int, end: int) -> None:
    coder.intervals[coder.interval_count] = start | (end << 32) | (lane << _LANE_BIT)
    coder.interval_count += 1


@inline
def read_interval(coder: Coder, lane: int, start: int, end: int) -> None:
    """Take the interval that holds the lane's slot."""
    state = coder.states[lane & coder.mask]
    state = (end - start) * (state >> PRECISION) + (state & (WHOLE - 1)) - start
    # Without a branch, which no processor could predict.
    before, refill = max(coder.end - 4, 0), (state - _LEAST_STATE) >> 63
    word = view(part(coder.content, before, 4), np.uint32)[0]
    coder.states[lane & coder.mask] = (state << (refill & 32)) | (word & refill)
    coder.end += (before - coder.end) & refill


@inline
def code_interval(coder: Coder, lane: int, start: int, end: int) -> None:
    if coder.writing:
        write_interval(coder, lane, start, end)
    else:
        read_interval(coder, lane, start, end)


@function
def _code_raw(coder: Coder, count: int) -> None:
    """The first so many of `raw_values`, lowest bit first. A writer's have no further bits, and a reader's may."""
    content, bit, values, counts = coder.content, coder.bit, coder.raw_values, coder.raw_counts
    if coder.writing:
        pending = coder.pending
        for place in range(count):
            used = bit & 7
            pending |= values[place] << used
            view(part(content, bit >> 3, 8), np.int64)[0] = pending
            pending, bit = unsigned_shift(pending, (used + counts[place]) & 56), bit + counts[place]
        coder.pending = pending
    else:
        if bit > 8 * (len(content) - _SLACK):
            raise StreamError("the stream is malformed: a layer does not end where its bytes do")
        for place in range(count):
            values[place] = view(part(content, bit >> 3, 8), np.int64)[0] >> (bit & 7)
            bit += counts[place]
    coder.bit = bit


@inline
def code_row_of_bits(coder: Coder, lanes: int, values: IntVector, counts: IntVector) -> IntVector:
    """So many of each value's low bits, up to 32."""
    masks = select(counts == 32, -1, (1 << counts) - 1)
    if not lanes_set(counts > 0):
        return masks
    view(coder.raw_values, IntVector)[0], view(coder.raw_counts, IntVector)[0] = values & masks, counts
    _code_raw(coder, lanes)
    return values & masks if coder.writing else view(coder.raw_values, IntVector)[0] & masks


@inline
def code_bits(coder: Coder, value: int, count: int) -> int:
    """Its low bits, up to 32."""
    mask = (1 << count) - 1
    coder.raw_values[0], coder.raw_counts[0] = value & mask, count
    _code_raw(coder, 1)
    return coder.raw_values[0] & mask


@function
def finish_writing(coder: Coder) -> Buffer[np.uint8]:
    """The coded bytes."""
    states, mask, content, end = coder.states, coder.mask, coder.content, (coder.bit + 7) >> 3
    for number in range(LANES):
        states[number] = _LEAST_STATE
    for place in range(coder.interval_count - 1, -1, -1):
        interval = coder.intervals[place]
        start, number = interval & 0xFFFFFFFF, (interval >> _LANE_BIT) & mask
        width, state = ((interval >> 32) & (2 * WHOLE - 1)) - start, states[number]
        view(part(content, end, 4), np.uint32)[0] = state
        full = (width - 1 - (state >> (63 - PRECISION))) >> 63
        end, state = end + (full & 4), state >> (full & 32)
        # Many processors divide floats far faster than integers. This quotient is right, or one too low.
        quotient = np.int64(np.float64(state) / np.float64(width) - 0.5)
        quotient -= (width - 1 - (state - quotient * width)) >> 63
        states[number] = state + start + quotient * (WHOLE - width)
    for number in range(coder.state_count):
        view(part(content, end + 8 * number, 8), np.int64)[0] = states[number]
    return part(content, 0, end + 8 * coder.state_count)


@function
def finish_reading(coder: Coder) -> None:
    """A sound layer has used every byte, and left each state as the writer began it."""
    sound = coder.end == (coder.bit + 7) >> 3
    for number in range(max(coder.state_count, 1)):
        sound &= coder.states[number] == (_LEAST_STATE if coder.state_count else 0)
    if not sound:
        raise StreamError("the stream is malformed: a layer does not end where its bytes do")
