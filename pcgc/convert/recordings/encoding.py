"""A recording to the same one with its clouds compressed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from pcgc.codec.options import EncodeOptions
from pcgc.convert.recordings.clouds import cloud_in
from pcgc.convert.recordings.outcomes import (
    EMPTY,
    WOULD_GROW,
    Converted,
    Outcome,
    Passed,
    malformed,
)
from pcgc.convert.recordings.reading import opened_recording
from pcgc.convert.recordings.rewriting import Conversion, rewrite
from pcgc.convert.recordings.topics import TopicChoice, is_compressed, is_plain
from pcgc.errors import CompressedAlreadyError, InputError, OptionError, StreamError
from pcgc.ros.containers.base import Channel, Message, Reader
from pcgc.ros.containers.recording import Recording
from pcgc.ros.definitions import COMPRESSED, PASSED_SUFFIX, standard_type
from pcgc.ros.messages import FORMAT, parse
from pcgc.ros.payloads import Payload, for_messages, payload_of, unknown_drop, verify_payload
from pcgc.ros.points import cloud_of
from pcgc.runtime.devices import check_device
from pcgc.runtime.progress import Progress, unreported

# A cloud with less data is not tried. A few radar targets may shrink by some bytes, but the container cannot compress
# a stream's checksums, so the file would grow, and their topic would have two types.
_LEAST_DATA_BYTES = 512


def encode_recording(
    source: Path,
    target: Path,
    options: EncodeOptions,
    *,
    topics: Sequence[str] = (),
    salvage: bool = False,
    force: bool = False,
    strict: bool = True,
    progress: Progress = unreported,
) -> dict[str, Any]:
    """If `strict`, a pattern of `topics` or a dropped field that no cloud has is an error."""
    check_device(options.device)
    recording = opened_recording(source, salvage=salvage)
    compression = _Compression(recording, replace(for_messages(options), threads=1), topics, strict)
    summary = rewrite(recording, target, compression, threads=options.threads, force=force, progress=progress)
    mixed = sorted(compression.compressed_topics & compression.passed_topics)
    return summary | {
        "mixed_topics": {topic: topic + PASSED_SUFFIX * recording.has_one_type_a_topic for topic in mixed},
        "lossy": list(compression.changed | compression.dropped),
        "not_held": list(compression.dropped),
        "max_error": compression.max_error,
        "verified": options.verify,
    }


@dataclass(frozen=True)
class _Compressed(Converted):
    payload: Payload
    names: tuple[str, ...]  # of the cloud's fields


def _compressed(message: Message, options: EncodeOptions) -> Outcome:
    try:
        cloud = parse(message.data, message.channel.encoding, compressed=False)
        if not (cloud.shape.height and cloud.shape.width) and not cloud.data:
            return EMPTY
        if len(cloud.data) < _LEAST_DATA_BYTES:
            cloud_of(cloud.shape, cloud.data)  # a malformed one is counted as such
            return WOULD_GROW
        payload = payload_of(cloud.shape, cloud.data, options)
    except InputError as error:
        return malformed(error)
    except OptionError as error:
        raise OptionError(f"{message.channel.topic}: {error}") from None
    data = cloud.serialised(payload.stream, FORMAT, payload.fields)
    if len(data) >= len(message.data):
        return WOULD_GROW
    is_exact = not (payload.changed or payload.dropped)
    if options.verify:
        verify_payload(cloud.shape, cloud.data, payload, options)
        again = parse(data, cloud.encoding, compressed=True)
        if again.data != payload.stream or (is_exact and again.serialised(cloud.data, None) != bytes(message.data)):
            raise StreamError(f"verification failed: a message of {message.channel.topic} does not come back")
    names = tuple(field.name for field in cloud.shape.fields)
    return _Compressed(data, cloud.shape.height * cloud.shape.width, is_exact, payload, names)


class _Compression(Conversion):
    compresses = True

    def __init__(self, recording: Recording, options: EncodeOptions, topics: Sequence[str], strict: bool) -> None:
        self.convert = partial(_compressed, options=options)
        self._source, self._is_split = recording.path, len(recording.files) > 1
        self._choice, self._strict = TopicChoice(topics), strict
        self.changed, self.dropped, self.max_error = dict[str, None](), dict[str, None](), 0.0
        self._unknown_drops, self._names = list(options.drop), dict[str, None]()
        self.compressed_topics, self.passed_topics = set[str](), set[str]()  # that have had such a cloud
        self._knows_all_topics = False  # so that a wrong option can be refused before the work
        self._holds_own = False  # whether a node has compressed some of its clouds with pcgc

    def begin(self, reader: Reader) -> None:
        for channel in reader.channels.values():
            self.is_wanted(channel)
        self._knows_all_topics = bool(reader.channels) and not self._is_split
        if self._knows_all_topics and self._strict:
            self._choice.check()

    def is_wanted(self, channel: Channel) -> bool:
        if channel.type.original or (is_plain(channel) and channel.topic.endswith(PASSED_SUFFIX)):
            raise CompressedAlreadyError(self._source)
        return is_plain(channel) and self._choice.takes(channel.topic)

    def channel_for(self, channel: Channel, *, is_converted: bool) -> Channel:
        if not is_converted:
            return channel
        return replace(channel, type=replace(standard_type(COMPRESSED, channel.encoding), original=channel.type))

    def note(self, message: Message, outcome: Outcome | None) -> None:
        if not outcome and not self._holds_own and is_compressed(message.channel):
            self._holds_own = bool(cloud_in(message))
        if isinstance(outcome, Passed):
            self.passed_topics.add(message.channel.topic)
        if not isinstance(outcome, _Compressed):
            return
        self.compressed_topics.add(message.channel.topic)
        payload = outcome.payload
        self.changed |= dict.fromkeys(payload.changed)
        self.dropped |= dict.fromkeys(name for names in payload.dropped.values() for name in names)
        self.max_error = max(self.max_error, payload.max_error)
        if self._unknown_drops:
            self._unknown_drops = [word for word in self._unknown_drops if word not in payload.dropped]
            self._names |= dict.fromkeys(outcome.names)
            if self._knows_all_topics and len(self.compressed_topics) == sum(self._choice.topics.values()):
                self._check_drops()

    def end(self, clouds: int) -> None:
        if self._holds_own and not clouds:  # with no note of this run, decoding would decompress those
            raise CompressedAlreadyError(self._source)
        if self._strict:
            self._choice.check()
        if clouds:
            self._check_drops()

    def _check_drops(self) -> None:
        if self._strict and self._unknown_drops:
            raise unknown_drop(self._unknown_drops[0], self._names)
