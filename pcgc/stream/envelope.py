"""The rest of a file: its own bytes, under LZMA."""

import functools

from pcgc.layout import Envelope
from pcgc.stream import lzma2, wire
from pcgc.stream.fields import write_word


@functools.lru_cache(maxsize=1)  # a search for a rate writes many headers
def write_envelope(envelope: Envelope) -> bytes:
    if envelope == Envelope():
        return b""
    items = b"".join(write_word(item) + wire.unsigned(item in envelope.by_row) for item in envelope.holds)
    sizes = wire.unsigned(envelope.fit, len(envelope.head), len(envelope.tail), len(envelope.holds))
    return sizes + items + lzma2.compress(envelope.head + envelope.tail)
