"""A cloud is a list of records with a layout. It is held whole, or comes a chunk at a time from a `Source`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from pcgc import roles
from pcgc.arrays import Bools, Floats, Records
from pcgc.errors import InputError
from pcgc.layout import Field, LasFrame, Layout

CHUNK_BYTES = 1 << 24
EXACT_INTEGERS = 2**53  # float64 holds every whole number up to here
# Rasters mark a missing value with the largest float32 or float64, printed to two digits or more.
_NO_DATA_SINGLE, _NO_DATA_DOUBLE = (3.4e38, 3.403e38), 1.79e308


class Source(Protocol):
    @property
    def layout(self) -> Layout: ...

    def chunks(self, rows: int) -> Iterator[Records]:
        """The records from the first, in arrays of `rows` but for the last. Each call starts again."""


@dataclass(frozen=True, eq=False)
class Cloud:
    """Every row of a file, in its order, with its duplicates and the rows that are no points."""

    records: Records
    layout: Layout

    @staticmethod
    def collect(source: Source) -> Cloud:
        if isinstance(source, Cloud):
            return source
        # Grown as the chunks come, since a count is only a claim until then.
        content = bytearray()
        for chunk in all_chunks(source):
            content += bytes_of(chunk).data
        return Cloud(np.frombuffer(content, dtype_of(source.layout.fields)), source.layout)

    @staticmethod
    def of_points(points: Floats, las: LasFrame | None = None, *, geographic: bool = False) -> Cloud:
        """(N, 3) positions alone."""
        fields = tuple(Field(axis, "<f8") for axis in "xyz")
        records = np.ascontiguousarray(points, "<f8").reshape(-1).view(dtype_of(fields))
        return Cloud(records, Layout(fields, ("x", "y", "z"), len(records), las=las, geographic=geographic))

    def chunks(self, rows: int) -> Iterator[Records]:
        return (self.records[start : start + rows] for start in range(0, len(self.records), rows))

    @property
    def points(self) -> Floats:
        """(N, 3) float64, C-contiguous: the positions of the rows that are points."""
        return self._located[0]

    @property
    def is_point(self) -> Bools:
        """For each record, whether it is among `points`."""
        return self._located[1]

    @property
    def point_records(self) -> Records:
        """A record for each of `points`."""
        return self.records[self.is_point] if self.skipped else self.records

    @property
    def fields(self) -> dict[str, NDArray[Any]]:
        """Each field but the axes, with a row for each of `points`."""
        records = self.point_records
        return {field.name: records[field.name] for field in self.layout.other_fields}

    @cached_property
    def normals(self) -> Floats | None:
        """(N, 3) float64, as stored: not always finite or of unit length."""
        names = roles.normal_names(self.layout)
        return _stacked(self.records, names)[self.is_point] if names else None

    @property
    def skipped(self) -> int:
        return len(self.records) - len(self.points)

    @property
    def extras(self) -> tuple[str, ...]:
        """What the file holds besides positions, in plain words."""
        return tuple(dict.fromkeys([*roles.plain_names(self.layout).values(), *self.layout.envelope.holds]))

    @property
    def las(self) -> LasFrame | None:
        return self.layout.las

    @cached_property
    def _located(self) -> tuple[Floats, Bools]:
        return points_of(self.records, self.layout)


@dataclass(frozen=True)
class Pieces:
    """A source whose records come in pieces of any size."""

    layout: Layout
    pieces: Callable[[], Iterable[Records]]

    def chunks(self, rows: int) -> Iterator[Records]:
        held: list[Records] = []
        room = rows
        for piece in self.pieces():
            while len(piece) >= room:
                yield joined([*held, piece[:room]])
                held, piece, room = [], piece[room:], rows
            if len(piece):
                held.append(piece)
                room -= len(piece)
        if held:
            yield joined(held)


def chunk_rows(layout: Layout) -> int:
    """So many that a call's cost does not matter, and so few that their memory does not."""
    return max(CHUNK_BYTES // max(layout.record_size, 64), 1)


def all_chunks(source: Source) -> Iterator[Records]:
    return source.chunks(chunk_rows(source.layout))


def bytes_of(values: NDArray[Any]) -> NDArray[np.uint8]:
    return np.ascontiguousarray(values).reshape(-1).view(np.uint8)


def dtype_of(fields: Iterable[Field]) -> np.dtype[np.void]:
    return np.dtype([(field.name, field.type, (field.count,) if field.count > 1 else ()) for field in fields])


def joined(pieces: list[Records]) -> Records:
    """As bytes, which is quicker than field by field, and keeps their byte order."""
    if len(pieces) == 1:
        return pieces[0]
    return np.concatenate(list(map(bytes_of, pieces))).view(pieces[0].dtype)


def offset_of(records: Records, name: str) -> int:
    """Of a field, in a record's bytes."""
    assert records.dtype.fields
    return records.dtype.fields[name][1]


def positions_of(records: Records, layout: Layout) -> Floats:
    """(N, 3) float64, for every record."""
    for axis in layout.axes:
        check_integers_are_exact(records[axis])
    positions = _stacked(records, layout.axes)
    if frame := layout.scaled_by:
        for column, scale, offset in zip(positions.T, frame.scale, frame.offset, strict=True):
            column *= scale
            column += offset
    return positions


def points_of(records: Records, layout: Layout) -> tuple[Floats, Bools]:
    """The positions of the records that are points, and which those are."""
    positions = positions_of(records, layout)
    if not len(positions) or max(positions.max(), -positions.min()) < _NO_DATA_SINGLE[0]:  # false for NaN
        return positions, np.ones(len(positions), bool)
    is_point = ~is_missing(positions).any(axis=1)
    return positions[is_point], is_point


def with_axes(records: Records | None, layout: Layout, values: NDArray[Any]) -> Records:
    """Records of that layout, with the (N, 3) values as their axes and the other fields from `records`."""
    result = np.empty(len(values), dtype_of(layout.fields))
    with np.errstate(all="ignore"):  # only a malformed stream has values that do not fit
        for axis, name in enumerate(layout.axes):
            result[name] = values[:, axis]
    for field in layout.other_fields:
        assert records is not None
        result[field.name] = records[field.name]
    return result


def is_missing(coordinates: NDArray[Any]) -> Bools:
    """Which are NaN, infinite, or a raster's mark for no data."""
    sizes = abs(coordinates)
    return ~(sizes < _NO_DATA_DOUBLE) | ((sizes >= _NO_DATA_SINGLE[0]) & (sizes <= _NO_DATA_SINGLE[1]))


def inexact_integer(value: int) -> InputError:
    """The refusal of a whole number that would change on its way into float64."""
    return InputError(f"the coordinate {value} is too large to keep exactly; subtract an offset from the cloud first")


def check_integers_are_exact(values: NDArray[Any]) -> None:
    if values.dtype.kind not in "iu" or values.dtype.itemsize < 8:
        return
    for value in values[np.abs(values.astype(np.float64)) >= EXACT_INTEGERS].tolist():
        if float(value) != value:  # Python compares these exactly; numpy would round first
            raise inexact_integer(value)


def _stacked(records: Records, names: tuple[str, ...]) -> Floats:
    rows = np.empty((len(records), len(names)))
    with np.errstate(invalid="ignore"):  # a signalling NaN
        for column, name in enumerate(names):
            rows[:, column] = records[name]
    return rows
