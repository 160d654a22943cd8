"""LASzip's compression, a chunk at a time.

lazrs does the work, but for two things that only LASzip itself gets right: it cannot read items of version 4, and it
garbles the wave packets that it writes when the scanner channel changes.
"""

import io
import struct
from collections.abc import Callable, Iterable
from typing import Any, BinaryIO, NamedTuple, Self

import lazrs
import numpy as np

from pcgc.errors import InputError, OutputError, PcgcError
from pcgc.io.las.header import COMPRESSED, Header, Vlr, head_size
from pcgc.io.las.records import TIME, Packed, packed_places, standard_size

KIND = ("laszip encoded", 22204)
POINTWISE, CHUNKED, LAYERED = 1, 2, 3  # compressors
VARIABLE_CHUNKS = (0, 2**32 - 1)  # chunk sizes that stand for a count in each entry of the table
TABLE_POSITION = struct.Struct("<q")  # comes before the first chunk

_DESCRIPTION = struct.Struct("<HH8sIqqH")
_ITEM = struct.Struct("<3H")
_WAVE_PACKET, _LAYERED_WAVE_PACKET = 9, 13  # item types
_CHUNK_POINTS, _MOST_CHUNK_BYTES = 50_000, 1 << 26
_ENDLESS = 2**32 - 2  # as a chunk size
_NEGATIVE_ZERO = np.uint64(1 << 63)


class Item(NamedTuple):
    type: int
    size: int
    version: int


