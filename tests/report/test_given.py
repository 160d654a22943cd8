"""The user's own codec as a report's subject."""

import math

import numpy as np
import pytest

import pcgc
from pcgc.errors import InputError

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
