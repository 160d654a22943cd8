"""Working on a recording's clouds on all cores, while its items stay in their order."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import chain
from typing import TypeVar

from pcgc.errors import PcgcError
from pcgc.ros.containers.base import Channel, Item, Message
from pcgc.runtime.threads import Workers, thread_count

Result = TypeVar("Result")

# A job ends at any of these, so that it is worth a thread and its memory is bounded.
_JOB_CLOUDS, _JOB_CLOUD_BYTES, _JOB_BYTES = 16, 1 << 16, 1 << 23
_ITEM_BYTES = 1 << 9  # in memory, besides its data
# Each cloud takes the encoder some milliseconds of Python, so threads keep many cores busy only on large ones.
# Processes take a while to start, and cost a copy of each cloud.
_SECONDS_ON_THREADS, _CLOUD_BYTES_A_THREAD = 2, 1 << 21


@dataclass
class _Job:
    """A run of items."""

    items: list[Item] = field(default_factory=list)
    clouds: list[Message] = field(default_factory=list)  # those that are wanted
    places: list[int] = field(default_factory=list)  # of the clouds, among the items

    def paired(self, results: list[Result]) -> list[tuple[Item, Result | None]]:
        by_place = dict(zip(self.places, results, strict=True))
        return [(item, by_place.get(place)) for place, item in enumerate(self.items)]


def worked_on(
    items: Iterable[Item],
    is_wanted: Callable[[Channel], bool],
    work: Callable[[Message], Result],
    threads: int | None,
    *,
    may_spawn: bool = False,
) -> Iterator[tuple[Item, Result | None]]:
    """Each item, with the result for a message whose channel is wanted. With `may_spawn`, `work` can be pickled."""
    count, jobs, started = thread_count(threads), _jobs(items, is_wanted), time.monotonic()

    def while_threads_suit() -> Iterator[_Job]:
        for job in jobs:
            yield job
            is_long = may_spawn and count > 1 and time.monotonic() > started + _SECONDS_ON_THREADS
            if is_long and any(len(cloud.data) < count * _CLOUD_BYTES_A_THREAD for cloud in job.clouds):
                return

    with Workers(count, uses_libraries=False) as workers:
        done = workers.each_job(
            lambda job: job.paired(_each(work, job.clouds)), while_threads_suit(), count, light=True
        )
        yield from chain.from_iterable(done)
    if first := next(jobs, None):
        yield from _on_processes(chain([first], jobs), work, count)


def _on_processes(
    jobs: Iterable[_Job], work: Callable[[Message], Result], count: int
) -> Iterator[tuple[Item, Result | None]]:
    from concurrent.futures.process import BrokenProcessPool

    from pcgc.runtime.processes import made_ahead

    waiting = deque[_Job]()

    def tasks() -> Iterator[Callable[[], list[Result]]]:
        for job in jobs:
            waiting.append(job)
            yield partial(_each, work, [cloud._replace(data=bytes(cloud.data)) for cloud in job.clouds])

    try:
        with closing(made_ahead(tasks(), count)) as done:
            for results in done:
                yield from waiting.popleft().paired(results)
    except BrokenProcessPool:
        raise PcgcError("a process died, perhaps for lack of memory; fewer --threads need less") from None


def _each(work: Callable[[Message], Result], clouds: list[Message]) -> list[Result]:
    return list(map(work, clouds))


def _jobs(items: Iterable[Item], is_wanted: Callable[[Channel], bool]) -> Iterator[_Job]:
    job, is_wanted = _Job(), cache(is_wanted)
    size = cloud_bytes = 0
    for item in items:
        if isinstance(item, Message) and is_wanted(item.channel):
            job.places.append(len(job.items))
            job.clouds.append(item)
            cloud_bytes += len(item.data)
        job.items.append(item)
        size += len(item.data) + _ITEM_BYTES
        if cloud_bytes >= _JOB_CLOUD_BYTES or len(job.clouds) >= _JOB_CLOUDS or size >= _JOB_BYTES:
            yield job
            job, size, cloud_bytes = _Job(), 0, 0
    yield job
