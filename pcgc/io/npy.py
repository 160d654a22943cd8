"""numpy's `.npy`, never with pickle. The envelope is its header, and any padding at its end."""

import ast
import io
import math
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from tokenize import TokenError
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from pcgc.arrays import Records
from pcgc.cloud import Cloud, Source, dtype_of
from pcgc.errors import InputError
from pcgc.io.arrays import check_table, cloud_from_array, record_fields, recoded_text
from pcgc.io.claims import MAX_HEADER_BYTES, check_bytes_left, check_point_count, padding_from
from pcgc.io.export import Column, Export, reading_envelope
from pcgc.io.names import AXES, CHANNELS, NORMALS, unnamed
from pcgc.io.records import StoredRecords, all_chunks, bytes_of, checked, layout_of, write_records
from pcgc.io.suffixes import SWEEP_SUFFIXES
from pcgc.io.unnamed import SAMPLE_ROWS, check_axes_come_first, names_by_values
from pcgc.layout import Envelope, Field, Fit, Layout

_npy_format: Any = np.lib.format  # untyped in numpy 1.26
_NAMES_BY_PLACE = {*AXES, *CHANNELS, *NORMALS, "intensity", "ring"}  # what columns without names are called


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


@dataclass(frozen=True)
class _StoredColumns(StoredRecords):
    """An (N, K) array in Fortran's order."""

    def chunks(self, rows: int) -> Iterator[Records]:
        layout, dtype = self.layout, np.dtype(self.layout.fields[0].type)
        for first in range(0, layout.count, rows):
            records = np.empty(min(rows, layout.count - first), dtype_of(layout.fields))
            for place, field in enumerate(layout.fields):
                records[field.name] = self.values(
                    self.start + (place * layout.count + first) * dtype.itemsize, dtype, len(records)
                )
            yield records


@dataclass(frozen=True)
class _StoredRecordArray(StoredRecords):
    dtype: np.dtype[Any] = np.dtype([])  # noqa: RUF009

    def chunks(self, rows: int) -> Iterator[Records]:
        return (recoded_text(chunk, self.dtype, to_utf8=True) for chunk in super().chunks(rows))


def read(file: BinaryIO, columns: Sequence[str] | None) -> Source:
    header = read_header(file)
    start, is_plain = file.tell(), not header.dtype.names
    if is_plain:
        check_table(header.shape, header.dtype, columns)
    count = math.prod(header.rows_shape)
    check_point_count(count)
    check_bytes_left(file, header.size, f"{count:,} points")
    tail = padding_from(file, start + header.size)
    file.seek(0)
    envelope = Envelope(file.read(start), tail)
    width = header.rows_shape[1] if len(header.rows_shape) == 2 else 0

    source: Cloud | StoredRecords
    has_long_doubles = any(each.base.char == "g" for each in _member_types(header.dtype))
    if has_long_doubles or not count or (header.fortran_order and len(header.rows_shape) > 1):
        source = cloud_from_array(header.array(file.read(header.size)), columns)
        source = replace(source, layout=replace(source.layout, envelope=envelope))
    elif is_plain:
        layout = layout_of(
            header.fields(columns or [*AXES, *map(unnamed, range(3, header.shape[-1]))]), count, envelope, width
        )
        source = (_StoredColumns if header.fortran_order else StoredRecords)(layout, file, start)
    else:
        source = _StoredRecordArray(
            layout_of(header.fields(columns), count, envelope, width), file, start, dtype=header.dtype
        )
    if is_plain and count and not columns and isinstance(source, StoredRecords):
        sample = next(source.chunks(SAMPLE_ROWS)).view(header.dtype).reshape(-1, header.shape[-1])
        names = names_by_values(sample)
        check_axes_come_first(sample, names)
        source = replace(source, layout=replace(source.layout, fields=tuple(header.fields(names))))
    return checked(source)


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
    if min(header.shape, default=0) < 0 or header.dtype.shape or not header.dtype.itemsize:
        raise InputError(f"it is not a valid .npy file: it claims the shape {header.shape} of {header.dtype}")
    return header


