"""Unit normals as two small whole numbers, on an octahedron whose lower half is folded outwards."""

import numpy as np

from pcgc.arrays import Bools, Floats, Records

STEPS = 128  # from the pole to the equator: the worst error is 0.95°
_LENGTH_TOLERANCE = 0.01


def can_round(records: Records, names: tuple[str, ...]) -> bool:
    """Whether each is a float32 or float64 direction, or zero, which stands for none."""
    if not names or any(records[name].dtype.kind != "f" or records[name].itemsize < 4 for name in names):
        return False
    with np.errstate(all="ignore"):
        squares = np.sum([records[name].astype(np.float64) ** 2 for name in names], axis=0)
        return bool(np.all((abs(squares - 1) < 2 * _LENGTH_TOLERANCE) | (squares == 0)))


def round_normals(records: Records, names: tuple[str, ...]) -> None:
    """The first two fields get the numbers, and the third whether the normal is zero."""
    x, y, z = (records[name].astype(np.float64) for name in names)
    length = abs(x) + abs(y) + abs(z)
    u, v = _folded(x / np.where(length, length, 1) * STEPS, y / np.where(length, length, 1) * STEPS, z < 0)
    for name, values in zip(names, (np.rint(u) + 0.0, np.rint(v) + 0.0, length == 0), strict=True):
        records[name] = values


def restore_normals(records: Records, names: tuple[str, ...]) -> None:
    with np.errstate(all="ignore"):  # only a malformed stream has other numbers
        u, v, is_zero = (np.nan_to_num(records[name].astype(np.float64)).clip(-STEPS, STEPS) for name in names)
        z = STEPS - abs(u) - abs(v)
        x, y = _folded(u, v, z < 0)
        length = np.sqrt(x * x + y * y + z * z)
        for name, values in zip(names, (x, y, z), strict=True):
            records[name] = np.where(is_zero, 0, values / length) + 0.0


def _folded(u: Floats, v: Floats, below: Bools) -> tuple[Floats, Floats]:
    """Its own inverse."""
    return np.where(below, np.copysign(STEPS - abs(v), u), u), np.where(below, np.copysign(STEPS - abs(u), v), v)
