"""The columns of a file that is being written, each a function of the cloud's records."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pcgc import roles
from pcgc.arrays import Records
from pcgc.io.precision import short_decimals
from pcgc.layout import Field, Layout

Values = Callable[[Records], NDArray[Any]]
_PACKED_SHIFTS = (16, 8, 0, 24)  # of red, green, blue and alpha


@dataclass(frozen=True)
class Column:
    """A field of the file, and how its values follow from the cloud's records."""

    field: Field
    values: Values
    origins: tuple[str, ...]  # the cloud's fields that it holds

    def named(self, name: str) -> "Column":
        return replace(self, field=replace(self.field, name=name))

    def typed(self, type: str) -> "Column":
        return replace(self, field=replace(self.field, type=type))


def single_values(columns: Iterable[Column]) -> list[Column]:
    """With a column for each value of a field that has several."""

    def part(column: Column, place: int) -> Column:
        field = Field(f"{column.field.name}_{place}", column.field.type)
        return Column(field, lambda records: column.values(records)[:, place], column.origins)

    return [
        part(each, place) if each.field.count > 1 else each for each in columns for place in range(each.field.count)
    ]


def header_numbers(columns: Iterable[Column]) -> list[Column]:
    """The numbers, as PLY and PCD declare them: little-endian, and named by one word of ASCII."""
    types = {"b1": "u1", "f2": "f4"}
    return [
        each.typed(np.dtype("<" + types.get(each.field.type[1:], each.field.type[1:])).str).named(
            re.sub(r"^_$", "field", re.sub(r"[^!-~]+", "_", each.field.name))  # PCD takes "_" for padding
        )
        for each in columns
        if each.field.type[1] != "S"
    ]


def packed_colour(channels: Sequence[Column], type: str) -> Column:
    """PCL's four bytes, from channels of one byte."""

    def values(records: Records) -> NDArray[Any]:
        shifted = [each.values(records).astype("<u4") << by for each, by in zip(channels, _PACKED_SHIFTS, strict=False)]
        return np.bitwise_or.reduce(shifted).view(type)

    origins = tuple(name for each in channels for name in each.origins)
    return Column(Field("rgba"[: len(channels)], type), values, origins)


def unpacked(packed: Column) -> list[Column]:
    """Red, green, blue and alpha, from PCL's four bytes."""

    def channel(shift: int) -> Column:
        return replace(packed.typed("|u1"), values=lambda records: bits_of(packed).values(records) >> shift & 255)

    return list(map(channel, _PACKED_SHIFTS))


def bits_of(packed: Column) -> Column:
    def values(records: Records) -> NDArray[Any]:
        stored = packed.values(records)  # in the cloud's byte order, whatever the column's type
        return stored.view(stored.dtype.str[0] + "u4")

    return replace(packed.typed("<u4"), values=values)


def printable(columns: Iterable[Column], layout: Layout) -> list[Column]:
    """With a packed colour as a whole number, as PCL prints it. As a float, an opaque one may be a NaN."""
    packed = roles.packed_colour_name(layout)
    return [bits_of(each) if (each.field.name, each.field.type[1:]) == (packed, "f4") else each for each in columns]


def scaled(steps: Column, scale: ArrayLike, offset: ArrayLike, *, as_decimals: bool) -> Column:
    """`as_decimals` gives 0.3 for 3 × 0.1, where LAS's readers get 0.30000000000000004."""
    factor, shift = np.array(scale, np.float64), np.array(offset, np.float64)
    decimals = short_decimals(np.append(factor, shift)) if as_decimals and steps.field.is_integer else None

    def values(records: Records) -> NDArray[Any]:
        with np.errstate(all="ignore"):
            numbers = steps.values(records) * factor.reshape(-1) + shift
            return numbers if decimals is None else numbers.round(decimals)

    return replace(steps.typed("<f8"), values=values)
