"""What both directions of a folder share: use the cores, resume, and let one bad file spoil nothing else."""

import os
import shutil
import tempfile
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from pcgc import __version__
from pcgc.codec.models import colour_model, lossy_model
from pcgc.codec.options import DecodeOptions, EncodeOptions, own_models
from pcgc.convert.ledger import Ledger
from pcgc.convert.manifest import Entry, sha256_of
from pcgc.convert.single import Summary
from pcgc.convert.streams import first_fault
from pcgc.errors import OutputError
from pcgc.io.recordings import is_bag_folder
from pcgc.nets.shipped import COLOUR, DENSE, SPARSE, shipped_hashes
from pcgc.runtime.atomic import STANDARD_STREAM, as_output_errors, atomic_folder, atomic_write, check_destination
from pcgc.runtime.devices import check_device
from pcgc.runtime.keys import key_of
from pcgc.runtime.processes import Fault, attempt, run_tasks
from pcgc.runtime.threads import MOST_JOBS_AT_ONCE, Workers

Options = EncodeOptions | DecodeOptions


@dataclass(frozen=True)
class Finished:
    output: str  # its name, in the task's folder; empty if there was nothing to write
    summary: Summary | None  # None if the output was there already
    stamp: str  # that the source had
    is_carried: bool = False
    failure: str = ""  # in spite of which the output was written
    entry: Entry | None = None


@dataclass(frozen=True)
class Task(ABC):
    """One file's work, in a form that can be sent to a worker."""

    source: Path
    folder: Path  # of the output
    force: bool

    @abstractmethod
    def run(self, options: Any) -> Finished: ...


AnyTask = TypeVar("AnyTask", bound=Task)


@dataclass
class FolderResult:
    done: list[Summary] = field(default_factory=list)  # the clouds
    recordings: list[Summary] = field(default_factory=list)
    carried: list[Summary] = field(default_factory=list)  # the files that were copied as they are
    links: list[str] = field(default_factory=list)
    already_done: list[str] = field(default_factory=list)
    no_records: list[str] = field(default_factory=list)  # none was chosen, so no file is written
    ignored: list[str] = field(default_factory=list)
    failed: list[dict[str, str]] = field(default_factory=list)  # each with its `input` and its `error`

    def add(self, task: Task, outcome: Finished | Fault | None) -> None:
        """None stands for a task that the ledger knew."""
        match outcome:
            case Fault(message):
                self.fail(task.source, message)
            case Finished(output, summary, _, is_carried, failure) if summary is not None or failure:
                if failure:
                    self.fail(task.source, failure)
                if not output:
                    self.no_records.append(str(task.source))
                elif summary is not None:
                    paths = {"input": str(task.source), "output": str(task.folder / output)}
                    coded = self.recordings if "messages" in summary or "frames" in summary else self.done
                    (self.carried if is_carried else coded).append(summary | paths)
            case _:
                self.already_done.append(str(task.source))

    def fail(self, path: Path, message: str) -> None:
        self.failed.append({"input": str(path), "error": message if path.name in message else f"{path}: {message}"})


def check_folders(source: Path, target: Path, options: Options, scheduler: str | None) -> None:
    if not scheduler:  # or else the device is the workers'
        check_device(options.device)
    _identity(options)  # a broken model is refused before anything is written
    with as_output_errors(target):
        is_file = str(target) == STANDARD_STREAM or (target.exists() and not target.is_dir())
        if is_file or (target.exists() and target.samefile(source)):
            raise OutputError(f"cannot write to {target}: a folder's output must be another folder")


def is_within(path: Path, folder: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def ignores_case(folder: Path) -> bool:
    with as_output_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".pcgc-", dir=folder) as probe:
            return (folder / Path(probe).name.upper()).exists()


