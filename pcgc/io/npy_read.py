"""Reading numpy's `.npy`, never with pickle. The envelope is its header, and any padding at its end."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, BinaryIO

import numpy as np

from pcgc.arrays import Records
from pcgc.cloud import Cloud, Source, dtype_of
from pcgc.io.arrays import check_table, cloud_from_array, recoded_text
from pcgc.io.claims import check_bytes_left, check_point_count, padding_from
from pcgc.io.names import AXES, unnamed
from pcgc.io.npy_header import read_header
from pcgc.io.records import StoredRecords, checked, layout_of
from pcgc.io.unnamed import SAMPLE_ROWS, check_axes_come_first, names_by_values
from pcgc.layout import Envelope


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


def _member_types(dtype: np.dtype[Any]) -> list[np.dtype[Any]]:
    return [dtype[name] for name in dtype.names] if dtype.names else [dtype]
