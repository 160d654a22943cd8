"""Grids, units and the error of each quality, on sparse clouds."""

import itertools

import numpy as np
import pytest
from support import d1_mse, default_bound, distinct, far_blobs, hausdorff, same_set, sweep

import pcgc
from pcgc.errors import OptionError
from pcgc.nets.shipped import DENSE, SPARSE

random = np.random.default_rng(0)
VOXELS = {"geometry_only": True, "cube_size": 64}  # through the voxel coder
CLOUDS = {
    "a sweep": sweep(),
    "a sweep in whole millimetres": np.rint(sweep() * 1000),
    "floats within ±0.5": random.random((2000, 3)) - 0.5,
    "map coordinates": sweep() + np.array([500000.123, 5400000.123, 300]),
    "an aerial scan": random.random((3000, 3)) * (4000, 4000, 30),
    "four points": np.array([[0, 0, 0], [1.5, 0, 0], [0, 1.5, 0], [0, 0, 1.5]]),
    "four whole points": np.array([[0, 0, 0], [900, 0, 0], [0, 900, 0], [0, 0, 901]]),
}


@pytest.mark.parametrize("name", CLOUDS)
def test_quality_five_stays_within_half_the_spacing_and_a_hundredth_of_the_diagonal(name):
    points = CLOUDS[name]
    encoded = pcgc.encode_with_summary(points, quality=5)
    assert hausdorff(points, pcgc.decode(encoded.stream)) <= encoded.max_error <= default_bound(points, 0.5)


def test_quality_five_uses_most_of_its_bound():
    assert pcgc.encode_with_summary(sweep(), quality=5).max_error > 0.85 * default_bound(sweep(), 0.5)


def test_a_far_stray_survives_and_does_not_coarsen_the_rest():
    points = np.vstack([sweep(), [[1000, 0, 0]]])
    with_stray, without = (pcgc.encode_with_summary(cloud, quality=5) for cloud in (points, sweep()))
    assert with_stray.plan.grid.voxel_size == pytest.approx(without.plan.grid.voxel_size, rel=0.02)
    assert hausdorff(points, pcgc.decode(with_stray.stream)) <= default_bound(points, 0.5)


def test_a_far_stray_does_not_coarsen_a_cloud_of_few_points():
    points = np.random.default_rng(0).random((50, 3))
    clouds = np.vstack([points, [[1000, 0, 0]]]), points
    sizes = [pcgc.encode_with_summary(cloud, quality=5).plan.grid.step[0] for cloud in clouds]
    assert sizes[0] <= sizes[1]


def test_a_solid_block_does_not_make_a_sparse_cloud_dense():
    singles = np.random.default_rng(0).integers(0, 900, (1100, 3))
    points = np.vstack([np.indices((12, 12, 12)).reshape(3, -1).T, singles, singles + np.array([2, 0, 0])])
    assert hausdorff(points, pcgc.decode(pcgc.encode(points, quality=5))) <= default_bound(points, 0.5)


def test_a_large_voxel_size_takes_what_whole_numbers_cannot_in_any_order():
    points = np.array([[1e16, 0, 0], *np.identity(3).repeat(40, axis=0) * 500])
    assert pcgc.encode(points, voxel_size=100, **VOXELS) == pcgc.encode(points[::-1], voxel_size=100, **VOXELS)


def test_the_reported_error_survives_extreme_sizes():
    assert pcgc.encode_with_summary([[0, 0, 0], [3e-170, 4e-170, 0]], lossless=True, voxel_size=1).max_error >= 4.9e-170


@pytest.mark.parametrize("options", [{}, {"quality": 5}, VOXELS], ids=str)
def test_a_lone_point_of_floats_comes_back_exactly(options):
    assert pcgc.decode(pcgc.encode([[0.1, -2.7, 1e9 + np.pi]], **options)).tolist() == [[0.1, -2.7, 1e9 + np.pi]]


@pytest.mark.parametrize("points", [sweep(), np.rint(sweep() * 50)], ids=["floats", "whole numbers"])
def test_the_ladder_rises_on_a_sparse_cloud(points):
    streams = [pcgc.encode(points, quality=quality, **VOXELS) for quality in range(1, 10)]
    for coarse, fine in itertools.pairwise(streams):
        assert len(coarse) < len(fine)
        assert d1_mse(points, pcgc.decode(coarse)) > d1_mse(points, pcgc.decode(fine))


