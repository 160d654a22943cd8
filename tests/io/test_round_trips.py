"""Files through `pcgc encode` and `pcgc decode`."""

import gzip
import struct
from pathlib import Path

import laspy
import numpy as np
import plyfile
import pytest
from click.testing import CliRunner
from pcgc.cli.decode import decode
from pcgc.cli.encode import encode
from pypcd4 import Encoding, PointCloud
from support import records_of, scan, write_las

from pcgc.io import read

DATA = Path(__file__).parent / "data"
RANDOM = np.random.default_rng(0)
SCAN = scan(steps=40)
ODD_FLOATS = np.uint32([0x7FA00001, 0xFFC12345, 0x80000000, 0x7F800000, 1]).view("<f4")  # NaNs, -0, infinity, the least
FLOATS = np.concatenate([ODD_FLOATS, RANDOM.normal(size=295).astype("<f4")]).reshape(100, 3)


def run(command, *arguments):
    result = CliRunner().invoke(command, [*map(str, arguments), "--quiet", "--threads", "1"], catch_exceptions=False)
    assert result.exit_code == 0


@pytest.fixture
def round_trip(tmp_path):
    def round_trip(source, *options, name=None):
        target = tmp_path / (name or f"decoded-{source.name}")
        run(encode, source, tmp_path / "a.pcgc", "--force", *options)
        run(decode, tmp_path / "a.pcgc", target, "--force")
        return target

    return round_trip


def is_restored(round_trip, source, *options):
    return round_trip(source, "--lossless", *options).read_bytes() == source.read_bytes()


@pytest.mark.parametrize(
    "array",
    [
        FLOATS,
        FLOATS[2:].astype(">f8"),
        np.asfortranarray(RANDOM.normal(size=(50, 5))),
        np.asfortranarray(FLOATS.reshape(10, 10, 3)),
        RANDOM.integers(-9, 9, (50, 3), np.int8),
        SCAN.astype(np.dtype([*SCAN.dtype.descr[:4], ("row", "u2")], align=True)),
        records_of(FLOATS[:2], code=np.array(["Böschung", ""]), time=np.array([1, 2**60 + 1], "M8[ns]")),
    ],
)
def test_npy_comes_back_byte_for_byte(tmp_path, round_trip, array):
    np.save(tmp_path / "a.npy", array)
    assert is_restored(round_trip, tmp_path / "a.npy")


def test_sweeps_come_back_byte_for_byte(save, round_trip):
    rows = np.column_stack([SCAN[name] for name in SCAN.dtype.names]).astype("<f4")
    assert is_restored(round_trip, save("a.bin", rows[:, :4].tobytes()))
    assert is_restored(round_trip, save("a.pcd.bin", rows.tobytes()))
    assert is_restored(round_trip, DATA / "room_xyzrgb.bin", "--columns", "x,y,z,red,green,blue")
    assert is_restored(round_trip, DATA / "room_xyz_only.bin", "--columns", "x,y,z")


@pytest.mark.parametrize("byte_order", "<>")
def test_a_binary_mesh_comes_back_byte_for_byte(tmp_path, round_trip, byte_order):
    faces = np.array([([0, 1, 2],), ([2, 3, 99],)], [("vertex_indices", "i4", 3)])
    elements = map(
        plyfile.PlyElement.describe, (records_of(FLOATS, quality=FLOATS[::-1, 0]), faces), ("vertex", "face")
    )
    plyfile.PlyData(list(elements), byte_order=byte_order, comments=["by hand"]).write(tmp_path / "a.ply")
    assert is_restored(round_trip, tmp_path / "a.ply")


def test_lists_among_the_vertices_come_back_byte_for_byte(save, round_trip):
    head = "ply\rformat binary_little_endian 1.0\relement vertex 2\rproperty list uchar int views\r"
    head += "".join(f"property float {axis}\r" for axis in "xyz") + "end_header\r"
    assert is_restored(
        round_trip, save("a.ply", head.encode() + struct.pack("<B3fB2i3f", 0, 1, 2, 3, 2, 8, 9, 4, 5, 6))
    )


