"""`pcgc decode`."""

import os
from collections.abc import Callable
from itertools import takewhile
from pathlib import Path
from typing import Any

import click

from pcgc.errors import StreamError
from pcgc.io import READ_SUFFIXES, suffix_of
from pcgc.io.recordings import SIGNATURES, is_recording
from pcgc.runtime.atomic import is_standard_output

from . import options, recordings
from .output import Result, listed, progress_bar, show, show_folder


class _Decode(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Join the numbers of a region, since click's options cannot take either four or six."""
        joined, rest = list[str](), list(args)
        while rest and (word := rest.pop(0)) != "--":
            option, _, first = word.partition("=")
            if option == "--region":
                rest[:0] = [first] if first else []
                numbers = list(takewhile(_is_number, rest[:6]))
                word, rest = f"--region={' '.join(numbers)}", rest[len(numbers) :]
            joined.append(word)
        return super().parse_args(ctx, [*joined, "--", *rest] if rest else joined)


def _is_number(word: str) -> bool:
    try:
        float(word)
    except ValueError:
        return False
    return True


@click.command(cls=_Decode)
@click.argument("source", metavar="IN", type=options.PATH)
@click.argument("target", metavar="OUT", type=options.PATH)
@click.option("--region", metavar="X0 Y0 [Z0] X1 Y1 [Z1]", help="Only the points in this closed box.")
@click.option("--where", multiple=True, metavar="FIELD=VALUES",
              help="Only the records with these values, such as classification=2,6 or intensity=100..500.")  # fmt: skip
@click.option("--fields", metavar="FIELD,...", help="Only these fields, besides the positions.")
@click.option("--preview", is_flag=True, help="An even sample of at most 200,000 points.")
@click.option("--lod", type=int, default=0, metavar="N", help="Stop N levels early, and give the cells' centres.")
@click.option("--ascii", is_flag=True, help="Write PLY or PCD as text.")
@click.option("--format", "extension", type=click.Choice([suffix[1:] for suffix in READ_SUFFIXES]),
              metavar="EXTENSION",
              help="The format of frames, a folder's outputs or standard output.  [default: own]")  # fmt: skip
@click.option("--salvage", is_flag=True, help="Write what is sound of a damaged stream or recording, and exit with 1.")
@options.topics
@options.model
@options.colour_model
@options.threads
@options.device
@options.scheduler
@options.force
@options.as_json
@options.quiet
def decode(
    source: Path,
    target: Path,
    region: str | None,
    ascii: bool,
    salvage: bool,
    topics: list[str],
    extension: str | None,
    scheduler: str | None,
    force: bool,
    as_json: bool,
    quiet: bool,
    **settings: Any,
) -> None:
    """Decompress a stream, a ROS recording, or a folder of them.

    OUT's extension gives the format: .las, .laz, .ply, .pcd, .bin, .pcd.bin, .npy, .xyz, .csv, .txt or .pts.
    A folder's streams are merged if OUT is named as such a file.
    IN may be - for standard input, and OUT - for standard output.

    A recording is given back as it was. With --format, OUT is a folder that gets a file for each cloud.
    """
    from pcgc.codec.options import DecodeOptions
    from pcgc.convert.single import decode_file

    chosen = DecodeOptions(region=None if region is None else list(map(float, region.split())), **settings)
    suffix = extension and f".{extension}"
    if topics and not (suffix and is_recording(source)):
        raise click.UsageError("--topics chooses among a recording's frames, so it needs a recording and --format")
    if is_recording(source):
        options.refuse_scheduler(scheduler, source)
        common: dict[str, Any] = {"salvage": salvage, "force": force, "progress": progress_bar("MB", quiet)}
        if suffix:
            if suffix_of(target) or target.suffix.lower() in SIGNATURES:
                raise click.UsageError(f"--format writes a recording's frames to a folder, and {target} names a file")
            from pcgc.convert.recordings.frames import decode_frames

            frames = decode_frames(source, target, chosen, suffix=suffix, topics=topics, ascii=ascii, **common)
            recordings.show_salvaged(
                frames,
                as_json,
                quiet,
                lambda _: recordings.frame_lines(frames) | _lines(frames | {"same_bytes": False}),
            )
            return
        if ascii:
            raise click.UsageError("--ascii is for a recording's frames, so it needs --format")
        from pcgc.convert.recordings.decoding import decode_recording

        decoded = decode_recording(source, target, chosen, **common)
        recordings.show_salvaged(decoded, as_json, quiet, recordings.decoded_lines, is_standard_output(target))
        return

    is_folder = os.path.isdir(source)  # noqa: PTH112  # Path.is_dir raises where it may not look
    to_file = (suffix_of(target) and not os.path.isdir(target)) or (suffix and is_standard_output(target))  # noqa: PTH112
    if to_file or not is_folder:
        options.refuse_scheduler(scheduler, target if is_folder else source)
        convert: Callable[..., Result] = decode_file
        if salvage:
            if is_folder:
                raise click.UsageError("--salvage does not merge; salvage the streams to a folder first")
            from pcgc.convert.salvaging import damage_in, salvage_file

            convert = salvage_file
        elif is_folder:
            from pcgc.convert.merging import merge_folder

            convert = merge_folder
        if suffix and (named := suffix_of(target)):
            if named != suffix:
                raise click.UsageError(f"--format {extension} conflicts with the extension of {target}")
            suffix = None
        aside, progress = is_standard_output(target), progress_bar("file" if is_folder else "part", quiet)
        summary = convert(source, target, chosen, suffix=suffix, ascii=ascii, force=force, progress=progress)
        show(summary, as_json, quiet, _lines, aside)
        if salvage and (damage := damage_in(summary)):
            raise StreamError(damage)
        return

    from pcgc.convert.restoring import decode_folder

    progress = progress_bar("file", quiet)
    result = decode_folder(
        source,
        target,
        chosen,
        suffix=suffix,
        ascii=ascii,
        salvage=salvage,
        force=force,
        scheduler=scheduler,
        progress=progress,
    )
    same = sum(file["same_bytes"] for file in result.done)
    others = listed(Path(file["output"]).name for file in result.done if not file["same_bytes"])
    totals = {
        "exact": f"{same:,} with their source's bytes, by their SHA-256" * bool(same),
        "not proved": others and f"to be the source's bytes: {others}" * (chosen.is_whole and not (suffix or ascii)),
        "points": f"{sum(file['points'] for file in result.done):,}",
        "not held": ", ".join(dict.fromkeys(name for file in result.done for name in file["not_held"])),
        "digits": _digits(max((file["text_error"] for file in result.done), default=0)),
    }
    show_folder(
        result,
        as_json,
        quiet,
        lambda counts: {"files": counts, **totals},
        recordings.frame_lines if suffix else recordings.decoded_lines,
    )


def _lines(result: Result) -> dict[str, str]:
    lost = ", ".join(result["not_held"])
    return {
        "exact": "the same bytes, by their SHA-256" * result["same_bytes"],
        "merged": f"{len(result['merged']):,} streams" if "merged" in result else "",
        "left out": listed(Path(path).name for path in result.get("ignored", ())),
        "points": f"{result['points']:,}",
        "not held": lost and f"{lost}; the stream still has them",
        "digits": _digits(result["text_error"]),
        "time": f"{result['seconds']:.1f} s",
    }


def _digits(error: float) -> str:
    return f"those of float32; read as float64, a position is up to {error:.3g} off" if error else ""
