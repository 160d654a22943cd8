"""A cloud is a list of records with a layout. It is loaded whole, or comes a chunk at a time from a `Source`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from typing import Any, NamedTuple, NoReturn, Protocol, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pcgc import passes, roles
from pcgc.arrays import Bools, Floats, Records
from pcgc.derived import Derived
from pcgc.edits import Origin, refitted
from pcgc.errors import InputError
from pcgc.kernels.simd import LANES
from pcgc.layout import Field, Fit, LasFrame, Layout

CHUNK_BYTES = 1 << 24
_POINTS_IN_CACHE = 1 << 15
EXACT_INTEGERS = 2**53  # float64 holds every whole number up to here
_LARGEST_FRAME = 1e28  # a LAS scale or offset under which no step reaches a mark for no data


class Box(NamedTuple):
    """Around some points. With none, `low` is infinite and `high` its opposite."""

    low: Floats
    high: Floats
    points: int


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
    def collect(source: Source) -> FrozenCloud:
        if isinstance(source, Cloud):
            return source.frozen()
        # A count is only a claim until the chunks have come, but a page takes no memory until it is written.
        dtype, size = dtype_of(source.layout.fields), 0
        content = np.empty(source.layout.count * dtype.itemsize, np.uint8)
        for piece in map(bytes_of, all_chunks(source)):
            content[size : (size := size + len(piece))] = piece
        return FrozenCloud(content[:size].view(dtype), replace(source.layout, origin=None))

    @staticmethod
    def of_points(points: Floats, las: LasFrame | None = None, *, geographic: bool = False) -> Cloud:
        """(N, 3) positions alone."""
        fields = tuple(Field(axis, "<f8") for axis in "xyz")
        records = np.ascontiguousarray(points, "<f8").reshape(-1).view(dtype_of(fields))
        return Cloud(records, Layout(fields, ("x", "y", "z"), len(records), las=las, geographic=geographic))

    def frozen(self) -> FrozenCloud:
        """For work during which nobody edits it, with a layout that is true of the records as they are now."""
        self._derived.check_unedited()
        return self._as_recorded()

    def _as_recorded(self) -> FrozenCloud:
        records, layout = np.ascontiguousarray(self.records), self.layout
        if layout.origin:
            layout = replace(layout.origin.layout_for(records, layout), origin=None)
        return FrozenCloud(records, layout)

    def editable(self) -> Cloud:
        """For a user, with a layout by which `frozen` tells what has changed since."""
        frozen = self.frozen()
        records = frozen.records if frozen.records.flags.writeable else frozen.records.copy()
        return Cloud(records, replace(frozen.layout, origin=Origin.of(records, frozen.layout)))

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
        frozen, given = self._as_recorded(), np.asarray(points)
        if given.shape != frozen.points.shape or given.dtype.kind not in "iuf":
            raise InputError(f"the new points must be numbers of shape {frozen.points.shape}, one row for each old one")
        check_integers_are_exact(given)
        positions = positions_of(frozen.records, frozen.layout)
        positions[frozen.is_point] = given
        layout = refitted(frozen.layout.with_axis_type("<f4" if given.dtype == np.float32 else "<f8"), Fit.SAME_ROWS)
        return Cloud(with_axes(frozen.records, layout, positions), layout).editable()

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


class FrozenCloud(Cloud):
    """A cloud in pcgc's own hands. Its records are contiguous and do not change, so its points are worked out once."""

    def frozen(self) -> FrozenCloud:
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
        chunk, filled = np.empty(0, np.uint8), 0  # pieces are copied as they come, while they are in the cache
        for piece in self.pieces():
            content, size = bytes_of(piece), rows * piece.itemsize
            while len(content):
                if not filled and len(content) >= size:
                    chunk, filled, content = content[:size], size, content[size:]
                else:
                    chunk, taken = chunk if filled else np.empty(size, np.uint8), content[: size - filled]
                    chunk[filled : filled + len(taken)] = taken
                    filled, content = filled + len(taken), content[len(taken) :]
                if filled == size:
                    yield chunk.view(piece.dtype)
                    filled = 0
        if filled:
            yield chunk[:filled].view(piece.dtype)


def chunk_rows(layout: Layout) -> int:
    """So many that a call's cost does not matter, and so few that their memory does not."""
    return max(CHUNK_BYTES // max(layout.record_size, 64), 1)


def all_chunks(source: Source) -> Iterator[Records]:
    """In arrays of any size up to `chunk_rows`, so that pieces need no joining."""
    rows = chunk_rows(source.layout)
    if not hasattr(source, "pieces"):
        return source.chunks(rows)
    return (piece[start : start + rows] for piece in source.pieces() for start in range(0, len(piece), rows))


def point_chunks(source: Source) -> Iterator[Floats]:
    """All the points, in arrays that stay in the cache. None is empty."""
    for records in all_chunks(source):
        for start in range(0, len(records), _POINTS_IN_CACHE):
            if len(points := points_of(records[start : start + _POINTS_IN_CACHE], source.layout)[0]):
                yield points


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
    return _scaled(_stacked(records, layout.axes), layout)


def points_of(records: Records, layout: Layout) -> tuple[Floats, Bools]:
    """The positions of the records that are points, and which those are."""
    points, is_point = np.empty((len(records), 3)), np.empty(len(records), bool)
    axes, are_steps = axes_of(records, layout)
    points.resize((passes.find_points(axes, points, is_point.view(np.uint8)), 3), refcheck=False)
    return _scaled(points, layout) if are_steps else points, is_point


def box_of(records: Records, layout: Layout) -> Box:
    corners, (axes, are_steps) = np.empty((2, 3)), axes_of(records, layout)
    if (count := passes.find_box(axes, corners, np.empty((6, LANES), np.float32))) and are_steps:
        corners = np.sort(_scaled(corners, layout), axis=0)  # a scale may be negative
    return Box(corners[0], corners[1], count)


def axes_of(records: Records, layout: Layout) -> tuple[passes.Axes, bool]:
    """For a pass in a kernel, and whether they have yet to be scaled. The usual types are read where they lie."""
    types, frame = {records.dtype[axis].str for axis in layout.axes}, layout.scaled_by
    in_range = not frame or max(map(abs, frame.scale + frame.offset)) < _LARGEST_FRAME
    content: Any  # a kernel sees a `Buffer`
    if len(types) > 1 or (kind := types.pop()) not in passes.AXIS_TYPES or not in_range:
        content = bytes_of(positions_of(records, layout))
        return passes.Axes(content, 24, passes.AXIS_TYPES.index("<f8"), (0, 8, 16)), False
    content, (x, y, z) = bytes_of(records), (offset_of(records, axis) for axis in layout.axes)
    return passes.Axes(content, records.itemsize, passes.AXIS_TYPES.index(kind), (x, y, z)), bool(frame)


def _scaled(values: Floats, layout: Layout) -> Floats:
    if frame := layout.scaled_by:
        for column, scale, offset in zip(values.T, frame.scale, frame.offset, strict=True):
            column *= scale
            column += offset
    return values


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


def with_fields(records: Records, fields: tuple[Field, ...]) -> Records:
    """With only these of their fields."""
    dtype = dtype_of(fields)
    if records.dtype == dtype:
        return records
    kept = np.empty(len(records), dtype)
    for field in fields:
        kept[field.name] = records[field.name]
    return kept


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
