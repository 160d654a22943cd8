"""Output that appears whole or not at all. Free of numpy, so that quick commands can import it."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from pcgc.errors import OutputError

PathLike = str | os.PathLike[str]

_EXISTS = "it exists; use --force to replace it"


def cannot_write(path: PathLike, cause: str) -> OutputError:
    """The one-line error for any fault in writing `path`."""
    return OutputError(" ".join(f"cannot write {os.fspath(path)}: {cause}".splitlines()))


def check_destination(path: PathLike, *, force: bool, inputs: Iterable[PathLike] = ()) -> None:
    """Raise `OutputError` now if `path` may not be written, rather than after the work."""
    with as_output_errors(path):
        target = Path(path)
        if target.is_dir() or os.fspath(path).endswith(("/", os.sep)):
            raise cannot_write(path, "it is a folder; name a file in it")
        if target.exists() and any(Path(source).exists() and target.samefile(source) for source in inputs):
            raise cannot_write(path, "it is the input, which is never replaced")
        if os.path.lexists(target) and not force:
            raise cannot_write(path, _EXISTS)
        if not target.parent.is_dir():
            raise cannot_write(path, f"the folder {target.parent} does not exist")
        if not _is_device_or_pipe(target) and not os.access(_behind_links(target).parent, os.W_OK | os.X_OK):
            raise cannot_write(path, "its folder is not writable")


@contextmanager
def atomic_write(path: PathLike, *, force: bool) -> Iterator[BinaryIO]:
    """Yield a binary file that takes the name `path` only if the block ends without an exception."""
    check_destination(path, force=force)
    with as_output_errors(path):
        if _is_device_or_pipe(Path(path)):  # a rename would put a plain file in the place of /dev/null
            with Path(path).open("wb") as file:
                yield file
            return
        target = _behind_links(Path(path))
        # Not from tempfile, whose files are private to their owner whatever the umask.
        temporary = target.with_name(f".pcgc-{os.urandom(8).hex()}.tmp")
        try:
            with temporary.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if force:
                temporary.replace(target)
            elif not _claim_name(temporary, target):
                raise cannot_write(path, _EXISTS)
        finally:
            with suppress(OSError):
                temporary.unlink()


def _claim_name(temporary: Path, target: Path) -> bool:
    """Give the file its name, unless another process has taken that name in the meantime."""
    try:
        target.hardlink_to(temporary)  # unlike a rename, this never replaces
    except OSError:
        if os.path.lexists(target):
            return False
        temporary.replace(target)  # FAT and many network shares have no hard links
    return True


def _is_device_or_pipe(path: Path) -> bool:
    return path.exists() and not stat.S_ISREG(path.stat().st_mode)


def _behind_links(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises RuntimeError on a loop of links


@contextmanager
def as_output_errors(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise cannot_write(path, error.strerror or str(error)) from None
