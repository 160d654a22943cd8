"""The list of what one folder of an archive holds. docs/archives.md defines it.

Each folder has its own, so that a part of an archive is an archive. Each line has a checksum, so that damage costs
only that line.
"""

import hashlib
import json
import os
import zlib
from dataclasses import dataclass, field, fields
from enum import StrEnum
from pathlib import Path, PurePath
from typing import Any

from pcgc.errors import StreamError, cannot_read
from pcgc.runtime.atomic import as_output_errors, atomic_write

MANIFEST = ".pcgc-manifest"
VERSION = 1


class Kind(StrEnum):
    CLOUD = "cloud"  # stored as a stream
    RECORDING = "recording"  # stored with its clouds compressed; a ROS 2 folder counts as one file
    FILE = "file"  # carried as it is
    LINK = "link"  # only listed
    FOLDER = "folder"
    PENDING = "pending"  # a file that the encoder has seen and not stored


STORED = (Kind.CLOUD, Kind.RECORDING, Kind.FILE)


@dataclass(frozen=True)
class Entry:
    name: str  # in the source
    kind: str
    stored: str = ""  # its name in the archive
    sha256: str = ""  # of what is stored
    mtime_ns: int = 0
    mode: int = 0
    link: str = ""  # where it leads

    @property
    def archived_name(self) -> str:
        """Empty if it is only listed."""
        return self.name if self.kind == Kind.FOLDER else self.stored


@dataclass
class Manifest:
    folder: Entry | None = None  # for the time and the mode of the folder itself
    entries: dict[str, Entry] = field(default_factory=dict)  # by their names
    is_damaged: bool = False


def entry_for(name: str, kind: Kind, status: os.stat_result, **more: str) -> Entry:
    return Entry(name, kind, mtime_ns=status.st_mtime_ns, mode=status.st_mode & 0o777, **more)


def sha256_of(path: Path) -> str:
    """A ROS 2 folder's is that of a line for each thing in it, with its own hash and its name."""
    if path.is_dir():
        lines = (b"%s  %s\n" % (sha256_of(each).encode(), os.fsencode(each.name)) for each in path.iterdir())
        return hashlib.sha256(b"".join(sorted(lines))).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_manifest(folder: Path) -> Manifest | None:
    """Its sound lines, or None if the folder has none."""
    path = folder / MANIFEST
    try:
        lines = [_parsed(line) for line in path.read_bytes().splitlines()]
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise cannot_read(error) from None
    first = lines.pop(0) if lines and "version" in lines[0] else {}
    if first and first["version"] != VERSION:
        raise StreamError(f"{path} needs a newer release of pcgc")
    entries = {entry.name: entry for line in lines if (entry := _entry(line)) and _is_name(entry.name)}
    return Manifest(_entry(first), entries, is_damaged=not first.get("entries") == len(entries) == len(lines))


def write_manifest(folder: Path, manifest: Manifest) -> None:
    """An equal one is left alone, so that a rerun changes nothing."""
    assert manifest.folder
    lines = [{"version": VERSION, "entries": len(manifest.entries), **vars(manifest.folder)}]
    lines += [vars(entry) for _, entry in sorted(manifest.entries.items())]
    texts = (json.dumps({key: v for key, v in line.items() if v != ""}).encode() for line in lines)
    content, path = b"".join(_checksum(text) + b" " + text + b"\n" for text in texts), folder / MANIFEST
    with as_output_errors(path):
        folder.mkdir(parents=True, exist_ok=True)
        if not path.is_file() or path.read_bytes() != content:
            with atomic_write(path, force=True) as file:
                file.write(content)


def _checksum(text: bytes) -> bytes:
    return b"%08x" % zlib.crc32(text)


def _parsed(line: bytes) -> dict[str, Any]:
    """Empty if the line is damaged."""
    checksum, _, text = line.partition(b" ")
    try:
        found = json.loads(text) if checksum == _checksum(text) else {}
    except ValueError:
        return {}
    return found if isinstance(found, dict) else {}


def _entry(line: dict[str, Any]) -> Entry | None:
    known = [each for each in fields(Entry) if each.name in line]  # a later release may add keys
    if "name" not in line or line.get("kind") not in list(Kind) or any(type(line[f.name]) is not f.type for f in known):
        return None
    entry = Entry(**{each.name: line[each.name] for each in known})
    return entry if _is_name(entry.stored) or entry.kind not in STORED else None


def _is_name(text: str) -> bool:
    """Of something in the folder itself, so that no manifest can lead out of it."""
    return text not in ("", "..") and "\0" not in text and PurePath(text).name == text
