"""One end of a frame's range-coded sections. Writer and reader run the same code and so agree on its order."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from pcgc.entropy.bits import Coder
from pcgc.entropy.range_steps import END, FIRST, LOW, NEXT, RANGE, reader_states, writer_states
from pcgc.stream import wire

Result = TypeVar("Result")

_ANY = 2**63 - 1


class Bitstream:
    """Plain numbers go to the parameters, and everything else through `coder`."""

    def __init__(self, coder: Coder, reader: wire.Reader | None) -> None:
        self.coder, self.writing, self.parameters, self._reader = coder, coder.writing, bytearray(), reader

    @staticmethod
    def writer(capacities: list[int]) -> Bitstream:
        """With room for so many bytes in each section."""
        bounds = np.cumsum([0, *(capacity // 4 for capacity in capacities)])
        return Bitstream(Coder(writer_states(bounds), np.empty(bounds[-1], np.uint32), True), None)

    @staticmethod
    def written(capacities: list[int], code: Callable[[Bitstream], Result]) -> tuple[Bitstream, Result]:
        """A writer that `code` has filled. It runs again, with more room, if a section overflows."""
        while True:
            bitstream = Bitstream.writer(capacities)
            result = code(bitstream)
            if not (bitstream.coder.state[:, NEXT] > bitstream.coder.state[:, END]).any():
                return bitstream, result
            capacities = [4 * capacity for capacity in capacities]

    @staticmethod
    def reader(parameters: wire.Reader, sections: list[bytes]) -> Bitstream:
        padded = [bytes(section) + bytes(-len(section) % 4) for section in sections]
        words = np.frombuffer(b"".join(padded), ">u4").astype(np.uint32)
        bounds = np.cumsum([0, *(len(section) // 4 for section in padded)])
        return Bitstream(Coder(reader_states(bounds, words), words, False), parameters)

    def number(self, value: int, most: int = _ANY, least: int = 0) -> int:
        """Write `value`, or read what was written in its place."""
        if self._reader is None:
            self.parameters += wire.unsigned(int(value) - least)
            return int(value)
        value = self._reader.unsigned() + least
        if value > most:
            raise wire.malformed("a parameter of its records is out of range")
        return value

    def signed(self, value: int, bound: int) -> int:
        folded = self.number(2 * value if value >= 0 else -2 * value - 1, 2 * bound)
        return folded >> 1 ^ -(folded & 1)

    def sections(self) -> list[bytes]:
        """Each ends on the number in its final range that has the fewest bytes, since a reader adds zeros."""
        finished = []
        for state in self.coder.state.tolist():
            written = self.coder.words[state[FIRST] : state[NEXT]].astype(">u4").tobytes()
            points = (state[LOW] + -state[LOW] % (1 << bits) for bits in range(64, -1, -8))
            point = next(point for point in points if point < state[LOW] + state[RANGE])
            number = (int.from_bytes(written) << 64) + point
            finished.append(number.to_bytes(len(written) + 8).rstrip(b"\0"))
        return finished
