import numpy as np
import pytest

from pcgc.metrics.distortion import compare
from pcgc.metrics.holes import DEPTH

SIDE = 40
SHEET = np.indices((SIDE, SIDE, 1)).reshape(3, -1).T
THICK = np.vstack([SHEET, SHEET - [0, 0, 1]])
IS_KEPT = (abs(THICK[:, :2] - 20) > 2).any(axis=1)  # but for 5 × 5 pixels


def test_a_cloud_has_no_holes_against_itself():
    holes = compare(THICK, THICK).holes
    assert holes.share == 0 and holes.views == dict.fromkeys(["+x", "-x", "+y", "-y", "+z", "-z"], 0)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (0.003, 5e5)])
def test_a_hole_in_the_front_shows_the_back_and_counts_from_that_side_alone(scale, offset):
    back = THICK - [0, 0, DEPTH + 4]
    original, decoded = (np.vstack([front, back]) * scale + offset for front in (THICK, THICK[IS_KEPT]))
    holes = compare(original, decoded).holes
    assert {view: share for view, share in holes.views.items() if share} == {"+z": 25 / SIDE**2}
    assert holes.share == 25 / (2 * SIDE**2 + 4 * 4 * SIDE)


def test_a_hole_right_through_counts_from_both_sides():
    views = compare(THICK, THICK[IS_KEPT]).holes.views
    assert views["+z"] == views["-z"] == 25 / SIDE**2


@pytest.mark.parametrize(("shift", "share"), [(DEPTH, 0), (DEPTH + 1, 1)])
def test_a_surface_that_has_only_moved_is_closed(shift, share):
    views = compare(THICK, THICK - [0, 0, shift]).holes.views
    assert (views["+z"], views["-z"]) == (share, 0)


def test_voxelising_a_surface_off_the_lattice_opens_only_its_outline():
    original = THICK + np.random.default_rng(0).uniform(-0.1, 0.1, THICK.shape)
    assert compare(original, np.rint(original * 1.1) / 1.1).holes.views["+z"] < 0.03


@pytest.mark.parametrize("points", [np.random.default_rng(0).random((500, 3)), [[1, 2, 3]]])
def test_a_sparse_cloud_has_no_figure(points):
    assert compare(points, points).holes is None


def test_a_far_stray_changes_little():
    assert compare(np.vstack([THICK, [1e15, 0, 0]]), THICK).holes.views["+z"] == 1 / (SIDE**2 + 1)
