"""Threads for jobs (tiles or files), and for the pieces of a level within one. numpy releases the GIL for both."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack
from contextvars import ContextVar
from typing import Self, TypeVar

from threadpoolctl import ThreadpoolController

from pcgc.errors import OptionError

MOST_JOBS_AT_ONCE = 4  # each holds its own features, so this bounds the memory
MOST_THREADS_ON_A_JOB = 4  # more would only queue for the GIL

Item = TypeVar("Item")
Result = TypeVar("Result")

# Set on the threads of jobs, so that the workers that a job makes for itself stop with the outer ones.
_OUTER_STOP: ContextVar[threading.Event | None] = ContextVar("outer_stop", default=None)


def thread_count(threads: int | None) -> int:
    """The number asked for, or that of the cores that this process may use."""
    if threads is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if threads < 1:
        raise OptionError(f"--threads must be at least 1, not {threads}")
    return threads


class Workers:
    """A context in which BLAS keeps to one thread, and pcgc's own share the work."""

    def __init__(self, threads: int | None = None) -> None:
        self.threads = thread_count(threads)
        self._jobs_running = 1
        self._stopped, self._outer_stop = threading.Event(), _OUTER_STOP.get()

    def __enter__(self) -> Self:
        self._resources = ExitStack()
        self._libraries = ThreadpoolController()
        self._resources.enter_context(self._libraries.limit(limits=1))
        self._helpers = self._resources.enter_context(ThreadPoolExecutor(self.threads, initializer=self._start_thread))
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        self._resources.close()

    def _start_thread(self) -> None:
        self._libraries.limit(limits=1, user_api="openmp")  # whose limit each thread has to itself
        _OUTER_STOP.set(self._stopped)

    def each_job(self, work: Callable[[Item], Result], jobs: Sequence[Item]) -> Iterator[Result]:
        """The results in order. An error or Ctrl-C stops the other jobs at their next piece."""
        at_once = min(self.threads, len(jobs), MOST_JOBS_AT_ONCE)
        if at_once <= 1:
            yield from map(work, jobs)
            return
        with ThreadPoolExecutor(at_once, initializer=self._start_thread) as pool:
            try:
                self._jobs_running = at_once
                for done, result in enumerate(pool.map(work, jobs), 1):
                    self._jobs_running = max(min(at_once, len(jobs) - done), 1)
                    yield result
            except BaseException:
                self._stopped.set()
                pool.shutdown(cancel_futures=True)
                raise

    def meanwhile(self, work: Callable[[], Result]) -> Callable[[], Result]:
        """Start `work` on a spare thread, if there is one, and return what gives its result, to be called once."""
        if self.threads > 1 and self._jobs_running == 1:
            future = self._helpers.submit(work)
            return lambda: work() if future.cancel() else future.result()
        result = work()
        return lambda: result

    def each_piece(self, work: Callable[[int], None], pieces: Sequence[int]) -> None:
        """Do every piece, on this thread and on its share of the others."""
        remaining = iter(pieces)

        def drain() -> None:
            for piece in remaining:
                if self._stopped.is_set() or (self._outer_stop and self._outer_stop.is_set()):
                    raise CancelledError
                work(piece)

        share = min(self.threads // self._jobs_running, len(pieces), MOST_THREADS_ON_A_JOB)
        helpers = [self._helpers.submit(drain) for _ in range(share - 1)]
        drain()
        for helper in helpers:
            if not helper.cancel():  # one that has not begun would find nothing left
                helper.result()
