"""`pcgc report`."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from . import given, options
from .output import complain, progress_bar, show
from .table import print_table

if TYPE_CHECKING:
    from pcgc.report.deltas import BdRow
    from pcgc.report.means import MeanRow
    from pcgc.report.rows import Row
    from pcgc.report.run import Report


@click.command(cls=given.Command)
@click.argument("inputs", nargs=-1, required=True, type=options.PATH)
@click.option("-o", "--output", required=True, type=options.PATH, metavar="OUT", help="The report's folder.")
@options.sweep
@click.option("--colour", "--color", "colour", is_flag=True, help="Sweep colour, in place of geometry.")
@click.option("--colour-model", "--color-model", "colour_models", multiple=True, metavar="PATH",
              help="As --model, for --colour.")  # fmt: skip
@click.option("--reflectance", is_flag=True, help="Code and measure each sweep's reflectance with its geometry.")
@given.options
@click.option("--anchor", multiple=True, metavar="NAME", help="Set every other codec against this one. It may repeat.")
@click.option("--bd", type=click.Choice(["pchip", "cubic"]), default="pchip", show_default=True,
              help="The curve that BD figures fit.")  # fmt: skip
@click.option("--gpcc-config", "gpcc_configs", multiple=True, type=options.PATH, metavar="PATH",
              help="A configuration of tmc3, or a folder of them, for a G-PCC curve. It may repeat.")  # fmt: skip
@options.peak
@options.columns
@options.geographic
@click.option("--anchors", multiple=True, type=options.PATH, metavar="FILE.csv", help="Add published curves.")
@click.option("--no-published", is_flag=True, help="Leave out the published curves that come with pcgc.")
@click.option(
    "--rate-axis", type=click.Choice(["log", "linear"]), default="log", show_default=True, help="Of the plots."
)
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
    from pcgc.experiments.escaping import strict_json
    from pcgc.report.run import write_report

    progress = progress_bar("setting", quiet)
    made = write_report(inputs, output, progress=progress, peers=not no_peers, published=not no_published, **settings)
    for row in made.failed:
        complain(f"{row.input}, {row.codec} {row.setting}: {row.error}" if row.codec else _naming_input(row))
    if not as_json and not quiet:
        for group in dict.fromkeys(row.group for row in made.means):
            print_table(list(_settings_table([row for row in made.means if row.group == group], settings["colour"])))
            print_table(
                list(_bd_table([row for row in made.bd if (row.group, row.cloud) == (group, None)], settings["bd"]))
            )
    show(strict_json(asdict(made)) | {"page": str(made.page)}, as_json, quiet, lambda _: _lines(made))
    if made.failed:
        sys.exit(1)


def _naming_input(row: Row) -> str:
    error = row.error or ""
    return error if " ".join(row.input.splitlines()) in error else f"{row.input}: {error}"


def _settings_table(means: Sequence[MeanRow], colour: bool) -> Iterator[list[str]]:
    """One group's means, but for the peers' unless they alone were run."""
    columns = {"D2 dB": ("d2_psnr", ".2f"), "worst error": ("hausdorff", ".3g")}
    if colour:
        columns = {"colour bpp": ("colour_bpp", ".4f"), "Y dB": ("y_psnr", ".2f"), "YUV dB": ("yuv_psnr", ".2f")}
    columns = {"bpp": ("bpp", ".4f"), "D1 dB": ("d1_psnr", ".2f"), **columns}
    if any(row.reflectance_psnr is not None for row in means):
        columns["reflectance dB"] = ("reflectance_psnr", ".2f")
    first = means[0]
    yield [f"{first.group}: {first.clouds} cloud{'s' * (first.clouds > 1)}, peak {first.peak:.6g}", *columns]
    for row in [row for row in means if row.role != "peer"] or means:
        figures = ((getattr(row, column), form) for column, form in columns.values())
        yield [f"{row.codec} {row.setting}", *("" if value is None else format(value, form) for value, form in figures)]


def _bd_table(means: Sequence[BdRow], method: str) -> Iterator[list[str]]:
    """Of the first metric."""
    from pcgc.report.pairings import decibel_range, pair_name

    yield [f"{means[0].metric if means else ''} BD-rate ({method})", "clouds", "mean", "within dB"]
    for row in means:
        if row.metric == means[0].metric and row.bd_rate_percent is not None:
            yield [pair_name(row), str(row.bd_rate_clouds), f"{row.bd_rate_percent:+z.1f}%", decibel_range(row)]


def _lines(made: Report) -> dict[str, str]:
    counts = {"measured": made.measured, "already done": made.reused, "failed": len(made.failed)}
    return {
        "normals": " or ".join(sorted({row.normals for row in made.rows if row.normals})),
        **{peer: f"missing: {remedy}" for peer, remedy in made.missing_peers.items()},
        "note": "; ".join(made.notes),
        "rows": ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count),
        "page": str(made.page),
    }
