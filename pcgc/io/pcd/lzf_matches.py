"""LZF with the matches that PCL or liblzf finds, so that their files come back byte for byte.

liblzf itself would not do: its bytes depend on how it was built, and on what its uncleared table holds.

A block is a series of runs, each a byte of its length less 1 and then its literals, and of matches, each three bits
of its length less 2 (7: a byte follows with the rest) and 13 bits of its distance less 1.
"""

from typing import NamedTuple

import numpy as np

from pcgc.kernels import export, inline
from pcgc.kernels.arrays import Array1

Bytes = Array1[np.uint8]

_FARTHEST, _LONGEST_MATCH, _LONGEST_RUN = 1 << 13, 264, 32


class Writer(NamedTuple):
    hash_bits: int
    hash_factor: int
    hashed_ends: int  # how many of a match's last places enter the table


PCL, LIBLZF = WRITERS = Writer(13, 1, 1), Writer(16, 5, 2)  # streams name them by their places here


def compress(content: bytes, writer: Writer) -> bytes:
    block = np.empty(len(content) * 17 // 16 + 64, np.uint8)  # noise grows by 1 in 32
    size = _compress(np.frombuffer(content, np.uint8), block, np.zeros(1 << writer.hash_bits, np.int64), *writer)
    return block[:size].tobytes()


@export
def _compress(data: Bytes, block: Bytes, latest: Array1[np.int64], bits: int, factor: int, ends: int) -> int:
    """`latest` has the last place of each hash of three bytes."""
    place = written = size = 0
    while place < len(data) - 2:
        slot = _hash(data, place, bits, factor)
        earlier, latest[slot] = latest[slot], place
        length = 0
        if earlier and place - earlier <= _FARTHEST:
            longest = min(len(data) - place - 2, _LONGEST_MATCH)
            longest = max(longest, 19 if longest > 16 else 3)  # both compare 16 bytes before they look for the end
            while length < longest and data[earlier + length] == data[place + length]:
                length += 1
        if length < 3:
            place += 1
            continue
        size = _put_runs(data, written, place, block, size)
        distance = place - earlier - 1
        block[size] = min(length - 2, 7) << 5 | distance >> 8
        if length >= 9:
            size += 1
            block[size] = length - 9
        block[size + 1] = distance & 255
        size += 2
        place = written = place + length
        if place < len(data) - 2:
            for last in range(place - ends, place):
                latest[_hash(data, last, bits, factor)] = last
    return _put_runs(data, written, len(data), block, size)


@inline
def _hash(data: Bytes, place: int, bits: int, factor: int) -> int:
    word = np.int64(data[place]) << 16 | np.int64(data[place + 1]) << 8 | np.int64(data[place + 2])
    return int(((word >> (24 - bits)) - factor * word) & ((1 << bits) - 1))


@inline
def _put_runs(data: Bytes, start: int, end: int, block: Bytes, size: int) -> int:
    for place in range(start, end):
        if (place - start) % _LONGEST_RUN == 0:
            block[size] = min(end - place, _LONGEST_RUN) - 1
            size += 1
        block[size] = data[place]
        size += 1
    return size
