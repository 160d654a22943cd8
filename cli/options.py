"""Options that several commands share."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from pcgc.limits import QUALITIES

PATH = click.Path(path_type=Path, readable=False)  # the library checks paths, and words the faults

as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
quiet = click.option("--quiet", is_flag=True, help="Print no summary and no progress bar.")
force = click.option("--force", is_flag=True, help="Replace an existing output.")
threads = click.option(
    "--threads", type=click.IntRange(1, 1024), metavar="N", help="Threads to use.  [default: all cores]"
)
device = click.option("--device", default="cpu", show_default=True, metavar="NAME", help="cpu, cuda or cuda:N.")
peak = click.option(
    "--peak", type=float, help="The peak of the PSNR.  [default: 2^bits - 1, or else the original's longest side]"
)
scheduler = click.option(
    "--scheduler", metavar="ADDRESS", help="Run the batch on this Dask cluster, whose workers see the same files."
)
columns = click.option(
    "--columns", metavar="NAME,...", help="Name the columns of a table, .bin or .npy in order, such as x,y,z,intensity."
)
geographic = click.option(
    "--geographic/--cartesian",
    default=None,
    help="Whether x and y are longitude and latitude in degrees.  [default: as the file says]",
)
model = click.option("--model", type=PATH, help="A model from 'pcgc train', or a shipped one's name.")
colour_model = click.option("--colour-model", "--color-model", type=PATH, help="The same, for colour.")


def whole_numbers(allowed: range, noun: str) -> Callable[[click.Context, click.Parameter, Sequence[str]], list[int]]:
    """The callback of an option that takes lists and ranges."""

    def parse(context: click.Context, option: click.Parameter, lists: Sequence[str]) -> list[int]:
        numbers: list[int] = []
        for item in _items(lists):
            ends = re.fullmatch(r"([0-9]{1,3})(?:(?:\.\.|-)([0-9]{1,3}))?", item)
            span = range(int(ends[1]), int(ends[2] or ends[1]) + 1) if ends else ()
            if not span or not set(span) <= set(allowed):
                limits = f"from {allowed[0]} to {allowed[-1]}"
                raise click.BadParameter(f"{item!r} is not {noun} {limits}, or a range such as 3..7")
            numbers += span
        return numbers

    return parse


def _numbers(context: click.Context, option: click.Parameter, lists: Sequence[str]) -> list[float]:
    try:
        return [float(item) for item in _items(lists)]
    except ValueError:
        raise click.BadParameter(f"{','.join(lists)!r} is not a list of numbers, such as 0.01,0.05") from None


def _items(lists: Sequence[str]) -> list[str]:
    return [item.strip() for text in lists for item in text.split(",")]


_SWEEP = [
    click.option("-q", "--quality", "qualities", multiple=True, callback=whole_numbers(QUALITIES, "a quality"),
                 metavar="LIST", help="Qualities, such as 1,3,5 or 3..7."),
    click.option("--lossless", is_flag=True, help="The lossless setting."),
    click.option("--voxel-size", "voxel_sizes", multiple=True, callback=_numbers, metavar="LIST",
                 help="Grids for the qualities and --lossless; alone, each is coded losslessly."),
    click.option("--max-error", "max_errors", multiple=True, callback=_numbers, metavar="LIST",
                 help="Error bounds, in the inputs' units."),
    click.option("--model", "models", multiple=True, metavar="PATH",
                 help="A model's file, a shipped one's name, or 'shipped'. Repeat it to compare models."),
    click.option("--tmc3", metavar="PATH", help="G-PCC's program.  [default: tmc3 on PATH]"),
    click.option("--no-peers", is_flag=True, help="Run neither G-PCC nor Draco."),
]  # fmt: skip


def sweep(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options that choose codecs and their settings."""
    for option in reversed(_SWEEP):
        command = option(command)
    return command


def refuse_scheduler(address: str | None, source: Path) -> None:
    if address:
        raise click.UsageError(f"--scheduler shares out the files of a folder, and {source} is not one")
