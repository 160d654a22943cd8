"""y and z in the bytes that torchac 0.9.3 gives: the arithmetic coder of Witten, Neal and Cleary (1987), in 32 bits.

The interval is `span` values from `low`. It is doubled whenever it lies within the lower, the upper or the middle half.
"""

from bisect import bisect_right
from itertools import chain, repeat

import numpy as np

from pcgc.arrays import Ints
from pcgc.entropy.range_coder import PROBABILITY_BITS
from pcgc.stream import wire

PIECE_SYMBOLS = 1 << 20  # torchac takes a whole CDF for every symbol, so this bounded its memory
_QUARTER, _HALF, _WHOLE = 1 << 30, 1 << 31, 1 << 32


def write(symbols: Ints, choices: Ints, cdfs: Ints) -> bytes:
    pieces = (
        _write_piece(cdfs[choices[piece], symbols[piece]].tolist(), cdfs[choices[piece], symbols[piece] + 1].tolist())
        for piece in _pieces(len(symbols))
    )
    return b"".join(wire.unsigned(len(piece)) + piece for piece in pieces)


def read(content: bytes, choices: Ints, cdfs: Ints) -> Ints:
    reader, symbols = wire.Reader(content), np.empty(len(choices), np.int32)
    for piece in _pieces(len(choices)):
        symbols[piece] = _read_piece(reader.take(reader.unsigned()), choices[piece].tolist(), cdfs.tolist())
    return symbols


def _pieces(count: int) -> list[slice]:
    return [slice(start, start + PIECE_SYMBOLS) for start in range(0, count, PIECE_SYMBOLS)]


def _half_holding(low: int, span: int) -> int:
    """Where the half that holds the whole interval starts, or −1."""
    if low + span <= _HALF:
        return 0
    if low >= _HALF:
        return _HALF
    return _QUARTER if low >= _QUARTER and low + span <= _HALF + _QUARTER else -1


def _write_piece(starts: list[int], ends: list[int]) -> bytes:
    low, span = 0, _WHOLE
    bits: list[bool] = []
    undecided = 0  # middle halves in a row: each stands for the opposite of the next bit
    for start, end in zip(starts, ends, strict=True):
        skipped = span * start >> PROBABILITY_BITS
        low, span = low + skipped, (span * end >> PROBABILITY_BITS) - skipped
        while (half := _half_holding(low, span)) >= 0:
            if half == _QUARTER:
                undecided += 1
            else:
                bits += [half == _HALF] + [half != _HALF] * undecided
                undecided = 0
            low, span = 2 * (low - half), 2 * span
    bits += [low >= _QUARTER] + [low < _QUARTER] * (undecided + 1)  # a quarter that lies within the interval
    return np.packbits(bits).tobytes()


def _read_piece(content: bytes, choices: list[int], cdfs: list[list[int]]) -> list[int]:
    """Any bytes decode to something, and bits past the end are 0."""
    bits = chain(np.unpackbits(np.frombuffer(content[4:], np.uint8)).tobytes(), repeat(0))
    low, span, symbols = 0, _WHOLE, []
    value = int.from_bytes(content[:4].ljust(4, b"\0"), "big")  # counted from `low`
    for choice in choices:
        cdf = cdfs[choice]
        symbol = bisect_right(cdf, ((value + 1 << PROBABILITY_BITS) - 1) // span) - 1
        symbols.append(symbol)
        skipped = span * cdf[symbol] >> PROBABILITY_BITS
        value, low, span = value - skipped, low + skipped, (span * cdf[symbol + 1] >> PROBABILITY_BITS) - skipped
        while (half := _half_holding(low, span)) >= 0:
            value, low, span = 2 * value + next(bits), 2 * (low - half), 2 * span
    return symbols
