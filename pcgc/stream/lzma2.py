"""Raw LZMA2, for the parts of a stream that are bytes of the input's file."""

import lzma

from pcgc.stream.wire import malformed

_SMALLEST_DICTIONARY, _LARGEST_DICTIONARY = 1 << 12, 1 << 23


def compress(content: bytes, *, fast: bool = False) -> bytes:
    filters = [each | {"preset": 0 if fast else lzma.PRESET_DEFAULT} for each in _filters(len(content))]
    return lzma.compress(content, lzma.FORMAT_RAW, filters=filters)


def decompress(packed: bytes, size: int, subject: str) -> bytes:
    """Never to more than the claimed size. `subject` names the part in a refusal."""
    try:
        content = lzma.LZMADecompressor(lzma.FORMAT_RAW, filters=_filters(size)).decompress(packed, size + 1)
    except lzma.LZMAError:
        raise malformed(f"{subject} does not decompress") from None
    if len(content) != size:
        raise malformed(f"{subject} does not have the size that it claims")
    return content


def _filters(size: int) -> list[dict[str, int]]:
    return [{"id": lzma.FILTER_LZMA2, "dict_size": min(max(size, _SMALLEST_DICTIONARY), _LARGEST_DICTIONARY)}]
