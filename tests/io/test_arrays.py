"""Arrays, in memory and as .npy and .npz."""

import numpy as np
import pytest

from pcgc.errors import InputError
from pcgc.io import read
from pcgc.io.arrays import cloud_from_array

POINTS = np.random.default_rng(0).integers(-100, 100, (40, 3))


@pytest.mark.parametrize(
    "array",
    [
        POINTS,
        POINTS.astype(">f4"),
        POINTS.astype(np.float16),
        np.asfortranarray(POINTS),
        np.column_stack([POINTS, POINTS]),
        POINTS.reshape(5, 8, 3),
        np.rec.fromarrays(POINTS.T[::-1], names="Z,Y,X"),
    ],
)
def test_npy_takes_any_numeric_layout(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    assert np.array_equal(read(tmp_path / "a.npy").points, POINTS)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (POINTS.astype(object), "pickled"),
        (POINTS.T, "transpose"),
        (POINTS[:, :2], "(40, 2)"),
        (POINTS.ravel(), "(120,)"),
        (POINTS.astype(complex), "complex"),
        (np.array([[2**64 - 1, 0, 0]], dtype=np.uint64), "exactly"),
        (np.array([[0, 0, -(2**53) - 1]]), "exactly"),
    ],
)
def test_an_array_that_is_no_cloud_is_refused(tmp_path, refusal, array, cause):
    np.save(tmp_path / "a.npy", array)
    assert cause in refusal(tmp_path / "a.npy")


def test_a_cut_npy_is_refused(tmp_path, save, refusal):
    np.save(tmp_path / "a.npy", POINTS[:2])
    whole = (tmp_path / "a.npy").read_bytes()
    for length in range(len(whole)):
        refusal(save("cut.npy", whole[:length]))


@pytest.mark.parametrize("order", "CF")
def test_a_first_column_of_times_needs_columns(tmp_path, refusal, order):
    np.save(tmp_path / "a.npy", np.array(np.column_stack([np.arange(40) / 7, POINTS]), order=order))
    assert "--columns" in refusal(tmp_path / "a.npy")
    assert np.array_equal(read(tmp_path / "a.npy", columns="t,x,y,z").points, POINTS)


def test_an_archive_gives_its_points_with_the_arrays_that_have_a_row_for_each(tmp_path, refusal):
    np.savez(tmp_path / "a.npz", pose=np.eye(4), points=POINTS, colors=POINTS + 100, label=np.arange(40))
    cloud = read(tmp_path / "a.npz")
    assert np.array_equal(cloud.points, POINTS) and cloud.extras == ("colours", "label", "pose")
    np.savez(tmp_path / "a.npz", POINTS, POINTS)
    assert "name that one 'points'" in refusal(tmp_path / "a.npz")


@pytest.mark.parametrize("form", ["integers", "floats", "rows", "records"])
def test_a_row_with_a_masked_coordinate_is_no_point(form):
    masked = np.ma.masked_array(POINTS * 1.0 if form != "integers" else POINTS, np.arange(120).reshape(40, 3) == 4)
    given = {"rows": list(masked), "records": masked.view([(axis, masked.dtype) for axis in "xyz"]).ravel()}
    assert np.array_equal(cloud_from_array(given.get(form, masked)).points, np.delete(POINTS, 1, axis=0))


@pytest.mark.parametrize(
    "points",
    [
        [[2**60 + 1, 0, 0]],
        [[2**60 + 1, 0.5, 0]],
        [[2**70 + 1, 0, 0]],
        np.array([[2**60 + 1, 0, 0]], np.uint64),
        np.array([(2**60 + 1, 0, 0)], [("x", "i8"), ("y", "f4"), ("z", "f4")]),
        np.ma.masked_equal([[2**60 + 1, 0, 0], [7, 0, 0]], 7),
    ],
)
def test_a_whole_number_that_float64_would_change_is_refused(points):
    with pytest.raises(InputError, match="exactly"):
        cloud_from_array(points)
