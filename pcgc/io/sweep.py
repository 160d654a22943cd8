"""Bare rows of float32: KITTI's `.bin`, nuScenes' `.pcd.bin`, and any others whose columns the user names."""

from collections.abc import Sequence
from dataclasses import replace
from typing import BinaryIO

import numpy as np

from pcgc.arrays import Floats, Records
from pcgc.cloud import Source
from pcgc.errors import InputError, OutputError
from pcgc.io.claims import file_size
from pcgc.io.columns import Column, single_values
from pcgc.io.export import Export
from pcgc.io.names import AXES
from pcgc.io.precision import along_axes
from pcgc.io.records import StoredRecords, checked, layout_of, write_records
from pcgc.layout import Envelope, Field
from pcgc.passes import is_missing
from pcgc.roles import RING_NAMES

_COLUMNS = {".bin": (*AXES, "intensity"), ".pcd.bin": (*AXES, "intensity", "ring")}
_FIX = (
    "a .bin file has 4 floats a point (KITTI) and a .pcd.bin file has 5 (nuScenes); "
    "name the columns of any other, as in --columns x,y,z,red,green,blue"
)
_LARGEST_ROUNDING = 0.001  # of a position: a millimetre, in the metres that sweeps have
_SAMPLE_ROWS = 4096
_AZIMUTH_STEP = 0.15  # radians between two returns of a spinning sensor, with its lasers' own offsets
_STRAY_SHARE = 0.05  # of the values, which may be wrong in a real sweep
_DISTINCT_RANKS = 0.1  # columns whose mean ranks differ by this share hold different quantities


def read(file: BinaryIO, columns: Sequence[str] | None, suffix: str) -> Source:
    names = columns or _COLUMNS[suffix]
    count, remainder = divmod(file_size(file), 4 * len(names))
    if remainder:
        fix = f"--columns names {len(names)} floats" if columns else _FIX
        raise InputError(
            f"it is truncated or has other columns: its size is no multiple of {4 * len(names)} bytes; {fix}"
        )
    envelope = Envelope(",".join(columns or ()).encode(errors="replace"))
    source = StoredRecords(layout_of([Field(name, "<f4") for name in names], count, envelope), file, 0)
    if not columns and (doubt := _doubt(next(source.chunks(_SAMPLE_ROWS)).view("<f4").reshape(-1, len(names)))):
        raise InputError(f"{doubt}; {_FIX}")
    return checked(source)


def write(file: BinaryIO, source: Source, suffix: str, tolerance: float) -> tuple[str, ...]:
    """In the usual columns, with zeros for any that the cloud lacks, unless the user named others for it."""
    layout = source.layout
    names = [field.name for field in layout.fields]
    was_named = layout.envelope.head == ",".join(names).encode(errors="replace") or not set(names) <= set(
        _COLUMNS[suffix]
    )
    with Export(source, suffix) as export:
        if export.is_own and was_named:
            columns = [each for each in single_values(export.all_stored()) if each.field.type[1] != "S"]
        else:
            zeros = [Column(Field("", "<f4"), lambda records: np.zeros(len(records), "<f4"), ())]
            columns = export.axes() + (export.intensity() or zeros) + (export.first_of(RING_NAMES) or zeros)
            columns = columns[: len(_COLUMNS[suffix])]
        columns = [_single(export, each, tolerance) for each in columns]
        write_records(file, export.source(columns))
        return export.lost(named=False)


def _single(export: Export, column: Column, tolerance: float) -> Column:
    """As float32, which is refused for map coordinates and degrees, since they would lose decimetres."""
    layout = export.layout
    limits = zip(layout.axes, along_axes(max(tolerance, _LARGEST_ROUNDING), layout), strict=True)
    limit = next((limit for axis, limit in limits if column.origins == (axis,)), None)
    if limit is None or column.field.type == "<f4":
        return export.narrowed(column, "<f4")

    def values(records: Records) -> Floats:
        with np.errstate(all="ignore"):
            exact = column.values(records).astype(np.float64)
            moved = (abs(exact.astype(np.float32) - exact) > limit) & ~is_missing(exact)
        if moved.any():
            raise OutputError(f"32-bit floats cannot hold the coordinate {exact[moved][0]}; write .ply or .npy instead")
        return exact

    return export.narrowed(replace(column, values=values), "<f4", tolerance)


def _doubt(rows: Floats) -> str | None:
    """Why these may not be the file's rows. No header gives their length, and a wrong one mixes the columns."""
    with np.errstate(invalid="ignore"):
        rows = np.nan_to_num(rows, nan=0, posinf=0, neginf=0)
    sizes = abs(rows[:, :3])
    # Doubles and halves read as float32 are often huge, and integers are tiny.
    if np.mean((sizes > 1e7) | ((sizes > 0) & (sizes < 1e-30))) > _STRAY_SHARE / 3:
        return "its values are too large or too small for positions, so they may not be float32"
    if np.mean(rows[:, 3] < 0) > _STRAY_SHARE:
        return "its fourth column is often negative, so it is no intensity"
    if len(rows) <= 16:
        return None
    if rows[:, 3].max() > 1 and np.ptp(_ranks(rows).mean(axis=0)) < _DISTINCT_RANKS:
        return "its fourth column is like the coordinates, so it is no intensity"
    if not _turns(rows) and (_has_period(rows[:, 0]) or _has_period(rows[:, 1])):
        return f"its values do not repeat in rows of {rows.shape[1]}"
    return None


def _turns(rows: Floats) -> bool:
    """Whether each point is in nearly the direction of the last. Lasers that are stored in turn give a period too."""
    directions = rows[:, 0].astype(np.float64) + 1j * rows[:, 1]
    products = directions[1:] * directions[:-1].conj()
    steps = abs(np.angle(products[products != 0]))  # a beam with no return may be all zeros
    return len(steps) > len(rows) / 4 and bool(np.mean(steps < _AZIMUTH_STEP) > 0.9)


def _has_period(values: Floats) -> bool:
    """If the true row has, say, 6 values and we take 4, then only every third row starts with x."""
    ranks = _ranks(values)
    for trait in (ranks, 2 * abs(ranks - 0.5)):  # quantities differ in level, or else in spread
        for period in (2, 3, 5, 7):
            turns = len(trait) // period
            means = trait[: turns * period].reshape(turns, period).mean(axis=0)
            if np.ptp(means) > _DISTINCT_RANKS + 2 / np.sqrt(turns):  # five standard deviations of chance
                return True
    return False


def _ranks(values: Floats) -> Floats:
    """From 0 to 1, and the same for equal values."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return ((np.cumsum(counts) - counts / 2) / values.size)[places].reshape(values.shape)
