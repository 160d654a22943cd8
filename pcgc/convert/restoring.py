"""An archive, or any folder of streams, to the tree that it was made from."""

import logging
import os
from collections import Counter, defaultdict
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from pcgc import io
from pcgc.codec.options import DecodeOptions
from pcgc.convert import folders
from pcgc.convert.contents import Contents, Stored, contents_of
from pcgc.convert.folders import Finished, FolderResult, Task
from pcgc.convert.ledger import stamp_of
from pcgc.convert.manifest import MANIFEST, Entry
from pcgc.convert.originals import gives_original
from pcgc.convert.salvaging import damage_in, salvage_file
from pcgc.convert.single import DEFAULT_SUFFIX, Summary, decode_file, own_suffix
from pcgc.convert.streams import is_stream, opened_stream
from pcgc.errors import InputError, PcgcError, StreamError
from pcgc.io.suffixes import COPC_SUFFIX, GZIP, is_gzipped
from pcgc.io.walking import cloud_stem, files_below
from pcgc.limits import STREAM_SUFFIX
from pcgc.runtime.atomic import as_output_errors
from pcgc.runtime.processes import Fault
from pcgc.runtime.progress import Progress, unreported
from pcgc.stream.container import Stream
from pcgc.stream.salvage import DamagedStream


def decode_folder(
    source: Path,
    target: Path,
    options: DecodeOptions,
    *,
    suffix: str | None = None,
    ascii: bool = False,
    salvage: bool = False,
    force: bool = False,
    scheduler: str | None = None,
    progress: Progress = unreported,
) -> FolderResult:
    """Each cloud gets its own name and format back, unless `suffix` gives one for all.

    Where only a part of each cloud is wanted, the other files are left out, since they describe the whole.
    """
    if suffix:
        io.check_writable_format(target / f"*{suffix}", ascii=ascii)
    folders.check_folders(source, target, options, scheduler)
    contents = contents_of(source, target)
    if not contents:
        raise InputError(f"{source} holds no stream")
    if contents.ignored and _has_lost_its_manifests(contents):
        logging.getLogger("pcgc").warning("%s has no %s, so its other files are copied unchecked", source, MANIFEST)
        contents.carried += [Stored(path, None) for path in contents.ignored if path.is_file()]
        contents.ignored = [path for path in contents.ignored if not path.is_file()]
    result = FolderResult(ignored=list(map(str, contents.ignored)), failed=contents.failed)
    if not options.is_whole:
        result.ignored += [str(each.path) for each in (*contents.carried, *contents.links)]
        contents.carried, contents.links, contents.folders = [], [], []

    def place(path: Path) -> Path:
        return target / path.relative_to(source)

    def task_for(stored: Stored, name: str, is_carried: bool) -> _Restoring:
        return _Restoring(stored.path, place(stored.path.parent), force, name, stored.entry, is_carried, ascii, salvage)

    tasks = [task_for(each, _name_for(each, options, suffix, ascii, salvage), False) for each in contents.streams]
    copies = [task_for(each, each.entry.name if each.entry else each.path.name, True) for each in contents.carried]
    if not suffix:
        tasks = _named_apart(tasks, copies)
    for each in contents.recordings:
        name = each.entry.name if each.entry else each.path.name
        if suffix or options.is_whole:
            task = task_for(each, f"{name}.frames" if suffix else name, False)
            tasks.append(_RecordingRestoring(**vars(task), suffix=suffix))
        else:
            result.ignored.append(str(each.path))
    if folders.is_within(target, source):
        own = {task.target for task in copies}
        found = files_below(target, target, lambda _: None)
        folders.refuse_inputs_in(target, (path for path in found if path not in own and is_stream(path)))
    new_folders = {each.path for each in contents.folders if not os.path.lexists(place(each.path))}
    tasks = _without_clashes(tasks + copies, target, result)

    ledger = folders.ledger_for(target, options, f"ascii={ascii} suffix={suffix}")
    undone = [task for task in tasks if force or salvage or not ledger.has(task.source, task.target, repr(task.entry))]
    outcomes: dict[_Restoring, Finished | Fault] = {}
    with closing(folders.finish(undone, options, scheduler)) as finished:
        for task, outcome in progress(finished, len(undone)):
            outcomes[task] = outcome
            if isinstance(outcome, Finished) and not outcome.failure:
                ledger.add(outcome.stamp, task.target, repr(task.entry))
    for task in tasks:
        result.add(task, outcomes.get(task))

    # Links come after the files, so that nothing is written through one. Each changes its folder's time.
    for link in contents.links:
        try:
            _restore_link(place(link.path), link, force)
            result.links.append(str(link.path))
        except PcgcError as error:
            result.fail(link.path, str(error))
    for folder in reversed(contents.folders):
        try:
            _restore_folder(place(folder.path), folder.entry, folder.path in new_folders)
        except PcgcError as error:
            result.fail(folder.path, str(error))
    return result


