"""The entry points. Each takes a `state` of STATE_BYTES, which `check_header` and `read_header` fill in turn.

The text of a refusal may have braces, for the numbers with which the state then begins.
"""

from pcgc.kernels import export, function
from pcgc.kernels.arena import arena_in, zeros
from pcgc.kernels.memory import Buffer, Byte, Long, clear, part, size_of, view
from pcgc.stream.parsing import blocks, header, index
from pcgc.stream.parsing.crc import ends_in_checksum
from pcgc.stream.parsing.cursor import Cursor
from pcgc.stream.parsing.tables import Parsed, parsed_in


@function
def _begun(state: Buffer[Byte]) -> Parsed:
    clear(part(state, 0, size_of(Parsed)))
    parsed = parsed_in(state)
    parsed._arena = arena_in(part(state, size_of(Parsed), len(state) - size_of(Parsed)))
    return parsed


@export
def header_size(state: Buffer[Byte], preamble: Buffer[Byte], available: int) -> int:
    """From its magic to its checksum. `preamble` is the first LONGEST_PREAMBLE of the `available` bytes."""
    parsed = _begun(state)
    header.read_preamble(parsed, preamble, available)
    return parsed._header_size


@export
def check_header(state: Buffer[Byte], content: Buffer[Byte]) -> int:
    """Returns the size of the tables. `content` must stay where it is until `read_header` has returned."""
    parsed = _begun(state)
    length = header.read_preamble(parsed, content, len(content))
    header.check_version(parsed, ends_in_checksum(content, 0))
    parsed._frame = zeros(parsed._arena, Cursor, 1)[0]
    return header.split_sections(parsed, part(content, parsed._sections_start, length))


@export
def read_header(state: Buffer[Byte], tables: Buffer[Byte]) -> None:
    """The state refers to the `tables` from now on."""
    parsed = parsed_in(state)
    parsed._arena = arena_in(tables)
    header.read_sections(parsed)


@export
def check_size(state: Buffer[Byte], available: int, twin_size: int) -> None:
    """Hold the bytes that follow the header to what it claims."""
    blocks.check_end(parsed_in(state), available, twin_size)


@export
def refuse_block(state: Buffer[Byte], number: int) -> None:
    """For one that fails its checksum."""
    blocks.refuse_block(parsed_in(state), number, False)


@export
def split_frame(state: Buffer[Byte], body: Buffer[Byte], places: Buffer[Byte]) -> None:
    """Section t lies between the 64-bit numbers t and t + 1 of `places`."""
    blocks.split_frame(parsed_in(state), body, view(places, Long))


@export
def check_run_length(state: Buffer[Byte], records: int, record_size: int) -> None:
    index.check_run_length(parsed_in(state), records, record_size)
