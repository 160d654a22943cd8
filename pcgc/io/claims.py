"""Holding a header's claims against the file, before anything is allocated for them."""

import os
import re
from typing import BinaryIO

from pcgc.errors import InputError
from pcgc.limits import MAX_POINTS

MAX_HEADER_BYTES = 1 << 20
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


def padding_from(file: BinaryIO, start: int) -> bytes:
    """The end of a file. Data that the header does not account for is refused: its count or types must be wrong."""
    file.seek(start)
    while block := file.read(1 << 20):
        if block.strip(_PADDING):
            raise InputError(f"it holds {file_size(file) - start:,} bytes more than its header describes")
    file.seek(start)
    return file.read()


def header_lines(content: bytes, last_keyword: bytes) -> tuple[list[str], int]:
    """The lines of a text header, through the one that `last_keyword` opens, and their size in bytes."""
    # A binary body may begin with LF, so after CR it belongs to the line only if the line before also ended in LF.
    line = rb"[ \t]*" + last_keyword + rb"\b[^\r\n]*"
    end = re.search(rb"\n" + line + rb"(\r*\n|\r|\Z)|\r" + line + rb"([\r\n]|\Z)", content[:MAX_HEADER_BYTES])
    if end is None:
        raise InputError(f"its header has no {last_keyword.decode()} line, so it is truncated or in another format")
    lines = content[: end.end()].splitlines()
    return [line.decode("utf-8-sig", "surrogateescape").strip() for line in lines], end.end()
