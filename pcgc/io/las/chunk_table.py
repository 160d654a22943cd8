"""Finding a LAZ file's chunks. lazrs allocates whatever is claimed, or panics, so claims are checked here first."""

import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import lazrs

from pcgc.errors import InputError
from pcgc.io.claims import check_bytes_left, file_size
from pcgc.io.las import layers
from pcgc.io.las.compression import LAYERED, POINTWISE, TABLE_POSITION, VARIABLE_CHUNKS, Description

DAMAGED = "its compressed points are truncated or damaged"

_TABLE_HEAD = struct.Struct("<4xI")  # the number of chunks
_EMPTY_CHUNK_BYTES = 128  # some writers leave a chunk in a file of no points
_DAMAGED_TABLE = "the table of its compressed chunks is damaged"


class Chunk(NamedTuple):
    start: int
    size: int  # 0 in a pointwise file, which does not tell
    points: int


def find_chunks(file: BinaryIO, start: int, description: Description, count: int) -> list[Chunk]:
    """The chunks that have points, held against the header's `count`."""
    if description.compressor == POINTWISE:
        chunks = [Chunk(start, 0, count)] if count else []
    else:
        chunks = _from_table(file, start, description, count)
    if description.compressor == LAYERED:
        chunks = [_layered_chunk(file, chunk, description)._replace(size=chunk.size) for chunk in chunks]
    else:
        for chunk in chunks:
            _check_code(file, chunk.start + description.record_size)
    if (held := sum(chunk.points for chunk in chunks)) != count:
        raise _miscounted(count, more=held > count)
    return chunks


def _table_position(file: BinaryIO, start: int) -> int:
    for place in (start, max(file_size(file) - TABLE_POSITION.size, start)):  # the second if it could not seek
        file.seek(place)
        check_bytes_left(file, TABLE_POSITION.size, "its compressed points")
        (position,) = TABLE_POSITION.unpack(file.read(TABLE_POSITION.size))
        if position != -1:
            break
    if position <= start or (place != start and position > place):
        raise InputError(f"{DAMAGED}: the table of their chunks is missing, as when a writer is interrupted")
    file.seek(start)
    check_bytes_left(file, position - start + _TABLE_HEAD.size, "its compressed points")
    return int(position)


def _from_table(file: BinaryIO, start: int, description: Description, count: int) -> list[Chunk]:
    position = _table_position(file, start)
    file.seek(position)
    (entries,) = _TABLE_HEAD.unpack(file.read(_TABLE_HEAD.size))
    if not count and position - start <= _EMPTY_CHUNK_BYTES:
        return []
    if entries > (position - start) // description.record_size + 1:  # a chunk starts with a plain record
        raise InputError(_DAMAGED_TABLE)
    if entries > count + 1:
        raise _miscounted(count, more=True)
    _check_code(file, position + _TABLE_HEAD.size)
    file.seek(position)
    chunks, left, start = [], count, start + TABLE_POSITION.size
    for points, size in lazrs.read_chunk_table_only(file, lazrs.LazVlr(description.packed())):
        if start + size > position:
            raise InputError(_DAMAGED_TABLE)
        if description.chunk_size not in VARIABLE_CHUNKS:
            points = min(description.chunk_size, max(left, 1)) if size > description.record_size else 0
        if points and size:
            chunks.append(Chunk(start, size, points))
        start, left = start + size, left - points
    if left > 0 and start < position:
        chunks += _unlisted(file, Chunk(start, position - start, left), description)
    return chunks


def _unlisted(file: BinaryIO, rest: Chunk, description: Description) -> Iterator[Chunk]:
    """The chunks that a blank table leaves out, where their sizes can be told without it."""
    if description.compressor == LAYERED:
        while rest.points > 0 and rest.size:
            yield (chunk := _layered_chunk(file, rest, description))
            rest = Chunk(rest.start + chunk.size, rest.size - chunk.size, rest.points - chunk.points)
    elif description.chunk_size not in VARIABLE_CHUNKS and rest.points <= description.chunk_size:
        yield rest
    else:
        raise InputError(f"{_DAMAGED_TABLE}: it leaves out {rest.size:,} bytes of points")


def _layered_chunk(file: BinaryIO, room: Chunk, description: Description) -> Chunk:
    """With the size and the number of points that it states itself."""
    head = layers.head_of(description)
    file.seek(room.start)
    _, points, *sizes = head.unpack(file.read(head.size)) if room.size >= head.size else (b"", 0)
    if not points or head.size + sum(sizes) > room.size:
        raise InputError(DAMAGED)
    start = room.start + head.size
    for size in filter(None, sizes):
        _check_code(file, start)
        start += size
    return Chunk(room.start, start - room.start, points)


def _check_code(file: BinaryIO, start: int) -> None:
    """No arithmetic code begins so, since that value is outside the coder's range. lazrs would panic."""
    file.seek(start)
    if file.read(4) == b"\xff" * 4:
        raise InputError(DAMAGED)


def _miscounted(count: int, *, more: bool) -> InputError:
    holds = "more" if more else "fewer"
    return InputError(f"its header claims {count:,} points but it holds {holds}; repair the header's count")
