"""`pcgc encode`."""

import os
from functools import partial
from pathlib import Path
from typing import Any

import click

from pcgc import limits
from pcgc.runtime.atomic import is_standard_output

from . import options
from .output import Result, exactness, progress_bar, shares, show, show_folder, sizes

LARGE_BPP, LARGE_BYTES = 8, 10_000  # an exact stream above both gets a word on how to shrink it
HEAVY_SHARE = 0.2  # of the stream, in one field


@click.command()
@click.argument("source", metavar="IN", type=options.PATH)
@click.argument("target", metavar="OUT", type=options.PATH)
@click.option("-q", "--quality", type=int, metavar="1..9",
              help="From smallest to finest.  [default: 5 for a surface; a scan is kept whole]")  # fmt: skip
@click.option("--lossless", is_flag=True, help="Keep the positions exactly, or every voxel of a chosen grid.")
@click.option("--max-error", type=float, metavar="E", help="Keep the clouds within E of each other, in IN's units.")
@click.option("--bpp", type=float, metavar="R", help="Land within 5% of R bits a point.")
@click.option("--voxel-size", type=float, metavar="V", help="Use the grid of the multiples of V.")
@click.option("--bits", type=int, metavar="N", help="Use a grid with 2^N voxels along the longest side.")
@click.option("--scale", type=float, metavar="S", help="Scale the voxels by S, at most 1, before coding.")
@click.option("--colour-quality", "--color-quality", metavar="1..9|lossless",
              help="Set the colours apart.  [default: as -q for a surface; a scan's are exact]")  # fmt: skip
@click.option("--drop", multiple=True, metavar="FIELD,...", help="Leave these out; also colours, normals or faces.")
@click.option("--geometry-only", is_flag=True, help="Keep the distinct positions alone.")
@click.option("--any-order", is_flag=True, help="Reorder the records where that is smaller.")
@click.option("--keep-order", is_flag=True, help="Keep every record in its place, even of a dense cloud.")
@click.option("--fast", is_flag=True, help="Code records several times faster, in more bytes.")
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
    scheduler: str | None,
    force: bool,
    as_json: bool,
    quiet: bool,
    **settings: Any,
) -> None:
    """Compress a point cloud, or a folder of them.

    IN is LAS, LAZ, PLY, PCD, KITTI .bin, nuScenes .pcd.bin, .npy, OBJ, OFF or a text table. OUT may be - for standard
    output. Nothing is dropped unless you ask.
    """
    from pcgc.codec.options import EncodeOptions
    from pcgc.convert.single import encode_file

    chosen = EncodeOptions(drop=",".join(drop) or (), **settings)
    if not os.path.isdir(source):  # noqa: PTH112  # Path.is_dir raises where it may not look
        options.refuse_scheduler(scheduler, source)
        aside = is_standard_output(target)
        summary = encode_file(source, target, chosen, force=force, progress=progress_bar("part", quiet))
        by_default = not (chosen.chooses_error or chosen.lossless or chosen.drop or chosen.geometry_only)
        show(summary, as_json, quiet, partial(_lines, by_default=by_default), aside)
        return

    from pcgc.convert.folders import encode_folder

    progress = progress_bar("file", quiet)
    result = encode_folder(source, target, chosen, force=force, scheduler=scheduler, progress=progress)
    points, size = (sum(file[key] for file in result.done) for key in ("points", "bytes"))
    totals = {
        "points": f"{points:,}",
        "bytes": f"{size:,} ({8 * size / max(points, 1):.4f} bits per point)",
        "exact": f"{sum(file['whole'] for file in result.done):,} of these files, whole",
        "worst error": f"{max((file['max_error'] for file in result.done), default=0):.4g}",
        "not held": ", ".join(dict.fromkeys(name for file in result.done for name in file["not_held"])),
    }
    show_folder(result, as_json, quiet, totals)


def _lines(result: Result, by_default: bool) -> dict[str, str]:
    fate = "skipped" if "rows that are no points" in result["not_held"] else "kept"
    counts = {
        f"more rows that are no points, {fate}": result["skipped"],
        "duplicates merged": result["duplicates"],
        "distinct points merged into the voxels of others": result["merged"] - result["duplicates"],
    }
    remarks = "; ".join(f"{count:,} {note}" for note, count in counts.items() if count)
    unit = " m on the ground" if result["geographic"] else ""
    exact = exactness(result["fields"], result["exact_fields"], result["ordered"])
    return {
        "points": f"{result['points']:,}" + (f" ({remarks})" if remarks else ""),
        "voxel size": sizes(result["voxel_size"]) + unit if result["voxel_size"] else "",
        "model": result["model"],
        "bytes": f"{result['bytes']:,} ({result['bpp']:.4f} bits per point)",
        **shares(result["field_bytes"], result["bytes"]),
        "worst error": f"{result['max_error']:.4g}" + (unit or ", in the input's units") * bool(result["max_error"]),
        "exact": "the whole file: every record, in order, with every field" if result["whole"] else exact,
        "not held": ", ".join(result["not_held"]),
        "for less": _advice(result) if by_default and result["ordered"] else "",
        "time": f"{result['seconds']:.1f} s",
    }


def _advice(result: Result) -> str:
    if result["bpp"] < LARGE_BPP or result["bytes"] < LARGE_BYTES:
        return ""
    others = result["droppable_bytes"]
    heaviest = max(others, key=others.__getitem__, default=None)
    advice = ["-q 5 or --max-error E rounds the positions"]
    if heaviest and others[heaviest] > HEAVY_SHARE * result["bytes"]:
        advice.append(f"--drop {heaviest} saves {others[heaviest] / result['bytes']:.0%}")
    return "; ".join([*advice, "--geometry-only keeps positions alone"] if others else advice)
