"""A trial is one codec at one setting: it writes a cloud to a file, and decodes that file."""

import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Final, Literal, Protocol, TypeVar

from pcgc.arrays import Floats
from pcgc.cloud import Cloud
from pcgc.errors import PcgcError
from pcgc.experiments.traits import Traits
from pcgc.geometry.grid import Grid

Result = TypeVar("Result")

# What a rate counts: a stream of positions, the colours on exact positions, a stream of both, or one of
# positions and reflectance.
Scope = Literal["geometry", "colour", "stream", "reflectance"]
GEOMETRY: Final = "geometry"
COLOUR: Final = "colour"
STREAM: Final = "stream"
REFLECTANCE: Final = "reflectance"

LOSSLESS = "lossless"  # the setting that keeps every voxel


class UnlikeWorkerError(PcgcError):
    """A worker's result would be saved under a key that does not describe it."""

    def __init__(self) -> None:
        super().__init__("the worker has another release, model or program than the run began with")


@dataclass(frozen=True, kw_only=True)
class RoundTrip:
    """A codec that was run elsewhere has no grid, and may have no size and no times."""

    points: Floats  # decoded, in the input's units
    colours: Floats | None = None  # of `points`, from 0 to 255
    reflectances: Floats | None = None  # of `points`, as they are measured
    size: int | None  # of the file, in bytes
    colour_size: int | None = None
    encode_seconds: float | None = None
    decode_seconds: float | None = None
    grid: Grid | None = None
    keeps_voxels: bool = False  # whether the decoded voxels are just those of the grid
    with_attributes: bool = False  # whether a size that stands for the positions may hold attributes too
    sections: Mapping[str, int] = field(default_factory=dict)  # where the bytes went
    version: str | None = None  # of the program, and of its model
    flags: str | None = None


class Trial(Protocol):
    """It is pickled for a worker."""

    @property
    def codec(self) -> str: ...

    @property
    def setting(self) -> str: ...

    @property
    def program(self) -> str:
        """Its trials' results hold until its files or its release change."""

    def parameters(self) -> object:
        """All that the result depends on, besides the cloud and the program."""

    def run(self, cloud: Cloud, folder: Path) -> RoundTrip:
        """Use one thread, and keep all files in the empty `folder`."""


def round_trip(trial: Trial, cloud: Cloud, scratch: Path | None) -> RoundTrip:
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        return trial.run(cloud, Path(folder))


def restored(kind: Callable[..., Result], saved: Mapping[str, Any]) -> Result:
    """A dataclass from the JSON of its `asdict`. Its fields' names tell which hold grids or traits."""

    def value(name: str, held: Any) -> Any:
        if held and name.endswith("grid"):
            plain: dict[str, Any] = {part: tuple(of) if isinstance(of, list) else of for part, of in held.items()}
            return Grid(**plain)
        return restored(Traits, held) if held and name == "traits" else held

    return kind(**{name: value(name, held) for name, held in saved.items()})


def timed(work: Callable[[], Result]) -> tuple[Result, float]:
    started = time.perf_counter()
    return work(), time.perf_counter() - started
