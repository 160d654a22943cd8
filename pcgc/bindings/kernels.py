"""The kernels that `c/pcgc.c` calls. The structs are those of `c/pcgc.h`, and `state` is that of `stream/parsing`."""

import math
from typing import Annotated

from pcgc.bindings import frames
from pcgc.bindings.columns import given_size
from pcgc.bindings.frames import Request
from pcgc.errors import OptionError, UnsupportedStreamError
from pcgc.kernels import export, function
from pcgc.kernels.arena import arena_in
from pcgc.kernels.memory import Buffer, Byte, Double, Struct, view
from pcgc.kernels.simd import bit_length
from pcgc.stream.header import Flag
from pcgc.stream.parsing import blocks
from pcgc.stream.parsing import kernels as parsing
from pcgc.stream.parsing.crc import ends_in_checksum
from pcgc.stream.parsing.tables import Kind, Parsed, cite, parsed_in
from pcgc.stream.wire import CHECKSUM_BYTES

_PREVIEW = -1  # in the place of a frame's number
_EXACT, _GEOGRAPHIC = Flag.EXACT.value, Flag.GEOGRAPHIC.value
_UINT8, _FLOAT32, _BOOL, _BYTES = 4, 8, 10, 11  # of `pcgc_type`, in which each kind's sizes follow one another


class Info(Struct):
    bounds: Annotated[Buffer[float], 6]
    count: int
    field_count: int
    frame_count: int
    preview_count: int
    x_field: int
    y_field: int
    z_field: int
    width: int
    white: int
    exact: int
    las: int
    geographic: int
    angle_unit: float
    height_unit: float


class FieldInfo(Struct):
    name: Buffer[Byte]
    type: int
    count: int
    size: int


class FrameInfo(Struct):
    bounds: Annotated[Buffer[float], 6]
    count: int
    offset: int
    size: int


@export
def header_size(state: Buffer[Byte], preamble: Buffer[Byte], size: int) -> int:
    return parsing.header_size(state, preamble, size)


@export
def check_header(state: Buffer[Byte], header: Buffer[Byte]) -> int:
    return parsing.check_header(state, header)


@export
def open_scan(state: Buffer[Byte], tables: Buffer[Byte], size: int) -> None:
    """`files.can_decode` says the same of a `Header`. Afterwards nothing here looks at the header's bytes."""
    parsed = parsed_in(state)
    parsing.read_header(state, tables)
    blocks.check_end(parsed, size - parsed._header_size, parsed.twin_size)
    if parsed.version < 3:
        cite(parsed, parsed.version)
        raise UnsupportedStreamError("the stream has the older format {:,}, which only pcgc for Python decodes")
    if len(parsed.model_hash):
        raise UnsupportedStreamError("the stream holds a surface, not a scan, so only pcgc for Python decodes it")
    if len(parsed.colour_model):
        raise UnsupportedStreamError("the stream has lossy colours, which only pcgc for Python decodes")


@function
def _find_bounds(parsed: Parsed, bounds: Buffer[float]) -> None:
    for end in range(6):
        bounds[end] = parsed.bounds[end] if len(parsed.bounds) else math.inf if end < 3 else -math.inf
        for number in range(0 if len(parsed.bounds) else parsed.frame_count):
            own = parsed.blocks[number].box[end]
            bounds[end] = min(bounds[end], own) if end < 3 else max(bounds[end], own)


@export
def describe_stream(state: Buffer[Byte], room: Buffer[Byte]) -> None:
    parsed, info = parsed_in(state), view(room, Info)[0]
    _find_bounds(parsed, info.bounds)
    info.count, info.field_count, info.frame_count = parsed.count, len(parsed.fields), parsed.frame_count
    info.preview_count = parsed.blocks[parsed.frame_count].records if parsed.has_preview else 0
    info.x_field, info.y_field, info.z_field = parsed.axes[0], parsed.axes[1], parsed.axes[2]
    info.width, info.white, info.las = parsed.width, parsed.white, len(parsed.las) > 0
    info.exact, info.geographic = parsed.flags & _EXACT != 0, parsed.flags & _GEOGRAPHIC != 0
    info.angle_unit, info.height_unit = parsed.angle_unit, parsed.height_unit


@export
def describe_field(state: Buffer[Byte], number: int, room: Buffer[Byte]) -> None:
    parsed, info = parsed_in(state), view(room, FieldInfo)[0]
    if not 0 <= number < len(parsed.fields):
        raise OptionError("the stream has no such field")
    field = parsed.fields[number]
    info.name, info.count, info.size, power = field.name, field.count, given_size(field), bit_length(field._size) - 1
    if field._kind == Kind.BYTES:
        info.type, info.count = _BYTES, info.size
    elif field._kind == Kind.FLOAT:
        info.type = _FLOAT32 + (field._size == 8)
    else:
        info.type = _BOOL if field._kind == Kind.BOOL else _UINT8 * field._kind + power


@function
def _block_number(parsed: Parsed, frame: int) -> int:
    if frame == _PREVIEW and not parsed.has_preview:
        raise OptionError("the stream has no preview")
    if not _PREVIEW <= frame < parsed.frame_count:
        cite(parsed, frame)
        raise OptionError("the stream has no frame {:,}")
    return parsed.frame_count if frame == _PREVIEW else frame


@export
def describe_frame(state: Buffer[Byte], frame: int, room: Buffer[Byte]) -> None:
    parsed, info = parsed_in(state), view(room, FrameInfo)[0]
    block = parsed.blocks[_block_number(parsed, frame)]
    if frame == _PREVIEW:
        _find_bounds(parsed, info.bounds)
    for end in range(len(block.box)):
        info.bounds[end] = block.box[end]
    info.count, info.offset, info.size = block.records, parsed._header_size + block._start, block.size + CHECKSUM_BYTES


@export
def check_frame(
    state: Buffer[Byte], scratch: Buffer[Byte], block: Buffer[Byte], frame: int, requests: Buffer[Byte]
) -> int:
    """Returns the memory that `decode_frame` needs. This needs two kilobytes."""
    parsed = parsed_in(state)
    number = _block_number(parsed, frame)
    frames.check_requests(parsed, view(requests, Request), parsed.blocks[number].records)
    if not ends_in_checksum(block, number):
        blocks.refuse_block(parsed, number, False)
    return frames.memory_for(parsed, arena_in(scratch), block, number)


@export
def decode_frame(
    state: Buffer[Byte],
    memory: Buffer[Byte],
    block: Buffer[Byte],
    frame: int,
    requests: Buffer[Byte],
    region: Buffer[Byte],
) -> int:
    parsed = parsed_in(state)
    number = _block_number(parsed, frame)
    return frames.decode(parsed, arena_in(memory), block, number, view(requests, Request), view(region, Double))
