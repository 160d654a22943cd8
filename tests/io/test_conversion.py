"""From one format to another, as laspy, plyfile and pypcd4 read the result."""

import csv
from dataclasses import replace

import laspy
import numpy as np
import plyfile
import pytest
from pypcd4 import PointCloud
from support import records_of

from pcgc.io import read, write

POINTS = np.array([[500000.1, 5400000.2, 0.3], [500001.5, 5400002.25, -7]])
COLOURS = np.uint8([[255, 128, 0], [1, 2, 3]])
CRS = "coordinate reference system"


def channels(records):
    return np.column_stack([records[name] for name in ("red", "green", "blue")])


@pytest.fixture
def survey(tmp_path):
    def survey(colours=COLOURS * np.uint16(257), crs="UTM"):  # noqa: B008
        header = laspy.LasHeader(point_format=7, version="1.4")
        header.scales, header.offsets = np.full(3, 0.01), np.array([500000.0, 5400000, 0])
        header.add_extra_dim(laspy.ExtraBytesParams("height", "i2", scales=np.array([0.1]), offsets=np.array([5.0])))
        header.vlrs.append(laspy.vlrs.known.WktCoordinateSystemVlr(f'PROJCS["{crs}"]'))
        las = laspy.LasData(header)
        las.xyz, las.height = POINTS, np.array([5.3, -2])
        las.red, las.green, las.blue = colours.T
        las.intensity, las.classification, las.gps_time = [9, 60000], [2, 40], [3e8 + 0.125, 3e8 + 0.25]
        las.write(tmp_path / "survey.las")
        return read(tmp_path / "survey.las")

    return survey


@pytest.mark.parametrize("factor", [1, 256, 257])
@pytest.mark.parametrize("text", [False, True])
def test_las_becomes_ply_with_byte_colours_and_every_other_field(tmp_path, survey, factor, text):
    cloud = survey(COLOURS * np.uint16(factor))
    assert write(tmp_path / "a.ply", cloud, ascii=text) == (CRS,)
    vertex = plyfile.PlyData.read(tmp_path / "a.ply")["vertex"].data
    assert np.array_equal(np.column_stack([vertex[axis] for axis in "xyz"]), cloud.points)
    assert np.array_equal(channels(vertex), COLOURS) and vertex["red"].dtype == np.uint8
    assert vertex[["classification", "gps_time", "height"]].tolist() == [(2, 3e8 + 0.125, 5.3), (40, 3e8 + 0.25, -2)]


@pytest.mark.parametrize(("white", "overshoot"), [(1, 1.02), (255, 255.3)])
def test_float_colours_that_overshoot_white_stay_bright(tmp_path, white, overshoot):
    shades = np.array([overshoot, 0.2 * white], "f4")
    write(tmp_path / "a.pcd", records_of(POINTS, red=shades, green=shades, blue=shades))
    assert (PointCloud.from_path(tmp_path / "a.pcd").pc_data["rgb"].view("u4") & 255).tolist() == [255, 51]


def test_colours_of_more_than_8_bits_are_named_as_rounded(tmp_path, survey):
    assert "precision of colours" in write(tmp_path / "a.ply", survey(COLOURS * np.uint16(256) + 9))


@pytest.mark.parametrize("text", [False, True])
def test_las_becomes_pcd_with_a_packed_colour(tmp_path, survey, text):
    assert write(tmp_path / "a.pcd", survey(), ascii=text) == (CRS,)
    records = PointCloud.from_path(tmp_path / "a.pcd").pc_data
    assert records["rgb"].view("<u4").tolist() == [0xFF8000, 0x010203]
    assert records["intensity"].tolist() == [9, 60000]


