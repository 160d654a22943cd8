"""From a file's named values to records with a layout, and records in and out of a binary file."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, BinaryIO, TypeVar

import numpy as np
from numpy.typing import NDArray

from pcgc.arrays import Records
from pcgc.cloud import Cloud, Source, all_chunks, bytes_of, check_integers_are_exact, dtype_of, points_of
from pcgc.errors import InputError
from pcgc.io.claims import check_bytes_left, check_point_count
from pcgc.io.names import axes_among, height_unit, say_degrees
from pcgc.layout import Envelope, Field, Layout


@dataclass(frozen=True)
class StoredRecords:
    """Records that lie one after another in a file, from the byte `start`."""

    layout: Layout
    file: BinaryIO
    start: int
    _seeking: threading.Lock = field(default_factory=threading.Lock)

    def __post_init__(self) -> None:
        self.file.seek(self.start)
        check_bytes_left(self.file, self.end - self.start, f"{self.layout.count:,} points")

    @property
    def end(self) -> int:
        return self.start + self.layout.count * self.layout.record_size

    def chunks(self, rows: int) -> Iterator[Records]:
        dtype = dtype_of(self.layout.fields)
        for first in range(0, self.layout.count, rows):
            yield self.values(self.start + first * dtype.itemsize, dtype, min(rows, self.layout.count - first))

    def values(self, start: int, dtype: np.dtype[Any], count: int) -> NDArray[Any]:
        content = np.empty(count * dtype.itemsize, np.uint8)
        with self._seeking:
            self.file.seek(start)
            size = self.file.readinto(content)  # type: ignore[attr-defined]
        if size < len(content):
            raise InputError("it became shorter while it was being read")
        return content.view(dtype)


Checked = TypeVar("Checked", bound=Cloud | StoredRecords)


def layout_of(fields: Sequence[Field], count: int, envelope: Envelope | None = None, width: int = 0) -> Layout:
    """With the axes that the fields' names give."""
    check_point_count(count)
    axes = axes_among([each.name for each in fields])
    layout = Layout(tuple(fields), axes, count, width if width < count else 0, envelope=envelope or Envelope())
    for each in map(layout.field, axes):
        if each.type[1] not in "iuf" or each.count != 1:
            raise InputError(f"its coordinates must be single real numbers, and {each.name} is not")
    return layout


def checked(source: Checked) -> Checked:
    """Refuse coordinates that float64 would change, and mark a cloud whose axes are degrees by name and by value."""
    layout = source.layout
    if wide := [axis for axis in layout.axes if layout.field(axis).type[1:] in ("i8", "u8")]:
        for chunk in all_chunks(source):
            for axis in wide:
                check_integers_are_exact(chunk[axis])
    if not say_degrees(layout.axes):
        return source
    for chunk in all_chunks(source):
        longitudes, latitudes, _ = points_of(chunk, layout)[0].T
        if ((longitudes < -180) | (longitudes > 360) | (abs(latitudes) > 90)).any():
            return source
    return replace(source, layout=replace(layout, geographic=True, height_unit=height_unit(layout.axes[2])))


def cloud_of(columns: Mapping[str, NDArray[Any]], envelope: Envelope | None = None, width: int = 0) -> Cloud:
    """From an (N,) or (N, count) array for each field."""
    fields = [Field(name, each.dtype.str, each.shape[1] if each.ndim > 1 else 1) for name, each in columns.items()]
    layout = layout_of(fields, len(next(iter(columns.values()), ())), envelope, width)
    records = np.empty(layout.count, dtype_of(fields))
    for name, values in columns.items():
        records[name] = values.reshape(records[name].shape)
    return checked(Cloud(records, layout))


def write_records(file: BinaryIO, source: Source) -> None:
    for chunk in all_chunks(source):
        file.write(bytes_of(chunk).data)
