"""What `encode`, `decode` and `info` say."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from plyfile import PlyData, PlyElement
from support import blob, painted, records_of, scan, sweep, voxelised, write_las

import pcgc

DEGREES = Path(__file__).parents[1] / "io" / "data" / "lonlat.las"


@pytest.fixture(autouse=True)
def files(tmp_path):
    pcgc.write(tmp_path / "scan.ply", scan(20, 400))


def lines(outcome):
    assert outcome.status == 0, outcome.stderr
    return dict(re.split(" {2,}", line.strip(), maxsplit=1) for line in outcome.stdout.splitlines())


def first(shown):
    return next(iter(shown.items()))


def accounted(outcome):
    return sum(int(size.replace(",", "")) for size in re.findall(r"^  .*?([\d,]+) \(", outcome.stdout, re.MULTILINE))


def coloured(points):
    return records_of(points, **dict(zip(("red", "green", "blue"), painted(points).T, strict=True)))


def write_mesh(path):
    faces = np.zeros(3000, [("vertex_indices", "i4", (3,))])
    faces["vertex_indices"] = np.random.default_rng(0).integers(0, 600, (3000, 3))
    PlyData([PlyElement.describe(records_of(sweep(6, 100)), "vertex"), PlyElement.describe(faces, "face")]).write(path)


def test_a_large_exact_default_says_so_and_names_what_would_shrink_it(cli):
    shown = lines(cli("encode", "scan.ply", "out.pcgc"))
    share = Path("out.pcgc").stat().st_size / Path("scan.ply").stat().st_size
    assert first(shown) == ("exact", f"the same bytes; {share:.1%} of the input's size")
    assert "not held" not in shown and "to keep all" not in shown
    assert all(option in shown["for less"] for option in ("-q 5", "--drop intensity", "--geometry-only"))
    saved = int(re.search(r"saves (\d+)%", shown["for less"])[1]) / 100
    assert cli("encode", "scan.ply", "less.pcgc", "--drop", "intensity").status == 0
    assert Path("less.pcgc").stat().st_size / Path("out.pcgc").stat().st_size == pytest.approx(1 - saved, abs=0.02)


def test_a_voxelised_surface_is_said_to_be_lossy_with_the_way_to_keep_it(cli):
    pcgc.write("frame.ply", coloured(voxelised(12)))
    outcome = cli("encode", "frame.ply", "out.pcgc")
    shown = lines(outcome)
    assert first(shown)[0] == "lossy" and shown["lossy"].startswith("positions, colours, order; ")
    assert accounted(outcome) == Path("out.pcgc").stat().st_size
    assert first(lines(cli("encode", "frame.ply", "all.pcgc", *shown["to keep all"].split())))[0] == "exact"


def test_the_hint_for_a_shuffled_coloured_scan_saves_far_more_than_a_quality_alone(cli):
    random = np.random.default_rng(0)
    pcgc.write("room.ply", coloured(random.permutation(blob(12) + random.normal(size=blob(12).shape))))
    hint = lines(cli("encode", "room.ply", "out.pcgc"))["for less"].partition(" is lossy")[0]
    assert hint == "-q 5 --any-order --colour-quality 5"
    hinted, plain = (
        json.loads(cli("encode", "room.ply", "less.pcgc", "--force", "--json", *options.split()).stdout)["bytes"]
        for options in (hint, "-q 5")
    )
    assert hinted < plain / 2


def test_rounding_is_not_advised_where_the_positions_take_few_of_the_bytes(cli):
    weights = np.random.default_rng(0).normal(size=(300, 40)).astype("f4")
    pcgc.write("splat.npy", records_of(sweep(3, 100), weights=weights))
    assert lines(cli("encode", "splat.npy", "out.pcgc"))["for less"].startswith("--drop weights saves ")


def test_faces_have_their_bytes_and_their_hint(cli):
    write_mesh("mesh.ply")
    outcome = cli("encode", "mesh.ply", "out.pcgc")
    shown, size = lines(outcome), Path("out.pcgc").stat().st_size
    assert accounted(outcome) == size and "--any-order" not in shown["for less"]
    assert lines(cli("encode", "mesh.ply", "less.pcgc", "--drop", "faces"))["lossy"].startswith("without faces; ")
    saved = size - Path("less.pcgc").stat().st_size
    assert int(shown["faces"].split()[0].replace(",", "")) == pytest.approx(saved, abs=80)  # the hash goes too
    assert f"--drop faces saves {saved / size:.0%}" in shown["for less"]


def test_a_folder_is_lossy_if_any_file_is_and_accounts_for_every_byte(cli):
    Path("in").mkdir()
    write_mesh("in/mesh.ply")
    assert first(lines(cli("encode", "in", "exact")))[0] == "exact"
    pcgc.write("in/frame.ply", voxelised(12))
    outcome = cli("encode", "in", "out")
    size, input_size = (sum(path.stat().st_size for path in Path(name).glob("[!.]*")) for name in ("out", "in"))
    expected = f"in 1 of 2 files: positions, order; {size / input_size:.1%} of the input's size"
    assert first(lines(outcome)) == ("lossy", expected) and accounted(outcome) == size


def test_json_and_python_give_the_verdict_the_share_and_every_byte(cli):
    result = json.loads(cli("encode", "scan.ply", "out.pcgc", "--json", "--max-error", 0.1, "--drop", "row").stdout)
    assert (result["exact"], result["lossy"]) == (False, ["positions", "row"])
    assert (
        result["share"] == result["bytes"] / result["input_bytes"] == result["bytes"] / Path("scan.ply").stat().st_size
    )
    assert sum((result["field_bytes"] | result["other_bytes"]).values()) == result["bytes"]
    encoded = pcgc.encode_with_summary(scan())
    assert (encoded.exact, encoded.share) == (True, len(encoded.stream) / scan().nbytes)


def test_geometry_alone_keeps_a_surveys_reference_system_and_does_not_deny_it(cli):
    write_las("in.las", sweep(3, 50) * 100, wkt='PROJCS["a map"]')
    assert "reference system" not in lines(cli("encode", "in.las", "out.pcgc", "--geometry-only"))["not held"]
    assert cli("decode", "out.pcgc", "out.las").status == 0 and b'PROJCS["a map"]' in Path("out.las").read_bytes()


@pytest.mark.parametrize(
    ("points", "options"),
    [(sweep(3, 50) + np.array([500_000, 400_000, 0]), {}), (voxelised(9) * 0.37, {"quality": 5})],
    ids=["records", "voxels"],
)
def test_decode_states_how_far_the_digits_of_float32_lie_from_its_value(cli, points, options):
    Path("in.pcgc").write_bytes(pcgc.encode(records_of(points), **options))
    stated = json.loads(cli("decode", "in.pcgc", "out.csv", "--json").stdout)["text_error"]
    errors = np.linalg.norm(np.loadtxt("out.csv", delimiter=",", skiprows=1) - pcgc.decode("in.pcgc"), axis=1)
    assert 0 < errors.max() <= stated < 4 * errors.max()
    assert "digits" in lines(cli("decode", "in.pcgc", "out.xyz")) and "digits" not in lines(
        cli("decode", "in.pcgc", "out.ply")
    )


def test_a_small_stream_gets_no_advice(cli):
    pcgc.write("small.ply", scan(3, 50))
    assert "for less" not in lines(cli("encode", "small.ply", "out.pcgc"))


@pytest.mark.parametrize(
    ("options", "lossy", "exact", "not_held"),
    [
        ("--max-error 0.01", "positions", "intensity, row; the order", None),
        ("--drop row --drop intensity --fast", "without intensity, row", "x, y, z; the order", "intensity, row"),
        ("--geometry-only --keep-order", "without intensity, row", "x, y, z", "intensity, row"),
    ],
)
def test_the_summary_and_info_agree_on_what_is_exact(cli, options, lossy, exact, not_held):
    shown = lines(cli("encode", "scan.ply", "out.pcgc", *options.split()))
    assert first(shown)[0] == "lossy" and first(shown)[1].startswith(f"{lossy}; ")
    assert (shown["unchanged"], shown.get("not held"), shown.get("for less")) == (exact, not_held, None)
    assert lines(cli("info", "out.pcgc"))["exact"] == exact


def test_each_fields_bytes_are_given_and_add_up(cli):
    encoded = json.loads(cli("encode", "scan.ply", "out.pcgc", "--json").stdout)
    info = json.loads(cli("info", "out.pcgc", "--json").stdout)
    assert encoded["field_bytes"] == info["field_bytes"] and list(info["field_bytes"]) == list(scan().dtype.names)
    assert info["field_bytes"]["intensity"] > 8000 * 6.6 / 8  # its entropy
    assert accounted(cli("info", "out.pcgc")) == Path("out.pcgc").stat().st_size


def test_decode_names_what_the_file_lacks(cli):
    Path("in.pcgc").write_bytes(pcgc.encode(scan(3, 50)))
    assert lines(cli("decode", "in.pcgc", "out.bin"))["not held"].startswith("row;")


def test_merged_points_are_counted_apart_from_duplicates(cli):
    pcgc.write("near.ply", [[0, 0, 0], [0, 0, 0], [0.25, 0, 0], [0, 0.25, 0], *sweep(2, 3)])
    shown = lines(cli("encode", "near.ply", "out.pcgc", "--geometry-only", "--voxel-size", 1))
    assert "1 duplicates merged; 2 distinct points merged" in shown["points"]


def test_lengths_of_a_geographic_cloud_are_said_to_be_metres(cli):
    shown = lines(cli("encode", DEGREES, "out.pcgc", "--voxel-size", 0.5))
    assert shown["voxel size"] == "0.5 m on the ground" and shown["worst error"].endswith("m on the ground")


def test_info_gives_a_streams_own_format(cli):
    assert lines(cli("info", Path(__file__).parents[1] / "golden/format-1/quality-5.bin"))["format"].startswith("1,")


def test_a_long_series_of_fields_takes_one_line(cli, tmp_path):
    values = np.random.default_rng(0).integers(0, 256, (9, 200)).astype("u1")
    names = [*(f"f_rest_{number}" for number in range(7)), "rot_0", "rot_1"]
    pcgc.write(tmp_path / "splat.ply", records_of(sweep(2, 100), **dict(zip(names, values, strict=True))))
    outcome = cli("encode", "splat.ply", "splat.pcgc", "--fast")
    assert [name for name in lines(outcome) if "_" in name] == ["f_rest_0 to f_rest_6", "rot_0", "rot_1"]
    assert accounted(outcome) == (tmp_path / "splat.pcgc").stat().st_size
