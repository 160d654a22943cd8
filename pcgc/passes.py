"""Single passes over a cloud's records. numpy would take several, and as long as the quick model does."""

from typing import Any, NamedTuple

import numpy as np

from pcgc.arrays import Bools
from pcgc.kernels import export, inline
from pcgc.kernels.memory import Buffer, part, prefetch, view
from pcgc.kernels.simd import (
    LANES,
    FloatVector,
    IntVector,
    bit_length,
    floats,
    from_bits,
    gather,
    ints,
    lane_numbers,
    lanes_set,
    select,
    single_from_bits,
    total,
    unsigned_shift,
)

AXIS_TYPES = ("<i4", "<f4", "<f8")  # that `Axes` can have
_INTEGER, _SINGLE, _DOUBLE = range(3)
# Rasters mark a missing value with the largest float32 or float64, printed to two digits or more.
_NO_DATA_SINGLE, _NO_DATA_DOUBLE = (3.4e38, 3.403e38), 1.79e308
_ROUNDER = 1.5 * 2**23  # a float32 sum with it has no fraction
_EXACT_SINGLE_POWER = 1e10  # the last power of ten that float32 holds
_GOLDEN = 0x61C88647  # 2^32 over the golden ratio, negated, so that its multiples lie far apart
VECTOR_BYTES = 64  # the size of record whose digest is quickest
_GLANCE = 192  # coordinates, which rule out most counts of decimals at once
_AHEAD = 2048  # bytes; a pass is as slow as memory


class Axes(NamedTuple):
    """Where the positions lie in records."""

    records: Buffer[np.uint8]
    size: int  # of a record
    type: int  # its place in AXIS_TYPES
    offsets: tuple[int, int, int]


@inline
def is_missing(coordinates: Any) -> Bools:
    """Which are NaN, infinite, or a raster's mark for no data. It takes an array, or in a kernel a number."""
    sizes = abs(coordinates)
    return ~(sizes < _NO_DATA_DOUBLE) | ((sizes >= _NO_DATA_SINGLE[0]) & (sizes <= _NO_DATA_SINGLE[1]))


@inline
def _word(records: Buffer[np.uint8], start: int) -> int:
    return view(part(records, start, 4), np.int32)[0]


@inline
def _coordinate(axes: Axes, start: int) -> float:
    if axes.type == _DOUBLE:
        return from_bits(view(part(axes.records, start, 8), np.int64)[0])
    bits = _word(axes.records, start)
    value: Any = np.float64(single_from_bits(bits)) if axes.type == _SINGLE else np.float64(bits)
    return value


@inline
def _position(axes: Axes, start: int) -> tuple[float, float, float, bool]:
    """And whether it is a point."""
    x, y = _coordinate(axes, start + axes.offsets[0]), _coordinate(axes, start + axes.offsets[1])
    z = _coordinate(axes, start + axes.offsets[2])
    if axes.type == _INTEGER or abs(x) + abs(y) + abs(z) < _NO_DATA_SINGLE[0]:  # false for NaN
        return x, y, z, True
    return x, y, z, not (is_missing(x) or is_missing(y) or is_missing(z))


@inline
def _has_vectors(axes: Axes, start: int) -> bool:
    """Whether a vector of records follows, whose axes are float32 a whole number of words apart."""
    return axes.type == _SINGLE and not axes.size & 3 and start + LANES * axes.size <= len(axes.records)


@inline
def _vectors(axes: Axes, start: int) -> tuple[FloatVector, FloatVector, FloatVector]:
    records, places, span = axes.records, lane_numbers() * (axes.size >> 2), (LANES - 1) * axes.size + 4
    xs = gather(view(part(records, start + axes.offsets[0], span), np.float32), places)
    ys = gather(view(part(records, start + axes.offsets[1], span), np.float32), places)
    return xs, ys, gather(view(part(records, start + axes.offsets[2], span), np.float32), places)


@export
def find_points(axes: Axes, points: Buffer[np.float64], is_point: Buffer[np.uint8]) -> int:
    """Returns how many there are."""
    count = 0
    for record in range(len(is_point)):
        x, y, z, found = _position(axes, record * axes.size)
        points[3 * count], points[3 * count + 1], points[3 * count + 2], is_point[record] = x, y, z, np.int64(found)
        count += found
    return count


@export
def find_box(axes: Axes, corners: Buffer[np.float64], lanes: Buffer[np.float32]) -> int:
    """Returns how many points there are. `lanes` is room for six vectors."""
    if axes.type == _INTEGER and len(axes.records):
        _box_of_integers(axes, corners)
        return len(axes.records) // axes.size
    lows, highs = (floats(np.inf), floats(np.inf), floats(np.inf)), (floats(-np.inf), floats(-np.inf), floats(-np.inf))
    count, low, high = 0, (np.inf, np.inf, np.inf), (-np.inf, -np.inf, -np.inf)
    for first in range(0, len(axes.records), LANES * axes.size):
        if _has_vectors(axes, first):
            xs, ys, zs = _vectors(axes, first)
            if lanes_set(abs(xs) + abs(ys) + abs(zs) < _NO_DATA_SINGLE[0] / 2) == LANES:
                lows = (min(xs, lows[0]), min(ys, lows[1]), min(zs, lows[2]))
                highs = (max(xs, highs[0]), max(ys, highs[1]), max(zs, highs[2]))
                count += LANES
                continue
        for start in range(first, min(first + LANES * axes.size, len(axes.records)), axes.size):
            x, y, z, found = _position(axes, start)
            if found:
                count += 1
                low = (x if x < low[0] else low[0], y if y < low[1] else low[1], z if z < low[2] else low[2])
                high = (x if x > high[0] else high[0], y if y > high[1] else high[1], z if z > high[2] else high[2])
    for axis in range(3):
        view(lanes, FloatVector)[axis], view(lanes, FloatVector)[3 + axis] = lows[axis], highs[axis]
        corners[axis], corners[3 + axis] = low[axis], high[axis]
        for lane in range(LANES):
            corners[axis] = min(corners[axis], lanes[axis * LANES + lane])
            corners[3 + axis] = max(corners[3 + axis], lanes[(3 + axis) * LANES + lane])
    return count


