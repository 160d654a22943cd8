"""`pcgc report`."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

import click

from . import options
from .output import complain, progress_bar, show
from .table import print_table

if TYPE_CHECKING:
    from pcgc.report.rows import Row
    from pcgc.report.run import Report


@click.command()
@click.argument("inputs", nargs=-1, required=True, type=options.PATH)
@click.option("-o", "--output", required=True, type=options.PATH, metavar="OUT", help="The report's folder.")
@options.sweep
@options.peak
@options.columns
@options.geographic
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

    INPUTS are point clouds, or folders of them. With no settings, it runs -q 1..9 and --lossless.
    OUT gets tables, plots and index.html. Run it again to resume.
    """
    from pcgc.report.run import write_report

    progress = progress_bar("setting", quiet)
    made = write_report(inputs, output, progress=progress, peers=not no_peers, published=not no_published, **settings)
    for row in made.failed:
        complain(f"{row.input}, {row.codec} {row.setting}: {row.error}" if row.codec else _naming_input(row))
    if not as_json and not quiet:
        for table in (_settings_table(made), _bd_table(made)):
            print_table(list(table))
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
