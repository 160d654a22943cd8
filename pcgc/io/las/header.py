"""The bytes of a LAS file before and after its records, taken apart so that they join again as they were."""

from __future__ import annotations

import struct
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from pcgc.errors import InputError, OutputError
from pcgc.io.las.records import FIRST_MODERN_FORMAT
from pcgc.layout import Envelope, LasFrame
from pcgc.stream import las_crs

SIGNATURE = b"LASF"
COMPRESSED = 0x80  # in the header's point format
STANDARD_TIME, SELECTS_WKT, OFFSET_TIME = 0x01, 0x10, 0x40  # in its global encoding
MAX_VLR_BYTES = 0xFFFF  # longer ones must be extended records, which came with LAS 1.4
MAX_LEGACY_COUNT = 2**32 - 1  # of points, before LAS 1.4
SHORTEST_HEADER = 227

_HEADER = np.dtype(
    [
        ("signature", "S4"),
        ("source_id", "<u2"),
        ("global_encoding", "<u2"),
        ("project_id", "V16"),
        ("major", "u1"),
        ("minor", "u1"),
        ("system", "S32"),
        ("software", "S32"),
        ("date", "<u2", 2),
        ("header_size", "<u2"),
        ("points_start", "<u4"),
        ("vlr_count", "<u4"),
        ("point_format", "u1"),
        ("record_size", "<u2"),
        ("legacy_count", "<u4"),
        ("legacy_by_return", "<u4", 5),
        ("scale", "<f8", 3),
        ("offset", "<f8", 3),
        ("box", "<f8", (3, 2)),  # the greatest, then the least
        ("waveform_start", "<u8"),  # since LAS 1.3
        ("evlr_start", "<u8"),  # this and the next three since LAS 1.4
        ("evlr_count", "<u4"),
        ("count", "<u8"),
        ("by_return", "<u8", 15),
        ("time_range", "<f8", 2),  # the greatest, then the least; this and the next since LAS 1.5
        ("time_offset", "<u2"),
    ]
)
_HEADER_SIZES = (SHORTEST_HEADER,) * 3 + (235, 375, _HEADER.itemsize)  # by minor version
LATEST_MINOR = len(_HEADER_SIZES) - 1
_VLR_HEAD, _EVLR_HEAD = struct.Struct("<2s16sHH32s"), struct.Struct("<2s16sHQ32s")


class Vlr(NamedTuple):
    """A variable-length record, plain or extended."""

    padded_user: bytes
    record_id: int
    data: bytes
    description: bytes = b""
    reserved: bytes = b""

    @property
    def user(self) -> str:
        return text_of(self.padded_user)

    @property
    def kind(self) -> tuple[str, int]:
        return self.user, self.record_id

    def packed(self, head: struct.Struct) -> bytes:
        return head.pack(self.reserved, self.padded_user, self.record_id, len(self.data), self.description) + self.data


