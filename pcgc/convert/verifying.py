"""Checking streams and archives: decode everything, compare the hashes, and write nothing."""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from pcgc.codec.options import DecodeOptions
from pcgc.convert.contents import Stored, contents_of
from pcgc.convert.originals import check_original
from pcgc.convert.streams import StreamLike, first_fault, opened_stream
from pcgc.errors import OptionError, StreamError
from pcgc.io.recordings import is_recording
from pcgc.runtime.devices import check_device
from pcgc.runtime.processes import Fault, attempt
from pcgc.runtime.progress import Progress, unreported
from pcgc.runtime.threads import MOST_JOBS_AT_ONCE, Workers

_BYTES = "a stream's bytes"  # in the place of a name


@dataclass
class Verdict:
    streams: list[dict[str, Any]] = field(default_factory=list)  # the sound ones: `input`, `points` and `same_bytes`
    recordings: list[dict[str, Any]] = field(default_factory=list)
    carried: list[str] = field(default_factory=list)  # files that are as their manifests say
    unchecked: list[str] = field(default_factory=list)  # other files, which no manifest lists
    failed: list[dict[str, str]] = field(default_factory=list)  # each with its `input` and its `error`


def verify(
    *sources: StreamLike,
    model: str | Path | None = None,
    colour_model: str | Path | None = None,
    threads: int | None = None,
    device: str = "cpu",
) -> dict[str, Any]:
    """Check streams, recordings and folders, and return what was checked. Any damage or loss raises a `StreamError`."""
    if not sources:
        raise OptionError("verify needs a stream or a folder")
    verdict = verdict_on(sources, DecodeOptions(model=model, colour_model=colour_model, threads=threads, device=device))
    if verdict.failed:
        raise StreamError(first_fault([failure["error"] for failure in verdict.failed]))
    return asdict(verdict)


def verdict_on(sources: Sequence[StreamLike], options: DecodeOptions, progress: Progress = unreported) -> Verdict:
    check_device(options.device)
    verdict, jobs = Verdict(), list[tuple[StreamLike, Stored | None, bool]]()
    for source in sources:
        if is_recording(source) or not (isinstance(source, str | os.PathLike) and os.path.isdir(source)):  # noqa: PTH112
            jobs.append((source, None, True))
            continue
        contents = contents_of(Path(source))
        if not contents:
            contents.fail(Path(source), f"{source} holds no stream")
        jobs += [(each.path, each, True) for each in (*contents.streams, *contents.recordings)]
        jobs += [(each.path, each, False) for each in contents.carried if each.entry]
        verdict.unchecked += map(str, [*(each.path for each in contents.carried if not each.entry), *contents.ignored])
        verdict.failed += contents.failed

    with Workers(options.threads) as workers:
        shared = replace(options, threads=max(workers.threads // max(min(len(jobs), MOST_JOBS_AT_ONCE), 1), 1))
        is_one_recording = len(sources) == 1 and is_recording(sources[0])  # whose megabytes are then the steps
        within, progress = (progress, unreported) if is_one_recording else (unreported, progress)
        outcomes = workers.each_job(lambda job: attempt(partial(_check, *job, shared, within)), jobs, len(jobs))
        for (source, _, is_decoded), outcome in zip(jobs, progress(outcomes, len(jobs)), strict=True):
            name = os.fspath(source) if isinstance(source, str | os.PathLike) else _BYTES
            if isinstance(outcome, Fault):
                verdict.failed.append({"input": name, "error": outcome.message})
            elif is_decoded:
                (verdict.recordings if "clouds" in outcome else verdict.streams).append({"input": name, **outcome})
            else:
                verdict.carried.append(name)
    return verdict


def _check(
    source: StreamLike, stored: Stored | None, is_decoded: bool, options: DecodeOptions, progress: Progress
) -> dict[str, Any]:
    found = {}
    if is_decoded and isinstance(source, str | os.PathLike) and is_recording(source):
        from pcgc.convert.recordings.inspecting import check_recording

        found = check_recording(Path(source), options, progress)
    elif is_decoded:  # first, since it says where the damage is
        with opened_stream(source) as stream:
            stream.check_extras()
            if stream.header.preview:
                from pcgc.codec.decoder import decode_stream

                decode_stream(stream, replace(options, preview=True))  # a choice is decoded at once
            found = {"points": stream.header.decoded_points, "same_bytes": check_original(stream, options)}
    if stored:
        stored.check()
    return found
