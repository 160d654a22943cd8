import os
import threading
from concurrent.futures import CancelledError

import numpy  # noqa: F401  # it loads BLAS
import pykdtree.kdtree  # noqa: F401  # it loads OpenMP
import pytest
from support import run_python
from threadpoolctl import threadpool_info, threadpool_limits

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
        assert [workers.meanwhile(limits)(), *workers.each_job(limits, [0, 1], 2)] == [{1}] * 3


def test_overlapping_calls_leave_the_hosts_blas_threads_as_they_were():
    def blas_threads():
        return [library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"]

    with threadpool_limits(2, user_api="blas"), threadpool_limits(None):  # the second restores OpenMP's
        before, first, second = blas_threads(), Workers(1).__enter__(), Workers(1).__enter__()
        first.__exit__()
        assert set(blas_threads()) == {1}
        second.__exit__()
        assert blas_threads() == before and 2 in before


def test_jobs_are_drawn_only_as_there_is_room():
    drawn = []
    with Workers(2) as workers:
        jobs = (drawn.append(number) or number for number in range(50))
        ahead = [len(drawn) - number for number in workers.each_job(int, jobs, 50, light=True)]
    assert len(ahead) == 50 and max(ahead) <= 4


@pytest.mark.parametrize(
    "share_out",
    [Workers.each_piece, lambda workers, work, items: all(workers.each_job(work, items, len(items)))],
    ids=["pieces", "jobs"],
)
def test_a_fault_in_one_job_stops_the_workers_of_another(share_out):
    begun, outcome = threading.Event(), []

    def job(number):
        if number == 0:
            begun.wait()
            raise KeyboardInterrupt
        with Workers(1) as inner, pytest.raises(CancelledError):
            share_out(inner, lambda _: begun.set() or True, range(10**9))
        outcome.append("stopped")

    with pytest.raises(KeyboardInterrupt), Workers(2) as workers:
        list(workers.each_job(job, [0, 1], 2))
    assert outcome == ["stopped"]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here")
def test_a_forked_child_can_compare_too():
    finished = run_python("-c", COMPARE_AND_FORK)
    assert finished.returncode == 0, finished.stderr