def refuse_inputs_in(target: Path, inputs: Iterable[Path]) -> None:
    """An output folder inside the source is not searched, so inputs in it would be missed or even replaced."""
    for path in inputs:
        raise OutputError(f"cannot write to {target}: it holds an input, {path.name}")


def ledger_for(target: Path, options: Options, more_settings: str = "") -> Ledger:
    settings = replace(options, threads=None, device="cpu")  # these two change no byte
    return Ledger(target, repr((settings, _identity(options), more_settings)))


def produce(source: Path, target: Path, force: bool, write: Callable[[Path], Summary]) -> Summary | None:
    """Write the target, or return None if it exists and is what would be written."""
    if force or not (target.is_file() or is_bag_folder(target)):
        return write(target)
    with tempfile.TemporaryDirectory(prefix=".pcgc-", dir=target.parent) as scratch:
        write(again := Path(scratch) / target.name)
        if again.exists() and sha256_of(target) == sha256_of(again):
            return None
    raise OutputError(f"{target} exists and is not what {source} gives with these settings; use --force to replace it")


def carry(source: Path, target: Path, force: bool) -> Summary | None:
    """Copy a file, or a ROS 2 bag's folder, as it is."""

    def write(path: Path) -> Summary:
        if source.is_dir():
            with atomic_folder(path, force=force and is_bag_folder(path)) as folder:
                shutil.copytree(source, folder, dirs_exist_ok=True)
            return {"bytes": sum(file.stat().st_size for file in path.iterdir())}
        check_destination(path, force=force, inputs=[source])
        with source.open("rb") as original, atomic_write(path, force=force) as copy:
            with suppress(OSError):  # a private file is never readable by others, where modes exist
                Path(copy.name).chmod(source.stat().st_mode & 0o777 | 0o600)
            shutil.copyfileobj(original, copy)
            return {"bytes": copy.tell()}

    return produce(source, target, force, write)


def salvage_report(summary: Mapping[str, Any]) -> str:
    """One line on what the salvage of a recording found. Empty if it was sound."""
    if not (faults := summary["faults"]):
        return ""
    return f"{summary['input']}: {first_fault(faults)}; the output has what was sound"


def finish(
    tasks: Sequence[AnyTask], options: Options, scheduler: str | None
) -> Generator[tuple[AnyTask, Finished | Fault], None, None]:
    """Each task with its outcome, in any order."""
    identity = _identity(options)
    if scheduler:
        models: dict[str, Any] = own_models(options)  # absolute, since workers have their own current folder
        options = replace(options, threads=options.threads or 1, **models)
        task_of = {
            _Job(replace(task, source=task.source.absolute(), folder=task.folder.absolute()), options, identity): task
            for task in tasks
        }
        with closing(run_tasks(deque(task_of), scheduler=scheduler)) as finished:
            yield from ((task_of[job], outcome) for job, outcome in finished)
        return
    with Workers(options.threads) as workers:
        shared = replace(options, threads=max(workers.threads // max(min(len(tasks), MOST_JOBS_AT_ONCE), 1), 1))
        outcomes = workers.each_job(lambda task: attempt(_Job(task, shared, identity)), tasks, len(tasks))
        yield from zip(tasks, outcomes, strict=True)


@dataclass(frozen=True)
class _Job:
    task: Task
    options: Options
    identity: str

    def __call__(self) -> Finished | Fault:
        if _identity(self.options) != self.identity:
            return Fault("the worker has another release or model than the command began with")
        try:
            self.task.folder.mkdir(parents=True, exist_ok=True)
            return self.task.run(self.options)
        except OSError as error:
            return Fault(f"{self.task.source}: {error.strerror}: {error.filename}")


def _identity(options: Options) -> str:
    """What an output depends on, besides its input and the options."""
    geometry = lossy_model(options.model).hash if options.model else (DENSE, SPARSE)
    colour = colour_model(options.colour_model).hash if options.colour_model else COLOUR
    return key_of(__version__, shipped_hashes(), geometry, colour)
