"""Reading a LAZ file's chunks. lazrs allocates whatever is claimed, or panics, so claims are checked here first."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple

import lazrs
import numpy as np

from pcgc.errors import InputError
from pcgc.io.claims import check_bytes_left, file_size
from pcgc.io.las import compression
from pcgc.io.las.compression import CHUNKED, LAYERED, POINTWISE, TABLE_POSITION, VARIABLE_CHUNKS, Description
from pcgc.io.las.header import Header
from pcgc.io.las.records import Packed

_TABLE_HEAD = struct.Struct("<4xI")  # the number of chunks
_LAYERS = {10: 9, 11: 1, 12: 2, 13: 1}  # by item type; extra bytes have one each
_EMPTY_CHUNK_BYTES = 128  # some writers leave a chunk in a file of no points
_ENDLESS = 2**32 - 2
_DAMAGED = "its compressed points are truncated or damaged"
_DAMAGED_TABLE = "the table of its compressed chunks is damaged"


class _Chunk(NamedTuple):
    start: int
    size: int  # 0 in a pointwise file, which does not tell
    points: int


@dataclass(frozen=True)
class Compressed:
    file: BinaryIO
    header: Header
    description: Description
    chunks: list[_Chunk]

    @property
    def end(self) -> int:
        """The chunks reach at least this far."""
        ends = (chunk.start + chunk.size for chunk in self.chunks)
        return max(ends, default=int(self.header.values["points_start"]))

    def pieces(self, rows: int) -> Iterator[Packed]:
        by_laszip = any(item.version == 4 for item in self.description.items)
        for chunk in self.chunks:
            with _decompressing():
                yield from (self._by_laszip if by_laszip else self._by_lazrs)(chunk, rows)

    def _by_lazrs(self, chunk: _Chunk, rows: int) -> Iterator[Packed]:
        # A chunk alone is an unchunked stream, and told so, lazrs looks for no table.
        alone = self.description._replace(compressor=POINTWISE, chunk_size=_ENDLESS)
        self.file.seek(chunk.start)
        reader = lazrs.LasZipDecompressor(self.file, alone.packed())
        for piece in self._empty_pieces(chunk, rows):
            reader.decompress_many(piece.reshape(-1))
            position = self.file.tell()
            yield piece
            self.file.seek(position)  # another pass may have moved it
        if self.description.compressor == CHUNKED:
            # LAZ has no checksum, but only the right number of undamaged points ends where the chunk does.
            reader.read_raw_bytes_into(following := bytearray(_TABLE_HEAD.size))
            self.file.seek(chunk.start + chunk.size)
            if following != self.file.read(len(following)):
                raise InputError(f"{_DAMAGED}, or are not the {self.header.count:,} that its header claims")

    def _by_laszip(self, chunk: _Chunk, rows: int) -> Iterator[Packed]:
        self.file.seek(chunk.start)
        reader = compression.unzipper(self.file.read(chunk.size), chunk.points, self.header, self.description)
        for piece in self._empty_pieces(chunk, rows):
            reader.decompress_into(piece.reshape(-1))
            yield piece

    def _empty_pieces(self, chunk: _Chunk, rows: int) -> Iterator[Packed]:
        for done in range(0, chunk.points, rows):
            yield np.zeros((min(rows, chunk.points - done), self.header.record_size), np.uint8)


def locate(file: BinaryIO, header: Header) -> Compressed:
    """Find the chunks, and hold them against the header's count."""
    description, start = _description(header), int(header.values["points_start"])
    if description.compressor == POINTWISE:
        chunks = [_Chunk(start, 0, header.count)]
    else:
        with _decompressing():
            chunks = _read_table(file, start, header, description)
    if description.compressor == LAYERED:
        chunks = [_layered_chunk(file, chunk, description) for chunk in chunks]
    else:
        for chunk in chunks:
            _check_code(file, chunk.start + header.record_size)
    if (held := sum(chunk.points for chunk in chunks)) != header.count:
        raise _miscounted(header, more=held > header.count)
    return Compressed(file, header, description, [chunk for chunk in chunks if chunk.points])


