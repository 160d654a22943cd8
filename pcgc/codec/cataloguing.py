"""The encoder's pass for the catalogue: the counts and ranges of the fields by which people choose records."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pcgc import roles
from pcgc.arrays import Records
from pcgc.cloud import bytes_of, offset_of, with_fields
from pcgc.kernels import export, inline
from pcgc.kernels.memory import Buffer, part, prefetch, view
from pcgc.layout import Field, Layout, Triple
from pcgc.stream.catalogue import Catalogue, Counts, Range, can_list, range_format

_RANGED_NAMES = ("intensity", "point_source_id")  # besides the time; each costs about a nanosecond a record
_BYTE_VALUES = 256
_BLOCK_BYTES = 1 << 14  # each field's loop finds them in the first cache
_LOWEST, _HIGHEST = -(2**63), 2**63 - 1
_INFINITY = {4: 0x7F800000 << 32, 8: 0x7FF << 52}  # by a float's size, in the top bits


@dataclass(frozen=True)
class Entry:
    """Of one frame."""

    ranges: dict[str, Range]
    counts: dict[str, Counts]


def describes_records(layout: Layout) -> bool:
    """Whether a listing has more to say of them than their number and their box."""
    return bool(layout.las or roles.class_name(layout) or roles.return_name(layout) or roles.time_name(layout))


def entry_of(records: Records, layout: Layout, *, among_others: bool) -> Entry:
    """Only the time's range is of use where there is no frame to skip."""
    wanted = [roles.time_name(layout), *map(layout.number_names.get, _RANGED_NAMES if among_others else ())]
    ranged, counted = _fields(layout, wanted), _fields(layout, [roles.class_name(layout), roles.return_name(layout)])
    if not (len(records) and (ranged or counted)):
        return Entry({}, {})
    plain = [replace(f, type=f.type.replace(">", "<")) for f in ranged] + [replace(f, type="|u1") for f in counted]
    if plain != ranged + counted:  # as a table's classes are. Those that are no bytes are not counted.
        with np.errstate(invalid="ignore"):
            given, records = records, with_fields(records, tuple(plain))
        counted = [field for field in counted if (records[field.name] == given[field.name]).all()]

    keys = np.array([(offset_of(records, field.name), field.size, *_key_masks(field)) for field in ranged], np.int64)
    offsets = np.array([offset_of(records, field.name) for field in counted], np.int64)
    ends = np.tile(np.array([_HIGHEST, _LOWEST], np.int64), (len(ranged), 1))
    counts = np.zeros((len(counted), _BYTE_VALUES), np.int64)
    _survey(bytes_of(records), records.itemsize, keys, ends, offsets, counts)
    return Entry(
        {field.name: _range_of(field, *pair) for field, pair in zip(ranged, ends.tolist(), strict=True)},
        {
            field.name: {value: count for value, count in enumerate(row) if count}
            for field, row in zip(counted, counts.tolist(), strict=True)
        },
    )


def catalogue_of(
    entries: Sequence[Entry], bounds: tuple[Triple, Triple] | None, max_error: float, source_size: int
) -> Catalogue:
    first = entries[0] if entries else Entry({}, {})
    ranges = {name: [entry.ranges[name] for entry in entries] for name in first.ranges}
    everywhere = (name for name in first.counts if all(name in entry.counts for entry in entries))
    counts = {name: [entry.counts[name] for entry in entries] for name in everywhere}
    return Catalogue(max_error, source_size, bounds, ranges, counts)


def _fields(layout: Layout, names: Sequence[str | None]) -> list[Field]:
    return [field for name in names if name and can_list(field := layout.field(name))]


def _key_masks(field: Field) -> tuple[int, int, int]:
    """A value of any type, in the top bits of an int64, becomes a key that sorts as it does.

    These are the bits to flip in every value, those to flip in a negative one, and the greatest magnitude but NaN.
    """
    if field.type[1] == "f":
        return 0, _HIGHEST, _INFINITY[field.size]
    return _LOWEST if field.type[1] == "u" else 0, 0, _HIGHEST


def _range_of(field: Field, low: int, high: int) -> Range:
    if low > high:
        return np.inf, -np.inf
    flipped, flipped_if_negative, _ = _key_masks(field)
    values = ((key ^ flipped ^ ((key >> 63) & flipped_if_negative)) >> (64 - 8 * field.size) for key in (low, high))
    return range_format(field).unpack(b"".join(value.to_bytes(field.size, "little", signed=True) for value in values))


@inline
def _top_bits(records: Buffer[np.uint8], start: int, size: int) -> int:
    if size == 8:
        return view(part(records, start, 8), np.int64)[0]
    if size == 4:
        return view(part(records, start, 4), np.int32)[0] << 32
    return view(part(records, start, 2), np.uint16)[0] << 48 if size == 2 else records[start] << 56


@inline
def _widen(block: Buffer[np.uint8], step: int, key: Buffer[np.int64], size: int, ends: Buffer[np.int64]) -> None:
    low, high, flipped, flipped_if_negative, greatest = ends[0], ends[1], key[2], key[3], key[4]
    for start in range(key[0], len(block), step):
        bits = _top_bits(block, start, size)
        if size <= 2:  # no float
            low, high = min(low, bits ^ flipped), max(high, bits ^ flipped)
        elif (bits & _HIGHEST) <= greatest:
            bits ^= flipped ^ ((bits >> 63) & flipped_if_negative)
            low, high = min(low, bits), max(high, bits)
    ends[0], ends[1] = low, high


@export
def _survey(
    records: Buffer[np.uint8],
    size: int,
    keys: Buffer[np.int64],
    ends: Buffer[np.int64],
    offsets: Buffer[np.int64],
    counts: Buffer[np.int64],
) -> None:
    """For each ranged field, `keys` has its offset, its size and its masks. `offsets` has up to two, to be counted."""
    length = max(_BLOCK_BYTES // size, 1) * size
    for first in range(0, len(records), length):
        block = part(records, first, min(length, len(records) - first))
        if len(offsets):  # both fields in one loop, since each count waits for the last of its value
            one, other, more = offsets[0], offsets[len(offsets) - 1], len(offsets) - 1
            for start in range(0, len(block), size):
                prefetch(records, first + start + length)
                counts[block[start + one]] += 1
                counts[more * _BYTE_VALUES + block[start + other]] += more
        for field in range(len(ends) // 2):
            key, pair = part(keys, 5 * field, 5), part(ends, 2 * field, 2)
            if key[1] == 8:  # a loop of its own for each usual size
                _widen(block, size, key, 8, pair)
            elif key[1] == 2:
                _widen(block, size, key, 2, pair)
            else:
                _widen(block, size, key, key[1], pair)
