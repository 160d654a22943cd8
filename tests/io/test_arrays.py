"""Files that are bare arrays: LiDAR sweeps and .npy."""

import numpy as np
import pytest

from pcgc.io import read

POINTS = np.random.default_rng(0).integers(-100, 100, (40, 3))


def sweep(width):
    return np.column_stack([POINTS, np.ones((len(POINTS), width - 3))]).astype("<f4").tobytes()


@pytest.mark.parametrize(("name", "width"), [("000001.bin", 4), ("LIDAR_TOP.PCD.BIN", 5)])
def test_a_sweep_has_the_row_length_that_its_name_says(save, refusal, name, width):
    cloud = read(save(name, sweep(width)))
    assert np.array_equal(cloud.points, POINTS)
    assert "intensity" in cloud.extras
    assert "truncated" in refusal(save(name, sweep(width)[:-4]))


@pytest.mark.parametrize(("name", "width"), [("a.bin", 3), ("a.bin", 5), ("a.pcd.bin", 4)])
def test_a_sweep_of_another_row_length_is_refused(save, refusal, name, width):
    assert "nuScenes" in refusal(save(name, sweep(width)))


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
