"""The quick model, which reads a whole number as one symbol and raw bits."""

from pcgc.codec.legacy.model import CLASSES, LEVELS, SPAN_BITS, SYMBOLS, Model, Plane
from pcgc.entropy.bits import Coder, code_interval, code_raw
from pcgc.entropy.fixed_point import clip, log2
from pcgc.entropy.range_steps import WHOLE, peek
from pcgc.kernels import export, function, inline
from pcgc.kernels.legacy import put, row, total
from pcgc.kernels.simd import bit_length

_SHARED = WHOLE - SYMBOLS  # each symbol has one count besides its share of these
_DIRECT = 16  # symbols below this stand for themselves, and the others for a bit length


@function
def read_count(coder: Coder, model: Model, kind: int) -> int:
    """A number that is not negative, under the statistics of class `kind`."""
    level = model.class_levels[kind]
    shift = max((level >> 8) - 2, 0)
    table = kind * LEVELS + (level >> 7 if level < 1024 else min((level >> 8) + 4, LEVELS - 1))
    numbers, uses = row(model.symbol_numbers, 0), model.uses[table]
    if not uses:
        put(model.cumulative, table, _SHARED - ((numbers < SYMBOLS - 1) & (WHOLE - 64 >> (numbers >> 1) + 1)))
    shares = row(model.cumulative, table)
    symbol = min(-total(shares + numbers < peek(coder.state, model.section)), SYMBOLS - 1)
    below = model.cumulative[table, symbol - 1] if symbol else 0
    code_interval(coder, model.section, below + symbol, model.cumulative[table, symbol] - below + 1)
    put(model.cumulative, table, shares + (((symbol - 1 < numbers) & _SHARED) - shares >> bit_length(uses + 3) - 1))
    model.uses[table] = min(uses + 1, 400)

    top, bits = symbol, shift
    if symbol >= _DIRECT:
        length = symbol + 5 - _DIRECT if symbol < SYMBOLS - 1 else code_raw(coder, model.section, 0, 6)
        top, bits = 1, clip(shift + length - 1, 0, SPAN_BITS)
    value = top << bits | code_raw(coder, model.section, 0, bits)
    model.class_levels[kind] = level + (min(log2(value + 1), SPAN_BITS - 2 << 8) - level >> 3)
    return value


@inline
def read_quickly(coder: Coder, model: Model, kind: int, guess: int) -> int:
    guess = clip(guess, 0, model.span)
    folded = read_count(coder, model, kind)
    return clip(guess + (folded >> 1 ^ -(folded & 1)), 0, model.span)


@export
def read_runs(coder: Coder, model: Model, plane: Plane) -> None:
    """A plane that seldom changes, as the value and the length of each run."""
    start, half = 1, CLASSES // 2
    while start < len(plane):
        before = plane[start - 1]
        value = read_quickly(coder, model, before % half, before)
        end = min(start + 1 + read_count(coder, model, half + value % half), len(plane))
        for index in range(start, end):
            plane[index] = value
        start = end
