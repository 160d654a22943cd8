import laspy
import numpy as np
import pytest
from plyfile import PlyData, PlyElement
from support import blob, default_bound, far_blobs, hausdorff, opened, records_of, same_set, scan, sweep, write_las

import pcgc
from pcgc.codec.options import DecodeOptions, EncodeOptions
from pcgc.convert.single import decode_file, encode_file
from pcgc.limits import MAGIC
from pcgc.stream import parts, wire
from pcgc.stream.parts import HeaderSection

WKT = 'PROJCS["WGS 84 / UTM zone 33N"]'
CLOUD = sweep(4, 100)
SUFFIXES = (".ply", ".pcd", ".las", ".laz", ".npy", ".xyz", ".csv", ".pts")  # that hold more than float32
TEXT, ROUNDING = SUFFIXES[-3:], 1e-9  # 24.898 is not the float64 that 24898 × 0.001 gives


def through_codec(folder, source, name, decoding=None, **options):
    if isinstance(source, np.ndarray):
        np.save(folder / "in.npy", source)
        source = folder / "in.npy"
    summary = encode_file(source, folder / "out.bin", EncodeOptions(**options), force=True)
    decode_file(folder / "out.bin", folder / name, decoding or DecodeOptions(), force=True)
    return summary, pcgc.read(folder / name).points


@pytest.fixture
def survey(tmp_path):
    return write_las(tmp_path / "survey.laz", CLOUD * (300, 300, 3000) + (10_000, 10_000, 40_000), wkt=WKT)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("options", [{"quality": 5}, {"quality": 5, "geometry_only": True, "cube_size": 64}], ids=str)
def test_every_output_format_keeps_the_reported_error(tmp_path, survey, suffix, options):
    for source in (CLOUD, CLOUD + np.array([500000.123, 5400000.123, 0]), survey):
        summary, decoded = through_codec(tmp_path, source, f"out{suffix}", **options)
        original = pcgc.read(source).points if source is survey else source
        assert hausdorff(original, decoded) - ROUNDING <= summary["max_error"] <= default_bound(original, 0.5)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("offset", [(0, 0, 0), (500000.123, 5400000.123, 0)], ids=str)
def test_floats_on_no_grid_come_back_exactly_but_for_the_digits_that_las_names(tmp_path, suffix, offset):
    stream, target = tmp_path / "in.pcgc", tmp_path / f"out{suffix}"
    stream.write_bytes(pcgc.encode(CLOUD + offset))
    lost = decode_file(stream, target, DecodeOptions())["not_held"]
    error = abs(pcgc.read(target).points - (CLOUD + offset)).max()
    if suffix in (".las", ".laz"):
        assert error < float(lost[0].removeprefix("digits of positions below ")) < 1e-6
    else:
        assert (error, lost) == (0, [])


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_las_file_comes_back_exactly(tmp_path, survey, suffix):
    summary, decoded = through_codec(tmp_path, survey, f"out{suffix}")
    assert np.allclose(decoded, pcgc.read(survey).points, rtol=0, atol=ROUNDING if suffix in TEXT else 0)
    assert summary["max_error"] == 0


@pytest.mark.parametrize("options", [{}, {"any_order": True}, {"voxel_size": 0.25}, {"geometry_only": True}], ids=str)
def test_a_las_files_scale_offset_and_reference_system_come_back(tmp_path, survey, options):
    through_codec(tmp_path, survey, "out.las", **options)
    original, decoded = laspy.read(survey).header, laspy.read(tmp_path / "out.las").header
    assert [*decoded.scales, *decoded.offsets] == [*original.scales, *original.offsets]
    assert decoded.vlrs.get("WktCoordinateSystemVlr")[0].string == WKT


