"""`pcgc encode`."""

from pathlib import Path
from typing import Any

import click

from pcgc import limits

from . import options
from .output import Result, progress_bar, show, show_folder, sizes


@click.command()
@click.argument("source", metavar="IN", type=options.PATH)
@click.argument("target", metavar="OUT", type=options.PATH)
@click.option("-q", "--quality", type=int, metavar="1..9", help="From smallest to finest.  [default: 5]")
@click.option("--lossless", is_flag=True, help="Keep every occupied voxel.")
@click.option("--max-error", type=float, metavar="E", help="Keep the clouds within E of each other, in IN's units.")
@click.option("--bpp", type=float, metavar="R", help="Land within 5% of R bits a point.")
@click.option("--voxel-size", type=float, metavar="V", help="Use the grid of the multiples of V.")
@click.option("--bits", type=int, metavar="N", help="Use a grid with 2^N voxels along the longest side.")
@click.option("--scale", type=float, metavar="S", help="Scale the voxels by S, at most 1, before coding.")
@click.option("--cube-size", type=int, metavar="W", help="The cubes' width; each has its own threshold.  [default: 64]")
@click.option("--tile-size", type=int, metavar="N", help="The most voxels in an independently coded tile.")
@options.model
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
    source: Path, target: Path, scheduler: str | None, force: bool, as_json: bool, quiet: bool, **settings: Any
) -> None:
    """Compress a point cloud, or a folder of them.

    IN is PLY, PCD, LAS, LAZ, KITTI .bin, nuScenes .pcd.bin, .npy, OBJ, OFF, XYZ, PTS, CSV or TXT.
    """
    from pcgc.codec.options import EncodeOptions
    from pcgc.convert.single import encode_file

    chosen = EncodeOptions(**settings)
    if not source.is_dir():
        options.refuse_scheduler(scheduler, source)
        summary = encode_file(source, target, chosen, force=force, progress=progress_bar("tile", quiet))
        show(summary, as_json, quiet, _lines)
        return

    from pcgc.convert.folders import encode_folder

    progress = progress_bar("file", quiet)
    result = encode_folder(source, target, chosen, force=force, scheduler=scheduler, progress=progress)
    points, size = (sum(file[key] for file in result.done) for key in ("points", "bytes"))
    totals = {
        "points": f"{points:,}",
        "bytes": f"{size:,} ({8 * size / max(points, 1):.4f} bits per point)",
        "worst error": f"{max((file['max_error'] for file in result.done), default=0):.4g}",
        "not held": ", ".join(dict.fromkeys(name for file in result.done for name in file["not_held"])),
    }
    show_folder(result, as_json, quiet, totals)


def _lines(result: Result) -> dict[str, str]:
    notes = {"skipped": "rows with NaN or infinity skipped", "merged": "duplicates merged, each into a shared voxel"}
    remarks = "; ".join(f"{result[key]:,} {note}" for key, note in notes.items() if result[key])
    return {
        "points": f"{result['points']:,}" + (f" ({remarks})" if remarks else ""),
        "voxel size": sizes(result["voxel_size"]),
        "model": result["model"],
        "bytes": f"{result['bytes']:,} ({result['bpp']:.4f} bits per point)",
        "worst error": f"{result['max_error']:.4g}, in the input's units" if result["max_error"] else "0 (exact)",
        "not held": ", ".join(result["not_held"]),
        "time": f"{result['seconds']:.1f} s",
    }
