"""A recording's clouds to a file each, in a folder for each topic."""

import time
from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pcgc import io
from pcgc.codec.options import DecodeOptions, EncodeOptions
from pcgc.convert.folders import produce
from pcgc.convert.recordings.clouds import cloud_in
from pcgc.convert.recordings.jobs import worked_on
from pcgc.convert.recordings.outcomes import (
    EMPTY,
    OTHER_CODEC,
    Lost,
    Passed,
    lost,
    malformed,
)
from pcgc.convert.recordings.reading import opened_recording, run_through
from pcgc.convert.recordings.topics import TopicChoice, has_clouds, own_topic
from pcgc.convert.single import Summary, decode_opened
from pcgc.errors import InputError, OptionError, StreamError
from pcgc.ros.containers.base import Channel, Item, Message
from pcgc.ros.payloads import opened_payload, payload_of
from pcgc.runtime.atomic import as_output_errors, cannot_write, is_standard_output
from pcgc.runtime.progress import Progress, unreported

_QUICK = EncodeOptions(keep_order=True, fast=True, threads=1)


def decode_frames(
    source: Path,
    target: Path,
    options: DecodeOptions,
    *,
    suffix: str,
    topics: Iterable[str] = (),
    ascii: bool = False,
    salvage: bool = False,
    force: bool = False,
    progress: Progress = unreported,
) -> dict[str, Any]:
    """Clouds that are not compressed are written too. A frame that is there already is compared, and kept."""
    started, recording, choice = time.perf_counter(), opened_recording(source, salvage=salvage), TopicChoice(topics)
    io.check_writable_format(target / f"*{suffix}", ascii=ascii)
    if is_standard_output(target) or target.is_file() or target.resolve().is_relative_to(source.resolve()):
        raise cannot_write(target, "frames need a folder, outside the recording")
    numbers, passed, losses = Counter[str](), Counter[str](), dict[str, None]()
    totals: dict[str, Any] = {"frames": 0, "already_done": 0, "points": 0, "text_error": 0.0}
    alone = replace(options, threads=1)

    def is_wanted(channel: Channel) -> bool:
        return has_clouds(channel) and choice.takes(own_topic(channel))

    def numbered(items: Iterable[Item]) -> Iterator[Item]:
        """A message's details become its folder and its number there."""
        for item in items:
            if isinstance(item, Message) and is_wanted(item.channel):
                folder = quote(own_topic(item.channel).replace("/", ".").strip("."), safe="") or "_"
                yield item._replace(details=(target / folder, numbers[folder.lower()]))
                numbers[folder.lower()] += 1

    def write(message: Message) -> Summary | Passed | Lost:
        try:
            return _write_frame(message, source, alone, suffix, ascii, force)
        except StreamError as error:
            return lost(message, error)
        except OptionError as error:
            raise OptionError(f"{message.channel.topic}: {error}") from None

    def steps() -> Generator[None, None, None]:
        for reader in recording.readers():
            for _, frame in worked_on(numbered(recording.items(reader)), is_wanted, write, options.threads):
                if isinstance(frame, Lost):
                    recording.complain(reader.path, frame.fault)
                elif isinstance(frame, Passed):
                    passed[frame.reason] += 1
                elif frame:
                    totals["frames"] += 1
                    totals["points"] += frame["points"]
                    totals["text_error"] = max(totals["text_error"], frame["text_error"])
                    losses.update(dict.fromkeys(frame["not_held"]))
                else:
                    totals["already_done"] += 1
                yield None

    run_through(recording, steps(), progress)
    choice.check()
    return {
        "input": str(source),
        "output": str(target),
        **totals,
        "skipped": dict(passed),
        "not_held": list(losses),
        "faults": recording.faults,
        "seconds": time.perf_counter() - started,
    }


def _write_frame(
    message: Message, source: Path, options: DecodeOptions, suffix: str, ascii: bool, force: bool
) -> Summary | Passed:
    """The summary is empty if the file was there."""
    try:
        if not (cloud := cloud_in(message)):
            return OTHER_CODEC
        if not cloud.data:
            return EMPTY
        # Through a stream, so that every choice of records and fields works as it does for a compressed cloud.
        content = cloud.data if cloud.format else payload_of(cloud.shape, cloud.data, _QUICK).stream
        stream = opened_payload(cloud.shape, content)
    except InputError as error:
        return malformed(error)
    folder, number = message.details
    with as_output_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)

    def write(path: Path) -> Summary:
        return decode_opened(stream, source, path, options, ascii=ascii, force=force)

    return produce(source, folder / f"{number:06}-{cloud.stamp}{suffix}", force, write) or {}
