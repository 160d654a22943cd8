"""Unit normals as two small whole numbers, on an octahedron whose lower half is folded outwards.

They take the place of x and y in the records, and MARK that of z. Any other normal stays as it is.
"""

import math

import numpy as np

from pcgc.arrays import Records
from pcgc.cloud import bytes_of, offset_of
from pcgc.kernels import export, inline
from pcgc.kernels.arrays import Array2
from pcgc.kernels.memory import Buffer, part, view
from pcgc.kernels.simd import bits_of, from_bits, single_from_bits, swapped_bytes
from pcgc.stream.header import RoundedNormals

MARK = 65536.0
Place = tuple[int, int, bool]  # of a float in a record: its offset, its size, and whether it is big-endian


@export
def round_normals(normals: Array2[np.float64], steps: int) -> None:
    """In place. None of them is zero."""
    for row in range(len(normals)):
        x, y, z = normals[row, 0], normals[row, 1], normals[row, 2]
        scale = steps / (abs(x) + abs(y) + abs(z))
        u, v = _folded(x * scale, y * scale, z, steps)
        normals[row, 0], normals[row, 1], normals[row, 2] = np.rint(u) + 0.0, np.rint(v) + 0.0, MARK


def restore_normals(records: Records, normals: RoundedNormals) -> None:
    u, v, mark = (
        (offset_of(records, name), records[name].itemsize, records[name].dtype.str[0] == ">") for name in normals.names
    )
    restore_records(bytes_of(records), records.itemsize, u, v, mark, normals.steps)


@export
def restore_records(
    records: Buffer[np.uint8], size: int, first: Place, second: Place, third: Place, steps: int
) -> None:
    """In place, in records of `size` bytes."""
    for start in range(0, len(records), size):
        record = part(records, start, size)
        u, v = _load(record, first), _load(record, second)
        if _load(record, third) == MARK and abs(u) <= steps and abs(v) <= steps:
            z = steps - abs(u) - abs(v)
            x, y = _folded(u, v, z, steps)
            length = np.sqrt(x * x + y * y + z * z)
            _store(record, first, x / length + 0.0)
            _store(record, second, y / length + 0.0)
            _store(record, third, z / length + 0.0)


def mark_as_in_format_3(records: Records, normals: RoundedNormals) -> None:
    """Format 2 rounds every normal, and its third field says which are zero."""
    u, v, is_zero = (np.nan_to_num(records[name]).clip(-normals.steps, normals.steps) for name in normals.names)
    for name, values in zip(normals.names, (u, v, MARK), strict=True):
        records[name] = np.where(is_zero, 0, values)


@inline
def _folded(u: float, v: float, z: float, steps: int) -> tuple[float, float]:
    """Its own inverse."""
    return (math.copysign(steps - abs(v), u), math.copysign(steps - abs(u), v)) if z < 0 else (u, v)


@inline
def _load(record: Buffer[np.uint8], place: Place) -> float:
    offset, size, is_big = place
    if size == 8:
        bits = view(part(record, offset, 8), np.int64)[0]
        return float(from_bits(swapped_bytes(bits) if is_big else bits))
    bits = view(part(record, offset, 4), np.int32)[0]
    return float(np.float64(single_from_bits(swapped_bytes(bits) >> 32 if is_big else bits)))


@inline
def _store(record: Buffer[np.uint8], place: Place, value: float) -> None:
    offset, size, is_big = place
    if size == 8:
        view(part(record, offset, 8), np.int64)[0] = swapped_bytes(bits_of(value)) if is_big else bits_of(value)
    else:
        bits = bits_of(np.float32(value))
        view(part(record, offset, 4), np.int32)[0] = swapped_bytes(bits) >> 32 if is_big else bits
