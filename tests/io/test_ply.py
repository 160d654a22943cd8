import struct

import numpy as np
import plyfile
import pytest

from pcgc.io import read, write

POINTS = [[1, 2, 3], [4, 5, 6], [1, 2, 3], [100, 0, 7]]
XYZ = "property float x\nproperty float y\nproperty float z\n"
FACE = "property list uchar int vertex_indices\n"
ENCODINGS = [{"text": True}, {"byte_order": "<"}, {"byte_order": ">"}]


def text_ply(rows, count=None, properties=XYZ):
    count = rows.count("\n") if count is None else count
    return f"ply\nformat ascii 1.0\nelement vertex {count}\n{properties}end_header\n{rows}"


def binary_ply(elements, data):
    return f"ply\nformat binary_little_endian 1.0\n{elements}end_header\n".encode() + data


def vertices(kind="f4"):
    records = np.zeros(len(POINTS), [("z", kind), ("red", "u1"), ("x", kind), ("quality", "f8"), ("y", kind)])
    records["x"], records["y"], records["z"] = np.transpose(POINTS)
    return plyfile.PlyElement.describe(records, "vertex")


def faces(sizes):
    records = np.empty(len(sizes), [("vertex_indices", "O"), ("flag", "u1")])
    for row, size in enumerate(sizes):
        records[row] = (np.arange(size), 1)
    return plyfile.PlyElement.describe(records, "face")


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("kind", ["i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"])
def test_any_type_order_and_encoding_gives_the_same_cloud(tmp_path, kind, encoding):
    plyfile.PlyData([vertices(kind)], **encoding).write(tmp_path / "a.ply")
    cloud = read(tmp_path / "a.ply")
    assert cloud.points.tolist() == POINTS
    assert cloud.points.dtype == np.float64 and cloud.points.flags.c_contiguous and cloud.points.flags.owndata
    assert (cloud.extras, cloud.normals, cloud.las) == (("red", "quality"), None, None)


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("sizes", [(3, 3, 3), (3, 4, 5), (5, 3, 3), (4, 3, 5)])
@pytest.mark.parametrize("order", [1, -1])
def test_faces_of_any_sizes_may_come_before_or_after(tmp_path, encoding, sizes, order):
    plyfile.PlyData([vertices(), faces(sizes)][::order], **encoding).write(tmp_path / "a.ply")
    cloud = read(tmp_path / "a.ply")
    assert cloud.points.tolist() == POINTS
    assert "faces" in cloud.extras


@pytest.mark.filterwarnings("ignore:loadtxt")  # plyfile's, of an empty list
@pytest.mark.parametrize("lengths", [(2, 2), (0, 3)])
def test_vertices_may_hold_lists(tmp_path, save, lengths):
    properties = "property float x\nproperty list uchar int views\nproperty float y\nproperty float z\n"
    text = "".join(f"1 {n} {'9 ' * n}2 3\n" for n in lengths)
    data = b"".join(struct.pack(f"<fB{n}iff", 1, n, *[9] * n, 2, 3) for n in lengths)
    for content in (text_ply(text, properties=properties), binary_ply("element vertex 2\n" + properties, data)):
        cloud = read(save("a.ply", content))
        assert cloud.points.tolist() == [[1, 2, 3]] * 2
        assert write(tmp_path / "b.ply", cloud, ascii=True, force=True) == ()
        assert tuple(map(len, plyfile.PlyData.read(tmp_path / "b.ply")["vertex"]["views"])) == lengths


def test_a_bom_crlf_and_utf8_comments_change_nothing(save):
    text = text_ply("1 2 3\n\n4 5 6", count=2).replace("element", "comment Größe 点群\n\nelement")
    assert read(save("A.PLY", "\ufeff" + text.replace("\n", "\r\n"))).points.tolist() == POINTS[:2]


def test_rows_that_are_not_finite_are_skipped_with_their_normals(save):
    properties = XYZ + XYZ.replace("float ", "float n")
    cloud = read(
        save("a.ply", text_ply("nan 0 0 1 0 0\n1 2 3 0 1 0\n0 -inf 0 0 0 1\n0 0 1.#QNAN 0 0 1\n", 4, properties))
    )
    assert (cloud.points.tolist(), cloud.normals.tolist(), cloud.skipped) == ([[1, 2, 3]], [[0, 1, 0]], 3)


@pytest.mark.parametrize("number", ["%g", "%.6f", "%.9g", "%.12g", "%r"])
def test_printed_floats_read_as_they_would_from_binary(save, number):
    values = np.random.default_rng(0).normal(0, 50, (300, 3)).astype(np.float32).tolist()
    rows = [[number % value for value in row] for row in values]
    cloud = read(save("a.ply", text_ply("".join(" ".join(row) + "\n" for row in rows))))
    assert np.array_equal(cloud.points, np.array(rows, dtype=np.float64).astype(np.float32))


