import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from contextlib import ExitStack
from functools import partial

import pytest
from click.testing import CliRunner
from distributed import Client
from pcgc.cli.main import commands

from pcgc.errors import MissingExtraError
from pcgc.runtime import processes
from pcgc.runtime.processes import Fault, run_tasks

PATIENCE = 180  # seconds; then the cluster is killed, which ends any wait for it


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def dask(tmp_path):
    """A scheduler on loopback: its address, its process, and its two workers' processes by id."""
    folder = tmp_path / "dask"
    folder.mkdir()
    shared = [
        "--host=127.0.0.1",
        "--no-dashboard",
        "--dashboard-address=127.0.0.1:0",
        "--scheduler-file=scheduler.json",
    ]
    with ExitStack() as cleanup:

        def start(*arguments):
            process = cleanup.enter_context(subprocess.Popen([sys.executable, "-m", "dask", *arguments], cwd=folder))
            watchdog = threading.Timer(PATIENCE, process.kill)
            watchdog.start()
            cleanup.callback(watchdog.cancel)
            cleanup.callback(process.kill)
            return process

        scheduler = start("scheduler", "--port=0", *shared)
        workers = [start("worker", "--nthreads=1", "--no-nanny", "--local-directory=.", *shared) for _ in range(2)]
        file = folder / "scheduler.json"
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=PATIENCE)
        yield address, scheduler, {worker.pid: worker for worker in workers}


def test_a_cluster_that_loses_a_worker_gives_the_local_results(
    dask, measure, scatter, timeless, tmc3, tmp_path, monkeypatch
):
    address, scheduler, workers = dask
    monkeypatch.chdir(tmp_path)  # the workers are elsewhere
    (tmp_path / "in/cut.ply").write_bytes(scatter("in/a.ply").read_bytes()[:-9])
    scatter("in/deep/b.ply", 1)

    # The first call of the peer names its worker and stalls, so that the kill is sure to strike a running task.
    peer = tmp_path / "stalling"
    stall = "if mkdir first; then echo $PPID > first/pid; until [ -e first/killed ]; do sleep 0.1; done; exit 1; fi"
    peer.write_text(f"#!/bin/sh\n(cd '{tmp_path}'; {stall}) && exec '{tmc3}' \"$@\"\n")
    peer.chmod(0o755)

    def kill_a_worker():
        file = tmp_path / "first/pid"
        wait_for(lambda: file.exists() and file.read_text().endswith("\n"))
        victim = workers[int(file.read_text())]
        victim.kill()
        victim.wait()
        (tmp_path / "first/killed").touch()

    threading.Thread(target=kill_a_worker, daemon=True).start()
    options = {"qualities": [1], "lossless": True, "tmc3": peer}
    remote = measure("in", "remote", scheduler=address, **options)
    assert sorted(worker.poll() is None for worker in workers.values()) == [False, True]
    assert [row.cloud for row in remote.failed] == ["cut"]
    assert timeless(remote) == timeless(measure("in", "local", **options | {"threads": 2}))

    def convert(*arguments):
        result = json.loads(CliRunner().invoke(commands, [*arguments, "--json"], catch_exceptions=False).stdout)
        return [(file["input"], (tmp_path / file["output"]).read_bytes()) for file in result["done"]], result["failed"]

    streams, failed = convert("encode", "in", "remote-streams", "--scheduler", address)
    assert (len(streams), [failure["input"] for failure in failed]) == (2, ["in/cut.ply"])
    assert streams == convert("encode", "in", "streams")[0]
    assert convert("decode", "streams", "remote-back", "--scheduler", address) == convert("decode", "streams", "back")

    with pytest.raises(processes.ClusterError, match="has gone"):
        list(run_tasks(deque([partial(os.kill, scheduler.pid, signal.SIGKILL)]), scheduler=address))


def test_a_task_that_kills_its_process_fails_alone():
    tasks = [partial(abs, -1), partial(os._exit, 9), partial(int, "x"), partial(abs, -2)]
    outcomes = dict(run_tasks(deque(tasks), threads=2))
    first, died, raised, last = (outcomes[task] for task in tasks)
    assert (first, last, type(died), type(raised)) == (1, 2, Fault, Fault)
    assert "died" in died.message and "ValueError" in raised.message


def test_a_bad_address_or_a_missing_extra_is_one_line(monkeypatch):
    with pytest.raises(processes.ClusterError, match="cannot reach"):
        list(run_tasks(deque([int]), scheduler="nonsense://127.0.0.1:0"))
    monkeypatch.setattr(processes, "find_spec", lambda name: None)
    with pytest.raises(MissingExtraError, match="'cluster' extra"):
        list(run_tasks(deque([int]), scheduler="nonsense://127.0.0.1:0"))
