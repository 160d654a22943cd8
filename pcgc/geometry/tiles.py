"""Group the occupied cubes into tiles. A cut never passes through a cube."""

import numpy as np

from pcgc.arrays import Ints
from pcgc.geometry.morton import highest, lowest


def cube_box(voxels: Ints, cube_size: int) -> tuple[Ints, Ints]:
    """The closed box of the occupied cubes, in cubes."""
    return lowest(voxels) // cube_size, highest(voxels) // cube_size


def split_into_tiles(voxels: Ints, cube_size: int, tile_size: int) -> list[Ints]:
    """Cut across the longest side until each tile has at most `tile_size` voxels, or is a single cube."""
    tiles, pending = [], [voxels] if len(voxels) else []
    while pending:
        voxels = pending.pop()
        low, high = cube_box(voxels, cube_size)
        if len(voxels) <= tile_size or (low == high).all():
            tiles.append(voxels)
            continue
        axis = int((high - low).argmax())
        cubes = voxels[:, axis] // cube_size
        parts = -(-len(voxels) // tile_size)
        rank = len(voxels) * (parts // 2) // parts  # so that the tiles come out equal, however many there are
        before = cubes < max(np.partition(cubes, rank)[rank], low[axis] + 1)
        pending += [voxels.compress(~before, axis=0), voxels.compress(before, axis=0)]
    return tiles


def split_by_share(voxels: Ints, cube_size: int, share: float) -> tuple[Ints, Ints]:
    """Two runs of cubes along the longest side, the first with as near to `share` of the voxels as cubes allow."""
    low, high = cube_box(voxels, cube_size)
    cubes = voxels // cube_size
    order = np.lexsort([cubes[:, axis] for axis in np.argsort(high - low, kind="stable")])
    cuts = np.concatenate([[0], np.flatnonzero(np.diff(cubes[order], axis=0).any(axis=1)) + 1, [len(voxels)]])
    cut = cuts[abs(cuts - share * len(voxels)).argmin()]
    return voxels[order[:cut]], voxels[order[cut:]]
