"""Lossy normals, from a frame's records and back into them."""

import numpy as np

from pcgc.arrays import Bools, Floats, Ints, Records
from pcgc.codec.normals import octahedron
from pcgc.codec.normals.tolerance import are_unit, normals_of, worst_angle
from pcgc.errors import InputError
from pcgc.runtime.threads import Workers
from pcgc.stream.header import RoundedNormals


def round_in_records(left: Records, decoded: Records, normals: RoundedNormals) -> float:
    """Both start with the true normals. Gives the worst angle."""
    true = normals_of(left, normals.names)
    if (true[:, 2] == octahedron.MARK).any():
        raise InputError(f"a normal's z is {octahedron.MARK:g}, which marks rounded ones; leave out --normal-quality")
    is_unit = are_unit(true)
    rounded = true[is_unit]
    octahedron.round_normals(rounded, normals.steps)
    for records in (left, decoded):
        _assign(records, normals, is_unit, rounded)
    octahedron.restore_normals(decoded, normals)
    return worst_angle(true[is_unit], normals_of(decoded, normals.names)[is_unit])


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
    _assign(decoded, normals, is_unit, coded[is_unit])
    return section, worst_angle(true[is_unit], normals_of(decoded, normals.names)[is_unit])


def merge_into_records(
    records: Records, normals: RoundedNormals, voxels: Ints, section: bytes, workers: Workers
) -> None:
    from pcgc.codec.normals.section import decode_normals

    coded = decode_normals(section, voxels, workers)
    is_unit = are_unit(coded)
    _assign(records, normals, is_unit, coded[is_unit])


def _assign(records: Records, normals: RoundedNormals, chosen: Bools, values: Floats) -> None:
    for name, column in zip(normals.names, values.T, strict=True):
        records[name][chosen] = column
