"""Arrays that hold some bytes of every record: those of an `.npz` that is not compressed, and Fortran's columns.

Deflate is never rebuilt, since zlib and zlib-ng write other bytes.
"""

import struct
import zipfile
from collections.abc import Iterator
from itertools import accumulate
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcgc.cloud import Cloud, Source, bytes_of, chunk_rows
from pcgc.io.npy.header import read_header
from pcgc.io.rebuilding import Match
from pcgc.runtime.memory import check_room
from pcgc.runtime.threads import Workers
from pcgc.stream import wire

_LOCAL_HEADER = struct.Struct("<26xHH")  # of a member of a zip file: the sizes of its name and of its extra field
_GLANCE = 64  # rows


class _Array(NamedTuple):
    start: int  # in the file
    offset: int  # in a record
    width: int


def recipe(file: BinaryIO, source: Source) -> bytes | None:
    return b"".join(wire.unsigned(each.offset, each.width) for each in _arrays(file, source)) or None


def pieces(source: Source, recipe: bytes, workers: Workers) -> Iterator[bytes]:
    reader, rows = wire.Reader(recipe), _rows(source)
    while reader.remaining:
        yield from _content(source, rows, reader.unsigned(), reader.unsigned())


def matches(file: BinaryIO, source: Source, recipe: bytes, workers: Workers) -> Iterator[Match]:
    position, rows = 0, _rows(source)
    for start, offset, width in _arrays(file, source):
        yield Match(b"", [(0, 0, start - position)])
        yield from map(Match, _content(source, rows, offset, width))
        position = start + width * len(rows)


def _rows(source: Source) -> NDArray[np.uint8]:
    """Whole, as the readers of these files hold them."""
    layout = source.layout
    if not isinstance(source, Cloud):
        check_room(layout.count, layout.record_size)
    return bytes_of(Cloud.collect(source).records).reshape(layout.count, layout.record_size)


def _content(source: Source, rows: NDArray[np.uint8], offset: int, width: int) -> Iterator[bytes]:
    if not 0 < width <= rows.shape[1] - offset:
        raise wire.malformed("an array of its file lies outside its records")
    step = chunk_rows(source.layout)
    return (rows[first : first + step, offset : offset + width].tobytes() for first in range(0, len(rows), step))


def _arrays(file: BinaryIO, source: Source) -> list[_Array]:
    """Those that the records hold, in the file's order."""
    rows, found = _rows(source), []
    offsets = list(accumulate((field.size for field in source.layout.fields[:-1]), initial=0))
    for start, width in _stretches(file, source):
        file.seek(start)
        stored = np.frombuffer(file.read(width * len(rows)), np.uint8).reshape(len(rows), width)
        for offset in offsets:
            ours = rows[:, offset : offset + width]
            if np.array_equal(ours[:_GLANCE], stored[:_GLANCE]) and np.array_equal(ours, stored):
                found.append(_Array(start, offset, width))
                break
    return found


def _stretches(file: BinaryIO, source: Source) -> Iterator[tuple[int, int]]:
    """The start of each run of bytes that may have so many for every record, and that number."""
    count = source.layout.count
    for member in _members(file) if source.layout.suffix == ".npz" else [0]:
        file.seek(member)
        header, start = read_header(file), file.tell()
        if count and header.size and header.size % count == 0:
            width = header.dtype.itemsize if header.fortran_order else header.size // count
            yield from ((at, width) for at in range(start, start + header.size - width * count + 1, width * count))


def _members(file: BinaryIO) -> list[int]:
    """Where those that are not compressed begin."""
    with zipfile.ZipFile(file) as archive:
        heads = [entry.header_offset for entry in archive.infolist() if entry.compress_type == zipfile.ZIP_STORED]
    starts = []
    for head in sorted(set(heads)):
        file.seek(head)
        starts.append(head + _LOCAL_HEADER.size + sum(_LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))))
    return starts
