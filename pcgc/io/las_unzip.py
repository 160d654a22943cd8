"""Reading a LAZ file's chunks. lazrs allocates whatever is claimed, or panics, so claims are checked here first."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple

import lazrs
import numpy as np

from pcgc.errors import InputError
from pcgc.io import las_zip
from pcgc.io.claims import check_bytes_left, file_size
from pcgc.io.las_header import Header
from pcgc.io.las_records import Packed
from pcgc.io.las_zip import CHUNKED, LAYERED, POINTWISE, TABLE_POSITION, VARIABLE_CHUNKS, Description

_TABLE_HEAD = struct.Struct("<4xI")  # the number of chunks
_LAYERS = {10: 9, 11: 1, 12: 2, 13: 1}  # by item type; extra bytes have one each
_EMPTY_CHUNK_BYTES = 128  # some writers leave a chunk in a file of no points
_ENDLESS = 2**32 - 2
_DAMAGED = "its compressed points are truncated or damaged"


class _Chunk(NamedTuple):
    start: int
    size: int | None  # unknown without a table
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
        ends = (chunk.start + (chunk.size or 0) for chunk in self.chunks)
        return max(ends, default=int(self.header.values["points_start"]))

    def pieces(self, rows: int) -> Iterator[Packed]:
        by_laszip = any(item.version == 4 for item in self.description.items)
        for chunk in self.chunks:
            with _decompressing():
                yield from (self._by_laszip if by_laszip else self._by_lazrs)(chunk, rows)

    def _by_lazrs(self, chunk: _Chunk, rows: int) -> Iterator[Packed]:
        # A chunk alone is an unchunked stream, and told so, lazrs looks for no table.
        alone = self.description._replace(compressor=POINTWISE, chunk_size=_ENDLESS)
        many = chunk.size is None and self.description.compressor == CHUNKED
        self.file.seek(chunk.start)
        reader = lazrs.LasZipDecompressor(self.file, (self.description if many else alone).packed())
        for piece in self._empty_pieces(chunk, rows):
            reader.decompress_many(piece.reshape(-1))
            position = self.file.tell()
            yield piece
            self.file.seek(position)  # another pass may have moved it
        if chunk.size is not None and self.description.compressor == CHUNKED:
            # LAZ has no checksum, but only the right number of undamaged points ends where the chunk does.
            reader.read_raw_bytes_into(following := bytearray(_TABLE_HEAD.size))
            self.file.seek(chunk.start + chunk.size)
            if following != self.file.read(len(following)):
                raise InputError(f"{_DAMAGED}, or it holds more than the {self.header.count:,} that its header claims")

    def _by_laszip(self, chunk: _Chunk, rows: int) -> Iterator[Packed]:
        self.file.seek(chunk.start)
        reader = las_zip.unzipper(self.file.read(chunk.size or 0), chunk.points, self.header, self.description)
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
        chunks = [_Chunk(start, None, header.count)]
    else:
        with _decompressing():
            table = _read_table(file, start, header, description)
        if description.compressor == LAYERED:
            chunks = list(_layered_chunks(file, start + TABLE_POSITION.size, table, header, description))
        elif table is not None:
            chunks = table
        elif description.chunk_size in VARIABLE_CHUNKS:
            raise InputError(f"{_DAMAGED}: the table of their chunks is missing")
        else:
            chunks = [_Chunk(start, None, header.count)]
    if (held := sum(chunk.points for chunk in chunks)) != header.count:
        raise _miscounted(header, held > header.count)
    return Compressed(file, header, description, [chunk for chunk in chunks if chunk.points])


def _description(header: Header) -> Description:
    try:
        description = Description.parse(next(vlr.data for vlr in header.vlrs if vlr.kind == las_zip.KIND))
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


def _read_table(file: BinaryIO, start: int, header: Header, description: Description) -> list[_Chunk] | None:
    """None if the writer never got as far as the table."""
    for place in (start, max(file_size(file) - TABLE_POSITION.size, start)):  # the second if it could not seek
        file.seek(place)
        check_bytes_left(file, TABLE_POSITION.size, "its compressed points")
        (position,) = TABLE_POSITION.unpack(file.read(TABLE_POSITION.size))
        if position != -1:
            break
    if position <= start or (place != start and position > place):
        return None
    file.seek(start)
    check_bytes_left(file, position - start + _TABLE_HEAD.size, "its compressed points")
    file.seek(position)
    (count,) = _TABLE_HEAD.unpack(file.read(_TABLE_HEAD.size))
    if not header.count and position - start <= _EMPTY_CHUNK_BYTES:
        return []
    if count > (position - start) // header.record_size + 1:  # a chunk starts with a plain record
        raise InputError("the table of its compressed chunks is damaged")
    file.seek(position)
    chunks, left, start = [], header.count, start + TABLE_POSITION.size
    for points, size in lazrs.read_chunk_table_only(file, lazrs.LazVlr(description.packed())):
        if start + size > position:
            raise InputError("the table of its compressed chunks is damaged")
        if size > header.record_size:  # any other is empty
            if description.chunk_size not in VARIABLE_CHUNKS:
                points = min(description.chunk_size, max(left, 1))
            chunks.append(_Chunk(start, size, points))
            left -= points
        start += size
    return chunks


def _layered_chunks(
    file: BinaryIO, start: int, table: list[_Chunk] | None, header: Header, description: Description
) -> Iterator[_Chunk]:
    """Each has its first record, its number of points, and the sizes of its layers, and so needs no table."""
    layers = sum(_LAYERS.get(item.type, item.size) for item in description.items)
    head, left = struct.Struct(f"<{header.record_size}x{1 + layers}I"), header.count
    listed = iter(table or ())
    while (entry := next(listed, None)) or (table is None and left > 0):
        start = file.seek(entry.start if entry else start)
        check_bytes_left(file, head.size, "its compressed points")
        points, *sizes = head.unpack(file.read(head.size))
        size = head.size + sum(sizes)
        if not points or size > (entry.size if entry and entry.size else file_size(file) - start):
            if entry and not left and entry.size and entry.size < head.size:  # lazrs ends some files with an empty one
                continue
            raise InputError(_DAMAGED)
        yield _Chunk(start, size, points)
        start, left = start + size, left - points


def _miscounted(header: Header, more: bool) -> InputError:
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
