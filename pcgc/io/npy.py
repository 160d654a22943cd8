"""numpy's `.npy`, never with pickle."""

import math
from tokenize import TokenError
from typing import Any, BinaryIO

import numpy as np

from pcgc.arrays import Floats
from pcgc.cloud import Cloud
from pcgc.errors import InputError
from pcgc.io.claims import check_only_padding_left, check_point_count, map_records
from pcgc.io.fields import cloud_from_columns, cloud_from_records, extra_names
from pcgc.io.precision import chunks

_npy_format: Any = np.lib.format  # untyped in numpy 1.26
_USUAL_COLUMNS = 9  # position, colour and normal


def read(file: BinaryIO) -> Cloud:
    """Read an (N, 3 or more) array, an (H, W, 3) image of points, or records with fields x, y and z."""
    try:
        first_version = _npy_format.read_magic(file) == (1, 0)
        read_header = _npy_format.read_array_header_1_0 if first_version else _npy_format.read_array_header_2_0
        shape, fortran_order, dtype = read_header(file)
    except (ValueError, SyntaxError, TypeError, TokenError) as error:
        raise InputError(f"it is not a valid .npy file: {error}") from None
    if dtype.hasobject:
        raise InputError("it holds pickled Python objects, which are never loaded; save an (N, 3) array of numbers")
    if not dtype.names:
        _check_shape(shape)
    check_point_count(math.prod(shape if dtype.names else shape[:-1]))
    array = map_records(file, dtype, math.prod(shape), "values").reshape(shape, order="F" if fortran_order else "C")
    check_only_padding_left(file)
    if dtype.names:
        return cloud_from_records(array.reshape(-1), extra_names(dtype.names))
    return cloud_from_columns([array[..., axis].reshape(-1) for axis in range(3)], ("other columns",) * (shape[-1] > 3))


def write(file: BinaryIO, points: Floats) -> None:
    """Write an (N, 3) float64 array."""
    # numpy.save asks the file for its position, which a pipe does not have.
    _npy_format.write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": points.shape})
    file.writelines(chunk.astype("<f8").tobytes() for chunk in chunks(points))


def _check_shape(shape: tuple[int, ...]) -> None:
    is_table = len(shape) == 2 and shape[1] >= 3
    if min(shape, default=0) < 0 or not (is_table or (len(shape) == 3 and shape[2] == 3)):
        raise InputError(f"its array has shape {shape}; save one of shape (N, 3), with a row for each point")
    if is_table and shape[0] >= 3 and shape[1] > max(shape[0], _USUAL_COLUMNS):
        raise InputError(f"its array of shape {shape} seems to have a column for each point; save its transpose")
