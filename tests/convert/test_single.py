import laspy
import numpy as np
import pytest
from plyfile import PlyData
from support import blob, default_bound, hausdorff, same_set, sweep

import pcgc
from pcgc.codec.options import DecodeOptions, EncodeOptions
from pcgc.convert.single import decode_file, encode_file
from pcgc.io import WRITE_SUFFIXES

WKT = 'PROJCS["WGS 84 / UTM zone 33N"]'
CLOUD = sweep(6, 200)


def through_codec(folder, source, name, decoding=None, **options):
    if isinstance(source, np.ndarray):
        np.save(folder / "in.npy", source)
        source = folder / "in.npy"
    summary = encode_file(source, folder / "out.bin", EncodeOptions(**options), force=True)
    decode_file(folder / "out.bin", folder / name, decoding or DecodeOptions(), force=True)
    return summary, pcgc.read(folder / name).points


@pytest.fixture
def survey(tmp_path):
    header = laspy.LasHeader(version="1.4", point_format=6)
    header.scales, header.offsets = np.array([0.01, 0.01, 0.001]), np.array([500000.5, 5400000.25, -10])
    header.vlrs.append(laspy.vlrs.known.WktCoordinateSystemVlr(WKT))
    header.global_encoding.wkt = True
    las = laspy.LasData(header)
    las.x, las.y, las.z = (CLOUD * 3 + (500100, 5400100, 30)).T
    las.write(tmp_path / "survey.laz")
    return tmp_path / "survey.laz"


@pytest.mark.parametrize("suffix", WRITE_SUFFIXES)
def test_every_output_format_keeps_the_reported_error(tmp_path, survey, suffix):
    for source in (CLOUD, CLOUD + np.array([500000.123, 5400000.123, 0]), survey):
        summary, decoded = through_codec(tmp_path, source, f"out{suffix}")
        original = pcgc.read(source).points if source is survey else source
        assert hausdorff(original, decoded) <= summary["max_error"] <= default_bound(original, 0.5)


@pytest.mark.parametrize("suffix", WRITE_SUFFIXES)
def test_a_las_file_comes_back_exactly_when_lossless(tmp_path, survey, suffix):
    summary, decoded = through_codec(tmp_path, survey, f"out{suffix}", lossless=True)
    assert same_set(decoded, pcgc.read(survey).points)
    assert summary["max_error"] == 0


@pytest.mark.parametrize("options", [{}, {"lossless": True}, {"voxel_size": 0.25}], ids=str)
def test_a_las_files_scale_offset_and_reference_system_come_back(tmp_path, survey, options):
    through_codec(tmp_path, survey, "out.las", **options)
    original, decoded = laspy.read(survey).header, laspy.read(tmp_path / "out.las").header
    assert [*decoded.scales, *decoded.offsets] == [*original.scales, *original.offsets]
    assert decoded.vlrs.get("WktCoordinateSystemVlr")[0].string == WKT


@pytest.mark.parametrize(
    ("points", "options", "expected"),
    [
        (blob(10), {}, "f4"),
        (blob(10), {"quality": 1}, "f4"),
        (CLOUD, {"voxel_size": 0.001}, "f4"),
        (CLOUD + np.array([500000.123, 5400000.123, 0]), {"voxel_size": 0.001}, "f8"),
        (blob(10) + 2**24, {"lossless": True}, "f8"),
    ],
)
def test_ply_holds_floats_unless_they_cannot_hold_the_grid(tmp_path, points, options, expected):
    through_codec(tmp_path, points, "out.ply", **options)
    ply = PlyData.read(tmp_path / "out.ply")
    assert (ply.text, ply.byte_order) == (False, "<")
    assert [(column.name, column.val_dtype) for column in ply["vertex"].properties] == [(x, expected) for x in "xyz"]


@pytest.mark.parametrize("suffix", WRITE_SUFFIXES)
def test_a_region_keeps_the_points_that_the_full_file_has_on_its_faces(tmp_path, survey, suffix):
    mapped = CLOUD[:200] + np.array([500000.123, 5400000.123, 0])
    for source, options in (
        (CLOUD, {"bits": 10}),
        (survey, {}),
        (mapped, {"voxel_size": 0.1}),
        (mapped, {"scale": 0.7}),
    ):
        summary, full = through_codec(tmp_path, source, f"out{suffix}", **options)
        assert hausdorff(pcgc.read(summary["input"]).points, full) <= summary["max_error"]
        for low, high in np.sort(full, axis=0)[[(9, -9), (20, -31)], :]:
            part = tmp_path / f"part{suffix}"
            decode_file(tmp_path / "out.bin", part, DecodeOptions(region=[*low, *high]), force=True)
            assert np.array_equal(pcgc.read(part).points, full[((full >= low) & (full <= high)).all(axis=1)])


@pytest.mark.parametrize("suffix", WRITE_SUFFIXES)
def test_every_format_holds_a_previews_centres(tmp_path, suffix):
    for points in (blob(10), blob(10) + 2**33):
        _, centres = through_codec(tmp_path, points, f"out{suffix}", DecodeOptions(lod=2), lossless=True)
        assert same_set(centres, points // 4 * 4 + 1.5)


def test_the_summary_says_what_was_skipped_merged_and_left_out(tmp_path):
    columns = "".join(f"property float {name}\n" for name in ("x", "y", "z", "nx", "ny", "nz"))
    rows = "1 2 3 0 0 1\n1 2 3 0 0 1\nnan 0 0 0 0 1\n4 5 6 0 0 1\n"
    (tmp_path / "in.ply").write_text(f"ply\nformat ascii 1.0\nelement vertex 4\n{columns}end_header\n{rows}")
    summary, _ = through_codec(tmp_path, tmp_path / "in.ply", "out.ply")
    assert (summary["points"], summary["skipped"], summary["merged"]) == (3, 1, 1)
    assert summary["not_held"] == ["normals", "order", "duplicates"]
    assert summary["bpp"] == 8 * (tmp_path / "out.bin").stat().st_size / 3
