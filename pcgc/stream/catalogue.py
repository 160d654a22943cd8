"""What a header says of the records' values, so that a listing decodes nothing and a query skips frames."""

import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from pcgc.layout import Field, Layout, Triple
from pcgc.stream import wire
from pcgc.stream.wire import Reader

Range = tuple[float, float]  # the least and the greatest value but NaN; with none, the first is the greater
Counts = Mapping[int, int]  # of the records with each value

_CODES = {"u1": "B", "i1": "b", "u2": "H", "i2": "h", "u4": "I", "i4": "i", "u8": "Q", "i8": "q", "f4": "f", "f8": "d"}


class EntryKind(IntEnum):
    RANGES = 0
    COUNTS = 1


@dataclass(frozen=True)
class Catalogue:
    """A field has an entry for each chunk, or one for all the tiles."""

    max_error: float
    source_size: int  # of the file that was encoded, as it lay on the disk; 0 if there was none
    bounds: tuple[Triple, Triple] | None  # of the decoded points
    ranges: Mapping[str, Sequence[Range]]
    counts: Mapping[str, Sequence[Counts]]


def can_list(field: Field) -> bool:
    return field.count == 1 and field.type[1:] in _CODES


def range_format(field: Field) -> struct.Struct:
    return struct.Struct("<2" + _CODES[field.type[1:]])


def write_catalogue(catalogue: Catalogue | None, layout: Layout) -> bytes:
    if not catalogue:
        return b""
    bounds = wire.doubles(*catalogue.bounds[0], *catalogue.bounds[1]) if catalogue.bounds else b""
    pieces = [wire.doubles(catalogue.max_error), wire.unsigned(catalogue.source_size), wire.blocks([bounds])]
    for place, field in enumerate(layout.fields):
        if ranges := catalogue.ranges.get(field.name):
            body = b"".join(range_format(field).pack(*each) for each in ranges)
            pieces += [wire.unsigned(place, EntryKind.RANGES, len(body)), body]
        if counts := catalogue.counts.get(field.name):
            body = b"".join(wire.unsigned(len(each), *each, *each.values()) for each in counts)
            pieces += [wire.unsigned(place, EntryKind.COUNTS, len(body)), body]
    return b"".join(pieces)


def catalogue_of(parsed: Any, layout: Layout, entries: int) -> Catalogue | None:
    """From the kernels' `Parsed`."""
    if not parsed.has_catalogue:
        return None
    ranges, counts = {}, {}
    for listing in parsed.listings:
        field = layout.fields[listing.place]
        if listing.kind == EntryKind.RANGES:
            ranges[field.name] = list(range_format(field).iter_unpack(listing.entries))
        elif listing.kind == EntryKind.COUNTS:
            reader = Reader(listing.entries)
            counts[field.name] = [_read_counts(reader) for _ in range(entries)]
    bounds = (parsed.bounds[:3], parsed.bounds[3:]) if parsed.bounds else None
    return Catalogue(parsed.max_error, parsed.source_size, bounds, ranges, counts)


def _read_counts(reader: Reader) -> Counts:
    values = [reader.unsigned() for _ in range(reader.unsigned())]
    return {value: reader.unsigned() for value in values}
