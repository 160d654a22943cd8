import numpy as np
import pytest
from support import far_blobs, sweep

import pcgc
from pcgc.experiments.peers import available
from pcgc.io import LasFrame

FAR = (500_000, 5_400_000, -20)


def encoder_calls(tmc3):
    lines = tmc3.with_suffix(".log").read_text().splitlines()
    calls = [dict(word[2:].split("=") for word in line.split()) for line in lines]
    return [call for call in calls if call["mode"] == "0"]


@pytest.mark.parametrize("name", ["room.npy", "room.las"])
def test_peers_code_the_voxels_that_we_did_and_are_measured_in_the_inputs_units(measure, tmc3, tmp_path, name):
    points = np.repeat(sweep(3, 100) + FAR, 2, axis=0)
    pcgc.write(tmp_path / name, points, las=LasFrame((0.001, 0.001, 0.01), FAR))
    rows = measure(tmp_path / name, qualities=[3], lossless=True, tmc3=tmc3).rows
    assert [row.codec for row in rows] == ["pcgc"] * 2 + ["draco"] * 2 + ["gpcc-octree"] * 2
    for ours, peer in zip(rows[:2] * 2, rows[2:], strict=True):
        assert (peer.output_points, peer.voxel_size) == (ours.output_points, ours.voxel_size)
        assert (peer.d1_psnr, peer.d2_psnr, peer.hausdorff) == (ours.d1_psnr, ours.d2_psnr, ours.hausdorff)
        assert (peer.bpp, peer.skeleton_bytes) == (8 * peer.bytes / len(points), None)
    assert {call["planarEnabled"] for call in encoder_calls(tmc3)} == {"1"}


def test_a_dense_cloud_gets_the_common_test_conditions(measure, tmc3, tmp_path):
    pcgc.write(tmp_path / "blobs.ply", far_blobs(8))
    report = measure(tmp_path / "blobs.ply", qualities=[1, 4], tmc3=tmc3)
    assert not report.failed
    calls = encoder_calls(tmc3)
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
    assert (len(report.rows), report.failed) == (1, [])
