"""Holding a header's claims against the file, before anything is allocated for them."""

import os
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from pcgc.errors import InputError
from pcgc.limits import MAX_POINTS

_MAX_HEADER_BYTES = 1 << 20
_PADDING = b"\0 \t\r\n\x1a"


def file_size(file: BinaryIO) -> int:
    """Return the length of an open file in bytes."""
    return os.fstat(file.fileno()).st_size


def check_point_count(count: int) -> None:
    """Refuse a number of points that pcgc does not take."""
    if count < 0:
        raise InputError(f"its header claims {count} points")
    if count > MAX_POINTS:
        raise InputError(f"it claims {count:,} points, and the limit is {MAX_POINTS:,}; split it into smaller files")


def check_bytes_left(file: BinaryIO, needed: int, what: str) -> None:
    """Refuse a file with fewer than `needed` bytes after the current position."""
    left = max(file_size(file) - file.tell(), 0)
    if left < needed:
        raise InputError(f"it is truncated: {needed:,} bytes are needed for {what}, but {left:,} are left")


def check_only_padding_left(file: BinaryIO) -> None:
    """Refuse data that the header does not account for: its count or its types must be wrong."""
    left = file_size(file) - file.tell()
    while block := file.read(1 << 20):
        if block.strip(_PADDING):
            raise InputError(f"it holds {left:,} bytes more than its header describes")


def map_records(file: BinaryIO, dtype: np.dtype[Any], count: int, what: str = "points") -> NDArray[Any]:
    """Map `count` records at the current position and step past them. The caller copies what it keeps."""
    start, length = file.tell(), count * dtype.itemsize
    check_bytes_left(file, length, f"{count:,} {what}")
    if not length:
        return np.empty(count, dtype)
    records = np.asarray(np.memmap(file, dtype, "r", start, (count,)))
    file.seek(start + length)
    return records


def header_lines(file: BinaryIO, last_keyword: str) -> list[str]:
    """Read the text header of a file whose body may be binary, through the line that `last_keyword` opens."""
    lines: list[str] = []
    while line := file.readline(max(_MAX_HEADER_BYTES - file.tell(), 0)):
        lines.append(line.decode("utf-8-sig", errors="replace").strip())
        if lines[-1].split()[:1] == [last_keyword]:
            return lines
    raise InputError(f"its header has no {last_keyword} line, so it is truncated or in another format")
