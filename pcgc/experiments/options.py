"""What a user can ask of any experiment."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral, Real
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

from pcgc.codec.options import EncodeOptions
from pcgc.errors import OptionError
from pcgc.limits import QUALITIES
from pcgc.runtime import checks
from pcgc.runtime.atomic import PathLike
from pcgc.runtime.threads import thread_count

SHIPPED = "shipped"  # among `models`, stands for those that come with pcgc

Names = Sequence[str] | str  # or one string, with commas between them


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


_CHECKS: dict[Any, Callable[[str, Any], object]] = {
    bool: checks.switch,
    int: partial(_instance, Integral, "a whole number"),
    float: partial(_instance, Real, "a number"),
    str: partial(_instance, str, "a string"),
    PathLike: lambda name, value: checks.path(name, value) and value,
    Names: checks.names,
}


@dataclass(frozen=True, kw_only=True)
class ExperimentOptions:
    """Which codecs run at which settings, and where."""

    qualities: Sequence[int] = ()
    lossless: bool = False
    voxel_sizes: Sequence[float] = ()
    max_errors: Sequence[float] = ()
    models: Sequence[PathLike] = ()
    decoded: Sequence[PathLike] = ()
    streams: Sequence[PathLike] = ()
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
        if self.streams and len(self.streams) != len(self.decoded):
            raise OptionError("give one --streams for each --decoded, in the same order, or none")
        thread_count(self.threads)
        self.settings()  # each checks itself

    @property
    def codes_colour(self) -> bool:
        return False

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
