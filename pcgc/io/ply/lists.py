"""The rows of a binary PLY element, whose lists make their sizes vary."""

import struct
from array import array
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from pcgc.arrays import Bools, Ints
from pcgc.errors import InputError
from pcgc.io.ply.header import Element

Bytes = NDArray[np.uint8]


def bodies_of(content: bytes, elements: Sequence[Element]) -> list[Bytes]:
    """The bytes of each of the elements that `content` begins with."""
    data, bodies = np.frombuffer(content, np.uint8), []
    for element in elements:
        size = element.rows * sum(_gaps(element)) + int(list_sizes(data, element).sum())
        bodies.append(data[:size])
        data = data[size:]
    return bodies


def list_sizes(data: Bytes, element: Element) -> Ints:
    """(rows, lists): the bytes of each list, with its length, in the rows that `data` begins with."""
    gaps = _gaps(element)
    least = element.rows * (sum(gaps) + sum(int(each.length[2:]) for each in element.lists))
    if least > len(data):
        raise InputError(
            f"it is truncated: {least:,} bytes are needed for {element.count:,} '{element.name}' rows, "
            f"but {len(data):,} are left"
        )
    if not element.rows or not element.lists:
        return np.empty((element.rows, len(element.lists)), np.int64)
    # In a mesh of triangles alone, every row is like the first.
    (first,) = _walk(data, replace(element, count=1))
    row_size = sum(gaps) + int(first.sum())
    if row_size * element.count <= len(data):
        rows = data[: row_size * element.count].reshape(element.count, row_size)
        starts = np.cumsum(gaps[:-1] + first) - first
        lengths = [rows[:, at : at + int(each.length[2:])] for at, each in zip(starts, element.lists, strict=True)]
        if all((length == length[0]).all() for length in lengths):
            return np.broadcast_to(first, (element.count, len(first)))
    return _walk(data, element)


def list_mask(element: Element, sizes: Ints) -> Bools:
    """For each byte of the rows, whether it belongs to a list."""
    runs = np.empty((len(sizes), 2 * sizes.shape[1] + 1), np.int64)
    runs[:, ::2], runs[:, 1::2] = _gaps(element), sizes
    return np.repeat(np.tile(np.arange(runs.shape[1]) % 2 == 1, len(runs)), runs.ravel())


def text_lines(data: Bytes, element: Element) -> list[bytes]:
    """Each row as text. The data is one of `bodies_of`."""
    lines, position = [], 0
    for _ in range(element.rows):
        cells: list[float] = []
        for each in element.properties:
            count = 1
            if each.length:
                (count,) = struct.unpack_from(_format(each.length), data.data, position)
                cells.append(count)
                position += int(each.length[2:])
            cells += struct.unpack_from(_format(each.type, count), data.data, position)
            position += count * int(each.type[2:])
        lines.append(" ".join(map(repr, cells)).encode())
    return lines


def _gaps(element: Element) -> list[int]:
    """The bytes of single values before each list, and after the last."""
    gaps = [0]
    for each in element.properties:
        if each.length:
            gaps.append(0)
        else:
            gaps[-1] += int(each.type[2:])
    return gaps


def _format(type: str, count: int = 1) -> str:
    letter = {"i8": "q", "u8": "Q"}.get(type[1:]) or np.dtype(type).char
    return f"{type[0].replace('|', '<')}{count}{letter}"


def _walk(data: Bytes, element: Element) -> Ints:
    *gaps, last_gap = _gaps(element)
    lists = zip(gaps, element.lists, strict=True)
    steps = [(gap, struct.Struct(_format(each.length)), int(each.type[2:])) for gap, each in lists]
    sizes, position, content = array("q"), 0, data.data
    for row in range(element.count):
        for gap, prefix, value_size in steps:
            position += gap
            (length,) = prefix.unpack_from(content, position) if position + prefix.size <= len(content) else (0,)
            if not isinstance(length, int) or not 0 <= length < 2**32:
                raise InputError(f"'{element.name}' row {row:,} has a list of length {length}")
            sizes.append(prefix.size + length * value_size)
            position += sizes[-1]
        position += last_gap
        if position > len(content):
            raise InputError(f"it is truncated: it holds only {row:,} of its '{element.name}' rows")
    return np.array(sizes, np.int64).reshape(element.count, -1)
