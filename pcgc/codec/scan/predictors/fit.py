"""Recursive least squares on three regressors, with coefficients of its own in each lane."""

from pcgc.codec.scan.models.arithmetic import flushed, within
from pcgc.kernels import inline
from pcgc.kernels.memory import Struct
from pcgc.kernels.simd import FloatVector, floats, select

_FLOOR = 2.0**-40  # keeps a sum from fading into the denormals
_DIVERGED = 2.0**42  # more than the largest coefficients make of 32-bit values


class Fit(Struct):
    """The regressors are a, b and c. a is of about unit size, and the others are in the values' units."""

    per_a: FloatVector  # the coefficients
    per_b: FloatVector
    per_c: FloatVector
    aa: FloatVector  # the running sums of the regressors' products
    ab: FloatVector
    ac: FloatVector
    bb: FloatVector
    bc: FloatVector
    cc: FloatVector
    error_scale: FloatVector  # a running mean of the error's size


@inline
def fitted(fit: Fit, a: FloatVector, b: FloatVector, c: FloatVector) -> FloatVector:
    return fit.per_a * a + fit.per_b * b + fit.per_c * c


@inline
def refit(
    fit: Fit, a: FloatVector, b: FloatVector, c: FloatVector, error: FloatVector, memories: tuple[float, float]
) -> None:
    """At each step the past values of a fade by the first of the memories, and those of b and c by the second."""
    of_a, of_others, error = floats(memories[0]), floats(memories[1]), flushed(error)
    error_scale = fit.error_scale + 0.375
    fit.error_scale += (min(abs(error), error_scale * 4) + _FLOOR - fit.error_scale) * 0.125
    # Neither an outlier nor a long pause may outweigh the rest.
    surprise = min(abs(error) / error_scale, 2.0**12)
    weight = 1 / (((surprise + 3) * surprise + 1) * (a * a * 0.125 + 1))
    weighted_a, weighted_b, weighted_c = weight * a, weight * b, weight * c
    aa = fit.aa = fit.aa * (of_a * of_a) + _FLOOR + weighted_a * a
    ab = fit.ab = fit.ab * (of_a * of_others) + _FLOOR + weighted_a * b
    ac = fit.ac = fit.ac * (of_a * of_others) + _FLOOR + weighted_a * c
    bb = fit.bb = fit.bb * (of_others * of_others) + _FLOOR + weighted_b * b
    bc = fit.bc = fit.bc * (of_others * of_others) + _FLOOR + weighted_b * c
    cc = fit.cc = fit.cc * (of_others * of_others) + _FLOOR + weighted_c * c

    # Solve by elimination. The ridge damps a coefficient whose regressor is no larger than the error.
    ridge = error_scale * error_scale * 3
    over_a = 1 / (aa + 2.0**-6)
    b_by_a, c_by_a = ab * over_a, ac * over_a
    over_b = 1 / (max(bb - b_by_a * ab, bb * 2.0**-12) + ridge)
    bc -= b_by_a * ac
    c_by_b = bc * over_b
    over_c = 1 / (max(cc - c_by_a * ac - c_by_b * bc, cc * 2.0**-12) + ridge)
    weighted_b -= b_by_a * weighted_a
    gain_c = (weighted_c - c_by_a * weighted_a - c_by_b * weighted_b) * over_c
    gain_b = weighted_b * over_b - c_by_b * gain_c
    gain_a = weighted_a * over_a - b_by_a * gain_b - c_by_a * gain_c
    # A fit whose regressor is its own last error can diverge, faster than it learns, and would end in NaN.
    stable = abs(error) < _DIVERGED
    fit.per_a = select(stable, within(fit.per_a + gain_a * error, 2.0**30), 0)
    fit.per_b = select(stable, within(fit.per_b + gain_b * error, 256.0), 0)
    fit.per_c = select(stable, within(fit.per_c + gain_c * error, 256.0), 0)
