"""Group the occupied cubes into tiles, each given as rows of the voxels. A cut never passes through a cube."""

import numpy as np

from pcgc.arrays import Ints
from pcgc.geometry.morton import highest, lowest


def cube_box(voxels: Ints, cube_size: int) -> tuple[Ints, Ints]:
    """The closed box of the occupied cubes, in cubes."""
    return lowest(voxels) // cube_size, highest(voxels) // cube_size


def split_into_tiles(voxels: Ints, cube_size: int, tile_size: int) -> list[Ints]:
    """Cut across the longest side until each tile has at most `tile_size` voxels, or is a single cube."""
    tiles, pending = [], [np.arange(len(voxels))] if len(voxels) else []
    while pending:
        rows = pending.pop()
        halves = _halves(voxels, rows, cube_size, tile_size) if len(rows) > tile_size else []
        pending += halves
        if not halves:
            tiles.append(rows)
    return tiles


def split_by_share(voxels: Ints, cube_size: int, share: float) -> tuple[Ints, Ints]:
    """Two runs of cubes along the longest side, the first with as near to `share` of the voxels as cubes allow."""
    low, high = cube_box(voxels, cube_size)
    cubes = voxels // cube_size
    order = np.lexsort([cubes[:, axis] for axis in np.argsort(high - low, kind="stable")])
    cuts = np.concatenate([[0], np.flatnonzero(np.diff(cubes[order], axis=0).any(axis=1)) + 1, [len(voxels)]])
    cut = cuts[abs(cuts - share * len(voxels)).argmin()]
    return order[:cut], order[cut:]


def _halves(voxels: Ints, rows: Ints, cube_size: int, tile_size: int) -> list[Ints]:
    """The far side of a cut and then the near one, or nothing if the rows lie in one cube."""
    own = voxels.take(rows, axis=0) if len(rows) < len(voxels) else voxels
    low, high = cube_box(own, cube_size)
    if (low == high).all():
        return []
    axis = int((high - low).argmax())
    cubes = own[:, axis] // cube_size
    parts = -(-len(rows) // tile_size)
    rank = len(rows) * (parts // 2) // parts  # so that the tiles come out equal, however many there are
    before = cubes < max(np.partition(cubes, rank)[rank], low[axis] + 1)
    return [rows[~before], rows[before]]
