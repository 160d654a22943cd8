"""Values keep their meaning on the way into and out of LAS, and headers stay true."""

import math
import struct
from dataclasses import replace

import laspy
import numpy as np
import pytest

import pcgc
from pcgc.cloud import Cloud
from pcgc.io import read, write
from pcgc.io.las.header import Header, head_size
from pcgc.io.las.meanings import KIND_OF_TIME
from pcgc.layout import Fit, LasFrame
from pcgc.metrics.distortion import compare
from pcgc.stream import las_crs


def survey(point_format=6, version="1.4", extras=(), **fields):
    header = laspy.LasHeader(point_format=point_format, version=version)
    header.add_extra_dims(list(extras))
    las = laspy.LasData(header)
    las.X = las.Y = las.Z = np.arange(len(next(iter(fields.values()))))
    for name, values in fields.items():
        las.points.array[name] = values
    return las


def rows(cloud, chosen):
    records = cloud.records[chosen]
    return Cloud(records, replace(cloud.layout.with_fit(Fit.OTHER_ROWS), count=len(records)))


def header_of(path):
    content = path.read_bytes()
    return Header.parse(content[: head_size(content)])


@pytest.fixture
def load(tmp_path):
    def load(las):
        las.write(tmp_path / "in.las")
        return read(tmp_path / "in.las")

    return load


@pytest.fixture
def convert(tmp_path):
    """The written file, and what it lacks."""

    def convert(cloud, suffix, **options):
        path = tmp_path / f"out{suffix}"
        return path, write(path, cloud, force=True, **options)

    return convert


@pytest.fixture
def from_table(save, convert):
    def from_table(**columns):
        lines = [",".join(map(str, (at, 0, 0, *row))) for at, row in enumerate(zip(*columns.values(), strict=True))]
        path, lost = convert(read(save("a.csv", "\n".join([",".join(["x,y,z", *columns]), *lines]))), ".las")
        return laspy.read(path), lost

    return from_table


@pytest.mark.parametrize(("flag", "start"), [(0, 3e5), (1, 3e8), (1, -2e7)])
def test_the_kind_of_time_is_named_on_the_way_out_and_known_on_the_way_back(load, convert, flag, start):
    las = survey(1, "1.2", gps_time=start + np.arange(3))
    las.header.global_encoding.value = flag
    path, lost = convert(load(las), ".ply")
    assert lost == (KIND_OF_TIME,) * flag
    path, lost = convert(read(path), ".las")
    assert (laspy.read(path).header.global_encoding.gps_time_type, lost) == (flag, ())


def test_a_new_header_takes_the_kind_of_time_from_the_old(load, convert):
    las = survey(gps_time=[1.0, 2.0])
    las.header.global_encoding.value = 1
    crs = las_crs.pack([las_crs.Record("LASF_Projection", 2112, b'PROJCS["new"]\0')], True)
    path, lost = convert(load(las), ".las", las=LasFrame((0.01,) * 3, (0.0,) * 3, crs))
    assert (laspy.read(path).header.global_encoding.value, lost) == (17, ())


def test_times_from_another_epoch_are_named(from_table):
    las, lost = from_table(gps_time=[1.7e9, 1.7e9 + 0.5])
    assert (las.gps_time.tolist(), lost) == ([1.7e9, 1.7e9 + 0.5], (KIND_OF_TIME,))


@pytest.mark.parametrize("name", ["ScanAngle", "scan_angle", "ScanAngleRank", "scalar_Scan_Angle", "Scan Angle (deg)"])
def test_scan_angles_in_a_table_are_degrees(from_table, name):
    las, lost = from_table(**{name: [-20, 0, 19]})
    assert (las.scan_angle_rank.tolist(), lost) == ([-20, 0, 19], ())
    las, lost = from_table(**{name: [-20, 0, 19], "classification": [64] * 3})
    assert (las.scan_angle.tolist(), las.point_format.num_extra_bytes, lost) == ([-3333, 0, 3167], 0, ())
    las, lost = from_table(**{name: [-20.25, 0.001, 19]})
    (extra,) = las.point_format.extra_dimension_names
    assert (las.scan_angle.tolist(), las[extra].tolist(), lost) == ([-3375, 0, 3167], [-20.25, 0.001, 19], ())


@pytest.mark.parametrize("suffix", [".csv", ".ply", ".pcd", ".npy"])
@pytest.mark.parametrize("steps", [[-20, 19], [-3333, 3167]])
def test_stored_scan_angles_come_back_from_other_formats(load, convert, suffix, steps):
    other, lost = convert(load(survey(scan_angle=steps)), suffix)
    assert lost == ("the unit of scan_angle (0.006 degrees)",)
    assert laspy.read(convert(read(other), ".las")[0]).scan_angle.tolist() == steps


def test_a_missing_number_of_returns_is_at_least_the_return_number(from_table):
    las, _ = from_table(ReturnNumber=[1, 3, 0])
    assert list(las.number_of_returns) == [1, 3, 1]


@pytest.mark.parametrize("suffix", [".csv", ".ply", ".pcd", ".npy"])
def test_no_data_values_become_nan(load, convert, suffix):
    extras = [
        laspy.ExtraBytesParams("depth", "u2", scales=np.array([0.01]), offsets=np.array([0.0]), no_data=[65535]),
        laspy.ExtraBytesParams("width", "i2", no_data=[-1]),
        laspy.ExtraBytesParams("echo", "f4", no_data=[-999.9]),
        laspy.ExtraBytesParams("tree", "u8", no_data=[7]),
    ]
    las = survey(extras=extras, depth=[65535, 250], width=[4, -1], echo=[-999.9, 1.5], tree=[7, 8])
    path, lost = convert(load(las), suffix)
    records = read(path).records
    for name, expected in {"depth": [np.nan, 2.5], "width": [4, np.nan], "echo": [np.nan, 1.5], "tree": [7, 8]}.items():
        np.testing.assert_array_equal(records[name], expected)
    assert lost == ("the no-data value of tree",)


