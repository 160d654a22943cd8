"""Find other codecs' decoded clouds, and their streams, by the names of the originals."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol

from pcgc.errors import InputError, cannot_read
from pcgc.experiments import stated
from pcgc.experiments.names import distinct_names
from pcgc.experiments.options import GivenFolders
from pcgc.experiments.stated import Stated
from pcgc.experiments.store import digest_if_readable
from pcgc.io.walking import cloud_stem
from pcgc.limits import STREAM_SUFFIX
from pcgc.runtime.keys import key_of

StemOf = Callable[[Path], str | None]  # a file's name without its extension, or None if it is no cloud's


class Original(Protocol):
    @property
    def name(self) -> str: ...

    def places(self) -> Sequence[Path]:
        """Where its namesakes may lie in another folder, without their extension."""


@dataclass(frozen=True)
class GivenCloud:
    path: Path
    digest: str | None
    size: int | None = None  # of its stream, in bytes
    stated: Stated = field(default_factory=Stated)

    @property
    def key(self) -> str:
        return key_of(self.path.name, self.digest)

    @property
    def geometry_size(self) -> int | None:
        return self.size and self.stated.geometry_size(self.size)


Given = dict[tuple[str, str], list[GivenCloud]]  # by codec and setting, a cloud for each original


def find_given(
    originals: Sequence[Original], codecs: Mapping[str, GivenFolders], stem_of: StemOf = cloud_stem
) -> Given:
    """A setting is named for its folder of clouds."""
    finder = _Finder(originals, stem_of)
    try:
        return {
            (codec, setting): finder.clouds(decoded, folders.streams[at] if folders.streams else None)
            for codec, folders in codecs.items()
            for at, (setting, decoded) in enumerate(zip(distinct_names(folders.decoded), folders.decoded, strict=True))
        }
    except OSError as error:
        raise cannot_read(error) from None


@dataclass(frozen=True)
class _Finder:
    originals: Sequence[Original]
    stem_of: StemOf

    def clouds(self, decoded: Path, streams: Path | None) -> list[GivenCloud]:
        together = streams is not None and streams.resolve() == decoded.resolve()

        def is_cloud(path: Path) -> bool:
            """In a folder of both, a .bin is a stream, unless pcgc's stream of it lies beside it."""
            is_stream = together and path.suffix.lower() == ".bin" and not Path(f"{path}{STREAM_SUFFIX}").exists()
            return self.stem_of(path) is not None and not is_stream

        files = self._namesakes(streams, "stream", lambda path: not (together and is_cloud(path))) if streams else []
        paths = self._namesakes(decoded, "cloud", is_cloud)
        clouds = [GivenCloud(path.absolute(), digest_if_readable(path)) for path in paths]
        if not streams:
            return clouds
        sizes = [file.stat().st_size for file in files]
        found = zip(clouds, sizes, self._stated(streams / stated.FILE, sizes), strict=True)
        return [replace(cloud, size=size, stated=said) for cloud, size, said in found]

    def _stems(self, name: str) -> set[str]:
        """All that a file's name may stand for, since tools add an extension to the original's: loot.ply.pcgc."""
        stems, stem = {name}, self.stem_of(Path(name)) or Path(name).stem
        while stem not in stems:
            stems.add(stem)
            stem = self.stem_of(Path(stem)) or stem.removesuffix(STREAM_SUFFIX)
        return stems

    def _namesakes(self, root: Path, noun: str, is_wanted: Callable[[Path], bool]) -> list[Path]:
        @functools.cache
        def by_stem(folder: Path) -> dict[str, list[Path]]:
            files: dict[str, list[Path]] = {}
            for path in sorted(folder.glob("*")):
                if path.is_file() and is_wanted(path) and path != root / stated.FILE:
                    for stem in self._stems(path.name):
                        files.setdefault(stem, []).append(path)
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
                    found = " and ".join(map(str, several))
                    raise InputError(f"{original.name} has several {noun}s: {found}; keep one")

        if not root.is_dir():
            raise InputError(f"{root} is not a folder of {noun}s")
        return list(map(namesake, self.originals))

    def _stated(self, file: Path, sizes: Sequence[int]) -> list[Stated]:
        if not file.exists():
            return [Stated()] * len(sizes)
        lines: dict[Path, list[Stated]] = {}
        known = {place for original in self.originals for place in original.places()}
        for name, said in stated.read_stated(file):
            path = Path(name)
            for stem in [path.name] if path in known else self._stems(path.name):  # "scan.2" may be a whole name
                lines.setdefault(path.parent / stem, []).append(said)
        found = []
        for original, size in zip(self.originals, sizes, strict=True):
            own = [said for place in original.places() for said in lines.get(place, [])]
            if len(own) != 1:
                raise InputError(f"{file} has {len(own) or 'no'} lines for {original.name}; it needs one")
            if own[0].total_bytes > size:
                claim = f"{own[0].total_bytes:,} bytes for {original.name}"
                raise InputError(f"{file} states {claim}, but its whole stream has {size:,}")
            found += own
        return found
