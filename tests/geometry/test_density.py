import numpy as np
import pytest
from scipy.spatial import KDTree

from pcgc.geometry.density import crowding_of, spacing_of
from pcgc.geometry.morton import distinct


def test_spacing_ignores_duplicates_and_signed_zeros():
    line = np.arange(9.0)[:, None] * (0.5, 0, 0)
    assert spacing_of(np.vstack([line, line, line * (1, -1, -1)])) == 0.5
    assert spacing_of(np.ones((5, 3))) == 0


def test_a_sampled_spacing_is_just_below_the_median_in_any_order():
    points = np.random.default_rng(0).random((120_000, 3))
    median = np.median(KDTree(points).query(points, k=2)[0][:, 1])
    assert 0.97 * median < spacing_of(points) <= median
    assert spacing_of(points[::-1].copy()) == spacing_of(points)


def test_neighbours_are_counted():
    square = np.indices((50, 50, 1)).reshape(3, -1).T - 25
    assert crowding_of(distinct(square)) == pytest.approx(((148**2 - 2500) / 2500, 1))
