"""A header of any format: its preamble, its sections, and those of them that are only a number or two."""

from typing import Any

from pcgc import limits
from pcgc.errors import NotAStreamError, StreamError, UnsupportedStreamError
from pcgc.kernels import function
from pcgc.kernels.arena import zeros
from pcgc.kernels.memory import Buffer, Byte
from pcgc.stream.fields import FORMAT_1_SECTION, USUAL_SECTION
from pcgc.stream.header import Flag
from pcgc.stream.parsing import extras, grid, index
from pcgc.stream.parsing.cursor import LONGEST_NUMBER, Cursor, counted_bytes, cursor_on, remaining, rest, take, unsigned
from pcgc.stream.parsing.fields import is_axis, is_own_number, read_fields, room_for_fields, three_places, word
from pcgc.stream.parsing.index import BAD_CODING
from pcgc.stream.parsing.tables import BEYOND_ANY_FILE, Kind, Parsed, cite, section
from pcgc.stream.parts import NO_GRID, TWIN_BYTES, HeaderSection
from pcgc.stream.wire import CHECKSUM_BYTES, FIRST_OPTIONAL_SECTION
from pcgc.whites import WHITES

UNKNOWN_SECTION = "the stream has a section of type {:,}, which needs a newer release of pcgc"
NO_SUCH_FIELDS = "the stream is malformed: it codes colours or normals that its records do not have"
_BAD_LOSSY_CODING = "the stream is malformed: its coding of colours or normals is out of range"
_CUT_SHORT = "the stream is cut short or damaged: it ends within its header"
_MAGIC, _RAW_AXES = limits.MAGIC, Flag.RAW_AXES.value
_REQUIRED = [kind for kind in HeaderSection if kind < FIRST_OPTIONAL_SECTION]
_SLOTS = max(_REQUIRED) + 1
_LAST_TYPES = (0, HeaderSection.LAS, HeaderSection.NORMALS, max(_REQUIRED))  # that each format knows
_KNOWN = tuple(sum(1 << kind for kind in _REQUIRED if kind <= last) for last in _LAST_TYPES)
_WHITE_DEPTHS = sum(1 << white.bit_length() for white in WHITES)
_MOST_NORMAL_STEPS, _FORMAT_2_NORMAL_STEPS = 1024, 128
_FORMAT_1_FIELDS: Any = FORMAT_1_SECTION
_USUAL_FIELDS: Any = USUAL_SECTION
_SMALL_TABLES_BYTES = 4096


@function
def read_preamble(parsed: Parsed, content: Buffer[Byte], available: int) -> int:
    """Returns the length of the sections, which begin at `parsed._sections_start`."""
    if not len(content):
        raise NotAStreamError("it is empty, not a pcgc stream")
    for place in range(min(len(content), len(_MAGIC))):
        if content[place] != _MAGIC[place]:
            raise NotAStreamError("it is not a pcgc stream")
    end = len(_MAGIC)
    for _ in range(2):
        last = min(end + LONGEST_NUMBER, len(content))
        while end < last and content[end] > 127:
            end += 1
        if end >= last:
            raise StreamError(_CUT_SHORT)
        end += 1
    cursor = cursor_on(parsed._arena, content)
    take(cursor, len(_MAGIC))
    parsed.version, length, parsed._sections_start = unsigned(cursor), unsigned(cursor), end
    if length > available - end - CHECKSUM_BYTES:
        raise StreamError(_CUT_SHORT)
    parsed._header_size = end + length + CHECKSUM_BYTES
    return length


@function
def check_version(parsed: Parsed, intact: bool) -> None:
    cite(parsed, parsed.version, limits.FORMAT_VERSION)
    if parsed.version > limits.FORMAT_VERSION and intact:
        raise UnsupportedStreamError(
            "the stream has format {:,} and needs a newer release of pcgc; this one reads up to format {:,}"
        )
    if parsed.version > limits.FORMAT_VERSION:
        raise StreamError(
            "the stream has format {:,} and needs a newer release of pcgc, or is damaged; "
            "this one reads up to format {:,}"
        )
    if not (intact and parsed.version):
        raise StreamError("the stream is damaged: its header fails its checksum")


@function
def split_sections(parsed: Parsed, content: Buffer[Byte]) -> int:
    """Returns the bytes that `read_sections` needs in its arena."""
    parsed._sections, cursor, last = zeros(parsed._arena, Cursor, _SLOTS), cursor_on(parsed._arena, content), -1
    while remaining(cursor):
        kind = unsigned(cursor)
        if kind <= last:
            raise StreamError("the stream is malformed: its sections are out of order")
        if kind < FIRST_OPTIONAL_SECTION and not (kind < _SLOTS and (_KNOWN[parsed.version] >> kind) & 1):
            cite(parsed, kind)
            raise UnsupportedStreamError(UNKNOWN_SECTION)
        body, last = counted_bytes(cursor), kind
        if kind < _SLOTS:
            parsed._sections[kind].content = body
        elif kind == HeaderSection.CATALOGUE and parsed.version >= 3:
            section(parsed, HeaderSection.CATALOGUE).content = body
    fields = section(parsed, HeaderSection.FIELDS)
    if not remaining(fields):
        fields.content = _FORMAT_1_FIELDS if parsed.version == 1 else _USUAL_FIELDS
    index.read_original(parsed, section(parsed, HeaderSection.ORIGINAL))
    extras.begin_envelope(parsed, section(parsed, HeaderSection.ENVELOPE))
    tables = room_for_fields(fields) + index.room_for_index(parsed) + extras.room_for_extras(parsed)
    return _SMALL_TABLES_BYTES + remaining(section(parsed, HeaderSection.CODING)) + tables


