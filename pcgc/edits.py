"""Telling from its records how a cloud was edited, since numpy gives no notice of it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcgc import passes, roles
from pcgc.arrays import Ints, Records
from pcgc.derived import checksum_of
from pcgc.layout import Envelope, Fit, Layout
from pcgc.whites import possible_whites

_SHADES, _DARKEST = 24, 6  # powers of two, from 2**-6 up


@dataclass(frozen=True, eq=False)
class Origin:
    """The records that a layout came with. Its methods take contiguous records."""

    count: int
    checksum: int | None = None  # None if they were never held together
    records: Records | None = None  # a copy, only where faces, an image's shape or the like may depend on their order
    white: int = 0
    shades: Ints | None = None  # how bright they were, if that decided `white`

    @staticmethod
    def of(records: Records, layout: Layout) -> "Origin":
        order_matters = layout.width or (set(layout.envelope.holds) - {"comments"} and not layout.las)
        copy = records.copy() if order_matters else None
        return Origin(len(records), checksum_of(records), copy, layout.white, _shades(records, layout))

    def layout_for(self, records: Records, layout: Layout) -> Layout:
        """Without whatever the edits have made untrue."""
        is_as_many, old = len(records) == self.count, self.records
        if is_as_many and checksum_of(records) == self.checksum:
            return layout
        # A dark part keeps the white of the whole. Colours that no part had may be on another scale.
        shades = _shades(records, layout) if layout.white == self.white else None
        if shades is not None and self.shades is not None and (shades > self.shades).any():
            layout = replace(layout, white=0)
        if not is_as_many or (old is not None and old.dtype == records.dtype and _have_moved(old, records, layout)):
            return refitted(layout, Fit.OTHER_ROWS)
        return refitted(layout, Fit.SAME_ROWS)


def refitted(layout: Layout, fit: Fit) -> Layout:
    """As `with_fit`, but a cloud that has nothing besides its records stays whole."""
    fitted = layout.with_fit(fit)
    return replace(fitted, envelope=Envelope()) if layout.envelope == Envelope() else fitted


def _shades(records: Records, layout: Layout) -> Ints | None:
    """How many records have their green in each power of two."""
    if not layout.white or len(possible_whites(layout)) == 1:
        return None
    green = roles.channel_names(layout)[1]
    if records.dtype[green] == "<u2" and records.dtype.fields:  # as in LAS
        counts = np.zeros(_SHADES, np.int64)
        passes.count_bit_lengths(
            records.view(np.uint8), records.itemsize, records.dtype.fields[green][1], counts[_DARKEST:]
        )
        return counts
    with np.errstate(all="ignore"):
        exponents = np.frexp(records[green].astype(np.float32))[1]
    return np.bincount((exponents + _DARKEST).clip(0, _SHADES - 1), minlength=_SHADES)


def _have_moved(old: Records, new: Records, layout: Layout) -> bool:
    """Whether rows have taken each other's places, perhaps with new values in some of their fields."""
    before, after = (_keys(*(records[axis] for axis in layout.axes)) for records in (old, new))
    arrivals = np.unique(after[before != after])
    if not len(arrivals):
        return False
    # A single value is a mark, such as the NaN or the zeros of a pixel without a return.
    if len(arrivals) > 1 and np.isin(arrivals, before).all():
        return True
    is_shuffled = False
    for name in old.dtype.names or ():
        before, after = _keys(old[name]), _keys(new[name])
        if not np.array_equal(before, after):
            is_shuffled = is_shuffled or np.array_equal(np.sort(before), np.sort(after))
        elif name in layout.axes and (before != before[0]).any():
            return False
    return is_shuffled


def _keys(*columns: NDArray[Any]) -> NDArray[np.bytes_]:
    """Each row's bytes, by which a NaN equals itself."""
    rows = np.hstack([np.ascontiguousarray(each).view(np.uint8).reshape(len(each), -1) for each in columns])
    return rows.view(f"S{rows.shape[1]}")[:, 0]
