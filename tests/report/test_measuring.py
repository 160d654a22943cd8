import math
import subprocess
import sys

import numpy as np
import pytest
from support import far_blobs, sweep

import pcgc
from pcgc.errors import InputError, ModelError, OptionError, OutputError
from pcgc.experiments import own_codec
from pcgc.experiments.store import REPORT, opened_store
from pcgc.metrics import distortion
from pcgc.report.options import ReportOptions


def test_a_row_is_what_encode_decode_info_and_compare_give(measure, read_csv, tmp_path):
    points = np.vstack([far_blobs(10), far_blobs(10)[:99]])
    pcgc.write(tmp_path / "blobs.ply", points)
    lossy, lossless = measure(tmp_path / "blobs.ply", qualities=[7], lossless=True, peak=2000).rows
    stream = pcgc.encode(pcgc.read(tmp_path / "blobs.ply"), quality=7, geometry_only=True)
    decoded = pcgc.decode(stream)
    expected = pcgc.compare(points, decoded, peak=2000)
    assert (lossy.bytes, lossy.bpp, lossy.output_points) == (len(stream), 8 * len(stream) / len(points), len(decoded))
    for measure_name in ("d1_psnr", "d2_psnr", "hausdorff", "peak", "normals"):
        assert getattr(lossy, measure_name) == getattr(expected, measure_name)
    sections = {name: size for name, size in pcgc.info(stream)["bytes"].items() if size and name != "total"}
    assert {name: getattr(lossy, f"{name}_bytes") for name in sections} == sections
    assert (lossless.d1_psnr, lossless.hausdorff) == (math.inf, 0)
    cells = read_csv(tmp_path / "out/results.csv")[0]
    assert (float(cells["d2_psnr"]), cells["error"]) == (lossy.d2_psnr, "")


@pytest.mark.parametrize(
    ("options", "settings"),
    [
        ({}, [*(f"q={quality}" for quality in range(1, 10)), "lossless"]),
        ({"qualities": [3, 1, 3]}, ["q=1", "q=3"]),
        ({"voxel_sizes": [0.1, 2]}, ["voxel-size=2", "voxel-size=0.1"]),
        ({"voxel_sizes": [2], "qualities": [4]}, ["q=4 voxel-size=2"]),
        ({"max_errors": [0.5]}, ["max-error=0.5"]),
        ({"max_errors": [0.5], "lossless": True}, ["lossless", "max-error=0.5"]),
    ],
)
def test_the_options_choose_the_settings(options, settings):
    assert [trial.setting for trial in own_codec.own_trials(ReportOptions(**options))] == settings


def test_lossless_on_floats_names_the_grid_that_it_chose(measure, tmp_path):
    np.save(tmp_path / "room.npy", sweep(3, 100))
    (row,) = measure(tmp_path / "room.npy", lossless=True).rows
    assert row.setting == f"lossless voxel-size={row.voxel_size}"
    assert 0 < row.hausdorff <= row.voxel_size * math.sqrt(3) / 2
    assert row.output_points == row.input_points


def test_normals_are_estimated_once_a_cloud(measure, scatter, monkeypatch):
    calls, estimate = [], distortion.estimate_normals
    monkeypatch.setattr(distortion, "estimate_normals", lambda tree: calls.append(tree) or estimate(tree))
    assert len(measure(scatter("a.ply"), qualities=[1, 2, 3]).rows) == 3
    assert len(calls) == 1


def test_broken_inputs_get_a_row_each_and_the_rest_finish(measure, scatter, tmp_path):
    (tmp_path / "in/cut.ply").write_bytes(scatter("in/good.ply").read_bytes()[:-9])
    np.save(tmp_path / "in/none.npy", np.empty((0, 3)))
    np.save(tmp_path / "in/one.npy", [[0.5, 1, 2]])
    (tmp_path / "bare").mkdir()
    report = measure([tmp_path / name for name in ("in", "absent.ply", "bare")], lossless=True)
    faults = {"cut": "truncated", "none": "no points", "absent": "No such file", "bare": "holds no point cloud"}
    assert [row.cloud for row in report.failed] == list(faults)
    assert all(faults[row.cloud] in row.error for row in report.failed)
    assert [row.cloud for row in report.rows if row.bytes] == ["good", "one"]


def test_a_failed_setting_spares_the_others_and_is_tried_again(measure, scatter, monkeypatch):
    cloud, encode = scatter("a.ply"), own_codec.OwnTrial.run
    with monkeypatch.context() as patch:
        patch.setattr(own_codec.OwnTrial, "run", lambda *given: 1 / 0 if given[0].setting == "q=2" else encode(*given))
        report = measure(cloud, qualities=[1, 2, 3])
    assert [row.error for row in report.rows] == [None, "ZeroDivisionError: division by zero", None]
    report = measure(cloud, qualities=[1, 2, 3])
    assert (report.measured, report.reused, report.failed) == (1, 2, [])


def test_inputs_of_one_name_stay_distinct_and_one_input_counts_once(measure, scatter, tmp_path):
    paths = [scatter(name, seed) for seed, name in enumerate(["a/x.ply", "b/x.ply", "b/x.xyz", "b/y.ply"])]
    report = measure([tmp_path / "a", tmp_path / "b", paths[0]], qualities=[1])
    assert [row.cloud for row in report.rows] == ["a/x.ply", "b/x.ply", "x.xyz", "y"]
    assert len({row.d1_psnr for row in report.rows}) == 4


