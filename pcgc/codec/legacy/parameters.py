"""A run's parameters, which are plain numbers, and the range decoder of its fields."""

from pcgc.entropy.bitstream import Bitstream
from pcgc.stream import wire


class Parameters:
    def __init__(self, content: bytes, sections: list[bytes]) -> None:
        self.reader = wire.Reader(content)
        self._bitstream = Bitstream.reader(self.reader, sections)
        self.coder = self._bitstream.coder

    def number(self, most: int, least: int = 0) -> int:
        return self._bitstream.number(0, most, least)

    def flag(self) -> bool:
        return bool(self.number(1))

    def signed(self, bound: int) -> int:
        return self._bitstream.signed(0, bound)

    def pattern(self, size: int) -> int:
        """The bits of a value of `size` bytes."""
        return int.from_bytes(self.reader.take(size), "little")
