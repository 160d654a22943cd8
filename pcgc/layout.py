"""What a cloud's records are, and what else its file holds. Free of numpy, so that `info` starts fast."""

import dataclasses
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pcgc.edits import Origin

Triple = tuple[float, float, float]


@dataclass(frozen=True)
class Field:
    name: str
    type: str  # as numpy spells it: "<f4", ">i2", "|u1", "|b1", or "|S12" for text and other bytes
    count: int = 1  # of values in each record

    @property
    def size(self) -> int:
        return int(self.type[2:]) * self.count

    @property
    def is_integer(self) -> bool:
        return self.type[1] in "iu"


@dataclass(frozen=True)
class LasFrame:
    """The grid of a LAS file, whose points are `X * scale + offset`, and its coordinate reference system."""

    scale: Triple
    offset: Triple
    crs: bytes = b""  # opaque outside `las_crs`; empty when the file names none


class Fit(IntEnum):
    """How a cloud's records relate to those that its envelope was read with."""

    EXACT = 0  # the same fields and values, so the envelope can be written as it is
    SAME_ROWS = 1  # each row in its place, but with other values or fewer fields
    OTHER_ROWS = 2


@dataclass(frozen=True)
class Envelope:
    """The rest of a file. Only the reader and the writer of its format look inside."""

    head: bytes = b""  # before the records
    tail: bytes = b""  # after them
    holds: tuple[str, ...] = ()  # in plain words, what the fields do not tell: "comments", "viewpoint", "faces"
    by_row: tuple[str, ...] = ()  # those of `holds` that refer to rows by number, and so need them all in place
    fit: Fit = Fit.EXACT


@dataclass(frozen=True)
class Layout:
    fields: tuple[Field, ...]  # in the file's order, with distinct names and no gaps between them
    axes: tuple[str, str, str]  # the fields that hold x, y and z
    count: int  # of records, those that are no points included
    width: int = 0  # of the rows of an organised cloud; 0 for any other
    las: LasFrame | None = None  # integer axes count its steps, and float axes are positions
    geographic: bool = False  # x is longitude and y latitude
    height_unit: float = 1.0  # of a geographic cloud's z, in metres
    suffix: str = ""  # of the file that it was read from, in lower case and without ".gz"
    envelope: Envelope = Envelope()
    # The value of a full colour channel, or 0 until `colours.white_of` has judged the whole cloud.
    # It is not compared, since a cloud is the same before and after that.
    white: int = dataclasses.field(default=0, compare=False)
    origin: "Origin | None" = dataclasses.field(default=None, compare=False, repr=False)  # tells a `Cloud` of edits
    angle_unit: float = 1.0  # of a geographic cloud's x and y, in degrees

    def field(self, name: str) -> Field:
        return next(field for field in self.fields if field.name == name)

    def with_axis_type(self, type: str) -> "Layout":
        return replace(self, fields=tuple(replace(f, type=type) if f.name in self.axes else f for f in self.fields))

    def with_fit(self, fit: Fit) -> "Layout":
        """For records that are no nearer to the file's than this. Other rows have no shape."""
        envelope = replace(self.envelope, fit=max(self.envelope.fit, fit))
        return replace(self, envelope=envelope, width=0 if fit == Fit.OTHER_ROWS else self.width)

    @property
    def axis_type(self) -> str | None:
        """The axes' type, unless they differ."""
        first, *others = (self.field(axis).type for axis in self.axes)
        return first if others == [first, first] else None

    @cached_property
    def other_fields(self) -> tuple[Field, ...]:
        """All but the axes."""
        return tuple(field for field in self.fields if field.name not in self.axes)

    @cached_property
    def number_names(self) -> dict[str, str]:
        """The other fields that are one number each, by their names in lower case."""
        numbers = (field for field in reversed(self.other_fields) if field.count == 1 and field.type[1] in "iuf")
        return {field.name.lower(): field.name for field in numbers}

    @cached_property
    def record_size(self) -> int:
        return sum(field.size for field in self.fields)

    @property
    def scaled_by(self) -> LasFrame | None:
        """The frame whose steps the axes count, unless they hold the positions themselves."""
        return self.las if self.field(self.axes[0]).is_integer else None
