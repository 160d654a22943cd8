import struct
import zlib

import lzf
import numpy as np
import pytest
from pypcd4 import Encoding, PointCloud

from pcgc.io import read, write
from pcgc.io.pcd import lzf_matches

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


@pytest.mark.parametrize("end", ["\n", "\r", "\r\n"])
def test_the_oldest_keyword_and_any_line_ends_are_read(save, end):
    head = "# .PCD v.5\nCOLUMNS x y z\nPOINTS 2\nDATA {}\n".replace("\n", end)
    rows = np.float32([[1, 2, 3], [4, 5, 6]])
    for content in (head.format("ascii") + ROWS.replace("\n", end), head.format("binary").encode() + rows.tobytes()):
        assert np.array_equal(read(save("a.pcd", content)).points, rows)


@pytest.mark.parametrize("size", [1, 2, 3, 19, 20, 21, 33, 300, 20_000])
@pytest.mark.parametrize("levels", [1, 3, 256])
def test_liblzf_expands_what_is_compressed_as_either_writer_does(size, levels):
    content = np.random.default_rng(size).integers(0, levels, size, np.uint8).tobytes()
    assert lzf.decompress(lzf_matches.compress(content, lzf_matches.PCL), size) == content
    assert lzf.decompress(lzf_matches.compress(content, lzf_matches.LIBLZF), size) == content


def test_a_file_that_pcl_compressed_comes_back_with_its_own_matches_and_padding(tmp_path, save):
    rows = np.random.default_rng(0).integers(0, 50, 6000).astype("<f4").tobytes()
    block = lzf_matches.compress(rows, lzf_matches.PCL)
    assert zlib.crc32(block) == 0xFAC175A5 and block != lzf.compress(rows) == lzf_matches.compress(
        rows, lzf_matches.LIBLZF
    )
    head = HEADER.replace("ascii", "binary_compressed").replace(" 2\n", " 2000\n")
    content = head.encode() + struct.pack("<II", len(block), len(rows)) + block + bytes(99)
    write(tmp_path / "b.pcd", read(save("a.pcd", content)))
    assert (tmp_path / "b.pcd").read_bytes() == content


@pytest.mark.parametrize(("width", "height"), [(0, 0), (0, 1), (2, 0)])
def test_points_alone_may_give_the_count(tmp_path, save, width, height):
    head = HEADER.replace("WIDTH 2\nHEIGHT 1", f"WIDTH {width}\nHEIGHT {height}").replace("ascii", "binary")
    content = head.encode() + struct.pack("<6f", 1, 2, 3, 4, 5, 6)
    cloud = read(save("a.pcd", content))
    assert (cloud.points.tolist(), cloud.layout.width) == ([[1, 2, 3], [4, 5, 6]], 0)
    write(tmp_path / "b.pcd", cloud)
    assert (tmp_path / "b.pcd").read_bytes() == content
    write(tmp_path / "c.pcd", cloud, ascii=True)
    assert "WIDTH 2\nHEIGHT 1\n" in (tmp_path / "c.pcd").read_text()


@pytest.mark.parametrize("body", [b"ascii\n1 2 3 1\n", b"binary\n" + struct.pack("<3fB", 1, 2, 3, 1)])
def test_a_bool_is_a_byte(tmp_path, save, body):
    content = b"FIELDS x y z valid\nSIZE 4 4 4 1\nTYPE F F F B\nPOINTS 1\nDATA " + body
    cloud = read(save("a.pcd", content))
    assert (cloud.records.tolist(), cloud.records["valid"].dtype) == ([(1, 2, 3, 1)], np.uint8)
    write(tmp_path / "b.pcd", cloud)
    assert (tmp_path / "b.pcd").read_bytes() == content
