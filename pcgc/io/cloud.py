"""What reading a file gives."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # importing `pcgc.io` must not load numpy: the quick commands use `pcgc.io.atomic`
    from pcgc.arrays import Floats


@dataclass(frozen=True)
class LasFrame:
    """The grid of a LAS file, whose points are `X * scale + offset`, and its coordinate reference system."""

    scale: tuple[float, float, float]
    offset: tuple[float, float, float]
    crs: bytes = b""  # opaque outside `las_crs`; empty when the file names none


@dataclass(frozen=True, eq=False)
class Cloud:
    """The finite points of a file, in its order and with its duplicates."""

    points: Floats  # (N, 3) float64, C-contiguous
    normals: Floats | None = None  # (N, 3) float64, as stored: not always finite or of unit length
    skipped: int = 0  # rows left out for a NaN or infinite coordinate
    extras: tuple[str, ...] = ()  # what the file holds besides positions
    las: LasFrame | None = None
