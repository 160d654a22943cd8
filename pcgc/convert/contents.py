"""What a folder of streams holds: by its manifests, and by names where it has none. Free of numpy."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pcgc.convert.manifest import MANIFEST, STORED, Entry, Kind, Manifest, read_manifest, sha256_of
from pcgc.convert.streams import is_stream
from pcgc.errors import PcgcError, StreamError, cannot_read
from pcgc.io.recordings import holds_recording, is_bag_folder
from pcgc.limits import STREAM_SUFFIX

_OWN_PREFIX = ".pcgc-"  # of the manifest, and of temporary files


@dataclass(frozen=True)
class Stored:
    path: Path
    entry: Entry | None  # None if no manifest lists it

    def check(self) -> None:
        """Hold it to its manifest."""
        try:
            if self.entry and sha256_of(self.path) != self.entry.sha256:
                raise StreamError(f"{self.path} is damaged or changed: it does not have the SHA-256 in its manifest")
        except OSError as error:
            raise cannot_read(error) from None


@dataclass
class Contents:
    streams: list[Stored] = field(default_factory=list)
    recordings: list[Stored] = field(default_factory=list)
    carried: list[Stored] = field(default_factory=list)
    links: list[Stored] = field(default_factory=list)
    folders: list[Stored] = field(default_factory=list)  # those with a manifest, each before those in it
    ignored: list[Path] = field(default_factory=list)  # in a folder with no manifest, all but the streams
    failed: list[dict[str, str]] = field(default_factory=list)  # each with its `input` and its `error`

    def __bool__(self) -> bool:
        return bool(self.streams or self.recordings or self.folders or self.failed)

    def fail(self, path: Path, error: str) -> None:
        self.failed.append({"input": str(path), "error": error})


def contents_of(source: Path, output: Path | None = None) -> Contents:
    """The folder `output` is not searched."""
    contents = Contents()
    pending = [(source, {os.path.realpath(output)} if output else set(), False)]
    while pending:
        folder, closed, is_listed = pending.pop()
        if (real := os.path.realpath(folder)) in closed:  # a link may lead back
            continue
        try:
            manifest, paths = read_manifest(folder), sorted(folder.iterdir())
            folders = list(_add_folder(contents, folder, manifest, paths))
        except (OSError, PcgcError) as error:
            contents.fail(folder, str(cannot_read(error) if isinstance(error, OSError) else error))
            continue
        if is_listed and not manifest:
            contents.fail(folder / MANIFEST, f"{folder / MANIFEST} is missing")
        pending += [(path, closed | {real}, listed) for path, listed in reversed(folders)]
    return contents


def complete_contents(folder: Path) -> Contents:
    """Anything missing is an error."""
    contents = contents_of(folder)
    if contents.failed:
        raise StreamError(contents.failed[0]["error"])
    return contents


def _add_folder(
    contents: Contents, folder: Path, manifest: Manifest | None, paths: list[Path]
) -> Iterator[tuple[Path, bool]]:
    """Add its files. Yield its folders, each with whether the manifest lists it."""
    entries = manifest.entries.values() if manifest else ()
    if manifest:
        contents.folders.append(Stored(folder, manifest.folder))
        if manifest.is_damaged:
            contents.fail(folder / MANIFEST, f"{folder / MANIFEST} is damaged; only its sound lines are used")
    for entry in entries:
        path = folder / (entry.stored if entry.kind in STORED else entry.name)
        if entry.kind == Kind.LINK:
            contents.links.append(Stored(path, entry))
        elif entry.kind == Kind.PENDING:
            contents.fail(path, f"{path} was never stored: encoding its folder failed or did not finish")
        elif not (path.is_dir() if entry.kind == Kind.FOLDER else path.is_file() or is_bag_folder(path)):
            contents.fail(path, f"{path} is missing")
        elif entry.kind == Kind.FOLDER:
            yield path, True
        else:
            kinds = {Kind.CLOUD: contents.streams, Kind.RECORDING: contents.recordings}
            kinds.get(Kind(entry.kind), contents.carried).append(Stored(path, entry))

    listed = {entry.archived_name for entry in entries}
    suffixes = (STREAM_SUFFIX,) if manifest else (STREAM_SUFFIX, ".bin")
    for path in paths:
        if path.name in listed or path.name.startswith(_OWN_PREFIX):
            continue
        is_hidden = path.name[0] == "."
        if not is_hidden and not manifest and holds_recording(path):
            contents.recordings.append(Stored(path, None))
        elif path.is_dir():
            if not is_hidden or (path / MANIFEST).is_file():
                yield path, False
        elif not is_hidden and (path.suffix.lower() in suffixes or is_stream(path)):
            contents.streams.append(Stored(path, None))
        elif manifest and path.is_file():
            contents.carried.append(Stored(path, None))
        else:
            contents.ignored.append(path)