@pytest.mark.parametrize(
    ("points", "options", "expected"),
    [
        (blob(10), {"quality": 5}, "f4"),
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


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_region_keeps_the_points_that_the_full_file_has_on_its_faces(tmp_path, survey, suffix):
    mapped = CLOUD[:200] + np.array([500000.123, 5400000.123, 0])
    for source, options in (
        (CLOUD, {"bits": 10}),
        (survey, {}),
        (survey, {"quality": 5, "geometry_only": True, "cube_size": 64}),
        (mapped, {"voxel_size": 0.1}),
        (mapped, {"scale": 0.7}),
    ):
        summary, full = through_codec(tmp_path, source, f"out{suffix}", **options)
        assert hausdorff(pcgc.read(summary["input"]).points, full) - ROUNDING <= summary["max_error"]
        for low, high in np.sort(full, axis=0)[[(9, -9), (20, -31)], :]:
            part = tmp_path / f"part{suffix}"
            decode_file(tmp_path / "out.bin", part, DecodeOptions(region=[*low, *high]), force=True)
            assert np.array_equal(pcgc.read(part).points, full[((full >= low) & (full <= high)).all(axis=1)])


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_every_format_holds_a_previews_centres(tmp_path, suffix):
    for points in (blob(10), blob(10) + 2**33):
        _, centres = through_codec(tmp_path, points, f"out{suffix}", DecodeOptions(lod=2), lossless=True)
        assert same_set(centres, points // 4 * 4 + 1.5)


@pytest.mark.parametrize("name", ["in.las", "in.ply", "in.pcd", "in.npy", "in.bin", "in.pcd.bin"])
def test_an_exact_stream_restores_the_file_byte_for_byte(tmp_path, survey, short_chunks, name):
    if name == "in.las":
        laspy.read(survey).write(tmp_path / name)
    else:
        pcgc.write(tmp_path / name, scan(6, 200))
    summary, _ = through_codec(tmp_path, tmp_path / name, f"out.{name}")
    assert summary["whole"] and (tmp_path / f"out.{name}").read_bytes() == (tmp_path / name).read_bytes()


@pytest.mark.parametrize(
    "options",
    [{}, {"quality": 1}, {"max_error": 0.01}, {"geometry_only": True, "quality": 5, "cube_size": 64}],
    ids=str,
)
def test_a_las_file_that_uses_all_of_int32_can_be_written_back(tmp_path, options):
    steps = np.vstack([np.random.default_rng(0).integers(-(2**31), 2**31, (50, 3)), [[-(2**31)] * 3, [2**31 - 1] * 3]])
    source = write_las(tmp_path / "in.las", steps, (3.1e-8, 2.7e-8, 4.3e-9))
    summary, decoded = through_codec(tmp_path, source, "out.las", **options)
    assert hausdorff(pcgc.read(source).points, decoded) <= summary["max_error"]
    assert laspy.read(tmp_path / "out.las").header.scales.tolist() == [3.1e-8, 2.7e-8, 4.3e-9]


@pytest.fixture
def mesh(tmp_path):
    """Its vertices alone would be a surface."""
    faces = np.array([([n, n + 1, n + 2],) for n in range(99)], [("vertex_indices", "i4", (3,))])
    elements = [PlyElement.describe(records_of(blob(6)), "vertex"), PlyElement.describe(faces, "face")]
    PlyData(elements, comments=["a strip"]).write(tmp_path / "mesh.ply")
    return tmp_path / "mesh.ply"


@pytest.mark.parametrize("options", [{}, {"voxel_size": 2}, {"any_order": True}], ids=str)
def test_faces_keep_their_vertices_in_place(tmp_path, mesh, options):
    summary, decoded = through_codec(tmp_path, mesh, "out.ply", **options)
    assert np.linalg.norm(decoded - blob(6), axis=1).max() <= summary["max_error"]
    ply = PlyData.read(tmp_path / "out.ply")
    assert (ply.comments, ply["face"]["vertex_indices"][98].tolist()) == (["a strip"], [98, 99, 100])


def test_faces_are_left_out_only_on_request(tmp_path, mesh):
    summary, _ = through_codec(tmp_path, mesh, "out.ply", drop="faces")
    ply = PlyData.read(tmp_path / "out.ply")
    assert (summary["not_held"], "face" in ply, ply.comments) == (["faces"], False, ["a strip"])


def test_the_faces_of_an_obj_are_held_and_named_where_a_format_leaves_them_out(tmp_path):
    (tmp_path / "in.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1.5 0\nf 1 2 3\n")
    summary, decoded = through_codec(tmp_path, tmp_path / "in.obj", "out.ply")
    assert (summary["whole"], summary["not_held"], len(decoded)) == (True, [], 3)
    assert decode_file(tmp_path / "out.bin", tmp_path / "out.csv", DecodeOptions())["not_held"] == ["faces"]
    assert pcgc.info(tmp_path / "out.bin")["also_holds"] == ["faces"]


def test_decoding_names_the_fields_that_a_format_cannot_hold(tmp_path):
    (tmp_path / "in.pcgc").write_bytes(pcgc.encode(scan(3, 50)))
    assert decode_file(tmp_path / "in.pcgc", tmp_path / "out.bin", DecodeOptions())["not_held"] == ["row"]


@pytest.mark.parametrize("suffix", [".ply", ".pcd", ".npy", ".xyz", ".csv"])
def test_a_surface_takes_at_most_16_bytes_more_than_in_format_1(tmp_path, suffix):
    pcgc.write(tmp_path / f"in{suffix}", far_blobs(9))
    encode_file(tmp_path / f"in{suffix}", tmp_path / "out.pcgc", EncodeOptions(quality=5))
    stream = opened((tmp_path / "out.pcgc").read_bytes())
    header, (size,) = stream.header, stream.header.sizes
    sections = {
        HeaderSection.CODING: parts.write_voxel_coding(header.voxel_coding) + wire.unsigned(0, header.input_points),
        HeaderSection.TILES: parts.write_tile_entry(header.frames[0], size, with_repeats=False),
    }
    in_format_1 = len(MAGIC) + 2 + len(wire.sections(sections)) + size + 2 * wire.CHECKSUM_BYTES
    assert stream.size <= in_format_1 + 16


def test_the_summary_says_what_was_skipped_merged_and_left_out(tmp_path):
    columns = "".join(f"property float {name}\n" for name in ("x", "y", "z", "nx", "ny", "nz"))
    rows = "1 2 3 0 0 1\n1 2 3 0 0 1\nnan 0 0 0 0 1\n4 5 6 0 0 1\n"
    (tmp_path / "in.ply").write_text(f"ply\nformat ascii 1.0\nelement vertex 4\n{columns}end_header\n{rows}")
    summary, _ = through_codec(tmp_path, tmp_path / "in.ply", "out.ply", geometry_only=True, cube_size=64)
    assert (summary["points"], summary["skipped"], summary["merged"]) == (3, 1, 1)
    assert summary["not_held"] == ["normals", "order", "duplicates", "rows that are no points"]
    assert summary["bpp"] == 8 * (tmp_path / "out.bin").stat().st_size / 3
