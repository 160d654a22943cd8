"""The order in which the scan coder takes a tile's records, and the places that it is given.

In raster order the voxels come slice by slice, so that each has whole rows of neighbours before it.
"""

import numpy as np

from pcgc.arrays import Ints
from pcgc.geometry import morton
from pcgc.stream.wire import malformed

REACH = 1 << 20  # voxels that a tile may span on any axis
_PLACE_BITS = 30


def raster_section(voxels: Ints) -> bytes:
    """The slowest axis, which is the longest; or nothing, if the tile is too wide."""
    spans = morton.highest(voxels) - morton.lowest(voxels)
    return bytes([int(spans.argmax())]) if spans.max() < REACH else b""


def raster_order(voxels: Ints, section: bytes, reach: int = REACH) -> tuple[Ints, Ints]:
    """The voxels' rows in that order, and their (N, 3) places from the tile's corner, with the slowest axis first."""
    places = voxels - morton.lowest(voxels)
    if section not in (b"\0", b"\1", b"\2") or places.max() >= reach:
        raise malformed("a tile's raster order is out of range")
    places = np.roll(places, -section[0], axis=1)
    order = np.argsort(places[:, 0] << 42 | places[:, 1] << 21 | places[:, 2], kind="stable")
    return order, places.take(order, axis=0)


def arranged(voxels: Ints, raster: bytes) -> tuple[Ints, Ints]:
    """Their rows in the order in which they are coded, and the (N, 3) places that the coder is given."""
    if raster:
        return raster_order(voxels, raster)
    places = voxels - morton.lowest(voxels)
    return np.arange(len(voxels)), places >> max(int(places.max()).bit_length() - _PLACE_BITS, 0)


def as_given(places: Ints) -> Ints:
    return np.ascontiguousarray(places.T, np.int32)
