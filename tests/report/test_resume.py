import os
import shutil
import signal
import subprocess
import sys
import time
from functools import partial

import pytest
import safetensors.numpy

from pcgc.experiments import own_codec
from pcgc.nets.model import Model, read_model
from pcgc.nets.shipped import SPARSE, shipped_path


def counts(report):
    return report.measured, report.reused


def other_model(path):
    """The same weights in a file with another hash."""
    safetensors.numpy.save_file(safetensors.numpy.load_file(shipped_path(SPARSE)), path, {"copy": "yes"})
    return path


def test_a_rerun_does_only_what_is_missing(measure, scatter):
    cloud = scatter("a.ply")
    first = measure(cloud, qualities=[1, 2])
    again = measure(cloud, qualities=[1, 2])
    assert (counts(first), counts(again), again.rows) == ((2, 0), (0, 2), first.rows)
    wider = measure(cloud, qualities=[2, 3])
    assert (counts(wider), [row.setting for row in wider.rows]) == ((1, 1), ["q=2", "q=3"])
    assert counts(measure(cloud, qualities=[2], voxel_sizes=[2])) == (1, 0)
    assert counts(measure(cloud, qualities=[2], force=True)) == (1, 0)


def test_a_new_peak_changes_the_psnr_without_coding_again(measure, scatter):
    cloud = scatter("a.ply")
    low, high = (measure(cloud, qualities=[1], peak=peak) for peak in (10, 100))
    assert counts(high) == (0, 1)
    assert high.rows[0].d1_psnr == pytest.approx(low.rows[0].d1_psnr + 20)


def test_a_changed_input_is_redone_even_at_the_same_size_and_time(measure, scatter):
    clouds = [scatter("a.ply"), scatter("b.ply", 1)]
    first, status = measure(clouds, qualities=[1]), clouds[1].stat()
    os.utime(scatter("b.ply", 2), ns=(status.st_atime_ns, status.st_mtime_ns))
    second = measure(clouds, qualities=[1])
    assert counts(second) == (1, 1)
    assert second.rows[1].d1_psnr != first.rows[1].d1_psnr


def test_a_changed_model_is_redone_be_it_shipped_or_not(measure, scatter, tmp_path, monkeypatch):
    cloud, mine = scatter("a.ply"), shutil.copy(shipped_path(SPARSE), tmp_path / "mine.safetensors")
    options = {"qualities": [1], "models": ["shipped", mine]}
    assert [row.codec for row in measure(cloud, **options).rows] == ["pcgc", "pcgc (mine)"]
    other_model(mine)
    assert counts(measure(cloud, **options)) == (1, 1)
    monkeypatch.setattr(own_codec, "shipped_model", lambda name: read_model(mine, Model))
    assert counts(measure(cloud, **options)) == (1, 1)


def test_a_new_or_changed_peer_is_run_alone(measure, scatter, tmc3):
    cloud = scatter("a.ply")
    measure(cloud, lossless=True)
    peers = measure(cloud, lossless=True, tmc3=tmc3).measured
    assert counts(measure(cloud, lossless=True, tmc3=tmc3)) == (0, 1 + peers)
    tmc3.write_text(tmc3.read_text() + "# another build\n")
    assert counts(measure(cloud, lossless=True, tmc3=tmc3)) == (1, peers)


def test_a_damaged_result_is_redone(measure, scatter, timeless, tmp_path):
    cloud = scatter("a.ply")
    first = measure(cloud, qualities=[1])
    for saved in (tmp_path / "out").rglob("*.json"):
        saved.write_text("{")
    assert timeless(measure(cloud, qualities=[1])) == timeless(first)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_stopping_loses_no_finished_row_and_leaves_no_worker(measure, scatter, read_csv, tmp_path, tmc3, stop):
    # This peer stalls until it is released, so the signal always finds the report unfinished.
    tmc3.write_text(f"#!/bin/sh\ntouch '{tmc3}.began'\nuntil [ -e '{tmc3}.end' ]; do sleep 0.1; done\n")
    cloud = scatter("a.ply")
    arguments = ["report", cloud, "-o", tmp_path / "out", "-q1", "--threads=2", "--tmc3", tmc3]
    heed_interrupts = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a shell's background jobs ignore them
    command = [sys.executable, "-m", "pcgc", *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=heed_interrupts) as process:
        try:
            deadline = time.monotonic() + 120
            while not tmc3.with_suffix(".began").exists():
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.05)
            process.send_signal(stop)
            complaint = process.communicate(timeout=60)[1]  # the pipe ends only when the workers have too
        finally:
            tmc3.with_suffix(".end").touch()
            process.kill()
    if stop == signal.SIGINT:
        assert (process.returncode, complaint.strip()) == (130, "pcgc: error: interrupted")
    assert read_csv(tmp_path / "out/results.csv")[0]["setting"] == "q=1"
    assert counts(measure(cloud, qualities=[1])) == (0, 1)
    assert not (tmp_path / "out/.pcgc-report/scratch").exists()
