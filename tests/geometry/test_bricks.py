import numpy as np

from pcgc.geometry.bricks import bricks_of, nearest_rows


def test_the_first_of_the_nearest_voxels_is_found_within_three():
    voxels, queries = np.random.default_rng(0).integers(-12, 12, (2, 300, 3))
    voxels = np.vstack([voxels, voxels[:50]])
    squares = ((queries[:, None] - voxels) ** 2).sum(axis=2)
    expected = np.where(squares.min(axis=1) <= 9, squares.argmin(axis=1), -1)
    assert (expected < 0).any() and np.array_equal(nearest_rows(bricks_of(voxels), queries), expected)
