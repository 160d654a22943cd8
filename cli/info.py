"""`pcgc info`."""

import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import click

from pcgc.io.recordings import is_recording

from . import options, recordings
from .output import Result, complain, exactness, progress_bar, shares, show, sizes
from .table import print_table


@click.command()
@click.argument("sources", metavar="STREAM_OR_FOLDER...", nargs=-1, required=True, type=options.PATH)
@options.as_json
@options.quiet
def info(sources: Sequence[Path], as_json: bool, quiet: bool) -> None:
    """Check a stream or a recording and say what it holds, or list many."""
    if len(sources) == 1 and is_recording(sources[0]):
        from pcgc.convert.recordings.inspecting import describe_recording

        described = describe_recording(sources[0], progress_bar("MB", quiet))
        if not (as_json or quiet):
            print_table(recordings.topic_table(described))
        show(described, as_json, quiet, recordings.info_lines)
        return
    if len(sources) == 1 and not os.path.isdir(sources[0]):  # noqa: PTH112  # Path.is_dir raises where it may not look
        from pcgc.convert import streams

        show(streams.info(sources[0]), as_json, quiet, _lines)
        return

    from pcgc.convert.inventory import list_streams

    result = list_streams(sources)
    for failure in result["failed"]:
        complain(failure["error"])
    if not (as_json or quiet):
        _print_rows(result["done"])
        print_table(recordings.listing(result["recordings"]))
    show(result, as_json, quiet, _totals)
    if result["failed"]:
        sys.exit(1)


def _print_rows(rows: Sequence[Result]) -> None:
    """A column that no stream fills is left out."""
    table = [{"stream": row["input"], "points": f"{row['decoded_points']:,}", **_cells(row)} for row in rows]
    for row, cells in zip(rows, table, strict=True):
        cells["CRS"] = f"EPSG:{row['epsg']}" if row["epsg"] else cells["CRS"]
    headings = [heading for heading in (table[0] if table else ()) if any(cells[heading] for cells in table)]
    print_table([headings, *([cells[heading] or "-" for heading in headings] for cells in table)])


def _totals(result: Result) -> dict[str, str]:
    rows = result["done"]
    points, size = (sum(row[key] for row in rows) for key in ("decoded_points", "size"))
    return {"streams": f"{len(rows):,}", "points": f"{points:,}", "bytes": f"{size:,}"} if rows else {}


def _cells(row: Result) -> dict[str, str]:
    bounds, error = row["bounds"] or (), row["max_error"]
    if not row["tight_bounds"]:  # a frame's box is one step of float32 wider, which at 0 is 1.4e-45
        bounds = [round(end, 40) + 0 for end in bounds]
    return {
        **{axis: _span(bounds[place::3], 12 if row["tight_bounds"] else 8) for place, axis in enumerate("xyz")},
        "CRS": row["crs"] or "",
        "point format": "" if row["point_format"] is None else str(row["point_format"]),
        "classes": _counts(row["classes"]),
        "returns": _counts(row["returns"]),
        "time": _span(row["time"] or (), 15),
        "error": "" if error is None else f"{error:.3g}" + " m" * bool(error and row["geographic"]),
        "share": f"{row['share']:.1%}" if row["share"] else "",
    }


def _span(ends: Sequence[float], digits: int) -> str:
    """As `--where` takes it."""
    return "..".join(str(end) if isinstance(end, int) else f"{end:.{digits}g}" for end in ends)


def _counts(counts: Mapping[str, int] | None) -> str:
    return " ".join(f"{value}:{count:,}" for value, count in (counts or {}).items())


def _lines(result: Result) -> dict[str, str]:
    grid, model, parts = result["grid"], result["model"], dict(result["bytes"])
    total, field_bytes = parts.pop("total"), result["field_bytes"]
    parts["records"] -= sum(field_bytes.values())
    offset = ", ".join(f"{value:.12g}" for value in grid["offset"] or ())
    unit, colour = " m on the ground" * result["geographic"], result["colour_model"]
    return {
        "format": f"{result['format_version']}" + f", coded with {result['coder']}" * bool(result["tiles"]),
        "made from": result["suffix"],
        "name": result["source_name"],
        "SHA-256": result["sha256"],
        "model": model["hash"] and f"{model['name'] or 'not a shipped one'} ({model['hash']})",
        "colour model": colour["hash"] and f"{colour['name'] or 'not a shipped one'} ({colour['hash']})",
        "grid": offset and f"voxels of {sizes(grid['voxel_size'])}{unit} from ({offset})",
        "points": f"{result['points']:,} encoded, {result['decoded_points']:,} decoded",
        "holds": ", ".join([*result["fields"], *result["also_holds"]]),
        **_cells(result),
        "preview": result["preview_points"] and f"{result['preview_points']:,} points",
        "white": result["white"] and f"{result['white']:,}",
        "exact": exactness(result["fields"], result["exact_fields"], result["ordered"]) or "nothing",
        "tiles": result["tiles"] and f"{result['tiles']:,}, of cubes {result['cube_size']} voxels wide",
        "chunks": result["chunks"] and f"{result['chunks']:,}",
        "bytes": f"{total:,} ({result['bpp']:.4f} bits per point)",
        **shares(parts, total),
        **shares({f"field {name}": size for name, size in field_bytes.items()}, total),
    }
