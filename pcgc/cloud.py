"""A cloud is a list of records with a layout. It is held whole, or comes a chunk at a time from a `Source`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from typing import Any, NoReturn, Protocol, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pcgc import roles
from pcgc.arrays import Bools, Floats, Records
from pcgc.derived import Derived
from pcgc.edits import Origin, refitted
from pcgc.errors import InputError
from pcgc.layout import Field, Fit, LasFrame, Layout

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
    """Every row of a file, in its order, with its duplicates and the rows that are no points.

    `records` may be edited at any time, and the other attributes follow.
    """

    records: Records
    layout: Layout

    def __post_init__(self) -> None:
        object.__setattr__(self, "records", _in_layout(self.records, self.layout))
        if (count := len(self.records)) != self.layout.count:
            object.__setattr__(self, "layout", refitted(replace(self.layout, count=count), Fit.OTHER_ROWS))

    @staticmethod
    def collect(source: Source) -> HeldCloud:
        if isinstance(source, Cloud):
            return source.held()
        # Grown as the chunks come, since a count is only a claim until then.
        content = bytearray()
        for chunk in all_chunks(source):
            content += bytes_of(chunk).data
        return HeldCloud(np.frombuffer(content, dtype_of(source.layout.fields)), replace(source.layout, origin=None))

    @staticmethod
    def of_points(points: Floats, las: LasFrame | None = None, *, geographic: bool = False) -> Cloud:
        """(N, 3) positions alone."""
        fields = tuple(Field(axis, "<f8") for axis in "xyz")
        records = np.ascontiguousarray(points, "<f8").reshape(-1).view(dtype_of(fields))
        return Cloud(records, Layout(fields, ("x", "y", "z"), len(records), las=las, geographic=geographic))

    def held(self) -> HeldCloud:
        """For work during which nobody edits it, with a layout that is true of the records as they are now."""
        self._derived.check_unedited()
        return self._as_recorded()

    def _as_recorded(self) -> HeldCloud:
        records, layout = np.ascontiguousarray(self.records), self.layout
        if layout.origin:
            layout = replace(layout.origin.layout_for(records, layout), origin=None)
        return HeldCloud(records, layout)

    def editable(self) -> Cloud:
        """For a user, with a layout by which `held` tells what has changed since."""
        held = self.held()
        records = held.records if held.records.flags.writeable else held.records.copy()
        return Cloud(records, replace(held.layout, origin=Origin.of(records, held.layout)))

    def __getitem__(self, rows: slice | ArrayLike) -> Cloud:
        """The records that a mask, a slice or a list of numbers chooses."""
        self._derived.check_unedited()
        count, chosen = len(self.records), cast("Any", rows)
        try:
            records = self.records[chosen]
        except (IndexError, KeyError, ValueError):
            records = None
        if records is None or records.ndim != 1 or records.dtype != self.records.dtype:
            raise InputError(f"choose a cloud's rows by a slice, their numbers, or a mask of all its {count:,} records")
        is_whole = len(records) == count and np.array_equal(np.arange(count)[chosen], np.arange(count))
        return Cloud(records, self.layout if is_whole else refitted(self.layout, Fit.OTHER_ROWS))

    def with_points(self, points: ArrayLike) -> Cloud:
        """A copy in which each of `points` has a new position, as float64 unless those given are float32."""
        held, given = self._as_recorded(), np.asarray(points)
        if given.shape != held.points.shape or given.dtype.kind not in "iuf":
            raise InputError(f"the new points must be numbers of shape {held.points.shape}, one row for each old one")
        check_integers_are_exact(given)
        positions = positions_of(held.records, held.layout)
        positions[held.is_point] = given
        layout = refitted(held.layout.with_axis_type("<f4" if given.dtype == np.float32 else "<f8"), Fit.SAME_ROWS)
        return Cloud(with_axes(held.records, layout, positions), layout).editable()

    def chunks(self, rows: int) -> Iterator[Records]:
        return (self.records[start : start + rows] for start in range(0, len(self.records), rows))

    @property
    def points(self) -> Floats:
        """(N, 3) float64, C-contiguous: the positions of the rows that are points."""
        return self._kept("points", lambda: self._located[0])

    @property
    def is_point(self) -> Bools:
        """For each record, whether it is among `points`."""
        return self._kept("is_point", lambda: self._located[1])

    @property
    def point_records(self) -> Records:
        """A record for each of `points`."""
        if not self.skipped:
            return self.records
        records = self.records[self.is_point]
        records.flags.writeable = False  # an edit of this copy would be lost
        return records

    @property
    def fields(self) -> dict[str, NDArray[Any]]:
        """Each field but the axes and padding, with a row for each of `points`."""
        return _Fields(self)

    @property
    def normals(self) -> Floats | None:
        """(N, 3) float64, as stored: not always finite or of unit length."""
        names = roles.normal_names(self.layout)
        return self._kept("normals", lambda: _stacked(self.point_records, names)) if names else None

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

    @property
    def _located(self) -> tuple[Floats, Bools]:
        return points_of(self.records, self.layout)

    @cached_property
    def _derived(self) -> Derived:
        return Derived()

    def _kept(self, name: str, compute: Callable[[], NDArray[Any]]) -> NDArray[Any]:
        return self._derived.get(name, self.records, compute)


class HeldCloud(Cloud):
    """A cloud in pcgc's own hands. Its records are contiguous and do not change, so its points are worked out once."""

    def held(self) -> HeldCloud:
        return self

    @cached_property
    def _located(self) -> tuple[Floats, Bools]:
        return points_of(self.records, self.layout)

    def _kept(self, name: str, compute: Callable[[], NDArray[Any]]) -> NDArray[Any]:
        return compute()


class _Fields(dict[str, NDArray[Any]]):
    """A cloud's fields. Assigning to one edits the records, and no field can be added or removed."""

    def __init__(self, cloud: Cloud) -> None:
        records = cloud.point_records
        super().__init__({name: records[name] for name in roles.plain_names(cloud.layout)})
        self._cloud = cloud

    def __setitem__(self, name: str, values: ArrayLike) -> None:
        if name not in self:
            self._refuse()
        self._cloud.records[name][self._cloud.is_point] = values
        super().__setitem__(name, self._cloud.point_records[name])

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise InputError("a cloud's fields can only be assigned to, one by one; dict(cloud.fields) is a free copy")

    __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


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
    if values.dtype.names:  # numpy copies records field by field, and leaves out their padding
        values = values.view(f"V{values.itemsize}")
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


def _in_layout(records: Records, layout: Layout) -> Records:
    """The records in the layout's byte order and without gaps, both of which numpy's functions may change."""
    dtype = dtype_of(layout.fields)
    if not isinstance(records, np.ndarray) or hasattr(records, "mask") or records.ndim != 1 or not records.dtype.names:
        raise InputError("a Cloud's records must be a one-dimensional array with named fields, and no mask")
    if records.dtype == dtype:
        return records
    for given, wanted in zip_longest(records.dtype.names, dtype.names or ()):
        if given != wanted or records.dtype[given].newbyteorder("<") != dtype[wanted].newbyteorder("<"):
            has, needs = (
                f"{name!r} of {each[name]}" if name else "nothing"
                for name, each in ((given, records.dtype), (wanted, dtype))
            )
            raise InputError(f"the records have {has} where their layout has {needs}")
    return records.astype(dtype)


def _stacked(records: Records, names: tuple[str, ...]) -> Floats:
    rows = np.empty((len(records), len(names)))
    with np.errstate(invalid="ignore"):  # a signalling NaN
        for column, name in enumerate(names):
            rows[:, column] = records[name]
    return rows
