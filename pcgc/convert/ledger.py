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

    def has(self, source: Path, target: Path, note: str = "") -> bool:
        try:
            return self._entry(stamp_of(source), target, note) in self._entries
        except OSError:  # most often there is no output yet
            return False

    def add(self, source_stamp: str, target: Path, note: str = "") -> None:
        with suppress(OSError):  # besides, a network file system may not show a worker's output yet
            entry = self._entry(source_stamp, target, note)
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("a") as file:
                file.write(f"{entry}\n")

    def _entry(self, source_stamp: str, target: Path, note: str) -> str:
        return key_of(self._settings, source_stamp, stamp_of(target), note)


def stamp_of(path: Path) -> str:
    """Text that changes when the file does."""
    if path.is_dir():  # a ROS 2 bag
        return repr([stamp_of(each) for each in sorted(path.iterdir())])
    status = path.stat()
    return repr((str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns))
