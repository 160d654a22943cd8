"""A stream: a header, then the frames, each with a checksum. This is the one place that looks at the version."""

import itertools
import os
from typing import IO

from pcgc import limits
from pcgc.errors import StreamError
from pcgc.stream import format_1, format_2, format_3, wire
from pcgc.stream.header import FrameSection, Header, Sections
from pcgc.stream.wire import Reader

_FORMATS = {1: format_1, 2: format_2, 3: format_3}
_LONGEST_PREAMBLE = len(limits.MAGIC) + 2 * 9  # the magic, the version and the header's length


def pack_header(header: Header) -> bytes:
    sections = format_3.write_header(header)
    packed = limits.MAGIC + wire.unsigned(limits.FORMAT_VERSION, len(sections)) + sections
    return packed + wire.checksum(packed)


def pack_frame(sections: Sections, number: int) -> bytes:
    """The body and its checksum."""
    return pack_body(format_3.write_frame(sections), number)


def pack_body(body: bytes, number: int) -> bytes:
    """Of a frame, the preview or a block of the patch. Those follow the frames, and their numbers do too."""
    return body + wire.checksum(body, number)


class Stream:
    """Checks the header and every claimed size at once, and reads a frame only when asked. For one thread."""

    def __init__(self, file: IO[bytes]) -> None:
        file.seek(0, os.SEEK_END)  # which not every file answers with its place
        self._file, self.size = file, file.tell()
        version, sections, start = self._read_header()
        self._format = _FORMATS[version]
        self.header: Header = self._format.read_header(sections)
        self._sizes = self.header.block_sizes
        self._starts = list(itertools.accumulate((n + wire.CHECKSUM_BYTES for n in self._sizes), initial=start))
        if self._starts[-1] > self.size:
            number = next(number for number, end in enumerate(self._starts[1:]) if end > self.size)
            raise StreamError(f"the stream is cut short: it ends within {self._name(number)}")
        if surplus := self.size - self._starts[-1]:
            raise StreamError(f"the stream is followed by {surplus:,} bytes that are not part of it")

    def sections(self, number: int) -> Sections:
        """Of that frame, once it has passed its checksum. Every kind is present, and empty if it was left out."""
        return dict.fromkeys(map(int, FrameSection), b"") | self._format.read_frame(self._body(number))

    def preview_block(self) -> bytes:
        return self._body(len(self.header.frames))

    def patch_block(self, number: int) -> bytes:
        return self._body(self.header.first_patch_block + number)

    def _body(self, number: int) -> bytes:
        start, size = self._starts[number], self._sizes[number]
        body, checksum = self._read(start, size), self._read(start + size, wire.CHECKSUM_BYTES)
        if checksum != wire.checksum(body, number if self._format.NUMBERED_CHECKSUMS else 0):
            raise StreamError(f"the stream is damaged: {self._name(number)} fails its checksum")
        return body

    def _name(self, number: int) -> str:
        if (block := number - self.header.first_patch_block) >= 0:
            return f"block {block + 1} of its patch"
        if number == len(self.header.frames):
            return "its preview"
        return f"{'tile' if self.header.voxel_coding else 'chunk'} {number + 1}"

    def _read(self, start: int, count: int) -> bytes:
        try:
            self._file.seek(start)
            content, count = b"", min(count, self.size - start)
            while len(content) < count and (more := self._file.read(count - len(content))):  # a raw file may give less
                content += more
            return content
        except OSError as error:
            raise StreamError(f"the stream cannot be read: {error.strerror or error}") from None

    def _read_header(self) -> tuple[int, bytes, int]:
        """The version, the sections, and where the frames start."""
        preamble = self._read(0, _LONGEST_PREAMBLE)
        if not preamble:
            raise StreamError("it is empty, not a pcgc stream")
        if not limits.MAGIC.startswith(preamble[: len(limits.MAGIC)]):
            raise StreamError("it is not a pcgc stream")
        cut_short = StreamError("the stream is cut short or damaged: it ends within its header")
        try:
            reader = Reader(preamble)
            _, version, length = reader.take(len(limits.MAGIC)), reader.unsigned(), reader.unsigned()
        except StreamError:
            raise cut_short from None
        end = reader.position + length
        if end + wire.CHECKSUM_BYTES > self.size:
            raise cut_short
        content = self._read(0, end)
        intact = self._read(end, wire.CHECKSUM_BYTES) == wire.checksum(content)
        if version > limits.FORMAT_VERSION:
            doubt = "" if intact else ", or is damaged"
            raise StreamError(
                f"the stream has format {version} and needs a newer release of pcgc{doubt}; "
                f"this one reads up to format {limits.FORMAT_VERSION}"
            )
        if not intact or version not in _FORMATS:
            raise StreamError("the stream is damaged: its header fails its checksum")
        return version, content[reader.position :], end + wire.CHECKSUM_BYTES
