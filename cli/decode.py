"""`pcgc decode`."""

from pathlib import Path
from typing import Any

import click

from pcgc.io import WRITE_SUFFIXES

from . import options
from .output import Result, progress_bar, show, show_folder


@click.command()
@click.argument("source", metavar="IN", type=options.PATH)
@click.argument("target", metavar="OUT", type=options.PATH)
@click.option("--region", type=float, nargs=6, metavar="X0 Y0 Z0 X1 Y1 Z1", help="Only the points in this closed box.")
@click.option("--lod", type=int, default=0, metavar="N", help="Stop N levels early, and give the cells' centres.")
@click.option("--ascii", is_flag=True, help="Write PLY or PCD as text.")
@click.option("--format", "extension", type=click.Choice([suffix[1:] for suffix in WRITE_SUFFIXES]),
              help="The format of a folder's outputs.  [default: ply]")  # fmt: skip
@options.model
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

    OUT's extension gives the format: .ply, .pcd, .las, .laz, .xyz or .npy.
    """
    from pcgc.codec.options import DecodeOptions
    from pcgc.convert.single import decode_file

    chosen = DecodeOptions(**settings)
    if not source.is_dir():
        options.refuse_scheduler(scheduler, source)
        if extension and target.suffix.lower() != f".{extension}":
            raise click.UsageError(f"--format {extension} conflicts with the extension of {target}")
        summary = decode_file(source, target, chosen, ascii=ascii, force=force, progress=progress_bar("tile", quiet))
        show(summary, as_json, quiet, _lines)
        return

    from pcgc.convert.folders import decode_folder

    suffix, progress = f".{extension or 'ply'}", progress_bar("file", quiet)
    result = decode_folder(
        source, target, chosen, suffix=suffix, ascii=ascii, force=force, scheduler=scheduler, progress=progress
    )
    show_folder(result, as_json, quiet, {"points": f"{sum(file['points'] for file in result.done):,}"})


def _lines(result: Result) -> dict[str, str]:
    return {"points": f"{result['points']:,}", "time": f"{result['seconds']:.1f} s"}
