"""The header of a `.npy` file."""

import ast
import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from tokenize import TokenError
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from pcgc.errors import InputError
from pcgc.io.arrays import record_fields
from pcgc.io.claims import MAX_HEADER_BYTES
from pcgc.layout import Field

_npy_format: Any = np.lib.format  # untyped in numpy 1.26


@dataclass(frozen=True)
class Header:
    shape: tuple[int, ...]
    fortran_order: bool
    dtype: np.dtype[Any]

    @property
    def size(self) -> int:
        """Of the data, in bytes."""
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def rows_shape(self) -> tuple[int, ...]:
        return self.shape if self.dtype.names else self.shape[:-1]

    def array(self, content: bytes) -> NDArray[Any]:
        return np.frombuffer(content, self.dtype).reshape(self.shape, order="F" if self.fortran_order else "C")

    def fields(self, names: Sequence[str] | None) -> list[Field]:
        return (
            record_fields(self.dtype, names)
            if self.dtype.names
            else [Field(name, self.dtype.str) for name in names or ()]
        )


def read_header(file: BinaryIO) -> Header:
    """Leaves the file at the first byte of data."""
    try:
        with warnings.catch_warnings(action="ignore"):  # of headers from Python 2
            version = _npy_format.read_magic(file)
            start = file.tell()
            reader = _npy_format.read_array_header_1_0 if version == (1, 0) else _npy_format.read_array_header_2_0
            header = Header(*reader(file, MAX_HEADER_BYTES))
        if version == (3, 0):  # as version 2, but in UTF-8, and numpy has no public reader for it
            size = file.tell() - file.seek(start + 4)
            header = replace(
                header, dtype=_npy_format.descr_to_dtype(ast.literal_eval(file.read(size).decode())["descr"])
            )
    except (ValueError, SyntaxError, TypeError, IndexError, OverflowError, RecursionError, TokenError) as error:
        raise InputError(f"it is not a valid .npy file: {str(error)[:200]}") from None
    if header.dtype.hasobject:
        raise InputError("it holds pickled Python objects, which are never loaded; save an (N, 3) array of numbers")
    room = math.prod(max(side, 1) for side in header.shape) * header.dtype.itemsize
    if min(header.shape, default=0) < 0 or header.dtype.shape or not 0 < room < 2**62 or len(header.shape) > 32:
        raise InputError(f"it is not a valid .npy file: it claims the shape {header.shape} of {header.dtype}")
    return header


def write_header(file: BinaryIO, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
    """As numpy writes it, but with any name in escapes, so that no version needs UTF-8."""
    text = ascii({"descr": _npy_format.dtype_to_descr(dtype), "fortran_order": False, "shape": shape})[:-1] + ", }"
    version, length_size = (1, 2) if len(text) < 2**16 - 128 else (2, 4)
    magic = _npy_format.magic(version, 0)
    text += " " * (-(len(magic) + length_size + len(text) + 1) % _npy_format.ARRAY_ALIGN) + "\n"
    file.write(magic + len(text).to_bytes(length_size, "little") + text.encode())
