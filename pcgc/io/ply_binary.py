"""The rows of a binary PLY element, whose lists make their sizes vary."""

import mmap
import struct
from collections.abc import Iterator
from itertools import islice
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from pcgc.errors import InputError
from pcgc.io.claims import check_bytes_left, file_size, map_records
from pcgc.io.ply_header import Element


def read_scalars(file: BinaryIO, element: Element) -> NDArray[Any]:
    """Return the element's properties other than lists as a structured array, and step past it."""
    dtype = np.dtype([(each.name, each.value) for each in element.scalars])
    what = f"'{element.name}' rows"
    if not element.count or element.scalars == element.properties:
        return map_records(file, dtype, element.count if element.properties else 0, what)

    shortest_row = sum((each.value if each.length is None else each.length).itemsize for each in element.properties)
    check_bytes_left(file, element.count * shortest_row, f"{element.count:,} {what}")
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        start = file.tell()
        first_row = list(islice(_walk(data, start, element), len(element.properties)))
        records = _map_rows_like(first_row, file, element)
        if records is not None:
            return records[list(dtype.names)] if dtype.names else np.empty(element.count, dtype)
        scalars, end = bytearray(), start
        for begin, end, is_list in _walk(data, start, element):
            if not is_list:
                scalars += data[begin:end]
    file.seek(end)
    return np.ndarray(element.count, dtype, scalars)


def _map_rows_like(first_row: list[tuple[int, int, bool]], file: BinaryIO, element: Element) -> NDArray[Any] | None:
    """Map the rows at once if every list is as long as in the first, as in a mesh of triangles alone."""
    start = file.tell()
    row_bytes = first_row[-1][1] - start
    if start + element.count * row_bytes > file_size(file):
        return None
    layout = {
        each.name: (each.value if each.length is None else each.length, begin - start)
        for each, (begin, _, _) in zip(element.properties, first_row, strict=True)
    }
    formats, offsets = zip(*layout.values(), strict=True)
    dtype = np.dtype({"names": list(layout), "formats": formats, "offsets": offsets, "itemsize": row_bytes})
    records = map_records(file, dtype, element.count)
    lengths = [records[each.name] for each in element.properties if each.length is not None]
    return records if all((length == length[0]).all() for length in lengths) else None


def _walk(data: mmap.mmap, position: int, element: Element) -> Iterator[tuple[int, int, bool]]:
    """Yield where each property of each row begins and ends, and whether it is a list."""
    steps = [
        (
            each.value.itemsize,
            None if each.length is None else struct.Struct(each.length.byteorder.strip("|") + each.length.char),
        )
        for each in element.properties
    ]
    size = len(data)
    for row in range(element.count):
        for value_bytes, prefix in steps:
            begin = position
            position += value_bytes if prefix is None else prefix.size
            if prefix is not None and position <= size:
                (length,) = prefix.unpack_from(data, begin)
                if length < 0 or not isinstance(length, int):
                    raise InputError(f"'{element.name}' row {row:,} has a list of length {length}")
                position += length * value_bytes
            if position > size:
                raise InputError(f"it is truncated: it holds {row:,} of its {element.count:,} '{element.name}' rows")
            yield begin, position, prefix is not None
