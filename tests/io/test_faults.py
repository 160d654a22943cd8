"""The files in `data` are made up, after kinds of file in public bug reports."""

from pathlib import Path

import numpy as np
import pytest

from pcgc.io import read

DATA = Path(__file__).parent / "data"
ROOM, SITE = [[0, 0, 0], [6, 5, 2.6]], [[500000, 5400000, 200], [500060, 5400060, 208]]


@pytest.mark.parametrize(
    ("name", "columns", "box"),
    [
        ("room_xyzrgb.bin", "x,y,z,red,green,blue", ROOM),
        ("room_xyz_only.bin", "x,y,z", ROOM),
        ("point_numbers.csv", "id,x,y,z", SITE),
        ("suffixed_heading.txt", None, SITE),
        ("time_first.csv", None, SITE),
        ("pointwise.laz", None, SITE),
        ("item_v4.laz", None, SITE),
        ("viewpoint.pcd", None, ROOM),
        ("count_zero_padding.pcd", None, [[-39.1, -39.3, -1.8], [39.5, 39.3, 1]]),
        ("points3D.txt", None, ROOM),
        ("cloud.npz", None, ROOM),
        ("cloud.xyzrgb", None, ROOM),
        ("scan.ptx", None, np.add(ROOM, (5, 6, 7))),
    ],
)
def test_each_file_gives_its_600_points(name, columns, box):
    cloud = read(DATA / name, columns=columns)
    assert len(cloud.points) == 600 and not cloud.layout.geographic
    assert np.abs(np.subtract([cloud.points.min(axis=0), cloud.points.max(axis=0)], box)).max() < 0.25


@pytest.mark.parametrize(
    "name", ["room_xyzrgb.bin", "room_xyz_only.bin", "point_numbers.csv", "imu_log.csv", "depth.npy"]
)
def test_a_layout_that_the_file_does_not_show_is_not_guessed(refusal, name):
    cause = refusal(DATA / name)
    assert "--columns" in cause and "transpose" not in cause


def test_a_depth_image_is_no_cloud_when_transposed_either(tmp_path, refusal):
    np.save(tmp_path / "a.npy", np.load(DATA / "depth.npy").T)
    assert "48 columns" in refusal(tmp_path / "a.npy")


@pytest.mark.parametrize("name", ["lonlat.las", "lonlat_z_mm.las", "lonlat.csv"])
def test_degrees_are_known_as_such(name):
    cloud = read(DATA / name)
    assert len(cloud.points) == 2000 and cloud.layout.geographic


def test_rows_with_no_data_are_kept_but_are_no_points():
    cloud = read(DATA / "nodata.xyz")
    assert (len(cloud.points), cloud.skipped) == (860, 40)
