import gzip

import numpy as np
import plyfile
import pytest
from pypcd4 import PointCloud

from pcgc.errors import OutputError
from pcgc.io import WRITE_SUFFIXES, check_writable_format, read, write

RANDOM = np.random.default_rng(0)
CLOUDS = {
    "whole": np.array([[-5.0, 63, 70000], [2**31, 0, 1]]),
    "floats": RANDOM.normal(0, 10, (200, 3)).astype(np.float32).astype(np.float64),
    "doubles": RANDOM.normal(0, 10, (200, 3)),
    "map": (RANDOM.uniform(0, 100, (200, 3)) + np.array([500000, 5400000, 0])).round(3),
    "extreme": np.array([[1e300, -1e-300, 2.0**70]]),
    "columns first": np.asfortranarray(RANDOM.integers(0, 9, (5, 3))),
}
FLOAT_FORMATS = [(".ply", False), (".ply", True), (".pcd", False), (".pcd", True), (".xyz", False), (".npy", False)]


@pytest.mark.parametrize(("suffix", "text"), FLOAT_FORMATS)
@pytest.mark.parametrize("tolerance", [0, 1e-7, 1e-4, 0.3])
@pytest.mark.parametrize("cloud", CLOUDS)
def test_no_coordinate_moves_by_more_than_the_tolerance(tmp_path, suffix, text, tolerance, cloud):
    write(tmp_path / f"a{suffix}", CLOUDS[cloud], ascii=text, tolerance=tolerance)
    assert np.abs(read(tmp_path / f"a{suffix}").points - CLOUDS[cloud]).max() <= tolerance


@pytest.mark.parametrize("text", [False, True])
@pytest.mark.parametrize(
    ("cloud", "tolerance", "kind"),
    [("whole", 0, "<f4"), ("doubles", 1e-4, "<f4"), ("doubles", 0, "<f8"), ("map", 1e-4, "<f8")],
)
def test_other_libraries_find_floats_unless_doubles_are_needed(tmp_path, text, cloud, tolerance, kind):
    for name in ("a.ply", "a.pcd"):
        write(tmp_path / name, CLOUDS[cloud], ascii=text, tolerance=tolerance)
    ply, pcd = plyfile.PlyData.read(tmp_path / "a.ply"), PointCloud.from_path(tmp_path / "a.pcd")
    assert ply.text == (pcd.metadata.data == "ascii") == text
    for records in (ply["vertex"].data, pcd.pc_data):
        assert records.dtype == np.dtype([(axis, kind) for axis in "xyz"])
        assert np.abs(np.array(records.tolist()) - CLOUDS[cloud]).max() <= tolerance


@pytest.mark.parametrize("suffix", WRITE_SUFFIXES)
@pytest.mark.parametrize("count", [0, 1, 70000])
def test_every_format_holds_any_number_of_points(tmp_path, suffix, count):
    points, path = np.arange(3 * count).reshape(-1, 3), tmp_path / f"a{suffix.upper()}"
    write(path, points)
    if suffix.endswith(".bin") and not count:
        assert path.read_bytes() == b""
    else:
        assert np.array_equal(read(path).points, points)


def test_text_has_no_needless_digits(tmp_path):
    write(tmp_path / "a.xyz", [[1, -2, 3]])
    write(tmp_path / "b.xyz", [[0.1 + 0.2, 500000.125, 3]], tolerance=1e-6)
    assert (tmp_path / "a.xyz").read_text() + (tmp_path / "b.xyz").read_text() == "1 -2 3\n0.3 500000.125 3\n"


def test_a_format_that_cannot_be_written_is_refused_beforehand():
    with pytest.raises(OutputError, match=r"a\.obj.*\.ply"):
        check_writable_format("a.obj")
    with pytest.raises(OutputError, match="no ASCII form"):
        check_writable_format("a.laz", ascii=True)


@pytest.mark.parametrize("points", [[[0, 0]], [[0, np.nan, 0]]])
def test_what_is_no_cloud_leaves_no_file(tmp_path, points):
    with pytest.raises(OutputError):
        write(tmp_path / "a.ply", points)
    assert not list(tmp_path.iterdir())


def test_an_existing_file_needs_force(tmp_path):
    write(tmp_path / "a.ply", [[1, 1, 1]])
    with pytest.raises(OutputError, match="--force"):
        write(tmp_path / "a.ply", [[2, 2, 2]])
    write(tmp_path / "a.ply", [[3, 3, 3]], force=True)
    assert read(tmp_path / "a.ply").points.tolist() == [[3, 3, 3]]


@pytest.mark.parametrize("name", ["a.ply.gz", "a.laz.gz", "a.csv.gz"])
def test_gzip_output_has_no_name_or_date(tmp_path, name):
    write(tmp_path / name, CLOUDS["map"])
    write(tmp_path / name[:-3], CLOUDS["map"])
    packed = (tmp_path / name).read_bytes()
    assert gzip.decompress(packed) == (tmp_path / name[:-3]).read_bytes()
    assert packed[3:8] == bytes(5)
