"""Format 2, which is read and no longer written. Its header is format 3's, with fewer sections and a plain CRS."""

from pcgc.layout import Layout
from pcgc.stream import format_3, parts
from pcgc.stream.header import Frame, FrameSection, Header, Sections
from pcgc.stream.parts import HeaderSection, check_chunk_length
from pcgc.stream.wire import Reader

FRAME_SECTIONS = frozenset(kind for kind in FrameSection if FrameSection.SKELETON <= kind <= FrameSection.COLOURS)
NUMBERED_CHECKSUMS = True


def read_header(content: bytes) -> Header:
    sections = Reader(content).sections({kind for kind in HeaderSection if kind <= HeaderSection.NORMALS})
    return format_3.header_of(sections, parts.read_las(sections[HeaderSection.LAS]), version=2)


def read_frame(body: bytes) -> Sections:
    return Reader(body).sections(FRAME_SECTIONS)


def field_blocks(section: bytes, frame: Frame, layout: Layout) -> list[list[bytes]]:
    """For each run of a records section, the bytes of each field."""
    return [blocks for _, (_, *blocks) in read_runs(section, frame.records, layout)]


def read_runs(section: bytes, count: int, layout: Layout) -> list[tuple[int, list[bytes]]]:
    """For each run, its count of records, the record coder's parameters and the bytes of each field."""
    reader = Reader(section)
    length = reader.unsigned()
    check_chunk_length(length, layout.record_size)
    return [
        (min(length, count - start), [reader.take(reader.unsigned()) for _ in range(1 + len(layout.fields))])
        for start in range(0, count, length)
    ]
