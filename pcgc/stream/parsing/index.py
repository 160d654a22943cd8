"""The blocks that follow a header: its tiles or chunks, its preview and its patch."""

from pcgc import limits
from pcgc.errors import StreamError
from pcgc.kernels import function, inline
from pcgc.kernels.arena import ALIGNMENT, zeros
from pcgc.kernels.memory import Double, Single, part, size_of, view
from pcgc.stream.header import Flag
from pcgc.stream.parsing.cursor import Cursor, counted_bytes, remaining, take, unfolded, unsigned
from pcgc.stream.parsing.tables import BEYOND_ANY_FILE, Block, Parsed, cite, section
from pcgc.stream.parts import HeaderSection
from pcgc.stream.wire import CHECKSUM_BYTES

BAD_CODING = "the stream is malformed: its coding settings are out of range"
_TOO_MANY = "the stream is malformed: it claims {:,} points, and the limit is {:,}"
_CODER_COUNT, _REPEATS, _EVERY_RECORD = len(limits.CODERS), Flag.REPEATS.value, Flag.EVERY_RECORD.value
_CUBE_STEP, _LARGEST_CUBE = limits.CUBE_SIZES.step, limits.CUBE_SIZES[-1]
_LEAST_TILE_BYTES, _LEAST_CHUNK_BYTES, _SHA256_BYTES = 9, 26, 32


@inline
def _most_blocks(parsed: Parsed) -> int:
    """With one for the preview, and one for an entry that proves to be cut short."""
    tiles, chunks = section(parsed, HeaderSection.TILES), section(parsed, HeaderSection.CHUNKS)
    frames = len(tiles.content) // _LEAST_TILE_BYTES + len(chunks.content) // _LEAST_CHUNK_BYTES
    return frames + remaining(section(parsed, HeaderSection.ORIGINAL)) + 2


@inline
def room_for_index(parsed: Parsed) -> int:
    return _most_blocks(parsed) * (size_of(Block) + ALIGNMENT)


@function
def read_original(parsed: Parsed, cursor: Cursor) -> None:
    """Up to the sizes of the patch's blocks."""
    if remaining(cursor):
        parsed.sha256, parsed.file_size = take(cursor, _SHA256_BYTES), unsigned(cursor)
        parsed.rebuild, parsed.file_name, parsed.recipe = unsigned(cursor), counted_bytes(cursor), counted_bytes(cursor)


@function
def read_voxel_coding(parsed: Parsed, cursor: Cursor) -> None:
    parsed.model_hash, parsed.coder = take(cursor, limits.MODEL_HASH_BYTES), unsigned(cursor)
    parsed.cube_size = unsigned(cursor)
    if parsed.coder >= _CODER_COUNT or parsed.cube_size % _CUBE_STEP or not 0 < parsed.cube_size <= _LARGEST_CUBE:
        raise StreamError(BAD_CODING)


@function
def check_run_length(parsed: Parsed, records: int, record_size: int) -> None:
    if not 0 < records <= limits.MAX_CHUNK_RECORDS or records * record_size > limits.MAX_CHUNK_BYTES:
        cite(parsed, records, record_size)
        raise StreamError("the stream is malformed: a chunk claims {:,} records of {:,} bytes, which is past the limit")


@function
def _read_tile(parsed: Parsed, cursor: Cursor, tile: Block, number: int) -> None:
    farthest, is_inside = limits.MAX_VOXEL_INDEX // parsed.cube_size + 1, True
    for end in range(6):  # a float rounds only what is far outside
        tile.box[end] = unfolded(unsigned(cursor)) if end < 3 else tile.box[end - 3] + unsigned(cursor)
        is_inside &= abs(tile.box[end]) <= farthest
    tile.mode, voxels, tile.size = unsigned(cursor), unsigned(cursor), unsigned(cursor)
    tile.repeats = unsigned(cursor) if parsed.flags & _REPEATS else 0
    cite(parsed, number + 1, voxels)
    if not is_inside:
        raise StreamError("the stream is malformed: tile {:,} lies outside the largest grid")
    if not 0 < voxels <= limits.MAX_TILE_VOXELS * (2 if tile.mode else 1):  # the synthesis may give more than it got
        raise StreamError("the stream is malformed: tile {:,} claims {:,} voxels, which is past the limit")
    if tile.repeats > tile.size:  # each takes a byte
        raise StreamError("the stream is malformed: tile {:,} claims more records than it can hold")
    tile.records = voxels + min(tile.repeats, BEYOND_ANY_FILE)


