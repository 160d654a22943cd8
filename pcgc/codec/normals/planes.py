"""Planes fitted to the voxels around each voxel.

A voxel's moments are 1, x, y, z and their products. Summing each voxel's over its neighbours, again and again, gives a
bell-shaped window that follows the surface. The sums wrap at 32 bits, but a covariance fits, so it comes out exactly.
"""

from typing import NamedTuple

import numpy as np

from pcgc.arrays import Ints
from pcgc.codec.normals.vectors import Vector, dot, unit
from pcgc.geometry.neighbours import OFFSETS
from pcgc.geometry.voxel_table import row_at, slots_of
from pcgc.kernels import export, inline
from pcgc.kernels.arrays import Array1, Array2
from pcgc.kernels.memory import Buffer, view
from pcgc.kernels.simd import LANES, IntVector, ints, lane_numbers, select

_OFFSETS = OFFSETS[np.argsort(abs(OFFSETS).sum(axis=1), kind="stable")]
_SQUARES = abs(_OFFSETS).sum(axis=1)
_COUNT, _X, _Y, _Z, _XX, _YY, _ZZ, _XY, _YZ, _ZX = range(10)  # the moments' lanes


class Surroundings(NamedTuple):
    starts: Array1[np.int32]  # of each voxel's neighbours, and then their end
    neighbours: Array1[np.int32]  # the nearest first, each as 4 × its row + its squared distance
    narrow: Buffer[np.int32]  # a vector of moments for each voxel, summed once
    wide: Buffer[np.int32]  # summed three times


def surroundings_of(voxels: Ints) -> Surroundings:
    starts, neighbours = np.zeros(len(voxels) + 1, np.int32), np.empty(len(OFFSETS) * len(voxels), np.int32)
    narrow, between, wide = np.empty((3, len(voxels), LANES), np.int32)
    _find_neighbours(voxels, slots_of(voxels), starts, neighbours, wide)
    for source, target in ((wide, narrow), (narrow, between), (between, wide)):
        _sum_neighbours(starts, neighbours, source, target)
    return Surroundings(starts, neighbours, narrow, wide)  # type: ignore[arg-type]


@export
def _find_neighbours(
    voxels: Array2[np.int64],
    slots: Array1[np.int32],
    starts: Array1[np.int32],
    neighbours: Array1[np.int32],
    moments: Buffer[np.int32],
) -> None:
    count, lane = 0, lane_numbers()
    for row in range(len(voxels)):
        x, y, z = voxels[row, 0], voxels[row, 1], voxels[row, 2]
        for rank in range(len(_OFFSETS)):
            other = row_at(voxels, slots, x + _OFFSETS[rank, 0], y + _OFFSETS[rank, 1], z + _OFFSETS[rank, 2])
            neighbours[count] = 4 * other + _SQUARES[rank]
            count += other >= 0
        starts[row + 1] = count
        is_x, is_y = (lane == _X) | (lane == _XX) | (lane == _XY), (lane == _Y) | (lane == _YY) | (lane == _YZ)
        first = select(is_x, x, select(is_y, y, z))
        second = select(lane < _XX, 1, select(lane < _XY, first, select(lane == _XY, y, select(lane == _YZ, z, x))))
        view(moments, IntVector)[row] = select(lane == _COUNT, 1, first * second)


@export
def _sum_neighbours(
    starts: Array1[np.int32], neighbours: Array1[np.int32], source: Buffer[np.int32], target: Buffer[np.int32]
) -> None:
    for row in range(len(starts) - 1):
        moments = ints(0)
        for place in range(starts[row], starts[row + 1]):
            moments = moments + view(source, IntVector)[neighbours[place] >> 2]
        view(target, IntVector)[row] = moments


@inline
def _covariance(moments: IntVector, product: int, first: int, second: int) -> float:
    """Times the count squared."""
    return float(np.int32(moments[_COUNT] * moments[product] - moments[first] * moments[second]))


@inline
def plane_normal(moments: IntVector, guess: Vector) -> Vector:
    """Two steps of inverse iteration. So it lies on the guess's side, and stays near it where there is no plane."""
    ridge = moments[_COUNT] * moments[_COUNT] / 64
    xx, xy = _covariance(moments, _XX, _X, _X) + ridge, _covariance(moments, _XY, _X, _Y)
    yy, yz = _covariance(moments, _YY, _Y, _Y) + ridge, _covariance(moments, _YZ, _Y, _Z)
    zz, zx = _covariance(moments, _ZZ, _Z, _Z) + ridge, _covariance(moments, _ZX, _Z, _X)
    of_x = yy * zz - yz * yz, yz * zx - xy * zz, xy * yz - yy * zx  # the adjugate's rows
    of_y = of_x[1], zz * xx - zx * zx, xy * zx - xx * yz
    of_z = of_x[2], of_y[2], xx * yy - xy * xy
    once = dot(of_x, guess), dot(of_y, guess), dot(of_z, guess)
    return unit((dot(of_x, once), dot(of_y, once), dot(of_z, once)))


@inline
def height_of(moments: IntVector, voxel: Array1[np.int64], normal: Vector) -> float:
    """Of the voxel over the mean of its window."""
    lane = lane_numbers()
    sums = select(lane == _X, voxel[0], select(lane == _Y, voxel[1], voxel[2])) * moments[_COUNT] - moments
    return dot((float(sums[_X]), float(sums[_Y]), float(sums[_Z])), normal) / moments[_COUNT]
