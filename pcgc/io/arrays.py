"""From numpy arrays and nested lists to clouds."""

import math
import sys
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pcgc.arrays import Bools, Ints, Records
from pcgc.cloud import EXACT_INTEGERS, Cloud, bytes_of, check_integers_are_exact, dtype_of, inexact_integer
from pcgc.errors import InputError
from pcgc.io.names import AXES, NAME_THE_COLUMNS, check_column_count, column_names, distinct, named_axes
from pcgc.io.records import checked, layout_of
from pcgc.io.unnamed import names_by_values
from pcgc.layout import Field
from pcgc.roles import PADDING_PREFIX

POSITION_NAMES = ("xyz", "points", "point", "positions", "position", "pos", "coords", "coord", "vertices", "pc")

_USUAL_COLUMNS = 9  # position, colour and normal
_LEAST_IMAGE_SIDE = 64


def cloud_from_array(array: ArrayLike, columns: Sequence[str] | str | None = None) -> Cloud:
    """From (N, 3 or more) numbers, an (H, W, 3) image of points, or records. Types are kept."""
    names, values = column_names(columns), _as_array(array)
    if values.dtype.names:
        return _from_records(values, names)
    if values.shape == (0,):
        values = values.reshape(0, len(names or AXES))
    check_table(values.shape, values.dtype, names)
    width = values.shape[1] if values.ndim == 3 else 0
    rows = _unmasked(_in_known_type(values)).reshape(-1, values.shape[-1])
    fields = [Field(name, rows.dtype.str) for name in names or names_by_values(rows)]
    return checked(Cloud(bytes_of(rows).view(dtype_of(fields)), layout_of(fields, len(rows), width=width)))


def check_table(shape: tuple[int, ...], dtype: np.dtype[Any], columns: Sequence[str] | None) -> None:
    """Refuse an array of plain values that does not have a row for each point."""
    if dtype.kind not in "iufO":
        raise InputError(f"its coordinates must be real numbers, not {'text' if dtype.kind in 'SU' else dtype.name}")
    if len(shape) not in (2, 3) or shape[-1] < 3 or min(shape) < 0:
        raise InputError(f"the array has shape {shape}, not (N, 3) with a row for each point")
    if columns:
        check_column_count(columns, shape[-1])
    elif len(shape) == 2 and 3 <= shape[0] <= _USUAL_COLUMNS < shape[1]:
        raise InputError(f"the array of shape {shape} seems to have a column for each point; use its transpose")
    elif _is_image(shape, dtype):
        raise InputError(f"the array of shape {shape} seems to be an image; if it holds points, {NAME_THE_COLUMNS}")


def record_fields(dtype: np.dtype[Any], columns: Sequence[str] | None) -> list[Field]:
    """Fields that cover every byte of a record, so that a view of it loses nothing."""
    members = sorted((_offset(dtype, name), place, name) for place, name in enumerate(dtype.names or ()))
    if columns:
        check_column_count(columns, len(members))
    names = columns or distinct(dtype.names or ())
    fields, end = [], 0
    for offset, place, name in members:
        if offset < end:
            raise InputError("the fields of its records overlap")
        fields.append(Field(f"{PADDING_PREFIX}{end}", "|u1", offset - end))
        base, count = dtype[name].base, math.prod(dtype[name].shape)
        if count == 3 and names[place].lower() in POSITION_NAMES and not set(AXES) & set(names):
            fields += [Field(axis, _field_type(base)) for axis in AXES]
            names = [*names, *AXES]
        else:
            fields.append(Field(names[place], _field_type(base), count))
        end = offset + dtype[name].itemsize
    fields.append(Field(f"{PADDING_PREFIX}{end}", "|u1", dtype.itemsize - end))
    return [field for field in fields if field.size]


def padded_dtype(fields: Sequence[Field]) -> np.dtype[Any]:
    """The reverse of `record_fields`: with gaps in the place of the fields that are padding."""
    whole = dtype_of(fields)
    return whole[[field.name for field in fields if not field.name.startswith(PADDING_PREFIX)]]


def recoded_text(records: Records, dtype: np.dtype[Any], *, to_utf8: bool) -> Records:
    """Records of `dtype` with their Unicode fields changed, in the same room, between numpy's UTF-32 and UTF-8."""
    names = [name for name in dtype.names or () if dtype[name].base.kind == "U" and dtype[name].itemsize]
    result = records.copy() if names else records
    for name in names:
        text = bytes_of(result).view(dtype)[name]
        encoded = text.view(f"S{text.itemsize}")
        if to_utf8:
            encoded[...] = np.char.encode(text, "utf-8", "replace")
        else:
            text[...] = np.char.decode(encoded, "utf-8", "replace")
    return result


def _offset(dtype: np.dtype[Any], name: str) -> int:
    assert dtype.fields
    return dtype.fields[name][1]


def _is_image(shape: tuple[int, ...], dtype: np.dtype[Any]) -> bool:
    if len(shape) == 3:
        return shape[2] > _USUAL_COLUMNS or dtype == np.uint8
    return shape[1] >= _LEAST_IMAGE_SIDE or shape[1] > max(shape[0], 2 * _USUAL_COLUMNS)


