"""What columns with no names are, as far as their values show."""

from collections.abc import Sequence

import numpy as np

from pcgc.arrays import Floats
from pcgc.errors import InputError
from pcgc.io.names import AXES, CHANNELS, NAME_THE_COLUMNS, NORMALS, unnamed
from pcgc.io.precision import are_whole

SAMPLE_ROWS = 1 << 16

_MOST_COLUMNS = 16
_ROWS_BEYOND_CHANCE = 10  # so many random numbers are in order once in 3.6 million times
_LEAST_BRIGHTEST = 32  # classes and return numbers stay below, and a channel of colour does not


def names_by_values(rows: Floats) -> list[str]:
    """x, y and z, then any colours, normals and intensity among the other columns."""
    names, width = list(AXES), rows.shape[1]
    rows = _finite(rows)
    while len(names) < width:
        rest = rows[:, len(names) :]
        if NORMALS[0] not in names and _are_normals(rest[:, :3]):
            names += NORMALS
        # In x y z i r g b, as PTS has it, the intensity may look like a channel too.
        elif (
            CHANNELS[0] not in names and _are_colours(rest[:, :3]) and not (len(names) == 3 and _follow_intensity(rest))
        ):
            names += CHANNELS
        else:
            is_intensity = len(names) == 3 and (width <= 5 or _are_colours(rest[:, 1:4]) or _are_normals(rest[:, 1:4]))
            names.append("intensity" if is_intensity else unnamed(len(names)))
    return names


def check_axes_come_first(rows: Floats, names: Sequence[str]) -> None:
    """Refuse a file whose first column may be a point's number or a time, or that seems to be no cloud."""
    rows, width = _finite(rows), rows.shape[1]
    if width > _MOST_COLUMNS:
        raise InputError(f"nothing shows that its {width} columns are a point's; if they are, {NAME_THE_COLUMNS}")
    if width == 3 or len(rows) < 3 or names[3] in (NORMALS[0], CHANNELS[0]):
        return
    if width in (6, 9) and not (abs(rows[:, 3:6]) > 1).any():  # a direction, or a colour from 0 to 1
        return
    steps, whole = np.diff(rows[:, 0]), [are_whole(column) for column in rows.T[:5]]
    rises = (steps >= 0).all() and np.mean(steps > 0) > 0.5
    precedes_point = whole[:4] == [True, False, False, False] or whole == [True, True, False, False, False]
    if len(rows) >= _ROWS_BEYOND_CHANCE:
        is_doubtful = rises or precedes_point
    else:
        is_doubtful = whole[0] and ((steps == 1).all() or (rises and precedes_point))
    if is_doubtful:
        raise InputError(f"its first column may be x, a time or a point's number; {NAME_THE_COLUMNS}")


def check_no_other_position(rows: Floats, names: Sequence[str]) -> None:
    """Refuse three more measurements side by side, which could as well be the position."""
    rows = np.nan_to_num(_finite(rows))
    measured = [name == unnamed(at) and not are_whole(rows[:, at]) for at, name in enumerate(names)]
    if any(all(measured[at : at + 3]) and (abs(rows[:, at : at + 3]) > 1).any() for at in range(len(names) - 2)):
        raise InputError(f"nothing shows which of its {len(names)} columns are x, y and z; {NAME_THE_COLUMNS}")


def _finite(rows: Floats) -> Floats:
    """A sample of the rows, from all over."""
    with np.errstate(invalid="ignore"):
        rows = rows[:: len(rows) // SAMPLE_ROWS + 1].astype(np.float64)
        return rows[(abs(rows[:, :3]) < 1e30).all(axis=1)]


def _follow_intensity(rest: Floats) -> bool:
    return rest.shape[1] in (4, 7) and _are_colours(rest[:, 1:4])


def _are_colours(triples: Floats) -> bool:
    if triples.shape[1] < 3 or not len(triples) or not are_whole(triples):
        return False
    return bool(triples.min() >= 0 and triples.max() <= 255 and triples.max(axis=0).min() >= _LEAST_BRIGHTEST)


def _are_normals(triples: Floats) -> bool:
    """Of unit length, but for those that are zero or NaN because none was found."""
    lengths = np.linalg.norm(triples.clip(-2, 2), axis=1)
    lengths = lengths[lengths > 0]
    return triples.shape[1] == 3 and len(lengths) > 0 and bool(np.mean(abs(lengths - 1) < 0.02) > 0.95)
