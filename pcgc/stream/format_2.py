"""The records sections of format 2, which is read and no longer written."""

from pcgc.layout import Layout
from pcgc.stream.header import Frame
from pcgc.stream.reading import check_run_length
from pcgc.stream.wire import Reader


def field_blocks(section: bytes, frame: Frame, layout: Layout) -> list[list[bytes]]:
    """For each run of a records section, the bytes of each field."""
    return [blocks for _, (_, *blocks) in read_runs(section, frame.records, layout)]


def read_runs(section: bytes, count: int, layout: Layout) -> list[tuple[int, list[bytes]]]:
    """For each run, its count of records, the record coder's parameters and the bytes of each field."""
    reader = Reader(section)
    length = reader.unsigned()
    check_run_length(length, layout.record_size)
    return [
        (min(length, count - start), [reader.take(reader.unsigned()) for _ in range(1 + len(layout.fields))])
        for start in range(0, count, length)
    ]