def write(file: BinaryIO, source: Source) -> tuple[str, ...]:
    layout, envelope = source.layout, source.layout.envelope
    with Export(source, ".npy") as export:
        with reading_envelope():
            old = read_header(io.BytesIO(envelope.head)) if export.is_own and envelope.head else None
            is_as_read = old is not None and envelope.fit == Fit.EXACT and _describes(old, layout)
        if old and is_as_read:
            file.write(envelope.head)
            _write_as_read(file, source, old)
            file.write(envelope.tail)
            return ()
        from_array = layout.suffix in ("", ".npy", ".npz")
        columns = export.all_stored() if export.is_own else _columns(export)
        is_plain = len(columns) == 3 or (not old.dtype.names if old else _needs_no_names(columns, layout))
        is_plain &= all(each.field.count == 1 and each.field.type[1] in "iuf" for each in columns)
        if is_plain and len(columns) == 3:
            columns = [each if export.is_own else each.typed("<f8") for each in export.axes()]
        if is_plain:
            type = np.result_type(*(each.field.type for each in columns)).str
            columns = [export.narrowed(each, type) if type[1] == "f" else each.typed(type) for each in columns]
        has_shape = bool(layout.width) and layout.count % layout.width == 0 and (from_array or not is_plain)
        shape = (layout.count // layout.width, layout.width) if has_shape else (layout.count,)
        source = export.source(columns)
        if is_plain:
            _write_header(file, (*shape, len(columns)), np.dtype(type))
        else:
            _write_header(file, shape, dtype_of(source.layout.fields))
        write_records(file, source)
        return export.lost(shape=has_shape)


def _member_types(dtype: np.dtype[Any]) -> list[np.dtype[Any]]:
    return [dtype[name] for name in dtype.names] if dtype.names else [dtype]


def _describes(header: Header, layout: Layout) -> bool:
    """Whether the header's array has these records, under any names."""
    if header.dtype.names:
        types = [(field.type, field.count) for field in header.fields(None)]
    else:
        types = [(header.dtype.str, 1)] * len(layout.fields) if header.shape[-1:] == (len(layout.fields),) else []
    return math.prod(header.rows_shape) == layout.count and types == [(each.type, each.count) for each in layout.fields]


def _write_as_read(file: BinaryIO, source: Source, header: Header) -> None:
    layout, start, done = source.layout, file.tell(), 0
    if header.fortran_order and len(header.rows_shape) > 1:
        records = recoded_text(Cloud.collect(source).records, header.dtype, to_utf8=False)
        file.write(bytes_of(bytes_of(records).view(header.dtype).reshape(header.shape).T).data)
        return
    for chunk in all_chunks(source):
        if header.dtype.names or not header.fortran_order:
            file.write(bytes_of(recoded_text(chunk, header.dtype, to_utf8=False)).data)
            continue
        for place, field in enumerate(layout.fields):
            file.seek(start + (place * layout.count + done) * field.size)
            file.write(bytes_of(chunk[field.name]).data)
        done += len(chunk)


def _columns(export: Export) -> list[Column]:
    packed = [] if export.layout.suffix != ".pcd" else export.colours()
    return export.with_rest(export.axes(export.layout.axes if export.layout.suffix == "" else AXES) + packed)


def _needs_no_names(columns: Sequence[Column], layout: Layout) -> bool:
    """Whether the fields are columns that had no names where they came from."""
    by_place = all(
        each.field.name in _NAMES_BY_PLACE or each.field.name == unnamed(at) for at, each in enumerate(columns)
    )
    is_uniform = len({each.field.type for each in columns}) == 1
    return by_place and (layout.suffix in (".npy", *SWEEP_SUFFIXES) or (is_uniform and layout.suffix in ("", ".npz")))


def _write_header(file: BinaryIO, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
    """As numpy writes it, but with any name in escapes, so that no version needs UTF-8."""
    text = ascii({"descr": _npy_format.dtype_to_descr(dtype), "fortran_order": False, "shape": shape})[:-1] + ", }"
    version, length_size = (1, 2) if len(text) < 2**16 - 128 else (2, 4)
    magic = _npy_format.magic(version, 0)
    text += " " * (-(len(magic) + length_size + len(text) + 1) % _npy_format.ARRAY_ALIGN) + "\n"
    file.write(magic + len(text).to_bytes(length_size, "little") + text.encode())
