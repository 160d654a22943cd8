"""ROS 1's bags, by rosbags' records. Its reader needs an index, holds all of it, and drops parts of a connection."""

import os
from collections.abc import Iterator
from functools import partial
from io import BytesIO
from pathlib import Path
from types import SimpleNamespace
from typing import Any, BinaryIO, cast

import lz4.frame
from rosbags.interfaces import Connection
from rosbags.rosbag1 import writer
from rosbags.rosbag1.reader import Header, ReaderError, RecordType, read_uint32

from pcgc.errors import InputError
from pcgc.io.recordings import BAG, SIGNATURES
from pcgc.ros.containers.base import Channel, Complaint, DamageError, Item, Message, Reader, Writer
from pcgc.ros.definitions import noted_type
from pcgc.ros.messages import ROS1, Bytes

_TYPE_KEYS = ("type", "message_definition", "md5sum")
_UNREADABLE = (ReaderError, UnicodeError, MemoryError)
_CHUNK_HEADER_BYTES = 48
_MOST_OPEN_BYTES = 1 << 28  # taken from a compressed chunk that was cut short, whose size may be unknown


class BagReader(Reader):
    def __init__(self, path: Path, file: BinaryIO, complain: Complaint) -> None:
        super().__init__(path, file, complain)
        self._start, self._end, self._is_cut = self.size, self.size, True
        try:
            file.seek(len(SIGNATURES[BAG]))
            header, padding = Header.read(file), read_uint32(file)
            if header.get("encryptor", b"") not in (b"", b"rosbag/NoEncryptor"):
                raise InputError("it is encrypted; decrypt it with rosbag first")
            self._start = file.tell() + padding
            if self._start <= (index := header.get_uint64("index_pos")) <= self.size:
                self._end = index
                self._is_cut = not self._read_index(header.get_uint32("conn_count") + header.get_uint32("chunk_count"))
        except (DamageError, *_UNREADABLE):
            pass
        if self._is_cut:
            complain(f"it was cut short: it ends after {self.size:,} bytes, without a whole index")

    def items(self) -> Iterator[Item]:
        self.position = self._start
        while (start := self.position) < self._end:
            try:
                self._file.seek(start)
                header, length = Header.read(self._file), read_uint32(self._file)
                is_chunk = header.get_uint8("op") == RecordType.CHUNK
            except _UNREADABLE:
                if not self._is_cut:
                    self._complain(f"it is damaged: it has no sound record at byte {start:,}")
                return
            left = self._end - self._file.tell()
            is_open = is_chunk and not length and self._is_cut  # ROS fills in a chunk's sizes when it closes it
            self.position = self._file.tell() + (left if is_open else length)
            is_whole = length <= left and not is_open
            try:
                if not (is_whole or self._is_cut):
                    raise DamageError("has a record of the wrong size")
                content = self._file.read(length if is_whole else left)
                if is_chunk:
                    size = header.get_uint32("size") if is_whole else _MOST_OPEN_BYTES
                    inner = self._chunk(header.get_string("compression"), content, size, is_whole=is_whole)
                    yield from filter(None, (self._item(*record) for record in _records(inner, is_whole)))
                elif is_whole and (item := self._item(header, memoryview(content))):
                    yield item
            except (DamageError, *_UNREADABLE) as error:
                if is_whole or not self._is_cut:
                    cause = error if isinstance(error, DamageError) else "has a record that cannot be read"
                    self._complain(f"it is damaged: it {cause} at byte {start:,}")

    def writer(self, file: BinaryIO, *, compress: bool) -> Writer:
        """bz2 is slow to write and to play, but a bag that has it would grow with LZ4."""
        is_bz2 = b"compression=bz2" in self._read(self._start, _CHUNK_HEADER_BYTES)
        return BagWriter(self, file, ("bz2" if is_bz2 else "lz4") if compress else "none")

    def _read_index(self, count: int) -> bool:
        """Return whether it has so many records."""
        found = 0
        for header, content in _records(self._read(self._end, self.size), is_whole=False):
            self._item(header, content)
            found += 1
        return found >= count

    def _item(self, header: Header, content: memoryview) -> Item | None:
        operation = header.get_uint8("op")
        if operation == RecordType.MSGDATA:
            if not (channel := self.channels.get(header.get_uint32("conn"))):
                raise DamageError("has a message of no connection")
            return Message(channel, header.get_time("time"), content)
        if operation == RecordType.CONNECTION and (id := header.get_uint32("conn")) not in self.channels:
            details = Header.read(BytesIO(writer.serialize_uint32(len(content)) + content))
            name, definition, digest = (details.get(key, b"") for key in _TYPE_KEYS)
            type = noted_type(name.decode(), "ros1msg", definition, digest.decode())
            blanked = {key: b"" if key in _TYPE_KEYS else value for key, value in details.items()}
            self.channels[id] = Channel(id, header.get_string("topic"), ROS1, type, blanked)
        return None