@function
def _read_coding(parsed: Parsed, cursor: Cursor) -> None:
    if parsed.version == 1:
        index.read_voxel_coding(parsed, cursor)
    bits, parsed.input_points = unsigned(cursor), unsigned(cursor)
    parsed.flags, parsed.has_grid = bits % NO_GRID, not bits & NO_GRID
    if parsed.version == 1:
        if bits > Flag.EXACT.value:
            raise StreamError(BAD_CODING)
        return
    parsed.suffix, tiles = word(parsed._arena, cursor), section(parsed, HeaderSection.TILES)
    if bits >= 2 * NO_GRID or (remaining(tiles) > 0 if bits & _RAW_AXES else not parsed.has_grid):
        raise StreamError(BAD_CODING)
    if remaining(tiles) and remaining(section(parsed, HeaderSection.CHUNKS)):
        raise StreamError("the stream is malformed: it has both tiles and chunks")
    if remaining(tiles):
        index.read_voxel_coding(parsed, tiles)


@function
def _read_normals(parsed: Parsed, cursor: Cursor) -> None:
    parsed.has_rounded_normals, parsed.normal_steps = True, unsigned(cursor)
    if parsed.version < 3:
        if len(cursor.content) != 1 or parsed.normal_steps != 1:
            raise StreamError(_BAD_LOSSY_CODING)
        parsed.normal_steps = _FORMAT_2_NORMAL_STEPS
        return
    if parsed.normal_steps > 0 if len(parsed.model_hash) else not 0 < parsed.normal_steps <= _MOST_NORMAL_STEPS:
        raise StreamError(_BAD_LOSSY_CODING)
    places = parsed.normals = three_places(parsed, cursor)
    for axis in range(3):
        if not is_own_number(parsed, places, axis) or is_axis(parsed, places[axis]):
            raise StreamError(NO_SUCH_FIELDS)
        if parsed.fields[places[axis]]._kind != Kind.FLOAT or parsed.fields[places[axis]]._size < 4:
            raise StreamError(NO_SUCH_FIELDS)


@function
def _read_lossy_fields(parsed: Parsed) -> None:
    parsed.colour_model = rest(section(parsed, HeaderSection.COLOUR_MODEL))
    if len(parsed.colour_model) and len(parsed.colour_model) != limits.MODEL_HASH_BYTES:
        raise StreamError(_BAD_LOSSY_CODING)
    normals = section(parsed, HeaderSection.NORMALS)
    if remaining(normals):
        _read_normals(parsed, normals)


@function
def _read_white(parsed: Parsed, cursor: Cursor) -> None:
    """Python, which knows the channels by their names, also holds it to their types."""
    if remaining(cursor):
        depth = min(unsigned(cursor), 63)
        if not (_WHITE_DEPTHS >> depth) & 1 or len(parsed.fields) < 6:  # the axes and three channels
            raise StreamError("the stream is malformed: its colours cannot have the white that it claims")
        parsed.white = (1 << depth) - 1


@function
def read_sections(parsed: Parsed) -> None:
    _read_coding(parsed, section(parsed, HeaderSection.CODING))
    read_fields(parsed, section(parsed, HeaderSection.FIELDS))
    index.read_index(parsed)
    width, twin = section(parsed, HeaderSection.WIDTH), section(parsed, HeaderSection.TWIN).content
    parsed.width = unsigned(width) if remaining(width) else 0
    if parsed.width and (parsed.count % parsed.width or parsed.width > limits.MAX_POINTS):
        raise StreamError("the stream is malformed: its records do not fill whole rows")
    for place in range(min(len(twin), TWIN_BYTES) - 1, -1, -1):
        parsed.twin_size = (min(parsed.twin_size, BEYOND_ANY_FILE >> 8) << 8) | twin[place]
    if parsed.has_grid:
        grid.read_grid(parsed)
    grid.read_units(parsed)
    grid.read_las(parsed, section(parsed, HeaderSection.LAS))
    _read_lossy_fields(parsed)
    _read_white(parsed, section(parsed, HeaderSection.WHITE))
    extras.read_crs(parsed, section(parsed, HeaderSection.LAS))
    extras.finish_envelope(parsed, section(parsed, HeaderSection.ENVELOPE))
    extras.read_catalogue(parsed, section(parsed, HeaderSection.CATALOGUE))
