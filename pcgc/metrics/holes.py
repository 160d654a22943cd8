"""Holes: how much of a surface, seen along each axis, is open in the decoded cloud. D1 hardly sees them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pcgc.arrays import Floats, Ints
from pcgc.geometry.density import crowding_of
from pcgc.geometry.statistics import DENSE_NEIGHBOURS

DEPTH = 16  # spacings: beyond any shift of the surface itself, so what shows there is another part of it
_ON_A_LATTICE = 0.1  # the mean offset in spacings; points at random have 0.25
_FARTHEST = 2**30  # pixels, so that two of them make one key


@dataclass(frozen=True)
class Holes:
    """Shares of the pixels that the original covers."""

    share: float  # of all six views
    views: dict[str, float]  # by the side that each looks from, such as "+z"


class _DepthMap(NamedTuple):
    pixels: Ints  # rising
    high: Floats  # in spacings
    low: Floats


class Views:
    """An original's depth maps along the three axes."""

    def __init__(self, points: Floats, origin: Floats, spacing: float) -> None:
        self._origin, self._spacing = origin, spacing
        places = _places(points, origin, spacing)
        # Off a lattice, a pixel of one spacing would often fall between the points of a closed surface.
        self._pixel = 1 if abs(places - np.rint(places)).mean() < _ON_A_LATTICE else 2
        self._maps = self._depth_maps(places)

    @staticmethod
    def of(points: Floats, spacing: float) -> "Views | None":
        """Of distinct points. None unless they are dense, since a sparse cloud is open everywhere."""
        if not spacing:
            return None
        origin = points[len(points) // 2]
        voxels = np.rint(_places(points, origin, spacing)).astype(np.int64)
        return Views(points, origin, spacing) if crowding_of(voxels).neighbours >= DENSE_NEIGHBOURS else None

    def holes_in(self, decoded: Floats) -> Holes:
        places = _places(decoded, self._origin, self._spacing)
        opened, covered = dict[str, int](), dict[str, int]()
        for axis, true, found in zip("xyz", self._maps, self._depth_maps(places), strict=True):
            rows = np.searchsorted(found.pixels, true.pixels).clip(max=len(found.pixels) - 1)
            is_empty = found.pixels[rows] != true.pixels
            for side, behind in (("+", true.high - found.high[rows]), ("-", found.low[rows] - true.low)):
                opened[side + axis] = int(np.count_nonzero(is_empty | (behind > DEPTH)))
                covered[side + axis] = len(true.pixels)
        return Holes(
            sum(opened.values()) / sum(covered.values()), {view: opened[view] / covered[view] for view in opened}
        )

    def _depth_maps(self, places: Floats) -> list[_DepthMap]:
        maps, cells = [], np.floor(places / self._pixel + 0.5).astype(np.int64)
        for axis in range(3):
            keys = cells[:, axis - 2] * (4 * _FARTHEST) + cells[:, axis - 1]
            order = np.argsort(keys)
            keys, depths = keys[order], places[order, axis]
            starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
            maps.append(
                _DepthMap(keys[starts], np.maximum.reduceat(depths, starts), np.minimum.reduceat(depths, starts))
            )
        return maps


def _places(points: Floats, origin: Floats, spacing: float) -> Floats:
    with np.errstate(over="ignore"):
        return ((points - origin) / spacing).clip(-_FARTHEST, _FARTHEST)
