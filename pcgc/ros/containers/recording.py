"""A recording of one file, and what a folder of them shares with it."""

import os
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import BinaryIO

from pcgc.errors import InputError
from pcgc.io.recordings import BAG, MCAP, SIGNATURES, SQLITE, container_of
from pcgc.io.watching import Watch
from pcgc.ros.containers.base import Item, Reader, Writer
from pcgc.runtime.atomic import atomic_write, cannot_write, check_destination, is_standard_output

Rewriter = Callable[[Reader], AbstractContextManager[Writer]]

# Each module is imported on first use, so that a format costs only its own library.
_READERS = {MCAP: ("mcap_file", "McapReader"), BAG: ("bag_file", "BagReader"), SQLITE: ("sqlite_file", "SqliteReader")}
_NAMES = {MCAP: "an MCAP file", BAG: "a ROS 1 bag of version 2.0", SQLITE: "a ROS 2 database"}


class Recording:
    def __init__(self, path: Path, *, salvage: bool) -> None:
        self.path, self.files, self._salvage = path, [path], salvage
        self.container = container_of(path) or ""
        self.faults: list[str] = []
        self._compressions: set[str] = set()
        self.bytes_read = self.written_bytes = 0
        self._written_compressions: set[str] = set()

    @property
    def compression(self) -> str:
        """The container's own, once it has been read."""
        return _listed(self._compressions)

    @property
    def written_compression(self) -> str:
        return _listed(self._written_compressions)

    @property
    def size(self) -> int:
        return sum(file.stat().st_size for file in self.files)

    @property
    def has_one_type_a_topic(self) -> bool:
        return self.container == SQLITE

    def complain(self, path: Path, cause: str) -> None:
        if not self._salvage:
            raise InputError(f"cannot read {path}: {cause}; --salvage takes what is there")
        if (fault := cause if path == self.path else f"{path.name}: {cause}") not in self.faults:
            self.faults.append(fault)

    def readers(self) -> Generator[Reader, None, None]:
        """Of each file in turn. It is closed when the next is asked for."""
        for path in self.files:
            with self._opened(path) as file:
                watch = Watch(file)
                with naming(path):
                    reader = self._reader(path, file)
                if reader:
                    with closing(reader):
                        yield reader
                    self._compressions |= reader.compressions
                with naming(path):
                    watch.check_content()

    def items(self, reader: Reader) -> Iterator[Item]:
        before = sum(file.stat().st_size for file in self.files[: self.files.index(reader.path)])
        share = reader.path.stat().st_size / max(reader.size, 1)
        with naming(reader.path):
            for item in reader.items():
                self.bytes_read = before + int(share * min(reader.position, reader.size))
                yield item

    def check_target(self, target: Path, force: bool) -> None:
        is_sent = is_standard_output(target) or (os.path.exists(target) and not (target.is_file() or target.is_dir()))  # noqa: PTH110
        if target.suffix.lower() != self.container and (self.container == SQLITE or not is_sent):
            cause = f"{_NAMES[self.container]} stays one, so name it {self.container}"
            raise cannot_write(target, f"{cause}; 'pcgc decode' with --format writes its clouds to a folder")
        check_destination(target, force=force, inputs=self.files)
        if is_standard_output(target) and os.isatty(1) and not force:
            raise cannot_write(target, "it is a terminal; redirect it, or use --force")

    @contextmanager
    def rewritten(self, target: Path, *, force: bool, compress: bool) -> Iterator[Rewriter]:
        """The target appears only if the block succeeds."""
        with atomic_write(target, force=force) as file:
            yield partial(self._writer, file=file, compress=compress)
            self.written_bytes = file.seek(0, os.SEEK_END)

    @contextmanager
    def _writer(self, reader: Reader, file: BinaryIO, compress: bool) -> Iterator[Writer]:
        with closing(reader.writer(file, compress=compress)) as writer:
            self._written_compressions.add(writer.compression)
            yield writer
            writer.finish()

    def _opened(self, path: Path) -> AbstractContextManager[BinaryIO]:
        with naming(path):
            return path.open("rb")

    def _reader(self, path: Path, file: BinaryIO) -> Reader | None:
        signature, (module, name) = SIGNATURES[self.container], _READERS[self.container]
        if (start := file.read(len(signature))) != signature:
            is_cut = signature.startswith(start)
            raise InputError(
                "it is empty, or was cut short at its start" if is_cut else f"it is not {_NAMES[self.container]}"
            )
        return getattr(import_module(f"pcgc.ros.containers.{module}"), name)(path, file, partial(self.complain, path))


def _listed(compressions: set[str]) -> str:
    return " and ".join(sorted(compressions - {"none"})) or "none"


@contextmanager
def naming(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, InputError) as error:
        cause = str(getattr(error, "strerror", None) or error).removeprefix(f"cannot read {path}: ")
        raise InputError(f"cannot read {path}: {cause}") from None