@dataclass
class Header:
    """In the file's order. The records lie between `before_points` and `before_evlrs`."""

    values: Any  # a record of `_HEADER`, zero where its version has no such field
    before_vlrs: bytes = b""
    vlrs: list[Vlr] = field(default_factory=list)
    before_points: bytes = b""
    before_evlrs: bytes = b""  # LAS 1.3 has its waveform data here
    evlrs: list[Vlr] = field(default_factory=list)
    after_evlrs: bytes = b""
    waveform_at: int | None = None  # counted from the start of the tail

    @staticmethod
    def new(minor: int, point_format: int, record_size: int) -> Header:
        """With no date, so that the same points always give the same file."""
        values = np.zeros((), _HEADER)
        values["signature"], values["system"], values["software"] = SIGNATURE, b"OTHER", b"pcgc"
        values["major"], values["minor"], values["header_size"] = 1, minor, _HEADER_SIZES[minor]
        values["point_format"], values["record_size"] = point_format, record_size
        return Header(values)

    @staticmethod
    def parse(head: bytes) -> Header:
        """The bytes before the records. Like LASlib, it forgives a count of VLRs that is too high."""
        size = _known_size(_values(head, SHORTEST_HEADER))
        values = _values(head, size)
        start = int(values["header_size"])
        if not SHORTEST_HEADER <= start <= len(head) == values["points_start"]:
            raise InputError(f"it is not a valid LAS file: its header of {start} bytes does not end before its points")
        vlrs, end = _walk(head, start, int(values["vlr_count"]), _VLR_HEAD)
        return Header(values, head[size:start], vlrs, head[end:])

    @staticmethod
    def of(envelope: Envelope) -> Header | None:
        """None if the envelope is of another format."""
        if not envelope.head.startswith(SIGNATURE):
            return None
        header = Header.parse(envelope.head)
        header.parse_tail(envelope.tail)
        return header

    def parse_tail(self, tail: bytes) -> None:
        """The bytes after the records. After a LAZ file's chunk table, only what the header points to counts."""
        claimed, readings = int(self.values["evlr_count"]), []
        # An envelope does not say where its tail began. The right place is the one that explains the most of it.
        for place in (self.pointers or [0]) if self.compressed else map(self.records_end, self.counts):
            start = int(self.values["evlr_start"]) - place if claimed else len(tail)
            evlrs, end = _walk(tail, start, claimed, _EVLR_HEAD) if start >= 0 else ([], 0)
            at = int(self.values["waveform_start"]) - place
            if len(evlrs) == claimed:
                readings.append(
                    (start, evlrs, end, at if self.values["waveform_start"] and 0 <= at < len(tail) else None)
                )
        if not readings:
            raise InputError(f"it is truncated or damaged: it lacks some of its {claimed:,} extended records (EVLRs)")
        start, self.evlrs, end, self.waveform_at = max(readings, key=lambda each: (each[2], each[3] is not None))
        self.before_evlrs, self.after_evlrs = tail[:start], tail[end:]

    @property
    def compressed(self) -> bool:
        return bool(self.values["point_format"] & 0xC0)  # early LASzip set the second bit

    @property
    def point_format(self) -> int:
        return int(self.values["point_format"]) & 0x3F

    @property
    def record_size(self) -> int:
        return int(self.values["record_size"])

    @property
    def minor(self) -> int:
        return int(self.values["minor"])

    @property
    def counts(self) -> list[int]:
        """The numbers of points that it claims, greatest first. LAS 1.4 has two, and a writer may update only one."""
        return sorted({int(self.values["count"]), int(self.values["legacy_count"])} - {0}, reverse=True) or [0]

    @property
    def grid(self) -> LasFrame:
        return LasFrame(tuple(self.values["scale"].tolist()), tuple(self.values["offset"].tolist()))

    @property
    def selects_wkt(self) -> bool:
        return bool(self.values["global_encoding"] & SELECTS_WKT)

    @property
    def time_flags(self) -> int:
        """Which kind of GPS time the records have. With none, it is the time of the week."""
        return int(self.values["global_encoding"]) & (
            STANDARD_TIME * (self.minor >= 2) | OFFSET_TIME * (self.minor >= 5)
        )

    @property
    def pointers(self) -> list[int]:
        """Where it says that EVLRs and waveform data begin. The second may be left over from another file."""
        evlr_start = int(self.values["evlr_start"]) if self.values["evlr_count"] else 0
        return [start for start in (evlr_start, int(self.values["waveform_start"])) if start]

    def records_end(self, count: int) -> int:
        """In a file that is not compressed."""
        return int(self.values["points_start"]) + count * self.record_size

    @property
    def records(self) -> list[Vlr]:
        return self.vlrs + self.evlrs

    @property
    def crs(self) -> list[las_crs.Record]:
        return [las_crs.Record(*vlr.kind, vlr.data) for vlr in self.records if vlr.user in las_crs.USERS]

    def edit(self, change: Callable[[Vlr], Vlr | None]) -> None:
        """Put each record through `change`, which gives None for those that go."""
        self.vlrs = [changed for vlr in self.vlrs if (changed := change(vlr))]
        evlrs, position = [], len(self.before_evlrs)
        for evlr in self.evlrs:
            changed = change(evlr)
            size = _EVLR_HEAD.size + len(changed.data) if changed else 0
            if self.waveform_at is not None and self.waveform_at >= position + _EVLR_HEAD.size + len(evlr.data):
                self.waveform_at += size - _EVLR_HEAD.size - len(evlr.data)
            position += size
            evlrs += [changed] if changed else []
        self.evlrs = evlrs

    def set_counts(self, count: int, by_return: list[int]) -> None:
        """`by_return` has the numbers of first to fifteenth returns."""
        before_1_4 = _known_size(self.values) < _HEADER_SIZES[4]
        if before_1_4 and count > MAX_LEGACY_COUNT:
            raise OutputError(f"its version of LAS cannot hold {count:,} points")
        self.values["count"], self.values["by_return"] = count, by_return
        # LAS 1.4 wants these zero where older programs could not read the file.
        legacy = before_1_4 or (self.point_format < FIRST_MODERN_FORMAT and count <= MAX_LEGACY_COUNT)
        self.values["legacy_count"], self.values["legacy_by_return"] = (count, by_return[:5]) if legacy else (0, 0)

    def head(self, tail_start: int = 0) -> bytes:
        """The bytes before the records, with the offsets of a file whose tail starts there."""
        values = self.values.copy()
        rest = self.before_vlrs + b"".join(vlr.packed(_VLR_HEAD) for vlr in self.vlrs) + self.before_points
        values["points_start"] = _known_size(values) + len(rest)
        values["vlr_count"], values["evlr_count"] = len(self.vlrs), len(self.evlrs)
        values["evlr_start"] = tail_start + len(self.before_evlrs) if self.evlrs else 0
        values["waveform_start"] = 0 if self.waveform_at is None else tail_start + self.waveform_at
        return values.tobytes()[: _known_size(values)] + rest

    def tail(self) -> bytes:
        return b"".join([self.before_evlrs, *(evlr.packed(_EVLR_HEAD) for evlr in self.evlrs), self.after_evlrs])


def head_size(start: bytes) -> int:
    """Where the records begin, from a file's first `SHORTEST_HEADER` bytes."""
    return int(_values(start, SHORTEST_HEADER)["points_start"])


def text_of(padded: bytes) -> str:
    return padded.partition(b"\0")[0].decode(errors="replace").strip()


def _values(head: bytes, size: int) -> Any:
    return np.frombuffer(bytearray(head[:size].ljust(_HEADER.itemsize, b"\0")), _HEADER).reshape(())


def _known_size(values: Any) -> int:
    """Of the fields that both the version and the stated size allow."""
    allowed = (size for size in _HEADER_SIZES[: int(values["minor"]) + 1] if size <= values["header_size"])
    return max(allowed, default=SHORTEST_HEADER)


def _walk(content: bytes, position: int, count: int, head: struct.Struct) -> tuple[list[Vlr], int]:
    """Up to `count` whole records, and where they end."""
    records: list[Vlr] = []
    while len(records) < count and (start := position + head.size) <= len(content):
        reserved, user, record_id, length, description = head.unpack_from(content, position)
        if start + length > len(content):
            break
        position = start + length
        records.append(Vlr(user, record_id, content[start:position], description, reserved))
    return records, position
