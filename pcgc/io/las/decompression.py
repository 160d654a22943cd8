"""Reading a LAZ file's points.

LAZ has no checksum. But the decoder of a sound arithmetic code reads exactly the bytes that the encoder wrote, and
after a flipped bit it goes astray and seldom ends in that place. So each code's end is checked.
"""

import io
import struct
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, BinaryIO, NamedTuple

import lazrs
import numpy as np

from pcgc.errors import InputError
from pcgc.io.las import batches, compression
from pcgc.io.las.chunk_table import DAMAGED, Chunk, find_chunks
from pcgc.io.las.compression import CHUNKED, LAYERED, POINTWISE, ChunkCompressor, Description
from pcgc.io.las.header import Header
from pcgc.io.las.layers import LayeredChunk
from pcgc.io.las.records import Packed

_LANDMARK = 8  # bytes after a code, by which its decoder's place is known; at least a table's head follows a chunk
_CODE_END = bytes(2)
_READ_AHEAD = 1 << 16  # more than lazrs buffers


class Again(NamedTuple):
    """What compressing a chunk's records again gave."""

    size: int  # of the chunk's bytes that this speaks of
    differing: int = 0  # a mask of its layers; or, if it has none, 1 more than the bytes before the first that differs


@dataclass
class Compressed:
    file: BinaryIO
    header: Header
    description: Description
    chunks: list[Chunk]
    rows: int  # in a piece
    # With any, the chunks that have no layers are compressed again too.
    proof_threads: int = 0
    # Filled in the first pass, for the check of layers and for the proof alike.
    again: dict[Chunk, Again] = field(default_factory=dict)

    @property
    def end(self) -> int:
        """The chunks reach at least this far."""
        ends = (chunk.start + chunk.size for chunk in self.chunks)
        return max(ends, default=int(self.header.values["points_start"]))

    def pieces(self) -> Iterator[Packed]:
        threads = 1 if any(item.version == 4 for item in self.description.items) else max(self.proof_threads, 1)
        for batch in batches.batched(self.chunks, lambda chunk: chunk.points * self.header.record_size, threads):
            sound = self._sound_among(batch) if len(batch) > 1 else {}
            for chunk in batch:
                if (packed := sound.get(chunk)) is None:
                    yield from self._pieces_of(chunk)
                else:
                    yield from (packed[done : done + self.rows] for done in range(0, chunk.points, self.rows))

    def check_last_chunk(self) -> None:
        """Before point format 6, only its end shows whether the count is right."""
        for chunk in self.chunks[-1:]:
            deque(self._pieces_of(chunk), 0)

    def _sound_among(self, batch: list[Chunk]) -> dict[Chunk, Packed]:
        """On several threads, the records of those that compress to their own bytes. Others need a closer look."""
        contents = [self._read(chunk.start, chunk.size) for chunk in batch]
        try:
            with lazrs_errors():
                packed = batches.decompress(batch, contents, self.description)
                if not all(chunk in self.again for chunk in batch):
                    compared = zip(batch, contents, batches.compress(packed, self.description), strict=True)
                    self.again |= {chunk: Again(chunk.size) for chunk, stored, rebuilt in compared if stored == rebuilt}
        except InputError:
            return {}
        return {c: records for c, records in zip(batch, packed, strict=True) if self.again.get(c) == Again(c.size)}

    def _read(self, start: int, size: int) -> bytes:
        self.file.seek(start)
        return self.file.read(size)

    def _pieces_of(self, chunk: Chunk) -> Iterator[Packed]:
        self.file.seek(chunk.start)
        with lazrs_errors():
            yield from self._layered(chunk) if self.description.compressor == LAYERED else self._sequential(chunk)

    def _sequential(self, chunk: Chunk) -> Iterator[Packed]:
        reader = lazrs.LasZipDecompressor(self.file, self.description.alone().packed())
        again = ChunkCompressor(self.description) if self.proof_threads and chunk not in self.again else None
        matched = Again(0)
        for piece in self._filled(reader.decompress_many, chunk.points):
            position = self.file.tell()
            if again:
                matched = self._matched(chunk, matched, again.add(piece))
            yield piece
            self.file.seek(position)  # another pass may have moved it
        following = _next_bytes(reader)
        if self.description.compressor == CHUNKED:
            self.file.seek(chunk.start + chunk.size)
            is_at_end = following == self.file.read(_LANDMARK)
        else:  # nothing says where its points end, but every code ends in zeros
            read = min(self.file.tell(), _READ_AHEAD)
            self.file.seek(-read, io.SEEK_CUR)
            is_at_end = not following or _CODE_END + following in self.file.read(read)
        if not is_at_end:
            count = sum(each.points for each in self.chunks)
            raise InputError(f"{DAMAGED}, or are not the {count:,} that its header claims")
        if again:
            self.again[chunk] = self._matched(chunk, matched, again.finish())

    def _matched(self, chunk: Chunk, before: Again, rebuilt: bytes) -> Again:
        """With the next rebuilt bytes. A code that has gone astray never comes back."""
        if before.differing:
            return before
        if (stored := self._read(chunk.start + before.size, len(rebuilt))) == rebuilt:
            return Again(before.size + len(rebuilt))
        differs = np.frombuffer(stored, np.uint8) != np.frombuffer(rebuilt, np.uint8, len(stored))
        size = before.size + int(np.append(differs, True).argmax())
        return Again(size, size + 1)

    def _layered(self, chunk: Chunk) -> Iterator[Packed]:
        content = self.file.read(chunk.size)
        pieces = self._decoded(content, chunk.points)
        if chunk in self.again:
            yield from pieces
            return
        # Both libraries refuse a layer that is too short, but neither tells of bytes that it left unread.
        # Compressing the points again clears all layers at once, for less than a second decoding costs.
        again, parts = ChunkCompressor(self.description), []
        for piece in pieces:
            parts.append(again.add(piece))
            yield piece
        parts.append(again.finish())
        stored, rebuilt = (LayeredChunk.parse(each, self.description) for each in (content, b"".join(parts)))
        for place, (layer, expected) in enumerate(zip(stored.layers, rebuilt.layers, strict=True)):
            # Another encoder may have chosen other symbols, so a difference alone proves nothing.
            if layer and layer != expected and self._digest(stored) in map(self._digest, stored.spoilt(place)):
                raise InputError(f"{DAMAGED}: a layer of the chunk at byte {chunk.start:,} ends in the wrong place")
        self.again[chunk] = Again(len(stored.packed()), stored.differing(rebuilt))

    def _digest(self, chunk: LayeredChunk) -> bytes | None:
        """Of its records, if it decodes."""
        import hashlib

        digest = hashlib.sha256()
        try:
            with lazrs_errors():
                for piece in self._decoded(chunk.packed(), chunk.points):
                    digest.update(piece.data)
        except InputError:
            return None
        return digest.digest()

    def _decoded(self, content: bytes, points: int) -> Iterator[Packed]:
        return self._filled(compression.decompressor(content, points, self.header, self.description), points)

    def _filled(self, fill: Callable[[Packed], None], points: int) -> Iterator[Packed]:
        for done in range(0, points, self.rows):
            piece = np.zeros((min(self.rows, points - done), self.header.record_size), np.uint8)
            fill(piece.reshape(-1))
            yield piece


