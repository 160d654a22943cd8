"""What `encode`, `decode` and `info` say of a scan."""

import json
import re
from pathlib import Path

import pytest
from support import scan, sweep

import pcgc

DEGREES = Path(__file__).parents[1] / "io" / "data" / "lonlat.las"


@pytest.fixture(autouse=True)
def files(tmp_path):
    pcgc.write(tmp_path / "scan.ply", scan(20, 400))


def lines(outcome):
    assert outcome.status == 0, outcome.stderr
    return dict(re.split(" {2,}", line.strip(), maxsplit=1) for line in outcome.stdout.splitlines())


def test_a_large_exact_default_says_so_and_names_what_would_shrink_it(cli):
    shown = lines(cli("encode", "scan.ply", "out.pcgc"))
    assert shown["exact"].startswith("the whole file") and "not held" not in shown
    assert all(option in shown["for less"] for option in ("-q 5", "--drop intensity", "--geometry-only"))
    saved = int(re.search(r"saves (\d+)%", shown["for less"])[1]) / 100
    assert cli("encode", "scan.ply", "less.pcgc", "--drop", "intensity").status == 0
    assert Path("less.pcgc").stat().st_size / Path("out.pcgc").stat().st_size == pytest.approx(1 - saved, abs=0.02)


def test_a_small_stream_gets_no_advice(cli):
    pcgc.write("small.ply", scan(3, 50))
    assert "for less" not in lines(cli("encode", "small.ply", "out.pcgc"))


@pytest.mark.parametrize(
    ("options", "exact", "not_held"),
    [
        ("--max-error 0.01", "intensity, row; the order", None),
        ("--drop row --drop intensity --fast", "x, y, z; the order", "intensity, row"),
        ("--geometry-only --keep-order", "x, y, z", "intensity, row"),
    ],
)
def test_the_summary_and_info_agree_on_what_is_exact(cli, options, exact, not_held):
    shown = lines(cli("encode", "scan.ply", "out.pcgc", *options.split()))
    assert (shown["exact"], shown.get("not held"), shown.get("for less")) == (exact, not_held, None)
    assert lines(cli("info", "out.pcgc"))["exact"] == exact


def test_each_fields_bytes_are_given_and_add_up(cli):
    encoded = json.loads(cli("encode", "scan.ply", "out.pcgc", "--json").stdout)
    info = json.loads(cli("info", "out.pcgc", "--json").stdout)
    assert encoded["field_bytes"] == info["field_bytes"] and list(info["field_bytes"]) == list(scan().dtype.names)
    assert info["field_bytes"]["intensity"] > 8000 * 6.6 / 8  # its entropy
    shares = re.findall(r"^  .*?([\d,]+) \(", cli("info", "out.pcgc").stdout, re.MULTILINE)
    assert sum(int(size.replace(",", "")) for size in shares) == Path("out.pcgc").stat().st_size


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
