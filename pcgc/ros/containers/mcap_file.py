"""MCAP. Its library's readers copy each message, and take a record that was cut short for a whole one."""

import struct
import zlib
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from mcap import records, writer
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode

from pcgc.io.recordings import MCAP, SIGNATURES
from pcgc.ros.containers.base import Channel, Complaint, DamageError, Extra, Item, Message, Reader, Writer
from pcgc.ros.definitions import noted_type
from pcgc.ros.messages import Bytes

_MAGIC = SIGNATURES[MCAP]
_RECORD = struct.Struct("<BQ")  # its opcode and its length
_MESSAGE = struct.Struct("<HIQQ")  # channel, sequence, log time, publish time
_CHUNK = struct.Struct("<16xQII")  # size and CRC of its records, and the length of the compression's name
_FOOTER = struct.Struct("<BQQQI8s")  # a record with the summary's start, its offsets' start and its CRC; the magic
_DIGEST_KEYS = ("md5sum", "topic_type_hash")  # in a channel's metadata
_FIRST_PRIVATE_OPCODE = 0x80
_BLOCK_BYTES = 1 << 20
_UNREADABLE = (McapError, struct.error, UnicodeError, OverflowError)


class McapReader(Reader):
    def __init__(self, path: Path, file: BinaryIO, complain: Complaint) -> None:
        super().__init__(path, file, complain)
        self.profile, self._schemas = "", {0: records.Schema(0, b"", "", "")}
        self._has_unchecked_messages = False
        opcode, length = _RECORD.unpack(self._read(len(_MAGIC), _RECORD.size).ljust(_RECORD.size, b"\0"))
        self._start = len(_MAGIC) + _RECORD.size + length
        self._is_cut = self._read(max(self.size - len(_MAGIC), len(_MAGIC)), len(_MAGIC)) != _MAGIC
        if self._is_cut:
            complain(f"it was cut short: it ends after {self.size:,} bytes, without MCAP's footer")
        try:
            if opcode == Opcode.HEADER:
                self.profile = records.Header.read(_stream(self._read(self._start - length, length))).profile
            if not self._is_cut:
                self._read_summary()
        except (DamageError, *_UNREADABLE):
            self.channels.clear()
            complain("it is damaged: its header or its summary cannot be read")

    def items(self) -> Iterator[Item]:
        self.position = self._start
        while len(head := self._read(start := self.position, _RECORD.size)) == _RECORD.size:
            opcode, length = _RECORD.unpack(head)
            self.position += _RECORD.size + length
            is_whole = self.position <= self.size
            if opcode == Opcode.FOOTER:
                return
            if not opcode or not (is_whole or (self._is_cut and opcode == Opcode.CHUNK)):
                break
            try:
                content = memoryview(self._file.read(min(length, self.size - start)))
                if opcode == Opcode.DATA_END:
                    self._check_data(start, int.from_bytes(content[:4], "little"))
                    return
                if opcode == Opcode.CHUNK:
                    yield from self._chunk_items(content, is_whole)
                elif item := self._item(opcode, content):
                    self._has_unchecked_messages |= opcode == Opcode.MESSAGE
                    yield item
            except (DamageError, *_UNREADABLE) as error:
                if is_whole:
                    cause = error if isinstance(error, DamageError) else "has a record that cannot be read"
                    self._complain(f"it is damaged: it {cause} at byte {start:,}")
        if not self._is_cut:
            self._complain(f"it is damaged: it has no sound record at byte {start:,}")

    def writer(self, file: BinaryIO, *, compress: bool) -> Writer:
        return McapWriter(self, file, compress)

    def _read_summary(self) -> None:
        end = self.size - _FOOTER.size
        _, _, start, _, crc, _ = _FOOTER.unpack(footer := self._read(max(end, 0), _FOOTER.size))
        summary = self._read(start, end - start) if start else b""
        if start and crc and crc != zlib.crc32(footer[: -4 - len(_MAGIC)], zlib.crc32(summary)):
            raise DamageError
        for opcode, content in sorted(_records(summary, is_whole=True), key=lambda record: record[0]):
            if opcode in (Opcode.SCHEMA, Opcode.CHANNEL):
                self._item(opcode, content)

    def _chunk_items(self, chunk: memoryview, is_whole: bool) -> Iterator[Item]:
        size, crc, length = _CHUNK.unpack_from(chunk)
        name_end = _CHUNK.size + length
        (stored,) = struct.unpack_from("<Q", chunk, name_end)
        compression, content = str(chunk[_CHUNK.size : name_end], "utf-8"), chunk[name_end + 8 :][:stored]
        inner = self._chunk(compression, content, size, is_whole=is_whole)
        if is_whole and crc and crc != zlib.crc32(inner):
            raise DamageError("has a chunk that fails its checksum")
        self._has_unchecked_messages |= not crc
        return filter(None, (self._item(*record) for record in _records(inner, is_whole)))

    def _item(self, opcode: int, content: memoryview) -> Item | None:
        if opcode == Opcode.MESSAGE:
            id, sequence, time, publish_time = _MESSAGE.unpack_from(content)
            if id not in self.channels:
                raise DamageError("has a message of no channel")
            return Message(self.channels[id], time, content[_MESSAGE.size :], (publish_time, sequence))
        if opcode == Opcode.SCHEMA:
            schema = records.Schema.read(_stream(content))
            self._schemas.setdefault(schema.id, schema)
        elif opcode == Opcode.CHANNEL:
            self._read_channel(records.Channel.read(_stream(content)))
        elif opcode == Opcode.ATTACHMENT:
            records.Attachment.read(stream := _stream(content))
            end = stream.count - 4
            if int.from_bytes(content[end : end + 4], "little") not in (0, zlib.crc32(content[:end])):
                raise DamageError("has an attachment that fails its checksum")
        elif opcode == Opcode.METADATA:
            records.Metadata.read(_stream(content))  # so that damage shows here, and not in the writer
        is_extra = opcode in (Opcode.ATTACHMENT, Opcode.METADATA) or opcode >= _FIRST_PRIVATE_OPCODE
        return Extra(opcode, content) if is_extra else None

    def _read_channel(self, channel: records.Channel) -> None:
        if channel.id in self.channels:
            return
        if not (schema := self._schemas.get(channel.schema_id)):
            raise DamageError("has a channel of no schema")
        key = _digest_key(channel.metadata)
        type = noted_type(schema.name, schema.encoding, schema.data, channel.metadata.get(key, ""))
        details = {name: "" if name == key else value for name, value in channel.metadata.items()}
        self.channels[channel.id] = Channel(channel.id, channel.topic, channel.message_encoding, type, details)

    def _check_data(self, end: int, expected: int) -> None:
        """This takes another pass, which only messages with no checksum of their chunk need."""
        if expected and self._has_unchecked_messages:
            crc = 0
            for start in range(0, end, _BLOCK_BYTES):
                crc = zlib.crc32(self._read(start, min(_BLOCK_BYTES, end - start)), crc)
            if crc != expected:
                raise DamageError("fails the checksum of its data, which is")


