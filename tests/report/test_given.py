"""The user's own codec as a report's subject."""

import json
import math
import shutil

import click
import numpy as np
import pytest
from click.testing import CliRunner
from pcgc.cli.main import commands
from support import blob

import pcgc
from pcgc.errors import InputError, OptionError
from pcgc.experiments.own_codec import OwnTrial

STEPS = (16, 8, 4, 2)


@pytest.fixture
def theirs(scatter, tmp_path):
    """Two clouds of one name, and a codec that rounds them, at four rates."""
    for seed, name in enumerate(["a/x", "b/x"]):
        points = pcgc.read(scatter(f"in/{name}.ply", seed)).points
        for step in STEPS:
            for folder in ("decoded", "streams"):
                (tmp_path / folder / f"r{step}" / name).parent.mkdir(parents=True)
            pcgc.write(tmp_path / f"decoded/r{step}/{name}.xyz", np.rint(points / step) * step)
            (tmp_path / f"streams/r{step}/{name}.code").write_bytes(bytes(1600 // step))
    return {folder: [tmp_path / folder / f"r{step}" for step in STEPS] for folder in ("decoded", "streams")}


def test_it_is_measured_as_compare_does_and_meets_every_other_curve(tabulate, theirs, tmc3, tmp_path):
    points = "".join(f"Paper,a/x.ply,{step},{20 + step}\n" for step in (5, 10, 15, 20))
    (tmp_path / "paper.csv").write_text(f"codec,cloud,bpp,d1_psnr\n{points}")
    options = {"voxel_sizes": STEPS, "tmc3": tmc3, "anchors": [tmp_path / "paper.csv"]}
    report = tabulate(tmp_path / "in", name="Mine", **theirs, **options)
    first, expected = (
        report.rows[0],
        pcgc.compare(*map(pcgc.read, (tmp_path / "in/a/x.ply", tmp_path / "decoded/r16/a/x.xyz"))),
    )
    assert (first.codec, first.setting, first.bpp) == ("Mine", "r16", 800 / 150)
    assert (first.d1_psnr, first.d2_psnr) == (expected.d1_psnr, expected.d2_psnr)
    figures = {row.anchor: row for row in report.bd if (row.cloud, row.codec, row.metric) == ("a/x.ply", "Mine", "D1")}
    assert list(figures) == ["pcgc", "draco", "gpcc-octree", "laz", "Paper (published)"]
    assert all(row.bd_rate_percent is not None for row in figures.values())
    assert {row.codec for row in report.bd} == {"Mine", "pcgc"} and "Mine (published)" not in report.page.read_text()


def test_without_streams_it_has_no_rate_and_the_default_sweep_still_runs(tabulate, theirs, tmp_path):
    report = tabulate(tmp_path / "in/a", decoded=theirs["decoded"][:1])
    assert [(row.codec, row.bpp is None) for row in report.rows] == [("decoded", True)] + [("pcgc", False)] * 10
    assert "--streams" in report.notes[0]


def test_clouds_and_streams_may_share_a_folder_among_the_inputs(measure, scatter, tmp_path):
    scatter("in/x.ply"), scatter("in/mine/x.ply")
    (tmp_path / "in/mine/x.bin").write_bytes(bytes(15))
    given, _ = measure(
        tmp_path / "in", lossless=True, decoded=[tmp_path / "in/mine"], streams=[tmp_path / "in/mine"]
    ).rows
    assert (given.bpp, given.lossless, given.d1_psnr) == (0.8, True, math.inf)


def test_a_file_never_stands_for_two_clouds(measure, theirs, scatter, tmp_path):
    with pytest.raises(InputError, match=r"no cloud for a/x\.ply"):
        measure(tmp_path / "in", decoded=[scatter("flat/x.ply").parent])
    assert not (tmp_path / "out").exists()


def test_a_rerun_measures_only_the_files_that_changed(measure, theirs, tmp_path):
    measure(tmp_path / "in", lossless=True, **theirs)
    (tmp_path / "decoded/r2/a/x.xyz").write_text("")
    (tmp_path / "streams/r4/b/x.code").write_bytes(bytes(7))
    report = measure(tmp_path / "in", lossless=True, **theirs)
    assert (report.measured, report.reused, [row.setting for row in report.failed]) == (1, 8, ["r2"])
    assert 7 in [row.bytes for row in report.rows]


@pytest.fixture
def command(measure, theirs, tmp_path, monkeypatch):
    """A report of the codecs A and B from the command line. A number stands for the folders of that step."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        folders = {step: [f"--decoded=decoded/r{step}", "--streams", f"streams/r{step}"] for step in STEPS}
        arguments = [part for word in words for part in folders.get(word, [word])]
        common = ["report", "in", "-o", "out", "--threads=1", "--json"]
        finished = CliRunner().invoke(commands, common + arguments, standalone_mode=False, catch_exceptions=False)
        return [(row["codec"], row["setting"], row["bytes"]) for row in json.loads(finished.stdout)["rows"]]

    return run


def test_each_name_begins_a_codec_and_a_single_one_covers_all(command):
    found = command("--name=A", 16, "--name", "B, v2", 8, "--decoded=decoded/r4", "--streams=streams/r2",
                    "--name=C", "--decoded=decoded/r2", "--name=A", 2, "--codecs=A,C", "--codecs=B, v2")  # fmt: skip
    assert found[:5] == [
        ("A", "r16", 100),
        ("A", "r2", 800),
        ("B, v2", "r8", 200),
        ("B, v2", "r4", 800),
        ("C", "r2", None),
    ]
    assert command(16, "--name=A", 8, "--codecs=A")[:2] == [("A", "r16", 100), ("A", "r8", 200)]


@pytest.mark.parametrize(
    ("words", "fault"),
    [
        ((16, "--name=A", 8, "--name=B"), "each --name comes before its --decoded"),
        (("--name=A", "--name=B", 16, 8), "A has no folders"),
        (("--name=A", "--decoded=decoded/r4", "--name=B", 8, "--streams=streams/r4"), "'B' has 1 --decoded and 2"),
        (("--name=A", 16, "--name=Draco", 8), "'Draco' does not"),
        (("--name=pcgc (dense)", 16, "--model=dense"), "that of another curve"),
        (("--name=A", 16, "--codecs=A,gpcc"), "'gpcc', which is none of these codecs: A, pcgc, gpcc-octree"),
        (("--anchor=A",), "--anchor names 'A'"),
        (("--codecs=draco", "--no-peers"), "draco cannot be run"),
        (("--colour-model=colour",), "needs --colour"),
    ],
)
def test_what_cannot_be_meant_is_refused_before_any_work(command, tmp_path, words, fault):
    with pytest.raises((OptionError, click.UsageError), match=fault):
        command(*words)
    assert not (tmp_path / "out").exists()


def test_the_peers_answer_the_same_settings_without_pcgc_being_run(tabulate, theirs, tmc3, tmp_path, monkeypatch):
    pcgc.write(tmp_path / "ball.ply", blob(8, (20, 20, 20)))
    inputs, options = [tmp_path / "ball.ply", tmp_path / "in/a"], {"qualities": [2, 7], "lossless": True, "force": True}

    def peers_rows(codecs):
        rows = tabulate(inputs, codecs=codecs, peers=True, **options).rows
        return [(row.codec, row.setting, row.bytes, row.lossless) for row in rows if row.codec != "pcgc"]

    beside = peers_rows(["pcgc", "Draco"])
    monkeypatch.delattr(OwnTrial, "run")
    assert peers_rows("draco") == beside and {row[0] for row in beside} == {"draco"}
    again = tabulate(inputs, codecs="draco,gpcc-custom", tmc3=tmc3, **options | {"force": False})
    assert (again.measured, again.reused, again.missing_peers) == (0, len(beside), {})
    assert again.notes[0].startswith("gpcc-custom has no result")


def test_bd_figures_are_between_the_codecs_or_against_the_anchor(tabulate, theirs, tmp_path):
    twice = shutil.copytree(tmp_path / "streams", tmp_path / "twice")
    for path in twice.rglob("*.code"):
        path.write_bytes(path.read_bytes() * 2)
    streams = {"A": theirs["streams"], "B": [twice / folder.name for folder in theirs["streams"]]}
    options = {"decoded": dict.fromkeys("AB", theirs["decoded"]), "streams": streams, "codecs": "A,B"}

    def means(**more):
        rows = tabulate(tmp_path / "in/a", **options, **more).bd
        return {(row.codec, row.anchor): round(row.bd_rate_percent, 6) for row in rows}, rows[0].method

    assert means()[0] == {("A", "B"): -50, ("B", "A"): 100}
    figures, method = means(anchor="A", bd="cubic")
    assert figures == {("B", "A"): 100} and "cubic" in method and "cubic" in (tmp_path / "out/bd.tex").read_text()
    assert set(means(anchor="draco", peers=True, voxel_sizes=STEPS)[0]) == {("A", "draco"), ("B", "draco")}
    assert "| Cloud | A D1 | A D2 | B D1 | B D2 |" in (tmp_path / "out/bd.md").read_text()


@pytest.mark.parametrize(
    ("original", "decoded", "stream"),
    [
        ("x.ply", "x.ply", "x.ply.pcgc"),
        ("x.ply", "x.ply.bin.ply", "x.ply.bin"),
        ("x.v2.ply.gz", "x.v2.pcgc.xyz", "x.v2.ply.gz.drc"),
        ("x.pcd.bin", "x.pcd.bin", "x.pcd.bin.pcgc"),
    ],
)
def test_a_file_may_keep_its_originals_extension(measure, scatter, tmp_path, original, decoded, stream):
    folder = scatter(f"mine/{decoded}").parent
    (folder / stream).write_bytes(bytes(15))
    (folder / "x.v3.drc").touch()
    (row,) = measure(scatter(original), decoded=[folder], streams=[folder], codecs="decoded").rows
    assert (row.bytes, row.lossless) == (15, True)


def test_a_codec_may_state_its_times_and_its_bytes(tabulate, paint, tmp_path):
    folder = paint(tmp_path / "mine/a.ply", blob(5), np.full(blob(5).shape, 99)).parent
    (folder / "a.bin").write_bytes(bytes(50))

    def row(stats, **options):
        (folder / "stats.csv").write_text(stats, "utf-8-sig")
        original = tmp_path / "a.ply" if (tmp_path / "a.ply").exists() else paint(tmp_path / "a.ply", blob(5))
        return tabulate(original, decoded=[folder], streams=[folder], codecs="decoded", **options).rows[0]

    found = row("cloud, encode_seconds ,decode_seconds,geometry_bytes\r\nother,1,1,1\r\na.ply,2.5,,20\r\n")
    assert (found.bytes, found.encode_seconds, found.decode_seconds) == (20, 2.5, None)
    assert "| a | 2.500 (a) | \N{EN DASH} (b) |" in (tmp_path / "out/times.md").read_text("utf-8")
    for stats in ("Cloud;Color Bytes\n;\na;35\n", ",cloud,colour_bytes\n0,a,35.0\n", "cloud\tcolour_bytes\na\t35\t\n"):
        assert row(stats).bytes == 15
    for stats, colour_bytes in (("cloud,colour_bytes\na,35\n", 35), ("cloud,geometry_bytes\na,20\n", 30)):
        found = row(stats, colour=True)
        assert (found.bytes, found.colour_bytes) == (50, colour_bytes)
    for stats, fault in {
        "cloud,colour_byte\na,1": "a column 'colour_byte'",
        "Times\ncloud,colour_bytes\na,1": "no column 'cloud'",
        "": "no column 'cloud'",
        "cloud,colour_bytes,color_bytes\na,1,2": "'colour_bytes' twice",
        "cloud;colour_bytes\na;9.000": "line 2 has '9.000' .* thousands",
        "cloud;encode_seconds\n\na;1,5": "line 3 has '1,5'",
        "cloud,colour_bytes\na,1.5": "line 2 has '1.5'",
        "cloud,encode_seconds\na,1,5": "more cells",
        "cloud,encode_seconds\nb,1": "no lines for a",
        "cloud,geometry_bytes,colour_bytes\na,30,30": "states 60 bytes",
    }.items():
        with pytest.raises(InputError, match=fault):
            row(stats)


def test_a_stated_name_with_a_dot_is_not_taken_for_another_cloud(measure, scatter, tmp_path):
    folder = tmp_path / "mine"
    for name in ("scan", "scan.2"):
        scatter(f"in/{name}.ply"), scatter(f"mine/{name}.ply"), (folder / f"{name}.bin").write_bytes(bytes(50))
    (folder / "stats.csv").write_text("cloud,geometry_bytes\nscan,10\nscan.2,20\n")
    rows = measure(tmp_path / "in", decoded=[folder], streams=[folder], codecs="decoded").rows
    assert {row.cloud: row.bytes for row in rows} == {"scan": 10, "scan.2": 20}


def test_a_rate_of_geometry_that_may_hold_colours_is_noted(tabulate, paint, tmp_path):
    folder = paint(tmp_path / "mine/a.ply", blob(5)).parent
    (folder / "a.bin").write_bytes(bytes(50))
    original, options = (
        paint(tmp_path / "a.ply", blob(5)),
        {"decoded": [folder], "streams": [folder], "codecs": "decoded"},
    )
    (note,) = tabulate(original, **options).notes
    assert note.startswith("decoded: its clouds have colours")
    (folder / "stats.csv").write_text("cloud,geometry_bytes\na,50\n")
    assert tabulate(original, **options).notes == []


def test_an_anchor_without_a_curve_is_noted(tabulate, theirs, tmp_path):
    report = tabulate(tmp_path / "in/a", **theirs, codecs="decoded", anchor="pcgc", lossless=True)
    assert report.bd == [] and report.notes[0].startswith("pcgc: this anchor has no lossy point")


def test_a_dense_clouds_row_has_its_holes(measure, tmp_path):
    slab = np.indices((40, 40, 2)).reshape(3, -1).T
    (tmp_path / "mine").mkdir()
    pcgc.write(tmp_path / "a.ply", slab), pcgc.write(tmp_path / "mine/a.ply", slab[240:])
    (row,) = measure(tmp_path / "a.ply", decoded=[tmp_path / "mine"], codecs="decoded").rows
    assert row.holes == pytest.approx((120 + 6) / (1600 + 2 * 80))  # along z and y, of the pixels along all three
