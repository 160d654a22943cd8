"""Cheap stand-ins for logarithms and powers, which give the same bits everywhere. All have base 2."""

from pcgc.kernels import inline
from pcgc.kernels.simd import FloatVector, IntVector, bits_of, floats, from_bits, select, truncated, unsigned_shift

_ONE = 127 << 23  # the bits of 1.0
SIGN_BIT = -(1 << 31)  # of a float32
_GOLDEN = 0x61C88647  # 2^32 / φ², which scatters neighbouring numbers best


@inline
def log2(values: FloatVector) -> FloatVector:
    """Of positive values: exact at powers of two, and straight between them."""
    return floats(bits_of(values) - _ONE) * 2.0**-23


@inline
def exp2(exponents: FloatVector) -> FloatVector:
    """The inverse of `log2`, for exponents within ±126."""
    return from_bits(truncated(exponents * 2.0**23) + _ONE)


@inline
def times_sign(values: FloatVector, signs: FloatVector) -> FloatVector:
    return from_bits(bits_of(values) ^ (bits_of(signs) & SIGN_BIT))


@inline
def signed_log2(values: FloatVector) -> FloatVector:
    return times_sign(log2(abs(values) + 1), values)


@inline
def within(values: FloatVector, bound: FloatVector | float) -> FloatVector:
    return max(min(values, bound), -bound)


@inline
def flushed(errors: FloatVector) -> FloatVector:
    """Zero where they are tiny. One that feeds on itself would fade into the denormals, where processors differ."""
    return select(abs(errors) < 2.0**-12, 0, errors)


@inline
def rounded(values: FloatVector) -> IntVector:
    """Halves go away from zero."""
    return truncated(values + times_sign(floats(0.5), values))


@inline
def single_ranks(bits: IntVector) -> IntVector:
    """The bits of float32 as numbers that rise with their values. This is its own inverse."""
    return bits ^ unsigned_shift(bits >> 31, 1)


@inline
def octave(values: IntVector) -> IntVector:
    """The bit length of each magnitude."""
    return (bits_of(abs(floats(values)) + 0.5) >> 23) - 126


@inline
def hashed(first: IntVector, second: IntVector) -> IntVector:
    """Its high bits are the best."""
    mixed = first * _GOLDEN
    return ((mixed ^ unsigned_shift(mixed, 15)) + second) * _GOLDEN
