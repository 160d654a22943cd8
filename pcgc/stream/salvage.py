"""Reading a damaged stream: mend its header or take the spare, and find which blocks are sound."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from copy import copy
from dataclasses import replace
from typing import IO

from pcgc.errors import StreamError
from pcgc.layout import Fit
from pcgc.limits import MAGIC
from pcgc.stream import wire
from pcgc.stream.container import LONGEST_PREAMBLE, Stream
from pcgc.stream.header import Flag, Header, Sections
from pcgc.stream.reading import Index
from pcgc.stream.repair import flipped_bit

_SEARCHED_BYTES = 1 << 20  # at a time


class DamagedStream(Stream):
    """Reads as if the flipped bits that it has found were put right. The file is never changed."""

    def __init__(self, file: IO[bytes]) -> None:
        self.faults: list[str] = []
        self.is_header_whole = True
        self._flips: list[int] = []
        self._numbers: list[int] | None = None  # of the frames in the file, if some are left out
        super().__init__(file)

    def check_blocks(self) -> tuple[set[int], set[int]]:
        """Return the frames that are lost, and those that were mended and must prove themselves by decoding."""
        lost, mended, frames = set[int](), set[int](), set(range(len(self.header.frames)))
        for number, size in enumerate(self._sizes):
            try:
                self._body(number)
            except StreamError as error:
                lost.add(number)
                if self._starts[number + 1] > self.size:  # the cut has been named
                    continue
                self.faults.append(str(error))
                # Only a checksum of what it decodes to shows that the mending was right.
                if self.header.has_checksums and self._mend(self._starts[number], size, number):
                    mended.add(number)
        if self.spare_start + self.header.twin_size <= self.size:
            try:
                self.check_spare()
            except StreamError as error:
                self.faults.append(str(error))
        return (lost - mended) & frames, mended & frames

    def without(self, lost: Collection[int]) -> "DamagedStream":
        """The records of the other frames, under a header that claims nothing else."""
        header, rest = self.header, copy(self)
        rest.header = replace(header, original=None, catalogue=None, preview=None)
        if lost:
            rest._numbers = [number for number in range(len(header.frames)) if number not in lost]
            frames = [header.frames[number] for number in rest._numbers]
            rest.header = replace(
                rest.header,
                flags=header.flags & ~(Flag.EVERY_RECORD | Flag.IN_ORDER),
                layout=replace(header.layout.with_fit(Fit.OTHER_ROWS), count=sum(frame.records for frame in frames)),
                frames=frames,
                sizes=[header.sizes[number] for number in rest._numbers],
            )
        return rest

    def sections(self, number: int) -> Sections:
        return super().sections(number if self._numbers is None else self._numbers[number])

    def _read(self, start: int, count: int) -> bytes:
        content = super()._read(start, count)
        for bit in self._flips:
            if 0 <= (at := bit // 8 - start) < len(content):
                content = content[:at] + bytes([content[at] ^ (1 << bit % 8)]) + content[at + 1 :]
        return content

    def _check_size(self) -> None:
        try:
            super()._check_size()
        except StreamError as error:
            self.faults.append(str(error))

    def _first_header(self) -> tuple[Index, Header, int]:
        try:
            return super()._first_header()
        except StreamError as error:
            fault = error
        spare = next(self._spares(), None)
        if spare and spare.size == spare.header.twin_size:
            self.faults.append("the stream is damaged: its header is unsound, and the spare was used")
            return spare, spare.header, spare.size
        if mended := self._mended_header():
            self.faults.append("the stream is damaged: its header has a flipped bit")
            return mended, mended.header, mended.size
        if not spare:
            raise fault
        self.faults.append("the stream is damaged: its header is unsound, and the spare lacks the rest of its file")
        self.is_header_whole = False
        return spare, replace(spare.header, twin_size=spare.size), spare.header.twin_size

    def _mended_header(self) -> Index | None:
        """A flip in the preamble may move the checksum, so each of those bits is tried."""
        with suppress(StreamError):
            self._mend(0, self._header_size(0) - wire.CHECKSUM_BYTES, 0)
        for bit in [*self._flips, *range(8 * LONGEST_PREAMBLE)]:
            self._flips = [bit]
            with suppress(StreamError):
                return self._read_header(0)
        self._flips = []
        return None

    def _mend(self, start: int, size: int, number: int) -> bool:
        try:
            bit = flipped_bit(self._read(start, size + wire.CHECKSUM_BYTES), number)
        except StreamError:  # the disk cannot read it
            return False
        self._flips += [] if bit is None else [8 * start + bit]
        return bit is not None

    def _spares(self) -> Iterator[Index]:
        """Headers that stand where they say that the spare does. Bytes may have been appended."""
        for start in reversed(range(1, self.size, _SEARCHED_BYTES)):
            piece = self._read(start, _SEARCHED_BYTES + len(MAGIC) - 1)
            at = len(piece)
            while (at := piece.rfind(MAGIC, 0, at)) >= 0:
                with suppress(StreamError):
                    header = (spare := self._read_header(start + at)).header
                    blocks = sum(each + wire.CHECKSUM_BYTES for each in header.block_sizes)
                    if header.twin_size and header.twin_size + blocks == start + at:
                        yield spare