@pytest.mark.parametrize("prefix", ["normal ", "Normal", "normal.", "scalar_N"])
def test_normals_are_known_by_other_programs_names(load, convert, prefix):
    normal = {prefix + "x": [0.0], prefix + "y": [0.0], prefix + "z": [1.0]}
    path, _ = convert(load(survey(extras=[laspy.ExtraBytesParams(name, "f4") for name in normal], **normal)), ".ply")
    assert read(path).records[["nx", "ny", "nz"]].tolist() == [(0, 0, 1)]


@pytest.mark.parametrize(("chosen", "expected"), [([0, 2, 3], (30, 20)), ([0], (0, 0)), ([], (0, 0))])
def test_las_1_5_states_the_range_of_the_times_that_are_left(load, convert, save, chosen, expected):
    header = Header.new(5, 6, 30)
    header.values["scale"], header.values["count"], header.values["time_range"] = 1, 5, (40, 10)
    header.values["time_offset"] = 1450
    points = survey(gps_time=[0, 10, 20, 30, 40]).points.array.tobytes()
    path, _ = convert(rows(read(save("a.las", header.head() + points)), chosen), ".laz")
    assert struct.unpack_from("<ddH", path.read_bytes(), 375) == (*expected, 1450)


@pytest.mark.parametrize(("chosen", "expected"), [([0, 2, 3], (7, -5, 30)), ([0], (1, 0, 0))])
def test_extra_bytes_state_the_range_that_is_left(load, convert, chosen, expected):
    extra = laspy.ExtraBytesParams("depth", "i2", no_data=[999])
    path, _ = convert(rows(load(survey(extras=[extra], depth=[999, -10, -5, 30, 40])), chosen), ".las")
    assert struct.unpack_from("<3xB60xq16xq", header_of(path).vlrs[0].data) == expected  # options, least, greatest


@pytest.mark.parametrize(
    ("point_format", "fields", "changed"),
    [
        (6, {"gps_time": [0.0, -0.0, 0.0]}, ["gps_time"]),
        (6, {"gps_time": [1.0, -0.0, np.nan, -np.nan, np.inf]}, []),
        (1, {"gps_time": [0.0, -0.0, 0.0]}, []),
        (4, {"wavepacket_offset": [2**31, 0, 2**31], "wavepacket_size": [2**31] * 3}, ["wavepacket_offset"]),
        (9, {"wavepacket_offset": [2**31, 0, 2**31], "wavepacket_size": [2**31] * 3}, ["wavepacket_offset"]),
        (9, {"wavepacket_offset": [60, 70, 80], "wavepacket_size": [10] * 3}, []),
    ],
)
def test_values_that_laz_changes_are_named(load, convert, point_format, fields, changed):
    cloud = load(survey(point_format, **fields))
    path, lost = convert(cloud, ".laz")
    back = read(path).records
    assert [name for name in fields if back[name].tobytes() != cloud.records[name].tobytes()] == changed
    assert [each.split(" (")[0] for each in lost] == [f"some values of {name}" for name in changed]


def test_waveforms_before_the_evlrs_survive_laz(save, convert):
    waves = struct.pack("<2x16sHQ32x", b"LASF_Spec", 65535, 500) + bytes(500)
    evlr = struct.pack("<2x16sHQ32x", b"user", 1, 4) + b"kept"
    header = Header.new(4, 9, 59)
    header.values["scale"], header.values["count"] = 1, 2
    header.values["waveform_start"], header.values["evlr_count"] = header.records_end(2) + 375, 1
    header.values["points_start"], header.values["evlr_start"] = 375, header.values["waveform_start"] + len(waves)
    content = header.values.tobytes()[:375] + bytes(2 * 59) + waves + evlr
    zipped = read(convert(read(save("a.las", content)), ".laz")[0])
    assert convert(zipped, ".las")[0].read_bytes() == content

    # Streams of format 2 hold such a LAZ file's tail from its EVLRs on.
    old = Cloud(zipped.records, replace(zipped.layout, envelope=replace(zipped.layout.envelope, tail=evlr)))
    assert [each.record_data for each in laspy.read(convert(old, ".las")[0]).evlrs] == [b"kept"]


@pytest.mark.parametrize("radians", [1, math.pi / 200, math.pi / 648_000])
def test_an_error_bound_holds_in_any_unit_of_angle(load, convert, radians):
    las = survey(intensity=[0] * 500)
    las.header.vlrs.append(laspy.VLR("LASF_Projection", 2112, record_data=f'GEOGCS["",UNIT["",{radians}]]'.encode()))
    las.header.scales = las.points.scales = np.array([1e-9 / radians, 1e-9 / radians, 0.001])
    las.header.offsets = las.points.offsets = np.array([0.35 / radians, 0.87 / radians, 0])
    las.X, las.Y, las.Z = np.random.default_rng(0).integers(0, 50_000, (3, 500))
    cloud = load(las)
    decoded = pcgc.decode_cloud(pcgc.encode(cloud, max_error=0.1, keep_order=True))
    metres = np.array([6.39e6 * math.cos(0.87) * radians, 6.373e6 * radians, 1])
    worst = np.linalg.norm((decoded.points - cloud.points) * metres, axis=1).max()
    assert 0.05 < worst <= 0.1
    for suffix in (".las", ".ply", ".csv"):
        assert compare(cloud, read(convert(decoded, suffix)[0])).hausdorff == pytest.approx(worst, rel=0.02)