@dataclass(frozen=True)
class _Restoring(Task):
    name: str
    entry: Entry | None
    is_carried: bool
    ascii: bool
    salvage: bool

    @property
    def target(self) -> Path:
        return self.folder / self.name

    def run(self, options: DecodeOptions) -> Finished:
        source, stamp, failure = self.source, stamp_of(self.source), ""
        try:
            if options.is_whole:  # or else only a part of it need be read
                Stored(source, self.entry).check()
        except StreamError as error:
            if not self.salvage:
                raise StreamError(f"{error}; --salvage gives what is left of it") from None
            failure = str(error)
        if self.is_carried:
            summary = folders.carry(source, self.target, self.force)
        else:
            summary, damage = self._decode(options)
            failure = damage or failure
        name = Path(summary["output"] or "").name if summary and "output" in summary else self.name
        is_sound = not failure or (summary and summary.get("same_bytes"))
        if self.entry and self.entry.name == name and options.is_whole and is_sound:
            _restore_status(self.target, self.entry.mtime_ns, self.entry.mode)
        return Finished(name, summary, stamp, self.is_carried, failure)

    def _decode(self, options: DecodeOptions) -> tuple[Summary | None, str]:
        """With what a salvage found."""
        decode = partial(salvage_file, may_rename=True) if self.salvage else decode_file
        write = partial(
            decode, self.source, options=options, ascii=self._as_text(self.name), force=self.force, skip_empty=True
        )
        summary = folders.produce(self.source, self.target, self.force, write)
        return summary, damage_in(summary or {})

    def _as_text(self, name: str) -> bool:
        return self.ascii and io.suffix_of(name) in (".ply", ".pcd")  # of many formats, only these have a text form


@dataclass(frozen=True)
class _RecordingRestoring(_Restoring):
    suffix: str | None  # of its frames, if they are wanted

    def _decode(self, options: DecodeOptions) -> tuple[Summary | None, str]:
        from pcgc.convert.recordings.decoding import decode_recording
        from pcgc.convert.recordings.frames import decode_frames

        decode = (
            partial(decode_frames, suffix=self.suffix, ascii=self._as_text(self.suffix))
            if self.suffix
            else decode_recording
        )
        write = partial(decode, self.source, options=options, salvage=self.salvage, force=self.force)
        summary = folders.produce(self.source, self.target, self.force, write)
        return summary, folders.salvage_report(summary) if summary else ""


def _has_lost_its_manifests(contents: Contents) -> bool:
    """As after `cp archive/* copy/`. Release 0.2.0 wrote none and carried nothing, and its streams are of format 2."""
    for path in (each.path for each in contents.streams if not each.entry and each.path.suffix == STREAM_SUFFIX):
        if io.suffix_of(path.stem) and not path.with_suffix("").exists() and not (path.parent / MANIFEST).exists():
            with suppress(PcgcError), opened_stream(path) as stream:
                return stream.header.version > 2
    return False


