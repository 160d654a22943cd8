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
from pcgc.io.las.header import OFFSET_TIME, STANDARD_TIME
from pcgc.io.las.meanings import KIND_OF_TIME
from pcgc.io.las.records import (
    AXES,
    COLOURS,
    FINE_ANGLE,
    FIRST_MODERN_FORMAT,
    TIME,
    WHOLE_ANGLE,
    bit_widths,
    standard_fields,
)
from pcgc.io.suffixes import TABLE_SUFFIXES
from pcgc.layout import Field

_FORMATS = (0, 2, 1, 6, 3, 7, 8)  # by size; wave packets mean nothing without their own file's VLRs
_SYNONYMS = {"class": "classification", "infrared": "nir", "nearinfrared": "nir", "scanchannel": "scannerchannel"}
_SYNONYMS |= {"flightlineedge": "edgeofflightline", "scandirection": "scandirectionflag"}
_SYNONYMS |= {"returnnum": "returnnumber"}
_SYNONYMS |= dict.fromkeys(("numreturns", "numberreturns", "nreturns"), "numberofreturns")
_SYNONYMS |= dict.fromkeys(("scanangledeg", "scanangle(deg)", "scanangle[deg]", "scanangledegrees"), "scanangle")
_RESERVED = ("bit_fields", "raw_classification", "classification_flags")  # laspy's names for the packed bytes
_WIDENED = {"|b1": "|u1", "<f2": "<f4"}
_ANGLE_STEP, _MOST_DEGREES = 0.006, 180
_LATEST_OF_WEEK = 2 * 7 * 86_400  # seconds; a flight may count on past the week's end
_LATEST_ADJUSTED = 1e9  # in 2043, so greater times count from another epoch


@dataclass
class Mapping:
    point_format: int
    columns: dict[str, Values]  # by the name in the LAS file; the rest are zero
    extras: list[Field] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)
    time_flags: int = 0  # for the header's global encoding


@dataclass
class _Range:
    least: float = 0  # of the finite values
    greatest: float = 0
    finite: bool = True
    whole: bool = True

    def add(self, values: NDArray[Any]) -> None:
        if values.dtype.kind == "f":
            finite = values[np.isfinite(values)]
            self.finite &= len(finite) == len(values)
            self.whole &= bool((np.rint(finite) == finite).all())
            values = finite
        self.least = min(self.least, float(values.min(initial=0)))
        self.greatest = max(self.greatest, float(values.max(initial=0)))

    def within(self, least: float, greatest: float) -> bool:
        return self.finite and least <= self.least and self.greatest <= greatest


class FieldSurvey:
    """Sees the values of the fields that have one of LAS's names, and then gives each field its place."""

    def __init__(self, export: Export) -> None:
        self._export = export
        standard = {_key(each.name) for number in _FORMATS for each in _plain_fields(number)}
        numbers = [each for each in export.all_stored() if each.field.count == 1 and each.field.type[1] in "biuf"]
        self._named = {key: each for each in reversed(numbers) if (key := _key(each.field.name)) in standard}
        self._colours = export.word_colours()
        self._ranges = {each: _Range() for each in self._named.values()}

    @property
    def needs_values(self) -> bool:
        return bool(self._ranges)

    def add(self, records: Records) -> None:
        for column, seen in self._ranges.items():
            seen.add(column.values(records))

    def choose(self, *, modern: bool) -> Mapping:
        """The smallest point format among those that have a place for the classes, and for the most fields."""
        formats = [number for number in _FORMATS if number >= FIRST_MODERN_FORMAT or not modern]
        if self._colours:
            formats = [number for number in formats if Field(COLOURS[0], "<u2") in standard_fields(number)]
        options = {number: self._placed(number) for number in formats}
        point_format, placed = max(options.items(), key=lambda item: ("classification" in item[1], len(item[1])))
        # Return 0 is invalid, and tools that keep first or last returns would drop every point.
        returns = placed["return_number"].values if "return_number" in placed else _ones
        mapping = Mapping(point_format, {"return_number": _ones})
        mapping.columns["number_of_returns"] = lambda records: np.maximum(returns(records), 1)
        mapping.columns |= {name: each.values for name, each in placed.items()}
        mapping.columns |= {each.field.name: each.values for each in self._colours}
        if TIME in placed:
            self._label_times(mapping)
        held = [*self._export.axes(), *placed.values(), *self._colours]
        for each in self._export.with_rest(held + self._export.colours()[3:])[len(held) :]:
            _add_extras(mapping, each)
        mapping.lost += self._export.meanings.lost(
            {each.name for each in self._export.layout.fields} - {TIME, FINE_ANGLE}
        )
        return mapping

    def _placed(self, point_format: int) -> dict[str, Column]:
        """For each of the format's fields that holds all the values of its namesake, that one."""
        placed: dict[str, Column] = {}
        for target in _plain_fields(point_format):
            if target.name in (WHOLE_ANGLE, FINE_ANGLE):
                placed |= self._placed_angles(target.name)
            elif source := self._named.get(_key(target.name)):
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

    def _placed_angles(self, target: str) -> dict[str, Column]:
        """Whole degrees fit either of LAS's fields for them. Fractions need the finer, and stay as extra bytes too."""
        if not (source := self._named.get(_key(FINE_ANGLE)) or self._named.get(_key(WHOLE_ANGLE))):
            return {}
        seen = self._ranges[source]
        if self._counts_steps(source):
            return {target: source} if target == FINE_ANGLE and seen.within(-(2**15), 2**15 - 1) else {}
        if target == WHOLE_ANGLE:
            return {target: source} if seen.whole and seen.within(-(2**7), 2**7 - 1) else {}
        if not seen.within(-_MOST_DEGREES, _MOST_DEGREES):
            return {}

        def steps(records: Records) -> NDArray[Any]:
            return np.rint(source.values(records).astype(np.float64) / _ANGLE_STEP)

        return {target: Column(Field(target, "<i2"), steps, source.origins if seen.whole else ())}

    def _counts_steps(self, angles: Column) -> bool:
        """Other programs give degrees. pcgc and laspy give the stored steps, with their own type or other names."""
        layout, seen = self._export.layout, self._ranges[angles]
        is_stored_type = angles.field.type[1:] == "i2" and layout.suffix not in TABLE_SUFFIXES
        is_as_stored = is_stored_type or any(each.name == "scanner_channel" for each in layout.fields)
        is_beyond_degrees = _key(angles.field.name) == _key(FINE_ANGLE) and not seen.within(-360, 360)
        return seen.whole and (is_beyond_degrees or (angles.field.name == FINE_ANGLE and is_as_stored))

    def _label_times(self, mapping: Mapping) -> None:
        """As the cloud's own LAS header does, or else by their size."""
        flags, seen = self._export.meanings.time_flags, self._ranges[self._named[_key(TIME)]]
        if flags is None:
            is_of_week = not (seen.least < 0 or seen.greatest >= _LATEST_OF_WEEK)
            flags, is_unknown = 0 if is_of_week else STANDARD_TIME, seen.greatest >= _LATEST_ADJUSTED
        else:
            is_unknown = bool(flags & OFFSET_TIME)
        mapping.time_flags = flags & STANDARD_TIME
        mapping.lost += [KIND_OF_TIME] * is_unknown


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
