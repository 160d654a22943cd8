"""`pcgc encode`."""

import os
from functools import partial
from pathlib import Path
from typing import Any

import click

from pcgc import limits
from pcgc.runtime.atomic import is_standard_output

from . import options
from .output import progress_bar, show, show_folder
from .summary import file_lines, folder_lines


@click.command()
@click.argument("source", metavar="IN", type=options.PATH)
@click.argument("target", metavar="OUT", type=options.PATH)
@click.option("-q", "--quality", type=int, metavar="1..9",
              help="From smallest to finest.  [default: exact, but 5 for a voxelised surface]")  # fmt: skip
@click.option("--lossless", is_flag=True, help="Keep the positions exactly, or every voxel of a chosen grid.")
@click.option("--max-error", type=float, metavar="E", help="Keep the clouds within E of each other, in IN's units.")
@click.option("--bpp", type=float, metavar="R", help="Land within 5% of R bits a point.")
@click.option("--voxel-size", type=float, metavar="V", help="Use the grid of the multiples of V.")
@click.option("--bits", type=int, metavar="N", help="Use a grid with 2^N voxels along the longest side.")
@click.option("--scale", type=float, metavar="S", help="Scale the voxels by S, at most 1, before coding.")
@click.option("--colour-quality", "--color-quality", metavar="1..9|lossless",
              help="Set the colours apart.  [default: as -q for a lossy surface; otherwise exact]")  # fmt: skip
@click.option("--normal-quality", metavar="1..9|lossless",
              help="Set the normals apart: 5 is within 4 degrees, and 9 within 1.  [default: likewise]")  # fmt: skip
@click.option("--drop", multiple=True, metavar="FIELD,...", help="Leave these out; also colours, normals or faces.")
@click.option("--geometry-only", is_flag=True, help="Keep the distinct positions alone.")
@click.option("--any-order", is_flag=True, help="Reorder the records where that is smaller.")
@click.option("--keep-order", is_flag=True, help="Keep every record in its place, even of a dense cloud.")
@click.option("--fast", is_flag=True, help="Code records several times faster, in more bytes.")
@click.option("--include", multiple=True, metavar="PATTERN", help="In a folder, code only these, and carry the rest.")
@click.option("--exclude", multiple=True, metavar="PATTERN", help="In a folder, carry these as they are.")
@options.columns
@options.geographic
@click.option("--cube-size", type=int, metavar="W", help="The cubes' width; each has its own threshold.  [default: 64]")
@click.option("--tile-size", type=int, metavar="N", help="The most voxels in an independently coded tile.")
@options.model
@options.colour_model
@click.option("--coder", type=click.Choice(limits.CODERS), default=limits.CODERS[0], show_default=True,
              help="The arithmetic coder of y and z.")  # fmt: skip
@click.option("--verify", is_flag=True, help="Decode the stream before keeping it.")
@options.threads
@options.device
@options.scheduler
@options.force
@options.as_json
@options.quiet
def encode(
    source: Path,
    target: Path,
    drop: tuple[str, ...],
    include: tuple[str, ...],
    exclude: tuple[str, ...],
    scheduler: str | None,
    force: bool,
    as_json: bool,
    quiet: bool,
    **settings: Any,
) -> None:
    """Compress a point cloud, or a folder of them.

    IN is LAS, LAZ, PLY, PCD, KITTI .bin, nuScenes .pcd.bin, .npy, OBJ, OFF or a text table. OUT may be - for standard
    output. With no options a cloud comes back exactly, unless it is a voxelised surface: a dense one of distinct
    whole numbers from 0 to 65,535, with at most colours and normals.
    """
    from pcgc.codec.options import EncodeOptions
    from pcgc.convert.single import encode_file

    chosen = EncodeOptions(drop=",".join(drop) or (), **settings)
    by_default = not (chosen.chooses_error or chosen.lossless or chosen.drop or chosen.geometry_only)
    if not os.path.isdir(source):  # noqa: PTH112  # Path.is_dir raises where it may not look
        options.refuse_scheduler(scheduler, source)
        if include or exclude:
            raise click.UsageError(f"--include and --exclude choose among a folder's files, and {source} is not one")
        aside = is_standard_output(target)
        summary = encode_file(source, target, chosen, force=force, progress=progress_bar("part", quiet))
        show(summary, as_json, quiet, partial(file_lines, by_default=by_default), aside)
        return

    from pcgc.convert.archiving import encode_folder

    progress = progress_bar("file", quiet)
    result = encode_folder(
        source, target, chosen, include=include, exclude=exclude, force=force, scheduler=scheduler, progress=progress
    )
    show_folder(result, as_json, quiet, lambda counts: folder_lines(result.done, counts, by_default))
