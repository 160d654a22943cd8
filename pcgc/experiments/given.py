"""Find another codec's decoded clouds, and its streams, by the names of the originals."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from pcgc.errors import InputError, cannot_read
from pcgc.experiments.names import distinct_names
from pcgc.experiments.store import digest_if_readable
from pcgc.io.walking import cloud_stem
from pcgc.runtime.atomic import PathLike
from pcgc.runtime.keys import key_of

NAME = "decoded"

StemOf = Callable[[Path], str | None]  # a file's name without its extension, or None if it is not of the sort wanted


class Original(Protocol):
    @property
    def name(self) -> str: ...

    def places(self) -> Sequence[Path]:
        """Where its namesakes may lie in another folder, without their extension."""


@dataclass(frozen=True)
class GivenCloud:
    path: Path
    digest: str | None
    size: int | None  # of its stream, in bytes

    @property
    def key(self) -> str:
        return key_of(self.path.name, self.digest)


def find_given(
    originals: Sequence[Original],
    decoded: Sequence[PathLike],
    streams: Sequence[PathLike],
    stem_of: StemOf = cloud_stem,
) -> dict[str, list[GivenCloud]]:
    """For each folder's name, a cloud for each original. `streams` is empty, or has a folder for each of `decoded`."""
    folders, given = list(map(Path, decoded)), {}
    for number, (name, folder) in enumerate(zip(distinct_names(folders), folders, strict=True)):
        sizes: Sequence[int | None] = [None] * len(originals)
        of_cloud = stem_of
        if streams:
            of_cloud, of_stream = _stems(stem_of, together=Path(streams[number]).resolve() == folder.resolve())
            sizes = [path.stat().st_size for path in _namesakes(originals, Path(streams[number]), "stream", of_stream)]
        clouds = zip(_namesakes(originals, folder, "cloud", of_cloud), sizes, strict=True)
        given[name] = [GivenCloud(path.absolute(), digest_if_readable(path), size) for path, size in clouds]
    return given


def _stems(stem_of: StemOf, together: bool) -> tuple[StemOf, StemOf]:
    """Those of clouds and of streams. In a folder of both, a .bin is a stream."""

    def of_cloud(path: Path) -> str | None:
        return None if together and path.suffix.lower() == ".bin" else stem_of(path)

    def of_stream(path: Path) -> str | None:
        return None if together and of_cloud(path) else cloud_stem(path) or path.stem

    return of_cloud, of_stream


def _namesakes(originals: Sequence[Original], root: Path, noun: str, stem_of: StemOf) -> list[Path]:
    @functools.cache
    def by_stem(folder: Path) -> dict[str | None, list[Path]]:
        files: dict[str | None, list[Path]] = {}
        for path in filter(Path.is_file, sorted(folder.glob("*"))):
            files.setdefault(stem_of(path), []).append(path)
        return files

    def namesake(original: Original) -> Path:
        places = [root / place for place in original.places()]
        match [path for place in places for path in by_stem(place.parent).get(place.name, [])]:
            case [path]:
                return path
            case []:
                wanted = " or ".join(f"{place}.*" for place in places)
                raise InputError(f"there is no {noun} for {original.name}: no file is named {wanted}")
            case several:
                raise InputError(f"{original.name} has several {noun}s: {' and '.join(map(str, several))}; keep one")

    try:
        if not root.is_dir():
            raise InputError(f"{root} is not a folder of {noun}s")
        return list(map(namesake, originals))
    except OSError as error:
        raise cannot_read(error) from None
