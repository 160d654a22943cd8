"""Refusing a file that changes while it is read, such as one that is still being recorded or copied."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from pcgc.errors import InputError

_CHANGED = "it changed while it was being read; try again when nothing writes to it"


class Watch:
    """Holds an open file to how it was at first."""

    def __init__(self, file: BinaryIO) -> None:
        self._descriptor = file.fileno()
        self._first = os.fstat(self._descriptor)
        self._checksum: int | None = None

    def check_content(self) -> None:
        """That nothing was written to it. It may have been renamed or replaced."""
        now, first = os.fstat(self._descriptor), self._first
        if (now.st_size, now.st_mtime_ns) != (first.st_size, first.st_mtime_ns):
            raise InputError(_CHANGED)

    def check(self) -> None:
        """That it was not touched at all, since a writer may set the time of modification back."""
        self.check_content()
        if os.fstat(self._descriptor).st_ctime_ns != self._first.st_ctime_ns:
            raise InputError(_CHANGED)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Check after the block, even if it fails: a change would be the true cause."""
        try:
            yield
        except Exception:
            self.check()
            raise
        self.check()

    def check_pass(self, checksum: int) -> None:
        """That each pass gives the same records. A file's times may be coarse, and may miss a write through a map."""
        if self._checksum not in (None, checksum):
            raise InputError(_CHANGED)
        self._checksum = checksum
