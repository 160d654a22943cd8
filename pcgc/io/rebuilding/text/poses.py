"""A PTX file prints each point in its scanner's frame, and the records hold it in the survey's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import BinaryIO, ClassVar

import numpy as np

from pcgc.io import ptx
from pcgc.io.precision import short_decimals
from pcgc.io.rebuilding.text.printing import Values

_WITH_NORMALS = 10  # columns


@dataclass(frozen=True)
class Pose:
    MAX_DECIMALS: ClassVar[int] = 12

    rows: int
    decimals: tuple[int, int]  # of positions and of normals, in the scanner's frame
    shift: tuple[float, ...]
    inverse: tuple[float, ...]  # of the rotation, row by row


def poses_in(file: BinaryIO) -> tuple[Pose, ...]:
    file.seek(0)
    poses = []
    for rows, matrix, _ in ptx.scans(file):
        found = (short_decimals(each[np.isfinite(each)]) for each in (rows[:, :3], rows[:, 7:]))
        position, normal = (Pose.MAX_DECIMALS if each is None else each for each in found)
        a, b, c = matrix[:3, :3]
        with np.errstate(all="ignore"):  # by cofactors, since LAPACK rounds differently from one machine to the next
            cofactors = np.array([np.cross(b, c), np.cross(c, a), np.cross(a, b)])
            inverse = np.nan_to_num(cofactors.T / sum(a * cofactors[0]))
        poses.append(Pose(len(rows), (position, normal), tuple(matrix[3, :3]), tuple(inverse.ravel())))
    return tuple(poses)


class Unposer:
    def __init__(self, poses: Sequence[Pose]) -> None:
        self._ends = np.cumsum([pose.rows for pose in poses], dtype=np.int64)
        self._powers = np.array([[float(10**each) for each in pose.decimals] for pose in poses])
        self._shifts, self._inverses = np.array([p.shift for p in poses]), np.array([p.inverse for p in poses])

    def unposed(self, columns: list[Values], first_row: int) -> list[Values]:
        if not len(self._ends):
            return columns
        scans = np.searchsorted(self._ends, first_row + np.arange(len(columns[0]), dtype=np.int64), "right")
        inverse, columns = self._inverses[scans].T, list(columns)
        for kind, start in enumerate((0, 7) if len(columns) == _WITH_NORMALS else (0,)):
            power = self._powers[scans, kind]
            with np.errstate(all="ignore"):
                x, y, z = np.array(columns[start : start + 3], np.float64) - (0.0 if kind else self._shifts[scans].T)
                for axis in range(3):
                    local = x * inverse[axis] + y * inverse[3 + axis] + z * inverse[6 + axis]
                    columns[start + axis] = np.rint(local * power) / power + 0.0
        return columns
