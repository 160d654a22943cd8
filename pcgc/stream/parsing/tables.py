"""What the kernels make of a header. All of it lies in two pieces of the caller's memory: a state, and the tables."""

from enum import IntEnum

from pcgc.kernels import function, inline
from pcgc.kernels.arena import Arena
from pcgc.kernels.memory import Buffer, Byte, Struct, view
from pcgc.stream.parsing.cursor import Cursor
from pcgc.stream.parts import HeaderSection

STATE_BYTES = 4096
BEYOND_ANY_FILE = 1 << 61  # claimed sizes are added up no further, so that nothing overflows


class Kind(IntEnum):
    SIGNED = 0
    UNSIGNED = 1
    FLOAT = 2
    BOOL = 3
    BYTES = 4


class FieldRow(Struct):
    name: Buffer[Byte]  # a zero byte follows it
    type: Buffer[Byte]  # as numpy spells it
    count: int
    _kind: int
    _size: int  # of one value
    _big_endian: bool


class Block(Struct):
    """A frame, the preview or a block of the patch."""

    size: int  # of its body
    records: int
    box: Buffer[float]  # a frame's low and high corner, a tile's in cubes
    mode: int  # this and `repeats` are a tile's
    repeats: int
    _start: int  # from the header's end


class Item(Struct):
    """Something that the envelope holds."""

    name: Buffer[Byte]
    by_row: bool


class Listing(Struct):
    """A field's entries in the catalogue."""

    place: int
    kind: int
    entries: Buffer[Byte]


class Parsed(Struct):
    """The state begins with this."""

    _first_number: int  # these two fill the braces in the text of a refusal
    _second_number: int
    _arena: Arena
    _sections: Buffer[Cursor]
    _sections_start: int
    _header_size: int
    _frame: Cursor
    _item_count: int
    _item_bytes: int
    _record_size: int
    _end: int  # of the blocks, from the header's

    version: int
    flags: int
    input_points: int
    suffix: Buffer[Byte]
    count: int
    width: int
    fields: Buffer[FieldRow]
    axes: Buffer[int]  # their places among the fields
    blocks: Buffer[Block]
    frame_count: int
    has_preview: bool
    twin_size: int

    model_hash: Buffer[Byte]  # empty unless the frames are tiles
    coder: int
    cube_size: int
    colour_model: Buffer[Byte]
    has_rounded_normals: bool
    normal_steps: int
    normals: Buffer[int]  # their places among the fields, which format 2 does not state
    white: int  # 0 unless it is stated

    has_grid: bool
    step: Buffer[float]
    offset: Buffer[float]
    units: Buffer[float]
    scale: float
    decimals: int
    single: bool
    height_unit: float
    angle_unit: float
    las: Buffer[float]  # three scales and three offsets, or nothing
    crs: Buffer[Byte]  # from format 3 under LZMA
    crs_size: int

    has_envelope: bool
    fit: int
    head_size: int
    tail_size: int
    items: Buffer[Item]
    envelope: Buffer[Byte]  # under LZMA

    sha256: Buffer[Byte]  # empty unless it gives a file back
    file_name: Buffer[Byte]
    file_size: int
    rebuild: int
    recipe: Buffer[Byte]

    has_catalogue: bool
    max_error: float
    source_size: int
    bounds: Buffer[float]  # six, or none
    listings: Buffer[Listing]


@inline
def parsed_in(state: Buffer[Byte]) -> Parsed:
    return view(state, Parsed)[0]


@inline
def cite(parsed: Parsed, first: int, second: int = 0) -> None:
    """The numbers of the refusal that follows. A kernel's exception is a constant, so it cannot carry them."""
    parsed._first_number, parsed._second_number = first, second


@function
def section(parsed: Parsed, kind: HeaderSection) -> Cursor:
    """Empty if it was left out. The catalogue's type is far from the others, and takes the place of type 0."""
    return parsed._sections[0 if kind == HeaderSection.CATALOGUE else kind.value]
