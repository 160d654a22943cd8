"""Vectors of 16 lanes, and the scalar operations that numba lacks. They exist only inside kernels.

Every operation gives the same bits on every processor. Integers wrap, and a shift counts modulo 32. Floats are IEEE 754
binary32, and nothing is fused or reordered. A plain number stands for itself in every lane. `min`, `max` and `abs` work
lane by lane, `min(a, b)` as `a if a < b else b`. `lowering/vectors.py` turns all of this into LLVM.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeAlias

from pcgc.kernels.memory import Buffer, Element, primitive

LANES = 16

if TYPE_CHECKING:  # numba checks the types of kernels as it compiles them
    IntVector: TypeAlias = Any
    FloatVector: TypeAlias = Any
    Mask: TypeAlias = Any
else:

    class IntVector(Element):
        """Signed 32-bit integers."""

    class FloatVector(Element):
        """32-bit floats."""

    class Mask(Element):
        """The outcome of a comparison. It has `&`, `|`, `^` and `~`, and cannot be stored."""


@primitive
def ints(value: int) -> IntVector:
    """Its low 32 bits, in every lane."""


@primitive
def floats(value: float | IntVector) -> FloatVector:
    """The nearest floats to a vector of integers, or to one number in every lane."""


@primitive
def lane_numbers() -> IntVector:
    """0 to 15."""


@primitive
def truncated(values: FloatVector) -> IntVector:
    """Held within ±2^30, and rounded towards zero."""


@primitive
def bits_of(values: FloatVector | float) -> Any:
    """The bit patterns of a vector, of a float32 (signed) or of a float64."""


@primitive
def from_bits(bits: IntVector | int) -> Any:
    """The vector, or the float64, with these bit patterns."""


@primitive
def single_from_bits(bits: int) -> Any:
    """The float32 with these low 32 bits."""


@primitive
def sqrt(values: FloatVector) -> FloatVector:
    """Correctly rounded."""


@primitive
def select(mask: Mask, if_true: Any, if_false: Any) -> Any:
    """Lane by lane. Two plain numbers give integers, unless one is a float."""


@primitive
def unsigned_shift(values: IntVector | int, count: IntVector | int) -> Any:
    """To the right, with zeros coming in."""


@primitive
def gather(buffer: Buffer[Any], indices: IntVector) -> Any:
    """From a buffer of int32 or float32."""


@primitive
def lanes_set(mask: Mask) -> Any:
    """How many lanes are true."""


@primitive
def total(values: Any) -> Any:
    """The sum of the lanes: lane i + lane i + 8, then likewise with 4, 2 and 1. Integers wrap at 32 bits."""


@primitive
def running_sums(values: IntVector) -> IntVector:
    """Each lane plus all the lanes before it."""


@primitive
def transpose(source: Buffer[Any], target: Buffer[Any]) -> None:
    """Lane j of the source's vector i becomes lane i of the target's vector j, for the first 16 of each."""


@primitive
def smallest(values: IntVector) -> Any:
    """The least of the lanes."""


@primitive
def bit_length(value: int) -> Any:
    """Of a plain integer, taken as unsigned."""


@primitive
def quotient(dividend: int, divisor: int) -> Any:
    """Of plain integers, taken as unsigned. The divisor must not be zero."""


@primitive
def wrapping_add(a: int, b: int) -> Any:
    """Modulo 2^64. With `+`, an overflow is undefined in numba."""


@primitive
def wrapping_sub(a: int, b: int) -> Any:
    """Modulo 2^64."""


@primitive
def wrapping_mul(a: int, b: int) -> Any:
    """Modulo 2^64."""


@primitive
def swapped_bytes(value: int) -> Any:
    """All eight of a plain integer."""
