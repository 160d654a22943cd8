import numpy as np
import pytest
from support import far_blobs, sweep

import pcgc
from pcgc.errors import InputError
from pcgc.experiments.peers import available
from pcgc.io import LasFrame

FAR = (500_000, 5_400_000, -20)
SENSOR = ("lasersTheta", "lasersZ", "lidarHeadPosition")


@pytest.mark.parametrize("name", ["room.npy", "room.las"])
def test_peers_code_the_voxels_that_we_did_and_are_measured_in_the_inputs_units(
    measure, tmc3, encoder_calls, tmp_path, name
):
    points = np.repeat(sweep(3, 100) + FAR, 2, axis=0)
    pcgc.write(tmp_path / name, points, las=LasFrame((0.001, 0.001, 0.01), FAR))
    rows = measure(tmp_path / name, qualities=[3], lossless=True, tmc3=tmc3).rows
    assert [row.codec for row in rows] == ["pcgc"] * 2 + ["draco"] * 2 + ["gpcc-octree"] * 2 + ["laz"] * 2
    for ours, peer in zip(rows[:2] * 3, rows[2:], strict=True):
        assert (peer.output_points, peer.voxel_size) == (ours.output_points, ours.voxel_size)
        assert (peer.d1_psnr, peer.d2_psnr, peer.hausdorff) == (ours.d1_psnr, ours.d2_psnr, ours.hausdorff)
        assert (peer.bpp, peer.skeleton_bytes) == (8 * peer.bytes / len(points), None)
    assert {call["planarEnabled"] for call in encoder_calls()} == {"1"}


def test_a_dense_cloud_gets_the_common_test_conditions(measure, tmc3, encoder_calls, tmp_path):
    pcgc.write(tmp_path / "blobs.ply", far_blobs(8))
    report = measure(tmp_path / "blobs.ply", qualities=[1, 4], tmc3=tmc3)
    assert not report.failed and "laz" not in {row.codec for row in report.rows}
    calls = encoder_calls()
    assert {(call["planarEnabled"], call["neighbourAvailBoundaryLog2"]) for call in calls} == {("0", "8")}
    scales = [float(call["positionQuantizationScale"]) for call in calls if call["trisoupNodeSizeLog2"] == "0"]
    assert sorted(scales) == [0.125, 0.25, 0.5, 0.75, 0.875, 0.9375]
    faces = {call["trisoupNodeSizeLog2"]: call.get("trisoupFaceVertexEnabled") for call in calls}
    assert faces == {"0": None, "2": "0", "3": "1", "4": "1", "5": "1"}
    (row,) = (row for row in report.rows if (row.codec, row.setting) == ("gpcc-octree", "scale=0.75"))
    assert row.hausdorff == pytest.approx(2 / 3 * 3**0.5)  # so the output was not rounded


@pytest.mark.parametrize(
    ("script", "words"), [("echo bad flag >&2; exit 3", "status 3: bad flag"), ("exit 0", "wrote no readable cloud")]
)
def test_a_failing_peer_gets_a_row_that_says_so(measure, scatter, tmc3, script, words):
    tmc3.write_text(f"#!/bin/sh\n{script}\n")
    report = measure(scatter("a.ply"), lossless=True, tmc3=tmc3)
    assert [(row.codec, words in row.error) for row in report.failed] == [("gpcc-octree", True)]


def test_missing_peers_are_named_and_are_no_failure(measure, scatter, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(available, "find_spec", lambda name: None)
    report = measure(scatter("a.ply"), lossless=True, peers=True)
    assert "--tmc3" in report.missing_peers["G-PCC"] and "[draco]" in report.missing_peers["Draco"]
    assert ([row.codec for row in report.rows], report.failed) == (["pcgc", "laz"], [])


def test_a_sweep_gets_predictive_geometry_with_its_lasers_in_voxels(measure, tmc3, encoder_calls, tmp_path):
    rises, azimuths = np.tan(np.linspace(-0.4, 0.03, 6)).repeat(100), np.tile(np.arange(100) * np.pi / 50, 6)
    radii = np.random.default_rng(0).uniform(3, 9, 600)
    points = np.column_stack([radii * np.cos(azimuths), radii * np.sin(azimuths), rises * radii + 0.2])
    np.save(tmp_path / "sweep.npy", points)
    rows = measure(tmp_path / "sweep.npy", voxel_sizes=[0.01], tmc3=tmc3).rows
    assert {(row.setting, row.d1_psnr) for row in rows} == {("voxel-size=0.01", rows[0].d1_psnr)}
    (call,) = (call for call in encoder_calls() if call.get("geomTreeType") == "1")
    slopes, heights, head = (np.array(call[name].split(","), float) for name in SENSOR)
    assert slopes == pytest.approx(np.tan(np.linspace(-0.4, 0.03, 6)), abs=1e-3)
    assert heights == pytest.approx([-20] * 6, abs=0.5)
    assert head.tolist() == (-np.floor(points / 0.01 + 0.5).min(axis=0)).tolist()
    assert (call["lasersNumPhiPerTurn"], call["positionAzimuthSpeed"]) == (",".join(["100"] * 6), "167772")
    (row,) = (row for row in rows if row.codec == "gpcc-predictive")
    assert f"--lasersZ={call['lasersZ']}" in row.flags and row.version.startswith("tmc3 release-v0.0, SHA-256 ")


def test_a_users_configurations_are_a_curve_and_choose_no_files(measure, tmc3, encoder_calls, tmp_path):
    pcgc.write(tmp_path / "a.ply", np.random.default_rng(0).integers(-32, 32, (150, 3)))
    for name, scale in (("r01", 0.25), ("r02", 0.5)):
        (tmp_path / "cfg" / name).mkdir(parents=True)
        lines = ["\ufeff# mine", "mode: 0", f"positionQuantizationScale : {scale} # S", "reconstructedDataPath: a.ply"]
        (tmp_path / "cfg" / name / "encoder.cfg").write_text("\r\n".join([*lines, "srcUnitLength: 0.001"]), "utf-8")
        (tmp_path / "cfg" / name / "decoder.cfg").write_text("mode: 1")
    report = measure(tmp_path / "a.ply", lossless=True, tmc3=tmc3, gpcc_configs=[tmp_path / "cfg"])
    coarse, fine = (row for row in report.rows if row.codec == "gpcc-custom")
    assert (coarse.setting, fine.setting) == ("r01/encoder.cfg", "r02/encoder.cfg") and coarse.d1_psnr < fine.d1_psnr
    assert fine.flags == "--positionQuantizationScale=0.5 --srcUnitLength=0.001 --disableAttributeCoding=1"
    assert not any("reconstructedDataPath" in call for call in encoder_calls())
    assert tmc3.with_suffix(".log").read_text().count("--outputUnitLength=0.001") == 2


@pytest.mark.parametrize(
    ("content", "words"), [("ply\n", "line 1 is not"), ("mode: 1", "decoder"), ("config: b.cfg", "includes another")]
)
def test_what_is_no_encoders_configuration_is_refused(measure, scatter, tmc3, tmp_path, content, words):
    (tmp_path / "a.cfg").write_text(content)
    with pytest.raises(InputError, match=words):
        measure(scatter("a.ply"), tmc3=tmc3, gpcc_configs=[tmp_path / "a.cfg"])
