"""The vectors of format 2's record coder: 32-bit integers, as many as a row of an array in a numpy record has.

Arithmetic wraps around, a shift counts modulo 32, a comparison gives -1 where it holds, and a plain integer stands for
itself in every lane. `min`, `max` and `abs` work lane by lane. New kernels use `simd.py`.
"""

from typing import Any

from pcgc.kernels.memory import primitive

Lanes = Any  # exists only inside kernels
LIMIT = 1 << 29  # where `narrowed` saturates


@primitive
def row(array: Any, index: int) -> Lanes:
    """Of an int32 array, whose other axes count as one."""


@primitive
def put(array: Any, index: int, lanes: Lanes) -> None:
    """Replace that row."""


@primitive
def narrowed(array: Any, shift: int) -> Lanes:
    """An int64 array, shifted right and held within ±LIMIT."""


@primitive
def madd(a: Lanes, b: Lanes) -> Lanes:
    """Each lane holds two signed 16-bit halves: the product of the low ones, plus that of the high ones."""


@primitive
def bit_lengths(lanes: Lanes) -> Lanes:
    """No lane may be negative."""


@primitive
def total(lanes: Lanes) -> Any:
    """The sum of the lanes, which wraps at 32 bits."""


@primitive
def largest(lanes: Lanes) -> Any:
    """The greatest of the lanes."""


@primitive
def dot(a: Lanes, b: Lanes) -> Any:
    """The sum of the lanes' products, in 64 bits."""


@primitive
def halves(lanes: Lanes) -> Any:
    """The first and the second half, as two vectors."""


@primitive
def joined(a: Lanes, b: Lanes) -> Lanes:
    """The lanes of one, and then those of the other."""
