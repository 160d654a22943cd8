"""Find another codec's decoded clouds, and its streams, by the names of the originals."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pcgc.errors import InputError
from pcgc.evaluation.benchmark import Item
from pcgc.experiments.names import distinct_names
from pcgc.experiments.store import digest_if_readable
from pcgc.io.walking import cloud_stem
from pcgc.runtime.atomic import PathLike
from pcgc.runtime.keys import key_of
from pcgc.tasks.meshes import MESH_ONLY_SUFFIXES

NAME = "decoded"


@dataclass(frozen=True)
class GivenCloud:
    path: Path
    digest: str | None
    size: int | None  # of its stream, in bytes

    @property
    def key(self) -> str:
        return key_of(self.path.name, self.digest)


def find_given(
    items: Sequence[Item], decoded: Sequence[PathLike], streams: Sequence[PathLike]
) -> dict[str, list[GivenCloud]]:
    """For each folder's name, a cloud for each item. `streams` is empty, or has a folder for each of `decoded`."""
    folders, given = list(map(Path, decoded)), {}
    for number, (name, folder) in enumerate(zip(distinct_names(folders), folders, strict=True)):
        sizes: Sequence[int | None] = [None] * len(items)
        if streams:
            coded = _namesakes(items, Path(streams[number]), "stream", lambda path: path.stem)
            sizes = [path.stat().st_size for path in coded]
        clouds = zip(_namesakes(items, folder, "cloud", _readable_stem), sizes, strict=True)
        given[name] = [GivenCloud(path.absolute(), digest_if_readable(path), size) for path, size in clouds]
    return given


def _namesakes(items: Sequence[Item], root: Path, noun: str, stem_of: Callable[[Path], str | None]) -> list[Path]:
    @functools.cache
    def by_stem(folder: Path) -> dict[str | None, list[Path]]:
        files: dict[str | None, list[Path]] = {}
        for path in filter(Path.is_file, sorted(folder.glob("*"))):
            files.setdefault(stem_of(path), []).append(path)
        return files

    def namesake(item: Item) -> Path:
        places = [root / place for place in item.places()]
        match [path for place in places for path in by_stem(place.parent).get(place.name, [])]:
            case [path]:
                return path
            case []:
                wanted = " or ".join(f"{place}.*" for place in places)
                raise InputError(f"there is no {noun} for {item.name}: no file is named {wanted}")
            case several:
                raise InputError(f"{item.name} has several {noun}s: {' and '.join(map(str, several))}; keep one")

    try:
        if not root.is_dir():
            raise InputError(f"{root} is not a folder of {noun}s")
        return list(map(namesake, items))
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from None


def _readable_stem(path: Path) -> str | None:
    return path.stem if path.suffix.lower() in MESH_ONLY_SUFFIXES else cloud_stem(path)
