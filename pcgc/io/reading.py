"""Choosing a reader by a file's name, and naming the file in whatever goes wrong."""

from __future__ import annotations

import stat
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import IO, TYPE_CHECKING, BinaryIO

from pcgc.errors import InputError
from pcgc.io.names import column_names
from pcgc.io.recordings import SIGNATURES
from pcgc.io.suffixes import READ_SUFFIXES, SWEEP_SUFFIXES, TABLE_SUFFIXES, is_gzipped, name_of, suffix_of
from pcgc.io.watching import Watch
from pcgc.layout import Layout
from pcgc.limits import MAGIC
from pcgc.runtime.atomic import PathLike

if TYPE_CHECKING:
    from pcgc.arrays import Records
    from pcgc.cloud import Cloud, Source
    from pcgc.runtime.threads import Workers
    from pcgc.stream.original import Original

# Each module is imported on first use, so that a format costs only its own library.
_READERS = {
    **dict.fromkeys((".las", ".laz"), "las.read"),
    **dict.fromkeys(SWEEP_SUFFIXES, "sweep"),
    **dict.fromkeys(TABLE_SUFFIXES, "table.read"),
    ".ply": "ply.read",
    ".pcd": "pcd.read",
    ".npy": "npy.read",
    ".npz": "npy.archive",
    ".ptx": "ptx",
    ".obj": "obj",
    ".off": "off",
}
_SIGNATURES = {
    (".ply",): (b"ply\n", b"ply\r"),
    (".pcd",): (b"# .PCD", b"VERSION 0.7\nFIELDS"),
    (".las", ".laz"): (b"LASF",),
    (".npy",): (b"\x93NUMPY",),
}
_GZIP_SIGNATURE = b"\x1f\x8b\x08"


def read(path: PathLike, *, columns: Sequence[str] | str | None = None) -> Cloud:
    """Read the cloud in a file, whose extension gives its format. Any fault is an `InputError` that names it."""
    with _naming(name_of(path)), _opened(path, column_names(columns)) as (source, layout, watch, _), watch.reading():
        return _whole(source, layout)


@contextmanager
def opened(path: PathLike, *, columns: Sequence[str] | str | None = None) -> Iterator[Source]:
    """Like `read`, but a binary file's records are read only as they are asked for."""
    with opened_file(path, columns=columns) as file:
        yield file.source


@contextmanager
def opened_file(path: PathLike, *, columns: Sequence[str] | str | None = None) -> Iterator[OpenedFile]:
    from pcgc.cloud import Cloud
    from pcgc.edits import Origin

    name = name_of(path)
    with ExitStack() as stack:
        with _naming(name):
            source, layout, watch, file = stack.enter_context(_opened(path, column_names(columns)))
        if isinstance(source, Cloud):
            named: Source = _whole(source, layout)
        else:
            named = _NamedSource(replace(layout, origin=Origin(layout.count)), source, name, watch)
        yield OpenedFile(named, name, file, watch, source)
        with _naming(name):
            watch.check_content()


@dataclass(frozen=True)
class OpenedFile:
    source: Source
    name: str
    content: BinaryIO  # unzipped
    watch: Watch
    reader_source: Source  # which neither names nor watches the file

    def expect_proof(self, threads: int) -> None:
        """Before the first pass, so that a reader may do the proof's work in it."""
        from pcgc.io.rebuilding import RebuildingSource

        if isinstance(self.reader_source, RebuildingSource):
            self.reader_source.expect_proof(threads)

    def prove(self, blocks: IO[bytes], workers: Workers, fast: bool) -> Original:
        """Rebuild it from its records. The patch's blocks go to `blocks`, which is left at the first of them."""
        from pcgc.io.rebuilding import RebuildingSource
        from pcgc.io.rebuilding.proof import prove

        source = self.reader_source if isinstance(self.reader_source, RebuildingSource) else self.source
        with _naming(self.name), self.watch.reading():
            return prove(Path(self.name), self.content, source, blocks, workers, fast=fast)