class BagWriter(Writer):
    def __init__(self, source: Reader, file: BinaryIO, compression: str) -> None:
        super().__init__(source)
        self._writer, self._connections = _LibraryWriter(file), dict[int, Connection]()
        self.compression = compression
        if compression != "none":
            self._writer.set_compression(writer.Writer.CompressionFormat[compression.upper()])
        self._writer.open()

    def _add_channel(self, channel: Channel) -> int:
        id = self._free_id(channel)
        # `write_connection` takes all but the id from the owner, and rosbags' releases differ in the blanks' types.
        blank = cast(Any, None)
        self._connections[id] = connection = Connection(id, "", "", blank, "", 0, blank, channel)
        self._writer.connections = [each for _, each in sorted(self._connections.items())]
        self._writer.write_connection(connection, self._writer.chunks[-1].data)
        return id

    def add(self, item: Item) -> None:
        assert isinstance(item, Message)
        self._writer.write(self._connections[self.declare(item.channel)], item.time, item.data)

    def finish(self) -> None:
        self._writer.close()


class _LibraryWriter(writer.Writer):
    """It writes to an open file, keeps each connection's header whole, and forgets the entries of finished chunks."""

    def __init__(self, file: BinaryIO) -> None:
        super().__init__(Path(os.devnull, "none"))
        lent = SimpleNamespace(write=file.write, tell=file.tell, seek=file.seek, close=file.flush)
        self.path = cast(Path, SimpleNamespace(open=lambda mode: lent))

    def set_compression(self, fmt: writer.Writer.CompressionFormat) -> None:
        """ROS's own LZ4 reader refuses the library's frames, which have linked blocks, a size and no checksum."""
        super().set_compression(fmt)
        if fmt == self.CompressionFormat.LZ4:
            frame = {"block_linked": False, "content_checksum": True, "store_size": False}
            self.compressor = partial(lz4.frame.compress, block_size=lz4.frame.BLOCKSIZE_MAX1MB, **frame)

    @staticmethod
    def write_connection(connection: Connection, bio: BinaryIO) -> None:
        channel = connection.owner
        assert isinstance(channel, Channel)
        header = writer.Header(conn=writer.serialize_uint32(connection.id), topic=channel.topic.encode())
        header.write(bio, RecordType.CONNECTION)
        type = channel.type
        parts = (type.name.encode(), type.note + type.definition, type.digest.encode())
        values = dict(zip(_TYPE_KEYS, parts, strict=True))
        writer.Header({key: values.get(key, value) for key, value in channel.details.items()}).write(bio)

    def write_chunk(self, chunk: writer.WriteChunk) -> None:
        super().write_chunk(chunk)
        chunk.connections = {id: range(len(entries)) for id, entries in chunk.connections.items()}  # type: ignore[misc]


def _records(content: Bytes, is_whole: bool) -> Iterator[tuple[Header, memoryview]]:
    file, view = BytesIO(content), memoryview(content)
    while file.tell() < len(view):
        try:
            header, length = Header.read(file), read_uint32(file)
            if (end := file.seek(length, 1)) > len(view):
                raise DamageError("has a chunk that ends within a record")
        except (DamageError, ReaderError):
            if is_whole:
                raise
            return
        yield header, view[end - length : end]
