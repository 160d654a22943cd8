"""From a run's records to what the bindings give: an array for each field, and positions in the cloud's units."""

from pcgc.bindings.numbers import bits_for, in_order, load, number_of, store, widened
from pcgc.geometry.dequantising import count_steps, make_whole, place_voxels
from pcgc.kernels import function, inline
from pcgc.kernels.memory import Buffer, Byte, Struct, part
from pcgc.passes import is_missing
from pcgc.stream.parsing.fields import is_half
from pcgc.stream.parsing.tables import FieldRow, Kind, Parsed

VOXEL_BYTES = 8  # a run holds each voxel's coordinate as a float64


class Rows(Struct):
    """Records that have only the fields that were decoded."""

    content: Buffer[Byte]
    size: int  # of a record
    count: int
    offsets: Buffer[int]  # of each of the stream's fields, if it is there


@inline
def given_size(field: FieldRow) -> int:
    """Of a record's values in the caller's array."""
    return field.count * (4 if is_half(field) else field._size)


@inline
def _counts_steps(parsed: Parsed) -> bool:
    return len(parsed.las) > 0 and parsed.fields[parsed.axes[0]]._kind != Kind.FLOAT


@inline
def _load_axis(rows: Rows, start: int, kind: int, size: int, values: Buffer[float], axis: int) -> None:
    """Of little-endian numbers. A caller that knows the type gets a loop with no branch."""
    for row in range(rows.count):
        values[3 * row + axis] = number_of(load(rows.content, start + row * rows.size, size), kind, size)


@function
def dequantise(parsed: Parsed, rows: Rows, values: Buffer[float]) -> None:
    """Each axis's own value takes the place of its voxel. `values` is room for three to a record."""
    step, offset = parsed.step, parsed.offset
    for axis in range(3):
        _load_axis(rows, rows.offsets[parsed.axes[axis]], Kind.FLOAT.value, VOXEL_BYTES, values, axis)
    steps, offsets = (step[0], step[1], step[2]), (offset[0], offset[1], offset[2])
    place_voxels(values, parsed.scale, steps, offsets, parsed.decimals, parsed.single)
    for axis in range(3):
        field, start = parsed.fields[parsed.axes[axis]], rows.offsets[parsed.axes[axis]]
        if _counts_steps(parsed):
            count_steps(values, axis, parsed.las[axis], parsed.las[3 + axis])
        if field._kind != Kind.FLOAT:
            make_whole(values, axis, field._size, field._kind == Kind.SIGNED)
        for row in range(rows.count):
            bits = in_order(bits_for(values[3 * row + axis], field._kind, field._size), field)
            store(rows.content, start + row * rows.size, field._size, bits)


@function
def write_positions(parsed: Parsed, rows: Rows, values: Buffer[float]) -> None:
    for axis in range(3):
        field, start = parsed.fields[parsed.axes[axis]], rows.offsets[parsed.axes[axis]]
        if field._size == 4 and field._kind == Kind.SIGNED and not field._big_endian:
            _load_axis(rows, start, Kind.SIGNED.value, 4, values, axis)
        elif field._size == 4 and field._kind == Kind.FLOAT and not field._big_endian:
            _load_axis(rows, start, Kind.FLOAT.value, 4, values, axis)
        else:
            for row in range(rows.count):
                bits = in_order(load(rows.content, start + row * rows.size, field._size), field)
                values[3 * row + axis] = number_of(bits, field._kind, field._size)
        if _counts_steps(parsed):
            scale, offset = parsed.las[axis], parsed.las[3 + axis]
            for row in range(rows.count):
                values[3 * row + axis] = values[3 * row + axis] * scale + offset


@inline
def _copy(rows: Rows, start: int, size: int, target: Buffer[Byte]) -> None:
    content, stride = rows.content, rows.size
    for row in range(rows.count):
        store(target, row * size, size, load(content, start + row * stride, size))


@function
def write_field(field: FieldRow, rows: Rows, start: int, target: Buffer[Byte]) -> None:
    """In the machine's byte order."""
    whole = 0 if field._big_endian or is_half(field) else given_size(field)
    if whole == 1:
        _copy(rows, start, 1, target)
    elif whole == 2:
        _copy(rows, start, 2, target)
    elif whole == 4:
        _copy(rows, start, 4, target)
    elif whole == 8:
        _copy(rows, start, 8, target)
    else:
        size, place = 1 if field._kind == Kind.BYTES else field._size, 0
        given = 4 if is_half(field) else size
        for first in range(start, len(rows.content), rows.size):
            for at in range(first, first + field.count * field._size, size):
                bits = in_order(load(rows.content, at, size), field)
                store(target, place, given, widened(bits) if given > size else bits)
                place += given


@function
def keep_within(parsed: Parsed, rows: Rows, box: Buffer[float], values: Buffer[float]) -> None:
    """Only the points in that closed box remain."""
    write_positions(parsed, rows, values)
    content, size, kept = rows.content, rows.size, 0
    for row in range(rows.count):
        is_inside = True
        for axis in range(3):
            value = values[3 * row + axis]
            is_inside &= box[axis] <= value <= box[3 + axis] and not is_missing(value)
        for place in range(size if is_inside and kept < row else 0):
            content[kept * size + place] = content[row * size + place]
        kept += is_inside
    rows.content, rows.count = part(content, 0, kept * size), kept
