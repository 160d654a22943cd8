"""What a LAS header says of its fields' values, which other formats have no header for."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcgc.arrays import Records
from pcgc.io.columns import Column, scaled
from pcgc.io.las.extra_bytes import Extra, Option, extras_of
from pcgc.io.las.header import Header
from pcgc.io.las.records import FINE_ANGLE, FIRST_MODERN_FORMAT, TIME
from pcgc.layout import Envelope

KIND_OF_TIME = "the kind of GPS time"


class Meanings:
    """There are none unless the envelope is a LAS file's."""

    def __init__(self, envelope: Envelope) -> None:
        header = Header.of(envelope)
        self.time_flags = header.time_flags if header else None
        self._is_modern, self._has_angles = bool(header and header.point_format >= FIRST_MODERN_FORMAT), False
        self._extras = {extra.field: extra for extra in (extras_of(header) if header else ())}

    def applied(self, stored: Column) -> Column:
        """With the scale and offset of extra bytes, and with NaN for their no-data value."""
        if self._is_modern and stored.field.name == FINE_ANGLE:
            return self._noting_angles(stored)
        if not (extra := self._extras.get(stored.field)):
            return stored
        column = stored
        if _is_scaled(extra):
            scale = extra.numbers(Option.SCALE) if extra.states(Option.SCALE) else 1.0
            offset = extra.numbers(Option.OFFSET) if extra.states(Option.OFFSET) else 0.0
            column = scaled(stored, scale, offset, as_decimals=True)
        if not extra.states(Option.NO_DATA) or _is_too_wide(extra):
            return column
        type_ = np.promote_types(column.field.type, np.float32).str

        def values(records: Records) -> NDArray[Any]:
            numbers = column.values(records).astype(type_)
            numbers[extra.is_missing(stored.values(records))] = np.nan
            return numbers

        return replace(column.typed(type_), values=values)

    def lost(self, written: Collection[str]) -> list[str]:
        """What these fields no longer tell without the header."""
        marked = (each for each in self._extras.values() if each.states(Option.NO_DATA) and _is_too_wide(each))
        lost = [f"the no-data value of {each.field.name}" for each in marked if each.field.name in written]
        lost += [f"the unit of {FINE_ANGLE} (0.006 degrees)"] * (self._has_angles and FINE_ANGLE in written)
        return lost + [KIND_OF_TIME] * bool(self.time_flags and TIME in written)

    def _noting_angles(self, stored: Column) -> Column:
        """Zeros mean the same in any unit."""

        def values(records: Records) -> NDArray[Any]:
            steps = stored.values(records)
            self._has_angles |= bool(steps.any())
            return steps

        return replace(stored, values=values)


def _is_scaled(extra: Extra) -> bool:
    return extra.states(Option.SCALE) or extra.states(Option.OFFSET)


def _is_too_wide(extra: Extra) -> bool:
    """For a float, which alone can be NaN."""
    return extra.field.type[1:] in ("i8", "u8") and not _is_scaled(extra)