def _name_for(stored: Stored, options: DecodeOptions, suffix: str | None, ascii: bool, salvage: bool) -> str:
    """Its source's name, if a file of that format can be written or its own bytes given. Else its stem and a format."""
    original = Path(stored.entry.name if stored.entry else stored.path.stem)  # "a.ply", of "a.ply.pcgc"
    stem = cloud_stem(original) if stored.path.suffix.lower() == STREAM_SUFFIX else None
    is_copc = original.name.lower().removesuffix(GZIP).endswith(COPC_SUFFIX)
    may_keep_name = stem is not None and not suffix
    if may_keep_name and not is_copc and io.suffix_of(original) in io.WRITE_SUFFIXES:
        return original.name

    own, gives_own_bytes = DEFAULT_SUFFIX, False
    with suppress(PcgcError), opened_stream(stored.path, DamagedStream if salvage else Stream) as stream:
        own = own_suffix(stream.header, options, ascii=ascii)  # decoding it will name any fault
        gives_own_bytes = gives_original(stream.header, options, suffix or io.suffix_of(original) or own, ascii=ascii)
    if may_keep_name and gives_own_bytes:
        return original.name

    stem = original.name if stem is None else stem
    if (suffix or own) == ".laz" and not gives_own_bytes and stem.lower().endswith(".copc"):  # it would be plain LAZ
        stem = stem[: -len(".copc")]
    return stem + (suffix or own + GZIP * (is_copc and is_gzipped(original)))


def _named_apart(tasks: list[_Restoring], copies: list[_Restoring]) -> list[_Restoring]:
    """A cloud that cannot keep its name leaves its neighbour's alone: beside a.ply, a.obj becomes a.obj.ply."""
    uses = Counter(str(task.target).casefold() for task in (*tasks, *copies))

    def apart(task: _Restoring) -> _Restoring:
        own = task.entry.name if task.entry else task.source.stem
        if task.name == own or uses[str(task.target).casefold()] == 1:
            return task
        return replace(task, name=f"{own}{io.suffix_of(task.name)}{GZIP * is_gzipped(Path(task.name))}")

    return list(map(apart, tasks))


def _without_clashes(tasks: list[_Restoring], target: Path, result: FolderResult) -> list[_Restoring]:
    keys = [str(task.target) for task in tasks]
    if len(set(folded := list(map(str.casefold, keys)))) < len(set(keys)) and folders.ignores_case(target):
        keys = folded
    tasks_by_key = defaultdict(list)
    for key, task in zip(keys, tasks, strict=True):
        tasks_by_key[key].append(task)
    inputs, clear = {os.path.realpath(task.source) for task in tasks}, []
    for key, task in zip(keys, tasks, strict=True):
        # What a manifest lists goes before what someone has put beside it.
        if others := [other for other in tasks_by_key[key] if other is not task and (other.entry or not task.entry)]:
            result.fail(task.source, f"{task.source} and {others[0].source} would both become {task.target}")
        elif os.path.realpath(task.target) in inputs:
            result.fail(task.source, f"{task.source} would become {task.target}, which is an input")
        else:
            clear.append(task)
    return clear


def _restore_link(path: Path, link: Stored, force: bool) -> None:
    assert link.entry
    with as_output_errors(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        if not (path.is_symlink() and os.readlink(path) == link.entry.link):  # noqa: PTH115  # as it is spelt
            if force and path.is_symlink():
                path.unlink()
            path.symlink_to(link.entry.link)
    with suppress(OSError, NotImplementedError, OverflowError):  # Windows sets no link's time
        os.utime(path, ns=(link.entry.mtime_ns,) * 2, follow_symlinks=False)


def _restore_folder(path: Path, entry: Entry | None, is_new: bool) -> None:
    """One that was there keeps its mode. A new one stays open to its owner, so that a rerun can write to it."""
    with as_output_errors(path):
        path.mkdir(parents=True, exist_ok=True)
    if entry:
        _restore_status(path, entry.mtime_ns, entry.mode | 0o700 if is_new else None)


def _restore_status(path: Path, mtime_ns: int, mode: int | None) -> None:
    """As far as the file system allows: many shares and mounted stores set neither."""
    with suppress(OSError, OverflowError):
        os.utime(path, ns=(mtime_ns, mtime_ns))
    if mode is not None:
        with suppress(OSError):
            path.chmod(mode & 0o777)
