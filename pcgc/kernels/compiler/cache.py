"""The folder in which each stage of a build keeps its results, under a hash of what they were made from."""

import functools
import hashlib
import os
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from importlib import metadata
from pathlib import Path

_KEPT_SECONDS = 30 * 24 * 3600
_DIGITS = 24


@functools.cache
def _tools() -> bytes:
    return " ".join(map(metadata.version, ("numba", "llvmlite", "ziglang"))).encode()


def digest(*contents: bytes) -> str:
    """Of these, and of the tools' versions."""
    return hashlib.sha256(b"".join([_tools(), *contents])).hexdigest()[:_DIGITS]


def cached(path: Path, make: Callable[[], bytes]) -> Path:
    if not path.exists():
        write(path, make())
    return path


def write(path: Path, content: bytes) -> None:
    """Others see the whole file or none of it."""
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        with Path(folder, path.name).open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        Path(file.name).replace(path)


def remove_old_files(folder: Path) -> None:
    """At most once a day, since there may be very many."""
    oldest, stamp = time.time() - _KEPT_SECONDS, folder / "tidied"
    if stamp.exists() and stamp.stat().st_mtime > time.time() - 24 * 3600:
        return
    stamp.touch()
    for path in folder.glob("*-" + "[0-9a-f]" * _DIGITS + ".*"):
        with suppress(OSError):  # another build has removed it, or Windows has it loaded
            if path.stat().st_mtime < oldest:
                path.unlink()
