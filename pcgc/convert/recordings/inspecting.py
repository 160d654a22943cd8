"""What a recording holds, and whether it is sound."""

from collections.abc import Generator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from pcgc.codec.options import DecodeOptions
from pcgc.convert.recordings.clouds import cloud_in
from pcgc.convert.recordings.decoding import decompressed
from pcgc.convert.recordings.jobs import worked_on
from pcgc.convert.recordings.outcomes import (
    Converted,
    Lost,
    lost,
)
from pcgc.convert.recordings.reading import opened_recording, run_through
from pcgc.convert.recordings.topics import has_clouds, is_compressed
from pcgc.errors import InputError, StreamError
from pcgc.ros.containers.base import Channel, Message
from pcgc.ros.payloads import is_exact, opened_payload
from pcgc.runtime.progress import Progress, unreported

_SUMS = ("messages", "bytes", "clouds", "compressed_clouds", "lossy_clouds", "points")


def describe_recording(source: Path, progress: Progress = unreported) -> dict[str, Any]:
    """Every checksum of the container and of the streams is checked, and no cloud is decoded."""
    recording, rows = opened_recording(source), dict[tuple[str, str], dict[str, Any]]()
    span: list[int] = []  # the first time and the last

    def row_of(channel: Channel) -> dict[str, Any]:
        if (key := (channel.topic, channel.type.name)) not in rows:
            rows[key] = {"topic": key[0], "type": key[1], **dict.fromkeys(_SUMS, 0), "fields": []}
        return rows[key]

    def steps() -> Generator[None, None, None]:
        for reader in recording.readers():
            for message in (item for item in recording.items(reader) if isinstance(item, Message)):
                span[:] = min([*span, message.time]), max([*span, message.time])
                try:
                    _add(row_of(message.channel), message)
                except StreamError as error:
                    recording.complain(reader.path, lost(message, error).fault)
                yield None
            for channel in reader.channels.values():
                row_of(channel)

    run_through(recording, steps(), progress)
    return {
        "container": recording.container.lstrip("."),
        "compression": recording.compression,
        "files": len(recording.files),
        "size": recording.size,
        "time": [time / 10**9 for time in span] or None,
        **{key: sum(row[key] for row in rows.values()) for key in _SUMS if key != "bytes"},
        "topics": sorted(rows.values(), key=lambda row: row["topic"]),
    }


def check_recording(source: Path, options: DecodeOptions, progress: Progress = unreported) -> dict[str, int]:
    """Decode each of pcgc's clouds, which holds it to its checksums."""
    recording, totals = opened_recording(source), {"clouds": 0, "lossy_clouds": 0, "points": 0}
    decode = partial(decompressed, options=replace(options, threads=1))

    def steps() -> Generator[None, None, None]:
        for reader in recording.readers():
            for _, outcome in worked_on(recording.items(reader), is_compressed, decode, options.threads):
                if isinstance(outcome, Lost):
                    recording.complain(reader.path, outcome.fault)
                elif isinstance(outcome, Converted):
                    totals["clouds"] += 1
                    totals["lossy_clouds"] += not outcome.is_exact
                    totals["points"] += outcome.points
                yield None

    run_through(recording, steps(), progress)
    return totals


def _add(row: dict[str, Any], message: Message) -> None:
    row["messages"] += 1
    row["bytes"] += len(message.data)
    if not has_clouds(message.channel):
        return
    row["clouds"] += 1
    try:
        cloud = cloud_in(message)
    except InputError:
        return
    if cloud and cloud.data:
        row["points"] += cloud.shape.height * cloud.shape.width
        row["fields"] = list(dict.fromkeys([*row["fields"], *(field.name for field in cloud.shape.fields)]))
        if cloud.format:
            stream = opened_payload(cloud.shape, cloud.data)
            for number in range(len(stream.header.frames)):
                stream.sections(number)
            stream.check_extras()
            row["compressed_clouds"] += 1
            row["lossy_clouds"] += not is_exact(stream.header)