def locate(file: BinaryIO, header: Header, count: int, rows: int) -> Compressed:
    """Find the chunks, which must hold `count` points."""
    description = description_of(header)
    with lazrs_errors():
        chunks = find_chunks(file, int(header.values["points_start"]), description, count)
    return Compressed(file, header, description, chunks, rows)


def description_of(header: Header) -> Description:
    try:
        description = Description.parse(next(vlr.data for vlr in header.vlrs if vlr.kind == compression.KIND))
    except (StopIteration, struct.error):
        raise InputError("its points are marked as compressed, but LASzip's description of them is missing") from None
    usual = Description.usual(header)
    if [item[:2] for item in description.items] != [item[:2] for item in usual.items]:
        raise InputError("its description of the compressed points does not match its point format")
    compressors, versions = ({LAYERED}, {2, 3, 4}) if usual.compressor == LAYERED else ({POINTWISE, CHUNKED}, {1, 2})
    used = {item.version for item in description.items}
    if description.compressor not in compressors or description.coder or not used <= versions:
        raise InputError(
            f"it uses an unknown kind of LAZ: compressor {description.compressor}, coder {description.coder}, "
            f"item version {max(used)}"
        )
    # LASzip's prototype of layered items called version 3 version 2.
    return description.with_version(2, 3) if description.compressor == LAYERED else description


def _next_bytes(reader: Any) -> bytes:
    """Fewer than `_LANDMARK` at the end of the file. lazrs reads ahead, so the file's position tells nothing."""
    following, byte = bytearray(), bytearray(1)
    try:
        while len(following) < _LANDMARK:
            reader.read_raw_bytes_into(byte)
            following += byte
    except lazrs.LazrsError:
        pass
    return bytes(following)


@contextmanager
def lazrs_errors() -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        # By name, since laszip may be absent, and Rust's panics have no class that can be imported.
        if type(error).__name__ not in ("LazrsError", "LaszipError", "PanicException"):
            raise
        raise InputError(f"{DAMAGED}: {error}") from None
