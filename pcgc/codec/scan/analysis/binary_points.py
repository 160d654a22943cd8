"""Floats that lie on no grid, as binary fixed points and the bits below those.

A float's rank bends at every power of two and leaps at zero, which defeats a linear predictor. A fixed point does not.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pcgc.arrays import Ints, Records
from pcgc.codec.scan.analysis.components import Component
from pcgc.codec.scan.analysis.sampling import bit_lengths, scattered
from pcgc.codec.scan.analysis.spinning.rotations import likely_rotations
from pcgc.codec.scan.components import MOST_BINARY_PLACES
from pcgc.codec.scan.models.arithmetic import SIGN_BIT
from pcgc.codec.scan.predictors.plain import SINGLE_BITS

_SAMPLE = 2048
_FEWEST = 64  # values
_MOST_LOST = 1.0  # bits a value; linearity gains about so many
_EXPONENT_BIAS, _NO_NUMBER = 126, 255


class BinaryPoint(NamedTuple):
    places: int
    filler: int | None  # the bits that stand for a missing value


class _Sample(NamedTuple):
    bits: Ints
    following: Ints  # the bits of the record after each
    filler: int | None


def binary_points(records: Records, components: Sequence[Component]) -> dict[Component, BinaryPoint]:
    """For those of these components that gain by one. They share their places, as a sweep's axes must."""
    rows = scattered(len(records) - 1, _SAMPLE)
    singles = [each for each in components if each.type[1:] == "f4" and each.varies]
    pairs = {each: each.view(records).view(each.type[0] + "i4")[np.stack([rows, rows + 1])] for each in singles}
    # A record that repeats all three axes is flagged as such.
    moves = (
        np.any([bits != following for bits, following in pairs.values()], axis=0) if len(pairs) == 3 else slice(None)
    )
    samples = {each: sample for each, pair in pairs.items() if (sample := _sample_of(*pair[:, moves].astype(np.int64)))}
    is_sweep = len(samples) == 3 and bool(likely_rotations(records, components))  # whose predictor gains far more
    samples = {each: sample for each, sample in samples.items() if is_sweep or not _recurs(sample.bits)}
    if not samples:
        return {}
    # A float that is too large for the places wastes a bit for each octave, so few may be.
    exponents = np.sort(np.concatenate([_exponents(sample.bits) for sample in samples.values()]))
    places = SINGLE_BITS + _EXPONENT_BIAS - int(exponents[len(exponents) * 63 // 64])
    if not 0 <= places <= MOST_BINARY_PLACES:
        return {}
    if not is_sweep and sum(_lost_bits(sample, places) for sample in samples.values()) > _MOST_LOST * len(samples):
        return {}
    return {each: BinaryPoint(places, sample.filler) for each, sample in samples.items()}


def filler_of(bits: Ints) -> int | None:
    """In a sample of float32: the first that is no number, or else zero if that is common."""
    no_numbers = bits[_exponents(bits) == _NO_NUMBER]
    if len(no_numbers):
        return int(no_numbers[0])
    return 0 if 256 * np.count_nonzero((bits & ~SIGN_BIT) == 0) > len(bits) else None


def _exponents(bits: Ints) -> Ints:
    return (bits >> 23) & 255


def _sample_of(bits: Ints, following: Ints) -> _Sample | None:
    """None unless the floats use all their bits."""
    if (filler := filler_of(bits)) is not None:
        kept = ((bits ^ filler) & ~SIGN_BIT != 0) & ((following ^ filler) & ~SIGN_BIT != 0)
        bits, following = bits[kept], following[kept]
    if len(bits) < _FEWEST or 4 * np.count_nonzero(bits & 1) < len(bits):
        return None
    return _Sample(bits, following, filler)


def _recurs(bits: Ints) -> bool:
    """Whether a dictionary may suit them."""
    return 4 * len(np.unique(bits)) < 3 * len(bits)


def _lost_bits(sample: _Sample, places: int) -> float:
    """For a value. Where a change is smaller than a step, the raw bits below that are not all noise."""
    low_bits = SINGLE_BITS + _EXPONENT_BIAS - places - _exponents(sample.bits)
    lost = np.maximum(low_bits - bit_lengths(abs(sample.following - sample.bits)), 0)
    return int(lost.sum()) / len(lost)
