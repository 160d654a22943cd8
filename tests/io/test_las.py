import struct
import zlib

import laspy
import numpy as np
import pytest
from laspy.vlrs.vlrlist import VLRList

from pcgc.errors import OutputError
from pcgc.io import LasFrame, read, write

SCALE, OFFSET = (0.001, 0.0025, 0.01), (500000.5, 5400000.0, -20.0)
STEPS = np.random.default_rng(0).integers(-(10**6), 10**6, (50, 3))
WKT = (2112, b'PROJCS["ETRS89 / UTM zone 32N"]\0')
LONG_WKT = (2112, b'PROJCS["' + b"x" * 70000 + b'"]\0')
GEOTIFF = [(34735, struct.pack("<8H", 1, 1, 0, 1, 3072, 0, 1, 25832)), (34737, b"UTM 32N|\0")]


def survey(path, records=(), extended=()):
    modern = WKT in records or bool(extended)
    header = laspy.LasHeader(point_format=7 if modern else 3, version="1.4" if modern else "1.2")
    header.scales, header.offsets = np.array(SCALE), np.array(OFFSET)
    header.global_encoding.wkt = modern
    las = laspy.LasData(header)
    las.X, las.Y, las.Z = STEPS.T
    las.intensity = las.red = np.arange(len(STEPS))
    las.vlrs.extend(laspy.VLR("LASF_Projection", number, record_data=data) for number, data in records)
    las.vlrs.append(laspy.VLR("scanner", 1, record_data=b"not a CRS"))
    if extended:
        las.evlrs = VLRList(laspy.VLR("LASF_Projection", number, record_data=data) for number, data in extended)
    las.write(path)
    return path


@pytest.mark.parametrize("name", ["a.las", "a.LAZ", "a.copc.laz"])
def test_points_are_the_integers_scaled_and_offset(tmp_path, name):
    cloud = read(survey(tmp_path / name))
    assert np.array_equal(cloud.points, STEPS * SCALE + OFFSET)
    assert (cloud.las, cloud.extras) == (LasFrame(SCALE, OFFSET, b""), ("intensity", "colours"))


@pytest.mark.parametrize("name", ["b.las", "b.laz"])
@pytest.mark.parametrize(("records", "extended"), [([], []), (GEOTIFF, []), ([WKT], []), ([], [WKT]), ([], [LONG_WKT])])
def test_grid_and_crs_come_back(tmp_path, name, records, extended):
    cloud = read(survey(tmp_path / "a.laz", records, extended))
    write(tmp_path / name, cloud.points, las=cloud.las)
    las = laspy.read(tmp_path / name)
    assert np.array_equal(np.column_stack([las.X, las.Y, las.Z]), STEPS)
    assert np.array_equal([las.header.mins, las.header.maxs], [cloud.points.min(axis=0), cloud.points.max(axis=0)])
    assert [
        (each.record_id, each.record_data_bytes()) for each in [*las.vlrs, *(las.evlrs or [])]
    ] == records + extended
    assert las.header.are_points_compressed == name.endswith("z")
    assert read(tmp_path / name).las == cloud.las


def test_points_off_the_grid_are_rounded_to_it(tmp_path):
    write(tmp_path / "a.las", [[0.7, 0.8, -0.7]], las=LasFrame((0.5, 0.5, 0.5), (0, 0, 0), b""))
    assert read(tmp_path / "a.las").points.tolist() == [[0.5, 1, -0.5]]


@pytest.mark.parametrize(
    ("points", "tolerance", "scale"),
    [
        ([[-5, 70000, 2**40]], 0, 1),
        ([[500000.123, 5400000.123, 3 * 0.1], [500900, 5400900, 0]], 0, 0.001),
        ([[0.25, 0.5, 1]], 0.5, 0.01),
        ([[np.pi, np.e, 1000]], 1e-4, 1e-4),
    ],
)
def test_without_a_frame_the_scale_is_the_shortest_decimal(tmp_path, points, tolerance, scale):
    write(tmp_path / "a.las", points, tolerance=tolerance)
    cloud = read(tmp_path / "a.las")
    assert cloud.las.scale == (scale,) * 3
    assert np.abs(cloud.points - points).max() <= (tolerance or 1e-9)


@pytest.mark.parametrize(
    ("points", "frame"),
    [
        ([[0, 0, 0], [2**33, 0, 0]], None),
        ([[0, 0, 0], [np.pi, 1000, 0]], None),
        ([[1e8, 0, 0]], LasFrame(SCALE, OFFSET, b"")),
        ([[0, 0, 0]], LasFrame((0, 1, np.nan), OFFSET, b"")),
    ],
)
def test_points_beyond_32_bits_are_refused(tmp_path, points, frame):
    with pytest.raises(OutputError, match=r"a\.las.*32-bit"):
        write(tmp_path / "a.las", points, las=frame)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "body",
    [b"", b"\0\0", b"\0" + struct.pack("<BHI", 9, 1, 0), b"\0" + struct.pack("<BHI", 0, 1, 99), bytes(1 << 22)],
    ids=len,
)
def test_a_damaged_crs_is_refused(tmp_path, body):
    for crs in (zlib.compress(body), zlib.compress(body)[:-1], b"junk"):
        with pytest.raises(OutputError, match="reference system"):
            write(tmp_path / "a.las", [[0, 0, 0]], las=LasFrame((1, 1, 1), (0, 0, 0), crs))


@pytest.mark.parametrize("name", ["a.las", "a.laz"])
@pytest.mark.parametrize("extended", [[], [WKT]])
def test_a_cut_file_is_refused(tmp_path, save, refusal, name, extended):
    whole = survey(tmp_path / name, extended=extended).read_bytes()
    for length in [*range(0, len(whole) - 8, 17), len(whole) - 4]:
        refusal(save(name, whole[:length]))


@pytest.mark.parametrize(
    ("position", "value", "cause"),
    [
        (107, struct.pack("<I", 2**31), "limit"),
        (107, struct.pack("<I", 0), "holds 50"),
        (100, struct.pack("<I", 2**31), "variable-length records"),
        (131, struct.pack("<d", 0), "scale"),
        (104, b"\x3f", "not a valid LAS"),
    ],
)
def test_a_false_header_is_refused_with_its_cause(tmp_path, save, refusal, position, value, cause):
    content = bytearray(survey(tmp_path / "a.las").read_bytes())
    content[position : position + len(value)] = value
    assert cause in refusal(save("a.las", bytes(content)))


@pytest.mark.parametrize("claimed", [0, 10])
def test_a_laz_header_that_leaves_out_whole_chunks_is_refused(tmp_path, save, refusal, claimed):
    write(tmp_path / "a.laz", np.zeros((60000, 3)) + np.arange(60000)[:, None] % 77)
    whole = (tmp_path / "a.laz").read_bytes()
    assert "holds more" in refusal(save("a.laz", whole[:107] + struct.pack("<I", claimed) + whole[111:]))


def test_a_damaged_description_of_the_compression_is_refused(tmp_path, save, refusal):
    write(tmp_path / "a.laz", STEPS)
    content = bytearray((tmp_path / "a.laz").read_bytes())
    content[struct.unpack_from("<I", content, 96)[0] - 4] = 1  # the size of the last compressed item
    assert "does not match" in refusal(save("a.laz", bytes(content)))
