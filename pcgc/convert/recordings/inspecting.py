"""What a recording holds, and whether it is sound."""

from collections.abc import Generator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from pcgc.codec.options import DecodeOptions
from pcgc.convert.recordings.clouds import fault_in, own_cloud
from pcgc.convert.recordings.decoding import decompressed
from pcgc.convert.recordings.reading import is_compressed, is_plain, opened_recording, run_through, worked_on
from pcgc.convert.recordings.rewriting import Converted, Lost
from pcgc.errors import InputError, StreamError
from pcgc.ros.containers.base import Channel, Message
from pcgc.ros.messages import parse
from pcgc.ros.payloads import is_exact, opened_payload
from pcgc.runtime.progress import Progress, unreported

_SUMS = ("messages", "bytes", "clouds", "compressed_clouds", "lossy_clouds", "points")


def describe_recording(source: Path) -> dict[str, Any]:
    """Every checksum of the container and of the streams is checked, and no cloud is decoded."""
    recording, rows, times = opened_recording(source), dict[tuple[str, str], dict[str, Any]](), tuple[int, ...]()

    def row_of(channel: Channel) -> dict[str, Any]:
        if (key := (channel.topic, channel.type.name)) not in rows:
            rows[key] = {"topic": key[0], "type": key[1], **dict.fromkeys(_SUMS, 0), "fields": []}
        return rows[key]

    for reader in recording.readers():
        for message in (item for item in recording.items(reader) if isinstance(item, Message)):
            times = min(times := (*times, message.time)), max(times)
            try:
                _add(row_of(message.channel), message)
            except StreamError as error:
                recording.complain(reader.path, fault_in(message, error))
        for channel in reader.channels.values():
            row_of(channel)
    return {
        "container": recording.container.lstrip("."),
        "compression": recording.compression,
        "files": len(recording.files),
        "size": recording.size,
        "time": [time / 10**9 for time in times] or None,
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
    if not ((is_own := is_compressed(message.channel)) or is_plain(message.channel)):
        return
    row["clouds"] += 1
    try:
        cloud = own_cloud(message) if is_own else parse(message.data, message.channel.encoding, compressed=False)
    except InputError:
        return
    if cloud and cloud.data:
        row["points"] += cloud.shape.height * cloud.shape.width
        row["fields"] = list(dict.fromkeys([*row["fields"], *(field.name for field in cloud.shape.fields)]))
        if is_own:
            stream = opened_payload(cloud.shape, cloud.data)
            for number in range(len(stream.header.frames)):
                stream.sections(number)
            stream.check_extras()
            row["compressed_clouds"] += 1
            row["lossy_clouds"] += not is_exact(stream.header)