def _description(header: Header) -> Description:
    try:
        description = Description.parse(next(vlr.data for vlr in header.vlrs if vlr.kind == compression.KIND))
    except (StopIteration, struct.error):
        raise InputError("its points are marked as compressed, but LASzip's description of them is missing") from None
    usual = Description.usual(header)
    if [item[:2] for item in description.items] != [item[:2] for item in usual.items]:
        raise InputError("its description of the compressed points does not match its point format")
    compressors, versions = ({LAYERED}, {3, 4}) if usual.compressor == LAYERED else ({POINTWISE, CHUNKED}, {1, 2})
    used = {item.version for item in description.items}
    if description.compressor not in compressors or description.coder or not used <= versions:
        raise InputError(
            f"it uses an unknown kind of LAZ: compressor {description.compressor}, coder {description.coder}, "
            f"item version {max(used)}"
        )
    return description


def _read_table(file: BinaryIO, start: int, header: Header, description: Description) -> list[_Chunk]:
    for place in (start, max(file_size(file) - TABLE_POSITION.size, start)):  # the second if it could not seek
        file.seek(place)
        check_bytes_left(file, TABLE_POSITION.size, "its compressed points")
        (position,) = TABLE_POSITION.unpack(file.read(TABLE_POSITION.size))
        if position != -1:
            break
    if position <= start or (place != start and position > place):
        raise InputError(f"{_DAMAGED}: the table of their chunks is missing, as when a writer is interrupted")
    file.seek(start)
    check_bytes_left(file, position - start + _TABLE_HEAD.size, "its compressed points")
    file.seek(position)
    (count,) = _TABLE_HEAD.unpack(file.read(_TABLE_HEAD.size))
    if not header.count and position - start <= _EMPTY_CHUNK_BYTES:
        return []
    if count > (position - start) // header.record_size + 1:  # a chunk starts with a plain record
        raise InputError(_DAMAGED_TABLE)
    if count > header.count + 1:
        raise _miscounted(header, more=True)
    _check_code(file, position + _TABLE_HEAD.size)
    file.seek(position)
    chunks, left, start = [], header.count, start + TABLE_POSITION.size
    for points, size in lazrs.read_chunk_table_only(file, lazrs.LazVlr(description.packed())):
        if start + size > position:
            raise InputError(_DAMAGED_TABLE)
        if description.chunk_size not in VARIABLE_CHUNKS:
            points = min(description.chunk_size, max(left, 1)) if size > header.record_size else 0
        if points and size:
            chunks.append(_Chunk(start, size, points))
        start, left = start + size, left - points
    return chunks


def _layered_chunk(file: BinaryIO, chunk: _Chunk, description: Description) -> _Chunk:
    """It begins with its first record, its number of points, and the sizes of its layers."""
    layers = sum(_LAYERS.get(item.type, item.size) for item in description.items)
    head = struct.Struct(f"<{sum(item.size for item in description.items)}x{1 + layers}I")
    file.seek(chunk.start)
    points, *sizes = head.unpack(file.read(head.size)) if chunk.size >= head.size else (0,)
    if not points or head.size + sum(sizes) > chunk.size:
        raise InputError(_DAMAGED)
    start = chunk.start + head.size
    for size in filter(None, sizes):
        _check_code(file, start)
        start += size
    return chunk._replace(points=points)


def _check_code(file: BinaryIO, start: int) -> None:
    """No arithmetic code begins so, since that value is outside the coder's range. lazrs would panic."""
    file.seek(start)
    if file.read(4) == b"\xff" * 4:
        raise InputError(_DAMAGED)


def _miscounted(header: Header, *, more: bool) -> InputError:
    holds = "more" if more else "fewer"
    return InputError(f"its header claims {header.count:,} points but it holds {holds}; repair the header's count")


@contextmanager
def _decompressing() -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        # By name, since laszip may be absent, and Rust's panics have no class that can be imported.
        if type(error).__name__ not in ("LazrsError", "LaszipError", "PanicException"):
            raise
        raise InputError(f"{_DAMAGED}: {error}") from None
