"""Which of a recording's topics have clouds, and which of those the user chose."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from pcgc.errors import OptionError
from pcgc.ros.containers.base import Channel
from pcgc.ros.definitions import COMPRESSED, PASSED_SUFFIX, PLAIN
from pcgc.ros.messages import CDR, ROS1


def is_plain(channel: Channel) -> bool:
    return channel.type.full_name == PLAIN and channel.encoding in (ROS1, CDR)


def is_compressed(channel: Channel) -> bool:
    """By any codec."""
    return channel.type.full_name == COMPRESSED and channel.encoding in (ROS1, CDR)


def has_clouds(channel: Channel) -> bool:
    return is_plain(channel) or is_compressed(channel)


def own_topic(channel: Channel) -> str:
    """The topic on which its messages were recorded."""
    return channel.topic.removesuffix(PASSED_SUFFIX) if is_plain(channel) else channel.topic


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


def _matches(topic: str, pattern: str) -> bool:
    return fnmatchcase(topic.lstrip("/"), pattern.lstrip("/"))