@inline
def _box_of_integers(axes: Axes, corners: Buffer[np.float64]) -> None:
    records, (at_x, at_y, at_z) = axes.records, axes.offsets
    low = high = (_word(records, at_x), _word(records, at_y), _word(records, at_z))
    for start in range(0, len(records), axes.size):
        prefetch(records, start + _AHEAD)
        x, y, z = _word(records, start + at_x), _word(records, start + at_y), _word(records, start + at_z)
        low, high = (
            (min(x, low[0]), min(y, low[1]), min(z, low[2])),
            (max(x, high[0]), max(y, high[1]), max(z, high[2])),
        )
    corners[0], corners[1], corners[2] = low
    corners[3], corners[4], corners[5] = high


@export
def fewest_decimals(coordinates: Buffer[np.float64], least: int, most: int, single: bool) -> int:
    """Those from `least` to `most` that give every coordinate as float64, or else as float32; or one more."""
    power = 1.0
    for decimals in range(most + 1):
        if (
            decimals >= least
            and _lie_on(part(coordinates, 0, min(len(coordinates), _GLANCE)), power, single)
            and _lie_on(coordinates, power, single)
        ):
            return decimals
        power *= 10  # which is exact up to 10^22
    return most + 1


@inline
def _lies_on(coordinate: float, power: float, single: bool) -> bool:
    rounded = np.rint(coordinate * power) / power
    return (np.float64(np.float32(rounded)) if single else rounded) == coordinate


@inline
def _lie_on(coordinates: Buffer[np.float64], power: float, single: bool) -> bool:
    misses = 0
    for place in range(len(coordinates)):
        misses += not _lies_on(coordinates[place], power, single)
    return misses == 0


@export
def points_lie_on(axes: Axes, power: float, single: bool, limit: float) -> bool:
    """As `_lie_on`, for the points of records, each of whose whole numbers must also be below the limit."""
    for first in range(0, len(axes.records), LANES * axes.size):
        if single and power <= _EXACT_SINGLE_POWER and _has_vectors(axes, first):
            xs, ys, zs = _vectors(axes, first)
            if lanes_set(_surely_lie_on(xs, power) & _surely_lie_on(ys, power) & _surely_lie_on(zs, power)) == LANES:
                continue
        for start in range(first, min(first + LANES * axes.size, len(axes.records)), axes.size):
            x, y, z, found = _position(axes, start)
            same = _lies_on(x, power, single) & _lies_on(y, power, single) & _lies_on(z, power, single)
            if found and not (same and max(abs(x), abs(y), abs(z)) * power < limit):
                return False
    return True


@inline
def _surely_lie_on(coordinates: FloatVector, power: float) -> Any:
    """In float32 throughout, which serves for whole numbers below 2^22."""
    scaled = coordinates * power
    return (((scaled + _ROUNDER) - _ROUNDER) / power == coordinates) & (abs(scaled) < _ROUNDER / 3)


@export
def count_bit_lengths(records: Buffer[np.uint8], size: int, offset: int, counts: Buffer[np.int64]) -> None:
    """Of a field of 16 bits."""
    for start in range(offset, len(records), size):
        prefetch(records, start + _AHEAD)
        counts[bit_length(view(part(records, start, 2), np.uint16)[0])] += 1


@inline
def _mixed(words: IntVector) -> IntVector:
    """MurmurHash3's last step. With less, two changes of sign could cancel in a sum."""
    words = (words ^ unsigned_shift(words, 16)) * -0x7A143595
    words = (words ^ unsigned_shift(words, 13)) * -0x3D4D51CB
    return words ^ unsigned_shift(words, 16)


@export
def digest(records: Buffer[np.uint8], size: int, first: int) -> int:
    """A sum of a hash of each word and its place, with records numbered from `first`.

    So the digests of a cloud's pieces add up to that of the whole, modulo 2^32. The last record may be short.
    """
    sums = ints(0)
    for offset in range(0, size, VECTOR_BYTES):
        spare = lane_numbers() * 32 + 32 - 8 * (size - offset)  # each word's bits beyond the record
        mask = select(spare < 32, unsigned_shift(ints(-1), min(max(spare, 0), 31)), 0)
        keys = _mixed(lane_numbers() + offset) + ints(first) * _GOLDEN
        for start in range(offset, len(records), size):
            prefetch(records, start + _AHEAD)
            if start + VECTOR_BYTES <= len(records):
                words = view(part(records, start, VECTOR_BYTES), IntVector)[0]
            else:
                words = ints(0)
                for place in range(len(records) - start):
                    words |= select(lane_numbers() == place >> 2, records[start + place] << (8 * (place & 3)), 0)
            sums, keys = sums + _mixed((words & mask) ^ keys), keys + _GOLDEN
    return total(sums)
