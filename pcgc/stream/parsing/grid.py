"""What gives the positions their meaning: the grid, the units and a LAS file's frame."""

import math

from pcgc.errors import StreamError
from pcgc.kernels import function, inline
from pcgc.kernels.arena import zeros
from pcgc.kernels.memory import Buffer, Double
from pcgc.limits import LARGEST_LENGTH, MAX_DECIMALS, SMALLEST_LENGTH
from pcgc.stream.parsing.cursor import Cursor, double, remaining, unsigned
from pcgc.stream.parsing.tables import Parsed, section
from pcgc.stream.parts import HeaderSection


@function
def doubles(parsed: Parsed, cursor: Cursor, count: int, absent: float) -> Buffer[float]:
    values, is_there = zeros(parsed._arena, Double, count), remaining(cursor) > 0
    for place in range(count):
        values[place] = double(cursor) if is_there else absent
    return values


@inline
def _is_length(size: float) -> bool:
    return SMALLEST_LENGTH <= size <= LARGEST_LENGTH


@function
def read_grid(parsed: Parsed) -> None:
    step, rounding = section(parsed, HeaderSection.STEP), section(parsed, HeaderSection.DECIMALS)
    parsed.step = doubles(parsed, step, 3, double(step) if remaining(step) == 8 else 1.0)
    parsed.offset = doubles(parsed, section(parsed, HeaderSection.OFFSET), 3, 0.0)
    parsed.scale = doubles(parsed, section(parsed, HeaderSection.SCALE), 1, 1.0)[0]
    parsed.units = doubles(parsed, section(parsed, HeaderSection.UNITS), 3, 1.0)
    if remaining(rounding):
        parsed.decimals, parsed.single = unsigned(rounding), unsigned(rounding) != 0
    in_range = 0 < parsed.scale <= 1 and parsed.decimals <= MAX_DECIMALS
    for axis in range(3):
        in_range &= _is_length(parsed.step[axis]) and _is_length(parsed.step[axis] / parsed.scale)
        in_range &= _is_length(parsed.units[axis]) and abs(parsed.offset[axis]) <= LARGEST_LENGTH
    if not in_range:
        raise StreamError("the stream is malformed: its grid is out of range")


@function
def read_units(parsed: Parsed) -> None:
    parsed.height_unit = doubles(parsed, section(parsed, HeaderSection.HEIGHT_UNIT), 1, 1.0)[0]
    parsed.angle_unit = doubles(parsed, section(parsed, HeaderSection.ANGLE_UNIT), 1, 1.0)[0]
    if not _is_length(parsed.height_unit):
        raise StreamError("the stream is malformed: its unit of height is out of range")
    if not _is_length(parsed.angle_unit):
        raise StreamError("the stream is malformed: its unit of angle is out of range")


@function
def read_las(parsed: Parsed, cursor: Cursor) -> None:
    """Up to the reference system."""
    parsed.las = doubles(parsed, cursor, 6 if remaining(cursor) else 0, 0.0)
    for place in range(len(parsed.las)):
        if not abs(parsed.las[place]) < math.inf or (place < 3 and parsed.las[place] == 0):
            raise StreamError("the stream is malformed: its LAS scale or offset is out of range")
