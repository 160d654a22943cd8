"""`pcgc decode`."""

import os
from pathlib import Path
from typing import Any

import click

from pcgc.io import WRITE_SUFFIXES, suffix_of
from pcgc.runtime.atomic import is_standard_output

from . import options
from .output import Result, progress_bar, show, show_folder


@click.command()
@click.argument("source", metavar="IN", type=options.PATH)
@click.argument("target", metavar="OUT", type=options.PATH)
@click.option("--region", type=float, nargs=6, metavar="X0 Y0 Z0 X1 Y1 Z1", help="Only the points in this closed box.")
@click.option("--lod", type=int, default=0, metavar="N", help="Stop N levels early, and give the cells' centres.")
@click.option("--ascii", is_flag=True, help="Write PLY or PCD as text.")
@click.option("--format", "extension", type=click.Choice([suffix[1:] for suffix in WRITE_SUFFIXES]),
              metavar="EXTENSION",
              help="The format of a folder's outputs, or of standard output.  [default: each file's own]")  # fmt: skip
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
    ascii: bool,
    extension: str | None,
    scheduler: str | None,
    force: bool,
    as_json: bool,
    quiet: bool,
    **settings: Any,
) -> None:
    """Decompress a stream, or a folder of them.

    OUT's extension gives the format: .las, .laz, .ply, .pcd, .bin, .pcd.bin, .npy, .xyz, .csv, .txt or .pts.
    IN may be - for standard input, and OUT - for standard output.
    """
    from pcgc.codec.options import DecodeOptions
    from pcgc.convert.single import decode_file

    chosen = DecodeOptions(**settings)
    suffix = extension and f".{extension}"
    if not os.path.isdir(source):  # noqa: PTH112  # Path.is_dir raises where it may not look
        options.refuse_scheduler(scheduler, source)
        if suffix and (named := suffix_of(target)):
            if named != suffix:
                raise click.UsageError(f"--format {extension} conflicts with the extension of {target}")
            suffix = None
        aside, progress = is_standard_output(target), progress_bar("part", quiet)
        summary = decode_file(source, target, chosen, suffix=suffix, ascii=ascii, force=force, progress=progress)
        show(summary, as_json, quiet, _lines, aside)
        return

    from pcgc.convert.folders import decode_folder

    progress = progress_bar("file", quiet)
    result = decode_folder(
        source, target, chosen, suffix=suffix, ascii=ascii, force=force, scheduler=scheduler, progress=progress
    )
    totals = {
        "points": f"{sum(file['points'] for file in result.done):,}",
        "not held": ", ".join(dict.fromkeys(name for file in result.done for name in file["not_held"])),
        "digits": _digits(max((file["text_error"] for file in result.done), default=0)),
    }
    show_folder(result, as_json, quiet, lambda counts: {"files": counts, **totals})


def _lines(result: Result) -> dict[str, str]:
    lost = ", ".join(result["not_held"])
    return {
        "exact": "the same bytes, by their SHA-256" * result["same_bytes"],
        "points": f"{result['points']:,}",
        "not held": lost and f"{lost}; the stream still has them",
        "digits": _digits(result["text_error"]),
        "time": f"{result['seconds']:.1f} s",
    }


def _digits(error: float) -> str:
    return f"those of float32; read as float64, a position is up to {error:.3g} off" if error else ""
