import os
import threading
from concurrent.futures import CancelledError

import pykdtree.kdtree  # noqa: F401  # it loads OpenMP
import pytest
from support import run_python
from threadpoolctl import threadpool_info

from pcgc.runtime.threads import Workers

COMPARE_AND_FORK = """
import multiprocessing, numpy, pcgc
def compare(seed):
    return pcgc.compare(*numpy.random.default_rng(seed).random((2, 3000, 3)), peak=1).d1_psnr
first = compare(0)
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.apply_async(compare, [0]).get(120) == first
"""


def test_libraries_keep_to_one_thread_on_every_worker():
    def limits(*_):
        return {library["num_threads"] for library in threadpool_info()}

    with Workers(2) as workers:
        assert [workers.meanwhile(limits)(), *workers.each_job(limits, [0, 1])] == [{1}] * 3


def test_a_fault_in_one_job_stops_the_workers_of_another():
    begun, outcome = threading.Event(), []

    def job(number):
        if number == 0:
            begun.wait()
            raise KeyboardInterrupt
        with Workers(1) as inner, pytest.raises(CancelledError):
            inner.each_piece(lambda _: begun.set(), range(10**9))
        outcome.append("stopped")

    with pytest.raises(KeyboardInterrupt), Workers(2) as workers:
        list(workers.each_job(job, [0, 1]))
    assert outcome == ["stopped"]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here")
def test_a_forked_child_can_compare_too():
    finished = run_python("-c", COMPARE_AND_FORK)
    assert finished.returncode == 0, finished.stderr
