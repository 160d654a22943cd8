import numpy as np
import pytest
from support import blob

from pcgc.geometry.tiles import split_by_share, split_into_tiles

VOXELS = blob().astype(np.int64)


def assert_whole_cubes(parts, cube_size):
    assert np.array_equal(np.sort(np.concatenate(parts)), np.arange(len(VOXELS)))
    cubes = [np.unique(VOXELS[part] // cube_size, axis=0) for part in parts]
    assert sum(map(len, cubes)) == len(np.unique(np.vstack(cubes), axis=0))


@pytest.mark.parametrize(("cube_size", "tile_size"), [(16, 5000), (24, 20_000), (64, 1)])
def test_tiles_share_out_whole_cubes_within_their_size(cube_size, tile_size):
    tiles = split_into_tiles(VOXELS, cube_size, tile_size)
    assert_whole_cubes(tiles, cube_size)
    assert all(len(tile) <= tile_size or len(np.unique(VOXELS[tile] // cube_size, axis=0)) == 1 for tile in tiles)


def test_a_share_is_met_with_whole_cubes():
    parts = split_by_share(VOXELS, 16, 0.3)
    assert_whole_cubes(parts, 16)
    assert len(parts[0]) / len(VOXELS) == pytest.approx(0.3, abs=0.01)
