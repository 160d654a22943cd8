"""One file into an archive: as a stream, as a compressed recording, or as a copy."""

import os
import stat
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from pcgc import io
from pcgc.codec.options import EncodeOptions
from pcgc.convert import folders
from pcgc.convert.folders import Finished, Task
from pcgc.convert.ledger import Ledger, stamp_of
from pcgc.convert.manifest import (
    Entry,
    Kind,
    entry_for,
    sha256_of,
)
from pcgc.convert.single import Summary, encode_file
from pcgc.convert.streams import is_stream
from pcgc.errors import (
    CompressedAlreadyError,
    InputError,
    MissingExtraError,
    OptionError,
    OutputError,
    PcgcError,
)
from pcgc.io.guessing import COMMON_SUFFIXES, why_no_cloud
from pcgc.io.recordings import is_bag_folder


class _Coded(NamedTuple):
    kind: Kind  # FILE if it is yet to be carried
    summary: Summary | None = None
    reason: str = ""  # why it is carried
    failure: str = ""


@dataclass(frozen=True)
class Storing(Task):
    stream_name: str  # empty if it is not to be coded
    copy_name: str
    old: Entry | None  # of what the archive holds of it already

    def is_in(self, ledger: Ledger) -> bool:
        return bool(self.old and ledger.has(self.source, self.folder / self.old.stored, self.note(self.old)))

    def note(self, entry: Entry) -> str:
        """For the ledger, which must vouch for the manifest's line too."""
        return repr((bool(self.stream_name), entry.stored, entry.sha256, entry.mtime_ns, entry.mode))

    def run(self, options: EncodeOptions) -> Finished:
        source, stamp, status = self.source, stamp_of(self.source), self.source.stat()
        if not (stat.S_ISREG(status.st_mode) or is_bag_folder(source)):
            raise InputError(f"cannot read {source}: it is not a regular file")
        kind, summary, reason, failure = self._coded(options)
        target = self.folder / (self.copy_name if kind == Kind.FILE else self.stream_name)
        if kind == Kind.FILE:
            self._check_replaces(target)
            summary = (copied := folders.carry(source, target, self.force)) and copied | {"reason": reason}
            with suppress(OSError):  # the manifest has the time in any case
                os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
        sha256 = sha256_of(target)
        if stamp_of(source) != stamp or (kind == Kind.FILE and sha256 != sha256_of(source)):
            raise InputError(f"cannot read {source}: it changed while it was read; encode it again with --force")
        if self.old and self.old.stored != target.name:
            (self.folder / self.old.stored).unlink(missing_ok=True)
        entry = entry_for(source.name, kind, status, stored=target.name, sha256=sha256)
        return Finished(target.name, summary, stamp, kind == Kind.FILE, failure, entry)

    def _coded(self, options: EncodeOptions) -> _Coded:
        if not self.stream_name:
            return _Coded(Kind.FILE)
        was_coded = (self.folder / self.stream_name).is_file()
        if (reason := why_no_cloud(self.source)) or is_stream(self.source):
            if was_coded:
                raise InputError(f"{self.source} is no longer a point cloud; its earlier stream is kept")
            return _Coded(Kind.FILE, reason=reason)
        try:
            return _Coded(Kind.CLOUD, self._encode(options))
        except (InputError, OptionError) as error:
            return self._refused(error, was_coded=was_coded)

    def _refused(self, error: PcgcError, *, was_coded: bool) -> _Coded:
        if was_coded:  # even --force must not put damage in its place
            raise InputError(f"{error}; its earlier stream is kept") from None
        reason = str(error).removeprefix(f"cannot read {self.source}: ")
        is_failure = reason == str(error) or io.suffix_of(self.source) not in COMMON_SUFFIXES
        return _Coded(Kind.FILE, None, reason, f"{error}; it is carried as it is" * is_failure)

    def _encode(self, options: EncodeOptions) -> Summary | None:
        target, write = self.folder / self.stream_name, partial(encode_file, self.source, options=options)
        summary = folders.produce(self.source, target, self.force, partial(write, force=self.force))
        try:
            self._check_replaces(target)  # only now is it known to be a cloud
        except OutputError:
            if summary:
                target.unlink()
            raise
        return summary

    def _check_replaces(self, target: Path) -> None:
        """A copy takes the place of a stream, or a stream that of a copy, only by force."""
        if self.old and (old := self.folder / self.old.stored) != target and old.exists() and not self.force:
            raise OutputError(f"the archive holds {self.source} as {old}; use --force to replace that")


@dataclass(frozen=True)
class RecordingStoring(Storing):
    """Compressed or carried, it has one name."""

    topics: tuple[str, ...]
    salvage: bool

    def _coded(self, options: EncodeOptions) -> _Coded:
        was_coded = bool(self.old and self.old.kind == Kind.RECORDING and (self.folder / self.old.stored).exists())
        try:
            from pcgc.convert.recordings.encoding import encode_recording

            settings = {
                "topics": self.topics,
                "salvage": self.salvage and not was_coded,
                "force": self.force,
                "strict": False,
            }
            write = partial(encode_recording, self.source, options=options, **settings)  # type: ignore[arg-type]
            summary = folders.produce(self.source, self.folder / self.stream_name, self.force, write)
        except CompressedAlreadyError:
            return _Coded(Kind.FILE)
        except (InputError, OptionError, MissingExtraError) as error:
            return self._refused(error, was_coded=was_coded)
        return _Coded(Kind.RECORDING, summary, failure=folders.salvage_report(summary) if summary else "")
