"""What the three file formats have in common."""

import bz2
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import lz4.frame
import zstandard

from pcgc.ros.definitions import MessageType
from pcgc.ros.messages import Bytes

Complaint = Callable[[str], None]  # it raises, unless the recording is being salvaged


@dataclass(frozen=True, eq=False)
class Channel:
    """MCAP's channel, ROS 1's connection, or a row of ROS 2's topics."""

    id: int
    topic: str
    encoding: str  # of its messages
    type: MessageType
    details: dict[str, Any]  # the format's own, such as QoS. Those that `type` holds are blank.


class Message(NamedTuple):
    channel: Channel
    time: int  # at which it was recorded, in nanoseconds
    data: Bytes
    details: tuple[Any, ...] = ()  # the format's own, such as a sequence number


class Extra(NamedTuple):
    """Anything else, such as an attachment. Only its format's writer looks inside."""

    kind: int
    data: Bytes


Item = Message | Extra


class Writer(ABC):
    compression = "none"

    def __init__(self, source: "Reader") -> None:
        self._source = source
        self.ids: dict[Channel, int] = {}

    def declare(self, channel: Channel) -> int:
        """A message declares its own channel."""
        if channel not in self.ids:
            self.ids[channel] = self._add_channel(channel)
        return self.ids[channel]

    def _free_id(self, channel: Channel) -> int:
        """Its own if it can be, since readers order messages of one time by their channels."""
        taken = set(self.ids.values())
        if channel.id not in taken:
            return channel.id
        return next(id for id in count(max(self._source.channels) + 1) if id not in taken)

    @abstractmethod
    def _add_channel(self, channel: Channel) -> int: ...

    @abstractmethod
    def add(self, item: Item) -> None: ...

    @abstractmethod
    def finish(self) -> None: ...

    def close(self) -> None:  # noqa: B027  # most have only the file that they were given
        """Finished or not."""


class Reader(ABC):
    def __init__(self, path: Path, file: BinaryIO, complain: Complaint) -> None:
        self.path, self._file, self._complain, self.size = path, file, complain, file.seek(0, 2)
        self.channels: dict[int, Channel] = {}  # those of the index at first, and any others as they are met
        self.compressions: set[str] = set()
        self.position = 0  # how far `items` has come

    @abstractmethod
    def items(self) -> Iterator[Item]: ...

    @abstractmethod
    def writer(self, file: BinaryIO, *, compress: bool) -> Writer:
        """Of a file like this one. With `compress`, its chunks are compressed."""

    def close(self) -> None:  # noqa: B027  # most have only the file that they were given
        pass

    def _read(self, start: int, size: int) -> bytes:
        self._file.seek(start)
        return self._file.read(max(min(size, self.size - start), 0))

    def _chunk(self, compression: str, content: Bytes, size: int, *, is_whole: bool) -> Bytes:
        """The records in a chunk. Of one that was cut short, as much as there is."""
        self.compressions.add(compression or "none")
        if compression in ("", "none"):
            records = content
        elif compression not in _DECOMPRESSORS:
            raise DamageError(f"has a chunk of the unknown compression {compression!r:.30}")
        else:
            try:
                records = _DECOMPRESSORS[compression](content, size)
            except (OSError, RuntimeError, OverflowError, MemoryError, zstandard.ZstdError):
                raise DamageError("has a chunk that cannot be decompressed") from None
        if is_whole and len(records) != size:
            raise DamageError("has a chunk of the wrong size")
        return records


class DamageError(Exception):
    """Of one record of a file. The text follows "it"."""


_DECOMPRESSORS: dict[str, Callable[[Bytes, int], bytes]] = {
    "zstd": lambda content, size: zstandard.ZstdDecompressor().stream_reader(content).read(size),
    "lz4": lambda content, size: lz4.frame.LZ4FrameDecompressor().decompress(content, size),
    "bz2": lambda content, size: bz2.BZ2Decompressor().decompress(content, size),
}
