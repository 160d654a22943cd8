"""Change parts of a stream, and keep its checksums valid."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from io import BytesIO
from typing import Any

from pcgc.limits import MAGIC
from pcgc.stream import container, format_2, wire
from pcgc.stream.header import FrameSection, Header, Sections
from pcgc.stream.parts import HeaderSection


@dataclass(frozen=True)
class Unpacked:
    """A stream of any format, which is packed again in the newest."""

    header: Header
    bodies: Sequence[Sections]

    @staticmethod
    def of(content: bytes) -> "Unpacked":
        stream = container.Stream(BytesIO(content))
        return Unpacked(stream.header, [stream.sections(number) for number in range(len(stream.header.frames))])

    def packed(self) -> bytes:
        frames = [container.pack_frame(body, number) for number, body in enumerate(self.bodies)]
        sizes = [len(frame) - wire.CHECKSUM_BYTES for frame in frames]
        return container.pack_header(replace(self.header, sizes=sizes)) + b"".join(frames)

    def runs(self, number: int = 0) -> tuple[int, list[list[bytes]]]:
        """That frame's records section, as `format_2.write_records` takes it."""
        section, count = self.bodies[number][FrameSection.RECORDS], self.header.frames[number].records
        runs = format_2.read_records(section, count, self.header.layout)
        return runs[0][0], [parts for _, parts in runs]

    def with_header(self, **changes: Any) -> "Unpacked":
        return replace(self, header=replace(self.header, **changes))

    def with_layout(self, **changes: Any) -> "Unpacked":
        return self.with_header(layout=replace(self.header.layout, **changes))

    def with_entry(self, number: int = 0, **changes: Any) -> "Unpacked":
        """With other claims in the index."""
        frames = list(self.header.frames)
        frames[number] = replace(frames[number], **changes)
        return self.with_header(frames=frames)

    def with_section(self, kind: int, section: bytes, number: int = 0) -> "Unpacked":
        bodies = list(self.bodies)
        bodies[number] = bodies[number] | {kind: section}
        return replace(self, bodies=bodies)


def header_sections(content: bytes) -> Sections:
    return _split(content)[1]


def with_header_sections(content: bytes, changes: Mapping[int, bytes]) -> bytes:
    """In the stream's own format."""
    version, sections, frames = _split(content)
    packed = wire.sections({**sections, **changes})
    header = MAGIC + wire.unsigned(version, len(packed)) + packed
    return header + wire.checksum(header) + frames


def _split(content: bytes) -> tuple[int, Sections, bytes]:
    reader = wire.Reader(content.removeprefix(MAGIC))
    version, sections = reader.unsigned(), wire.Reader(reader.take(reader.unsigned())).sections(set(HeaderSection))
    return version, sections, reader.take(reader.remaining)[wire.CHECKSUM_BYTES :]
