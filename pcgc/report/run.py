"""A report from start to end: find the inputs, measure what is missing, and write the outputs."""

import os
import time
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pcgc.nets.backends.devices import check_device
from pcgc.report.anchors import read_anchors
from pcgc.report.deltas import BdRow
from pcgc.report.inputs import find_inputs
from pcgc.report.options import ReportOptions
from pcgc.report.outputs import write_outputs, write_results
from pcgc.report.own_codec import own_trials
from pcgc.report.peers.lineup import Peers, find_peers
from pcgc.report.rows import Row, results_of
from pcgc.report.store import PAGE, opened_store
from pcgc.report.sweep import Sweep
from pcgc.runtime.atomic import PathLike
from pcgc.runtime.progress import Progress, unreported

_REWRITING_SHARE = 0.02  # of the time, at most, goes to keeping results.csv up to date


@dataclass(frozen=True)
class Report:
    page: Path
    rows: list[Row]
    bd: list[BdRow]
    measured: int  # rows, in this run
    reused: int  # from an earlier one
    missing_peers: dict[str, str]  # each with its remedy
    notes: list[str]

    @property
    def failed(self) -> list[Row]:
        return [row for row in self.rows if row.error]


def write_report(
    inputs: PathLike | Iterable[PathLike], output: PathLike, *, progress: Progress = unreported, **options: Any
) -> Report:
    """Report on files and folders of clouds, into the folder `output`. The options are those of `ReportOptions`."""
    chosen, folder = ReportOptions(**options), Path(output)
    if not chosen.scheduler:  # or else the device is the workers'
        check_device(chosen.device)
    trials = own_trials(chosen)
    for trial in trials:
        trial.identity()  # a broken model is refused before anything is written
    peers = find_peers(chosen.tmc3) if chosen.peers else Peers()
    anchors = read_anchors(chosen.anchors, shipped=chosen.published)
    clouds = find_inputs(map(Path, [inputs] if isinstance(inputs, str | os.PathLike) else inputs), folder)

    protected = [*(cloud.path for cloud in clouds), *chosen.anchors, *chosen.models]
    with opened_store(folder, force=chosen.force, inputs=protected) as store:
        sweep = Sweep(clouds, trials, peers, store, reuse=not chosen.force)
        try:
            with closing(sweep.run(chosen.threads, chosen.scheduler)) as steps:
                due = 0.0
                for _ in progress(steps, sweep.steps()):
                    if (now := time.monotonic()) >= due:
                        write_results(store, results_of(sweep, chosen.peak))
                        due = now + (time.monotonic() - now) / _REWRITING_SHARE
        finally:
            results = results_of(sweep, chosen.peak)
            write_results(store, results)
        deltas, notes = write_outputs(store, results, anchors, peers.missing)
    rows = [row for cloud in results for row in cloud.rows]
    return Report(folder / PAGE, rows, deltas, sweep.measured, sweep.reused, peers.missing, notes)
