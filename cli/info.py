"""`pcgc info`."""

from pathlib import Path

import click

from . import options
from .output import Result, show, sizes


@click.command()
@click.argument("stream", type=options.PATH)
@options.as_json
@options.quiet
def info(stream: Path, as_json: bool, quiet: bool) -> None:
    """Check a stream, and say what it holds."""
    from pcgc.codec import describe
    from pcgc.convert.streams import opened_stream

    with opened_stream(stream) as content:
        show(describe.info(content), as_json, quiet, _lines)


def _lines(result: Result) -> dict[str, str]:
    grid, parts = result["grid"], dict(result["bytes"])
    total = parts.pop("total")
    offset = ", ".join(f"{value:.12g}" for value in grid["offset"])
    return {
        "format": f"{result['format_version']}, coded with {result['coder']}",
        "model": f"{result['model']['name'] or 'not a shipped one'} ({result['model']['hash']})",
        "grid": f"voxels of {sizes(grid['voxel_size'])} from ({offset})" + ", exact" * result["exact"],
        "points": f"{result['points']:,} encoded, {result['decoded_points']:,} decoded",
        "tiles": f"{result['tiles']:,}, of cubes {result['cube_size']} voxels wide",
        "bytes": f"{total:,} ({result['bpp']:.4f} bits per point)",
        **{f"  {part}": f"{size:,} ({size / total:.1%})" for part, size in parts.items()},
    }