@pytest.mark.parametrize("encoding", [Encoding.BINARY, Encoding.BINARY_COMPRESSED])
def test_an_organised_pcd_comes_back_byte_for_byte(tmp_path, round_trip, encoding):
    cloud = PointCloud.from_xyz_points(np.tile(FLOATS, (4, 1)))
    cloud.metadata.width, cloud.metadata.height = 20, 20
    cloud.save(tmp_path / "a.pcd", encoding)
    assert is_restored(round_trip, tmp_path / "a.pcd")


@pytest.mark.parametrize("name", ["viewpoint.pcd", "count_zero_padding.pcd", "lonlat.las", "lonlat_z_mm.las"])
def test_binary_files_with_faults_come_back_byte_for_byte(round_trip, name):
    assert is_restored(round_trip, DATA / name)


def test_a_viewpoint_outlives_lossy_coding(round_trip):
    decoded = PointCloud.from_path(round_trip(DATA / "viewpoint.pcd", "--max-error", "0.05"))
    assert (decoded.points, decoded.metadata.viewpoint) == (600, (10, -1, 2, 0.7071068, 0.7071068, 0, 0))


@pytest.mark.parametrize(
    "name", ["lonlat.csv", "suffixed_heading.txt", "time_first.csv", "points3D.txt", "nodata.xyz", "cloud.xyzrgb"]
)
def test_text_gets_the_same_values_and_lines_above_them(round_trip, name):
    old, new = read(DATA / name), read(round_trip(DATA / name))
    assert new.layout == old.layout and np.array_equal(new.records, old.records)


def test_a_gzipped_mesh_in_text_keeps_its_faces(save, round_trip):
    text = "ply\nformat ascii 1.0\nelement vertex 3\n" + "".join(f"property float {axis}\n" for axis in "xyz")
    text += "element face 1\nproperty list uchar int vertex_indices\nend_header\n0.1 0 0\n0 1 0\n0 0 1\n3 0 1 2\n"
    assert round_trip(save("a.ply.gz", gzip.compress(text.encode())), name="b.ply").read_text() == text


@pytest.mark.parametrize("name", ["pointwise.laz", "item_v4.laz"])
def test_laz_that_lazrs_cannot_write_comes_back_and_converts(round_trip, name):
    old = laspy.read(DATA / name, laz_backend=laspy.LazBackend.Laszip)
    assert round_trip(DATA / name).read_bytes() == (DATA / name).read_bytes()
    assert laspy.read(round_trip(DATA / name, name="decoded.las")).points.array.tobytes() == old.points.array.tobytes()


@pytest.mark.parametrize("options", [(), ("--max-error", "0.05"), ("-q", "5"), ("--geometry-only", "--bits", "12")])
def test_a_las_file_that_spans_all_of_int32_is_written_back(tmp_path, round_trip, options):
    steps = np.vstack([[[-(2**31)] * 3, [2**31 - 1] * 3], RANDOM.integers(-(2**31), 2**31, (300, 3))])
    source = write_las(tmp_path / "a.las", steps, scales=(2.3e-8, 2.9e-8, 4.7e-9))
    target = round_trip(source, *options)
    old, new = laspy.read(source), laspy.read(target)
    assert len(new) == len(old) and np.array_equal(new.header.scales, old.header.scales)
    assert np.abs(np.sort(new.xyz, axis=0) - np.sort(old.xyz, axis=0)).max() < (2 if "-q" in options else 0.05)
    assert options or target.read_bytes() == source.read_bytes()


@pytest.mark.parametrize("name", ["lonlat.las", "lonlat_z_mm.las", "lonlat.csv"])
def test_a_bound_on_degrees_is_in_metres(round_trip, name):
    moved = read(round_trip(DATA / name, "--max-error", "0.05")).points - read(DATA / name).points
    assert 0.01 < np.linalg.norm(moved * (75_600, 111_170, 1), axis=1).max() <= 0.05


@pytest.mark.parametrize("suffix", ["las", "laz"])
def test_output_to_a_pipe_is_the_file(tmp_path, round_trip, capfdbinary, suffix):
    target = round_trip(DATA / "time_first.csv", name=f"a.{suffix}")
    run(decode, tmp_path / "a.pcgc", "-", "--format", suffix)
    assert capfdbinary.readouterr().out == target.read_bytes()