@pytest.mark.parametrize("suffix", [".ply", ".pcd", ".csv", ".txt", ".npy"])
def test_las_fields_find_their_places_again_by_way_of_another_format(tmp_path, survey, suffix):
    write(tmp_path / f"a{suffix}", survey())
    assert write(tmp_path / "b.laz", read(tmp_path / f"a{suffix}")) == ()
    old, new = laspy.read(tmp_path / "survey.las"), laspy.read(tmp_path / "b.laz")
    assert new.point_format.id == 7 and np.abs(new.xyz - POINTS).max() < 1e-8
    for name in list(old.point_format.dimension_names)[3:]:
        assert np.allclose(new[name], old[name], rtol=1e-15), name


def test_las_becomes_text_with_the_digits_of_its_scale(tmp_path, survey):
    write(tmp_path / "a.csv", survey())
    with (tmp_path / "a.csv").open() as file:
        first = next(csv.DictReader(file))
    assert [first[name] for name in ("x", "y", "z", "height")] == ["500000.1", "5400000.2", "0.3", "5.3"]
    lost = write(tmp_path / "a.pts", survey())
    assert (tmp_path / "a.pts").read_text().splitlines()[:2] == ["2", "500000.1 5400000.2 0.3 9 255 128 0"]
    assert {"classification", "gps_time", CRS} <= set(lost) and not {"intensity", "colours"} & set(lost)


def test_normals_and_colours_change_their_names_between_ply_and_pcd(tmp_path):
    fields = dict(zip(("nx", "ny", "nz"), np.eye(3, 2, dtype="f4"), strict=True))
    records = records_of(COLOURS, **fields, **dict(zip(("red", "green", "blue"), COLOURS.T, strict=True)))
    write(tmp_path / "a.pcd", records)
    assert PointCloud.from_path(tmp_path / "a.pcd").fields == (*"xyz", "normal_x", "normal_y", "normal_z", "rgb")
    assert write(tmp_path / "a.ply", read(tmp_path / "a.pcd")) == ()
    assert np.array_equal(plyfile.PlyData.read(tmp_path / "a.ply")["vertex"].data, records)


@pytest.mark.parametrize(
    ("suffix", "lost"),
    [
        (".ply", {"code", "precision of time", "organised shape"}),
        (".pcd", {"code"}),
        (".npy", set()),
        (".csv", {"organised shape"}),
        (".las", {"code", "organised shape", "rows that are no points"}),
        (".bin", {"code", "time", "bins", "organised shape"}),
    ],
)
def test_what_a_format_cannot_hold_is_named(tmp_path, suffix, lost):
    points = [[1, 2, 3], [np.nan] * 3, [4, 5, 6], [7, 8, 9]]
    records = records_of(points, code=np.array([b"kerb"] * 4), time=np.full(4, 2**60 + 1), bins=np.eye(4, 2))
    assert set(write(tmp_path / f"a{suffix}", records.reshape(2, 2))) == lost


def test_degrees_keep_a_heading_that_says_so(tmp_path, save):
    write(tmp_path / "a.las", read(save("a.csv", "Lat,Lon,alt\n47.3000001,8.5000001,400.25\n")))
    assert write(tmp_path / "b.csv", read(tmp_path / "a.las")) == ()
    assert (tmp_path / "b.csv").read_text().startswith("longitude,latitude,height,")
    assert write(tmp_path / "b.ply", read(tmp_path / "b.csv")) == (CRS,)


@pytest.mark.parametrize("given", ["array", "integers", "las"])
def test_a_frame_that_is_given_is_the_files(tmp_path, survey, given):
    frame = replace(survey(crs="other").las, scale=(0.05, 0.05, 0.05))
    points = POINTS.round() if given == "integers" else POINTS
    clouds = {"array": np.column_stack([POINTS, [9, 60000]]), "las": survey()}
    write(tmp_path / "a.las", clouds.get(given, records_of(points, "<i4", intensity=np.array([9, 60000]))), las=frame)
    cloud = read(tmp_path / "a.las")
    assert cloud.las.scale == frame.scale and b'PROJCS["other"]' in cloud.layout.envelope.head
    assert np.abs(cloud.points - points).max() < 1e-8 and cloud.fields["intensity"].tolist() == [9, 60000]
