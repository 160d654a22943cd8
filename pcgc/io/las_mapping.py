"""Finding a place in a LAS record for each field of a cloud from another format."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcgc import roles
from pcgc.arrays import Records
from pcgc.cloud import EXACT_INTEGERS
from pcgc.io.las_extra_bytes import MOST_DESCRIBED, NAME_BYTES, TYPES, distinct
from pcgc.io.las_records import AXES, COLOURS, FIRST_MODERN_FORMAT, bit_widths, standard_fields
from pcgc.layout import Field, Layout

Column = Callable[[Records], NDArray[Any]]

_FORMATS = (0, 2, 1, 6, 3, 7, 8)  # by size; wave packets mean nothing without their own file's VLRs
_SYNONYMS = {"class": "classification", "infrared": "nir", "nearinfrared": "nir", "scanchannel": "scannerchannel"}
_SYNONYMS |= {"flightlineedge": "edgeofflightline", "scandirection": "scandirectionflag"}
_RESERVED = ("bit_fields", "raw_classification", "classification_flags")  # laspy's names for the packed bytes
_WIDENED = {"|b1": "|u1", "<f2": "<f4"}
_FULL_COLOUR = 0xFFFF


@dataclass
class Mapping:
    point_format: int
    columns: dict[str, Column]  # by the name in the LAS file; the rest are zero
    extras: list[Field] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)


@dataclass
class _Range:
    least: float = 0
    greatest: float = 0
    whole: bool = True

    def add(self, values: NDArray[Any]) -> None:
        with np.errstate(invalid="ignore"):  # NaN spreads to the ends, and then fits nothing
            self.least = float(np.minimum(self.least, float(values.min(initial=0))))
            self.greatest = float(np.maximum(self.greatest, float(values.max(initial=0))))
            self.whole = self.whole and (values.dtype.kind != "f" or bool((np.rint(values) == values).all()))

    def within(self, least: float, greatest: float) -> bool:
        return least <= self.least and self.greatest <= greatest


class FieldSurvey:
    """Sees the values of the fields that have one of LAS's names, and then gives each field its place."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._channels = roles.channel_names(layout)
        standard = {_key(each.name) for number in _FORMATS for each in _plain_fields(number)}
        numbers = [each for each in layout.other_fields if each.count == 1 and each.type[1] in "biuf"]
        self._named = {_key(each.name): each for each in reversed(numbers) if _key(each.name) in standard}
        names = [*self._channels, *(each.name for each in self._named.values())]
        self._ranges = {name: _Range() for name in names}

    @property
    def needs_values(self) -> bool:
        return bool(self._ranges)

    def add(self, records: Records) -> None:
        for name, seen in self._ranges.items():
            seen.add(records[name])

    def choose(self, *, modern: bool) -> Mapping:
        """The smallest point format among those that have a place for the classes, and for the most fields."""
        lost: list[str] = []
        colours, coloured = self._colours(lost)
        formats = [number for number in _FORMATS if number >= FIRST_MODERN_FORMAT or not modern]
        if colours:
            formats = [number for number in formats if Field(COLOURS[0], "<u2") in standard_fields(number)]
        options = {number: self._placed(number) for number in formats}
        point_format, placed = max(options.items(), key=lambda item: ("classification" in item[1], len(item[1])))
        # Return 0 is invalid, and tools that keep first or last returns would drop every point.
        columns: dict[str, Column] = {"return_number": _ones, "number_of_returns": _ones}
        columns |= {target: partial(column, name, None) for target, name in placed.items()} | colours
        mapping = Mapping(point_format, columns, lost=lost)
        for each in self._layout.other_fields:
            if each.name in coloured and each.name.lower() == "rgba":
                _add_extra(mapping, "alpha", "|u1", partial(_packed_byte, each.name, 3, 1))
            elif each.name not in (*placed.values(), *coloured) and not each.name.startswith(roles.PADDING_PREFIX):
                _add_extras(mapping, each)
        return mapping

    def _placed(self, point_format: int) -> dict[str, str]:
        """For each of the format's fields that holds all the values of its namesake, that one's name."""
        placed = {}
        for target in _plain_fields(point_format):
            if source := self._named.get(_key(target.name)):
                seen = self._ranges[source.name]
                if not target.is_integer:
                    fits = not source.is_integer or seen.within(1 - EXACT_INTEGERS, EXACT_INTEGERS - 1)
                elif width := bit_widths(point_format).get(target.name):
                    fits = seen.whole and seen.within(0, 2**width - 1)
                else:
                    fits = seen.whole and seen.within(np.iinfo(target.type).min, np.iinfo(target.type).max)
                if fits:
                    placed[target.name] = source.name
        return placed

    def _colours(self, lost: list[str]) -> tuple[dict[str, Column], tuple[str, ...]]:
        """The columns of LAS's 16-bit colour, and the fields that they come from."""
        if not self._channels:
            if packed := roles.packed_colour_name(self._layout):
                return {name: partial(_packed_byte, packed, 2 - at, 257) for at, name in enumerate(COLOURS)}, (packed,)
            return {}, ()
        kind = self._layout.field(self._channels[0]).type[1:]
        ranges = [self._ranges[name] for name in self._channels]
        likeliest_first = [1] * (kind[0] == "f") + [255] * (kind != "u2") + [_FULL_COLOUR]
        for full in likeliest_first:
            if all(seen.within(0, full) and (seen.whole or full == 1) for seen in ranges):
                pairs = zip(COLOURS, self._channels, strict=True)
                return {to: partial(_channel, name, _FULL_COLOUR // full, lost) for to, name in pairs}, self._channels
        return {}, ()


def column(name: str, index: int | None, records: Records) -> NDArray[Any]:
    return records[name] if index is None else records[name][:, index]


def _add_extras(mapping: Mapping, source: Field) -> None:
    """One for each of its values, since LAS has withdrawn its arrays."""
    type_ = np.dtype(source.type).newbyteorder("<").str
    type_ = _WIDENED.get(type_, type_)
    if type_ not in TYPES or len(mapping.extras) + source.count > MOST_DESCRIBED:
        mapping.lost.append(source.name)
    elif source.count == 1:
        _add_extra(mapping, source.name, type_, partial(column, source.name, None))
    else:
        for index in range(source.count):
            _add_extra(mapping, f"{source.name}_{index}", type_, partial(column, source.name, index))


def _add_extra(mapping: Mapping, name: str, type_: str, values: Column) -> None:
    if len(mapping.extras) == MOST_DESCRIBED:
        mapping.lost.append(name)
        return
    # Other programs would take it for the standard field, or refuse the file.
    standard = {_letters(each) for each in (*_RESERVED, *(each.name for each in standard_fields(mapping.point_format)))}
    wanted = f"original_{name}" if _letters(name) in standard else name
    if len(wanted.encode(errors="replace")) > NAME_BYTES:
        mapping.lost.append(f"the whole name of {name}")
    extra = Field(distinct(wanted.encode(errors="replace").decode(), mapping.columns), type_)
    mapping.extras.append(extra)
    mapping.columns[extra.name] = values


def _plain_fields(point_format: int) -> list[Field]:
    return [each for each in standard_fields(point_format) if each.name not in AXES + COLOURS]


def _letters(name: str) -> str:
    return re.sub(r"[ _]", "", name.lower())


def _key(name: str) -> str:
    """The same for laspy's gps_time, PDAL's GpsTime and CloudCompare's scalar_Gps_Time."""
    letters = _letters(name).removeprefix("scalar")
    return _SYNONYMS.get(letters, letters)


def _ones(records: Records) -> NDArray[Any]:
    return np.ones(len(records), np.uint8)


def _packed_byte(name: str, index: int, factor: int, records: Records) -> NDArray[Any]:
    words = records[name].view(records.dtype[name].str[0] + "u4")
    return (words >> 8 * index & 0xFF) * factor


def _channel(name: str, factor: int, lost: list[str], records: Records) -> NDArray[Any]:
    values = records[name]
    scaled = np.rint(values.astype(np.float64) * factor)
    if "last digits of colours" not in lost and ((scaled / factor).astype(values.dtype) != values).any():
        lost.append("last digits of colours")
    return scaled
