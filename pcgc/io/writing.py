"""Choosing a writer by a file's name."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from pcgc.errors import OutputError
from pcgc.layout import LasFrame
from pcgc.runtime.atomic import PathLike, atomic_write, cannot_write

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from pcgc.arrays import Floats

WRITE_SUFFIXES = (".ply", ".pcd", ".las", ".laz", ".xyz", ".npy")

_TEXT_SUFFIXES = (".ply", ".pcd", ".xyz")


def check_writable_format(path: PathLike, *, ascii: bool = False) -> None:
    """Raise `OutputError` unless the extension names a format that can be written, as text if `ascii`."""
    suffix = Path(path).suffix.lower()
    if suffix not in WRITE_SUFFIXES:
        raise cannot_write(path, f"its extension is not one of {', '.join(WRITE_SUFFIXES)}")
    if ascii and suffix not in _TEXT_SUFFIXES:
        raise cannot_write(path, f"{suffix} has no ASCII form; only {', '.join(_TEXT_SUFFIXES)} do")


def write(
    path: PathLike,
    points: ArrayLike,
    *,
    ascii: bool = False,
    force: bool = False,
    las: LasFrame | None = None,
    tolerance: float = 0.0,
) -> None:
    """Write (N, 3) points atomically, in the format that the extension names.

    No coordinate moves by more than `tolerance`, except that LAS and LAZ round to the grid of `las` if it is given.
    """
    check_writable_format(path, ascii=ascii)
    with atomic_write(path, force=force) as file:
        try:
            _write(file, Path(path).suffix.lower(), _as_points(points), ascii, las, tolerance)
        except OutputError as error:
            raise cannot_write(path, str(error)) from None


def _as_points(points: ArrayLike) -> Floats:
    import numpy as np

    array = np.asarray(points, dtype=np.float64)
    if array.ndim != 2 or array.shape[1] != 3:
        raise OutputError(f"the points have shape {array.shape}, not (N, 3)")
    if not np.isfinite(array).all():
        raise OutputError("some coordinates are NaN or infinite")
    return array


def _write(file: BinaryIO, suffix: str, points: Floats, as_text: bool, las: LasFrame | None, tolerance: float) -> None:
    # Each module is imported on first use, so that a format costs only its own library.
    match suffix:
        case ".ply":
            from pcgc.io import ply

            ply.write(file, points, tolerance, as_text=as_text)
        case ".pcd":
            from pcgc.io import pcd

            pcd.write(file, points, tolerance, as_text=as_text)
        case ".las" | ".laz":
            from pcgc.io import las_write

            las_write.write(file, points, tolerance, las, compress=suffix == ".laz")
        case ".xyz":
            from pcgc.io import xyz

            xyz.write(file, points, tolerance)
        case ".npy":
            from pcgc.io import npy

            npy.write(file, points)
