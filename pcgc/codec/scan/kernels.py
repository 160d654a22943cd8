"""The scan coder's two entry points: a whole chunk's decoding, and one layer's encoding."""

import numpy as np

from pcgc.codec.scan import parsing
from pcgc.codec.scan.checksum import checksum
from pcgc.codec.scan.columns import (
    FIRST_ROW,
    HISTORY,
    LEAST_INT32,
    MOST_INT32,
    ZERO_COLUMN,
    Chunk,
    Column,
    column_at,
    fill_history,
    new_chunk,
)
from pcgc.codec.scan.components import ComponentCoding, assemble
from pcgc.codec.scan.layer import CODERS, OUTPUTS, Layer, Method, output, parameter
from pcgc.codec.scan.methods import run_layer
from pcgc.entropy import rans
from pcgc.errors import StreamError
from pcgc.kernels import export, function
from pcgc.kernels.arena import Arena, arena_in, empty, zeros
from pcgc.kernels.memory import Buffer, clear, part, size_of, view
from pcgc.kernels.simd import LANES, IntVector, gather, lane_numbers, transpose
from pcgc.stream.parsing.cursor import Cursor, counted_bytes, cursor_on

MOST_POOL_BYTES = 1 << 30
_MODEL_BYTES = 1 << 23  # more than the tables of any one layer
_SCRATCH_COLUMNS = 32  # and more than the columns that it needs for itself
_BYTES_FOR_EACH_PARAMETER_BYTE = 256


@function
def _load(chunk: Chunk, values: Buffer[np.int32], column: Column) -> None:
    """From the order of the records into lanes. The last stretch is filled up with its last value."""
    tile = zeros(chunk.arena, IntVector, LANES)
    for step in range(0, chunk.steps, LANES):
        for lane in range(chunk.lanes):
            first = lane * chunk.steps + step
            if first + LANES <= chunk.count:
                tile[lane] = view(part(values, first, LANES), IntVector)[0]
            else:
                tile[lane] = gather(values, min(lane_numbers() + first, chunk.count - 1))
        if step + LANES <= chunk.steps:
            transpose(tile, part(column, FIRST_ROW + step, LANES))
        else:
            for row in range(chunk.steps - step):
                column[FIRST_ROW + step + row] = gather(view(tile, np.int32), lane_numbers() * LANES + row)
    fill_history(column)


@export
def load_column(memory: Buffer[np.uint8], values: Buffer[np.int32], lanes: int, column: Buffer[np.int32]) -> None:
    _load(new_chunk(arena_in(memory), len(values), lanes, True), values, view(column, IntVector))


@export
def memory_to_encode(count: int, lanes: int, method: int) -> int:
    rows = HISTORY + (count + lanes - 1) // lanes
    for_coder = rows * lanes * (rans.MOST_RAW_BYTES + 12 * rans.MOST_INTERVALS)
    return _MODEL_BYTES + _SCRATCH_COLUMNS * rows * size_of(IntVector) + CODERS[method] * for_coder


@export
def encode_layer(
    memory: Buffer[np.uint8],
    pool: Buffer[np.int32],
    count: int,
    lanes: int,
    steps: int,
    method: int,
    state_count: int,
    first_output: int,
    references: Buffer[np.int64],
    parameters: Buffer[np.int64],
    found: Buffer[np.int64],
) -> None:
    """For each of its coders, `found` gets where its bytes begin in `memory`, and how many they are."""
    arena = arena_in(memory)
    chunk, layer = new_chunk(arena, count, lanes, True), zeros(arena, Layer, 1)[0]
    chunk.pool, chunk.rows = view(pool, IntVector), HISTORY + min(steps, chunk.steps)
    layer.chunk, layer.method, layer.first_output = chunk, method, first_output
    layer.references, layer.parameters = references, parameters
    for place in range(CODERS[method]):
        found[2 * place] = arena.used
        layer.coders[place].coder = rans.writer(arena, state_count, chunk.rows * lanes)
    run_layer(layer)
    for place in range(CODERS[method]):
        found[2 * place + 1] = len(rans.finish_writing(layer.coders[place].coder))


