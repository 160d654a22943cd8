"""Format 2, which is read and no longer written. Its header is format 3's, with fewer sections and a plain CRS."""

from collections.abc import Sequence

from pcgc.layout import Layout
from pcgc.stream import format_3, parts, wire
from pcgc.stream.header import FrameSection, Header
from pcgc.stream.parts import HeaderSection, check_chunk_length
from pcgc.stream.wire import Reader

FRAME_SECTIONS = frozenset(kind for kind in FrameSection if kind <= FrameSection.COLOURS)
NUMBERED_CHECKSUMS = True


def read_header(content: bytes) -> Header:
    sections = Reader(content).sections({kind for kind in HeaderSection if kind <= HeaderSection.NORMALS})
    return format_3.header_of(sections, parts.read_las(sections[HeaderSection.LAS]), version=2)


def write_records(length: int, chunks: Sequence[Sequence[bytes]]) -> bytes:
    """A frame's records section: the record coder's output for each run of `length` records."""
    return wire.unsigned(length) + b"".join(wire.unsigned(len(part)) + part for chunk in chunks for part in chunk)


def read_records(section: bytes, count: int, layout: Layout) -> list[tuple[int, list[bytes]]]:
    """For each run, its count of records, the record coder's parameters and the bytes of each field."""
    reader = Reader(section)
    length = reader.unsigned()
    check_chunk_length(length, layout.record_size)
    return [
        (min(length, count - start), [reader.take(reader.unsigned()) for _ in range(1 + len(layout.fields))])
        for start in range(0, count, length)
    ]
