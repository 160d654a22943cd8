"""What follows the header: where its blocks end, what they are called, and the sections of a frame."""

from pcgc.errors import StreamError, UnsupportedStreamError
from pcgc.kernels import function
from pcgc.kernels.memory import Buffer, Byte
from pcgc.stream.header import FrameSection
from pcgc.stream.parsing.cursor import take, unsigned
from pcgc.stream.parsing.header import UNKNOWN_SECTION
from pcgc.stream.parsing.tables import BEYOND_ANY_FILE, Parsed, cite
from pcgc.stream.wire import CHECKSUM_BYTES

FIRST_OPTIONAL_FRAME_SECTION = 16  # a decoder skips such a section if it does not know it, and refuses any other
_LAST_KNOWN = int(max(FrameSection))
_NAMES = ("tile {:,}", "chunk {:,}", "its preview", "block {:,} of its patch")
_TILE_CUT, _CHUNK_CUT, _PREVIEW_CUT, _PATCH_CUT = (f"the stream is cut short: it ends within {n}" for n in _NAMES)
_BAD_TILE, _BAD_CHUNK, _BAD_PREVIEW, _BAD_PATCH = (f"the stream is damaged: {n} fails its checksum" for n in _NAMES)


@function
def refuse_block(parsed: Parsed, number: int, is_cut: bool) -> None:
    """It is cut short, or else fails its checksum."""
    first_patch = parsed.frame_count + parsed.has_preview
    cite(parsed, 1 + (number - first_patch if number >= first_patch else number))
    if number >= first_patch:
        if is_cut:
            raise StreamError(_PATCH_CUT)
        raise StreamError(_BAD_PATCH)
    if number == parsed.frame_count:
        if is_cut:
            raise StreamError(_PREVIEW_CUT)
        raise StreamError(_BAD_PREVIEW)
    if len(parsed.model_hash):
        if is_cut:
            raise StreamError(_TILE_CUT)
        raise StreamError(_BAD_TILE)
    if is_cut:
        raise StreamError(_CHUNK_CUT)
    raise StreamError(_BAD_CHUNK)


@function
def check_end(parsed: Parsed, available: int, twin_size: int) -> None:
    surplus = available - parsed._end - twin_size
    if surplus > 0:
        cite(parsed, surplus)
        raise StreamError("the stream is followed by {:,} bytes that are not part of it")
    for number in range(len(parsed.blocks) if surplus else 0):
        if parsed.blocks[number].size > available - parsed.blocks[number]._start - CHECKSUM_BYTES:
            refuse_block(parsed, number, True)
    if surplus:
        raise StreamError("the stream is cut short: it ends within its spare header")


@function
def split_frame(parsed: Parsed, body: Buffer[Byte], places: Buffer[int]) -> None:
    """Of format 3. Section t then lies from `places[t]` to `places[t + 1]`."""
    cursor, total = parsed._frame, 0
    cursor.content, cursor.position = body, 0
    mask = unsigned(cursor)
    for kind in range(_LAST_KNOWN + 1, FIRST_OPTIONAL_FRAME_SECTION):
        if (mask >> kind) & 1:
            cite(parsed, kind)
            raise UnsupportedStreamError(UNKNOWN_SECTION)
    for kind in range(63):
        if kind < len(places):
            places[kind] = total if mask >> kind else -1
        if (mask >> kind) & 1 and mask >> (kind + 1):
            length = CHECKSUM_BYTES if kind == FrameSection.CHECKSUM else unsigned(cursor)
            total = min(total + min(length, BEYOND_ANY_FILE), BEYOND_ANY_FILE)
    first = cursor.position
    take(cursor, total)
    for kind in range(len(places)):  # the last section takes what is left
        places[kind] = len(body) if places[kind] < 0 else first + places[kind]
