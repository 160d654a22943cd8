"""`pcgc info`."""

from pathlib import Path

import click

from . import options
from .output import Result, exactness, shares, show, sizes


@click.command()
@click.argument("stream", type=options.PATH)
@options.as_json
@options.quiet
def info(stream: Path, as_json: bool, quiet: bool) -> None:
    """Check a stream, and say what it holds."""
    from pcgc.convert import streams

    show(streams.info(stream), as_json, quiet, _lines)


def _lines(result: Result) -> dict[str, str]:
    grid, model, parts = result["grid"], result["model"], dict(result["bytes"])
    total, field_bytes = parts.pop("total"), result["field_bytes"]
    parts["records"] -= sum(field_bytes.values())
    offset = ", ".join(f"{value:.12g}" for value in grid["offset"] or ())
    unit, colour = " m on the ground" * result["geographic"], result["colour_model"]
    return {
        "format": f"{result['format_version']}" + f", coded with {result['coder']}" * bool(result["tiles"]),
        "made from": result["suffix"],
        "model": model["hash"] and f"{model['name'] or 'not a shipped one'} ({model['hash']})",
        "colour model": colour["hash"] and f"{colour['name'] or 'not a shipped one'} ({colour['hash']})",
        "grid": offset and f"voxels of {sizes(grid['voxel_size'])}{unit} from ({offset})",
        "points": f"{result['points']:,} encoded, {result['decoded_points']:,} decoded",
        "holds": ", ".join([*result["fields"], *result["also_holds"]]),
        "white": result["white"] and f"{result['white']:,}",
        "exact": exactness(result["fields"], result["exact_fields"], result["ordered"]) or "nothing",
        "tiles": result["tiles"] and f"{result['tiles']:,}, of cubes {result['cube_size']} voxels wide",
        "chunks": result["chunks"] and f"{result['chunks']:,}",
        "bytes": f"{total:,} ({result['bpp']:.4f} bits per point)",
        **shares(parts, total),
        **shares({f"field {name}": size for name, size in field_bytes.items()}, total),
    }
