import struct

import numpy as np
import pytest
from pypcd4 import Encoding, PointCloud

from pcgc.io import read

HEADER = "FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\nWIDTH 2\nHEIGHT 1\nPOINTS 2\nDATA ascii\n"
ROWS = "1 2 3\n4 5 6\n"


def organised(path, encoding):
    rows = np.tile([[0, 1.5, 2, 3, 0, 0, 1], [0, np.nan, np.nan, np.nan, 0, 0, 0]], (20, 1))
    cloud = PointCloud.from_points(rows, ("rgb", "x", "y", "z", "normal_x", "normal_y", "normal_z"), [np.float32] * 7)
    cloud.metadata.width, cloud.metadata.height = 8, 5
    cloud.save(path, encoding)
    assert f"DATA {encoding.value}\n".encode() in path.read_bytes()
    return path


@pytest.mark.parametrize("encoding", [Encoding.ASCII, Encoding.BINARY, Encoding.BINARY_COMPRESSED])
def test_an_organised_frame_gives_its_finite_points(tmp_path, encoding):
    cloud = read(organised(tmp_path / "a.pcd", encoding))
    assert (cloud.points.tolist(), cloud.normals.tolist()) == ([[1.5, 2, 3]] * 20, [[0, 0, 1]] * 20)
    assert (cloud.skipped, cloud.extras) == (20, ("colours", "normals"))


@pytest.mark.parametrize("encoding", [Encoding.BINARY, Encoding.BINARY_COMPRESSED])
def test_a_cut_file_is_refused(tmp_path, save, refusal, encoding):
    whole = organised(tmp_path / "a.pcd", encoding).read_bytes()
    for length in [*range(0, len(whole), 7), len(whole) - 1]:
        refusal(save("cut.pcd", whole[:length]))


def test_old_headers_may_leave_lines_out(save):
    text = "VERSION .5\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nPOINTS 2\nDATA ascii\n1  2\t3\n4 5 6"
    assert read(save("a.pcd", text)).points.tolist() == [[1, 2, 3], [4, 5, 6]]


def test_padding_and_array_fields_are_stepped_over(save):
    header = "FIELDS bins x _ y z _\nSIZE 4 8 1 4 2 1\nTYPE F F U F I U\nCOUNT 2 1 3 1 1 1\nWIDTH 1\nDATA binary\n"
    cloud = read(save("a.pcd", header.encode() + struct.pack("<2fd3xfhx", 9, 9, 1, 2, -3) + bytes(100)))
    assert (cloud.points.tolist(), cloud.extras) == ([[1, 2, -3]], ("bins",))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("4 5 6\n", "", "truncated"),
        ("4 5 6\n", "4 5 6\n7 8 9\n", "too low"),
        ("WIDTH 2", "WIDTH 3", "WIDTH × HEIGHT"),
        ("POINTS 2", f"POINTS {2**40}", "limit"),
        ("SIZE 4 4 4", "SIZE 4 4", "differ in length"),
        ("SIZE 4 4 4", "SIZE 4 4 3", "SIZE 4 4 3"),
        ("COUNT 1 1 1", f"COUNT 1 1 {2**40}", "values for each point"),
        ("TYPE F F F\n", "", "no TYPE"),
        ("ascii", "zipped", "zipped"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(save, refusal, old, new, cause):
    assert cause in refusal(save("a.pcd", (HEADER + ROWS).replace(old, new)))
