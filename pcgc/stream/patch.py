"""A patch: the edits that turn rebuilt bytes into a file's own, in blocks that bound the memory."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pcgc.errors import StreamError
from pcgc.stream import lzma2, wire
from pcgc.stream.wire import Reader, malformed

BLOCK_BYTES = 1 << 22  # a block is closed once it has this many
MAX_BLOCK_BYTES = 1 << 24
_EDIT_BYTES = 27  # the most that an edit's three numbers take
_STORED, _LZMA2 = 0, 1
_SAMPLE_BYTES = 1 << 15


class Edit(NamedTuple):
    """Keep so many rebuilt bytes, drop so many, and then add these."""

    kept: int
    dropped: int
    added: bytes


def plain_blocks(edits: Iterable[Edit]) -> Iterator[bytes]:
    """Not yet compressed. Edits that touch are joined, and none is needed to keep the last bytes."""
    numbers: list[list[int]] = []
    content, kept = bytearray(), 0
    for edit in edits:
        kept += edit.kept
        dropped, added = edit.dropped, memoryview(edit.added)
        while dropped or added:
            if kept or not numbers:
                numbers.append([kept, 0, 0])
            content += added[:BLOCK_BYTES]
            numbers[-1][1] += dropped
            numbers[-1][2] += len(added[:BLOCK_BYTES])
            kept, dropped, added = 0, 0, added[BLOCK_BYTES:]
            if len(content) + _EDIT_BYTES * len(numbers) >= BLOCK_BYTES:
                yield _plain_block(numbers, content)
                numbers, content = [], bytearray()
    if numbers:
        yield _plain_block(numbers, content)


def pack_block(plain: bytes, *, fast: bool) -> bytes:
    """LZMA is slow on bytes that are compressed already, so samples are tried first."""
    if len(plain) <= 4 * _SAMPLE_BYTES or _samples_shrink(plain):
        packed = wire.unsigned(_LZMA2, len(plain)) + lzma2.compress(plain, fast=fast)
        if len(packed) <= len(plain):
            return packed
    return wire.unsigned(_STORED) + plain


def edits_of(block: bytes) -> Iterator[Edit]:
    reader = Reader(block)
    if (coding := reader.unsigned()) != _STORED:
        if coding != _LZMA2 or (size := reader.unsigned()) > MAX_BLOCK_BYTES:
            raise malformed("a block of its patch is out of range")
        reader = Reader(lzma2.decompress(reader.take(reader.remaining), size, "a block of its patch"))
    count = reader.unsigned()
    columns = [[reader.unsigned() for _ in range(count)] for _ in Edit._fields]
    for kept, dropped, added in zip(*columns, strict=True):
        yield Edit(kept, dropped, reader.take(added))


def patched(pieces: Iterable[bytes], edits: Iterable[Edit]) -> Iterator[bytes | memoryview]:
    """Raises `ShortRebuild` if the edits reach past the last piece."""
    remaining, rest = iter(pieces), memoryview(b"")
    for edit in edits:
        for count, is_kept in ((edit.kept, True), (edit.dropped, False)):
            left = count
            while left:
                if not rest:
                    if (piece := next(remaining, None)) is None:
                        raise ShortRebuild
                    rest = memoryview(piece)
                part, rest = rest[:left], rest[left:]
                left -= len(part)
                if is_kept:
                    yield part
        yield edit.added
    yield rest
    yield from remaining


class ShortRebuild(StreamError):
    """There are fewer rebuilt bytes than the encoder had."""


def _plain_block(numbers: list[list[int]], content: bytearray) -> bytes:
    """Numbers of one kind stand together, since they compress better so."""
    return wire.unsigned(len(numbers), *(each for column in zip(*numbers, strict=True) for each in column)) + content


def _samples_shrink(plain: bytes) -> bool:
    starts = range(0, len(plain) - _SAMPLE_BYTES, len(plain) // 4)
    sample = b"".join(plain[start : start + _SAMPLE_BYTES] for start in starts)
    return len(lzma2.compress(sample, fast=True)) < 0.98 * len(sample)
