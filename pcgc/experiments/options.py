"""What a user can ask of any experiment."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral, Real
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

from pcgc.codec.options import EncodeOptions, portable_model
from pcgc.errors import OptionError
from pcgc.experiments.labels import OWN, PEER_LABELS
from pcgc.experiments.trials import GEOMETRY, Scope
from pcgc.limits import QUALITIES
from pcgc.runtime import checks
from pcgc.runtime.atomic import PathLike
from pcgc.runtime.threads import thread_count

SHIPPED = "shipped"  # among `models`, stands for those that come with pcgc
UNNAMED = "decoded"  # another codec, if the user gives it no name

Names = Sequence[str] | str  # or one string, with commas between them
Words = list[str] | tuple[str, ...] | str  # each a codec's name, or several with commas between them
Folders = Sequence[PathLike] | Mapping[str, Sequence[PathLike]]  # of one codec, or of each by its name


@dataclass(frozen=True)
class GivenFolders:
    decoded: list[Path]
    streams: list[Path]  # none, or one for each of `decoded`


def checked(name: str, value: Any, annotation: Any) -> Any:
    """A caller's value, if it is of that type. Any iterable passes for a sequence, and becomes a tuple."""
    if get_origin(annotation) is Sequence:
        if isinstance(value, str | bytes) or not (value is None or np.iterable(value)):
            raise OptionError(f"{name} must be a list, not {value!r:.60}")
        return () if value is None else tuple(checked(f"each of {name}", one, *get_args(annotation)) for one in value)
    kind = next(kind for kind in _CHECKS if annotation in (kind, kind | None))
    return None if value is None and annotation != kind else _CHECKS[kind](name, value)


def _instance(kind: type, words: str, name: str, value: object) -> object:
    if isinstance(value, bool) or not isinstance(value, kind):
        raise OptionError(f"{name} must be {words}, not {value!r:.60}")
    return value


def _words(name: str, value: object) -> object:
    return checked(name, [value] if isinstance(value, str) else value, Sequence[str])


def _folders(name: str, value: object) -> object:
    if not isinstance(value, Mapping):
        return checked(name, value, Sequence[PathLike])
    return {
        checked(f"each key of {name}", key, str): checked(name, each, Sequence[PathLike]) for key, each in value.items()
    }


_CHECKS: dict[Any, Callable[[str, Any], object]] = {
    bool: checks.switch,
    int: partial(_instance, Integral, "a whole number"),
    float: partial(_instance, Real, "a number"),
    str: partial(_instance, str, "a string"),
    PathLike: lambda name, value: checks.path(name, value) and value,
    Names: checks.names,
    Words: _words,
    Folders: _folders,
}


@dataclass(frozen=True, kw_only=True)
class ExperimentOptions:
    """Which codecs run at which settings, and where."""

    qualities: Sequence[int] = ()
    lossless: bool = False
    voxel_sizes: Sequence[float] = ()
    max_errors: Sequence[float] = ()
    models: Sequence[PathLike] = ()
    name: str | None = None
    decoded: Folders = ()
    streams: Folders = ()
    codecs: Words = ()
    peers: bool = True
    tmc3: PathLike | None = None
    scheduler: str | None = None
    threads: int | None = None
    device: str = "cpu"
    force: bool = False

    def __post_init__(self) -> None:
        for name, annotation in get_type_hints(type(self)).items():
            object.__setattr__(self, name, checked(name, getattr(self, name), annotation))
        self._check_values()

    def _check_values(self) -> None:
        if self.tmc3 and not self.peers:
            raise OptionError("--tmc3 and --no-peers conflict; give one of them")
        if self.name is not None and (not self.decoded or isinstance(self.decoded, Mapping)):
            raise OptionError("--name is that of the codec whose list of folders --decoded gives; give both")
        for name, folders in self.given.items():
            _check_given(name, folders)
        thread_count(self.threads)
        self.settings()  # each checks itself

    @property
    def given(self) -> dict[str, GivenFolders]:
        """The codecs that were run elsewhere, by name."""
        name = UNNAMED if self.name is None else self.name
        decoded, streams = (
            each if isinstance(each, Mapping) else {name: each} if each else {} for each in (self.decoded, self.streams)
        )
        return {
            codec: GivenFolders(*(list(map(Path, each.get(codec, ()))) for each in (decoded, streams)))
            for codec in (*decoded, *streams)
        }

    @property
    def given_folders(self) -> list[Path]:
        return [path for folders in self.given.values() for path in (*folders.decoded, *folders.streams)]

    def own_codecs(self) -> list[EncodeOptions]:
        """What all the settings of each of pcgc's curves share: its models, and the fields that it codes."""
        return [EncodeOptions(geometry_only=True, model=model) for model in model_choices(self.models)]

    def scope_of(self, setting: EncodeOptions) -> Scope:
        return GEOMETRY

    def settings(self) -> list[EncodeOptions]:
        """The qualities and lossless on each grid, and then the error bounds."""
        qualities, lossless, grids = self.qualities, self.lossless, self._grids()
        if not qualities and not lossless:
            lossless = bool(grids) or not self.max_errors
            qualities = () if grids or self.max_errors else QUALITIES
        settings = []
        for grid in grids or [EncodeOptions()]:
            settings += [replace(grid, quality=quality) for quality in sorted(set(qualities))]
            settings += [replace(grid, lossless=True)] if lossless else []
        return settings + [
            EncodeOptions(max_error=float(bound)) for bound in sorted(set(self.max_errors), reverse=True)
        ]

    def _grids(self) -> list[EncodeOptions]:
        """From coarse to fine."""
        return [EncodeOptions(voxel_size=size) for size in sorted(map(float, set(self.voxel_sizes)), reverse=True)]


def model_choices(models: Sequence[PathLike]) -> list[Path | None]:
    """None stands for those that pcgc would choose."""
    return list(dict.fromkeys(None if each == SHIPPED else portable_model(Path(each)) for each in models or [SHIPPED]))


def _check_given(name: str, folders: GivenFolders) -> None:
    taken = ("", OWN, *PEER_LABELS, *PEER_LABELS.values())
    if name.strip() in taken:
        raise OptionError(f"--name must tell the codec from those that pcgc runs, and {name!r} does not")
    if not folders.decoded and not folders.streams:
        raise OptionError(f"{name} has no folders; each --name comes before its --decoded and --streams")
    if folders.streams and len(folders.streams) != len(folders.decoded):
        counts = f"{len(folders.decoded)} --decoded and {len(folders.streams)} --streams"
        raise OptionError(f"give one --streams for each --decoded, in the same order, or none; {name!r} has {counts}")
