"""A folder to a folder: keep the tree, use the cores, and let one bad file spoil nothing else."""

import filecmp
import os
import tempfile
from collections import defaultdict, deque
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from pcgc import __version__, io
from pcgc.codec.models import colour_model, lossy_model
from pcgc.codec.options import DecodeOptions, EncodeOptions, own_models
from pcgc.convert.ledger import Ledger, stamp_of
from pcgc.convert.single import DEFAULT_SUFFIX, Summary, decode_file, encode_file, own_suffix
from pcgc.convert.streams import is_stream, opened_stream
from pcgc.errors import InputError, OutputError, PcgcError, cannot_read
from pcgc.io.walking import cloud_stem, files_below
from pcgc.limits import STREAM_SUFFIX
from pcgc.nets.shipped import COLOUR, DENSE, SPARSE, shipped_hashes
from pcgc.runtime.atomic import STANDARD_STREAM, as_output_errors
from pcgc.runtime.devices import check_device
from pcgc.runtime.keys import key_of
from pcgc.runtime.processes import Fault, attempt, run_tasks
from pcgc.runtime.progress import Progress, unreported
from pcgc.runtime.threads import MOST_JOBS_AT_ONCE, Workers

_Pair = tuple[Path, Path]  # a source and its target
# The summary, or None if the output was there already, with the stamp that the source had.
_Outcome = tuple[Summary | None, str] | Fault


@dataclass
class FolderResult:
    done: list[Summary] = field(default_factory=list)
    already_done: list[str] = field(default_factory=list)
    no_records: list[str] = field(default_factory=list)  # none was chosen, so no file is written
    ignored: list[str] = field(default_factory=list)  # not of a kind that the command takes
    failed: list[dict[str, str]] = field(default_factory=list)  # each with its `input` and its `error`


def encode_folder(
    source: Path,
    target: Path,
    options: EncodeOptions,
    *,
    force: bool = False,
    scheduler: str | None = None,
    progress: Progress = unreported,
) -> FolderResult:
    def name_for(path: Path) -> str | None:
        return path.name + STREAM_SUFFIX if io.suffix_of(path) else None

    job = _FolderJob(source, target, options, force, scheduler, name_for, partial(encode_file, force=force))
    return job.run("point cloud", "", progress)


def decode_folder(
    source: Path,
    target: Path,
    options: DecodeOptions,
    *,
    suffix: str | None = None,
    ascii: bool = False,
    force: bool = False,
    scheduler: str | None = None,
    progress: Progress = unreported,
) -> FolderResult:
    """Each file gets its own name and format back, unless `suffix` gives one for all."""

    def name_for(path: Path) -> str | None:
        if path.suffix.lower() not in (STREAM_SUFFIX, ".bin") and not is_stream(path):
            return None
        original = Path(path.stem)  # "a.ply", of "a.ply.pcgc"
        stem = cloud_stem(original) if path.suffix.lower() == STREAM_SUFFIX else None
        if stem is not None and not suffix and io.suffix_of(original) in io.WRITE_SUFFIXES:
            return original.name
        return (path.stem if stem is None else stem) + (suffix or _own_suffix(path))

    if suffix:
        io.check_writable_format(target / f"*{suffix}", ascii=ascii)
    convert = partial(_decode_as_named, ascii=ascii, force=force)
    job = _FolderJob(source, target, options, force, scheduler, name_for, convert)
    return job.run("stream", f"ascii={ascii}", progress)


def _own_suffix(path: Path) -> str:
    with suppress(PcgcError), opened_stream(path) as stream:  # decoding it will name the fault
        return own_suffix(stream.header)
    return DEFAULT_SUFFIX


def _decode_as_named(source: Path, target: Path, options: DecodeOptions, *, ascii: bool, force: bool) -> Summary:
    """Of a folder's many formats, only some have a text form."""
    ascii = ascii and io.suffix_of(target) in (".ply", ".pcd")
    return decode_file(source, target, options, ascii=ascii, force=force, skip_empty=True)


def _identity(options: EncodeOptions | DecodeOptions) -> str:
    """What an output depends on, besides its input and the options."""
    geometry = lossy_model(options.model).hash if options.model else (DENSE, SPARSE)
    colour = colour_model(options.colour_model).hash if options.colour_model else COLOUR
    return key_of(__version__, shipped_hashes(), geometry, colour)


@dataclass(frozen=True)
class _Conversion:
    """One file's work, in a form that can be sent to a worker."""

    source: Path
    target: Path
    options: EncodeOptions | DecodeOptions
    force: bool
    convert: Callable[..., Summary]
    identity: str

    def __call__(self) -> _Outcome:
        source, target = self.source, self.target
        if _identity(self.options) != self.identity:
            return Fault("the worker has another release or model than the command began with")
        try:
            stamp = stamp_of(source)
            if self.force or not target.is_file():
                target.parent.mkdir(parents=True, exist_ok=True)
                return self.convert(source, target, self.options), stamp
            if self._would_be_same():
                return None, stamp
        except OSError as error:
            return Fault(f"{source}: {error.strerror}: {error.filename}")
        return Fault(f"{target} exists and is not what {source} gives with these settings; use --force to replace it")

    def _would_be_same(self) -> bool:
        with tempfile.TemporaryDirectory(prefix=".pcgc-", dir=self.target.parent) as scratch:
            summary = self.convert(self.source, Path(scratch) / self.target.name, self.options)
            return bool(summary["output"]) and filecmp.cmp(self.target, Path(scratch) / self.target.name, shallow=False)


