"""Output that appears whole or not at all. Free of numpy, so that quick commands can import it."""

import os
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, cast

from pcgc.errors import OutputError

PathLike = str | os.PathLike[str]

STANDARD_STREAM = "-"
_DESCRIPTOR_FOLDERS = ("/dev/fd/", "/proc/self/fd/")
_BYTES_IN_MEMORY = 1 << 24  # of an output that waits to be sent
_EXISTS = "it exists; use --force to replace it"


def cannot_write(path: PathLike, cause: str) -> OutputError:
    """The one-line error for any fault in writing `path`."""
    name = "to standard output" if os.fspath(path) == STANDARD_STREAM else os.fspath(path)
    return OutputError(" ".join(f"cannot write {name}: {cause}".splitlines()))


def is_standard_output(path: PathLike) -> bool:
    """Whether the path is `-`, or another name for it such as /dev/stdout."""
    if os.fspath(path) == STANDARD_STREAM:
        return True
    try:
        return os.path.samestat(Path(path).stat(), os.fstat(1)) and not Path(path).samefile(os.devnull)
    except (OSError, ValueError):
        return False


def check_destination(path: PathLike, *, force: bool, inputs: Iterable[PathLike] = ()) -> None:
    """Raise `OutputError` now if `path` may not be written, rather than after the work."""
    with as_output_errors(path):
        target = Path(path)
        sources = list(filter(os.path.isfile, inputs))
        if is_standard_output(path):
            if any(os.path.samestat(Path(source).stat(), os.fstat(1)) for source in sources):
                raise cannot_write(path, "it is the input, which is never changed")
            return
        if target.is_dir() or os.fspath(path).endswith(("/", os.sep)):
            raise cannot_write(path, "it is a folder; name a file in it")
        if target.exists() and any(map(target.samefile, sources)):
            raise cannot_write(path, "it is the input, which is never replaced")
        if os.path.lexists(target) and not (force or target.is_fifo() or target.is_char_device()):  # these lose nothing
            raise cannot_write(path, _EXISTS)
        if not target.parent.is_dir():
            raise cannot_write(path, f"the folder {target.parent} does not exist")
        if not _takes_no_rename(target) and not os.access(_behind_links(target).parent, os.W_OK | os.X_OK):
            raise cannot_write(path, "its folder is not writable")


def scratch_folder(path: PathLike) -> Path | None:
    """Where large temporary files for `path` belong, since the system's folder may be small, or in memory."""
    return None if is_standard_output(path) or _takes_no_rename(Path(path)) else _behind_links(Path(path)).parent


@contextmanager
def atomic_write(path: PathLike, *, force: bool) -> Iterator[BinaryIO]:
    """Yield a seekable file, which can be read back. It reaches `path` only if the block ends without an exception."""
    check_destination(path, force=force)
    with as_output_errors(path):
        if is_standard_output(path) or _takes_no_rename(Path(path)):
            with _sent_when_whole(path) as file:
                yield file
            return
        target = _behind_links(Path(path))
        # Not from tempfile, whose files are private to their owner whatever the umask.
        temporary = target.with_name(f".pcgc-{os.urandom(8).hex()}.tmp")
        try:
            with temporary.open("xb+") as file:
                _take_permissions(temporary, target)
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


@contextmanager
def atomic_folder(path: Path, *, force: bool) -> Iterator[Path]:
    """Yield an empty folder. If the block succeeds it replaces `path`, which must be empty unless by `force`."""
    target = _behind_links(path)
    new, old = (target.with_name(f".pcgc-{os.urandom(8).hex()}.tmp") for _ in range(2))
    with as_output_errors(path):
        try:
            new.mkdir()
            yield new
            if target.is_dir() and force:
                target.rename(old)
            elif target.is_dir():
                target.rmdir()
            new.rename(target)
        finally:
            shutil.rmtree(new, ignore_errors=True)
        shutil.rmtree(old, ignore_errors=True)


def _claim_name(temporary: Path, target: Path) -> bool:
    """Give the file its name, unless another process has taken that name in the meantime."""
    try:
        target.hardlink_to(temporary)  # unlike a rename, this never replaces
    except OSError:
        if os.path.lexists(target):
            return False
        temporary.replace(target)  # FAT and many network shares have no hard links
    return True


@contextmanager
def _sent_when_whole(path: PathLike) -> Iterator[BinaryIO]:
    """A pipe cannot seek, a file that is appended to ignores it, and neither can take anything back."""
    from tempfile import SpooledTemporaryFile

    with SpooledTemporaryFile(_BYTES_IN_MEMORY) as file:
        yield cast(BinaryIO, file)
        file.seek(0)
        if (to_stdout := is_standard_output(path)) and sys.stdout:
            sys.stdout.flush()
        with os.fdopen(1, "wb", closefd=False) if to_stdout else Path(path).open("ab") as target:
            shutil.copyfileobj(file, target)


def _take_permissions(temporary: Path, replaced: Path) -> None:
    """Before any content is written, so that a private file is never readable."""
    with suppress(OSError):  # there is no such file, or its file system has no permissions
        status = replaced.stat()
        temporary.chmod(status.st_mode & 0o777)
        if hasattr(os, "chown"):
            os.chown(temporary, -1, status.st_gid)
            os.chown(temporary, status.st_uid, -1)


def _takes_no_rename(path: Path) -> bool:
    """A rename would put a plain file in the place of /dev/null, or of what a descriptor is open on."""
    return str(path).startswith(_DESCRIPTOR_FOLDERS) or (path.exists() and not stat.S_ISREG(path.stat().st_mode))


def _behind_links(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises RuntimeError on a loop of links


@contextmanager
def as_output_errors(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise cannot_write(path, error.strerror or str(error)) from None
