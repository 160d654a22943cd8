"""Read a stream's file, and name it in whatever is wrong with it. Free of numpy, so that `info` starts fast."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pcgc.errors import InputError, ModelError, StreamError
from pcgc.io import READ_SUFFIXES
from pcgc.limits import MAGIC


def is_stream(path: Path) -> bool:
    try:
        if not path.is_file():  # opening a pipe would wait for ever
            return False
        with path.open("rb") as file:
            return file.read(len(MAGIC)) == MAGIC
    except OSError:
        return False


@contextmanager
def opened_stream(path: Path) -> Iterator[bytes]:
    """The file's bytes. A fault in them, raised within the block, gets the file's name."""
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"cannot read {path}: it is {'a folder' if path.is_dir() else 'not a regular file'}")
        with path.open("rb") as file:
            content = file.read(len(MAGIC))
            if content == MAGIC:  # a foreign file may be huge
                content += file.read()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if not MAGIC.startswith(content[: len(MAGIC)]) and path.name.lower().endswith(READ_SUFFIXES):
        raise StreamError(
            f"{path}: not a pcgc stream; if it is a point cloud, the arguments may be swapped, or you want 'encode'"
        )
    try:
        yield content
    except (StreamError, ModelError) as error:
        raise type(error)(f"{path}: {error}") from None
