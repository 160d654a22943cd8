"""What a user can ask of the encoder and the decoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import Path

from pcgc import limits
from pcgc.errors import OptionError

_EXCLUSIVE = (("quality", "lossless", "max_error", "bpp"), ("voxel_size", "bits"), ("lossless", "scale"))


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
    cube_size: int | None = None
    tile_size: int | None = None
    model: str | Path | None = None
    coder: str = limits.CODERS[0]
    verify: bool = False
    threads: int | None = None
    device: str = "cpu"

    def __post_init__(self) -> None:
        _require_whole(self, "quality", limits.QUALITIES)
        _require_whole(self, "bits", range(1, 33))
        _require_whole(self, "cube_size", limits.CUBE_SIZES)
        _require_whole(self, "tile_size", range(1, limits.MAX_TILE_VOXELS + 1))
        for name in ("max_error", "bpp", "voxel_size", "scale"):
            value = getattr(self, name)
            low, high = limits.SMALLEST_LENGTH, limits.LARGEST_LENGTH
            if value is not None and not (isinstance(value, Real) and low <= float(value) <= high):
                raise OptionError(f"{_flag(name)} must be a positive number from {low:g} to {high:g}, not {value!r}")
            object.__setattr__(self, name, value and float(value))  # not a numpy scalar, which would spread
        if self.scale is not None and not limits.LEAST_SCALE <= self.scale <= 1:
            raise OptionError(f"--scale must be from {limits.LEAST_SCALE:g} to 1, not {self.scale}")
        if self.coder not in limits.CODERS:
            raise OptionError(f"--coder must be {' or '.join(limits.CODERS)}, not {self.coder}")
        for names in _EXCLUSIVE:
            given = [_flag(name) for name in names if getattr(self, name) and (name, self.scale) != ("scale", 1)]
            if len(given) > 1:
                raise OptionError(f"{given[0]} and {given[1]} conflict; give one of them")


@dataclass(frozen=True, kw_only=True)
class DecodeOptions:
    """The options of `pcgc decode` that choose the points."""

    model: str | Path | None = None
    region: Sequence[float] | None = None
    lod: int = 0
    threads: int | None = None
    device: str = "cpu"

    def __post_init__(self) -> None:
        _require_whole(self, "lod", limits.LEVELS_OF_DETAIL)
        box = self.region
        if box is not None and (len(box) != 6 or not all(box[axis] <= box[axis + 3] for axis in range(3))):
            raise OptionError("--region takes X0 Y0 Z0 X1 Y1 Z1, with X0 ≤ X1, Y0 ≤ Y1 and Z0 ≤ Z1")


def _require_whole(options: object, name: str, allowed: range) -> None:
    value = getattr(options, name)
    if value is not None and not (isinstance(value, Integral) and int(value) in allowed):
        kind = "a whole number" if allowed.step == 1 else f"a multiple of {allowed.step}"
        raise OptionError(f"{_flag(name)} must be {kind} from {allowed[0]} to {allowed[-1]}, not {value}")
    object.__setattr__(options, name, value and int(value))


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
