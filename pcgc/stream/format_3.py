"""Format 3: tiles of voxels or chunks of records, their fields, and the rest of their file."""

import struct
from collections.abc import Sequence
from dataclasses import replace

from pcgc import limits
from pcgc.layout import LasFrame, Layout
from pcgc.stream import fields, lzma2, parts, wire
from pcgc.stream.catalogue import read_catalogue, write_catalogue
from pcgc.stream.envelope import read_envelope, write_envelope
from pcgc.stream.header import Chunk, Flag, Frame, FrameSection, Header, Preview, Sections, Tile
from pcgc.stream.normals import read_normals, write_normals
from pcgc.stream.original import read_original, write_original
from pcgc.stream.parts import HeaderSection
from pcgc.stream.wire import Reader, malformed
from pcgc.whites import known_white, possible_whites, usual_white

FIRST_OPTIONAL_FRAME_SECTION = 16  # a decoder skips such a section if it does not know it, and refuses any other
NUMBERED_CHECKSUMS = True  # so that frames of one size cannot change places

_NO_GRID = 128  # among the flags
_BOX = struct.Struct("<6f")
_TWIN_BYTES = 8  # fixed, since each header states the size of the other


def write_header(header: Header) -> bytes:
    layout, flags = header.layout, int(header.flags) | (0 if header.grid else _NO_GRID)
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
            HeaderSection.NORMALS: write_normals(header),
            HeaderSection.WHITE: _write_white(layout),
            HeaderSection.ANGLE_UNIT: _write_unit(layout.angle_unit),
            HeaderSection.ORIGINAL: write_original(header.original),
            HeaderSection.TWIN: header.twin_size.to_bytes(_TWIN_BYTES, "little") if header.twin_size else b"",
            HeaderSection.PREVIEW: wire.unsigned(preview.records, preview.size) if preview else b"",
            HeaderSection.CATALOGUE: write_catalogue(header.catalogue, layout),
        }
    )


def read_header(content: bytes) -> Header:
    sections = Reader(content).sections(set(HeaderSection))
    header = header_of(sections, _read_las(sections[HeaderSection.LAS]), version=3)
    twin_size = int.from_bytes(sections[HeaderSection.TWIN][:_TWIN_BYTES], "little")
    header = replace(header, original=read_original(sections[HeaderSection.ORIGINAL]), twin_size=twin_size)
    entries = 1 if header.voxel_coding else len(header.frames)
    catalogue = read_catalogue(sections[HeaderSection.CATALOGUE], header.layout, entries)
    header = replace(header, catalogue=catalogue, preview=_read_preview(sections[HeaderSection.PREVIEW], header))
    white = _read_white(sections[HeaderSection.WHITE], header.layout)
    angle_unit = _read_unit(sections[HeaderSection.ANGLE_UNIT], "angle")
    return replace(header, layout=replace(header.layout, white=white, angle_unit=angle_unit))


def header_of(sections: Sections, las: LasFrame | None, version: int) -> Header:
    """From the sections that formats 2 and 3 share."""
    coding = Reader(sections[HeaderSection.CODING])
    bits, input_points, suffix = coding.unsigned(), coding.unsigned(), fields.read_word(coding)
    flags, tiles = Flag(bits % _NO_GRID), Reader(sections[HeaderSection.TILES])
    raw = Flag.RAW_AXES in flags
    if bits >= 2 * _NO_GRID or (bits & _NO_GRID and not raw) or (tiles.remaining and raw):
        raise malformed("its coding settings are out of range")
    if tiles.remaining and sections[HeaderSection.CHUNKS]:
        raise malformed("it has both tiles and chunks")
    record_fields, axes = fields.read_fields(sections[HeaderSection.FIELDS])

    frames: Sequence[Tile] | Sequence[Chunk]
    if voxel_coding := parts.read_voxel_coding(tiles) if tiles.remaining else None:
        frames, sizes = parts.read_tile_index(tiles, voxel_coding.cube_size, input_points, Flag.REPEATS in flags)
    else:
        frames, sizes = _read_chunk_index(sections[HeaderSection.CHUNKS], sum(field.size for field in record_fields))
    count = sum(frame.records for frame in frames)
    if max(count, input_points) > limits.MAX_POINTS:
        raise malformed(f"it claims {max(count, input_points):,} points, and the limit is {limits.MAX_POINTS:,}")
    if Flag.EVERY_RECORD in flags and input_points > count:
        raise malformed("it claims more points than it has records")

    width = sections[HeaderSection.WIDTH]
    layout = Layout(
        record_fields,
        axes,
        count,
        width=Reader(width).unsigned() if width else 0,
        las=las,
        geographic=Flag.GEOGRAPHIC in flags,
        height_unit=_read_unit(sections[HeaderSection.HEIGHT_UNIT], "height"),
        suffix=suffix,
        envelope=read_envelope(sections[HeaderSection.ENVELOPE]),
    )
    if layout.width and (count % layout.width or layout.width > limits.MAX_POINTS):
        raise malformed("its records do not fill whole rows")
    grid = None if bits & _NO_GRID else parts.read_grid(sections)
    if len(model := sections[HeaderSection.COLOUR_MODEL]) not in (0, limits.MODEL_HASH_BYTES):
        raise malformed("its coding of colours or normals is out of range")
    header = Header(flags, input_points, layout, grid, voxel_coding, frames, sizes, version)
    return replace(header, colour_model=model, rounded_normals=read_normals(sections[HeaderSection.NORMALS], header))


