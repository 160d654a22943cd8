"""`PointCloud2` and `CompressedPointCloud2` on the wire, in ROS 1's serialisation and in ROS 2's CDR.

The two are the same up to their data, so those bytes are copied, with whatever their padding holds. No library's
deserialiser keeps that.
"""

import struct
from dataclasses import dataclass
from typing import NamedTuple

from pcgc.errors import InputError

ROS1, CDR = "ros1", "cdr"  # as MCAP names the encodings
FORMAT = "pcgc"

Bytes = bytes | memoryview

_CDR_ORDERS = {b"\0\0": ">", b"\0\1": "<"}  # by the first two bytes of the encapsulation
_TEXT = ("utf-8", "surrogateescape")


class PointField(NamedTuple):
    name: str
    offset: int
    datatype: int
    values: int  # the message's `count`


class Shape(NamedTuple):
    """How a cloud's data is to be read."""

    height: int
    width: int
    fields: tuple[PointField, ...]
    is_bigendian: bool
    point_step: int
    row_step: int


@dataclass(frozen=True)
class CloudMessage:
    encoding: str
    stamp: int  # the header's, in nanoseconds
    shape: Shape
    data: Bytes
    format: str | None  # None in a `PointCloud2`
    header: bytes  # all before the height
    description: bytes  # `shape` as it was serialised
    is_dense: bytes
    trailer: bytes  # middleware pads a message to a multiple of four bytes, or more

    def serialised(self, data: Bytes, format: str | None, fields: tuple[PointField, ...] | None = None) -> bytes:
        """With other data, and perhaps other fields: a `CompressedPointCloud2` if there is a format."""
        writer = _Writer(self.header, self.encoding)
        if fields is None or fields == self.shape.fields:
            writer.add(self.description)
        else:
            writer.shape(self.shape._replace(fields=fields))
        writer.number(len(data))
        writer.add(data)
        writer.add(self.is_dense)
        if format is not None:
            writer.text(format)
        return b"".join([*writer.parts, self.trailer])


def parse(content: Bytes, encoding: str, *, compressed: bool) -> CloudMessage:
    """The data is a view of `content`."""
    reader = _Reader(memoryview(content), encoding)
    reader.take(4)  # CDR's encapsulation, or ROS 1's sequence number
    seconds, nanoseconds = reader.number(), reader.number()
    reader.take(reader.number())  # the frame's name
    start = reader.aligned()
    shape = reader.shape()
    header, description = bytes(content[:start]), bytes(content[start : reader.place])
    data, is_dense = reader.take(reader.number()), bytes(reader.take(1))
    format = reader.text() if compressed else None
    stamp, trailer = seconds * 10**9 + nanoseconds, bytes(content[reader.place :])
    return CloudMessage(encoding, stamp, shape, data, format, header, description, is_dense, trailer)


def _uint32(start: Bytes, encoding: str) -> struct.Struct:
    order = _CDR_ORDERS.get(bytes(start[:2])) if encoding == CDR else "<"
    if not order:
        raise InputError("it is not in plain CDR")
    return struct.Struct(f"{order}I")


class _Reader:
    def __init__(self, content: memoryview, encoding: str) -> None:
        self._content, self._uint32, self._is_cdr = content, _uint32(content, encoding), encoding == CDR
        self.place = 0

    def aligned(self) -> int:
        self.place += -self.place % 4 * self._is_cdr
        return self.place

    def take(self, size: int) -> memoryview:
        start, self.place = self.place, self.place + size
        if self.place > len(self._content):
            raise InputError("the message ends early")
        return self._content[start : self.place]

    def number(self) -> int:
        self.aligned()
        return self._uint32.unpack(self.take(4))[0]

    def text(self) -> str:
        return str(self.take(self.number()), *_TEXT).removesuffix("\0" * self._is_cdr)

    def shape(self) -> Shape:
        height, width, count = self.number(), self.number(), self.number()
        fields = tuple(PointField(self.text(), self.number(), self.take(1)[0], self.number()) for _ in range(count))
        return Shape(height, width, fields, bool(self.take(1)[0]), self.number(), self.number())


class _Writer:
    def __init__(self, header: bytes, encoding: str) -> None:
        self._uint32, self._is_cdr, self._size = _uint32(header, encoding), encoding == CDR, len(header)
        self.parts: list[Bytes] = [header]

    def add(self, content: Bytes) -> None:
        self.parts.append(content)
        self._size += len(content)

    def number(self, value: int) -> None:
        self.add(bytes(-self._size % 4 * self._is_cdr) + self._uint32.pack(value))

    def text(self, value: str) -> None:
        content = value.encode(*_TEXT) + bytes(self._is_cdr)
        self.number(len(content))
        self.add(content)

    def shape(self, shape: Shape) -> None:
        for value in (shape.height, shape.width, len(shape.fields)):
            self.number(value)
        for field in shape.fields:
            self.text(field.name)
            self.number(field.offset)
            self.add(bytes([field.datatype]))
            self.number(field.values)
        self.add(bytes([shape.is_bigendian]))
        self.number(shape.point_step)
        self.number(shape.row_step)
