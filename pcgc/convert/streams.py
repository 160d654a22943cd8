"""Open a stream, and name its file in whatever is wrong with it. Free of numpy, so that `info` starts fast."""

import os
import shutil
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import IO, Any, cast

from pcgc.codec.describe import describe
from pcgc.errors import InputError, ModelError, StreamError
from pcgc.io import suffix_of
from pcgc.io.recordings import is_recording
from pcgc.limits import MAGIC
from pcgc.runtime.atomic import STANDARD_STREAM, PathLike
from pcgc.stream.container import Stream

StreamLike = bytes | bytearray | memoryview | PathLike | IO[bytes]

_BYTES_IN_MEMORY = 1 << 24  # of a stream on standard input


def info(stream: StreamLike) -> dict[str, Any]:
    """What a stream or a recording holds, and where its bytes went. Every checksum is checked."""
    if isinstance(stream, str | os.PathLike) and is_recording(stream):
        from pcgc.convert.recordings.inspecting import describe_recording

        return describe_recording(Path(stream))
    with opened_stream(stream) as opened:
        return describe(opened)


def is_stream(path: Path) -> bool:
    try:
        if not path.is_file():  # opening a pipe would wait for ever
            return False
        with path.open("rb") as file:
            return file.read(len(MAGIC)) == MAGIC
    except OSError:
        return False


@contextmanager
def opened_stream(source: StreamLike, reader: type[Stream] = Stream) -> Iterator[Stream]:
    """From bytes, an open file, a path, or `-` for standard input. A fault within the block gets the path's name."""
    with _opened(source, may_be_damaged=reader is not Stream) as file, naming_faults(source):
        yield reader(file)


def unheld_stream(path: Path) -> Stream:
    """It opens its file for each read, so that there can be any number of them."""
    with _opened(path, may_be_damaged=False) as file, naming_faults(path):
        return Stream(cast(IO[bytes], _UnheldFile(path, file.seek(0, os.SEEK_END))))


@dataclass
class _UnheldFile:
    path: Path
    size: int
    place: int = 0

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> None:
        self.place = offset + (self.size if whence == os.SEEK_END else 0)

    def tell(self) -> int:
        return self.place

    def read(self, count: int) -> bytes:
        with self.path.open("rb") as file:
            file.seek(self.place)
            content = file.read(count)
        self.place += len(content)
        return content


@contextmanager
def naming_faults(source: StreamLike) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise InputError("there is not enough memory to decode the stream; use fewer threads, or a region") from None
    except (StreamError, ModelError) as error:
        if not isinstance(source, str | os.PathLike):
            raise
        raise type(error)(f"{_name_of(source)}: {error}") from None


def first_fault(faults: Sequence[str]) -> str:
    """With a count of the others."""
    return faults[0] + f" (and {len(faults) - 1:,} more)" * (len(faults) > 1)


def _name_of(path: PathLike) -> str:
    return "standard input" if os.fspath(path) == STANDARD_STREAM else os.fspath(path)


def _as_file(source: Any) -> IO[bytes]:
    if not hasattr(source, "read"):
        try:
            return BytesIO(source if isinstance(source, bytes) else memoryview(source).tobytes())
        except TypeError:
            raise InputError(f"a stream must be bytes, a path or an open file, not {type(source).__name__}") from None
    try:
        source.seek(0)
        if not isinstance(source.read(0), bytes):
            raise ValueError("it is open as text")
    except (OSError, ValueError, AttributeError) as error:
        raise InputError(f"a stream's file must be open to read bytes, and able to seek: {error}") from None
    return source


@contextmanager
def _opened(source: StreamLike, may_be_damaged: bool) -> Iterator[IO[bytes]]:
    if not isinstance(source, str | os.PathLike):
        yield _as_file(source)
        return

    name = _name_of(source)
    with ExitStack() as files:
        try:
            file = _seekable(Path(source), files)
            start = file.read(len(MAGIC))
        except (OSError, ValueError) as error:
            raise InputError(f"cannot read {name}: {getattr(error, 'strerror', None) or error}") from None
        if start != MAGIC and is_recording(source):
            raise StreamError(
                f"{name}: it is a ROS recording; give each message to pcgc.ros.decompress, or run 'pcgc decode'"
            )
        if not MAGIC.startswith(start) and suffix_of(source) and not may_be_damaged:
            raise StreamError(
                f"{name}: not a pcgc stream; if it is a point cloud, the arguments may be swapped, or you want 'encode'"
            )
        yield file


def _seekable(path: Path, files: ExitStack) -> IO[bytes]:
    if str(path) not in (STANDARD_STREAM, "/dev/stdin"):
        if not stat.S_ISREG(mode := path.stat().st_mode):
            raise ValueError("it is a folder" if stat.S_ISDIR(mode) else "it is not a regular file; pipe it to -")
        return files.enter_context(path.open("rb"))

    from tempfile import SpooledTemporaryFile

    if not sys.stdin or sys.stdin.isatty():
        raise ValueError("no stream is piped to it")
    file = files.enter_context(SpooledTemporaryFile(_BYTES_IN_MEMORY))  # noqa: SIM115
    file.write(start := sys.stdin.buffer.read(len(MAGIC)))
    if start == MAGIC:  # anything else may never end
        shutil.copyfileobj(sys.stdin.buffer, file)
    file.seek(0)
    return file
