"""Where x and y are degrees, every length is in metres on the ground."""

from pathlib import Path

import numpy as np
import pytest
from support import default_bound, hausdorff

import pcgc
from pcgc.errors import OptionError
from pcgc.geometry.geodesy import local_metres

DATA = Path(__file__).parents[1] / "io" / "data"
DEGREES = np.random.default_rng(0).uniform((8.5, 47.3, 400), (8.502, 47.3015, 430), (1000, 3))


@pytest.fixture(params=["lonlat.csv", "lonlat.las", "lonlat_z_mm.las"])
def survey(request):
    return pcgc.read(DATA / request.param)


def on_the_ground(*clouds):
    return [local_metres(points, clouds[0][0]) for points in clouds]


def test_the_default_is_exact(survey):
    decoded = pcgc.decode_cloud(pcgc.encode(survey))
    assert decoded.layout.geographic and np.array_equal(decoded.records, survey.records)


@pytest.mark.parametrize("geometry_only", [False, True])
@pytest.mark.parametrize(
    ("options", "least", "most"),
    [({"max_error": 0.05}, 0.015, 0.05), ({"voxel_size": 1}, 0.7, 0.88), ({"quality": 5}, 0.3, None)],
    ids=str,
)
def test_bounds_voxels_and_the_reported_error_are_in_metres(survey, options, least, most, geometry_only):
    encoded = pcgc.encode_with_summary(survey, geometry_only=geometry_only, **options)
    original, decoded = on_the_ground(survey.points, pcgc.decode(encoded.stream))
    assert encoded.geographic and pcgc.info(encoded.stream)["geographic"]
    assert least < hausdorff(original, decoded) <= encoded.max_error <= (most or default_bound(original, 0.501))


@pytest.mark.parametrize("geographic", [None, True])
def test_the_default_keeps_degrees_exactly_whether_or_not_they_are_named(geographic):
    assert np.array_equal(pcgc.decode(pcgc.encode(DEGREES, geographic=geographic)), DEGREES)


@pytest.mark.parametrize("options", [{"quality": 5}, {"max_error": 0.05}, {"voxel_size": 0.1}, {"bits": 10}], ids=str)
def test_a_grid_that_would_flatten_unnamed_degrees_is_refused_until_the_user_says(options):
    with pytest.raises(OptionError, match=r"--geographic.*--cartesian"):
        pcgc.encode(DEGREES, **options)
    encoded = pcgc.encode_with_summary(DEGREES, geographic=True, **options)
    assert hausdorff(*on_the_ground(DEGREES, pcgc.decode(encoded.stream))) <= encoded.max_error < 3
    assert not pcgc.encode_with_summary(DEGREES, geographic=False, **options).geographic


def test_map_coordinates_cannot_be_called_degrees():
    with pytest.raises(OptionError, match="out of range for longitude"):
        pcgc.encode(DEGREES * 1000, geographic=True)
