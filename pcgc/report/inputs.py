"""Find the clouds of a report, and give each a name of its own."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pcgc.errors import InputError, OutputError, cannot_read
from pcgc.experiments.names import distinct_names
from pcgc.experiments.store import is_experiment
from pcgc.io.walking import cloud_stem, files_below


@dataclass(frozen=True)
class Input:
    path: Path
    name: str
    fault: str = ""  # known before any reading
    folder: Path | None = None  # that holds it, if it was found by searching one
    endings: tuple[Path, ...] = ()  # of its path, without the extension, that no other input's has

    def places(self) -> Sequence[Path]:
        return self.endings


def find_inputs(given: Iterable[Path], output: Path, theirs: Sequence[Path] = ()) -> list[Input]:
    """The files as given, and the clouds below each folder but for those in `theirs`. Each file counts once."""
    found: dict[str, tuple[Path, str, Path | None]] = {}  # each with its fault, and the folder that was searched

    def add(path: Path, fault: str = "", root: Path | None = None) -> None:
        found.setdefault(os.path.realpath(path), (path, fault, root))

    def unreadable(error: OSError) -> None:
        add(Path(error.filename), str(cannot_read(error)))

    for source in given:
        if is_experiment(source):  # `pcgc report * -o out`, run again
            continue
        if not os.path.isdir(source):  # noqa: PTH112  # Path.is_dir raises where it may not look
            add(source)
        elif os.path.realpath(source) == os.path.realpath(output):
            raise OutputError(f"cannot write {output}: it is an input; name another folder")
        elif clouds := [path for path in files_below(source, output, unreadable) if _is_cloud(path, source, theirs)]:
            for path in clouds:
                add(path, root=source)
        else:
            add(source, f"{source} holds no point cloud")
    if not found:
        raise InputError("there is no cloud to report on")
    names = distinct_names([path for path, _, _ in found.values()])
    endings = [_endings(path, root) for path, _, root in found.values()]
    uses = Counter(ending for each in endings for ending in each)
    return [
        Input(path, name, fault, root and path.parent, tuple(end for end in each if uses[end] == 1) or (Path(name),))
        for (path, fault, root), name, each in zip(found.values(), names, endings, strict=True)
    ]


def _is_cloud(path: Path, source: Path, theirs: Sequence[Path]) -> bool:
    within = {os.path.realpath(source / folder) for folder in path.relative_to(source).parents[:-1]}
    is_theirs = not within.isdisjoint(map(os.path.realpath, theirs))
    return path.name[0] != "." and cloud_stem(path) is not None and not is_experiment(path.parent) and not is_theirs


def _endings(path: Path, root: Path | None) -> list[Path]:
    """From the stem alone, to its path from the folder that was searched, or that holds it, with that folder's name."""
    folders = Path(os.path.abspath(path)).parent.parts[1:]  # noqa: PTH100  # this keeps the names of links
    depth = min(len(path.relative_to(root).parts) if root else 1, len(folders))
    return [Path(*folders[len(folders) - count :], cloud_stem(path) or path.stem) for count in range(depth + 1)]