@function
def _read_chunk(parsed: Parsed, cursor: Cursor, chunk: Block, number: int) -> None:
    chunk.records, chunk.size = unsigned(cursor), unsigned(cursor)
    ends = view(take(cursor, 6 * size_of(Single)), Single)
    check_run_length(parsed, chunk.records, parsed._record_size)
    for end in range(6):
        chunk.box[end] = ends[end]
        if ends[end] != ends[end]:
            cite(parsed, number + 1)
            raise StreamError("the stream is malformed: the box of chunk {:,} is not a number")


@function
def _read_frames(parsed: Parsed) -> None:
    has_tiles, voxels = len(parsed.model_hash) > 0, 0
    cursor = section(parsed, HeaderSection.TILES if has_tiles else HeaderSection.CHUNKS)
    if has_tiles and parsed.input_points > limits.MAX_VOXELISED_POINTS:
        cite(parsed, parsed.input_points, limits.MAX_VOXELISED_POINTS)
        raise StreamError(_TOO_MANY)
    while remaining(cursor):
        frame = parsed.blocks[parsed.frame_count]
        frame.box = zeros(parsed._arena, Double, 6)
        if has_tiles:
            _read_tile(parsed, cursor, frame, parsed.frame_count)
            voxels += frame.records - min(frame.repeats, BEYOND_ANY_FILE)
        else:
            _read_chunk(parsed, cursor, frame, parsed.frame_count)
        parsed.frame_count, parsed.count = parsed.frame_count + 1, min(parsed.count + frame.records, BEYOND_ANY_FILE)
    if has_tiles and voxels > min(limits.MAX_GROWTH * parsed.input_points, 2 * limits.MAX_VOXELISED_POINTS):
        raise StreamError("the stream is malformed: its tiles claim more voxels than its points can give")
    if max(parsed.count, parsed.input_points) > limits.MAX_POINTS:
        cite(parsed, max(parsed.count, parsed.input_points), limits.MAX_POINTS)
        raise StreamError(_TOO_MANY)
    if parsed.flags & _EVERY_RECORD and parsed.input_points > parsed.count:
        raise StreamError("the stream is malformed: it claims more points than it has records")


@function
def read_index(parsed: Parsed) -> None:
    blocks = parsed.blocks = zeros(parsed._arena, Block, _most_blocks(parsed))
    _read_frames(parsed)
    count, preview = parsed.frame_count, section(parsed, HeaderSection.PREVIEW)
    if remaining(preview):
        blocks[count].records, blocks[count].size = unsigned(preview), unsigned(preview)
        check_run_length(parsed, blocks[count].records, parsed._record_size)
        if len(parsed.model_hash) or blocks[count].records > parsed.count:
            raise StreamError("the stream is malformed: its preview is no sample of its chunks")
        parsed.has_preview, count = True, count + 1
    patch = section(parsed, HeaderSection.ORIGINAL)
    while remaining(patch):
        blocks[count].size = unsigned(patch)
        if not blocks[count].size:
            raise StreamError("the stream is malformed: its patch has an empty block")
        count += 1
    parsed.blocks = part(blocks, 0, count)
    for number in range(count):
        blocks[number]._start = parsed._end
        parsed._end = min(parsed._end + min(blocks[number].size, BEYOND_ANY_FILE) + CHECKSUM_BYTES, BEYOND_ANY_FILE)
