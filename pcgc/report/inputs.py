"""Find the clouds of a report, and give each a name of its own."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pcgc.errors import InputError, OutputError
from pcgc.experiments.names import distinct_names
from pcgc.experiments.store import is_experiment
from pcgc.io.walking import cloud_stem, files_below


@dataclass(frozen=True)
class Input:
    path: Path
    name: str
    fault: str = ""  # known before any reading


def find_inputs(given: Iterable[Path], output: Path) -> list[Input]:
    """The files as given, and the clouds below each folder. A file that is reached twice counts once."""
    paths: dict[str, Path] = {}
    faults: dict[Path, str] = {}

    def add(path: Path, fault: str = "") -> None:
        paths.setdefault(os.path.realpath(path), path)
        faults[path] = fault

    def unreadable(error: OSError) -> None:
        add(Path(error.filename), f"cannot read {error.filename}: {error.strerror}")

    for source in given:
        if is_experiment(source):  # `pcgc report * -o out`, run again
            continue
        if not os.path.isdir(source):  # noqa: PTH112  # Path.is_dir raises where it may not look
            add(source)
        elif os.path.realpath(source) == os.path.realpath(output):
            raise OutputError(f"cannot write {output}: it is an input; name another folder")
        elif clouds := [path for path in files_below(source, output, unreadable) if _is_cloud(path)]:
            for path in clouds:
                add(path)
        elif source not in faults:
            add(source, f"{source} holds no point cloud")
    if not paths:
        raise InputError("there is no cloud to report on")
    found = list(paths.values())
    return [Input(path, name, faults[path]) for path, name in zip(found, distinct_names(found), strict=True)]


def _is_cloud(path: Path) -> bool:
    return path.name[0] != "." and cloud_stem(path) is not None and not is_experiment(path.parent)
