import csv
import math
from pathlib import Path

import numpy as np
import pytest

from pcgc.errors import InputError, OptionError
from pcgc.io import read
from pcgc.metrics.distortion import Reference, compare

DATA = Path(__file__).parent / "data"  # expected.csv is what MPEG's pc_error 0.14.2 prints for these pairs
EXPECTED = list(csv.DictReader((DATA / "expected.csv").read_text().splitlines()))
ORIGINAL = read(DATA / "reference.ply")
HALVED = read(DATA / "halved.ply").points
PLANE = np.array([(x, y, 0.0) for x in range(12) for y in range(12)])


@pytest.mark.parametrize("row", EXPECTED, ids=lambda row: row["decoded"])
def test_results_agree_with_pc_error(row):
    result = compare(ORIGINAL.points, read(DATA / row["decoded"]).points, normals=ORIGINAL.normals)
    assert (result.peak, result.normals) == (float(row["peak"]), "given")
    for name in ("d1_mse", "d1_psnr", "d2_mse", "d2_psnr"):
        assert getattr(result, name) == pytest.approx(float(row[name]), rel=1e-6)
    assert result.hausdorff**2 == pytest.approx(float(row["hausdorff_squared"]))


def test_estimated_normals_come_close_to_the_true_ones():
    estimated, given = (compare(ORIGINAL.points, HALVED, normals=normals) for normals in (None, ORIGINAL.normals))
    assert estimated.normals == "estimated"
    assert estimated.d2_psnr == pytest.approx(given.d2_psnr, abs=0.2)


def test_order_duplicates_and_reuse_change_nothing():
    random = np.random.default_rng(0)
    a, b = (random.permutation(np.concatenate([points, points[:50]])) for points in (ORIGINAL.points, HALVED))
    reference = Reference(a)
    reference.compare(PLANE)
    assert reference.compare(b) == compare(ORIGINAL.points, HALVED)


def test_map_coordinates_keep_their_precision_and_their_ties():
    a, b = (points * 0.001 + (500000.123, 5400000.123, 300) for points in (ORIGINAL.points, HALVED))
    result = compare(a, b, peak=0.063, normals=ORIGINAL.normals)
    assert (result.d1_psnr, result.d2_psnr) == pytest.approx((38.9766046, 44.3997331), abs=1e-4)


def test_every_tied_neighbour_counts():
    cube = np.mgrid[-2:3, -2:3, -2:3].reshape(3, -1).T
    shell = cube[(cube**2).sum(axis=1) == 5]
    assert len(shell) == 24
    normals = np.random.default_rng(0).normal(size=shell.shape) * 0.2 + shell
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    expected = ((shell * normals).sum(axis=1) ** 2).mean()
    assert compare(shell, [[0, 0, 0]], normals=normals).d2_mse == pytest.approx(expected)


def test_d2_ignores_motion_within_the_surface():
    result = compare(PLANE, PLANE + np.array([0.3, 0, 0.4]))
    assert (result.d1_mse, result.d2_mse, result.hausdorff) == pytest.approx((0.25, 0.16, 0.5))


@pytest.mark.parametrize("points", [PLANE[:1], PLANE[:2], PLANE[:12], PLANE, np.ones((100, 3)) / 3], ids=len)
def test_degenerate_clouds_compare_and_identical_ones_are_infinite(points):
    same, moved = compare(points, points), compare(points, points + 0.25)
    assert (same.d1_psnr, same.d2_psnr, same.hausdorff) == (math.inf, math.inf, 0)
    assert 0 <= moved.d2_mse <= moved.d1_mse + 1e-12 < math.inf


@pytest.mark.parametrize(
    ("x", "peak"),
    [((0, 0), 1), ((600, 700), 1023), ((0, 1023), 1023), ((0, 1024), 2047), ((-40, 40), 127), ((1, 3.5), 2.5)],
)
def test_the_default_peak_is_the_bit_depth_or_the_longest_side(x, peak):
    assert compare([[x[0], 0, 0], [x[1], 0, 0]], PLANE).peak == peak


@pytest.mark.parametrize("value", [0, np.nan, np.inf])
def test_unusable_normals_are_estimated_instead(value):
    assert compare(PLANE, PLANE + 0.25, normals=np.full(PLANE.shape, value)) == compare(PLANE, PLANE + 0.25)


def test_the_length_of_normals_does_not_scale_the_error():
    assert compare(PLANE, PLANE + 0.25, normals=np.tile([0, 0, 127], (len(PLANE), 1))).d2_mse == 0.0625


@pytest.mark.parametrize(
    "cloud",
    [
        np.empty((0, 3)),
        np.zeros((4, 2)),
        [[0, 0, np.nan]],
        [[1e200, 0, 0]],
        "points",
        [[1j, 0, 0]],
        np.ma.masked_all((2, 3)),
    ],
)
def test_what_is_no_cloud_is_refused(cloud):
    with pytest.raises(InputError, match="first"):
        compare(cloud, PLANE)
    with pytest.raises(InputError, match="second"):
        compare(PLANE, cloud)


def test_a_cloud_brings_its_normals_unless_others_are_given():
    assert compare(ORIGINAL, read(DATA / "halved.ply")) == compare(ORIGINAL.points, HALVED, normals=ORIGINAL.normals)
    up = np.tile([0, 0, 1], (len(ORIGINAL.points), 1))
    assert compare(ORIGINAL, HALVED, normals=up) == compare(ORIGINAL.points, HALVED, normals=up)


def test_masked_rows_are_left_out_with_their_normals():
    a, b = (np.ma.masked_equal(np.vstack([[[-999, 0, 0]], points]), -999) for points in (ORIGINAL.points, HALVED))
    normals = np.vstack([[[0, 0, 0]], ORIGINAL.normals])
    assert compare(a, b, normals=normals) == compare(ORIGINAL, HALVED)


def test_a_whole_number_that_floats_would_change_is_refused():
    with pytest.raises(InputError, match="too large to keep exactly"):
        compare([[2**60 + 1, 0, 0]], [[2**60, 0, 0]])


def test_normals_of_another_cloud_are_refused():
    with pytest.raises(InputError, match="normals"):
        compare(PLANE, PLANE, normals=PLANE[1:])


@pytest.mark.parametrize("peak", [0, -1, math.nan, math.inf, "30", True, [30]])
def test_a_bad_peak_is_refused(peak):
    with pytest.raises(OptionError, match="peak"):
        compare(PLANE, PLANE, peak=peak)


def test_a_decoded_point_bears_the_error_of_the_points_that_were_lost_near_it():
    comparison, cloud = Reference([[0, 0, 0], [9, 0, 0], [12, 0, 0]]).inspect([[0, 1, 0], [9, 0, 0]])
    assert (cloud.errors.tolist(), comparison.hausdorff) == ([1, 3], 3)
