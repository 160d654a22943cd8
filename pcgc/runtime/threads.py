"""Threads for jobs (tiles or files), and for the pieces of a level within one. numpy releases the GIL for both."""

import functools
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Self, TypeVar

from pcgc.runtime import checks

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController

THREAD_COUNTS = range(1, 1025)
MOST_JOBS_AT_ONCE = 4  # each holds its own features, so this bounds the memory
MOST_LIGHT_JOBS = 8  # unless more threads are asked for; a chunk's coding takes some 90 MB
MOST_THREADS_ON_A_JOB = 4  # more would only queue for the GIL

Item = TypeVar("Item")
Result = TypeVar("Result")

# Set on the threads of jobs, so that the workers that a job makes for itself stop with the outer ones.
_OUTER_STOP: ContextVar[threading.Event | None] = ContextVar("outer_stop", default=None)


def thread_count(threads: int | None) -> int:
    """The number asked for, or that of the cores that this process may use."""
    if threads is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return checks.whole("threads", threads, THREAD_COUNTS)


class _OneBlasThread:
    """BLAS has one limit for the whole process, so of overlapping calls only the last may give it back."""

    def __init__(self) -> None:
        self._lock, self._holders, self._limits = threading.Lock(), 0, ExitStack()

    @contextmanager
    def held(self, libraries: "ThreadpoolController") -> Iterator[None]:
        with self._lock:
            self._holders += 1
            blas = libraries.select(user_api="blas")
            if any(library["num_threads"] != 1 for library in blas.info()):
                self._limits.enter_context(blas.limit(limits=1))
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._limits.close()


_ONE_BLAS_THREAD = _OneBlasThread()


@functools.lru_cache(maxsize=1)
def _libraries(modules: int) -> "ThreadpoolController":
    """Finding them takes milliseconds, and only an import can add one."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


class Workers:
    """A context in which BLAS keeps to one thread, and pcgc's own share the work.

    Work that calls neither BLAS nor OpenMP saves the milliseconds that it takes to find them, by `uses_libraries`.
    """

    def __init__(self, threads: int | None = None, *, uses_libraries: bool = True) -> None:
        self.threads = thread_count(threads)
        self._light_jobs = self.threads if threads else MOST_LIGHT_JOBS
        self._libraries = _libraries(len(sys.modules)) if uses_libraries else None
        self._jobs_running = 1
        self._stopped, self._outer_stop = threading.Event(), _OUTER_STOP.get()

    def __enter__(self) -> Self:
        self._resources = ExitStack()
        if self._libraries:
            self._resources.enter_context(_ONE_BLAS_THREAD.held(self._libraries))
            self._resources.enter_context(self._libraries.select(user_api="openmp").limit(limits=1))
        self._helpers = self._resources.enter_context(ThreadPoolExecutor(self.threads, initializer=self._start_thread))
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        self._resources.close()

    def _start_thread(self) -> None:
        if self._libraries:
            self._libraries.select(user_api="openmp").limit(limits=1)  # whose limit each thread has to itself
        _OUTER_STOP.set(self._stopped)

    def each_job(
        self, work: Callable[[Item], Result], jobs: Iterable[Item], total: int, *, light: bool = False
    ) -> Iterator[Result]:
        """The results in order. Jobs are drawn only as there is room, of which `light` ones find more.

        An error or Ctrl-C stops the other jobs at their next piece, or at the next job of their own.
        """
        jobs = self._until_stopped(jobs)
        at_once = min(self.threads, total, self._light_jobs if light else MOST_JOBS_AT_ONCE)
        if at_once <= 1:
            yield from map(work, jobs)
            return
        waiting: deque[Future[Result]] = deque()
        with ThreadPoolExecutor(at_once, initializer=self._start_thread) as pool:
            try:
                self._jobs_running = at_once
                for job in jobs:
                    waiting.append(pool.submit(work, job))
                    if len(waiting) > at_once + 1:  # so that a slow job leaves the others something to do
                        yield waiting.popleft().result()
                while waiting:
                    self._jobs_running = min(at_once, len(waiting))
                    yield waiting.popleft().result()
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
            for piece in self._until_stopped(remaining):
                work(piece)

        share = min(self.threads // self._jobs_running, len(pieces), MOST_THREADS_ON_A_JOB)
        helpers = [self._helpers.submit(drain) for _ in range(share - 1)]
        drain()
        for helper in helpers:
            if not helper.cancel():  # one that has not begun would find nothing left
                helper.result()

    def _until_stopped(self, items: Iterable[Item]) -> Iterator[Item]:
        for item in items:
            if self._stopped.is_set() or (self._outer_stop and self._outer_stop.is_set()):
                raise CancelledError
            yield item
