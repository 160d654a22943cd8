"""The full model of symbols. Each of several contexts has a logit for each of 16 symbols, and their sums are the odds.

This is multinomial logistic regression on hashed features, which learns after every step.
"""

from typing import Annotated

import numpy as np

from pcgc.codec.scan.columns import Chunk
from pcgc.codec.scan.models.arithmetic import exp2, within
from pcgc.entropy.rans import WHOLE, Coder, code_interval, slot
from pcgc.kernels import function, inline
from pcgc.kernels.arena import zeros
from pcgc.kernels.memory import Buffer, Struct, view
from pcgc.kernels.simd import (
    LANES,
    FloatVector,
    IntVector,
    floats,
    lane_numbers,
    lanes_set,
    running_sums,
    select,
    total,
    truncated,
    unsigned_shift,
)

SYMBOLS = LANES
CONTEXTS = 7
_ROW_BITS = 11  # of each context's hash
_MOST_USES = 255
_LARGEST_LOGIT = 24.0
_LEAST_RATE = 2.0**-5
_EAGER_STEPS = 1024  # after these, half of the lanes learn at each step, which loses next to nothing


class Logits(Struct):
    coder: Coder
    lanes: int
    step: int
    rows: Buffer[FloatVector]
    uses: Buffer[np.uint8]  # of each row, which learns more slowly the more it has seen
    rates: Annotated[Buffer[np.float32], _MOST_USES + 1]
    chosen: Annotated[Buffer[np.int32], CONTEXTS * LANES]  # each context's row, in each lane
    symbols: Annotated[Buffer[np.int32], LANES]
    chances: Annotated[Buffer[FloatVector], LANES]
    ends: Annotated[Buffer[IntVector], LANES]


@function
def new_logits(chunk: Chunk, coder: Coder, used: bool) -> Logits:
    model = zeros(chunk.arena, Logits, 1)[0]
    model.coder, model.lanes = coder, chunk.lanes
    rows = CONTEXTS << _ROW_BITS if used else 0
    model.rows, model.uses = zeros(chunk.arena, FloatVector, rows), zeros(chunk.arena, np.uint8, rows)
    for group in range((_MOST_USES + 1) // LANES):
        view(model.rates, FloatVector)[group] = 2 / (floats(lane_numbers() + group * LANES) + 3) + _LEAST_RATE
    return model


@inline
def set_context(model: Logits, context: int, hashes: IntVector) -> None:
    view(model.chosen, IntVector)[context] = unsigned_shift(hashes, 32 - _ROW_BITS) + (context << _ROW_BITS)


@function
def _code_row(model: Logits) -> None:
    coder, rows, chosen = model.coder, model.rows, model.chosen
    for lane in range(model.lanes):
        logits = rows[chosen[lane]]
        for context in range(1, CONTEXTS):
            logits += rows[chosen[context * LANES + lane]]
        odds = exp2(within(logits, _LARGEST_LOGIT))
        chances = model.chances[lane] = odds * (np.float32(1) / total(odds))
        model.ends[lane] = running_sums(truncated(chances * (WHOLE - 16 * SYMBOLS)) + 1)
    ends = view(model.ends, np.int32)
    for lane in range(model.lanes):
        if not coder.writing:
            model.symbols[lane] = min(lanes_set(model.ends[lane] <= slot(coder, lane)), SYMBOLS - 1)
        symbol = model.symbols[lane]
        start = ends[lane * SYMBOLS + max(symbol - 1, 0)] if symbol else 0
        code_interval(coder, lane, start, WHOLE if symbol == SYMBOLS - 1 else ends[lane * SYMBOLS + symbol])
    model.step += 1
    stride = 1 if model.step < _EAGER_STEPS else 2
    for lane in range(model.step & (stride - 1), model.lanes, stride):
        gradient = select(lane_numbers() == model.symbols[lane], 1.0, 0.0) - model.chances[lane]
        for context in range(CONTEXTS):
            row = chosen[context * LANES + lane]
            uses = model.uses[row]
            rows[row] += gradient * model.rates[uses]
            model.uses[row] = min(uses + 1, _MOST_USES)


@inline
def code_symbols(model: Logits, symbols: IntVector) -> IntVector:
    """Once each of the CONTEXTS is set."""
    if model.coder.writing:
        view(model.symbols, IntVector)[0] = symbols
    _code_row(model)
    return view(model.symbols, IntVector)[0]
