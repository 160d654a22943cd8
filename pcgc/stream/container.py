"""A stream: a header, then the frames, each with a checksum."""

import itertools
import os
from dataclasses import replace
from typing import IO

from pcgc import limits
from pcgc.errors import StreamError
from pcgc.layout import Envelope
from pcgc.stream import format_3, wire
from pcgc.stream.envelope import write_envelope
from pcgc.stream.header import Flag, Header, Sections
from pcgc.stream.reading import Index, header_size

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
        self._index, self.header, start = self._first_header()
        self._sizes = self.header.block_sizes
        self._starts = list(itertools.accumulate((n + wire.CHECKSUM_BYTES for n in self._sizes), initial=start))
        self.spare_start = self._starts[-1]
        self._check_size()

    def sections(self, number: int) -> Sections:
        """Of that frame, once it has passed its checksum. Every kind is present, and empty if it was left out."""
        return self._index.sections(self._body(number))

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
        self._index.check_size(self.size - self._starts[0], self.header.twin_size)

    def _body(self, number: int) -> bytes:
        start, size = self._starts[number], self._sizes[number]
        body, checksum = self._read(start, size), self._read(start + size, wire.CHECKSUM_BYTES)
        if checksum != wire.checksum(body, number if self.header.version > 1 else 0):  # zlib's is the quickest
            self._index.refuse_block(number)
        return body

    def _read(self, start: int, count: int) -> bytes:
        try:
            self._file.seek(start)
            content, count = b"", min(count, self.size - start)
            while len(content) < count and (more := self._file.read(count - len(content))):  # a raw file may give less
                content += more
            return content
        except OSError as error:
            raise StreamError(f"the stream cannot be read: {error.strerror or error}") from None

    def _first_header(self) -> tuple[Index, Header, int]:
        """With the place of the first block."""
        index = self._read_header(0)
        return index, index.header, index.size

    def _header_size(self, start: int) -> int:
        return header_size(self._read(start, LONGEST_PREAMBLE), self.size - start)

    def _read_header(self, start: int) -> Index:
        return Index(self._read(start, self._header_size(start)))
