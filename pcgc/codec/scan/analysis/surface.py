"""Chooses the reference columns of a dense surface's columns."""

from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from pcgc.codec.scan.columns import ZERO_COLUMN
from pcgc.codec.scan.layer import LINES, Method
from pcgc.codec.scan.models.mixture import UNBOUNDED
from pcgc.codec.scan.writer import ChunkWriter, LayerPlan, Values

_ALIKE_BITS = 4  # a reference column of a far wider range would swamp the fits
_SAMPLE_STEPS = 512
_GROUPS, _PERIOD = 1, 2  # frequent updates gain more for their time than a wider network does


@dataclass
class Raster:
    """A chunk whose positions are voxels in raster order."""

    writer: ChunkWriter
    axes: tuple[int, ...]
    _lines: tuple[int, ...] = ()
    _bits: dict[int, int] = field(default_factory=dict)  # of each column so far that may be a reference column

    def add_column(self, values: Values, largest: int, field_number: int) -> int:
        """Its reference columns are the latest two columns of a like range."""
        writer, bits = self.writer, largest.bit_length()
        if not self._lines:
            first = writer.add(LayerPlan(Method.RASTER_LINES, self.axes))
            self._lines = tuple(range(first, first + LINES))
        writer.load(values)
        refs = islice((ref for ref in reversed(self._bits) if abs(self._bits[ref] - bits) <= _ALIKE_BITS), 2)
        references = [column for ref in refs for column in (ref, ref + 1)]
        references += [ZERO_COLUMN] * (4 - len(references))
        parameters = (min(largest, UNBOUNDED), _GROUPS, _PERIOD, int(self._follows(references[0])))
        column = writer.add(LayerPlan(Method.SURFACE, (*references, *self._lines), parameters), field_number)
        self._bits[column] = bits
        return column

    def _follows(self, ref: int) -> bool:
        """Whether the reference column's change is a better guess of the next column's than none."""
        changes, ref_changes = (
            np.diff(self.writer.first_rows(column, _SAMPLE_STEPS).astype(np.int64), axis=0)
            for column in (self.writer.columns, ref)
        )
        return bool(8 * abs(changes - ref_changes).sum() < 7 * abs(changes).sum())