@function
def _begin(arena: Arena, parameters: Cursor, count: int) -> tuple[Chunk, int]:
    """The chunk, and its number of columns."""
    chunk = new_chunk(arena, count, parsing.power_of_two(parameters, 1), False)
    return chunk, parsing.number(parameters, 1, MOST_POOL_BYTES // (chunk.rows * size_of(IntVector)))


@export
def memory_to_decode(memory: Buffer[np.uint8], content: Buffer[np.uint8], count: int) -> int:
    """For `decode_chunk`. This call needs a kilobyte."""
    arena = arena_in(memory)
    parameters = cursor_on(arena, counted_bytes(cursor_on(arena, content)))
    chunk, columns = _begin(arena, parameters, count)
    for_columns = (columns + _SCRATCH_COLUMNS) * chunk.rows * size_of(IntVector)
    return (
        _MODEL_BYTES + for_columns + columns + len(content) + len(parameters.content) * _BYTES_FOR_EACH_PARAMETER_BYTE
    )


@function
def _choose_components(components: Buffer[ComponentCoding], wanted: Buffer[np.uint8], needed: Buffer[np.uint8]) -> int:
    """Mark those that are wanted and their columns, and return their size."""
    offset = size = 0
    for number in range(len(components)):
        component = components[number]
        component.wanted = offset < len(wanted) and wanted[offset] != 0
        offset += component.size
        if component.wanted:
            size += component.size
            for column in (component.main, component.high, component.rest, component.high_rest, component.missing):
                needed[column] = 1
    if offset != len(wanted):
        raise StreamError("the stream is malformed: its components do not add up to a record")
    return size


@function
def _choose_layers(layers: Buffer[Layer], needed: Buffer[np.uint8]) -> None:
    for number in range(len(layers) - 1, -1, -1):
        layer = layers[number]
        for place in range(OUTPUTS[layer.method]):
            layer.needed |= needed[layer.first_output + place] != 0
        for place in range(len(layer.references) if layer.needed else 0):
            needed[layer.references[place]] = 1


@function
def _decode_layer(layer: Layer, given: Buffer[np.int32]) -> None:
    chunk, used = layer.chunk, layer.chunk.arena.used
    clear(part(chunk.pool, layer.first_output * chunk.rows, OUTPUTS[layer.method] * chunk.rows))
    if layer.method == Method.GIVEN:
        first = parameter(layer, 0, 0, len(given) // chunk.count - 1) * chunk.count
        _load(chunk, part(given, first, chunk.count), output(layer, 0))
    for place in range(CODERS[layer.method]):
        layer.coders[place].coder = rans.reader(chunk.arena, layer.state_count, layer.coders[place].content)
    run_layer(layer)
    for place in range(CODERS[layer.method]):
        rans.finish_reading(layer.coders[place].coder)
    chunk.arena.used = used


@export
def decode_chunk(
    memory: Buffer[np.uint8],
    content: Buffer[np.uint8],
    count: int,
    given: Buffer[np.int32],
    wanted: Buffer[np.uint8],
    records: Buffer[np.uint8],
) -> None:
    """From a chunk's bytes to its `count` records.

    `wanted` has a flag for each byte of a record, and `records` gets those bytes alone. `given` holds the columns that
    the chunk does not code itself, one after another.
    """
    arena = arena_in(memory)
    whole = cursor_on(arena, content)
    parameters = cursor_on(arena, counted_bytes(whole))
    chunk, columns = _begin(arena, parameters, count)
    expected = parsing.number(parameters, LEAST_INT32, MOST_INT32)
    order = parsing.number(parameters, 0, columns - 1)
    fields = zeros(
        arena, Cursor, parsing.number(parameters, 0, min(len(content) - whole.position, 2 * len(parameters.content)))
    )
    for number in range(len(fields)):
        fields[number].content = counted_bytes(whole)
    components = zeros(arena, ComponentCoding, min(parsing.count_of_items(parameters), len(parameters.content) // 2))
    for number in range(len(components)):
        parsing.read_component(components[number], parameters, columns)
    layers, made = zeros(arena, Layer, min(parsing.count_of_items(parameters), len(parameters.content) // 3)), 1
    for number in range(len(layers)):
        made = parsing.read_layer(layers[number], chunk, parameters, fields, made)
    for number in range(len(fields)):
        if fields[number].position < len(fields[number].content):
            raise StreamError("the stream is malformed: a field has bytes that no layer takes")
    if made != columns or parameters.position < len(parameters.content) or whole.position < len(content):
        raise StreamError("the stream is malformed: its layers do not add up to its chunk")

    needed = zeros(arena, np.uint8, columns)
    needed[order], size = 1, _choose_components(components, wanted, needed)
    if size * count != len(records):
        raise StreamError("the stream is malformed: a component lies across two fields")
    _choose_layers(layers, needed)
    chunk.pool = empty(arena, IntVector, columns * chunk.rows)
    clear(column_at(chunk, ZERO_COLUMN))
    for number in range(len(layers)):
        if layers[number].needed:
            _decode_layer(layers[number], given)
    if order != ZERO_COLUMN:
        clear(records)
    assemble(chunk, components, order, records, size)
    if size == len(wanted) and checksum(records) != expected:
        raise StreamError(
            "the stream is damaged, or this decoder is faulty: a chunk decodes to other records than it held"
        )
