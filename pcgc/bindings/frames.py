"""Decodes one frame of a scan into the caller's arrays."""

import numpy as np

from pcgc.bindings import columns
from pcgc.bindings.columns import VOXEL_BYTES, Rows, given_size
from pcgc.codec.normals.octahedron import Place, restore_records
from pcgc.codec.scan.kernels import decode_chunk, memory_to_decode
from pcgc.errors import OptionError, StreamError
from pcgc.kernels import function, inline
from pcgc.kernels.arena import Arena, empty, zeros
from pcgc.kernels.memory import Buffer, Byte, Double, Long, Struct, part, size_of, view
from pcgc.stream.header import Flag, FrameSection
from pcgc.stream.parsing.blocks import split_frame
from pcgc.stream.parsing.fields import is_axis
from pcgc.stream.parsing.header import NO_SUCH_FIELDS
from pcgc.stream.parsing.tables import Parsed, cite
from pcgc.stream.wire import CHECKSUM_BYTES

POSITIONS = -1  # in the place of a field's number
_RAW_AXES = Flag.RAW_AXES.value
_RECORDS, _COLOURS, _NORMALS = FrameSection.RECORDS.value, FrameSection.COLOURS.value, FrameSection.NORMALS.value
_PLACES = max(FrameSection) + 2
_BLOCK_RECORDS = 512  # which stay in the processor's nearest cache
_SCRATCH_BYTES = 1 << 14  # for a block's positions, and the smaller things


class Request(Struct):
    field: int
    target: Buffer[Byte]


@function
def _target_size(parsed: Parsed, field: int) -> int:
    """For each record."""
    return 3 * size_of(Double) if field == POSITIONS else given_size(parsed.fields[field])


@function
def check_requests(parsed: Parsed, requests: Buffer[Request], count: int) -> None:
    for number in range(len(requests)):
        request = requests[number]
        if not POSITIONS <= request.field < len(parsed.fields):
            cite(parsed, request.field)
            raise OptionError("the stream has no field {:,}")
        size = count * _target_size(parsed, request.field)
        if len(request.target) < size:
            cite(parsed, number, size)
            raise OptionError("buffer {:,} needs {:,} bytes")


@function
def _run_of(parsed: Parsed, arena: Arena, block: Buffer[Byte], number: int) -> Buffer[Byte]:
    body, places = part(block, 0, len(block) - CHECKSUM_BYTES), empty(arena, Long, _PLACES)
    if number == parsed.frame_count:  # the preview
        return body
    split_frame(parsed, body, places)
    if places[_COLOURS] < places[_COLOURS + 1] or places[_NORMALS] < places[_NORMALS + 1]:
        raise StreamError(NO_SUCH_FIELDS)
    return part(body, places[_RECORDS], places[_RECORDS + 1] - places[_RECORDS])


@function
def memory_for(parsed: Parsed, arena: Arena, block: Buffer[Byte], number: int) -> int:
    count, run = parsed.blocks[number].records, _run_of(parsed, arena, block, number)
    for_records = (count + 1) * (parsed._record_size + 3 * VOXEL_BYTES) + len(parsed.fields) * size_of(Long)
    return _SCRATCH_BYTES + for_records + memory_to_decode(empty(arena, Byte, 1024), run, count)


@function
def _choose_together(chosen: Buffer[int], places: Buffer[int], anyway: bool) -> bool:
    """Each of three fields is decoded if any is."""
    is_chosen = anyway or (chosen[places[0]] | chosen[places[1]] | chosen[places[2]]) != 0
    for axis in range(3):
        chosen[places[axis]] = 1 if is_chosen else 0
    return is_chosen


@function
def _lay_out(parsed: Parsed, arena: Arena, rows: Rows) -> Buffer[Byte]:
    """`rows.offsets` marks the chosen fields, and gets their offsets. Returns a mark for each byte of a record."""
    wanted, coded = zeros(arena, Byte, parsed._record_size + 3 * VOXEL_BYTES), 0
    for place in range(len(parsed.fields)):
        is_voxel = is_axis(parsed, place) and not parsed.flags & _RAW_AXES
        size = VOXEL_BYTES if is_voxel else parsed.fields[place]._size * parsed.fields[place].count
        if rows.offsets[place]:
            for at in range(coded, coded + size):
                wanted[at] = 1
            rows.offsets[place], rows.size = rows.size, rows.size + size
        coded += size
    return part(wanted, 0, coded)


@inline
def _normal_place(parsed: Parsed, rows: Rows, axis: int) -> Place:
    field = parsed.fields[parsed.normals[axis]]
    return rows.offsets[parsed.normals[axis]], field._size, field._big_endian


@function
def _write(parsed: Parsed, rows: Rows, request: Request, done: int) -> None:
    size = _target_size(parsed, request.field)
    target = part(request.target, done * size, rows.count * size)
    if request.field == POSITIONS:
        columns.write_positions(parsed, rows, view(target, Double))
    else:
        columns.write_field(parsed.fields[request.field], rows, rows.offsets[request.field], target)


@function
def decode(
    parsed: Parsed, arena: Arena, block: Buffer[Byte], number: int, requests: Buffer[Request], region: Buffer[float]
) -> int:
    """Returns how many records it wrote. `region` is a box, or empty."""
    count, run = parsed.blocks[number].records, _run_of(parsed, arena, block, number)
    rows, needs_positions = zeros(arena, Rows, 1)[0], len(region) > 0 or not len(requests)
    rows.offsets, values = zeros(arena, Long, len(parsed.fields)), empty(arena, Double, 3 * _BLOCK_RECORDS)
    for place in range(len(requests)):
        if requests[place].field == POSITIONS:
            needs_positions = True
        else:
            rows.offsets[requests[place].field] = 1
    has_voxels = _choose_together(rows.offsets, parsed.axes, needs_positions) and not parsed.flags & _RAW_AXES
    # The preview holds its normals as they finally decode.
    is_rounded = parsed.has_rounded_normals and number < parsed.frame_count
    has_normals = is_rounded and _choose_together(rows.offsets, parsed.normals, False)
    wanted = _lay_out(parsed, arena, rows)
    records = empty(arena, Byte, count * rows.size)
    given, memory = empty(arena, np.int32, 0), empty(arena, Byte, len(arena.memory) - arena.used)
    decode_chunk(memory, run, count, given, wanted, records)

    if has_normals:
        u, v, mark = _normal_place(parsed, rows, 0), _normal_place(parsed, rows, 1), _normal_place(parsed, rows, 2)
        restore_records(records, rows.size, u, v, mark, parsed.normal_steps)
    done = 0
    for first in range(0, count, _BLOCK_RECORDS):
        rows.count = min(_BLOCK_RECORDS, count - first)
        rows.content = part(records, first * rows.size, rows.count * rows.size)
        if has_voxels:
            columns.dequantise(parsed, rows, part(values, 0, 3 * rows.count))
        if len(region):
            columns.keep_within(parsed, rows, region, values)
        for place in range(len(requests)):
            _write(parsed, rows, requests[place], done)
        done += rows.count
    return done
