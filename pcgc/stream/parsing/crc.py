"""zlib's CRC-32, four bytes at a step."""

import struct
import zlib
from typing import Any

from pcgc.kernels import function
from pcgc.kernels.memory import Buffer, Byte, Word, part, view
from pcgc.stream.wire import CHECKSUM_BYTES

_ALL = 0xFFFFFFFF
# What each byte adds to the remainder when 0, 1, 2 and 3 more follow it.
_ENTRIES = (zlib.crc32(bytes([byte]) + bytes(after), _ALL) ^ _ALL for after in range(4) for byte in range(256))
_TABLES: Any = struct.pack("<1024I", *_ENTRIES)


@function
def ends_in_checksum(content: Buffer[Byte], start: int) -> bool:
    tables, size = view(_TABLES, Word), len(content) - CHECKSUM_BYTES
    words, crc = view(part(content, 0, size), Word), (start & _ALL) ^ _ALL
    for place in range(len(words)):
        crc ^= words[place]
        low = tables[768 + (crc & 255)] ^ tables[512 + ((crc >> 8) & 255)]
        crc = low ^ tables[256 + ((crc >> 16) & 255)] ^ tables[crc >> 24]
    for place in range(4 * len(words), size):
        crc = tables[(crc ^ content[place]) & 255] ^ (crc >> 8)
    return crc ^ _ALL == view(part(content, size, CHECKSUM_BYTES), Word)[0]
