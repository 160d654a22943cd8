"""Finding a place in a LAS record for each field of a cloud from another format."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcgc.arrays import Records
from pcgc.cloud import EXACT_INTEGERS
from pcgc.io.columns import Column, Values, single_values
from pcgc.io.export import Export
from pcgc.io.las.extra_bytes import MOST_DESCRIBED, NAME_BYTES, TYPES, distinct
from pcgc.io.las.records import AXES, COLOURS, FIRST_MODERN_FORMAT, bit_widths, standard_fields
from pcgc.layout import Field

_FORMATS = (0, 2, 1, 6, 3, 7, 8)  # by size; wave packets mean nothing without their own file's VLRs
_SYNONYMS = {"class": "classification", "infrared": "nir", "nearinfrared": "nir", "scanchannel": "scannerchannel"}
_SYNONYMS |= {"flightlineedge": "edgeofflightline", "scandirection": "scandirectionflag"}
_RESERVED = ("bit_fields", "raw_classification", "classification_flags")  # laspy's names for the packed bytes
_WIDENED = {"|b1": "|u1", "<f2": "<f4"}
_FULL_COLOUR = 0xFFFF
_COLOUR_DIGITS = "precision of colours"


@dataclass
class Mapping:
    point_format: int
    columns: dict[str, Values]  # by the name in the LAS file; the rest are zero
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

    def __init__(self, export: Export) -> None:
        self._export = export
        standard = {_key(each.name) for number in _FORMATS for each in _plain_fields(number)}
        numbers = [each for each in export.all_stored() if each.field.count == 1 and each.field.type[1] in "biuf"]
        self._named = {key: each for each in reversed(numbers) if (key := _key(each.field.name)) in standard}
        self._colours = export.colours()
        self._ranges = {each: _Range() for each in (*self._colours[:3], *self._named.values())}

    @property
    def needs_values(self) -> bool:
        return bool(self._ranges)

    def add(self, records: Records) -> None:
        for column, seen in self._ranges.items():
            seen.add(column.values(records))

    def choose(self, *, modern: bool) -> Mapping:
        """The smallest point format among those that have a place for the classes, and for the most fields."""
        white = self._white()
        formats = [number for number in _FORMATS if number >= FIRST_MODERN_FORMAT or not modern]
        if white:
            formats = [number for number in formats if Field(COLOURS[0], "<u2") in standard_fields(number)]
        options = {number: self._placed(number) for number in formats}
        point_format, placed = max(options.items(), key=lambda item: ("classification" in item[1], len(item[1])))
        # Return 0 is invalid, and tools that keep first or last returns would drop every point.
        mapping = Mapping(point_format, {"return_number": _ones, "number_of_returns": _ones})
        mapping.columns |= {name: each.values for name, each in placed.items()}
        channels = self._colours[:3] if white else []
        mapping.columns |= {each.field.name: _in_16_bits(each, white, mapping.lost) for each in channels}
        held = [*self._export.axes(), *placed.values(), *channels]
        for each in self._export.with_rest(held + (self._colours[3:] if white else []))[len(held) :]:
            _add_extras(mapping, each)
        return mapping

    def _placed(self, point_format: int) -> dict[str, Column]:
        """For each of the format's fields that holds all the values of its namesake, that one."""
        placed = {}
        for target in _plain_fields(point_format):
            if source := self._named.get(_key(target.name)):
                seen = self._ranges[source]
                if not target.is_integer:
                    fits = not source.field.is_integer or seen.within(1 - EXACT_INTEGERS, EXACT_INTEGERS - 1)
                elif width := bit_widths(point_format).get(target.name):
                    fits = seen.whole and seen.within(0, 2**width - 1)
                else:
                    fits = seen.whole and seen.within(np.iinfo(target.type).min, np.iinfo(target.type).max)
                if fits:
                    placed[target.name] = source
        return placed

    def _white(self) -> int:
        """The value of a full channel, or 0 if the cloud has no colours that LAS holds."""
        if not self._colours:
            return 0
        kind, ranges = self._colours[0].field.type[1:], [self._ranges[each] for each in self._colours[:3]]
        likeliest_first = [1] * (kind[0] == "f") + [255] * (kind != "u2") + [_FULL_COLOUR]
        for full in likeliest_first:
            if all(seen.within(0, full) and (seen.whole or full == 1) for seen in ranges):
                return full
        return 0


def _add_extras(mapping: Mapping, source: Column) -> None:
    """One for each of its values, since LAS has withdrawn its arrays."""
    type_ = np.dtype(source.field.type).newbyteorder("<").str
    type_ = _WIDENED.get(type_, type_)
    if type_ not in TYPES or len(mapping.extras) + source.field.count > MOST_DESCRIBED:
        mapping.lost.append(source.field.name)
        return
    # Other programs would take these for the standard fields, or refuse the file.
    standard = {_letters(each) for each in (*_RESERVED, *(each.name for each in standard_fields(mapping.point_format)))}
    for each in single_values([source]):
        name = each.field.name
        wanted = (f"original_{name}" if _letters(name) in standard else name).encode(errors="replace")
        if len(wanted) > NAME_BYTES:
            mapping.lost.append(f"the whole name of {name}")
        mapping.extras.append(extra := Field(distinct(wanted.decode(), mapping.columns), type_))
        mapping.columns[extra.name] = each.values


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


def _in_16_bits(channel: Column, white: int, lost: list[str]) -> Values:
    factor = _FULL_COLOUR // white

    def values(records: Records) -> NDArray[Any]:
        stored = channel.values(records)
        levels = np.rint(stored.astype(np.float64) * factor)
        if white == 1 and _COLOUR_DIGITS not in lost and ((levels / factor).astype(stored.dtype) != stored).any():
            lost.append(_COLOUR_DIGITS)
        return levels

    return values
