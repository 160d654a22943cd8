"""The method RANK, for a file that is sorted by some columns; and the radix sort that it shares with the encoder."""

import numpy as np

from pcgc.codec.scan.columns import FIRST_ROW, Chunk, Column
from pcgc.codec.scan.layer import Layer, output, reference
from pcgc.errors import StreamError
from pcgc.kernels import function, inline
from pcgc.kernels.arena import Arena, empty, zeros
from pcgc.kernels.memory import Buffer, part, view
from pcgc.kernels.simd import LANES, bit_length, unsigned_shift

MOST_KEYS = 8
_DIGIT_BITS = 11  # more buckets would not stay in the processor's nearest cache


@function
def sort_by(arena: Arena, keys: Buffer[np.uint32], items: Buffer[np.int32]) -> None:
    """Put `items`, which are indices of `keys`, in the order of their keys. Equal ones keep their order."""
    used, count = arena.used, len(items)
    source, target = empty(arena, np.int64, count), empty(arena, np.int64, count)
    first, differing = keys[items[0]], 0
    for place in range(count):
        key = keys[items[place]]
        source[place] = (key << 32) | items[place]
        differing |= key ^ first
    bits = bit_length(differing)
    digits = (bits + _DIGIT_BITS - 1) // _DIGIT_BITS
    width = (bits + digits - 1) // max(digits, 1)
    for digit in range(digits):
        starts, shift, mask, start = zeros(arena, np.int32, 1 << width), 32 + digit * width, (1 << width) - 1, 0
        for place in range(count):
            starts[unsigned_shift(source[place], shift) & mask] += 1
        for bucket in range(mask + 1):
            starts[bucket], start = start, start + starts[bucket]
        for place in range(count):
            bucket = unsigned_shift(source[place], shift) & mask
            target[starts[bucket]] = source[place]
            starts[bucket] += 1
        source, target = target, source
    for place in range(count):
        items[place] = source[place]
    arena.used = used


@function
def places_of_records(chunk: Chunk) -> Buffer[np.int32]:
    """Where each record lies among a column's values."""
    places = empty(chunk.arena, np.int32, chunk.count)
    for lane in range(chunk.lanes):
        first = min(lane * chunk.steps, chunk.count)
        stretch = part(places, first, min(chunk.steps, chunk.count - first))
        for step in range(len(stretch)):
            stretch[step] = (FIRST_ROW + step) * LANES + lane
    return places


@inline
def values_of(column: Column) -> Buffer[np.uint32]:
    return view(column, np.uint32)


@function
def rank_records(layer: Layer) -> None:
    """It refers to its keys, the most significant first."""
    chunk = layer.chunk
    if len(layer.references) > MOST_KEYS:
        raise StreamError("the stream is malformed: its records are sorted by too many keys")
    if chunk.writing:  # no layer refers to an order, so a writer has no use for it
        return
    places, ranks = places_of_records(chunk), values_of(output(layer, 0))
    for key in range(len(layer.references) - 1, -1, -1):
        sort_by(chunk.arena, values_of(reference(layer, key)), places)
    for rank in range(chunk.count):
        ranks[places[rank]] = rank
