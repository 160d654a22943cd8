"""The rest of a file, as format 2 writes it: its own bytes, under LZMA."""

import functools
import lzma

from pcgc import limits
from pcgc.layout import Envelope, Fit
from pcgc.stream import wire
from pcgc.stream.fields import read_word, write_word
from pcgc.stream.wire import Reader, malformed

_SMALLEST_DICTIONARY, _LARGEST_DICTIONARY = 1 << 12, 1 << 23


@functools.lru_cache(maxsize=1)  # a search for a rate writes many headers
def write_envelope(envelope: Envelope) -> bytes:
    if envelope == Envelope():
        return b""
    items = b"".join(write_word(item) + wire.unsigned(item in envelope.by_row) for item in envelope.holds)
    content = envelope.head + envelope.tail
    sizes = wire.unsigned(envelope.fit, len(envelope.head), len(envelope.tail), len(envelope.holds))
    return sizes + items + lzma.compress(content, lzma.FORMAT_RAW, filters=_filters(len(content)))


def read_envelope(body: bytes) -> Envelope:
    if not body:
        return Envelope()
    reader = Reader(body)
    fit, head, tail, count = (reader.unsigned() for _ in range(4))
    if fit >= len(Fit) or head + tail > limits.MAX_ENVELOPE_BYTES:
        raise malformed("the rest of its file is out of range")
    items = {read_word(reader): reader.unsigned() for _ in range(count)}
    try:
        inflater = lzma.LZMADecompressor(lzma.FORMAT_RAW, filters=_filters(head + tail))
        content = inflater.decompress(reader.take(reader.remaining), head + tail + 1)
    except lzma.LZMAError:
        raise malformed("the rest of its file does not decompress") from None
    if len(content) != head + tail:
        raise malformed("the rest of its file does not have the size that it claims")
    return Envelope(content[:head], content[head:], tuple(items), tuple(filter(items.get, items)), Fit(fit))


def _filters(size: int) -> list[dict[str, int]]:
    return [{"id": lzma.FILTER_LZMA2, "dict_size": min(max(size, _SMALLEST_DICTIONARY), _LARGEST_DICTIONARY)}]
