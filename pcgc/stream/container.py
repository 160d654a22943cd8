"""A stream: a header, then the frames, each with a checksum. This is the one place that looks at the version."""

import itertools
import os
from dataclasses import replace
from typing import IO

from pcgc import limits
from pcgc.errors import StreamError
from pcgc.layout import Envelope
from pcgc.stream import format_1, format_2, format_3, wire
from pcgc.stream.envelope import write_envelope
from pcgc.stream.header import Flag, FrameSection, Header, Sections
from pcgc.stream.wire import Reader

_FORMATS = {1: format_1, 2: format_2, 3: format_3}
LONGEST_PREAMBLE = len(limits.MAGIC) + 2 * 9  # the magic, the version and the header's length
_LARGEST_SPARE_ENVELOPE = 1 << 16  # packed; a mesh's faces or a scan's waveforms are not stored twice


def pack_header(header: Header) -> bytes:
    sections = format_3.write_header(header)
    packed = limits.MAGIC + wire.unsigned(limits.FORMAT_VERSION, len(sections)) + sections
    return packed + wire.checksum(packed)


def pack_headers(header: Header) -> tuple[bytes, bytes]:
    """What begins the stream, and the spare that ends it. A small cloud has none, and nor has a lossy surface."""
    is_lossy = Flag.EXACT not in header.flags or header.colour_model or header.rounded_normals
    if header.layout.count <= limits.MOST_LOST_RECORDS or (header.voxel_coding and is_lossy):
        return pack_header(header), b""
    spare = header
    if len(write_envelope(header.layout.envelope)) > _LARGEST_SPARE_ENVELOPE:
        spare = replace(header, layout=replace(header.layout, envelope=Envelope()))
    size, spare_size = (len(pack_header(replace(each, twin_size=1))) for each in (header, spare))  # of a fixed width
    return pack_header(replace(header, twin_size=spare_size)), pack_header(replace(spare, twin_size=size))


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
        self.header, start = self._first_header()
        self._format, self._sizes = _FORMATS[self.header.version], self.header.block_sizes
        self._starts = list(itertools.accumulate((n + wire.CHECKSUM_BYTES for n in self._sizes), initial=start))
        self.spare_start = self._starts[-1]
        self._check_size()

    def sections(self, number: int) -> Sections:
        """Of that frame, once it has passed its checksum. Every kind is present, and empty if it was left out."""
        return dict.fromkeys(map(int, FrameSection), b"") | self._format.read_frame(self._body(number))

    def preview_block(self) -> bytes:
        return self._body(len(self.header.frames))

    def patch_block(self, number: int) -> bytes:
        return self._body(self.header.first_patch_block + number)

    def check_extras(self) -> None:
        """Hold to their checksums the parts that no record needs."""
        for number in range(len(self.header.frames), len(self._sizes)):
            self._body(number)
        self.check_spare()

    def check_spare(self) -> None:
        spare = self._read(self.spare_start, self.header.twin_size)
        if self.header.twin_size and spare[-wire.CHECKSUM_BYTES :] != wire.checksum(spare[: -wire.CHECKSUM_BYTES]):
            raise StreamError("the stream is damaged: its spare header fails its checksum")

    def _check_size(self) -> None:
        if (surplus := self.size - self.spare_start - self.header.twin_size) > 0:
            raise StreamError(f"the stream is followed by {surplus:,} bytes that are not part of it")
        if surplus:
            cut = (self._name(number) for number, end in enumerate(self._starts[1:]) if end > self.size)
            raise StreamError(f"the stream is cut short: it ends within {next(cut, 'its spare header')}")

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

    def _first_header(self) -> tuple[Header, int]:
        return self._read_header(0)

    def _read_preamble(self, start: int) -> tuple[int, int, int]:
        """The version, and where the sections begin and end, from `start`."""
        preamble = self._read(start, LONGEST_PREAMBLE)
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
        if start + reader.position + length + wire.CHECKSUM_BYTES > self.size:
            raise cut_short
        return version, reader.position, reader.position + length

    def _read_header(self, start: int) -> tuple[Header, int]:
        """With its size."""
        version, first, end = self._read_preamble(start)
        content = self._read(start, end)
        intact = self._read(start + end, wire.CHECKSUM_BYTES) == wire.checksum(content)
        if version > limits.FORMAT_VERSION:
            doubt = "" if intact else ", or is damaged"
            raise StreamError(
                f"the stream has format {version} and needs a newer release of pcgc{doubt}; "
                f"this one reads up to format {limits.FORMAT_VERSION}"
            )
        if not intact or version not in _FORMATS:
            raise StreamError("the stream is damaged: its header fails its checksum")
        return _FORMATS[version].read_header(content[first:]), end + wire.CHECKSUM_BYTES
