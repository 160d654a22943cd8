"""From a file's named fields to a `Cloud`."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcgc.arrays import Floats
from pcgc.cloud import Cloud
from pcgc.errors import InputError

AXES = ("x", "y", "z")
EXACT_INTEGERS = 2**53  # float64 holds every whole number up to here

_NORMALS = (("nx", "ny", "nz"), ("normal_x", "normal_y", "normal_z"), ("normalx", "normaly", "normalz"))
_COLOURS = ("red", "green", "blue", "alpha", "r", "g", "b", "rgb", "rgba")
_PLAIN_NAMES = {
    **{name: "normals" for names in _NORMALS for name in names},
    **{prefix + name: "colours" for name in _COLOURS for prefix in ("", "diffuse_")},
    "face": "faces",
    "tristrips": "faces",
    "edge": "edges",
}


def geometry_columns(names: Sequence[str]) -> list[int]:
    """Return the places of x, y and z among `names`, followed by those of the normal if it is there."""
    lowered = [name.lower() for name in names]
    for axis in AXES:
        if lowered.count(axis) != 1:
            raise InputError(f"it needs one field named {axis}, but its fields are: {', '.join(names) or 'none'}")
    normal = next((triple for triple in _NORMALS if set(triple) <= set(lowered)), ())
    return [lowered.index(name) for name in (*AXES, *normal)]


def extra_names(names: Iterable[str]) -> tuple[str, ...]:
    """Name in plain words, and once each, the fields that are not positions."""
    return tuple(dict.fromkeys(_PLAIN_NAMES.get(name.lower(), name) for name in names if name.lower() not in AXES))


def cloud_from_records(records: NDArray[Any], extras: tuple[str, ...]) -> Cloud:
    """Copy the geometry out of a structured array."""
    names = records.dtype.names or ()
    return cloud_from_columns([records[names[place]] for place in geometry_columns(names)], extras)


def cloud_from_columns(columns: Sequence[NDArray[Any]], extras: tuple[str, ...]) -> Cloud:
    """Copy x, y, z and optionally a normal's three columns, leaving out the rows that are no points."""
    finite = np.ones(len(columns[0]), dtype=bool)
    for column in columns:
        if column.dtype.kind not in "iuf" or column.ndim != 1:
            raise InputError(f"its coordinates must be single real numbers, not {column.dtype.name}")
    for column in columns[:3]:
        _check_integers_are_exact(column)
        finite &= np.isfinite(column)
    count = int(np.count_nonzero(finite))

    def gather(triple: Sequence[NDArray[Any]]) -> Floats:
        rows = np.empty((count, 3))
        with np.errstate(invalid="ignore"):  # a signalling NaN in a normal
            for axis, column in enumerate(triple):
                rows[:, axis] = column if count == len(column) else column[finite]
        return rows

    return Cloud.of_points(gather(columns[:3]))


def inexact_integer(value: int) -> InputError:
    """The refusal of a whole number that would change on its way into float64."""
    return InputError(f"the coordinate {value} is too large to keep exactly; subtract an offset from the cloud first")


def _check_integers_are_exact(column: NDArray[Any]) -> None:
    if column.dtype.kind == "f" or column.dtype.itemsize < 8:
        return
    for value in column[np.abs(column.astype(np.float64)) >= EXACT_INTEGERS].tolist():
        if float(value) != value:  # Python compares these exactly; numpy would round first
            raise inexact_integer(value)
