"""Choosing a writer by a file's name."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, nullcontext
from importlib import import_module
from numbers import Real
from typing import TYPE_CHECKING, BinaryIO

from pcgc.errors import OptionError, OutputError
from pcgc.io.suffixes import (
    COPC_SUFFIX,
    GZIP,
    SWEEP_SUFFIXES,
    TABLE_SUFFIXES,
    WRITE_SUFFIXES,
    is_gzipped,
    name_of,
    suffix_of,
)
from pcgc.layout import LasFrame
from pcgc.runtime.atomic import PathLike, atomic_write, cannot_write

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from pcgc.cloud import Source

_TEXT_SUFFIXES = (".ply", ".pcd", *TABLE_SUFFIXES)


def check_writable_format(path: PathLike, *, ascii: bool = False, suffix: str | None = None) -> str:
    """Return the format that `suffix` or else the path names, if it can be written, as text if `ascii`."""
    name = name_of(path)
    found = suffix_of(name if suffix is None else suffix)
    if found is None or found not in WRITE_SUFFIXES:
        raise cannot_write(name, f"its extension is not one of {', '.join(WRITE_SUFFIXES)}")
    if name.lower().removesuffix(GZIP).endswith(COPC_SUFFIX):
        raise cannot_write(name, "only a COPC file's own bytes are COPC, and these would be plain LAZ; name it .laz")
    if ascii and found not in _TEXT_SUFFIXES:
        raise cannot_write(name, f"{found} has no ASCII form; only {', '.join(_TEXT_SUFFIXES)} do")
    return found


def write(
    path: PathLike,
    points: ArrayLike | Source,
    *,
    ascii: bool = False,
    force: bool = False,
    las: LasFrame | None = None,
    tolerance: float = 0.0,
    suffix: str | None = None,
) -> tuple[str, ...]:
    """Write a cloud, or (N, 3) points, atomically. Return the names of what the format could not hold.

    Bare points move by at most `tolerance`, except that LAS and LAZ round to the grid of `las` if it is given.
    """
    from pcgc.io.sources import source_of

    _check_options(ascii, force, las, tolerance)
    name, found = name_of(path), check_writable_format(path, ascii=ascii, suffix=suffix)
    with output_file(name, force=force, suffix=suffix) as file:
        try:
            return _write(file, source_of(points, found, las, float(tolerance)), found, ascii, float(tolerance))
        except OutputError as error:
            raise cannot_write(name, str(error)) from None


@contextmanager
def output_file(path: PathLike, *, force: bool, suffix: str | None = None) -> Iterator[BinaryIO]:
    """It gets its name only if the block succeeds, and is gzipped if the name or `suffix` asks for that."""
    zipped = is_gzipped(path) or is_gzipped(suffix or "")
    with atomic_write(path, force=force) as target, _zipping(target) if zipped else nullcontext(target) as file:
        yield file


def _check_options(ascii: object, force: object, las: object, tolerance: object) -> None:
    for name, flag in (("ascii", ascii), ("force", force)):
        if not isinstance(flag, Hashable) or flag not in (True, False):
            raise OptionError(f"{name} must be True or False, not {flag!r}")
    if las is not None and not isinstance(las, LasFrame):
        raise OptionError(f"las must be a LasFrame, not {type(las).__name__}")
    if not isinstance(tolerance, Real) or not 0 <= float(tolerance) < math.inf:
        raise OptionError(f"tolerance must be a number, zero or more, not {tolerance!r}")


def _write(file: BinaryIO, source: Source, suffix: str, as_text: bool, tolerance: float) -> tuple[str, ...]:
    if suffix in (*TABLE_SUFFIXES, ".npy") or source.layout.suffix not in TABLE_SUFFIXES:
        return _write_fields(file, source, suffix, as_text, tolerance)
    source, rounded = import_module("pcgc.io.numerals").with_numbers(source)
    lost = _write_fields(file, source, suffix, as_text, tolerance)
    return tuple(dict.fromkeys([*lost, *(f"precision of {name}" for name in rounded if name not in lost)]))


def _write_fields(file: BinaryIO, source: Source, suffix: str, as_text: bool, tolerance: float) -> tuple[str, ...]:
    # Each module is imported on first use, so that a format costs only its own library.
    if suffix in (".las", ".laz"):
        return import_module("pcgc.io.las.write").write(file, source, tolerance, compress=suffix == ".laz")
    if suffix in SWEEP_SUFFIXES:
        return import_module("pcgc.io.sweep").write(file, source, suffix, tolerance)
    if suffix in TABLE_SUFFIXES:
        return import_module("pcgc.io.table.write").write(file, source, suffix)
    if suffix == ".npy":
        return import_module("pcgc.io.npy.write").write(file, source)
    return import_module(f"pcgc.io{suffix}.write").write(file, source, as_text=as_text)


@contextmanager
def _zipping(target: BinaryIO) -> Iterator[BinaryIO]:
    """Through a temporary file, since writers seek. With no name and no time, so that the bytes repeat."""
    import gzip
    import shutil
    import tempfile

    with tempfile.TemporaryFile() as file:
        yield file
        file.seek(0)
        with gzip.GzipFile("", "wb", 6, target, mtime=0) as packed:
            shutil.copyfileobj(file, packed)
