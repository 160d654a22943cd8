import numpy as np
import pytest

from pcgc.geometry.geodesy import ground_units, local_metres, looks_like_degrees


# The lengths of a degree of longitude and of latitude on WGS 84.
@pytest.mark.parametrize(("latitude", "east", "north"), [(0, 111_319.5, 110_574.3), (60, 55_800.0, 111_412.3)])
def test_a_degree_has_its_length_on_the_ellipsoid(latitude, east, north):
    origin = np.array([10.0, latitude, 0])
    steps = local_metres(origin + np.diag([1e-4, 1e-4, 1e-4]), origin) / 1e-4
    np.testing.assert_allclose(steps.diagonal(), [east, north, 1], rtol=1e-4)
    excess = np.subtract(ground_units(origin, origin, 1.0)[:2], [east, north])
    assert (excess > 0).all() and (excess < 3).all()


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        ((8.5, 47.3, 400), (8.502, 47.302, 430), True),
        ((-122.4, 37.7, 0), (-122.39, 37.71, 0), True),
        ((-3, -2, 0), (3, 3, 2.6), False),  # a room
        ((-0.1, -0.1, 0), (0.1, 0.1, 30), False),  # a mast
        ((500_000, 5_400_000, 0), (500_001, 5_400_001, 30), False),
    ],
)
def test_a_box_looks_like_degrees_if_it_is_a_needle_or_a_speck_on_the_globe(low, high, expected):
    assert looks_like_degrees(low, high) == expected
