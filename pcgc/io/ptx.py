"""Leica's PTX: scans of columns × rows points, each under its scanner's pose."""

from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import numpy as np

from pcgc.arrays import Floats
from pcgc.cloud import Cloud
from pcgc.errors import InputError
from pcgc.io.claims import check_point_count
from pcgc.io.names import AXES, CHANNELS, NORMALS
from pcgc.io.precision import EXACT_DIGITS, short_decimals
from pcgc.io.records import cloud_of
from pcgc.io.text.rows import Lines, RowParser, as_count
from pcgc.io.text.types import in_narrowest_type
from pcgc.layout import Envelope

_NAMES = (*AXES, "intensity", *CHANNELS, *NORMALS)
_WIDTHS = (3, 4, 7, 10)
_LEAST_DECIMALS = 7  # of a rotated point. A matrix is printed with six, so further digits are noise.


class Scan(NamedTuple):
    rows: Floats  # in the scanner's frame
    pose: Floats
    down: int  # the points in a column of its grid


def read(file: BinaryIO) -> Cloud:
    """The points of every scan, moved by its pose. One scan alone is organised, a column of its grid to a row."""
    if not (found := list(scans(file))):
        raise InputError("it holds no points")
    fields = dict(zip(_NAMES, np.concatenate([_posed(each.rows, each.pose) for each in found]).T, strict=False))
    fields |= {name: in_narrowest_type(fields[name]) for name in CHANNELS if name in fields}
    return cloud_of(fields, Envelope(holds=("scanner's poses",)), found[0].down if len(found) == 1 else 0)


def scans(file: BinaryIO) -> Iterator[Scan]:
    """Those that have points."""
    count = width = 0
    with Lines(file) as lines:
        while first_line := lines.next_row():
            across, down = as_count(first_line), as_count(lines.next_row())
            if across is None or down is None:
                raise InputError(f"line {lines.taken}: a scan must begin with its numbers of columns and of rows")
            count += across * down
            check_point_count(count)
            RowParser(3).read(lines, 4)  # the scanner's position and axes, which the matrix repeats
            pose = RowParser(4).read(lines, 4)
            if across * down:
                width = width or lines.next_width()
                yield Scan(RowParser(width if width in _WIDTHS else 4).read(lines, across * down), pose, down)


def _posed(rows: Floats, pose: Floats) -> Floats:
    """The matrix multiplies row vectors, so its last row is the shift."""
    if not np.isfinite(pose).all() or pose[:3, 3].any():
        raise InputError("a scan's matrix is not a rotation above a shift")
    local = rows[:, :3].copy()
    with np.errstate(all="ignore"):
        # Term by term, since BLAS rounds differently from one machine to the next.
        rows[:, :3] = sum(local[:, [axis]] * pose[axis, :3] for axis in range(3)) + pose[3, :3]
        if rows.shape[1] == len(_NAMES):
            normals = np.asarray(sum(rows[:, [axis - 3]] * pose[axis, :3] for axis in range(3)))
            rows[:, -3:] = _without_noise(normals, rows[:, -3:])
        # A shift alone leaves decimals decimals, but for the sum's rounding.
        is_shift = np.isin(pose[:3, :3], (-1, 0, 1)).all() and np.isfinite(local).all()
        if is_shift and (decimals := short_decimals(np.vstack([local, pose[3, :3]]))) is not None:
            rows[:, :3] = rows[:, :3].round(decimals)
        else:
            rows[:, :3] = _without_noise(rows[:, :3], local)
    rows[~local.any(axis=1), :3] = np.nan  # a beam with no return
    return rows


def _without_noise(moved: Floats, local: Floats) -> Floats:
    """With one decimal more than the file's, which is enough to find those again. More would only cost bytes."""
    if (decimals := short_decimals(local[np.isfinite(local)])) is None:
        return moved
    decimals = max(decimals + 1, _LEAST_DECIMALS)
    return np.where(abs(moved) < 10.0 ** (EXACT_DIGITS - decimals), moved.round(decimals), moved)
