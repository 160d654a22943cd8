from dataclasses import replace

import numpy as np
import plyfile
import pytest

from pcgc.cloud import Cloud
from pcgc.io import read, write
from pcgc.io.text.counts import recounted
from pcgc.layout import Fit

ENCODINGS = [{"text": True}, {"byte_order": "<"}, {"byte_order": ">"}]
VERTICES = np.array([(at, 2, 3) for at in range(6)], [(axis, "f4") for axis in "xyz"])
ROWS = "".join(f"{at}.5 2 3\n" for at in range(6))


def rows_of(path, rows):
    cloud = read(path)
    return Cloud(cloud.records[rows], replace(cloud.layout, count=len(rows)).with_fit(Fit.OTHER_ROWS))


def saved_ply(path, *others, **options):
    elements = [plyfile.PlyElement.describe(rows, name) for name, rows in [("vertex", VERTICES), *others]]
    plyfile.PlyData(elements, **options).write(path)
    return path


def camera(columns, rows):
    types = [("view_px", "f4"), ("viewportx", "i4"), ("viewporty", "i4"), ("k1", "f4")]
    return "camera", np.array([(1.5, columns, rows, 0.25)], types)


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("text", [False, True])
@pytest.mark.parametrize("rows", [[0, 1, 4, 5], [5, 4, 3, 2, 1, 0]])
def test_other_rows_are_one_row_to_pcl(tmp_path, encoding, text, rows):
    path = saved_ply(tmp_path / "a.ply", camera(3, 2), obj_info=["num_cols 3", "num_rows 2", "is_mesh 0"], **encoding)
    assert write(tmp_path / "b.ply", rows_of(path, rows), ascii=text) == ()
    ply = plyfile.PlyData.read(tmp_path / "b.ply")
    assert ply["camera"].data.tolist() == [(1.5, len(rows), 1, 0.25)]
    assert ply.obj_info == [f"num_cols {len(rows)}", "num_rows 1", "is_mesh 0"]


def test_the_same_rows_keep_their_shape(tmp_path):
    path = saved_ply(tmp_path / "a.ply", camera(3, 2), obj_info=["num_cols 3", "num_rows 2"])
    write(tmp_path / "b.ply", read(path), ascii=True)
    ply = plyfile.PlyData.read(tmp_path / "b.ply")
    assert (ply["camera"].data.tolist(), ply.obj_info) == ([(1.5, 3, 2, 0.25)], ["num_cols 3", "num_rows 2"])


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_photographs_viewport_is_no_count(tmp_path, encoding):
    write(tmp_path / "b.ply", rows_of(saved_ply(tmp_path / "a.ply", camera(640, 480), **encoding), [0, 1]))
    assert plyfile.PlyData.read(tmp_path / "b.ply")["camera"].data.tolist() == [(1.5, 640, 480, 0.25)]


@pytest.mark.parametrize(
    ("name", "head", "wanted"),
    [
        ("a.xyz", "# Number of points: 6\n# Station 6\n", "# Number of points: 2\n# Station 6\n"),
        ("a.xyz", "# tied to 4 points\n", "# tied to 4 points\n"),
        ("a.pts", "6\n", "2\n"),
        ("a.pcd", "# 6 points\nCOLUMNS x y z\nPOINTS 6\nDATA ascii\n", "\n# 2 points\n"),
        (
            "a.ply",
            "ply\nformat ascii 1.0\ncomment vertex_count=6\nelement vertex 6\n"
            "property float x\nproperty float y\nproperty float z\nend_header\n",
            "\ncomment vertex_count=2\n",
        ),
    ],
)
def test_a_stated_count_follows_the_rows(tmp_path, save, name, head, wanted):
    write(tmp_path / f"new_{name}", rows_of(save(name, head + ROWS), [0, 1]), ascii=True)
    assert wanted in (tmp_path / f"new_{name}").read_text()
    assert len(read(tmp_path / f"new_{name}").points) == 2


def test_colmaps_heading_says_nothing_of_tracks_that_are_gone(tmp_path, save):
    head = "# POINT3D_ID, X, Y, Z, R, G, B, ERROR, TRACK[]\n# Number of points: 2, mean track length: 1.5\n"
    path = save("a.txt", head + "1 0.5 2 3 9 9 9 0.1 4 5\n2 1.5 2 3 9 9 9 0.1 4 5 6 7\n")
    assert write(tmp_path / "b.txt", rows_of(path, [1])) == ("tracks",)
    assert (tmp_path / "b.txt").read_text().splitlines()[1] == "# Number of points: 1"


@pytest.mark.parametrize("comment", ["point 2000", "12000 points", "points: 2000.5", "points 2000-2100", "in 2000"])
def test_other_numbers_in_a_comment_are_left(comment):
    assert recounted(f"{comment}; 2,000 points", 2000, 7) == f"{comment}; 7 points"


@pytest.mark.parametrize(("angle_unit", "heading"), [(1, "longitude,latitude,height"), (np.degrees(1), "x,y,z")])
def test_only_degrees_are_headed_longitude_and_latitude(tmp_path, angle_unit, heading):
    cloud = Cloud.of_points(np.array([[0.15, 0.82, 400]]), geographic=True)
    write(tmp_path / "a.csv", Cloud(cloud.records, replace(cloud.layout, angle_unit=angle_unit)))
    assert (tmp_path / "a.csv").read_text() == f"{heading}\n0.15,0.82,400\n"
