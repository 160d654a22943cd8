"""What no record needs: the reference system, the envelope and the catalogue. Only Python unpacks their contents."""

from pcgc import limits
from pcgc.errors import StreamError
from pcgc.kernels import function, inline
from pcgc.kernels.arena import zeros
from pcgc.kernels.memory import Buffer, Byte, part, size_of
from pcgc.layout import Fit
from pcgc.stream.catalogue import EntryKind
from pcgc.stream.parsing.cursor import Cursor, counted_bytes, cursor_on, double, remaining, rest, take, unsigned
from pcgc.stream.parsing.fields import WORD_ROOM, is_half, is_number, word
from pcgc.stream.parsing.grid import doubles
from pcgc.stream.parsing.tables import Item, Listing, Parsed, section
from pcgc.stream.parts import HeaderSection

_FIT_COUNT = len(Fit)
_LEAST_LISTING_BYTES = 3
# The first byte of a chunk of LZMA2.
_END, _LAST_STORED, _FIRST_PACKED, _FIRST_WITH_PROPERTIES = 0, 2, 0x80, 0xC0


@function
def _unpacked_size(parsed: Parsed, packed: Buffer[Byte]) -> int:
    """What the chunks of LZMA2 say that they hold, or -1 if they are none."""
    cursor, total = cursor_on(parsed._arena, packed), 0
    while remaining(cursor) and packed[cursor.position] != _END:
        control = take(cursor, 1)[0]
        if _LAST_STORED < control < _FIRST_PACKED:
            return -1
        is_packed = control >= _FIRST_PACKED
        head = take(cursor, 2 + 2 * is_packed + (control >= _FIRST_WITH_PROPERTIES))
        size = ((control & 31) << 16 if is_packed else 0) + (head[0] << 8) + head[1] + 1
        take(cursor, (head[2] << 8) + head[3] + 1 if is_packed else size)
        total += size
    return total


@function
def read_crs(parsed: Parsed, cursor: Cursor) -> None:
    is_packed = parsed.version >= 3 and remaining(cursor) > 0
    parsed.crs_size, parsed.crs = unsigned(cursor) if is_packed else 0, rest(cursor)
    if parsed.crs_size > limits.MAX_CRS_BYTES:
        raise StreamError("the stream is malformed: its reference system is out of range")
    if is_packed and _unpacked_size(parsed, parsed.crs) != parsed.crs_size:
        raise StreamError("the stream is malformed: its reference system does not decompress to its claimed size")


@function
def begin_envelope(parsed: Parsed, cursor: Cursor) -> None:
    """Up to its items, whose count decides how much room they need."""
    if remaining(cursor):
        parsed.has_envelope, parsed.fit = True, unsigned(cursor)
        parsed.head_size, parsed.tail_size, parsed._item_count = unsigned(cursor), unsigned(cursor), unsigned(cursor)
        is_too_large = parsed.head_size > limits.MAX_ENVELOPE_BYTES - parsed.tail_size
        if parsed.fit >= _FIT_COUNT or is_too_large or parsed._item_count > remaining(cursor) // 2:
            raise StreamError("the stream is malformed: the rest of its file is out of range")
        start, parsed._item_bytes = cursor.position, 0
        for _ in range(parsed._item_count):
            code = unsigned(cursor)
            parsed._item_bytes += len(take(cursor, code >> 1 if code & 1 else 0))
            unsigned(cursor)
        cursor.position = start


@function
def finish_envelope(parsed: Parsed, cursor: Cursor) -> None:
    items = parsed.items = zeros(parsed._arena, Item, parsed._item_count)
    for place in range(len(items)):
        items[place].name, items[place].by_row = word(parsed._arena, cursor), unsigned(cursor) != 0
    parsed.envelope = rest(cursor)
    if _unpacked_size(parsed, parsed.envelope) != parsed.head_size + parsed.tail_size:
        raise StreamError(
            "the stream is malformed: the rest of its file does not decompress to the size that it claims"
        )


@inline
def _most_listings(parsed: Parsed) -> int:
    return len(section(parsed, HeaderSection.CATALOGUE).content) // _LEAST_LISTING_BYTES


@inline
def room_for_extras(parsed: Parsed) -> int:
    for_items = parsed._item_count * (size_of(Item) + WORD_ROOM) + parsed._item_bytes
    return for_items + _most_listings(parsed) * size_of(Listing)


@function
def read_catalogue(parsed: Parsed, cursor: Cursor) -> None:
    if not remaining(cursor):
        return
    parsed.has_catalogue, parsed.max_error, parsed.source_size = True, double(cursor), unsigned(cursor)
    corners = cursor_on(parsed._arena, counted_bytes(cursor))
    parsed.bounds = doubles(parsed, corners, 6 if remaining(corners) else 0, 0.0)
    listings, count = zeros(parsed._arena, Listing, _most_listings(parsed)), 0
    while remaining(cursor):
        listing, count = listings[count], count + 1
        listing.place, listing.kind, listing.entries = unsigned(cursor), unsigned(cursor), counted_bytes(cursor)
        field = parsed.fields[min(listing.place, len(parsed.fields) - 1)]
        if listing.place >= len(parsed.fields) or not is_number(field) or is_half(field):
            raise StreamError("the stream is malformed: its catalogue lists a field that is no number of its records")
        if listing.kind == EntryKind.RANGES:
            size = 2 * field._size * (1 if len(parsed.model_hash) else parsed.frame_count)
            if size > len(listing.entries):
                raise StreamError("the stream is malformed: a field's ranges run past the end of their block")
            listing.entries = part(listing.entries, 0, size)
    parsed.listings = part(listings, 0, count)
