"""Python's side of the kernels in `parsing/`: it calls them, and makes a `Header` of what they have found."""

import struct
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pcgc import limits, roles
from pcgc.errors import StreamError
from pcgc.geometry.grid import Grid
from pcgc.kernels.structs import copied
from pcgc.layout import Envelope, Field, Fit, LasFrame, Layout
from pcgc.stream import lzma2
from pcgc.stream.catalogue import catalogue_of
from pcgc.stream.header import (
    Chunk,
    Flag,
    Frame,
    FrameSection,
    Header,
    Preview,
    RoundedNormals,
    Sections,
    Tile,
    VoxelCoding,
)
from pcgc.stream.original import Original
from pcgc.stream.parsing import kernels
from pcgc.stream.parsing.header import NO_SUCH_FIELDS
from pcgc.stream.parsing.tables import STATE_BYTES, Parsed
from pcgc.stream.wire import Reader, malformed
from pcgc.whites import possible_whites, usual_white

_KINDS = [int(kind) for kind in FrameSection]
_PLACES = struct.Struct(f"={max(_KINDS) + 2}q")
# Before format 3, a frame's body is typed sections, as a header is.
_OLD_KINDS = {
    1: range(FrameSection.SKELETON, FrameSection.CORRECTIONS + 1),
    2: range(FrameSection.SKELETON, FrameSection.COLOURS + 1),
}


def _call(kernel: Callable[..., Any], state: bytearray, *arguments: Any) -> Any:
    try:
        return kernel(state, *arguments)
    except StreamError as error:
        raise type(error)(str(error).format(*struct.unpack_from("=2q", state))) from None


def header_size(preamble: bytes, available: int) -> int:
    """With its checksum."""
    return _call(kernels.header_size, bytearray(STATE_BYTES), preamble, available)


def check_run_length(records: int, record_size: int) -> None:
    _call(kernels.check_run_length, bytearray(STATE_BYTES), records, record_size)


class Index:
    """A header, and the kernels' tables of the blocks that follow it. For one thread."""

    def __init__(self, content: bytes) -> None:
        self._state = bytearray(STATE_BYTES)
        self._tables = bytearray(_call(kernels.check_header, self._state, content))
        _call(kernels.read_header, self._state, self._tables)
        self.header, self.size = _header_of(copied(Parsed, self._state)), len(content)

    def check_size(self, available: int, twin_size: int) -> None:
        """Of what follows the header."""
        _call(kernels.check_size, self._state, available, twin_size)

    def refuse_block(self, number: int) -> None:
        _call(kernels.refuse_block, self._state, number)

    def sections(self, body: bytes) -> Sections:
        """Of a frame. Every kind is present, and empty if it was left out."""
        if self.header.version in _OLD_KINDS:
            return dict.fromkeys(_KINDS, b"") | Reader(body).sections(_OLD_KINDS[self.header.version])
        _call(kernels.split_frame, self._state, body, found := bytearray(_PLACES.size))
        places = _PLACES.unpack(found)
        return {kind: body[places[kind] : places[kind + 1]] for kind in _KINDS}


def _header_of(parsed: Any) -> Header:
    blocks, count, layout = parsed.blocks, parsed.frame_count, _layout_of(parsed)
    coding = grid = original = None
    if parsed.model_hash:
        coding = VoxelCoding(parsed.model_hash, limits.CODERS[parsed.coder], parsed.cube_size)
    if parsed.has_grid:
        grid = Grid(parsed.step, parsed.offset, parsed.scale, parsed.units, parsed.decimals, parsed.single)
    if parsed.sha256:
        name, sizes = parsed.file_name.decode(errors="replace"), (b.size for b in blocks[count + parsed.has_preview :])
        original = Original(name, parsed.file_size, parsed.sha256, parsed.rebuild, parsed.recipe, tuple(sizes))
    header = Header(
        Flag(parsed.flags),
        parsed.input_points,
        layout,
        grid,
        coding,
        frames=[_frame_of(block, bool(coding)) for block in blocks[:count]],
        sizes=[block.size for block in blocks[:count]],
        version=parsed.version,
        colour_model=parsed.colour_model,
        rounded_normals=_normals_of(parsed, layout) if parsed.has_rounded_normals else None,
        original=original,
        catalogue=catalogue_of(parsed, layout, 1 if coding else count),
        preview=Preview(blocks[count].records, blocks[count].size) if parsed.has_preview else None,
        twin_size=parsed.twin_size,
    )
    if parsed.version == 1 and grid and grid.fits_float32(header.reach) and (grid.is_whole or not parsed.flags):
        return replace(header, flags=header.flags | Flag.FITS_FLOAT32)  # which format 1 does not state
    return header


def _normals_of(parsed: Any, layout: Layout) -> RoundedNormals:
    names = tuple(layout.fields[place].name for place in parsed.normals)
    if not names and not roles.can_hold_a_direction(layout, names := roles.normal_names(layout)):
        raise StreamError(NO_SUCH_FIELDS)
    return RoundedNormals(names, parsed.normal_steps)


def _frame_of(block: Any, is_tile: bool) -> Frame:
    if not is_tile:
        return Chunk(block.records, block.box[:3], block.box[3:])
    cubes, mode = tuple(map(int, block.box)), block.mode - 1 if block.mode else None
    return Tile(cubes[:3], cubes[3:], mode, block.records - block.repeats, block.repeats)


def _layout_of(parsed: Any) -> Layout:
    fields = tuple(Field(_text(row.name), _text(row.type), row.count) for row in parsed.fields)
    x, y, z = (fields[place].name for place in parsed.axes)
    crs = parsed.crs
    if crs and parsed.version >= 3:
        crs = lzma2.decompress(crs, parsed.crs_size, "its reference system")
    layout = Layout(
        fields,
        (x, y, z),
        parsed.count,
        width=parsed.width,
        las=LasFrame(parsed.las[:3], parsed.las[3:], crs) if parsed.las else None,
        geographic=bool(parsed.flags & Flag.GEOGRAPHIC),
        height_unit=parsed.height_unit,
        angle_unit=parsed.angle_unit,
        suffix=_text(parsed.suffix),
        envelope=_envelope_of(parsed) if parsed.has_envelope else Envelope(),
    )
    if parsed.white and parsed.white not in possible_whites(layout):
        raise malformed("its channels' types cannot have the white that it claims")
    return replace(layout, white=parsed.white or usual_white(layout)) if parsed.version >= 3 else layout


def _envelope_of(parsed: Any) -> Envelope:
    items, head = {_text(item.name): item.by_row for item in parsed.items}, parsed.head_size
    content = lzma2.decompress(parsed.envelope, head + parsed.tail_size, "the rest of its file")
    return Envelope(content[:head], content[head:], tuple(items), tuple(filter(items.get, items)), Fit(parsed.fit))


def _text(word: bytes) -> str:
    return word.decode(errors="surrogatepass")
