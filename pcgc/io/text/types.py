"""Giving types to numbers that were parsed from text."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcgc import roles
from pcgc.arrays import Floats
from pcgc.io.precision import are_printed_floats, are_whole
from pcgc.io.text.rows import Lines, RowParser
from pcgc.layout import Layout

_INTEGER_TYPES = ("|u1", "<u2", "<i2", "<i4", "<u4", "<i8")
_LARGEST_WITHOUT_ALPHA = 2.0**-125  # of a packed colour, as a float


def fits_type(numbers: Floats, type: str) -> bool:
    """Whether an integer type holds all the numbers."""
    limits = np.iinfo(type)
    return are_whole(numbers) and bool(limits.min <= numbers.min(initial=0) and numbers.max(initial=0) <= limits.max)


def in_narrowest_type(numbers: Floats) -> NDArray[Any]:
    """As integers, if they are all whole."""
    if not are_whole(numbers):
        return numbers
    least, most = numbers.min(initial=0), numbers.max(initial=0)
    return numbers.astype(
        next(each for each in _INTEGER_TYPES if np.iinfo(each).min <= least and most <= np.iinfo(each).max)
    )


def wide_integers(cells: Sequence[str], type: str) -> NDArray[Any] | None:
    """The cells in an integer type of 64 bits, if it holds them all. As float64 they would be rounded."""
    try:
        numbers, limits = [int(cell) for cell in cells], np.iinfo(type)
    except ValueError:
        return None
    return np.array(numbers, type) if all(limits.min <= number <= limits.max for number in numbers) else None


def _packed_type(numbers: Floats, declared: str) -> str | None:
    """Programs print a packed colour's bits as a whole number, signed or not, whichever type they declare.

    No colour is such a number as a float: it is minute without an alpha, and vast if it is opaque.
    """
    if declared == "<f4" and (abs(numbers) <= _LARGEST_WITHOUT_ALPHA).all():
        return declared  # these are too sparse for their digits to show it
    return next((type for type in (declared, "<u4", "<i4") if type != "<f4" and fits_type(numbers, type)), None)


class DeclaredParser(RowParser):
    """Rows whose header gives their types and their number."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._places: dict[str, range] = {}
        width = 0
        for field in layout.fields:
            self._places[field.name] = range(width, width + field.count)
            width += field.count
        wide = [at for field in layout.fields if field.type[1:] in ("i8", "u8") for at in self._places[field.name]]
        super().__init__(width, wide)

    def read_fields(self, lines: Lines) -> dict[str, NDArray[Any]]:
        """Each in its declared type, or as float64 where that type could not have printed it."""
        rows, layout = self.read(lines, self._layout.count), self._layout
        fields, packed = {}, roles.packed_colour_name(layout)
        for field in layout.fields:
            places = self._places[field.name]
            values = rows[:, places.start : places.stop]
            if places.start in self.texts:
                values = np.column_stack([self._wide(self.texts[place], field.type) for place in places])
            elif field.name == packed and (type := _packed_type(values, field.type)):
                values = values.astype(type)
            elif (
                fits_type(values, field.type)
                if field.is_integer
                else field.type == "<f4" and are_printed_floats(values)
            ):
                values = values.astype(field.type)
            fields[field.name] = values
        singles = [axis for axis in layout.axes if layout.field(axis).type == "<f4"]
        if any(fields[axis].dtype == np.float64 for axis in singles):
            fields.update({axis: rows[:, self._places[axis].start] for axis in singles})
        return fields

    def _wide(self, cells: list[str], type: str) -> NDArray[Any]:
        integers = wide_integers(cells, type)
        return np.array([self.number(cell, 0) for cell in cells]) if integers is None else integers
