"""Change parts of a stream, and keep its checksums valid."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from io import BytesIO
from typing import Any

from pcgc.limits import MAGIC
from pcgc.stream import container, format_2, format_3, parts, wire
from pcgc.stream.header import FrameSection, Header, Sections, Tile
from pcgc.stream.parts import HeaderSection


@dataclass(frozen=True)
class Unpacked:
    """A stream of any format, which is packed again in its own. Format 1 becomes format 2."""

    header: Header
    bodies: Sequence[Sections]
    patch: Sequence[bytes] = ()  # its blocks
    preview: Sequence[bytes] = ()  # its block, if it has one

    @staticmethod
    def of(content: bytes) -> "Unpacked":
        stream = container.Stream(BytesIO(content))
        bodies = [stream.sections(number) for number in range(len(stream.header.frames))]
        blocks = len(stream.header.original.patch_sizes) if stream.header.original else 0
        patch = [stream.patch_block(number) for number in range(blocks)]
        return Unpacked(stream.header, bodies, patch, [stream.preview_block()] if stream.header.preview else [])

    def packed(self) -> bytes:
        if self.header.version < 3:
            return self._packed_in_format_2()
        frames = [container.pack_frame(body, number) for number, body in enumerate(self.bodies)]
        sizes = [len(frame) - wire.CHECKSUM_BYTES for frame in frames]
        frames += [
            container.pack_body(block, number) for number, block in enumerate([*self.preview, *self.patch], len(frames))
        ]
        return container.pack_header(replace(self.header, twin_size=0, sizes=sizes)) + b"".join(frames)

    def _packed_in_format_2(self) -> bytes:
        bodies = [wire.sections(body) for body in self.bodies]
        written = wire.Reader(format_3.write_header(replace(self.header, sizes=list(map(len, bodies)))))
        sections = {
            kind: body for kind, body in written.sections(set(HeaderSection)).items() if kind < HeaderSection.WHITE
        }
        header = _header(2, sections | {HeaderSection.LAS: parts.write_las(self.header.layout.las)})
        return header + b"".join(body + wire.checksum(body, number) for number, body in enumerate(bodies))

    def runs(self, number: int = 0) -> tuple[int, list[list[bytes]]]:
        """That frame's length of a run, and each run's parameters and the bytes of its fields."""
        section, frame = self.bodies[number][FrameSection.RECORDS], self.header.frames[number]
        if self.header.version < 3:
            old = format_2.read_runs(section, frame.records, self.header.layout)
            return old[0][0], [blocks for _, blocks in old]
        length, runs = frame.records, [section]
        if isinstance(frame, Tile):
            length, runs = format_3.read_runs(section, frame.records, self.header.layout)
        return length, [wire.Reader(run).blocks() for run in runs]

    def with_runs(self, length: int, runs: Sequence[Sequence[bytes]], number: int = 0) -> "Unpacked":
        contents = list(map(wire.blocks, runs))
        if self.header.version < 3:
            section = wire.unsigned(length) + b"".join(contents)
        else:
            section = format_3.write_runs(length, contents) if self.header.voxel_coding else b"".join(contents)
        return self.with_section(FrameSection.RECORDS, section, number)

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
    return _header(version, {**sections, **changes}) + frames


def _header(version: int, sections: Mapping[int, bytes]) -> bytes:
    packed = wire.sections(sections)
    header = MAGIC + wire.unsigned(version, len(packed)) + packed
    return header + wire.checksum(header)


def _split(content: bytes) -> tuple[int, Sections, bytes]:
    reader = wire.Reader(content.removeprefix(MAGIC))
    version, sections = reader.unsigned(), wire.Reader(reader.take(reader.unsigned())).sections(set(HeaderSection))
    return version, sections, reader.take(reader.remaining)[wire.CHECKSUM_BYTES :]