def write_frame(sections: Sections) -> bytes:
    """A mask stands for the types, and the last length is left out. That pays for the checksum section."""
    kinds = sorted(kind for kind, body in sections.items() if body)
    lengths = (len(sections[kind]) for kind in kinds[:-1] if kind != FrameSection.CHECKSUM)
    return b"".join([wire.unsigned(sum(1 << kind for kind in kinds), *lengths), *(sections[kind] for kind in kinds)])


def read_frame(body: bytes) -> Sections:
    reader = Reader(body)
    mask = reader.unsigned()
    kinds = [kind for kind in range(mask.bit_length()) if mask >> kind & 1]
    for kind in kinds:
        if max(FrameSection) < kind < FIRST_OPTIONAL_FRAME_SECTION:
            raise wire.unknown_section(kind)
    lengths = [wire.CHECKSUM_BYTES if kind == FrameSection.CHECKSUM else reader.unsigned() for kind in kinds[:-1]]
    bodies = [*map(reader.take, lengths), reader.take(reader.remaining)]
    return dict(zip(kinds, bodies, strict=False))


def write_runs(length: int, runs: Sequence[bytes]) -> bytes:
    """A tile's records section: the scan coder's bytes for each run of `length` records."""
    return wire.unsigned(length) + wire.blocks(runs)


def read_runs(section: bytes, count: int, layout: Layout) -> tuple[int, list[bytes]]:
    reader = Reader(section)
    length, runs = reader.unsigned(), reader.blocks()
    parts.check_chunk_length(length, layout.record_size)
    if len(runs) != -(-count // length):
        raise malformed("a tile's runs do not add up to its records")
    return length, runs


def field_blocks(section: bytes, frame: Frame, layout: Layout) -> list[list[bytes]]:
    """For each run of a records section, the bytes of each field. The last fields may be left out."""
    runs = read_runs(section, frame.records, layout)[1] if isinstance(frame, Tile) else [section]
    return [Reader(run).blocks()[1:] for run in runs]


def _read_chunk_index(body: bytes, record_size: int) -> tuple[Sequence[Chunk], Sequence[int]]:
    index, chunks, sizes = Reader(body), list[Chunk](), list[int]()
    while index.remaining:
        records, size, box = index.unsigned(), index.unsigned(), _BOX.unpack(index.take(_BOX.size))
        parts.check_chunk_length(records, record_size)
        if any(end != end for end in box):
            raise malformed(f"the box of chunk {len(chunks) + 1} is not a number")
        chunks.append(Chunk(records, box[:3], box[3:]))
        sizes.append(size)
    return chunks, sizes


def _read_preview(body: bytes, header: Header) -> Preview | None:
    if not body:
        return None
    reader = Reader(body)
    preview = Preview(reader.unsigned(), reader.unsigned())
    parts.check_chunk_length(preview.records, header.layout.record_size)
    if header.voxel_coding or preview.records > header.layout.count:
        raise malformed("its preview is no sample of its chunks")
    return preview


def _write_unit(unit: float) -> bytes:
    return wire.doubles(unit) if unit != 1 else b""


def _read_unit(body: bytes, quantity: str) -> float:
    unit = Reader(body).double() if body else 1.0
    if not limits.SMALLEST_LENGTH <= unit <= limits.LARGEST_LENGTH:
        raise malformed(f"its unit of {quantity} is out of range")
    return unit


def _write_white(layout: Layout) -> bytes:
    white = known_white(layout)
    return wire.unsigned(white.bit_length()) if white not in (0, usual_white(layout)) else b""


def _read_white(body: bytes, layout: Layout) -> int:
    if not body:
        return usual_white(layout)
    whites = {white.bit_length(): white for white in possible_whites(layout)}
    if (depth := Reader(body).unsigned()) not in whites:
        raise malformed("its colours cannot have the white that it claims")
    return whites[depth]


def _write_las(las: LasFrame | None) -> bytes:
    if las and las.crs:
        las = replace(las, crs=wire.unsigned(len(las.crs)) + lzma2.compress(las.crs))
    return parts.write_las(las)


def _read_las(body: bytes) -> LasFrame | None:
    if not ((las := parts.read_las(body)) and las.crs):
        return las
    reader = Reader(las.crs)
    if (size := reader.unsigned()) > limits.MAX_CRS_BYTES:
        raise malformed("its reference system is out of range")
    return replace(las, crs=lzma2.decompress(reader.take(reader.remaining), size, "its reference system"))
