"""What can become of a cloud's message."""

from dataclasses import dataclass

from pcgc.errors import InputError, StreamError
from pcgc.ros.containers.base import Message


@dataclass(frozen=True)
class Converted:
    """The message gets the other type, and these bytes."""

    data: bytes
    points: int
    is_exact: bool


@dataclass(frozen=True)
class Passed:
    """The message stays as it is."""

    reason: str


@dataclass(frozen=True)
class Lost:
    """The message is damaged."""

    fault: str


Outcome = Converted | Passed | Lost

WOULD_GROW, EMPTY, OTHER_CODEC = Passed("would grow"), Passed("empty"), Passed("compressed by another codec")


def malformed(error: InputError) -> Passed:
    return Passed(f"malformed: {error}")


def lost(message: Message, error: StreamError) -> Lost:
    seconds, nanoseconds = divmod(message.time, 10**9)
    return Lost(f"the cloud of {message.channel.topic} at {seconds}.{nanoseconds:09} s is lost: {error}")
