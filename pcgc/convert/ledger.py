"""Which outputs of a folder job are done, so that a rerun can pass over them.

It only saves time: without it, a rerun makes each output again and compares. So it lives in the user's cache, and
a cache that cannot be written is no fault.
"""

from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from pcgc.runtime.keys import key_of


class Ledger:
    def __init__(self, target_folder: Path, settings: str) -> None:
        self._path = user_cache_path("pcgc") / "done" / key_of(str(target_folder.resolve()))
        self._settings = settings
        self._entries: set[str] = set()
        with suppress(OSError, ValueError):
            self._entries = set(self._path.read_text().split())

    def entry(self, source_stamp: str, target: Path) -> str:
        return key_of(self._settings, source_stamp, stamp_of(target))

    def __contains__(self, entry: str) -> bool:
        return entry in self._entries

    def add(self, entry: str) -> None:
        with suppress(OSError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("a") as file:
                file.write(f"{entry}\n")


def stamp_of(path: Path) -> str:
    """Text that changes when the file does."""
    status = path.stat()
    return repr((str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns))
