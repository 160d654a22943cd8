from dataclasses import replace

import numpy as np
import pytest

from pcgc.cloud import Cloud
from pcgc.errors import OptionError
from pcgc.metrics.distortion import Reference, compare

# On WGS 84 at 60° north, a degree is 55,800 m to the east and 111,412 m to the north.
EAST, NORTH = 1 / 55_800, 1 / 111_412
METRES = np.array([(x, y, (x + y) / 10) for x in range(0, 200, 10) for y in range(0, 100, 10)])
DEGREES = METRES * (EAST, NORTH, 1) + (10, 60, 0)


def geographic(points, height_unit=1.0):
    cloud = Cloud.of_points(points, geographic=True)
    return Cloud(cloud.records, replace(cloud.layout, height_unit=height_unit))


@pytest.mark.parametrize("kinds", [(geographic, np.array), (np.array, geographic), (geographic, geographic)])
def test_if_either_cloud_is_geographic_lengths_are_metres(kinds):
    result = compare(kinds[0](DEGREES), kinds[1](DEGREES + np.array([0.3 * EAST, 0.4 * NORTH, 0])))
    assert result.geographic
    assert (result.hausdorff, result.d1_mse, result.peak) == pytest.approx((0.5, 0.25, 190), rel=1e-3)


def test_degrees_that_nothing_declares_need_the_users_word():
    moved = DEGREES + np.array([EAST, 0, 0])
    with pytest.raises(OptionError, match="--geographic"):
        compare(DEGREES, moved)
    assert compare(DEGREES, moved, geographic=True).hausdorff == pytest.approx(1, rel=1e-3)
    assert compare(geographic(DEGREES), geographic(moved), geographic=False).hausdorff == pytest.approx(EAST)
    with pytest.raises(OptionError, match="True or False"):
        compare(DEGREES, moved, geographic="no")


def test_heights_in_feet_become_metres():
    in_feet = geographic(DEGREES / (1, 1, 0.3048), 0.3048)
    assert compare(in_feet, in_feet.points + np.array([0, 0, 1])).hausdorff == pytest.approx(0.3048)
    assert compare(in_feet, geographic(DEGREES)).hausdorff < 1e-6


def test_a_cloud_across_the_antimeridian_keeps_its_size():
    points = DEGREES + np.array([170 - 95 * EAST, 0, 0])
    points[points[:, 0] > 180, 0] -= 360
    assert compare(geographic(points), points).peak == pytest.approx(190, rel=1e-3)


def test_degrees_are_never_measured_against_metres():
    with pytest.raises(OptionError, match="out of range"):
        compare(geographic(DEGREES), METRES + 500_000)
    with pytest.raises(OptionError, match="second cloud is in degrees"):
        Reference(METRES).compare(geographic(DEGREES))
