import numpy as np
import pytest
from support import sweep

from pcgc.geometry.decimals import decimal_grid


@pytest.mark.parametrize(("decimals", "kind"), [(0, "f8"), (3, "f8"), (10, "f8"), (2, "f4"), (3, "f4")])
def test_the_decimals_are_found_and_give_the_points_back(decimals, kind):
    points = sweep().round(decimals).astype(kind).astype("f8")
    grid = decimal_grid(lambda: [points[:100].round(), points])  # they show only in a later chunk
    assert (grid.decimals, grid.single) == (decimals, kind == "f4")
    assert np.array_equal(grid.positions(grid.voxelise(points)[0]), points)


@pytest.mark.parametrize("kind", ["f4", "f8"])
def test_measured_floats_have_none(kind):
    assert decimal_grid(lambda: [sweep().astype(kind).astype("f8")]) is None
