"""Run tasks on local processes or on a Dask cluster. A task that fails, or kills its process, spoils no other."""

import logging
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from pcgc.errors import MissingExtraError, PcgcError
from pcgc.runtime.text import one_line
from pcgc.runtime.threads import thread_count

CONNECT_SECONDS = 10
MOST_WINDOWS_PROCESSES = 61  # that one wait can watch

Task = TypeVar("Task", bound=Callable[[], object])
Result = TypeVar("Result")


class ClusterError(PcgcError):
    """The scheduler cannot be reached."""


@dataclass(frozen=True)
class Fault:
    """Stands in for the result of a task that failed."""

    message: str


_DIED = Fault("its process died, perhaps for lack of memory")


def run_tasks(
    backlog: deque[Task], *, threads: int | None = None, scheduler: str | None = None
) -> Generator[tuple[Task, Any], None, None]:
    """Yield each picklable task with its result or `Fault`, as it finishes. Closing the generator stops the work.

    Tasks leave the front of the backlog only when there is room for them, so the caller may add more on the way.
    """
    if scheduler:
        yield from _on_cluster(backlog, scheduler)
    elif (processes := thread_count(threads)) > 1:
        yield from _on_processes(backlog, _within_limit(processes))
    else:
        while backlog:
            task = backlog.popleft()
            yield task, attempt(task)


def made_ahead(tasks: Iterable[Callable[[], Result]], processes: int) -> Generator[Result, None, None]:
    """Yield each picklable task's result in order, while that many processes work on the next ones."""
    if not processes:
        yield from (task() for task in tasks)
        return
    with _process_pool(_within_limit(processes)) as pool:
        pending: deque[Future[Result]] = deque()
        for task in tasks:
            pending.append(pool.submit(task))
            if len(pending) > 2 * processes:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def attempt(task: Callable[[], Result]) -> Result | Fault:
    try:
        return task()
    except PcgcError as error:
        return Fault(str(error))
    except MemoryError:
        return Fault("there is not enough memory")
    except Exception as error:  # whatever a library raises on one input, the batch goes on
        return Fault(one_line(f"{type(error).__name__}: {error}"))


def _within_limit(processes: int) -> int:
    return min(processes, MOST_WINDOWS_PROCESSES) if os.name == "nt" else processes


def _finished(backlog: deque[Task], executor: Executor, room: Callable[[], int]) -> Iterator[tuple[Task, Future[Any]]]:
    running: dict[Future[Any], Task] = {}
    while backlog or running:
        try:
            for _ in range(min(room() - len(running), len(backlog))):
                running[executor.submit(attempt, backlog[0])] = backlog[0]
                backlog.popleft()
        except BrokenProcessPool:
            if not running:
                return
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            yield running.pop(future), future


def _on_processes(backlog: deque[Task], processes: int) -> Iterator[tuple[Task, Any]]:
    while backlog:
        suspects: deque[Task] = deque()
        with _process_pool(processes) as pool:
            for task, future in _finished(backlog, pool, lambda: processes):
                if not isinstance(future.exception(), BrokenProcessPool):
                    yield task, future.result()
                elif processes == 1:
                    yield task, _DIED
                else:
                    suspects.append(task)
        # One death breaks the whole pool. Alone, each task shows whether it was the cause, and has all the memory.
        yield from _on_processes(suspects, 1)


@contextmanager
def _process_pool(processes: int) -> Iterator[Executor]:
    context = multiprocessing.get_context("spawn")  # OpenMP does not survive a fork
    lifeline, held_end = context.Pipe(duplex=False)
    with lifeline, ProcessPoolExecutor(processes, context, _follow_parent, (lifeline,)) as pool, held_end:
        yield pool
        pool.shutdown()


def _follow_parent(lifeline: Connection) -> None:
    """End this process when the parent lets go of the lifeline, be it by Ctrl-C or by SIGKILL."""

    def watch() -> None:
        lifeline.poll(None)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _on_cluster(backlog: deque[Task], address: str) -> Iterator[tuple[Task, Any]]:
    if not find_spec("distributed"):
        raise MissingExtraError("--scheduler", "cluster")
    from distributed import Client, KilledWorker
    from distributed.utils import silence_logging_cmgr

    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ClusterError(one_line(f"cannot reach the Dask scheduler at {address}: {error}")) from None

    def room() -> int:
        if client.status != "running":
            raise lost
        return 2 * sum(client.nthreads().values()) + 1  # workers come and go, and none should wait for its next task

    lost = ClusterError(f"the Dask scheduler at {address} has gone; run the command again to do the rest")
    with silence_logging_cmgr(logging.CRITICAL), client:  # or else Dask prints a traceback beside our one line
        for task, future in _finished(backlog, client.get_executor(pure=False), room):
            if future.cancelled():
                raise lost
            match future.exception():
                case None:
                    yield task, future.result()
                case KilledWorker():  # Dask has tried it on several
                    yield task, _DIED
                case other:
                    raise ClusterError(one_line(f"the cluster at {address} cannot run pcgc: {other!r}"))
