"""A folder to a folder: keep the tree, use the cores, and let one bad file spoil nothing else."""

import filecmp
import os
import tempfile
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from pcgc import io
from pcgc.codec.catalogue import own_model
from pcgc.codec.options import DecodeOptions, EncodeOptions
from pcgc.errors import InputError, OutputError, PcgcError
from pcgc.files.ledger import Ledger, stamp_of
from pcgc.files.single import Summary, decode_file, encode_file
from pcgc.files.streams import is_stream
from pcgc.nets.devices import check_device
from pcgc.progress import Progress, unreported
from pcgc.workers import MOST_TILES_AT_ONCE, Workers


@dataclass
class FolderResult:
    done: list[Summary] = field(default_factory=list)
    already_done: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)  # not of a kind that the command takes
    failed: list[dict[str, str]] = field(default_factory=list)  # each with its `input` and its `error`


def encode_folder(
    source: Path, target: Path, options: EncodeOptions, *, force: bool = False, progress: Progress = unreported
) -> FolderResult:
    def name_for(path: Path) -> str | None:
        suffix = next((suffix for suffix in io.READ_SUFFIXES if path.name.lower().endswith(suffix)), None)
        return f"{path.name[: -len(suffix)]}.bin" if suffix else None

    def convert(source: Path, target: Path, threads: int) -> Summary:
        return encode_file(source, target, replace(options, threads=threads), force=force)

    return _FolderJob(source, target, options, force, name_for, convert).run("point cloud", "", progress)


def decode_folder(
    source: Path,
    target: Path,
    options: DecodeOptions,
    *,
    suffix: str = ".ply",
    ascii: bool = False,
    force: bool = False,
    progress: Progress = unreported,
) -> FolderResult:
    def name_for(path: Path) -> str | None:
        return path.stem + suffix if path.suffix.lower() == ".bin" or (path.is_file() and is_stream(path)) else None

    def convert(source: Path, target: Path, threads: int) -> Summary:
        return decode_file(source, target, replace(options, threads=threads), ascii=ascii, force=force)

    io.check_writable_format(target / f"*{suffix}", ascii=ascii)
    return _FolderJob(source, target, options, force, name_for, convert).run("stream", f"ascii={ascii}", progress)


@dataclass(frozen=True)
class _FolderJob:
    source: Path
    target: Path
    options: EncodeOptions | DecodeOptions
    force: bool
    name_for: Callable[[Path], str | None]
    convert: Callable[[Path, Path, int], Summary]

    def run(self, kind: str, more_settings: str, progress: Progress) -> FolderResult:
        check_device(self.options.device)
        model_hash = own_model(self.options.model).hash if self.options.model else None
        if self.target.exists() and (not self.target.is_dir() or self.target.samefile(self.source)):
            raise OutputError(f"cannot write to {self.target}: a folder's output must be another folder")
        result = FolderResult()
        pairs = self._without_clashes(self._pairs(result), result)
        if not pairs and not result.failed:
            raise InputError(f"{self.source} holds no {kind}")

        settings = replace(self.options, threads=None, device="cpu")  # these two change no byte
        ledger = Ledger(self.target, repr((settings, model_hash, more_settings)))
        with Workers(self.options.threads) as workers:
            threads = max(workers.threads // max(min(len(pairs), MOST_TILES_AT_ONCE), 1), 1)
            outcomes = workers.each_tile(lambda pair: self._attempt(*pair, ledger, threads), pairs)
            for outcome, (source, _) in zip(progress(outcomes, len(pairs)), pairs, strict=True):
                if isinstance(outcome, str):
                    result.failed.append({"input": str(source), "error": outcome})
                elif outcome is None:
                    result.already_done.append(str(source))
                else:
                    result.done.append(outcome)
        return result

    def _pairs(self, result: FolderResult) -> list[tuple[Path, Path]]:
        def unreadable(error: OSError) -> None:
            result.failed.append({"input": error.filename, "error": f"cannot read {error.filename}: {error.strerror}"})

        pairs, target = [], os.path.realpath(self.target)
        for folder, folders, names in os.walk(self.source, onerror=unreadable, followlinks=True):
            here = Path(folder)
            # Neither our own output, nor a link back to a folder that is being walked.
            closed = {
                target,
                *(os.path.realpath(self.source / up) for up in (here / "_").relative_to(self.source).parents),
            }
            folders[:] = sorted(
                name for name in folders if name[0] != "." and os.path.realpath(here / name) not in closed
            )
            for path in (here / name for name in sorted(names)):
                if path.name[0] != "." and (name := self.name_for(path)):
                    pairs.append((path, self.target / here.relative_to(self.source) / name))
                else:
                    result.ignored.append(str(path))
        return pairs

    def _without_clashes(self, pairs: list[tuple[Path, Path]], result: FolderResult) -> list[tuple[Path, Path]]:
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

    def _attempt(self, source: Path, target: Path, ledger: Ledger, threads: int) -> Summary | str | None:
        """The summary, or the fault, or None if the output was there already."""
        try:
            stamp, summary = stamp_of(source), None
            if self.force or not target.is_file():
                target.parent.mkdir(parents=True, exist_ok=True)
                summary = self.convert(source, target, threads)
            elif ledger.entry(stamp, target) in ledger:
                return None
            elif not self._would_be_same(source, target, threads):
                return f"{target} exists and is not what {source} gives with these settings; use --force to replace it"
            ledger.add(ledger.entry(stamp, target))
        except PcgcError as error:
            return str(error)
        except OSError as error:
            return f"{source}: {error.strerror}: {error.filename}"
        except MemoryError:
            return f"{source}: there is not enough memory"
        return summary

    def _would_be_same(self, source: Path, target: Path, threads: int) -> bool:
        with tempfile.TemporaryDirectory(prefix=".pcgc-", dir=target.parent) as scratch:
            self.convert(source, Path(scratch) / target.name, threads)
            return filecmp.cmp(target, Path(scratch) / target.name, shallow=False)
