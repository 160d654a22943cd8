"""Format 3: tiles of voxels or chunks of records, their fields, and the rest of their file. `parsing/` reads them."""

import struct
from collections.abc import Sequence
from dataclasses import replace

from pcgc.layout import LasFrame, Layout
from pcgc.stream import fields, lzma2, parts, wire
from pcgc.stream.catalogue import write_catalogue
from pcgc.stream.envelope import write_envelope
from pcgc.stream.header import Flag, Frame, FrameSection, Header, Sections, Tile
from pcgc.stream.original import write_original
from pcgc.stream.parts import NO_GRID, TWIN_BYTES, HeaderSection
from pcgc.stream.reading import check_run_length
from pcgc.stream.wire import Reader, malformed
from pcgc.whites import known_white, usual_white

_BOX = struct.Struct("<6f")


def write_header(header: Header) -> bytes:
    layout, flags = header.layout, int(header.flags) | (0 if header.grid else NO_GRID)
    entries = b"".join(
        parts.write_tile_entry(frame, size, Flag.REPEATS in header.flags)
        if isinstance(frame, Tile)
        else wire.unsigned(frame.records, size) + _BOX.pack(*frame.low, *frame.high)
        for frame, size in zip(header.frames, header.sizes, strict=True)
    )
    coding, preview = header.voxel_coding, header.preview
    return wire.sections(
        {
            HeaderSection.CODING: wire.unsigned(flags, header.input_points) + fields.write_word(layout.suffix),
            HeaderSection.TILES: parts.write_voxel_coding(coding) + entries if coding else b"",
            HeaderSection.CHUNKS: b"" if coding else entries,
            **(parts.write_grid(header.grid) if header.grid else {}),
            HeaderSection.LAS: _write_las(layout.las),
            HeaderSection.FIELDS: fields.write_fields(layout),
            HeaderSection.WIDTH: wire.unsigned(layout.width) if layout.width else b"",
            HeaderSection.HEIGHT_UNIT: _write_unit(layout.height_unit),
            HeaderSection.ENVELOPE: write_envelope(layout.envelope),
            HeaderSection.COLOUR_MODEL: header.colour_model,
            HeaderSection.NORMALS: _write_normals(header),
            HeaderSection.WHITE: _write_white(layout),
            HeaderSection.ANGLE_UNIT: _write_unit(layout.angle_unit),
            HeaderSection.ORIGINAL: write_original(header.original),
            HeaderSection.TWIN: header.twin_size.to_bytes(TWIN_BYTES, "little") if header.twin_size else b"",
            HeaderSection.PREVIEW: wire.unsigned(preview.records, preview.size) if preview else b"",
            HeaderSection.CATALOGUE: write_catalogue(header.catalogue, layout),
        }
    )


def write_frame(sections: Sections) -> bytes:
    """A mask stands for the types, and the last length is left out. That pays for the checksum section."""
    kinds = sorted(kind for kind, body in sections.items() if body)
    lengths = (len(sections[kind]) for kind in kinds[:-1] if kind != FrameSection.CHECKSUM)
    return b"".join([wire.unsigned(sum(1 << kind for kind in kinds), *lengths), *(sections[kind] for kind in kinds)])


def write_runs(length: int, runs: Sequence[bytes]) -> bytes:
    """A tile's records section: the scan coder's bytes for each run of `length` records."""
    return wire.unsigned(length) + wire.blocks(runs)


def read_runs(section: bytes, count: int, layout: Layout) -> tuple[int, list[bytes]]:
    reader = Reader(section)
    length, runs = reader.unsigned(), reader.blocks()
    check_run_length(length, layout.record_size)
    if len(runs) != -(-count // length):
        raise malformed("a tile's runs do not add up to its records")
    return length, runs


def field_blocks(section: bytes, frame: Frame, layout: Layout) -> list[list[bytes]]:
    """For each run of a records section, the bytes of each field. The last fields may be left out."""
    runs = read_runs(section, frame.records, layout)[1] if isinstance(frame, Tile) else [section]
    return [Reader(run).blocks()[1:] for run in runs]


def _write_unit(unit: float) -> bytes:
    return wire.doubles(unit) if unit != 1 else b""


def _write_normals(header: Header) -> bytes:
    if not (normals := header.rounded_normals):
        return b""
    return wire.unsigned(normals.steps, *map([field.name for field in header.layout.fields].index, normals.names))


def _write_white(layout: Layout) -> bytes:
    white = known_white(layout)
    return wire.unsigned(white.bit_length()) if white not in (0, usual_white(layout)) else b""


def _write_las(las: LasFrame | None) -> bytes:
    if las and las.crs:
        las = replace(las, crs=wire.unsigned(len(las.crs)) + lzma2.compress(las.crs))
    return parts.write_las(las)
