"""A folder to an archive: clouds become streams, every other file is carried, and manifests list them all."""

import logging
import os
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import count
from pathlib import Path, PurePath

from pcgc import io
from pcgc.codec.options import EncodeOptions
from pcgc.convert import folders
from pcgc.convert.folders import Finished, FolderResult, is_within
from pcgc.convert.manifest import (
    MANIFEST,
    STORED,
    Entry,
    Kind,
    Manifest,
    entry_for,
    read_manifest,
    write_manifest,
)
from pcgc.convert.storing import RecordingStoring, Storing
from pcgc.convert.streams import is_stream
from pcgc.errors import (
    InputError,
    OutputError,
    cannot_read,
)
from pcgc.io.recordings import holds_recording, is_bag_folder
from pcgc.io.walking import files_below
from pcgc.limits import STREAM_SUFFIX
from pcgc.runtime.processes import Fault
from pcgc.runtime.progress import Progress, unreported

_SECONDS_BETWEEN_SAVES = 10  # of the manifests; a killed run must compare what it did since


def encode_folder(
    source: Path,
    target: Path,
    options: EncodeOptions,
    *,
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    topics: Sequence[str] = (),
    salvage: bool = False,
    force: bool = False,
    scheduler: str | None = None,
    progress: Progress = unreported,
) -> FolderResult:
    """The patterns choose which files are coded as clouds. What the archive holds of files that are gone is kept."""
    folders.check_folders(source, target, options, scheduler)
    if is_within(target, source) and not os.path.lexists(target / MANIFEST):
        strangers = files_below(target, target, lambda _: None)
        folders.refuse_inputs_in(target, (path for path in strangers if path.name[0] != "." and not is_stream(path)))
    walk = _Walk(source, target, include, exclude, force, tuple(topics), salvage)
    walk.run()
    manifests, result, ledger = walk.manifests, walk.result, folders.ledger_for(target, options, ",".join(topics))

    undone = [task for task in walk.tasks if force or not task.is_in(ledger)]
    outcomes: dict[Storing, Finished | Fault] = {}
    unsaved, saved_at = set(manifests), time.monotonic()

    def save() -> None:
        for folder in sorted(unsaved):
            write_manifest(folder, manifests[folder])
        unsaved.clear()

    save()  # before any work, so that an archive that was not finished says so
    try:
        with closing(folders.finish(undone, options, scheduler)) as finished:
            for task, outcome in progress(finished, len(undone)):
                outcomes[task] = outcome
                if isinstance(outcome, Fault) or not outcome.entry:
                    continue
                manifests[task.folder].entries[task.source.name] = outcome.entry
                unsaved.add(task.folder)
                if not outcome.failure:
                    ledger.add(outcome.stamp, task.folder / outcome.output, task.note(outcome.entry))
                if time.monotonic() > saved_at + _SECONDS_BETWEEN_SAVES:
                    save()
                    saved_at = time.monotonic()
    finally:
        save()
    for task in walk.tasks:
        result.add(task, outcomes.get(task))
    return result


