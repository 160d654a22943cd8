"""`pcgc report`."""

from __future__ import annotations

import math
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

import click

from pcgc.limits import QUALITIES
from pcgc.report.text import printable

from . import options
from .output import complain, progress_bar, show

if TYPE_CHECKING:
    from pcgc.report.rows import Row
    from pcgc.report.run import Report


def _qualities(context: click.Context, option: click.Parameter, lists: Sequence[str]) -> list[int]:
    qualities: list[int] = []
    for item in _items(lists):
        ends = re.fullmatch(r"([0-9]{1,3})(?:(?:\.\.|-)([0-9]{1,3}))?", item)
        span = range(int(ends[1]), int(ends[2] or ends[1]) + 1) if ends else ()
        if not span or not set(span) <= set(QUALITIES):
            raise click.BadParameter(f"{item!r} is not a quality from 1 to 9, or a range such as 3..7")
        qualities += span
    return qualities


def _numbers(context: click.Context, option: click.Parameter, lists: Sequence[str]) -> list[float]:
    try:
        return [float(item) for item in _items(lists)]
    except ValueError:
        raise click.BadParameter(f"{','.join(lists)!r} is not a list of numbers, such as 0.01,0.05") from None


def _items(lists: Sequence[str]) -> list[str]:
    return [item.strip() for text in lists for item in text.split(",")]


@click.command()
@click.argument("inputs", nargs=-1, required=True, type=options.PATH)
@click.option("-o", "--output", required=True, type=options.PATH, metavar="OUT", help="The report's folder.")
@click.option("-q", "--quality", "qualities", multiple=True, callback=_qualities, metavar="LIST",
              help="Qualities, such as 1,3,5 or 3..7.")  # fmt: skip
@click.option("--lossless", is_flag=True, help="The lossless setting.")
@click.option("--voxel-size", "voxel_sizes", multiple=True, callback=_numbers, metavar="LIST",
              help="Grids for the qualities and --lossless; alone, each is coded losslessly.")  # fmt: skip
@click.option("--max-error", "max_errors", multiple=True, callback=_numbers, metavar="LIST",
              help="Error bounds, in the inputs' units.")  # fmt: skip
@click.option("--model", "models", multiple=True, metavar="PATH",
              help="A model of your own, or the word 'shipped'. Repeat it to compare models.")  # fmt: skip
@options.peak
@click.option("--tmc3", metavar="PATH", help="G-PCC's program.  [default: tmc3 on PATH]")
@click.option("--no-peers", is_flag=True, help="Run neither G-PCC nor Draco.")
@click.option("--anchors", multiple=True, type=options.PATH, metavar="FILE.csv", help="Add published curves.")
@click.option("--no-published", is_flag=True, help="Leave out the published curves that come with pcgc.")
@options.threads
@options.device
@options.scheduler
@click.option("--force", is_flag=True, help="Measure everything again, even into a folder that is not a report.")
@options.as_json
@options.quiet
def report(
    inputs: Sequence[Path],
    output: Path,
    no_peers: bool,
    no_published: bool,
    as_json: bool,
    quiet: bool,
    **settings: Any,
) -> None:
    """Measure rate and distortion beside other codecs.

    INPUTS are point clouds, or folders of them. With no settings, it sweeps -q 1..9 and --lossless.
    OUT gets tables, plots and index.html. Run it again to resume.
    """
    from pcgc.report.run import write_report

    progress = progress_bar("setting", quiet)
    made = write_report(inputs, output, progress=progress, peers=not no_peers, published=not no_published, **settings)
    for row in made.failed:
        complain(f"{row.input}, {row.codec} {row.setting}: {row.error}" if row.codec else _naming_input(row))
    if not as_json and not quiet:
        for table in (_settings_table(made), _bd_table(made)):
            _print_table(list(table))
    rows = [{key: None if value == math.inf else value for key, value in asdict(row).items()} for row in made.rows]
    show(asdict(made) | {"page": str(made.page), "rows": rows}, as_json, quiet, lambda _: _lines(made))
    if made.failed:
        sys.exit(1)


def _naming_input(row: Row) -> str:
    error = row.error or ""
    return error if " ".join(row.input.splitlines()) in error else f"{row.input}: {error}"


def _settings_table(made: Report) -> Iterator[list[str]]:
    """pcgc's own settings, as means over the clouds."""
    groups: dict[str, list[Row]] = {}
    for row in made.rows:
        if row.header_bytes is not None:
            groups.setdefault(f"{row.codec} {row.setting}", []).append(row)
    yield ["setting", "clouds", "bpp", "D1 dB", "D2 dB", "worst error"]
    for name, rows in groups.items():
        bpp, d1, d2 = (fmean(getattr(row, column) for row in rows) for column in ("bpp", "d1_psnr", "d2_psnr"))
        worst = max(row.hausdorff or 0 for row in rows)
        yield [name, str(len(rows)), f"{bpp:.4f}", f"{d1:.2f}", f"{d2:.2f}", f"{worst:.3g}"]


def _bd_table(made: Report) -> Iterator[list[str]]:
    yield ["D1 BD-rate (PCHIP)", "clouds", "mean", "within dB"]
    for row in made.bd:
        if row.cloud is None and row.metric == "D1" and row.bd_rate_percent is not None:
            figures = [f"{row.bd_rate_percent:+.1f}%", f"{row.psnr_low:.1f} to {row.psnr_high:.1f}"]
            yield [f"{row.codec} against {row.anchor}", str(row.bd_rate_clouds), *figures]


def _print_table(table: list[list[str]]) -> None:
    if len(table) > 1:
        table = [list(map(printable, cells)) for cells in table]
        first, *others = (max(map(len, column)) for column in zip(*table, strict=True))
        for name, *cells in table:
            click.echo("  ".join([name.ljust(first), *map(str.rjust, cells, others)]))
        click.echo()


def _lines(made: Report) -> dict[str, str]:
    peaks = sorted({row.peak for row in made.rows if row.peak})
    counts = {"measured": made.measured, "already done": made.reused, "failed": len(made.failed)}
    lines = {
        "peak": " to ".join(f"{peak:.6g}" for peak in dict.fromkeys(peaks[:1] + peaks[-1:])),
        "normals": " or ".join(sorted({row.normals for row in made.rows if row.normals})),
        **{peer: f"missing: {remedy}" for peer, remedy in made.missing_peers.items()},
        "anchors": "; ".join(made.notes),
        "rows": ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count),
        "page": str(made.page),
    }
    return {label: text for label, text in lines.items() if text}