class McapWriter(Writer):
    def __init__(self, source: McapReader, file: BinaryIO, compress: bool) -> None:
        super().__init__(source)
        self.compression = "zstd" if compress else "none"
        self._file = file
        self._writer = writer.Writer(file, compression=writer.CompressionType[self.compression.upper()])
        self._schemas = {("", "", b""): 0}
        self._writer.start(source.profile)

    def _add_channel(self, channel: Channel) -> int:
        type, key = channel.type, _digest_key(channel.details)
        if (schema := (type.name, type.language, type.note + type.definition)) not in self._schemas:
            self._schemas[schema] = self._writer.register_schema(*schema)
        metadata = {name: type.digest if name == key else value for name, value in channel.details.items()}
        return self._writer.register_channel(channel.topic, channel.encoding, self._schemas[schema], metadata)

    def add(self, item: Item) -> None:
        if isinstance(item, Message):
            self._writer.add_message(self.declare(item.channel), item.time, item.data, *item.details)  # type: ignore[arg-type]
        elif item.kind == Opcode.ATTACHMENT:
            self._writer.add_attachment(**vars(records.Attachment.read(_stream(item.data))))
        elif item.kind == Opcode.METADATA:
            metadata = records.Metadata.read(_stream(item.data))
            self._writer.add_metadata(metadata.name, metadata.metadata)
        else:  # the library keeps no part of a record between calls
            self._file.writelines([_RECORD.pack(item.kind, len(item.data)), item.data])

    def finish(self) -> None:
        self._writer.finish()  # type: ignore[no-untyped-call]


def _digest_key(metadata: dict[str, str]) -> str:
    return next((key for key in _DIGEST_KEYS if key in metadata), _DIGEST_KEYS[0])


def _stream(content: Bytes) -> ReadDataStream:
    return ReadDataStream(BytesIO(content))


def _records(content: Bytes, is_whole: bool) -> Iterator[tuple[int, memoryview]]:
    view, end = memoryview(content), 0
    while end + _RECORD.size <= len(view):
        opcode, length = _RECORD.unpack_from(view, end)
        start, end = end + _RECORD.size, end + _RECORD.size + length
        if end <= len(view):
            yield opcode, view[start:end]
    if is_whole and end != len(view):
        raise DamageError("has a chunk that ends within a record")
