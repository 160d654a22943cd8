"""`pcgc verify`."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from . import options
from .output import Result, complain, progress_bar, show


@click.command()
@click.argument("sources", metavar="STREAM_OR_FOLDER...", type=options.PATH, nargs=-1, required=True)
@options.model
@options.colour_model
@options.threads
@options.device
@options.as_json
@options.quiet
def verify(sources: tuple[Path, ...], as_json: bool, quiet: bool, **settings: Any) -> None:
    """Check streams, recordings, or folders of them.

    It decodes everything, compares the hashes, and writes nothing. The exit status is 1 if anything is damaged or
    missing.
    """
    from pcgc.codec.options import DecodeOptions
    from pcgc.convert.verifying import verdict_on
    from pcgc.io.recordings import is_recording

    unit = "MB" if len(sources) == 1 and is_recording(sources[0]) else "file"
    verdict = verdict_on(sources, DecodeOptions(**settings), progress_bar(unit, quiet))
    for failure in verdict.failed:
        complain(failure["error"])
    show(asdict(verdict), as_json, quiet, _lines)
    if verdict.failed:
        sys.exit(1)


def _lines(result: Result) -> dict[str, str]:
    same = sum(stream["same_bytes"] for stream in result["streams"])
    lossy = sum(bool(each["lossy_clouds"]) for each in result["recordings"])
    clouds = sum(each["clouds"] for each in result["recordings"])
    rows = {
        "failed": (len(result["failed"]), "damaged, changed or missing"),
        "exact": (same, "giving the source's bytes, by their SHA-256"),
        "sound": (len(result["streams"]) - same, "with no source's hash: lossy, old, or not made from a file"),
        "recordings": (
            len(result["recordings"]),
            f"sound, with {clouds:,} compressed clouds that pass their checksums",
        ),
        "lossy": (lossy, "of those recordings"),
        "carried": (len(result["carried"]), "unchanged"),
        "unchecked": (len(result["unchecked"]), "in no manifest"),
    }
    return {label: f"{count:,} {words}" for label, (count, words) in rows.items() if count}
