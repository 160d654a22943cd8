import numpy as np
import pytest
from support import blob

from pcgc.cloud import Cloud
from pcgc.experiments.peers.lasers import fit_lasers
from pcgc.io.arrays import cloud_from_array

SLOPES = np.linspace(-0.3, 0.03, 16)
HEIGHTS = np.repeat([0.12, 0.2], 8)


def scan(heights=HEIGHTS):
    """Ring after ring from straight ahead, at half of 1,000 azimuths and in millimetres; and each point's ring."""
    random = np.random.default_rng(0)
    rings, steps = np.nonzero(random.random((16, 1000)) < 0.5)
    azimuths, radii = (steps + 0.3) * 2 * np.pi / 1000, random.uniform(3, 30, len(rings))
    z = SLOPES[rings] * radii + heights[rings] + (random.random(len(rings)) < 0.03) * 0.3  # some are strays
    return np.column_stack([radii * np.cos(azimuths), radii * np.sin(azimuths), z]).round(3), rings


def shuffled(rows):
    return np.random.default_rng(0).permutation(rows)


@pytest.mark.parametrize(
    ("cloud", "heights"),
    [
        (Cloud.of_points(scan()[0]), HEIGHTS),
        (Cloud.of_points(scan()[0] * (-1, 1, 1)), HEIGHTS),
        (Cloud.of_points(scan()[0][scan()[0][:, 0] > abs(scan()[0][:, 1])]), HEIGHTS),
        (cloud_from_array(shuffled(np.column_stack(scan())), ("x", "y", "z", "ring")), HEIGHTS),
        (Cloud.of_points(shuffled(scan(0 * HEIGHTS)[0])), 0 * HEIGHTS),
    ],
    ids=["in order", "clockwise from behind", "cropped", "by its ring field", "by elevation"],
)
def test_the_table_is_recovered(cloud, heights):
    lasers = fit_lasers(cloud)
    assert lasers.slopes == pytest.approx(SLOPES, abs=1e-4)
    assert lasers.heights == pytest.approx(heights, abs=1e-3)
    assert lasers.azimuth_steps == 1000


@pytest.mark.parametrize(
    "points",
    [
        blob(12),
        np.random.default_rng(0).normal(size=(5000, 3)),
        np.mgrid[-40:40, -40:40, -2:-1].reshape(3, -1).T,
        scan()[0] + (5e5, 5e6, 0),
        np.zeros((100, 3)),
    ],
    ids=["ball", "noise", "floor", "on a map", "one place"],
)
def test_what_is_no_sweep_from_the_origin_has_no_table(points):
    assert fit_lasers(Cloud.of_points(points)) is None