def test_map_coordinates_declared_as_float_keep_their_digits(save):
    assert read(save("a.ply", text_ply("500000.123 5400000.123 0.1\n"))).points.tolist() == [
        [500000.123, 5400000.123, 0.1]
    ]


def test_wide_integers_are_read_only_if_float64_holds_them(save, refusal):
    properties = XYZ.replace("float", "int64")

    def both(value):
        yield save("a.ply", binary_ply("element vertex 1\n" + properties, struct.pack("<3q", value, 0, -1)))
        yield save("a.ply", text_ply(f"{value} 0 -1\n", properties=properties))

    assert all(read(path).points.tolist() == [[2**60, 0, -1]] for path in both(2**60))
    assert all(str(2**53 + 1) in refusal(path) for path in both(2**53 + 1))


@pytest.mark.parametrize("sizes", [(3, 3), (3, 4)])
def test_a_binary_mesh_cut_anywhere_is_refused(tmp_path, save, refusal, sizes):
    plyfile.PlyData([vertices(), faces(sizes)]).write(tmp_path / "whole.ply")
    whole = (tmp_path / "whole.ply").read_bytes()
    for length in range(len(whole)):
        refusal(save("cut.ply", whole[:length]))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (text_ply("1 2 3\n", count=2), "truncated"),
        (text_ply("1 2 3\n4 5\n"), "line 9"),
        (text_ply("1 2 3\n4 five 6\n"), "line 9: 'five'"),
        (text_ply("1 2 3\n4 5 6\n", count=1), "too low"),
        (text_ply("1 2 3\n3 0 0 0\n", 1, XYZ + "element face 2\n" + FACE), "truncated"),
        (text_ply("", count=-1), "vertex -1"),
        (text_ply("", count=2**40), "limit"),
        (text_ply("1 2\n", properties="property float x\nproperty float y\n"), "named z"),
        (text_ply("", properties="property quad x\n"), "quad"),
        (binary_ply(f"element vertex {2**28}\n{XYZ}", bytes(12)), "truncated"),
        (binary_ply(f"element vertex 1\n{XYZ}element face {2**60}\n{FACE}", bytes(13)), "truncated"),
        (binary_ply(f"element vertex 1\n{XYZ}", struct.pack("<3d", 1, 2, 3)), "more than its header"),
        (binary_ply(f"element face 0\n{FACE}", b""), "no 'vertex'"),
        ("solid cube\n", "not a PLY"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(save, refusal, content, cause):
    assert cause in refusal(save("a.ply", content))


@pytest.mark.parametrize("end", ["\r", "\r\n"])
def test_lines_may_end_in_cr_even_before_a_first_byte_of_lf(tmp_path, save, end):
    data = b"\n\0\x80\x3f" + struct.pack("<2f", 2, 3)
    binary = binary_ply("element vertex 1\n" + XYZ, b"").replace(b"\n", end.encode()) + data
    cloud = read(save("a.ply", binary))
    assert cloud.records.tobytes() == data
    write(tmp_path / "b.ply", cloud)
    assert (tmp_path / "b.ply").read_bytes() == binary
    assert read(save("a.ply", text_ply("1 2 3\n4 5 6\n").replace("\n", end))).points.tolist() == POINTS[:2]


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("text", [False, True])
def test_a_mesh_is_written_back_with_its_faces_and_comments(tmp_path, encoding, order, text):
    plyfile.PlyData([vertices(), faces((3, 4))][::order], comments=["by hand"], **encoding).write(tmp_path / "a.ply")
    assert write(tmp_path / "b.ply", read(tmp_path / "a.ply"), ascii=text) == ()
    ply = plyfile.PlyData.read(tmp_path / "b.ply")
    assert (ply.text, ply.comments) == (text or "text" in encoding, ["by hand"])
    assert ply["vertex"].data.tolist() == vertices().data.tolist()
    assert [row.tolist() for row in ply["face"]["vertex_indices"]] == [[0, 1, 2], [0, 1, 2, 3]]


@pytest.mark.parametrize(("type", "code", "value"), [("bool", "B", 1), ("float16", "e", 0.5), ("half", "e", 0.5)])
def test_numpys_other_types_are_read(tmp_path, save, type, code, value):
    properties = f"{XYZ}property {type} kept\n"
    binary = binary_ply("element vertex 1\n" + properties, struct.pack(f"<3f{code}", 1, 2, 3, value))
    for content in (text_ply(f"1 2 3 {value}\n", properties=properties).encode(), binary):
        cloud = read(save("a.ply", content))
        write(tmp_path / "b.ply", cloud, force=True)
        assert (cloud.records.tolist(), (tmp_path / "b.ply").read_bytes()) == ([(1, 2, 3, value)], content)
    write(tmp_path / "c.ply", cloud, ascii=True)
    assert plyfile.PlyData.read(tmp_path / "c.ply")["vertex"].data.tolist() == [(1, 2, 3, value)]
