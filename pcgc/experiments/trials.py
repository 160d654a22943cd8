"""A trial is one codec at one setting: it writes a cloud to a file, and decodes that file."""

import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, TypeVar

from pcgc.arrays import Floats
from pcgc.cloud import Cloud
from pcgc.errors import PcgcError
from pcgc.geometry.grid import Grid

Result = TypeVar("Result")


class UnlikeWorkerError(PcgcError):
    """A worker's result would be saved under a key that does not describe it."""

    def __init__(self) -> None:
        super().__init__("the worker has another release, model or program than the run began with")


@dataclass(frozen=True)
class RoundTrip:
    points: Floats  # decoded, in the input's units
    size: int  # of the file, in bytes
    encode_seconds: float
    decode_seconds: float
    grid: Grid
    keeps_voxels: bool  # whether the decoded voxels are just those of the grid
    sections: Mapping[str, int] = field(default_factory=dict)  # where the bytes went


class Trial(Protocol):
    """It is pickled for a worker."""

    @property
    def codec(self) -> str: ...

    @property
    def setting(self) -> str: ...

    def tool(self) -> object:
        """What stands for the models or the program at hand. All trials of a codec have the same."""

    def parameters(self) -> object:
        """All that the result depends on, besides the cloud and the tool."""

    def run(self, cloud: Cloud, folder: Path) -> RoundTrip:
        """Use one thread, and keep all files in the empty `folder`."""


def round_trip(trial: Trial, cloud: Cloud, scratch: Path | None) -> RoundTrip:
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        return trial.run(cloud, Path(folder))


def restored(kind: Callable[..., Result], saved: Mapping[str, Any]) -> Result:
    """A dataclass from the JSON of its `asdict`. The fields whose names end in "grid" hold grids."""

    def grid(fields: Mapping[str, Any]) -> Grid:
        plain: dict[str, Any] = {name: tuple(held) if isinstance(held, list) else held for name, held in fields.items()}
        return Grid(**plain)

    return kind(**{name: grid(held) if held and name.endswith("grid") else held for name, held in saved.items()})


def timed(work: Callable[[], Result]) -> tuple[Result, float]:
    started = time.perf_counter()
    return work(), time.perf_counter() - started
