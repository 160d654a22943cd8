"""Words, and the names and types of a record's fields."""

from typing import Any

from pcgc import limits
from pcgc.errors import StreamError
from pcgc.kernels import function, inline
from pcgc.kernels.arena import Arena, zeros
from pcgc.kernels.memory import Buffer, Byte, Long, part, size_of
from pcgc.kernels.simd import wrapping_mul
from pcgc.roles import PADDING_PREFIX
from pcgc.stream import wire
from pcgc.stream.fields import WORDS
from pcgc.stream.parsing.cursor import Cursor, remaining, take, unsigned
from pcgc.stream.parsing.tables import FieldRow, Kind, Parsed, cite

_WORDS: Any = wire.blocks(word.encode() for word in WORDS)
_WORD_COUNT = len(WORDS)
_KINDS = b"iufbS"  # in the order of `Kind`
_BIG, _LITTLE, _NO_ORDER, _ZERO, _PADDING = b"><|0" + PADDING_PREFIX.encode()
_LONGEST_TYPE = 9
_FNV_PRIME = 0x100000001B3
_TOO_LARGE = "the stream is malformed: a record may have {:,} fields and {:,} bytes, and no more"
WORD_ROOM = 128  # that a word's copy takes in an arena, besides the bytes that spell it in the header


@function
def _is_utf_8(text: Buffer[Byte]) -> bool:
    """Lone surrogates pass, since a file's names may have them."""
    place = 0
    while place < len(text):
        lead = text[place]
        more = (lead >= 0xC2) + (lead >= 0xE0) + (lead >= 0xF0)
        if 0x80 <= lead < 0xC2 or lead > 0xF4 or place + more >= len(text):
            return False
        # After these leads a narrower range rules out the longer spellings, and what lies beyond Unicode.
        least, most = 0xA0 if lead == 0xE0 else 0x90 if lead == 0xF0 else 0x80, 0x8F if lead == 0xF4 else 0xBF
        for following in range(place + 1, place + 1 + more):
            if not least <= text[following] <= most:
                return False
            least, most = 0x80, 0xBF
        place += 1 + more
    return True


@function
def word(arena: Arena, cursor: Cursor) -> Buffer[Byte]:
    """A copy, with a zero byte after it."""
    code, start = unsigned(cursor), 0
    number, is_spelt = code >> 1, code & 1
    for _ in range(0 if is_spelt else min(number, _WORD_COUNT - 1)):
        start += 1 + _WORDS[start]
    text = take(cursor, number) if is_spelt else part(_WORDS, start + 1, _WORDS[start])
    if not (_is_utf_8(text) if is_spelt else number < _WORD_COUNT):
        raise StreamError("the stream is malformed: a name is neither a known one nor UTF-8")
    copy = zeros(arena, Byte, len(text) + 1)
    for place in range(len(text)):
        copy[place] = text[place]
    return part(copy, 0, len(text))


@function
def _take_type_apart(field: FieldRow) -> bool:
    """False unless a stream can hold it."""
    text, kind, size = field.type, 0, 0
    if not 3 <= len(text) <= _LONGEST_TYPE or text[2] == _ZERO:
        return False
    while kind < len(_KINDS) and _KINDS[kind] != text[1]:
        kind += 1
    for place in range(2, len(text)):
        if not 0 <= text[place] - _ZERO <= 9:
            return False
        size = 10 * size + text[place] - _ZERO
    field._kind, field._size, field._big_endian = kind, size, text[0] == _BIG
    if text[0] == _NO_ORDER:
        return kind == Kind.BYTES or (size == 1 and kind < Kind.BYTES and kind != Kind.FLOAT)
    return (text[0] == _BIG or text[0] == _LITTLE) and kind <= Kind.FLOAT and (size == 2 or size == 4 or size == 8)


@function
def _are_same(first: Buffer[Byte], second: Buffer[Byte]) -> bool:
    place = 0
    while place < min(len(first), len(second)) and first[place] == second[place]:
        place += 1
    return place == len(first) == len(second)


@function
def _check_names(arena: Arena, fields: Buffer[FieldRow]) -> None:
    slots, hashes = zeros(arena, Long, 2 * len(fields)), zeros(arena, Long, len(fields))  # a slot has a place + 1
    for place in range(len(fields)):
        name = fields[place].name
        for at in range(len(name)):
            hashes[place] = wrapping_mul(hashes[place] ^ name[at], _FNV_PRIME)
        slot = hashes[place] % len(slots)
        while slots[slot]:
            other = slots[slot] - 1
            if hashes[other] == hashes[place] and _are_same(fields[other].name, name):
                raise StreamError("the stream is malformed: two fields have the same name")
            slot = (slot + 1) % len(slots)
        slots[slot] = place + 1


@inline
def is_number(field: FieldRow) -> bool:
    return field.count == 1 and field._kind <= Kind.FLOAT


@inline
def is_half(field: FieldRow) -> bool:
    return field._kind == Kind.FLOAT and field._size == 2


@inline
def is_axis(parsed: Parsed, place: int) -> bool:
    return place == parsed.axes[0] or place == parsed.axes[1] or place == parsed.axes[2]


@function
def three_places(parsed: Parsed, cursor: Cursor) -> Buffer[int]:
    places = zeros(parsed._arena, Long, 3)
    for axis in range(3):
        places[axis] = unsigned(cursor)
    return places


@function
def is_own_number(parsed: Parsed, places: Buffer[int], axis: int) -> bool:
    """Whether that one of three places names a field of one number, which the next does not name."""
    place = places[axis]
    return place < len(parsed.fields) and place != places[(axis + 1) % 3] and is_number(parsed.fields[place])


@inline
def _most_fields(cursor: Cursor) -> int:
    return min(len(cursor.content) // 3, limits.MAX_FIELDS)


@inline
def room_for_fields(cursor: Cursor) -> int:
    return _most_fields(cursor) * (size_of(FieldRow) + 2 * WORD_ROOM + 3 * size_of(Long)) + len(cursor.content)


@function
def read_fields(parsed: Parsed, cursor: Cursor) -> None:
    arena, count = parsed._arena, 0
    fields, parsed.axes = zeros(arena, FieldRow, _most_fields(cursor)), three_places(parsed, cursor)
    while remaining(cursor) and count < len(fields):
        field, count = fields[count], count + 1
        field.name, field.type, field.count = word(arena, cursor), word(arena, cursor), unsigned(cursor)
        if not (len(field.name) and field.count and _take_type_apart(field)):
            cite(parsed, count)
            raise StreamError("the stream is malformed: field {:,} has a type that a stream cannot hold")
        parsed._record_size += field._size * min(field.count, limits.MAX_RECORD_BYTES + 1)
    if remaining(cursor) or parsed._record_size > limits.MAX_RECORD_BYTES:
        cite(parsed, limits.MAX_FIELDS, limits.MAX_RECORD_BYTES)
        raise StreamError(_TOO_LARGE)
    parsed.fields = part(fields, 0, count)
    _check_names(arena, parsed.fields)
    for axis in range(3):
        if not is_own_number(parsed, parsed.axes, axis) or fields[parsed.axes[axis]].name[0] == _PADDING:
            raise StreamError("the stream is malformed: its axes are not three fields of one number each")
