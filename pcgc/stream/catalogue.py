"""What a header says of the records' values, so that a listing decodes nothing and a query skips frames."""

import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum

from pcgc.layout import Field, Layout, Triple
from pcgc.stream import wire
from pcgc.stream.wire import Reader, malformed

Range = tuple[float, float]  # the least and the greatest value but NaN; with none, the first is the greater
Counts = Mapping[int, int]  # of the records with each value

_CODES = {"u1": "B", "i1": "b", "u2": "H", "i2": "h", "u4": "I", "i4": "i", "u8": "Q", "i8": "q", "f4": "f", "f8": "d"}


class _Kind(IntEnum):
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
            pieces += [wire.unsigned(place, _Kind.RANGES, len(body)), body]
        if counts := catalogue.counts.get(field.name):
            body = b"".join(wire.unsigned(len(each), *each, *each.values()) for each in counts)
            pieces += [wire.unsigned(place, _Kind.COUNTS, len(body)), body]
    return b"".join(pieces)


def read_catalogue(body: bytes, layout: Layout, entries: int) -> Catalogue | None:
    if not body:
        return None
    reader, ranges, counts = Reader(body), {}, {}
    max_error, source_size, corners = reader.double(), reader.unsigned(), Reader(reader.take(reader.unsigned()))
    bounds = (corners.triple(), corners.triple()) if corners.remaining else None
    while reader.remaining:
        place, kind, listed = reader.unsigned(), reader.unsigned(), Reader(reader.take(reader.unsigned()))
        if place >= len(layout.fields) or not can_list(field := layout.fields[place]):
            raise malformed("its catalogue lists a field that is no number of its records")
        if kind == _Kind.RANGES:
            pair = range_format(field)
            ranges[field.name] = [pair.unpack(listed.take(pair.size)) for _ in range(entries)]
        elif kind == _Kind.COUNTS:
            counts[field.name] = [_read_counts(listed) for _ in range(entries)]
    return Catalogue(max_error, source_size, bounds, ranges, counts)


def _read_counts(reader: Reader) -> Counts:
    values = [reader.unsigned() for _ in range(reader.unsigned())]
    return {value: reader.unsigned() for value in values}