class Description(NamedTuple):
    """What LASzip's own VLR says."""

    compressor: int
    coder: int
    release: bytes  # and options
    chunk_size: int
    items: tuple[Item, ...]

    @classmethod
    def parse(cls, data: bytes) -> Self:
        compressor, coder, release, chunk_size, _, _, count = _DESCRIPTION.unpack_from(data)
        items = (Item(*_ITEM.unpack_from(data, _DESCRIPTION.size + _ITEM.size * index)) for index in range(count))
        return cls(compressor, coder, release, chunk_size, tuple(items))

    @classmethod
    def usual(cls, header: Header) -> Self:
        extra_bytes = header.record_size - standard_size(header.point_format)
        usual = cls.parse(lazrs.LazVlr.new_for_compression(header.point_format, extra_bytes).record_data())
        # lazrs calls its wave packets version 2, which does not exist and which LASzip refuses.
        items = tuple(item._replace(version=1) if item.type == _WAVE_PACKET else item for item in usual.items)
        return usual._replace(items=items, chunk_size=min(_CHUNK_POINTS, _MOST_CHUNK_BYTES // header.record_size))

    @property
    def record_size(self) -> int:
        return sum(item.size for item in self.items)

    def with_version(self, old: int, new: int) -> Self:
        return self._replace(
            items=tuple(each._replace(version=new) if each.version == old else each for each in self.items)
        )

    def alone(self) -> Self:
        """A chunk alone is an unchunked stream, and told so, lazrs looks for no table."""
        return self._replace(compressor=POINTWISE, chunk_size=_ENDLESS)

    def packed(self) -> bytes:
        start = _DESCRIPTION.pack(self.compressor, self.coder, self.release, self.chunk_size, -1, -1, len(self.items))
        return start + b"".join(_ITEM.pack(*item) for item in self.items)


def set_compression(header: Header, description: Description | None) -> None:
    """Make the header say how its records are compressed, or that they are not."""
    header.values["point_format"] = header.point_format | (COMPRESSED if description else 0)
    old = [vlr for vlr in header.vlrs if vlr.kind == KIND]
    data = description.packed() if description else b""
    # One that differs only in LASzip's release stays, so that most LAZ files come back byte for byte.
    if not (description and len(old) == 1 and old[0].data[:4] + old[0].data[12:] == data[:4] + data[12:]):
        header.edit(lambda vlr: None if vlr.kind == KIND else vlr)
        header.vlrs += [Vlr(KIND[0].encode(), KIND[1], data, b"https://laszip.org")] if description else []


class ChunkCompressor:
    """lazrs, for one chunk whose records come in pieces. Each call gives the bytes that have become ready."""

    def __init__(self, description: Description) -> None:
        self._file = _Drained()
        chunked = description._replace(compressor=max(description.compressor, CHUNKED), chunk_size=_ENDLESS)
        self._compressor = lazrs.LasZipCompressor(self._file, lazrs.LazVlr(chunked.with_version(4, 3).packed()))

    def add(self, piece: Packed) -> bytes:
        self._compressor.compress_many(piece.reshape(-1))
        return self._file.drain()

    def finish(self) -> bytes:
        self._compressor.done()
        return self._file.drain(*TABLE_POSITION.unpack(self._file.table_position))


class _Drained:
    """A file for lazrs that forgets what has been taken from it. Only the table's position is written twice."""

    def __init__(self) -> None:
        self.table_position = bytearray(TABLE_POSITION.size)
        self._held, self._start, self._position = bytearray(), TABLE_POSITION.size, 0

    def write(self, content: bytes) -> int:
        first = content[: max(TABLE_POSITION.size - self._position, 0)]
        self.table_position[self._position : self._position + len(first)] = first
        self._held += content[len(first) :]
        self._position += len(content)
        return len(content)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._start + len(self._held))[whence]
        return self._position

    def flush(self) -> None:
        pass

    def drain(self, end: int | None = None) -> bytes:
        content = bytes(self._held if end is None else self._held[: end - self._start])
        del self._held[: len(content)]
        self._start += len(content)
        return content


def write_chunks(file: BinaryIO, header: Header, description: Description, chunks: Iterable[Packed]) -> list[str]:
    """The position of the table, the chunks, and the table. All chunks but the last have the description's size.

    Return the names of the fields that will not be read back as they were.
    """
    vlr, start, entries, changed = lazrs.LazVlr(description.packed()), file.tell(), [], []
    file.write(TABLE_POSITION.pack(-1))
    for chunk in chunks:
        if any(item.type == _LAYERED_WAVE_PACKET for item in description.items):
            content = _zip(chunk, header)
        else:
            content = _only_chunk(lazrs.compress_points(vlr, chunk.reshape(-1), False), 0)
        entries.append((len(chunk), file.write(content)))
        changed += _changed_fields(chunk, content, header, description)
    end = file.tell()
    file.seek(start)
    file.write(TABLE_POSITION.pack(end))
    file.seek(end)
    file.write(_table(entries, vlr))
    return list(dict.fromkeys(changed))


def decompressor(chunk: bytes, count: int, header: Header, description: Description) -> Callable[[Packed], None]:
    """A function that fills a flat array with the chunk's next records."""
    reader: Callable[[Packed], None]
    if any(item.version == 4 for item in description.items):
        reader = _unzipper(chunk, count, header, description).decompress_into
    else:
        reader = lazrs.LasZipDecompressor(io.BytesIO(chunk), description.alone().packed()).decompress_many
    return reader


def _changed_fields(chunk: Packed, content: bytes, header: Header, description: Description) -> list[str]:
    """LAZ takes a time of -0.0 for 0.0, and a wave packet's size for signed. Only such chunks are read back."""
    places = packed_places(header.point_format)
    has_waves = any(item.type in (_WAVE_PACKET, _LAYERED_WAVE_PACKET) for item in description.items)
    if not (has_waves or (TIME in places and (chunk[:, places[TIME]].view("<u8") == _NEGATIVE_ZERO).any())):
        return []
    decoded = np.zeros_like(chunk)
    decompressor(content, len(chunk), header, description)(decoded.reshape(-1))
    differs = (decoded != chunk).any(axis=0)
    return [name for name, place in places.items() if differs[place].any()]


def _only_chunk(content: bytes, start: int) -> bytes:
    """From points that begin at `start` with the position of their table."""
    (end,) = TABLE_POSITION.unpack_from(content, start)
    return content[start + TABLE_POSITION.size : end]


def _unzipper(chunk: bytes, count: int, header: Header, description: Description) -> Any:
    """LASzip's reader, on a file that holds this chunk alone."""
    laszip = _laszip(InputError, "its points are compressed in version 4 of LASzip's format")
    description = description._replace(chunk_size=count)
    alone = _bare_header(header, count)
    set_compression(alone, description)
    head = alone.head()
    position = TABLE_POSITION.pack(len(head) + TABLE_POSITION.size + len(chunk))
    table = _table([(count, len(chunk))], lazrs.LazVlr(description.packed()))
    return laszip.LasUnZipper(io.BytesIO(head + position + chunk + table))


def _zip(chunk: Packed, header: Header) -> bytes:
    laszip = _laszip(OutputError, f"point format {header.point_format} has wave packets")
    file = io.BytesIO()
    zipper = laszip.LasZipper(file, _bare_header(header, len(chunk)).head())
    zipper.compress(chunk.reshape(-1))
    zipper.done()
    return _only_chunk(file.getvalue(), head_size(file.getvalue()))


def _bare_header(header: Header, count: int) -> Header:
    bare = Header.new(4, header.point_format, header.record_size)
    bare.values["scale"], bare.values["count"] = 1, count
    return bare


def _table(entries: list[tuple[int, int]], vlr: Any) -> bytes:
    table = io.BytesIO()
    lazrs.write_chunk_table(table, entries, vlr)
    return table.getvalue()


def _laszip(error: type[PcgcError], cause: str) -> Any:
    try:
        import laszip
    except ImportError:
        raise error(f"{cause}, which takes the laszip package: run pip install laszip") from None
    return laszip
