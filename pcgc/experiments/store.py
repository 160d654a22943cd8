"""An experiment's folder: finished results by key, room for workers' files, and the outputs."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from pcgc.errors import InputError
from pcgc.runtime.atomic import PathLike, as_output_errors, atomic_write, cannot_write

PAGE = "index.html"
REPORT, EVALUATION = "a report", "an evaluation"
_STATE_FOLDERS = {REPORT: ".pcgc-report", EVALUATION: ".pcgc-evaluation"}  # each also marks a folder as of its kind


def is_experiment(folder: Path) -> bool:
    """Of either kind. Path.is_dir would raise where it may not look."""
    return any(os.path.isdir(folder / name) for name in _STATE_FOLDERS.values())  # noqa: PTH112


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest_if_readable(path: Path) -> str | None:
    try:
        return file_digest(path) if path.is_file() else None
    except OSError:  # reading it will name the fault
        return None


def check_unchanged(path: Path, digest: str | None) -> None:
    if file_digest(path) != digest:
        raise InputError(f"{path} changed while the report ran; run it again")


class Store:
    """Each cloud's results are a file, written atomically, so that no way of stopping can lose a finished one."""

    def __init__(self, folder: Path, inputs: Iterable[PathLike], kind: str) -> None:
        self.folder = folder
        self.state = folder.absolute() / _STATE_FOLDERS[kind]
        self.scratch = self.state / "scratch"
        self._inputs = {os.path.realpath(path) for path in inputs}
        self._published: set[str] = set()

    def load(self, key: str) -> Any:
        """The saved JSON value, or None."""
        try:
            return json.loads(self.path(key, ".json").read_bytes())
        except (OSError, ValueError):
            return None

    def save(self, key: str, value: object) -> None:
        with atomic_write(self.path(key, ".json"), force=True) as file:
            file.write(json.dumps(value).encode())

    def path(self, key: str, suffix: str) -> Path:
        return self.state / "results" / f"{key}{suffix}"

    def publish(self, name: str, content: str | bytes) -> None:
        """Write one of the experiment's outputs."""
        path = self.folder / name
        if os.path.realpath(path) in self._inputs:
            raise cannot_write(path, "it is an input, which is never replaced")
        with as_output_errors(path):
            path.parent.mkdir(exist_ok=True)
        with atomic_write(path, force=True) as file:
            file.write(content.encode() if isinstance(content, str) else content)
        self._published.add(name)

    def withdraw_stale_outputs(self) -> None:
        """Remove what the last run published and this one did not, such as the plots of a cloud that has left."""
        stale = set(self.load("outputs") or ()) - self._published
        for path in self.folder.glob("*/*"):
            if path.relative_to(self.folder).as_posix() in stale and os.path.realpath(path) not in self._inputs:
                with suppress(OSError):
                    path.unlink()
        self.save("outputs", sorted(self._published))


@contextmanager
def opened_store(folder: Path, *, force: bool, inputs: Iterable[PathLike], kind: str) -> Iterator[Store]:
    """Claim a folder that is new, empty or of this `kind` already; with `force`, any folder."""
    store = Store(folder, inputs, kind)
    with ExitStack() as cleanup:
        with as_output_errors(folder):
            if folder.exists() and not folder.is_dir():
                raise cannot_write(folder, f"it is a file, and {kind} is a folder")
            if folder.exists() and any(folder.iterdir()) and not store.state.is_dir() and not force:
                raise cannot_write(folder, f"it holds other files than {kind}; use --force to write among them")
            (store.state / "results").mkdir(parents=True, exist_ok=True)
            try:
                cleanup.enter_context(FileLock(store.state / "lock", timeout=0))
            except Timeout:
                raise cannot_write(folder, "another report is being written there") from None
            shutil.rmtree(store.scratch, ignore_errors=True)  # what a killed run left
            store.scratch.mkdir(exist_ok=True)
        cleanup.callback(shutil.rmtree, store.scratch, ignore_errors=True)
        yield store
