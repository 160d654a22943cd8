"""The groups of a scan's context counts.

A depth camera fills only some planes of z and some rays, a LiDAR only some cones, and an aircraft's scan lines make one
lattice. Every constant here is part of the format: see docs/format-voxels.md.
"""

from typing import ClassVar

import numpy as np

from pcgc.arrays import Ints
from pcgc.geometry.integer_math import isqrt, log2
from pcgc.geometry.morton import OCTANTS
from pcgc.geometry.neighbours import ABSENT
from pcgc.geometry.pyramid import Level
from pcgc.nets.model import PROBABILITY_ONE

# Lasers do not sit exactly at the origin, so cones are cut up: (bands to a doubling of range, sectors to a quadrant).
CONES = [(8, 0), (1, 0), (4, 8)]
CENTRE_LIMIT = 1 << 24  # keeps squared ranges below 2**52, where `isqrt` is exact
PATCH_BITS = 4  # a patch of a camera's plane is 16 children wide

# A key is a hash, and these spread its parts over the table. Other values of the same kind would have done as well.
_PLANE_STRIDE = 6150  # above a plane's usual width; even, so that the key's lowest bit stays the child's own
_PATCH_STRIDE = 97  # a prime above the usual number of patches across a plane
_BAND_STRIDE = 4099  # the first prime above 2**12, which is more than the usual cones or fans of one band
_SECTOR_STRIDE = 77773  # an arbitrary prime, so that sectors do not line up with bands
_SIBLING_STRIDE = 521  # the first prime above the 2**9 patterns of occupied columns


class SensorGroups:
    groupings: ClassVar[int] = 7
    paired: ClassVar[int] = 3
    most_bits: ClassVar[int] = 17
    prior: ClassVar[int] = PROBABILITY_ONE // 8

    def __init__(self, level: Level) -> None:
        self._height = level.height - 1
        self._corners = np.ascontiguousarray(level.corners.T)
        x, y, z = abs(self._corners)
        self._seen_along_z = 2 * np.count_nonzero(z > np.maximum(x, y)) > len(level)
        present = level.adjacent != ABSENT
        self._columns = (present[:, ::3] | present[:, 1::3] | present[:, 2::3]) @ (1 << np.arange(9))

    def keys(self, octant: int, rows: Ints, children: Ints, bits: int) -> Ints:
        corners = self._corners.take(rows, axis=1) + (OCTANTS[octant, :, None] << self._height)
        slabs = corners >> self._height & (1 << self.most_bits) - 1
        centres = corners * 8 + (4 << self._height) - 4 >> self._height  # in eighths of a child
        centres = np.clip(centres, -CENTRE_LIMIT, CENTRE_LIMIT)
        by_place = _camera_keys(slabs, *centres) if self._seen_along_z else [*slabs, *_lidar_keys(*centres)]
        by_pattern = self._columns.take(rows) + _SIBLING_STRIDE * (children.take(rows).astype(np.int64) + (1 << octant))
        return (np.stack([*by_place, by_pattern], axis=1) & (1 << bits) - 1).astype(np.int32)


def _lidar_keys(x: Ints, y: Ints, z: Ints) -> list[Ints]:
    """Cones around the z axis, from a quarter to half a child thick."""
    ground = isqrt(x * x + y * y) + 1
    elevation = (z << log2(ground, 1)) // (2 * ground)
    keys = []
    for per_octave, sectors in CONES:
        sector = x * sectors // (abs(x) + abs(y) + 1) * 2 + (y < 0) if sectors else 0
        keys.append(elevation + log2(ground, per_octave) * _BAND_STRIDE + sector * _SECTOR_STRIDE)
    return keys


def _camera_keys(slabs: Ints, x: Ints, y: Ints, z: Ints) -> list[Ints]:
    """Planes of z; small patches, rows and columns within them; and the fans of the pixels' rows and columns."""
    depth = abs(z) + 1
    band, plane = log2(depth, 1), slabs[2] * _PLANE_STRIDE
    patch = plane + (slabs[0] >> PATCH_BITS) * _PATCH_STRIDE + (slabs[1] >> PATCH_BITS)
    fans = [(across << band) // (2 * depth) + band * _BAND_STRIDE for across in (x, y)]
    return [plane + slabs[0], plane + slabs[1], slabs[2], patch, *fans]
