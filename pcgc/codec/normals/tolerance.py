"""Which normals may change, and by how much. Angles are in degrees."""

import math

import numpy as np

from pcgc.arrays import Bools, Floats, Records

TOLERANCES = (16.0, 11.0, 8.0, 5.6, 4.0, 2.8, 2.0, 1.4, 1.0)  # for each quality
PITCH_BITS = 16
_LENGTH_TOLERANCE = 0.01
_RADIAN = 180 / math.pi
_MARGIN = 0.999  # for the rounding of the decoded floats


def normals_of(records: Records, names: tuple[str, ...]) -> Floats:
    with np.errstate(invalid="ignore"):  # a signalling NaN
        return np.stack([records[name] for name in names], axis=1, dtype=np.float64)


def are_unit(normals: Floats) -> Bools:
    """Any other length means something, such as a confidence or that there is no normal."""
    with np.errstate(over="ignore", invalid="ignore"):
        return abs(_squares(normals) - 1) < 2 * _LENGTH_TOLERANCE


def are_directions(normals: Floats) -> bool:
    """Whether most are of unit length, apart from those that are zero or NaN."""
    with np.errstate(over="ignore", invalid="ignore"):
        return bool(2 * np.count_nonzero(are_unit(normals)) > np.count_nonzero(_squares(normals) > 0))


def octahedron_steps(tolerance: float) -> int:
    """From the pole to the equator. The worst error is at a face's centre, where it is 3 / √2 radians over these."""
    return math.ceil(3 / math.sqrt(2) * _RADIAN / (tolerance * _MARGIN))


def lattice_pitch(tolerance: float) -> int:
    """In 2^-PITCH_BITS. No point is farther from a hexagonal lattice than its pitch over √3."""
    angle = tolerance * _MARGIN / _RADIAN
    return int((angle - angle * angle * angle / 24) * math.sqrt(3) * 2**PITCH_BITS)  # just below the angle's chord


def worst_angle(true: Floats, decoded: Floats) -> float:
    chords = _squares(true / np.sqrt(_squares(true))[:, None] - decoded / np.sqrt(_squares(decoded))[:, None])
    return 2 * math.asin(min(math.sqrt(chords.max(initial=0)) / 2, 1)) * _RADIAN


def _squares(vectors: Floats) -> Floats:
    x, y, z = vectors.T
    squares: Floats = x * x + y * y + z * z
    return squares
