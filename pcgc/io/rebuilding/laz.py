"""LAZ and COPC: the envelope's head, each chunk compressed again as the file's own LASzip record says, and its tail.

The table of chunks and any appended index go to the patch. So does whatever lazrs wrote otherwise than the
file's writer did, and that is left out of the rebuilt bytes: a later lazrs may well mend it.
"""

from collections import deque
from collections.abc import Iterator
from itertools import chain, groupby, repeat
from typing import BinaryIO

import numpy as np

from pcgc.cloud import Source
from pcgc.io.claims import file_size
from pcgc.io.las import batches
from pcgc.io.las.compression import LAYERED, ChunkCompressor, Description
from pcgc.io.las.decompression import description_of, lazrs_errors
from pcgc.io.las.layers import LayeredChunk
from pcgc.io.las.read import LazSource
from pcgc.io.las.records import Packed
from pcgc.io.rebuilding import Match
from pcgc.io.rebuilding.las import header_of, packed_pieces
from pcgc.runtime.threads import Workers
from pcgc.stream import wire
from pcgc.stream.patch import BLOCK_BYTES


def recipe(file: BinaryIO, source: Source) -> bytes | None:
    """For each run of like chunks: how many they are, their points, and the mask of the layers that are left out."""
    if not isinstance(source, LazSource):
        return None
    compressed = source.compressed
    if len(compressed.again) < len(compressed.chunks):  # no proof was expected, so it takes a pass of its own
        source.expect_proof(max(compressed.proof_threads, 1))
        deque(compressed.pieces(), 0)
    runs = groupby((chunk.points, compressed.again[chunk].differing) for chunk in compressed.chunks)
    return b"".join(wire.unsigned(len(list(run)), *like) for like, run in runs)


def pieces(source: Source, recipe: bytes, workers: Workers) -> Iterator[bytes]:
    layout = source.layout
    description, rows = description_of(header_of(layout)), _Rows(packed_pieces(source))
    yield layout.envelope.head
    chunks = _chunks(recipe, layout.count)
    for batch in batches.batched(chunks, lambda chunk: chunk[0] * description.record_size, workers.threads):
        with lazrs_errors():
            if len(batch) > 1:
                packed = [np.concatenate(list(rows.take(points))) for points, _ in batch]
                contents = [iter([content]) for content in batches.compress(packed, description)]
            else:
                contents = [_compressed(rows.take(batch[0][0]), description)]
            for content, (_, mask) in zip(contents, batch, strict=True):
                if description.compressor == LAYERED:
                    yield LayeredChunk.parse(b"".join(content), description).without(mask).packed()
                else:
                    yield from _first(content, mask - 1) if mask else content
    rows.finish()
    yield layout.envelope.tail


def matches(file: BinaryIO, source: Source, recipe: bytes, workers: Workers) -> Iterator[Match]:
    """The reader has compressed each chunk again, so the bytes that it found equal are taken from the file."""
    assert isinstance(source, LazSource)
    compressed, envelope = source.compressed, source.layout.envelope
    yield Match(envelope.head)
    position = len(envelope.head)
    for chunk in compressed.chunks:
        size, mask = compressed.again[chunk]
        yield Match(b"", [(0, 0, chunk.start - position)])
        position = chunk.start + size
        if mask and compressed.description.compressor == LAYERED:
            file.seek(chunk.start)
            stored = LayeredChunk.parse(file.read(size), compressed.description)
            ours = stored.without(mask)
            layers = zip(ours.layers, stored.layers, strict=True)
            steps = [(len(kept), 0, len(layer) - len(kept)) for kept, layer in layers]
            yield Match(ours.packed(), [(stored.head.size, 0, 0), *steps])
            continue
        for start in range(chunk.start, position, BLOCK_BYTES):
            file.seek(start)
            yield Match(file.read(min(BLOCK_BYTES, position - start)))
    yield Match(envelope.tail, [(0, 0, file_size(file) - len(envelope.tail) - position)])


class _Rows:
    """Packed records, to be taken in any numbers."""

    def __init__(self, pieces: Iterator[Packed]) -> None:
        self._pieces, self._rest = pieces, np.empty((0, 0), np.uint8)

    def take(self, count: int) -> Iterator[Packed]:
        while count:
            piece = self._rest if len(self._rest) else next(self._pieces)
            piece, self._rest = piece[:count], piece[count:]
            count -= len(piece)
            yield piece

    def finish(self) -> None:
        """So that the source ends its pass."""
        deque(self._pieces, 0)


def _chunks(recipe: bytes, count: int) -> Iterator[tuple[int, int]]:
    """The points and the mask of each."""
    reader, runs = wire.Reader(recipe), []
    while reader.remaining:
        runs.append((reader.unsigned(), reader.unsigned(), reader.unsigned()))
    if sum(chunks * points for chunks, points, _ in runs) != count or not all(points for _, points, _ in runs):
        raise wire.malformed("the chunks of its LAZ file do not add up to its records")
    return chain.from_iterable(repeat((points, mask), chunks) for chunks, points, mask in runs)


def _first(parts: Iterator[bytes], count: int) -> Iterator[bytes]:
    """It draws all the parts, since they use up the chunk's records."""
    for part in parts:
        yield part[:count]
        count = max(count - len(part), 0)


def _compressed(pieces: Iterator[Packed], description: Description) -> Iterator[bytes]:
    compressor = ChunkCompressor(description)
    yield from map(compressor.add, pieces)
    yield compressor.finish()
