"""Lossy normals, from a frame's records and back into them."""

import math

import numpy as np

from pcgc.arrays import Bools, Floats, Ints, Records
from pcgc.codec.normals import octahedron
from pcgc.codec.normals.tolerance import are_unit, normals_of
from pcgc.codec.normals.vectors import added, dot, unit
from pcgc.errors import InputError
from pcgc.kernels import export
from pcgc.kernels.arrays import Array1, Array2
from pcgc.runtime.threads import Workers
from pcgc.stream.header import RoundedNormals


def round_in_records(left: Records, decoded: Records, normals: RoundedNormals) -> float:
    """Both start with the true normals. Gives the worst angle."""
    true = normals_of(left, normals.names)
    if (true[:, 2] == octahedron.MARK).any():
        raise InputError(f"a normal's z is {octahedron.MARK:g}, which marks rounded ones; leave out --normal-quality")
    is_unit = are_unit(true)
    rounded = np.where(is_unit[:, None], true, 1.0)
    octahedron.round_normals(rounded, normals.steps)
    for records in (left, decoded):
        _assign(records, normals, is_unit, rounded)
    octahedron.restore_normals(decoded, normals)
    return _worst_angle(true, normals_of(decoded, normals.names), is_unit)


def split_from_records(
    left: Records, decoded: Records, normals: RoundedNormals, voxels: Ints, tolerance: float, workers: Workers
) -> tuple[bytes, float]:
    """Both start with the true normals. Gives the section, and the worst angle."""
    from pcgc.codec.normals.section import encode_normals

    true = normals_of(left, normals.names)
    is_unit = are_unit(true)
    true[~is_unit] = 0
    section, coded = encode_normals(true, voxels, tolerance, workers)
    _assign(left, normals, is_unit, np.zeros((1, 3)))
    _assign(decoded, normals, is_unit, coded)
    return section, _worst_angle(true, normals_of(decoded, normals.names), is_unit)


def merge_into_records(
    records: Records, normals: RoundedNormals, voxels: Ints, section: bytes, workers: Workers
) -> None:
    from pcgc.codec.normals.section import decode_normals

    coded = decode_normals(section, voxels, workers)
    is_unit = are_unit(coded)
    _assign(records, normals, is_unit, coded)


def _assign(records: Records, normals: RoundedNormals, chosen: Bools, values: Floats) -> None:
    for name, column in zip(normals.names, values.T, strict=True):
        np.copyto(records[name], column, where=chosen)


def _worst_angle(true: Floats, decoded: Floats, chosen: Bools) -> float:
    squares = np.zeros(len(true))
    _find_squared_chords(true, decoded, chosen, squares)
    return math.degrees(2 * math.asin(math.sqrt(squares.max(initial=0)) / 2))


@export
def _find_squared_chords(
    a: Array2[np.float64], b: Array2[np.float64], chosen: Array1[np.bool_], squares: Array1[np.float64]
) -> None:
    for row in range(len(a)):
        if chosen[row]:
            chord = added(unit((a[row, 0], a[row, 1], a[row, 2])), unit((b[row, 0], b[row, 1], b[row, 2])), -1.0)
            squares[row] = dot(chord, chord)
