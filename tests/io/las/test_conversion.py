"""Writing LAS and LAZ for a cloud that has no LAS header of its own."""

import io
import struct
import zlib
from dataclasses import replace

import laspy
import numpy as np
import pytest

from pcgc.cloud import Cloud, Pieces, dtype_of
from pcgc.errors import OutputError
from pcgc.io.las import read as las_read
from pcgc.io.las import write as las_write
from pcgc.layout import Envelope, Field, LasFrame, Layout
from pcgc.stream import las_crs

POINTS = np.array([[0.5, 1, 2], [3, 4.25, 5], [6, 7, -8]])
SCALE, OFFSET = (0.001, 0.0025, 0.01), (500000.5, 5400000.0, -20.0)
WKT = (2112, b'PROJCS["ETRS89 / UTM zone 32N"]\0')
LONG_WKT = (2112, b'PROJCS["' + b"x" * 70000 + b'"]\0')
GEOTIFF = [(34735, struct.pack("<8H", 1, 1, 0, 1, 3072, 0, 1, 25832)), (34737, b"UTM 32N|\0")]


def scan(points=POINTS, columns=(), **rest):
    """A source as a reader or a decoder gives it, a row at a time."""
    columns = dict(zip("xyz", np.asarray(points).T, strict=True)) | dict(columns)
    fields = tuple(Field(name, each.dtype.str, each[0].size) for name, each in columns.items())
    records = np.empty(len(points), dtype_of(fields))
    for name, values in columns.items():
        records[name] = values
    return Pieces(Layout(fields, ("x", "y", "z"), len(records), **rest), lambda: np.split(records, len(records)))


def bare(points, frame=None):
    return Cloud.of_points(np.array(points, float).reshape(-1, 3), frame)


def convert(source, tolerance=0.0, compress=False):
    file = io.BytesIO()
    lost = las_write.write(file, source, tolerance, compress=compress)
    return laspy.read(io.BytesIO(file.getvalue())), lost


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize(
    ("records", "version", "point_format"),
    [([], "1.2", 0), (GEOTIFF, "1.2", 0), ([WKT], "1.4", 6), ([LONG_WKT], "1.4", 6)],
)
def test_a_frame_gives_its_grid_and_crs(records, version, point_format, compress):
    frame = LasFrame(SCALE, OFFSET, las_crs.pack([las_crs.Record("LASF_Projection", *each) for each in records], False))
    steps = np.random.default_rng(0).integers(-(10**6), 10**6, (50, 3))
    las, lost = convert(bare((steps + 0.3) * SCALE + OFFSET, frame), compress=compress)
    assert (las.header.version, las.point_format.id, lost) == (version, point_format, ())
    assert np.array_equal(np.column_stack([las.X, las.Y, las.Z]), steps)
    assert np.array_equal([las.header.mins, las.header.maxs], [las.xyz.min(axis=0), las.xyz.max(axis=0)])
    assert [(each.record_id, each.record_data_bytes()) for each in [*las.vlrs, *(las.evlrs or [])]] == records
    assert set(las.return_number) == set(las.number_of_returns) == {1}
    assert las.header.creation_date is None


@pytest.mark.parametrize("compress", [False, True])
def test_a_cloud_of_no_points_is_written(compress):
    assert len(convert(bare([]), compress=compress)[0]) == 0


@pytest.mark.parametrize(
    ("points", "tolerance", "scale"),
    [
        ([[-5, 70000, 2**40]], 0, 1),
        ([[500000.123, 5400000.123, 3 * 0.1], [500900, 5400900, 0]], 0, 0.001),
        ([[0.25, 0.5, 1]], 0.5, 0.01),
        ([[np.pi, np.e, 1000]], 1e-4, 1e-4),
    ],
)
def test_without_a_frame_the_scale_is_the_shortest_decimal(points, tolerance, scale):
    las, lost = convert(bare(points), tolerance)
    assert (las.header.scales.tolist(), lost) == ([scale] * 3, ())
    assert np.abs(las.xyz - points).max() <= (tolerance or 1e-9)


def test_float32_counts_as_the_decimal_that_it_is_nearest_to():
    points = np.zeros((20_000, 3), np.float32)
    points[-1] = 78.123, -0.001, 1.7
    las, lost = convert(scan(points))
    assert (las.header.scales.tolist(), lost) == ([0.001] * 3, ())
    assert (las.X[-1], las.Y[-1], las.Z[-1]) == (78123, -1, 1700)


def test_arbitrary_floats_get_the_finest_scale_that_fits_and_the_loss_is_named():
    points = np.array([[np.pi, 0, 0], [1000, np.e, 1]])
    las, lost = convert(scan(points))
    assert lost == ("digits of positions below 1e-06",)
    assert np.abs(las.xyz - points).max() <= 0.5e-6


@pytest.mark.parametrize(
    ("points", "frame"),
    [
        ([[0, 0, 0], [2**33, 0, 0]], None),
        ([[0, 0, 0], [np.pi, 1000, 0]], None),
        ([[1e8, 0, 0]], LasFrame(SCALE, OFFSET)),
        ([[0, 0, 0]], LasFrame((0, 1, np.nan), OFFSET)),
    ],
)
def test_bare_points_beyond_32_bits_are_refused(points, frame):
    with pytest.raises(OutputError, match="32-bit"):
        convert(bare(points, frame))