@dataclass
class _Walk:
    """Reads the source's tree and the archive's manifests, and gives each file its names in the archive."""

    source: Path
    target: Path
    include: Sequence[str]
    exclude: Sequence[str]
    force: bool
    topics: tuple[str, ...]
    salvage: bool
    tasks: list[Storing] = field(default_factory=list)
    manifests: dict[Path, Manifest] = field(default_factory=dict)  # by the archive's folders
    result: FolderResult = field(default_factory=FolderResult)

    def run(self) -> None:
        pending: list[tuple[Path, tuple[Path, ...]]] = [(self.source, ())]
        while pending:
            folder, above = pending.pop()
            try:
                inner = self._add_folder(folder, (*above, folder))
            except OSError as error:
                self.result.fail(folder, str(cannot_read(error)))
                continue
            pending += [(path, (*above, folder)) for path in reversed(inner)]
        if not (self.tasks or self.result.links or self.result.failed):
            raise InputError(f"{self.source} holds no point cloud, and no other file")
        inputs = {os.path.realpath(task.source) for task in self.tasks}
        outputs = (task.folder / name for task in self.tasks for name in (task.stream_name, task.copy_name) if name)
        folders.refuse_inputs_in(self.target, (path for path in outputs if os.path.realpath(path) in inputs))
        for pattern in (*self.include, *self.exclude):
            if not any(_matches(task.source.relative_to(self.source), [pattern]) for task in self.tasks):
                logging.getLogger("pcgc").warning("no file matches %r", pattern)

    def _add_folder(self, folder: Path, walked: Sequence[Path]) -> list[Path]:
        """Return the folders in it."""
        output, status = self.target / folder.relative_to(self.source), folder.stat()
        paths = sorted(folder.iterdir())
        if is_within(output, self.source) and not is_within(self.target, self.source):
            raise OutputError(f"cannot write to {self.target}: {folder} would become {output}, which is an input")
        old = read_manifest(output) or Manifest()
        if old.is_damaged and not self.force:
            raise OutputError(f"{output / MANIFEST} is damaged; use --force to replace it")
        entries = {name: entry for name, entry in old.entries.items() if entry.kind != Kind.PENDING}

        inner, files, spellings = [], [], _spellings(entries)
        for path in paths:
            if path.is_symlink() and not self._is_followed(path, walked):
                entry = entry_for(path.name, Kind.LINK, path.lstat(), link=os.readlink(path))  # noqa: PTH115  # as spelt
            elif not path.is_dir() or is_bag_folder(path):
                files.append(path)
                continue
            elif os.path.realpath(path) == os.path.realpath(self.target):
                continue
            else:
                entry = Entry(path.name, Kind.FOLDER)
            if (before := entries.get(path.name)) and before.kind not in (entry.kind, Kind.LINK):
                self.result.fail(path, f"{path} is a {entry.kind}, and the archive has a {before.kind} of that name")
                continue
            if entry.kind == Kind.FOLDER and entry != before:
                alike = spellings[path.name.casefold()]
                if other := next((name for name in alike if name == path.name or folders.ignores_case(output)), None):
                    self.result.fail(path, f"cannot store {path}: the archive has {other!r} in its place; rename it")
                    entries[path.name] = Entry(path.name, Kind.PENDING)
                    continue
                alike.append(path.name)
            entries[path.name] = entry
            if entry.kind == Kind.FOLDER:
                inner.append(path)
                continue
            self.result.links.append(str(path))
            is_gone = not (os.path.exists(path) or is_within(path, self.source))  # noqa: PTH110  # Path.exists may raise
            if is_gone and self._is_chosen(path):  # such as a cloud on a disk that is not mounted
                self.result.fail(path, f"cannot read {path}: it is a link that leads nowhere")
        self.tasks += self._tasks(files, output, entries)
        self.manifests[output] = Manifest(entry_for(".", Kind.FOLDER, status), entries)
        return inner

    def _is_followed(self, link: Path, walked: Sequence[Path]) -> bool:
        """A link out of the tree is, since the archive would otherwise lack what it leads to."""
        if not os.path.exists(link) or is_within(link, self.source) or is_within(link, self.target):  # noqa: PTH110
            return False
        return not any(is_within(folder, link) for folder in walked)

    def _is_chosen(self, path: Path) -> bool:
        """To be coded, if it proves to be a cloud."""
        return bool(io.suffix_of(path) or holds_recording(path)) and self._is_included(path)

    def _is_included(self, path: Path) -> bool:
        relative = path.relative_to(self.source)
        if any(part[0] == "." for part in relative.parts):
            return False
        return (not self.include or _matches(relative, self.include)) and not _matches(relative, self.exclude)

    def _tasks(self, files: list[Path], output: Path, entries: dict[str, Entry]) -> Iterator[Storing]:
        """Names differ even where case is ignored, since an archive may be copied to any file system."""
        taken = set(_spellings(entries))

        def claim(name: str, kind: Kind) -> str:
            if (old := entries.get(name)) and old.kind in STORED and (old.kind == Kind.CLOUD) == (kind == Kind.CLOUD):
                return old.stored
            suffix = STREAM_SUFFIX * (kind == Kind.CLOUD)
            candidates = (f"{name}~{number}{suffix}" if number else name + suffix for number in count())
            taken.add((found := next(each for each in candidates if each.casefold() not in taken)).casefold())
            return found

        chosen = {path: holds_recording(path) for path in files if self._is_chosen(path)}
        streams = {path: claim(path.name, Kind.CLOUD) for path, recorded in chosen.items() if not recorded}
        for path in files:
            copy, old = claim(path.name, Kind.FILE), entries.get(path.name)
            if old and old.kind == Kind.FOLDER:
                self.result.fail(path, f"{path} is a file, and the archive has a folder of that name")
                continue
            was_recording = old and old.kind == Kind.RECORDING and (output / old.stored).exists()
            if was_recording and not chosen.get(path) and self._is_included(path):  # even by force
                self.result.fail(path, f"{path} is no longer a recording; its earlier recording is kept")
                continue
            if not (old and old.stored):
                entries[path.name], old = Entry(path.name, Kind.PENDING), None
            if chosen.get(path):
                yield RecordingStoring(path, output, self.force, copy, copy, old, self.topics, self.salvage)
            else:
                yield Storing(path, output, self.force, streams.get(path, ""), copy, old)


def _spellings(entries: dict[str, Entry]) -> defaultdict[str, list[str]]:
    """The names that are taken in a folder of the archive, by their folded case."""
    spellings = defaultdict(list)
    for name in (MANIFEST, *(entry.archived_name for entry in entries.values())):
        spellings[name.casefold()].append(name)
    return spellings


def _matches(relative: PurePath, patterns: Sequence[str]) -> bool:
    """By the name or the path of the file, or of a folder that it is in, whatever their case."""
    texts = [text.lower() for path in (relative, *relative.parents[:-1]) for text in (path.name, path.as_posix())]
    return any(fnmatchcase(text, PurePath(pattern).as_posix().lower()) for pattern in patterns for text in texts)
