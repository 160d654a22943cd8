"""A LAS file's coordinate reference system, packed into bytes that travel in a stream.

The bytes are a zlib stream of one flag (1 if the file's header selects WKT) followed by the records, each as
user (u8, a place in `USERS`), record id (u16), length (u32) and data, little-endian.
"""

import struct
import zlib
from typing import NamedTuple

from pcgc.errors import InputError, OutputError

USERS = ("LASF_Projection", "liblas")
MAX_BYTES = 1 << 20
PLAIN_NAME = "coordinate reference system"  # among what an envelope holds
WKT, GEOTIFF_KEYS, GEOTIFF_DOUBLES, GEOTIFF_TEXT = 2112, 34735, 34736, 34737  # record ids

_RECORD_HEAD = struct.Struct("<BHI")
_BLOCK_BYTES = 0xFFFF


class Record(NamedTuple):
    """One variable-length record: WKT, or GeoTIFF keys or their parameters."""

    user: str
    record_id: int
    data: bytes


def geotiff_entries(data: bytes) -> list[tuple[int, ...]]:
    """Each is a key, the record that stores its values or 0, their count, and their index there or the value."""
    return list(struct.iter_unpack("<4H", data[8 : len(data) // 8 * 8]))


def geotiff_values(entries: list[tuple[int, ...]]) -> dict[int, int]:
    """Of the keys that hold their own value. Zero means that it is not stated."""
    return {key: value for key, stored_in, _, value in entries if value and not stored_in}


def pack(records: list[Record], selects_wkt: bool) -> bytes:
    """Serialise the records; none give no bytes."""
    if not records:
        return b""
    body = b"".join(_RECORD_HEAD.pack(USERS.index(user), number, len(data)) + data for user, number, data in records)
    if len(body) >= MAX_BYTES:
        raise InputError(f"its coordinate reference system takes {len(body):,} bytes, and the limit is {MAX_BYTES:,}")
    return _stored(bytes([selects_wkt]) + body)


def _stored(content: bytes) -> bytes:
    """A zlib stream of uncompressed blocks (RFC 1950 and 1951). zlib and zlib-ng give other bytes, even at level 0."""
    blocks = [content[start : start + _BLOCK_BYTES] for start in range(0, len(content), _BLOCK_BYTES)]
    framed = (
        struct.pack("<?HH", number == len(blocks), len(block), len(block) ^ 0xFFFF) + block
        for number, block in enumerate(blocks, 1)
    )
    return b"\x78\x01" + b"".join(framed) + zlib.adler32(content).to_bytes(4, "big")


def unpack(packed: bytes) -> tuple[list[Record], bool]:
    """Undo `pack`, trusting nothing in the bytes."""
    if not packed:
        return [], False
    damaged = OutputError("the stored coordinate reference system is damaged")
    inflater = zlib.decompressobj()
    records, position = [], 1
    try:
        body = inflater.decompress(packed, MAX_BYTES + 1)
        while position < len(body):
            user, record_id, length = _RECORD_HEAD.unpack_from(body, position)
            position += _RECORD_HEAD.size + length
            records.append(Record(USERS[user], record_id, body[position - length : position]))
    except (zlib.error, struct.error, IndexError):
        raise damaged from None
    if not inflater.eof or inflater.unused_data or position != len(body):
        raise damaged
    return records, bool(body[0])
