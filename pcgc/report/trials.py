"""A trial is one codec at one setting: it writes a cloud to a file, and decodes that file."""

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
        super().__init__("the worker has another release, model or program than the report began with")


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
    """Hashable and picklable."""

    @property
    def codec(self) -> str: ...

    @property
    def setting(self) -> str: ...

    def identity(self) -> object:
        """All that the result depends on besides the cloud. It reads the models and programs that are at hand."""

    def run(self, cloud: Cloud, folder: Path) -> RoundTrip:
        """Use one thread, and keep all files in the empty `folder`."""


def grid_from_json(saved: Mapping[str, Any]) -> Grid:
    return Grid(tuple(saved["step"]), tuple(saved["offset"]), saved["scale"])


def timed(work: Callable[[], Result]) -> tuple[Result, float]:
    started = time.perf_counter()
    return work(), time.perf_counter() - started
