"""The methods that predict nothing: raw bits, runs, dictionaries, bit fields and components."""

import numpy as np

from pcgc.codec.scan.columns import FIRST_ROW, Column
from pcgc.codec.scan.components import ComponentCoding, Mapping, bounds_of_places, compute_bits
from pcgc.codec.scan.layer import (
    Layer,
    coder_of,
    int32_parameter,
    int64_parameter,
    output,
    parameter,
    reference,
    referred_column,
)
from pcgc.codec.scan.models.residuals import code_signed, code_unsigned, new_list
from pcgc.entropy.rans import code_bits
from pcgc.kernels import function
from pcgc.kernels.arena import empty, zeros
from pcgc.kernels.memory import view
from pcgc.kernels.simd import (
    LANES,
    IntVector,
    bit_length,
    gather,
    ints,
    lane_numbers,
    lanes_set,
    select,
    unsigned_shift,
)

SINGLE_BITS = 24  # that are significant in a float32
_RUN_CLASSES = 4  # a run's value chooses the context of its length, and of the next value


@function
def code_raw(layer: Layer) -> None:
    """Its parameter is the number of bits in a value."""
    chunk, coder, bits = layer.chunk, coder_of(layer, 0), parameter(layer, 0, 0, 32)
    values = view(output(layer, 0), np.uint32)
    for row in range(FIRST_ROW, chunk.rows):
        for lane in range(chunk.lanes):
            values[row * LANES + lane] = code_bits(coder, values[row * LANES + lane], bits)


@function
def code_low_bits(layer: Layer) -> None:
    """The raw bits of each float32 below its binary fixed point, which are more the nearer that is to zero.

    It refers to the fixed points, to the values that are missing, and to those that repeat the one before. Its
    parameter is the fixed points' base.
    """
    chunk, coder, base = layer.chunk, coder_of(layer, 0), int32_parameter(layer, 0)
    values, main = view(output(layer, 0), np.uint32), view(reference(layer, 0), np.uint32)
    missing, repeats = view(reference(layer, 1), np.uint32), view(reference(layer, 2), np.uint32)
    for row in range(FIRST_ROW, chunk.rows):
        for place in range(row * LANES, row * LANES + chunk.lanes):
            number = base + main[place]
            length = bit_length(number ^ (number >> 63))
            bits = max(SINGLE_BITS - length, 0) if length else 32
            if repeats[place] and row > FIRST_ROW:
                values[place] = values[place - LANES]
            else:
                values[place] = code_bits(coder, values[place], 0 if missing[place] else bits)


@function
def code_runs(layer: Layer) -> None:
    """Its parameter says whether the runs are of differences, as those of a column that rises evenly are."""
    chunk, column = layer.chunk, output(layer, 0)
    if not parameter(layer, 0, 0, 1):
        _code_runs(layer, column)
        return
    differences, value = empty(chunk.arena, IntVector, chunk.rows), ints(0)
    for row in range(FIRST_ROW, chunk.rows):
        differences[row], value = column[row] - value, column[row]
    _code_runs(layer, differences)
    value = ints(0)
    for row in range(FIRST_ROW, chunk.rows):
        column[row] = value = value + differences[row]


@function
def _code_runs(layer: Layer, column: Column) -> None:
    """Each run, as it begins, is its change of value and its length."""
    chunk, model = layer.chunk, new_list(layer.chunk, coder_of(layer, 0))
    ends = empty(chunk.arena, IntVector, chunk.rows)  # for a writer: the row at which each value's run ends
    if chunk.writing:
        ends[chunk.rows - 1] = ints(chunk.rows)
        for row in range(chunk.rows - 2, FIRST_ROW - 1, -1):
            ends[row] = select(column[row] == column[row + 1], ends[row + 1], row + 1)
    runs = zeros(chunk.arena, IntVector, 2)
    runs[1] = select(lane_numbers() < chunk.lanes, FIRST_ROW, chunk.rows)
    current, given, given_ends = view(runs, np.int32), view(column, np.int32), view(ends, np.int32)
    for row in range(FIRST_ROW, chunk.rows):
        if lanes_set(runs[1] == row):
            for lane in range(chunk.lanes):
                if current[LANES + lane] == row:
                    place, before = row * LANES + lane, current[lane if row > FIRST_ROW else max(lane - 1, 0)]
                    current[lane] = before + code_signed(model, before & (_RUN_CLASSES - 1), given[place] - before)
                    context = _RUN_CLASSES + (current[lane] & (_RUN_CLASSES - 1))
                    length = 1 + code_unsigned(model, context, given_ends[place] - row - 1)
                    current[LANES + lane] = min(row + length, chunk.rows)
        column[row] = runs[0]


@function
def code_dictionary(layer: Layer) -> None:
    """It refers to a column of indices, and its parameter is the number of entries. Each is coded as its change."""
    chunk, column, indices = layer.chunk, output(layer, 0), reference(layer, 0)
    count, model = parameter(layer, 0, 1, chunk.count), new_list(layer.chunk, coder_of(layer, 0))
    entries = zeros(chunk.arena, np.int32, count)
    if chunk.writing:
        for row in range(FIRST_ROW, chunk.rows):
            for lane in range(chunk.lanes):
                entries[view(indices, np.int32)[row * LANES + lane]] = view(column, np.int32)[row * LANES + lane]
    entry = 0
    for index in range(count):
        entries[index] = entry + code_unsigned(model, 0, entries[index] - entry)
        entry = entries[index]
    for row in range(FIRST_ROW, chunk.rows):
        column[row] = gather(entries, max(min(indices[row], count - 1), 0))


@function
def cut_bit_field(layer: Layer) -> None:
    """Its parameters are the lowest bit, and the number of bits, to take from the column that it refers to."""
    column, source = output(layer, 0), reference(layer, 0)
    lowest, mask = parameter(layer, 0, 0, 31), (1 << parameter(layer, 1, 1, 32)) - 1
    for row in range(FIRST_ROW, layer.chunk.rows):
        column[row] = unsigned_shift(source[row], lowest) & mask


@function
def evaluate_component(layer: Layer) -> None:
    """The method COMPONENT: the bits of a component of four bytes, so that a later layer can use its value."""
    chunk, component = layer.chunk, zeros(layer.chunk.arena, ComponentCoding, 1)[0]
    component.size, component.mapping = 4, parameter(layer, 0, 0, Mapping.PRODUCT.value)
    least, most = bounds_of_places(component.mapping)
    component.places, component.base = parameter(layer, 1, least, most), int64_parameter(layer, 2)
    component.step, component.filler = int64_parameter(layer, 3), int64_parameter(layer, 4)
    component.main, component.rest = referred_column(layer, 0), referred_column(layer, 1)
    component.missing, component.high = referred_column(layer, 2), referred_column(layer, 3)
    bits, values = empty(chunk.arena, np.int64, LANES), view(output(layer, 0), np.int32)
    for row in range(FIRST_ROW, chunk.rows):
        compute_bits(chunk, component, row, 1, bits)
        for lane in range(LANES):
            values[row * LANES + lane] = bits[lane]
