"""A cloud's fields on their way into a file, under the names and types that are usual there."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcgc import roles
from pcgc.arrays import Records
from pcgc.cloud import Cloud, Pieces, Source, all_chunks, chunk_rows, dtype_of
from pcgc.colours import clamped, is_stray, white_of
from pcgc.errors import InputError, OutputError
from pcgc.io.columns import Column, scaled, unpacked
from pcgc.io.las.meanings import Meanings
from pcgc.io.names import AXES, CHANNELS, distinct, say_degrees
from pcgc.io.records import StoredRecords, write_records
from pcgc.layout import Field, Fit
from pcgc.stream import las_crs
from pcgc.whites import known_white

_LEVEL_SLACK = 0.002  # float32 holds a level of 16 bits this closely


class Export(ExitStack):
    """Gives a writer columns to choose from, and keeps account of what the file will lack."""

    def __init__(self, source: Source, suffix: str) -> None:
        super().__init__()
        self.layout = source.layout
        self.is_own = self.layout.suffix == suffix  # so the envelope is of this format
        self._source = source
        with reading_envelope():
            self.meanings = Meanings(self.layout.envelope)
        self._axes: Sequence[str] = AXES  # as the file names them
        self._held: set[str] = set()
        self._changed: dict[str, None] = {}

    def carries(self, item: str) -> bool:
        """Whether an item of the envelope is wanted, and still true of the records."""
        envelope = self.layout.envelope
        return item in envelope.holds and (item not in envelope.by_row or envelope.fit != Fit.OTHER_ROWS)

    def stored(self, name: str) -> Column:
        """With its scale applied and NaN for no data, if it is one of LAS's extra bytes."""
        return self.meanings.applied(Column(self.layout.field(name), itemgetter(name), (name,)))

    def all_stored(self) -> list[Column]:
        return [self.stored(each.name) for each in self.layout.fields if not each.name.startswith(roles.PADDING_PREFIX)]

    def axes(self, names: Sequence[str] = AXES, *, as_decimals: bool = False) -> list[Column]:
        columns = [self.stored(axis).named(name) for axis, name in zip(self.layout.axes, names, strict=True)]
        if frame := self.layout.scaled_by:
            parts = zip(columns, frame.scale, frame.offset, strict=True)
            return [scaled(*each, as_decimals=as_decimals) for each in parts]
        return columns

    def normals(self, names: Sequence[str]) -> list[Column]:
        return [self.stored(old).named(new) for old, new in zip(roles.normal_names(self.layout), names, strict=False)]

    def intensity(self) -> list[Column]:
        return self.first_of(roles.REFLECTANCE_NAMES)

    def first_of(self, synonyms: Sequence[str]) -> list[Column]:
        """The number that has one of these names, if any does."""
        spelt = {each.name.lower(): each.name for each in self.layout.other_fields if _is_number(each)}
        return [self.stored(spelt[name]).named(synonyms[0]) for name in synonyms if name in spelt][:1]

    def colours(self) -> list[Column]:
        """Red, green, blue and any alpha, with the values that the cloud has."""
        names, stored = (*CHANNELS, "alpha"), roles.colour_names(self.layout)
        if len(stored) != 1:
            return [self.stored(old).named(new) for old, new in zip(stored, names, strict=False)]
        packed = self.stored(stored[0])
        channels = [each.named(name) for each, name in zip(unpacked(packed), names, strict=True)]
        return channels if stored[0].lower() == "rgba" else channels[:3]

    def byte_colours(self) -> list[Column]:
        """The same from 0 to 255, as viewers read them."""
        return [self._rescaled(each, "|u1") for each in self.colours()]

    def word_colours(self) -> list[Column]:
        """Red, green and blue from 0 to 65,535, as LAS holds them."""
        return [self._rescaled(each, "<u2") for each in self.colours()[:3]]

    def with_rest(self, columns: list[Column]) -> list[Column]:
        """Followed by the fields that they do not hold."""
        held = {name for each in columns for name in each.origins}
        return columns + [each for each in self.all_stored() if each.field.name not in held]

    def narrowed(self, column: Column, type: str, tolerance: float = 0.0) -> Column:
        """In a floating-point type that may not hold every value."""

        def values(records: Records) -> NDArray[Any]:
            exact = column.values(records)
            with np.errstate(all="ignore"):
                narrow = exact.astype(type)
                if exact.dtype != narrow.dtype and _differ(exact, narrow.astype(exact.dtype), tolerance):
                    self._note_rounding(column)
            return narrow

        return replace(column.typed(type), values=values)

    def always(self, column: Column, test: Callable[[NDArray[Any]], Any]) -> bool:
        """Whether a test holds of all of a column's values."""
        return all(np.all(test(column.values(chunk))) for chunk in all_chunks(self.kept))

    def source(self, columns: Sequence[Column]) -> Source:
        """The records that the columns make up."""
        names = distinct(each.field.name for each in columns)
        columns = [each.named(name) for each, name in zip(columns, names, strict=True)]
        fields = tuple(each.field for each in columns)
        self._held.update(name for each in columns for name in each.origins)
        places = {each.origins: each.field.name for each in columns}
        x, y, z = self._axes = [places[axis,] for axis in self.layout.axes]
        as_stored = fields == self.layout.fields and all(isinstance(each.values, itemgetter) for each in columns)
        as_stored &= all(each.origins == (each.field.name,) for each in columns)

        def converted(chunk: Records) -> Records:
            records = np.empty(len(chunk), dtype_of(fields))
            for each in columns:
                records[each.field.name] = each.values(chunk)
            return records

        layout = replace(self.layout, fields=fields, axes=(x, y, z), las=None)
        return Pieces(
            layout, lambda: all_chunks(self._source) if as_stored else map(converted, all_chunks(self._source))
        )

    @property
    def changed(self) -> tuple[str, ...]:
        """What was rounded or clamped in the values that have been written so far."""
        return tuple(self._changed)

    def lost(self, carried: Iterable[str] = (), *, shape: bool = False, named: bool = True) -> tuple[str, ...]:
        """What the written file lacks.

        It has the `carried` items of the envelope, perhaps the cloud's `shape`, and perhaps `named` columns.
        """
        layout, carried = self.layout, set(carried)
        names = [plain for name, plain in roles.plain_names(layout).items() if name not in self._held]
        if "colours" in names and self._held & set(roles.colour_names(layout)):
            names[names.index("colours")] = "alpha"
        names += self.changed
        names += self.meanings.lost(self._held)
        names += [item for item in layout.envelope.holds if item not in carried]
        if (layout.las and layout.las.crs) or (layout.geographic and not (named and say_degrees(self._axes))):
            names.append(las_crs.PLAIN_NAME)
        if layout.width and not shape:
            names.append("organised shape")
        return tuple(dict.fromkeys(names))

    @cached_property
    def kept(self) -> Source:
        """The records, to be gone through more than once. Decoding them again would cost far more than a file."""
        if self.layout.count <= chunk_rows(self.layout):
            self._source = Cloud.collect(self._source)
        elif not isinstance(self._source, Cloud):
            file = self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            write_records(file, self._source)
            self._source = StoredRecords(self.layout, file, 0)
        return self._source

    @cached_property
    def _white(self) -> int:
        return known_white(self.layout) or white_of(self.kept)

    def _rescaled(self, channel: Column, type: str) -> Column:
        """With white at the largest value of an unsigned type."""
        if channel.field.type == type == "|u1":
            return channel
        white, full = 255 if channel.field.type == "|u1" else self._white, int(np.iinfo(type).max)
        # The white is that of the records' own values, before any scale of LAS's extra bytes.
        own = channel.values if channel.field.type == "|u1" else itemgetter(channel.origins[0])

        def values(records: Records) -> NDArray[Any]:
            stored = own(records)
            if is_stray(stored, white).any():
                self._changed[f"colours outside 0 to {white:,} (clamped)"] = None
            within = clamped(stored, white)
            exact = within * (full / white)
            # 16-bit files hold 256 or 257 times an 8-bit colour, and the high byte is right for both.
            levels = np.floor(within / 256) if (white, full) == (65535, 255) else np.rint(exact)
            is_kept = (abs(exact - levels) < _LEVEL_SLACK) | (within == 256 * levels)
            if 1 < white < full:  # whole numbers stay distinct on a finer scale
                is_kept |= within == np.rint(levels * (white / full))
            if not is_kept.all():
                self._note_rounding(channel)
            return levels

        return replace(channel.typed(type), values=values)

    def _note_rounding(self, column: Column) -> None:
        self._changed[f"precision of {roles.plain_names(self.layout).get(column.origins[0], 'positions')}"] = None


@contextmanager
def reading_envelope() -> Iterator[None]:
    """An envelope comes from a stream, and may be anything."""
    try:
        yield
    except InputError as error:
        raise OutputError(f"the stored header of the cloud's file is damaged: {error}") from None


def _differ(exact: NDArray[Any], rounded: NDArray[Any], tolerance: float) -> bool:
    return bool((abs(rounded - exact) > tolerance if exact.dtype.kind == "f" else rounded != exact).any())


def _is_number(field: Field) -> bool:
    return field.count == 1 and field.type[1] in "iuf"