def _has_mask(array: object) -> TypeGuard[NDArray[Any]]:
    """numpy.ma is slow to import, and whoever has made such an array has imported it."""
    return "numpy.ma" in sys.modules and isinstance(array, np.ma.MaskedArray)


def _as_array(array: ArrayLike) -> NDArray[Any]:
    try:
        if hasattr(array, "to_records") and len(named_axes(list(map(str, getattr(array, "columns", ()))))) == 3:
            return array.to_records(index=False)  # a data frame, whose columns may be in any order
        if isinstance(array, list | tuple) and any(map(_has_mask, array)):
            return np.ma.stack(array)
        values = array if _has_mask(array) else np.asarray(array)
        if isinstance(array, list | tuple) and values.dtype.kind == "f" and (abs(values) >= EXACT_INTEGERS).any():
            return np.array(array, object)  # numpy has rounded any whole number among the floats
        return values
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"the points do not make an array of numbers: {str(error).splitlines()[0]}") from None


def _in_known_type(values: NDArray[Any]) -> NDArray[Any]:
    """Python's objects and numpy's long doubles as float64."""
    if values.dtype.kind != "O" and not (values.dtype.kind == "f" and values.itemsize > 8):
        return values
    given = np.ma.filled(values, np.nan)
    if not all(issubclass(kind, Real) for kind in set(map(type, given.flat))):
        raise InputError("its coordinates must be real numbers, and some are not")
    try:
        with np.errstate(over="ignore"):
            doubles = given.astype(np.float64)
    except OverflowError:
        raise InputError("a coordinate is too large for float64") from None
    for value in given[abs(doubles) >= EXACT_INTEGERS]:
        if (isinstance(value, Integral) or math.isfinite(value)) and float(value) != int(value):
            raise inexact_integer(int(value))
    return doubles


def _unmasked(values: NDArray[Any]) -> NDArray[Any]:
    """With NaN for a masked number, and nothing for masked text."""
    if not (_has_mask(values) and np.ma.is_masked(values)):
        return np.asarray(values)
    if values.dtype.kind in "iub":
        check_integers_are_exact(np.ma.compressed(values))
        values = values.astype(np.float64)
    return np.ma.filled(values, np.nan if values.dtype.kind == "f" else np.zeros((), values.dtype))


def _field_type(dtype: np.dtype[Any]) -> str:
    if dtype.kind in "mM":  # times are counts of their unit
        return dtype.str[0] + "i8"
    return dtype.str if dtype.kind in "iufb" and dtype.itemsize <= 8 else f"|S{dtype.itemsize}"


def _from_records(array: NDArray[Any], columns: Sequence[str] | None) -> Cloud:
    width = array.shape[1] if array.ndim == 2 else 0
    if not _is_as_stored(array):
        array = _packed(array.reshape(-1))
    fields = record_fields(array.dtype, columns)
    records = bytes_of(np.asarray(array)).view(dtype_of(fields))
    if len(left_out := _left_out(array)):
        records = records.copy()
        bytes_of(records).reshape(-1, records.itemsize)[:, left_out] = 0
    layout = layout_of(fields, len(records), width=width)
    return checked(Cloud(recoded_text(records, array.dtype, to_utf8=True), layout))


def _is_as_stored(array: NDArray[Any]) -> bool:
    """Whether its bytes can be a cloud's records."""
    members = [array.dtype[name] for name in array.dtype.names or ()]
    if _has_mask(array) or array.dtype.hasobject or any(each.base.char == "g" for each in members):
        return False
    return sum(each.itemsize for each in members) == np.count_nonzero(_in_fields(array.dtype))  # none overlap


def _packed(array: NDArray[Any]) -> NDArray[Any]:
    members = {name: _unmasked(_member(array[name])) for name in array.dtype.names or ()}
    packed = np.empty(len(array), [(name, each.dtype, each.shape[1:]) for name, each in members.items()])
    for name, each in members.items():
        packed[name] = each
    return packed


def _in_fields(dtype: np.dtype[Any]) -> Bools:
    """For each byte of a record, whether a field holds it."""
    held = np.zeros(dtype.itemsize, bool)
    for name in dtype.names or ():
        held[_offset(dtype, name) :][: dtype[name].itemsize] = True
    return held


def _left_out(array: NDArray[Any]) -> Ints:
    """The bytes of a view such as `records[["x", "y", "z"]]` that are no padding, but fields that it leaves out."""
    hidden, owner = np.zeros(array.itemsize, bool), array.base
    while isinstance(owner, np.ndarray):
        if owner.itemsize == array.itemsize and set(owner.dtype.names or ()) > set(array.dtype.names or ()):
            hidden |= _in_fields(owner.dtype)
        owner = owner.base
    return np.flatnonzero(hidden & ~_in_fields(array.dtype))


def _member(values: NDArray[Any]) -> NDArray[Any]:
    is_text = values.dtype.kind == "O" and any(isinstance(value, str | bytes) for value in values.flat)
    return values.astype(str) if is_text else _in_known_type(values)
