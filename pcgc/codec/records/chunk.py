"""Codes a chunk of records, in their order and bit for bit."""

import zlib

import numpy as np

from pcgc.arrays import Ints, Records
from pcgc.cloud import dtype_of
from pcgc.layout import Layout
from pcgc.stream import wire

MOST_RECORDS, MOST_BYTES = 1 << 20, 1 << 26


def chunk_length(layout: Layout, fast: bool) -> int:
    """The records in a chunk: whole rows of an organised cloud, where one fits."""
    most = max(min(MOST_RECORDS, MOST_BYTES // layout.record_size), 1)
    return most - most % layout.width if 0 < layout.width <= most else most


def encode_chunk(records: Records, layout: Layout, *, fast: bool = False, known_axes: bool = False) -> list[bytes]:
    """The shared parameters, then a section for each field."""
    skipped = layout.axes if known_axes else ()
    return [b"", *(b"" if f.name in skipped else zlib.compress(records[f.name].tobytes(), 1) for f in layout.fields)]


def decode_chunk(sections: list[bytes], count: int, layout: Layout, positions: Ints | None = None) -> Records:
    """`positions` are the (N, 3) axes of a chunk that was coded with `known_axes`."""
    records = np.empty(count, dtype_of(layout.fields))
    for field, section in zip(layout.fields, sections[1:], strict=True):
        column = records[field.name]
        if positions is not None and field.name in layout.axes:
            column[...] = positions[:, layout.axes.index(field.name)]
            continue
        try:
            content = zlib.decompressobj().decompress(section, column.nbytes)
            column[...] = np.frombuffer(content, field.type).reshape(column.shape)
        except (zlib.error, ValueError) as error:
            raise wire.malformed("a field is damaged") from error
    return records
