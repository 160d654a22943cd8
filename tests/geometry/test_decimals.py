import numpy as np
import pytest
from support import sweep

from pcgc.geometry.decimals import decimal_grid, decimal_grid_of
from pcgc.io.arrays import cloud_from_array


@pytest.mark.parametrize(("decimals", "kind"), [(0, "f8"), (3, "f8"), (10, "f8"), (2, "f4"), (3, "f4")])
def test_the_decimals_are_found_and_give_the_points_back(decimals, kind):
    points = sweep().round(decimals).astype(kind).astype("f8")
    grid = decimal_grid(lambda: [points[:100].round(), points])  # they show only in a later chunk
    assert (grid.decimals, grid.single) == (decimals, kind == "f4")
    assert np.array_equal(grid.positions(grid.voxelise(points)[0]), points)


@pytest.mark.parametrize("kind", ["f4", "f8"])
def test_measured_floats_have_none(kind):
    assert decimal_grid(lambda: [sweep().astype(kind).astype("f8")]) is None


@pytest.mark.parametrize("axis_type", ["<f4", "<f8"])
@pytest.mark.parametrize(("stray", "decimals"), [(0.5, 2), (np.nan, 2), (0.125, 3), (np.pi * 1e-9, None), (1e14, None)])
def test_one_point_outside_the_sample_decides_a_clouds_grid(axis_type, stray, decimals):
    points = np.random.default_rng(0).normal(size=(5000, 3)).round(2)
    points[1, 2] = stray
    grid = decimal_grid_of(cloud_from_array(points.astype(axis_type)))
    assert (grid and (grid.decimals, grid.single)) == (decimals and (decimals, axis_type == "<f4"))
