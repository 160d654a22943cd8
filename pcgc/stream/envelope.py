"""The rest of a file: its own bytes, under LZMA."""

import functools

from pcgc import limits
from pcgc.layout import Envelope, Fit
from pcgc.stream import lzma2, wire
from pcgc.stream.fields import read_word, write_word
from pcgc.stream.wire import Reader, malformed


@functools.lru_cache(maxsize=1)  # a search for a rate writes many headers
def write_envelope(envelope: Envelope) -> bytes:
    if envelope == Envelope():
        return b""
    items = b"".join(write_word(item) + wire.unsigned(item in envelope.by_row) for item in envelope.holds)
    sizes = wire.unsigned(envelope.fit, len(envelope.head), len(envelope.tail), len(envelope.holds))
    return sizes + items + lzma2.compress(envelope.head + envelope.tail)


def read_envelope(body: bytes) -> Envelope:
    if not body:
        return Envelope()
    reader = Reader(body)
    fit, head, tail, count = (reader.unsigned() for _ in range(4))
    if fit >= len(Fit) or head + tail > limits.MAX_ENVELOPE_BYTES:
        raise malformed("the rest of its file is out of range")
    items = {read_word(reader): reader.unsigned() for _ in range(count)}
    content = lzma2.decompress(reader.take(reader.remaining), head + tail, "the rest of its file")
    return Envelope(content[:head], content[head:], tuple(items), tuple(filter(items.get, items)), Fit(fit))
