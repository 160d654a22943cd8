"""Range codes single bits and raw bits, in kernels.

Each function serves both ends: it is given the value when writing, and returns the value either way.
"""

from typing import NamedTuple

from pcgc.entropy.range_steps import PRECISION, WHOLE, State, Words, is_below, peek, read_interval, write_interval
from pcgc.kernels import inline


class Coder(NamedTuple):
    state: State  # a row for each section
    words: Words
    writing: bool


@inline
def code_interval(coder: Coder, section: int, start: int, width: int) -> None:
    if coder.writing:
        write_interval(coder.state, coder.words, section, start, width)
    else:
        read_interval(coder.state, coder.words, section, start, width)


@inline
def code_bit(coder: Coder, section: int, bit: bool, chance: int) -> bool:
    """`chance` is that of a one, in Q20."""
    split = chance << PRECISION - 20
    if not coder.writing:
        bit = is_below(coder.state, section, split)
    code_interval(coder, section, 0 if bit else split, split if bit else WHOLE - split)
    return bit


@inline
def code_raw(coder: Coder, section: int, value: int, bits: int) -> int:
    """The low `bits` of the value."""
    result = 0
    while bits > 0:
        taken = min(bits, 16)
        bits -= taken
        part = (value >> bits if coder.writing else peek(coder.state, section) >> PRECISION - taken) & (1 << taken) - 1
        code_interval(coder, section, part << PRECISION - taken, WHOLE >> taken)
        result |= part << bits
    return result
