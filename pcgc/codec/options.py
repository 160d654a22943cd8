"""What a user can ask of the encoder and the decoder."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any

from pcgc import limits
from pcgc.codec.conditions import Condition, conditions_of
from pcgc.errors import OptionError
from pcgc.nets.shipped import model_path
from pcgc.runtime import checks
from pcgc.runtime.checks import flag
from pcgc.runtime.threads import THREAD_COUNTS

_MODELS = ("model", "colour_model")
_EXCLUSIVE = (
    ("quality", "lossless", "max_error", "bpp"),
    ("voxel_size", "bits"),
    ("lossless", "scale"),
    ("any_order", "keep_order"),
    ("geometry_only", "colour_quality"),
    ("geometry_only", "normal_quality"),
)


@dataclass(frozen=True, kw_only=True)
class EncodeOptions:
    """The options of `pcgc encode`, under the same names. docs/commands.md explains them."""

    quality: int | None = None
    lossless: bool = False
    max_error: float | None = None
    bpp: float | None = None
    voxel_size: float | None = None
    bits: int | None = None
    scale: float | None = None
    colour_quality: int | str | None = None
    normal_quality: int | str | None = None
    drop: Sequence[str] = ()
    geometry_only: bool = False
    any_order: bool = False
    keep_order: bool = False
    fast: bool = False
    columns: Sequence[str] | None = None
    geographic: bool | None = None
    cube_size: int | None = None
    tile_size: int | None = None
    model: str | Path | None = None
    colour_model: str | Path | None = None
    coder: str = limits.CODERS[0]
    verify: bool = False
    threads: int | None = None
    device: str = "cpu"

    def __post_init__(self) -> None:
        _check(self, checks.switch, "lossless", "geometry_only", "any_order", "keep_order", "fast", "verify")
        object.__setattr__(self, "drop", () if self.drop is None else self.drop)
        _check(self, checks.names, "drop")
        _check_given(self, checks.switch, "geographic")
        _check_given(self, checks.names, "columns")
        _check_given(self, _length, "max_error", "bpp", "voxel_size", "scale")
        _check_given(self, partial(checks.whole, allowed=limits.QUALITIES), "quality")
        _check_given(self, _field_quality, "colour_quality", "normal_quality")
        _check_given(self, partial(checks.whole, allowed=range(1, 33)), "bits")
        _check_given(self, partial(checks.whole, allowed=limits.CUBE_SIZES), "cube_size")
        _check_given(self, partial(checks.whole, allowed=range(1, limits.MAX_TILE_VOXELS + 1)), "tile_size")
        _check_shared(self)
        if self.scale is not None and not limits.LEAST_SCALE <= self.scale <= 1:
            raise OptionError(f"--scale must be from {limits.LEAST_SCALE:g} to 1, not {self.scale}")
        if not isinstance(self.coder, str) or self.coder not in limits.CODERS:
            raise OptionError(f"--coder must be {' or '.join(limits.CODERS)}, not {self.coder}")
        for names in _EXCLUSIVE:
            given = [flag(name) for name in names if getattr(self, name) and (name, self.scale) != ("scale", 1)]
            if len(given) > 1:
                raise OptionError(f"{given[0]} and {given[1]} conflict; give one of them")

    @property
    def chooses_grid(self) -> bool:
        return bool(self.voxel_size or self.bits or (self.scale or 1) < 1)

    @property
    def chooses_error(self) -> bool:
        """Whether the user has said how far the points may move."""
        return bool(self.quality or self.max_error or self.bpp or self.chooses_grid)

    @property
    def chooses_lossy_fields(self) -> bool:
        return isinstance(self.colour_quality, int) or isinstance(self.normal_quality, int)


@dataclass(frozen=True, kw_only=True)
class DecodeOptions:
    """The options of `pcgc decode` that choose the points."""

    model: str | Path | None = None
    colour_model: str | Path | None = None
    region: Sequence[float] | None = None
    where: str | Sequence[str | Condition] | Mapping[str, Any] | None = ()
    fields: Sequence[str] | None = None
    preview: bool = False
    lod: int = 0
    threads: int | None = None
    device: str = "cpu"

    def __post_init__(self) -> None:
        object.__setattr__(self, "lod", 0 if self.lod is None else self.lod)
        _check(self, partial(checks.whole, allowed=limits.LEVELS_OF_DETAIL), "lod")
        _check_given(self, _box, "region")
        _check_given(self, checks.names, "fields")
        _check(self, checks.switch, "preview")
        object.__setattr__(self, "where", self.conditions)
        _check_shared(self)
        if self.lod and (self.where or self.preview):
            raise OptionError(f"--lod and {'--where' if self.where else '--preview'} conflict; give one of them")

    @property
    def conditions(self) -> tuple[Condition, ...]:
        return () if self.where is None else conditions_of(self.where)

    @property
    def chooses_records(self) -> bool:
        return bool(self.region or self.where or self.preview or self.lod)

    @property
    def is_whole(self) -> bool:
        return not self.chooses_records and self.fields is None


def own_models(options: EncodeOptions | DecodeOptions) -> dict[str, Path]:
    """The models that the user chose, by their options."""
    return {name: portable_model(path) for name in _MODELS if (path := getattr(options, name))}


def portable_model(model: str | Path) -> Path:
    """As a worker with another current folder finds it: a file by its absolute path, and a shipped one by name."""
    return Path(model).absolute() if model_path(model) == Path(model) else Path(model)


def _check_shared(options: EncodeOptions | DecodeOptions) -> None:
    _check_given(options, partial(checks.whole, allowed=THREAD_COUNTS), "threads")
    for name in _MODELS:
        if getattr(options, name) is not None:
            checks.path(name, getattr(options, name))
    if not isinstance(options.device, str):
        raise OptionError(f"--device must be cpu, cuda or cuda:N, not {options.device!r}")


def _check(options: object, check: Callable[[str, Any], object], *names: str) -> None:
    """Keep each value in its plain form: a numpy scalar would spread."""
    for name in names:
        object.__setattr__(options, name, check(name, getattr(options, name)))


def _check_given(options: object, check: Callable[[str, Any], object], *names: str) -> None:
    _check(options, check, *(name for name in names if getattr(options, name) is not None))


def _length(name: str, value: Any) -> float:
    low, high = limits.SMALLEST_LENGTH, limits.LARGEST_LENGTH
    if isinstance(value, bool) or not (
        isinstance(value, Real) and value < 1e308 and not value < 0 and low <= float(value) <= high
    ):
        raise OptionError(f"{flag(name)} must be a positive number from {low:g} to {high:g}, not {value!r}")
    return float(value)


def _field_quality(name: str, value: Any) -> int | str:
    if not isinstance(value, str):
        return checks.whole(name, value, limits.QUALITIES)
    if value not in (limits.LOSSLESS, *map(str, limits.QUALITIES)):
        raise OptionError(f"{flag(name)} must be from 1 to {limits.QUALITIES[-1]} or {limits.LOSSLESS}, not {value!r}")
    return value if value == limits.LOSSLESS else int(value)


def _box(name: str, value: Any) -> tuple[float, ...]:
    try:
        box = tuple(float(end) if isinstance(end, Real) else float("nan") for end in value)
    except (TypeError, OverflowError):
        box = ()
    if len(box) == 4:
        box = (*box[:2], -math.inf, *box[2:], math.inf)
    if len(box) != 6 or not all(box[axis] <= box[axis + 3] for axis in range(3)):
        raise OptionError(f"{flag(name)} takes X0 Y0 Z0 X1 Y1 Z1 or X0 Y0 X1 Y1, with X0 ≤ X1, Y0 ≤ Y1 and Z0 ≤ Z1")
    return box
