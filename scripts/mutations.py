"""Random changes to a stream that its checksums do not show, at each depth from the header to the coders' bytes."""

import math
import struct
from contextlib import suppress
from dataclasses import replace
from random import Random

from repacking import Unpacked, header_sections, with_header_sections

from pcgc import limits
from pcgc.errors import StreamError
from pcgc.layout import Fit
from pcgc.stream import wire
from pcgc.stream.header import Flag, FrameSection, Tile

# A stream may take time in step with its claims, so a claim that is believed stays small.
COUNTS = [0, 1, 2, 7, 8, 127, 128, 1023, 1024, 2**14]
EDGES = [*COUNTS, limits.MAX_TILE_VOXELS, 2**31, limits.MAX_POINTS, 2**44, 2**51, 2**62, 2**63 - 1]
SINGLES = [0.0, -1.0, 1e-9, 1e38, -1e38, math.inf, -math.inf, math.nan]
DOUBLES = [*SINGLES, 5e-324, 1e-100, 1e100, 1e308]
TYPES = ["|u1", "|i1", "|b1", "<u2", ">i2", "<i4", "<u8", "<i8", "<f2", "<f4", ">f4", "<f8", "|S3"]
NAMES = ["red", "alpha", "rgb", "nx", "intensity", "gps_time", "return_number", "X", "#0", "a b\n", "\0", "\ud800"]
SUFFIXES = ["", ".ply", ".pcd", ".las", ".laz", ".npy", ".csv", ".bin"]


def mutated(content: bytes, random: Random) -> bytes:
    unpacked = Unpacked.of(content)
    if not unpacked.bodies or random.random() < 0.2:
        sections = header_sections(content)
        kind = _some_kind(sections, random)
        return with_header_sections(content, {kind: _bytes(sections[kind], random)})

    number = random.randrange(len(unpacked.bodies))
    if random.random() < 0.6:
        has_records = unpacked.bodies[number][FrameSection.RECORDS]
        unpacked = (_records if has_records and random.random() < 0.7 else _section)(unpacked, number, random)
        if random.random() < 0.7:
            return unpacked.packed()
    return random.choice([_claims, _flags, _field, _envelope])(unpacked, number, random).packed()


def _some_kind(sections: dict[int, bytes], random: Random) -> int:
    """Mostly one that is there."""
    return random.choices(list(sections), [10 if body else 1 for body in sections.values()])[0]


def _bytes(content: bytes, random: Random) -> bytes:
    start = random.randint(0, min(len(content), random.choice([16, len(content)])))  # parameters come first
    inserted, removed = random.choice(
        [
            (random.randbytes(1), 1),
            (random.randbytes(4), 4),
            (b"", random.choice([1, 4, len(content)])),
            (bytes([random.choice([0, 255])]) * random.choice([4, 64, 4096]), random.choice([0, len(content)])),
            (wire.unsigned(random.choice(EDGES)), 1),
        ]
    )
    if len(content) % 8 == 0 and random.random() < 0.3:
        start, inserted, removed = start // 8 * 8, struct.pack("<d", random.choice(DOUBLES)), 8
    return content[:start] + inserted + content[start + removed :]


def _section(unpacked: Unpacked, number: int, random: Random) -> Unpacked:
    kind = _some_kind(unpacked.bodies[number], random)
    return unpacked.with_section(kind, _bytes(unpacked.bodies[number][kind], random), number)


def _records(unpacked: Unpacked, number: int, random: Random) -> Unpacked:
    """The scan coder's parameters, or the bytes of one field."""
    length, runs = unpacked.runs(number)
    parts = random.choice(runs)
    place = random.choice([0, random.randrange(len(parts))])
    parts[place] = _bytes(parts[place], random)
    return unpacked.with_runs(length, runs, number)


def _claims(unpacked: Unpacked, number: int, random: Random) -> Unpacked:
    frame, count = unpacked.header.frames[number], random.choice(COUNTS)
    unpacked = unpacked.with_header(flags=unpacked.header.flags & ~Flag.EVERY_RECORD)  # which would pin the counts
    if isinstance(frame, Tile):
        high = tuple(end + random.choice(EDGES) for end in frame.high)
        name, value = random.choice([("mode", random.choice([None, *range(9)])), ("high", high), ("voxels", count)])
        return unpacked.with_entry(number, **{name: value}).with_header(input_points=limits.MAX_VOXELISED_POINTS)
    if random.random() < 0.3:
        return unpacked.with_entry(number, **{random.choice(["low", "high"]): random.choices(SINGLES, k=3)})
    with suppress(StreamError):  # an earlier change may have spoiled the runs
        unpacked = unpacked.with_runs(count, unpacked.runs(number)[1], number)
    return unpacked.with_entry(number, records=count)


def _flags(unpacked: Unpacked, _: int, random: Random) -> Unpacked:
    return unpacked.with_header(flags=unpacked.header.flags ^ random.choice(list(Flag)))


def _field(unpacked: Unpacked, _: int, random: Random) -> Unpacked:
    layout = unpacked.header.layout
    old = random.choice(layout.fields)
    new = random.choice(
        [
            replace(old, type=random.choice(TYPES)),
            replace(old, count=random.choice([2, 3, 9])),
            replace(old, name=random.choice(NAMES)),
        ]
    )
    fields = tuple(new if field == old else field for field in layout.fields)
    unpacked = unpacked.with_header(catalogue=None)  # its ranges cannot be packed for other fields
    return unpacked.with_layout(fields=fields, axes=tuple(new.name if a == old.name else a for a in layout.axes))


def _envelope(unpacked: Unpacked, _: int, random: Random) -> Unpacked:
    """What a writer reads: the bytes under LZMA, and the format that they are said to have."""
    if random.random() < 0.2:
        return unpacked.with_layout(suffix=random.choice(SUFFIXES))
    old = unpacked.header.layout.envelope
    head = replace(old, head=_bytes(old.head, random))
    others = [replace(old, tail=_bytes(old.tail, random)), replace(old, fit=random.choice(list(Fit)))]
    return unpacked.with_layout(envelope=random.choice([head, head, *others]))