def test_the_model_is_chosen_from_the_data_and_recorded():
    assert pcgc.info(pcgc.encode(sweep(), quality=5, **VOXELS))["model"]["name"] == SPARSE
    assert pcgc.info(pcgc.encode(far_blobs(), lossless=True))["model"]["name"] == DENSE


def test_a_chosen_grid_is_anchored_at_multiples_with_halves_rounded_up():
    points = np.array([[0.25, -0.25, 0.74], [-0.75, 100.26, 0.75]])
    assert same_set(pcgc.decode(pcgc.encode(points, voxel_size=0.5, lossless=True)), [[0.5, 0, 0.5], [-0.5, 100.5, 1]])


def test_adjoining_files_share_a_chosen_grid():
    halves = [sweep()[sweep()[:, 0] < 0.013], sweep()[sweep()[:, 0] >= 0.013], sweep()]
    west, east, whole = (
        pcgc.decode(pcgc.encode(half, voxel_size=0.05, lossless=True, geometry_only=True)) for half in halves
    )
    assert same_set(whole, np.vstack([west, east]))
    assert same_set(whole, np.floor(sweep() / 0.05 + 0.5) * 0.05)


def test_bits_span_the_longest_side():
    encoded = pcgc.encode_with_summary(sweep(), bits=8, lossless=True)
    voxels = pcgc.decode(encoded.stream) / encoded.plan.grid.voxel_size
    assert np.ptp(voxels, axis=0).max() == pytest.approx(255)
    np.testing.assert_allclose(voxels, np.rint(voxels), atol=1e-9)


def test_map_coordinates_survive_at_a_millimetre():
    points = CLOUDS["map coordinates"][:500]
    decoded = pcgc.decode(pcgc.encode(points, voxel_size=0.001, lossless=True))
    np.testing.assert_allclose(distinct(decoded), distinct(points.round(3)), atol=1e-8, rtol=0)


@pytest.mark.parametrize("bound", [0.004, 0.3])
def test_max_error_holds_on_a_sparse_cloud(bound):
    assert 0.8 * bound < hausdorff(sweep(), pcgc.decode(pcgc.encode(sweep(), max_error=bound))) <= bound


@pytest.mark.parametrize(
    ("points", "options"),
    [
        (sweep(6, 200), {"geometry_only": True}),
        (sweep(6, 200), {"voxel_size": 0.02}),
        (np.rint(sweep(6, 200) * 20), {}),
        (random.integers(0, 60, (1000, 3)) * 4, {}),
    ],
    ids=["positions", "a chosen grid", "whole numbers", "a lattice"],
)
def test_bpp_lands_anywhere_between_the_lowest_quality_and_the_highest(points, options):
    least, most = (pcgc.encode_with_summary(points, quality=quality, **options).bpp for quality in (1, 9))
    for wanted in np.geomspace(least, most, 5):
        assert pcgc.encode_with_summary(points, bpp=wanted, **options).bpp == pytest.approx(wanted, rel=0.05)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"lossless": True, "quality": 5}, "conflict"),
        ({"bpp": 1, "max_error": 1}, "conflict"),
        ({"voxel_size": 1, "bits": 8}, "conflict"),
        ({"lossless": True, "scale": 0.5}, "conflict"),
        ({"any_order": True, "keep_order": True}, "conflict"),
        ({"voxel_size": 1, "max_error": 0.1}, "conflicts with the chosen grid"),
        ({"quality": 0}, "from 1 to 9"),
        ({"quality": 2.5}, "whole number"),
        ({"scale": 1.5}, "--scale"),
        ({"voxel_size": float("nan")}, "positive number"),
        ({"max_error": 0}, "positive number"),
        ({"max_error": 1e300}, "positive number"),
        ({"max_error": "1"}, "positive number"),
        ({"cube_size": 12}, "multiple of 8"),
        ({"tile_size": 0}, "--tile-size"),
        ({"coder": "zip"}, "--coder"),
        ({"threads": 0}, "--threads"),
        ({"device": "tpu"}, "--device"),
        ({"device": "cuda:99"}, "no CUDA device"),
    ],
    ids=str,
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(OptionError, match=cause):
        pcgc.encode(sweep(), **options)