def test_a_report_is_never_taken_for_clouds(measure, scatter, tmp_path):
    scatter("in/a.ply")
    measure(tmp_path / "in", tmp_path / "in/first", qualities=[1])
    for inputs in ([tmp_path / "in"], list((tmp_path / "in").iterdir())):
        assert [row.cloud for row in measure(inputs, tmp_path / "in/second", qualities=[1]).rows] == ["a"]


def test_other_files_are_not_clobbered(measure, scatter, tmp_path):
    cloud = scatter("in/a.ply")
    (tmp_path / "out").mkdir()
    (tmp_path / "out/results.csv").write_text("1,2,3\n")
    for output, words in ((tmp_path / "out", "--force"), (cloud, "it is a file"), (cloud.parent, "it is an input")):
        with pytest.raises(OutputError, match=words):
            measure(cloud.parent, output, qualities=[1])
    with pytest.raises(OutputError, match="never replaced"):
        measure(tmp_path / "out/results.csv", qualities=[1], force=True)
    assert (tmp_path / "out/results.csv").read_text() == "1,2,3\n"
    assert not measure(cloud, qualities=[1], force=True).failed


def test_two_runs_do_not_share_a_folder(measure, scatter, tmp_path):
    with (
        opened_store(tmp_path / "out", force=False, inputs=[], kind=REPORT),
        pytest.raises(OutputError, match="another report"),
    ):
        measure(scatter("a.ply"))


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"qualities": [0]}, OptionError),
        ({"voxel_sizes": [math.nan]}, OptionError),
        ({"peak": -1}, OptionError),
        ({"peak": "30"}, OptionError),
        ({"qualities": 5}, OptionError),
        ({"qualities": ["5"]}, OptionError),
        ({"models": "mine.safetensors"}, OptionError),
        ({"lossless": "no"}, OptionError),
        ({"geographic": "yes"}, OptionError),
        ({"threads": 0}, OptionError),
        ({"rate_axis": "cubic"}, OptionError),
        ({"name": "Mine"}, OptionError),
        ({"name": "pcgc", "decoded": ["theirs"]}, OptionError),
        ({"streams": ["theirs"]}, OptionError),
        ({"decoded": ["absent"]}, InputError),
        ({"gpcc_configs": ["a.cfg"]}, OptionError),
        ({"colour": True, "max_errors": [1]}, OptionError),
        ({"quality": 5}, OptionError),
        ({"tmc3": "absent/tmc3"}, OptionError),
        ({"models": ["absent.safetensors"]}, ModelError),
        ({"anchors": ["absent.csv"]}, InputError),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(measure, scatter, tmp_path, options, error):
    with pytest.raises(error):
        measure(scatter("a.ply"), **options)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("inputs", "output"), [(5, "out"), ([None], "out"), ("a.ply", None)])
def test_what_is_no_path_is_refused(inputs, output):
    with pytest.raises(OptionError, match="must be a"):
        pcgc.write_report(inputs, output)


def test_help_loads_no_numpy():
    script = "import sys; sys.modules['numpy'] = None; from pcgc.cli.main import main; main()"
    assert b"--anchors" in subprocess.check_output([sys.executable, "-c", script, "report", "--help"])


def test_a_geographic_cloud_is_coded_and_measured_in_metres(measure, tmc3, tmp_path):
    degrees = sweep(3, 100) / (55_800, 111_412, 1) + (10, 60, 0)
    np.savetxt(tmp_path / "named.csv", degrees, "%.10f", ",", header="lon,lat,height", comments="")
    np.save(tmp_path / "bare.npy", degrees)
    (refused,) = measure(tmp_path / "bare.npy", voxel_sizes=[0.1]).failed
    assert "--geographic" in refused.error
    for name, options in (("named.csv", {}), ("bare.npy", {"geographic": True})):
        rows = measure(tmp_path / name, voxel_sizes=[0.1], tmc3=tmc3, **options).rows
        assert [row.setting for row in rows] == ["voxel-size=0.1"] * 4
        assert all(0.05 < row.hausdorff <= 0.1 * math.sqrt(3) / 2 for row in rows)
        assert rows[0].peak == pytest.approx(np.ptp(sweep(3, 100), axis=0).max(), rel=1e-3)


def test_columns_name_only_the_inputs_that_have_no_names(measure, tmp_path):
    points = np.random.default_rng(0).integers(0, 64, (150, 3)).astype("<f4")
    timed = np.column_stack([np.arange(150, dtype="<f4") * 1000, points])
    (tmp_path / "in").mkdir()
    timed.tofile(tmp_path / "in/a.bin")
    np.save(tmp_path / "in/b.npy", timed)
    np.save(tmp_path / "in/c.npy", points)
    np.savetxt(tmp_path / "in/d.txt", timed, "%g")
    np.savetxt(tmp_path / "in/e.csv", np.roll(timed, -1, axis=1), "%g", ",", header="x,y,z,time", comments="")
    pcgc.write(tmp_path / "in/f.ply", points)
    pcgc.write(tmp_path / "in/g.xyz", points)
    report = measure(tmp_path / "in", voxel_sizes=[4], columns="time,x,y,z")
    assert (len(report.rows), {(row.peak, row.d1_psnr) for row in report.rows}) == (7, {(63, report.rows[0].d1_psnr)})
    assert measure(tmp_path / "in/a.bin", voxel_sizes=[4], columns=["x", "y", "z", "w"]).rows[0].peak > 63