def _whole(source: Source, layout: Layout) -> Cloud:
    from pcgc.cloud import Cloud
    from pcgc.colours import with_white

    return with_white(Cloud(Cloud.collect(source).records, layout)).editable()


@dataclass(frozen=True)
class _NamedSource:
    layout: Layout
    source: Source
    name: str
    watch: Watch

    def chunks(self, rows: int) -> Iterator[Records]:
        return self._checked(self.source.chunks(rows))

    def pieces(self) -> Iterator[Records]:
        from pcgc.cloud import all_chunks

        return self._checked(all_chunks(self.source))

    def _checked(self, chunks: Iterable[Records]) -> Iterator[Records]:
        """Each is checked before it is given, since a pass may end at any of them."""
        from pcgc.cloud import bytes_of
        from pcgc.passes import digest

        count = checksum = 0
        with _naming(self.name), self.watch.reading():
            for chunk in chunks:
                self.watch.check()
                count, checksum = count + len(chunk), checksum + digest(bytes_of(chunk), chunk.itemsize, count)
                if count == self.layout.count:
                    self.watch.check_pass(checksum % 2**32)
                yield chunk


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
        return
    except InputError as error:
        cause = str(error)
    except OSError as error:
        cause = error.strerror or str(error)
    except MemoryError:
        cause = "there is not enough memory to read it"
    start = f"cannot read {name}: "
    raise InputError(" ".join((start + cause.removeprefix(start)).splitlines())) from None


@contextmanager
def _opened(path: PathLike, columns: Sequence[str] | None) -> Iterator[tuple[Source, Layout, Watch, BinaryIO]]:
    path = Path(name_of(path))
    mode = path.stat().st_mode
    if not stat.S_ISREG(mode):
        raise InputError("it is a folder" if stat.S_ISDIR(mode) else "it is not a regular file; save it to one first")
    with ExitStack() as stack:
        file: BinaryIO = stack.enter_context(path.open("rb"))
        suffix, watch = suffix_of(path), Watch(file)
        with watch.reading():
            if suffix and is_gzipped(path):
                file = stack.enter_context(_unzipped(file))
            suffix = _checked_suffix(suffix, file.read(32))
            file.seek(0)
            source = _source(file, suffix, columns)
        yield source, replace(source.layout, suffix=suffix), watch, file


@contextmanager
def _unzipped(packed: BinaryIO) -> Iterator[BinaryIO]:
    """In a temporary file, since readers seek and hold a header's claims against the size."""
    import gzip
    import shutil
    import tempfile

    with tempfile.TemporaryFile() as file:
        try:
            with gzip.open(packed) as unpacked:
                shutil.copyfileobj(unpacked, file)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(f"it is not a whole gzip file: {error}") from None
        file.seek(0)
        yield file


def _checked_suffix(suffix: str | None, start: bytes) -> str:
    if start.startswith(MAGIC):
        raise InputError("it is a pcgc stream, not a point cloud; the arguments may be swapped, or you want 'decode'")
    if start.startswith(tuple(SIGNATURES.values())) and suffix is None:
        raise InputError("it is a recording, not one cloud; 'pcgc decode' with --format writes a file for each")
    if suffix is None:
        raise InputError(f"its extension is not one of {', '.join(READ_SUFFIXES)}")
    if not start:
        raise InputError("it is empty")
    if start.startswith(_GZIP_SIGNATURE) and suffix not in SWEEP_SUFFIXES:  # a float may begin with these bytes
        raise InputError(f"it holds gzip data; rename it to end in {suffix}.gz")
    for suffixes, signatures in _SIGNATURES.items():
        if start.startswith(signatures) and suffix not in suffixes:
            raise InputError(f"it holds {suffixes[0][1:].upper()} data; rename it to end in {suffixes[0]}")
    return suffix


def _source(file: BinaryIO, suffix: str, columns: Sequence[str] | None) -> Source:
    reader = import_module(f"pcgc.io.{_READERS[suffix]}").read
    if suffix in (*SWEEP_SUFFIXES, *TABLE_SUFFIXES):
        return reader(file, columns, suffix)
    return reader(file, columns) if suffix in (".npy", ".npz") else reader(file)  # the others name their own fields
