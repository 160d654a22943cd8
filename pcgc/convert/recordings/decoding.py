"""A compressed recording to the one that it was made from."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from pcgc.codec.options import DecodeOptions
from pcgc.convert.recordings.clouds import cloud_in
from pcgc.convert.recordings.outcomes import (
    OTHER_CODEC,
    Converted,
    Outcome,
    lost,
)
from pcgc.convert.recordings.reading import opened_recording
from pcgc.convert.recordings.rewriting import Conversion, rewrite
from pcgc.convert.recordings.topics import is_compressed, is_plain, own_topic
from pcgc.errors import OptionError, StreamError
from pcgc.ros.containers.base import Channel, Message, Reader
from pcgc.ros.definitions import PLAIN, standard_type
from pcgc.ros.payloads import data_in, is_exact, opened_payload
from pcgc.runtime.devices import check_device
from pcgc.runtime.progress import Progress, unreported


def decode_recording(
    source: Path,
    target: Path,
    options: DecodeOptions,
    *,
    salvage: bool = False,
    force: bool = False,
    progress: Progress = unreported,
) -> dict[str, Any]:
    if not options.is_whole:
        raise OptionError("a recording is decoded whole; a part of each cloud can be had as frames, with --format")
    check_device(options.device)
    recording, decompression = opened_recording(source, salvage=salvage), _Decompression(replace(options, threads=1))
    return rewrite(recording, target, decompression, threads=options.threads, force=force, progress=progress)


def decompressed(message: Message, options: DecodeOptions) -> Outcome:
    try:
        if not (cloud := cloud_in(message)):
            return OTHER_CODEC
        if not cloud.data:  # as `compress` gives an empty cloud
            return Converted(cloud.serialised(b"", None), 0, True)
        stream = opened_payload(cloud.shape, cloud.data)
        data = cloud.serialised(data_in(cloud.shape, stream, options), None)
    except StreamError as error:
        return lost(message, error)
    return Converted(data, stream.header.layout.count, is_exact(stream.header))


class _Decompression(Conversion):
    """It undoes `encode`. In any other recording, such as a node's, it takes all of pcgc's clouds."""

    compresses = False

    def __init__(self, options: DecodeOptions) -> None:
        self.convert = partial(decompressed, options=options)
        self._is_encoded = False  # whether `encode` wrote the recording
        self._unpaired: list[tuple[Channel, bool]] = []  # the output's, each with whether its clouds were compressed

    def begin(self, reader: Reader) -> None:
        self._is_encoded |= any(channel.type.original for channel in reader.channels.values())
        self._unpaired = []

    def is_wanted(self, channel: Channel) -> bool:
        return is_compressed(channel) and (self.is_certain(channel) or not self._is_encoded)

    def is_certain(self, channel: Channel) -> bool:
        return bool(channel.type.original)

    def channel_for(self, channel: Channel, *, is_converted: bool) -> Channel:
        """A topic's compressed clouds and those that passed through become one channel again."""
        if is_converted:
            channel = replace(channel, type=channel.type.original or standard_type(PLAIN, channel.encoding))
        elif is_plain(channel):
            channel = replace(channel, topic=own_topic(channel))
        else:
            return channel
        for other, was_converted in self._unpaired:
            if was_converted != is_converted and vars(other) | {"id": 0} == vars(channel) | {"id": 0}:
                self._unpaired.remove((other, was_converted))
                return other
        self._unpaired.append((channel, is_converted))
        return channel
