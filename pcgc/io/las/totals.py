"""What a LAS header says of its records: counts, the box, and the ranges of times and of extra bytes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcgc.arrays import Records
from pcgc.io.las.extra_bytes import Extra, Option, extras_of, redescribe
from pcgc.io.las.header import Header
from pcgc.io.las.records import AXES, TIME
from pcgc.layout import LasFrame


class _Range:
    def __init__(self) -> None:
        self.ends: NDArray[Any] | None = None  # the greatest, then the least, in the values' own type

    def add(self, values: NDArray[Any]) -> None:
        values = values[~np.isnan(values)] if values.dtype.kind == "f" else values
        if len(values):
            ends = np.array([values.max(), values.min(), *(() if self.ends is None else self.ends)])
            self.ends = np.array([ends.max(), ends.min()])


class Totals:
    """Sees the records on their way into a file. Only the count is taken unless the header `is_stale`."""

    def __init__(self, header: Header, *, is_stale: bool) -> None:
        self.count = 0
        self._header, self._is_stale = header, is_stale
        self._by_return = np.zeros(256, np.int64)
        self._axes, self._times = [_Range() for _ in AXES], _Range()
        ranged = (each for each in extras_of(header) if each.states(Option.LEAST) or each.states(Option.GREATEST))
        self._extras = {extra: [_Range() for _ in range(extra.field.count)] for extra in ranged}

    def counting(self, pieces: Iterator[Records]) -> Iterator[Records]:
        for records in pieces:
            self.count += len(records)
            if self._is_stale:
                self._add(records)
            yield records

    def fill_in(self, frame: LasFrame) -> None:
        header = self._header
        header.set_counts(self.count, self._by_return[1:16].tolist())
        header.values["scale"], header.values["offset"] = frame.scale, frame.offset
        for box, steps, scale, offset in zip(header.values["box"], self._axes, frame.scale, frame.offset, strict=True):
            box[:] = 0 if steps.ends is None else steps.ends * scale + offset
        header.values["time_range"] = 0 if self._times.ends is None else self._times.ends
        if self._extras:
            redescribe(header, (self._with_range(extra).descriptor for extra in extras_of(header)))

    def _add(self, records: Records) -> None:
        self._by_return += np.bincount(records["return_number"], minlength=len(self._by_return))
        for axis, steps in zip(AXES, self._axes, strict=True):
            steps.add(records[axis])
        if self._header.minor >= 5 and TIME in (records.dtype.names or ()):
            self._times.add(records[TIME][records[TIME] != 0])  # LAS 1.5 takes zero for no time
        for extra, ranges in self._extras.items():
            stored = records[extra.field.name].reshape(len(records), extra.field.count)
            for values, is_missing, seen in zip(stored.T, extra.is_missing(stored).T, ranges, strict=True):
                seen.add(values[~is_missing])

    def _with_range(self, extra: Extra) -> Extra:
        """A field that has no value states no range."""
        ends = [seen.ends for seen in self._extras.get(extra, ())]
        for end, option in enumerate((Option.GREATEST, Option.LEAST)):
            if extra.states(option):
                numbers = [each[end] for each in ends if each is not None]
                extra = extra.restated(option, np.array(numbers) if len(numbers) == len(ends) else None)
        return extra
