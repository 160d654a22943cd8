"""`pcgc evaluate`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from . import given, options
from .output import complain, progress_bar, show
from .table import print_table

if TYPE_CHECKING:
    from pcgc.evaluation.result import Evaluation


@click.command(cls=given.Command)
@click.argument("task", type=click.Choice(["pointnet", "pointnet2", "voxel-rcnn"]), metavar="TASK")
@click.argument("dataset", type=options.PATH)
@click.option(
    "-o", "--output", type=options.PATH, metavar="OUT", help="Run the peers too, and write tables and a page."
)
@click.option("--weights", type=options.PATH, help="A network from 'pcgc train', or a shipped one's name.")
@click.option("--split", metavar="NAME",
              help="Each class's subfolder, or a KITTI list's name or path.  [default: test, or val]")  # fmt: skip
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Score a seeded sample, spread over all classes.")
@click.option("--original-only", is_flag=True, help="Code nothing.")
@click.option("--bits", multiple=True, callback=options.whole_numbers(range(1, 33), "a number of bits"), metavar="LIST",
              help="As --voxel-size, but with 2^N voxels along each cloud's longest side.")  # fmt: skip
@options.sweep
@given.options
@click.option("--export", type=options.PATH, metavar="DIR",
              help="Write the clouds that another codec must be given, such as each mesh's samples.")  # fmt: skip
@options.threads
@options.device
@options.scheduler
@click.option("--force", is_flag=True, help="Score everything again, even into a folder that is not an evaluation.")
@options.as_json
@options.quiet
def evaluate(
    task: str, dataset: Path, output: Path | None, no_peers: bool, as_json: bool, quiet: bool, **settings: Any
) -> None:
    """Measure what compression does to a network's score.

    TASK is pointnet or pointnet2, with a ModelNet folder as DATASET, or voxel-rcnn, with a KITTI object folder.
    With no settings, it tries grids from coarse to fine. With -o, run it again to resume.
    """
    from pcgc import evaluation

    progress = progress_bar("cloud", quiet)
    result = evaluation.evaluate(task, dataset, output, progress=progress, peers=not no_peers, **settings)
    for failure in result.failed:
        setting = f", {failure.codec} {failure.setting}" if failure.codec else ""
        complain(f"{failure.cloud}{setting}: {failure.error}")
    if not as_json and not quiet:
        print_table(result.table())
    show(result.as_json(), as_json, quiet, lambda _: _lines(result))
    if result.failed:
        sys.exit(1)


def _lines(result: Evaluation) -> dict[str, str]:
    lines = {
        "scored": result.extent() + (f"; {result.reused:,} already done" if result.reused else ""),
        **result.verdicts(),
        **{peer: f"missing: {remedy}" for peer, remedy in result.missing_peers.items()},
        "note": "; ".join(result.notes),
        "page": str(result.page or ""),
    }
    return {label: text for label, text in lines.items() if text}