@dataclass(frozen=True)
class _FolderJob:
    source: Path
    target: Path
    options: EncodeOptions | DecodeOptions
    force: bool
    scheduler: str | None
    name_for: Callable[[Path], str | None]
    convert: Callable[..., Summary]

    def run(self, kind: str, more_settings: str, progress: Progress) -> FolderResult:
        if not self.scheduler:  # or else the device is the workers'
            check_device(self.options.device)
        identity = _identity(self.options)
        with as_output_errors(self.target):
            is_file = str(self.target) == STANDARD_STREAM or (self.target.exists() and not self.target.is_dir())
            if is_file or (self.target.exists() and self.target.samefile(self.source)):
                raise OutputError(f"cannot write to {self.target}: a folder's output must be another folder")
            self._refuse_inputs_among_outputs()
        result = FolderResult()
        pairs = self._without_clashes(self._pairs(result), result)
        if not pairs and not result.failed:
            raise InputError(f"{self.source} holds no {kind}")

        settings = replace(self.options, threads=None, device="cpu")  # these two change no byte
        ledger = Ledger(self.target, repr((settings, identity, more_settings)))
        undone = [pair for pair in pairs if self.force or not _is_in_ledger(*pair, ledger)]
        outcomes: dict[_Pair, Summary | Fault | None] = {}
        with closing((self._on_cluster if self.scheduler else self._on_threads)(undone, identity)) as finished:
            for (source, target), outcome in progress(finished, len(undone)):
                if isinstance(outcome, Fault):
                    outcomes[source, target] = outcome
                    continue
                outcomes[source, target], stamp = outcome
                with suppress(OSError):  # a network file system may not show the worker's output yet
                    ledger.add(ledger.entry(stamp, target))

        for source, target in pairs:
            match outcomes.get((source, target)):
                case Fault(message):
                    named = source.name in message or target.name in message
                    result.failed.append({"input": str(source), "error": message if named else f"{source}: {message}"})
                case None:
                    result.already_done.append(str(source))
                case {"output": None}:
                    result.no_records.append(str(source))
                case summary:
                    result.done.append(summary | {"input": str(source), "output": str(target)})
        return result

    def _refuse_inputs_among_outputs(self) -> None:
        """An output folder inside the source is not searched, so inputs in it would be missed or even replaced."""
        if self.target.is_dir() and self.target.resolve().is_relative_to(self.source.resolve()):
            for path in files_below(self.target, self.target, lambda _: None):
                if self.name_for(path) and is_stream(path) == isinstance(self.options, DecodeOptions):
                    raise OutputError(f"cannot write to {self.target}: it holds an input, {path.name}")

    def _on_threads(self, pairs: list[_Pair], identity: str) -> Generator[tuple[_Pair, _Outcome], None, None]:
        with Workers(self.options.threads) as workers:
            threads = max(workers.threads // max(min(len(pairs), MOST_JOBS_AT_ONCE), 1), 1)
            options = replace(self.options, threads=threads)
            outcomes = workers.each_job(
                lambda pair: attempt(_Conversion(*pair, options, self.force, self.convert, identity)), pairs, len(pairs)
            )
            yield from zip(pairs, outcomes, strict=True)

    def _on_cluster(self, pairs: list[_Pair], identity: str) -> Generator[tuple[_Pair, _Outcome], None, None]:
        models: dict[str, Any] = own_models(self.options)  # absolute, since workers have their own current folder
        options = replace(self.options, threads=self.options.threads or 1, **models)
        conversion = partial(_Conversion, options=options, force=self.force, convert=self.convert, identity=identity)
        pair_of = {conversion(source.absolute(), target.absolute()): (source, target) for source, target in pairs}
        with closing(run_tasks(deque(pair_of), scheduler=self.scheduler)) as finished:
            for task, outcome in finished:
                yield pair_of[task], outcome

    def _pairs(self, result: FolderResult) -> list[_Pair]:
        def unreadable(error: OSError) -> None:
            result.failed.append({"input": error.filename, "error": str(cannot_read(error))})

        pairs = []
        for path in files_below(self.source, self.target, unreadable):
            if path.name[0] != "." and (name := self.name_for(path)):
                pairs.append((path, self.target / path.parent.relative_to(self.source) / name))
            else:
                result.ignored.append(str(path))
        return pairs

    def _without_clashes(self, pairs: list[_Pair], result: FolderResult) -> list[_Pair]:
        sources_by_target = defaultdict(list)
        for source, target in pairs:
            sources_by_target[str(target).casefold()].append(source)  # many file systems ignore case
        inputs = {os.path.realpath(source) for source, _ in pairs}
        clear = []
        for source, target in pairs:
            rivals = [other for other in sources_by_target[str(target).casefold()] if other != source]
            if rivals:
                error = f"{source} and {rivals[0]} would both become {target}; rename one"
            elif os.path.realpath(target) in inputs:
                error = f"{source} would become {target}, which is an input"
            else:
                clear.append((source, target))
                continue
            result.failed.append({"input": str(source), "error": error})
        return clear


def _is_in_ledger(source: Path, target: Path, ledger: Ledger) -> bool:
    try:
        return ledger.entry(stamp_of(source), target) in ledger
    except OSError:  # most often there is no output yet
        return False
