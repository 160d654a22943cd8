"""Opening a recording, and working on its clouds on all cores while its items stay in their order."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TypeVar

from pcgc.errors import OptionError
from pcgc.io.recordings import is_bag_folder
from pcgc.ros.containers.base import Channel, Item, Message
from pcgc.ros.containers.recording import Recording
from pcgc.ros.definitions import BESIDE, COMPRESSED, PLAIN
from pcgc.ros.messages import CDR, ROS1
from pcgc.runtime.progress import Progress
from pcgc.runtime.threads import Workers, thread_count

Result = TypeVar("Result")

# A job is a run of items. It ends at any of these, so that it is worth a thread and its memory is bounded.
_JOB_CLOUD_BYTES, _JOB_BYTES, _JOB_ITEMS = 1 << 16, 1 << 23, 1 << 12
_JOB_CLOUDS = 16
_STEP_BYTES = 10**6  # of progress


class TopicChoice:
    """The user's patterns, and the topics of clouds that were met. With no pattern, all are taken."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._patterns = tuple(patterns)
        self.topics: dict[str, bool] = {}

    def takes(self, topic: str) -> bool:
        if topic not in self.topics:
            self.topics[topic] = not self._patterns or any(_matches(topic, each) for each in self._patterns)
        return self.topics[topic]

    def check(self) -> None:
        for pattern in self._patterns:
            if not any(_matches(topic, pattern) for topic in self.topics):
                known = ", ".join(self.topics) or "none"
                raise OptionError(f"--topics {pattern}: no such topic has point clouds; those that do: {known}")


def opened_recording(path: Path, *, salvage: bool = False) -> Recording:
    if not is_bag_folder(path):
        return Recording(path, salvage=salvage)
    from pcgc.ros.containers.folder import BagFolder

    return BagFolder(path, salvage=salvage)


def is_plain(channel: Channel) -> bool:
    return channel.type.full_name == PLAIN and channel.encoding in (ROS1, CDR)


def is_compressed(channel: Channel) -> bool:
    """By any codec."""
    return channel.type.full_name == COMPRESSED and channel.encoding in (ROS1, CDR)


def own_topic(channel: Channel) -> str:
    return channel.topic.removesuffix(BESIDE) if is_plain(channel) else channel.topic


def worked_on(
    items: Iterable[Item], is_wanted: Callable[[Channel], bool], work: Callable[[Message], Result], threads: int | None
) -> Iterator[tuple[Item, Result | None]]:
    """Each item, with the result for a message whose channel is wanted."""

    def run(job: list[tuple[Item, bool]]) -> list[tuple[Item, Result | None]]:
        return [(item, work(item) if wanted else None) for item, wanted in job]  # type: ignore[arg-type]

    with Workers(count := thread_count(threads), uses_libraries=False) as workers:
        for results in workers.each_job(run, _jobs(items, is_wanted), count, light=True):
            yield from results


def run_through(recording: Recording, steps: Iterator[object], progress: Progress) -> None:
    """Take every step of a pass over the recording, and report each megabyte of it."""

    def megabytes() -> Iterator[None]:
        reported = 0
        for _ in steps:
            while reported + _STEP_BYTES <= recording.bytes_read:
                reported += _STEP_BYTES
                yield None

    with closing(steps):  # type: ignore[type-var]
        for _ in progress(megabytes(), recording.size // _STEP_BYTES):
            pass


def _matches(topic: str, pattern: str) -> bool:
    return fnmatchcase(topic.lstrip("/"), pattern.lstrip("/"))


def _jobs(items: Iterable[Item], is_wanted: Callable[[Channel], bool]) -> Iterator[list[tuple[Item, bool]]]:
    job, known = list[tuple[Item, bool]](), dict[Channel, bool]()
    size = cloud_bytes = clouds = 0
    for item in items:
        wanted = False
        if isinstance(item, Message):
            if item.channel not in known:
                known[item.channel] = is_wanted(item.channel)
            wanted = known[item.channel]
        job.append((item, wanted))
        size, cloud_bytes, clouds = size + len(item.data), cloud_bytes + wanted * len(item.data), clouds + wanted
        if cloud_bytes >= _JOB_CLOUD_BYTES or clouds >= _JOB_CLOUDS or size >= _JOB_BYTES or len(job) >= _JOB_ITEMS:
            yield job
            job, size, cloud_bytes, clouds = [], 0, 0, 0
    yield job