@pytest.mark.parametrize("tolerance", [0, 0.05])
def test_degrees_stay_fine_and_are_read_as_degrees_again(tmp_path, tolerance):
    points = (8.5, 47.3, 400) + np.random.default_rng(0).random((20, 3)) * (0.002, 0.002, 30)
    with (tmp_path / "a.las").open("w+b") as file:
        las_write.write(file, scan(points, geographic=True), tolerance, compress=False)
        file.flush()
        cloud = Cloud.collect(las_read.read(file))
    assert cloud.layout.geographic and not cloud.las.crs
    assert (abs(cloud.points - points) * (111_000, 111_000, 1)).max() <= (tolerance or 1e-4)


@pytest.mark.parametrize(
    ("columns", "point_format", "expected"),
    [
        ({"Intensity": np.float32([0, 7, 65535])}, 0, {"intensity": [0, 7, 65535]}),
        ({"scalar_Classification": np.float32([2, 6, 31])}, 0, {"classification": [2, 6, 31]}),
        ({"class": np.uint8([2, 6, 32]), "scan_angle_rank": np.int8([1, 2, 3])}, 6, {"classification": [2, 6, 32]}),
        ({"GpsTime": np.array([0.1, 0.2, 4e8], ">f8")}, 1, {"gps_time": [0.1, 0.2, 4e8]}),
        ({"ReturnNumber": np.int64([1, 2, 3])}, 0, {"return_number": [1, 2, 3]}),
        ({"intensity": np.float32([0, 0.5, 1])}, 0, {"intensity": [0] * 3, "original_intensity": [0, 0.5, 1]}),
        ({"intensity": np.int32([0, -1, 1])}, 0, {"original_intensity": [0, -1, 1]}),
        ({"gps_time": np.int64([0, 1, 2**60 + 1])}, 0, {"gps_time": [0, 1, 2**60 + 1]}),
        ({"ring": np.array([1, 2, 300], ">u2"), "ok": np.array([True] * 3)}, 0, {"ring": [1, 2, 300], "ok": [1] * 3}),
        ({"h": np.float16([[1, 2], [3, 4], [5, 6]])}, 0, {"h_0": [1, 3, 5], "h_1": [2, 4, 6]}),
    ],
)
def test_a_field_takes_its_usual_place_if_it_fits_and_else_extra_bytes(columns, point_format, expected):
    las, lost = convert(scan(columns=columns), compress=True)
    assert (las.point_format.id, lost) == (point_format, ())
    assert {name: np.asarray(las[name]).tolist() for name in expected} == expected
    assert np.array_equal(las.xyz, POINTS)


BYTES = np.uint8([[0, 128, 255], [1, 2, 3], [255, 0, 9]])
WORDS = (BYTES.astype(np.uint32) << np.uint32([16, 8, 0])).sum(axis=1, dtype=np.uint32)


@pytest.mark.parametrize(
    "columns",
    [
        dict(zip(("red", "green", "blue"), BYTES.T, strict=True)),
        dict(zip("RGB", BYTES.T.astype(float), strict=True)),
        dict(zip("rgb", np.float32(BYTES.T / 255), strict=True)),
        dict(zip("rgb", BYTES.T.astype(np.uint16) * 257, strict=True)),
        {"rgb": WORDS.view(np.float32)},
        {"rgb": WORDS.astype(">u4")},
    ],
)
def test_colours_become_16_bits(columns):
    las, lost = convert(scan(columns=columns))
    assert (las.header.version, las.point_format.id, las.point_format.num_extra_bytes, lost) == ("1.2", 2, 0, ())
    assert np.array_equal(np.column_stack([las.red, las.green, las.blue]), BYTES.astype(int) * 257)


def test_packed_alpha_goes_to_extra_bytes():
    assert convert(scan(columns={"rgba": WORDS | np.uint32(200 << 24)}))[0]["alpha"].tolist() == [200] * 3


def test_what_las_cannot_hold_is_named():
    columns = {"label": np.array([b"a", b"bc", b""]), "#0": np.uint8([0] * 3), "wide": np.zeros((3, 400), np.uint8)}
    columns |= dict.fromkeys("rgb", np.array([0.1234567, 0, 1])) | {"n" * 40: np.uint8([1, 2, 3])}
    points = POINTS * [[1], [np.nan], [1]]
    las, lost = convert(scan(points, columns, width=3, envelope=Envelope(b"ply", holds=("faces",))))
    assert set(lost) == {
        *("label", "wide", "faces", "organised shape", "rows that are no points", "precision of colours"),
        f"the whole name of {'n' * 40}",
    }
    assert np.array_equal(las.xyz, POINTS[::2])
    assert las["n" * 32].tolist() == [1, 3]


@pytest.mark.parametrize(
    "body",
    [b"", b"\0\0", b"\0" + struct.pack("<BHI", 9, 1, 0), b"\0" + struct.pack("<BHI", 0, 1, 99), bytes(1 << 22)],
    ids=len,
)
def test_a_damaged_crs_is_refused(body):
    for crs in (zlib.compress(body), zlib.compress(body)[:-1], b"junk"):
        with pytest.raises(OutputError, match="reference system"):
            convert(bare([0, 0, 0], replace(LasFrame(SCALE, (0, 0, 0)), crs=crs)))
