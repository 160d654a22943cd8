"""Options that several commands share."""

from pathlib import Path

import click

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
model = click.option("--model", type=PATH, help="A model of your own, from 'pcgc train'.")


def refuse_scheduler(address: str | None, source: Path) -> None:
    if address:
        raise click.UsageError(f"--scheduler shares out the files of a folder, and {source} is not one")
