"""The stream's smallest parts: variable-length integers, typed sections and checksums."""

import struct
import zlib
from collections.abc import Collection, Iterable, Mapping

from pcgc.errors import StreamError

CHECKSUM_BYTES = 4
FIRST_OPTIONAL_SECTION = 128  # a decoder skips such a section if it does not know it, and refuses any other
_PAST_THE_END = "a field runs past the end of its section"


def malformed(cause: str) -> StreamError:
    return StreamError(f"the stream is malformed: {cause}")


def unknown_section(kind: int) -> StreamError:
    return StreamError(f"the stream has a section of type {kind}, which needs a newer release of pcgc")


def unsigned(*values: int) -> bytes:
    """LEB128: seven bits a byte, the lowest first, with the top bit set on all but the last."""
    written = bytearray()
    for value in values:
        while value > 127:
            written.append(value & 127 | 128)
            value >>= 7
        written.append(value)
    return bytes(written)


def signed(*values: int) -> bytes:
    return unsigned(*(2 * value if value >= 0 else -2 * value - 1 for value in values))


def doubles(*values: float) -> bytes:
    return struct.pack(f"<{len(values)}d", *values)


def rising(values: Iterable[int]) -> bytes:
    """Strictly rising numbers, as the gaps between them."""
    listed = list(values)
    return unsigned(*(value - before - 1 for before, value in zip([-1, *listed], listed, strict=False)))


def sections(bodies: Mapping[int, bytes]) -> bytes:
    """Empty sections are left out."""
    return b"".join(unsigned(kind, len(body)) + body for kind, body in sorted(bodies.items()) if body)


def blocks(contents: Iterable[bytes]) -> bytes:
    """Each after its length."""
    return b"".join(piece for content in contents for piece in (unsigned(len(content)), content))


def checksum(content: bytes, start: int = 0) -> bytes:
    return zlib.crc32(content, start).to_bytes(CHECKSUM_BYTES, "little")


class Reader:
    """Reads what the functions above write, and never past the end."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        self.position = 0

    @property
    def remaining(self) -> int:
        return len(self._content) - self.position

    def take(self, count: int) -> bytes:
        if count > self.remaining:
            raise malformed(_PAST_THE_END)
        self.position += count
        return self._content[self.position - count : self.position]

    def unsigned(self) -> int:
        value = 0
        for shift in range(0, 63, 7):
            if self.position >= len(self._content):
                raise malformed(_PAST_THE_END)
            byte = self._content[self.position]
            self.position += 1
            value |= (byte & 127) << shift
            if byte < 128:
                return value
        raise malformed("a number has more than 63 bits")

    def signed(self) -> int:
        value = self.unsigned()
        return value >> 1 ^ -(value & 1)

    def triple(self) -> tuple[float, float, float]:
        return struct.unpack("<3d", self.take(24))

    def double(self) -> float:
        return float(struct.unpack("<d", self.take(8))[0])

    def rising(self, below: int) -> list[int]:
        """The rest, as written by `rising`."""
        values = [-1]
        while self.remaining:
            values.append(values[-1] + 1 + self.unsigned())
        if values[-1] >= below:
            raise malformed("a list names an item that does not exist")
        return values[1:]

    def blocks(self) -> list[bytes]:
        """The rest, as written by `blocks`."""
        contents = []
        while self.remaining:
            contents.append(self.take(self.unsigned()))
        return contents

    def sections(self, known: Collection[int]) -> dict[int, bytes]:
        """The rest, as written by `sections`. Each known kind is present, and empty if it was left out."""
        bodies = dict.fromkeys(known, b"")
        last = -1
        while self.remaining:
            kind = self.unsigned()
            if kind <= last:
                raise malformed("its sections are out of order")
            if kind not in known and kind < FIRST_OPTIONAL_SECTION:
                raise unknown_section(kind)
            bodies[kind], last = self.take(self.unsigned()), kind
        return bodies
