"""Writing a recording again with its clouds converted, in either direction. All else stays as it is, in its order."""

import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from pcgc.convert.recordings.jobs import worked_on
from pcgc.convert.recordings.outcomes import (
    Converted,
    Lost,
    Outcome,
)
from pcgc.convert.recordings.reading import run_through
from pcgc.errors import InputError
from pcgc.ros.containers.base import Channel, Message, Reader, Writer
from pcgc.ros.containers.recording import Recording
from pcgc.ros.definitions import PASSED_SUFFIX
from pcgc.runtime.progress import Progress


class Conversion(ABC):
    """One direction."""

    compresses: bool
    convert: Callable[[Message], Outcome]  # on any thread, or in another process

    @abstractmethod
    def begin(self, reader: Reader) -> None:
        """Before each file, whose index has been read."""

    @abstractmethod
    def is_wanted(self, channel: Channel) -> bool: ...

    @abstractmethod
    def channel_for(self, channel: Channel, *, is_converted: bool) -> Channel:
        """Asked once for each of the two."""

    def is_certain(self, channel: Channel) -> bool:
        """Whether no message of a wanted channel will pass through."""
        return False

    def note(self, message: Message, outcome: Outcome | None) -> None:  # noqa: B027
        """Of each message, in order."""

    def end(self, clouds: int) -> None:  # noqa: B027
        """Before the output is kept."""


def rewrite(
    recording: Recording, target: Path, conversion: Conversion, *, threads: int | None, force: bool, progress: Progress
) -> dict[str, Any]:
    """Return the part of the summary that both directions have."""
    started = time.perf_counter()
    recording.check_target(target, force)
    changing = _changing_topics(recording, conversion, progress) if recording.has_one_type_a_topic else None
    rewriting = _Rewriting(recording, conversion, changing, threads)
    with recording.rewritten(target, force=force, compress=conversion.compresses) as writer_for:

        def steps() -> Generator[None, None, None]:
            with closing(recording.readers()) as readers:
                for reader in readers:
                    conversion.begin(reader)
                    with writer_for(reader) as writer:
                        yield from rewriting.copy(reader, writer)

        run_through(recording, steps(), progress)
        if recording.faults and not rewriting.totals["messages"]:
            raise InputError(f"cannot read {recording.path}: {recording.faults[0]}; no message is left")
        conversion.end(rewriting.totals["clouds"])
    return {
        "input": str(recording.path),
        "output": str(target),
        "exact": not rewriting.totals["lossy_clouds"] and not recording.faults,
        **rewriting.totals,
        "passed": dict(rewriting.passed),
        "input_bytes": recording.size,
        "bytes": recording.written_bytes,
        "input_compression": recording.compression,
        "compression": recording.written_compression,
        "faults": recording.faults,
        "seconds": time.perf_counter() - started,
    }


class _Rewriting:
    def __init__(
        self, recording: Recording, conversion: Conversion, changing: set[str] | None, threads: int | None
    ) -> None:
        """`changing` names the topics that get the other type, where a topic can have only one."""
        self._recording, self._conversion, self._changing, self._threads = recording, conversion, changing, threads
        keys = ("messages", "clouds", "lossy_clouds", "points", "input_cloud_bytes", "cloud_bytes")
        self.totals, self.passed = dict.fromkeys(keys, 0), Counter[str]()
        self._channels: dict[tuple[Channel, bool], Channel] = {}

    def copy(self, reader: Reader, writer: Writer) -> Iterator[None]:
        """A cloud's channel is declared by its first message, so that a topic has two types only if it needs them."""
        conversion, totals = self._conversion, self.totals
        for channel in reader.channels.values():
            if self._changing is not None or not conversion.is_wanted(channel) or conversion.is_certain(channel):
                writer.declare(self._channel(channel, self._changes(channel)))
        items = self._recording.items(reader)
        outcomes = worked_on(
            items, conversion.is_wanted, conversion.convert, self._threads, may_spawn=conversion.compresses
        )
        for item, outcome in outcomes:
            if isinstance(outcome, Lost):
                self._recording.complain(reader.path, outcome.fault)
                continue
            if isinstance(item, Message):
                conversion.note(item, outcome)
                totals["messages"] += 1
                if isinstance(outcome, Converted):
                    self._count(item, outcome)
                    item = Message(self._channel(item.channel, True), item.time, outcome.data, item.details)
                else:
                    item = Message(self._channel(item.channel, False), *item[1:])
                    if outcome:
                        self.passed[outcome.reason] += 1
            writer.add(item)
            yield None
        for channel in reader.channels.values():
            if (channel, True) not in self._channels:
                writer.declare(self._channel(channel, self._changes(channel)))

    def _count(self, message: Message, outcome: Converted) -> None:
        self.totals["clouds"] += 1
        self.totals["lossy_clouds"] += not outcome.is_exact
        self.totals["points"] += outcome.points
        self.totals["input_cloud_bytes"] += len(message.data)
        self.totals["cloud_bytes"] += len(outcome.data)

    def _changes(self, channel: Channel) -> bool:
        """Whether it is known beforehand that its topic gets the other type."""
        conversion = self._conversion
        return conversion.is_wanted(channel) and (
            conversion.is_certain(channel) or channel.topic in (self._changing or ())
        )

    def _channel(self, channel: Channel, is_converted: bool) -> Channel:
        if (key := (channel, is_converted)) not in self._channels:
            new = self._conversion.channel_for(channel, is_converted=is_converted)
            is_moved = not is_converted and self._changes(channel)
            self._channels[key] = replace(new, topic=new.topic + PASSED_SUFFIX) if is_moved else new
        return self._channels[key]


def _changing_topics(recording: Recording, conversion: Conversion, progress: Progress) -> set[str]:
    """Those with a cloud that can be converted. A file with an index is read only until that is known of its topics."""
    changing = set[str]()

    def is_in_doubt(channel: Channel) -> bool:
        return channel.topic not in changing and conversion.is_wanted(channel) and not conversion.is_certain(channel)

    def steps() -> Generator[None, None, None]:
        for reader in recording.readers():
            conversion.begin(reader)
            indexed = list(reader.channels.values())
            if indexed and not any(map(is_in_doubt, indexed)):
                continue
            for message in (item for item in recording.items(reader) if isinstance(item, Message)):
                yield None
                if is_in_doubt(message.channel) and isinstance(conversion.convert(message), Converted):
                    changing.add(message.channel.topic)
                    if indexed and not any(map(is_in_doubt, indexed)):
                        break

    run_through(recording, steps(), progress)
    return changing
