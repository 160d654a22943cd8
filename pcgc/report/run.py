"""A report from start to end: find the inputs, measure what is missing, and write the outputs."""

import os
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pcgc.errors import OptionError
from pcgc.experiments.lineup import Lineup
from pcgc.experiments.options import checked
from pcgc.experiments.peers.available import Peers, find_peers
from pcgc.experiments.peers.gpcc_configured import NAME as CUSTOM
from pcgc.experiments.peers.gpcc_configured import read_configurations
from pcgc.experiments.runner import run_jobs
from pcgc.experiments.store import PAGE, REPORT, opened_store
from pcgc.report.deltas import BdRow
from pcgc.report.given import given_trials
from pcgc.report.inputs import find_inputs
from pcgc.report.job import CloudJob
from pcgc.report.means import MeanRow, by_group, mean_rows
from pcgc.report.options import ReportOptions
from pcgc.report.outputs import write_outputs, write_results
from pcgc.report.published import read_published
from pcgc.report.rows import Row, results_of
from pcgc.report.schedule import Schedule
from pcgc.runtime.atomic import PathLike
from pcgc.runtime.checks import options_from
from pcgc.runtime.devices import check_device
from pcgc.runtime.progress import Progress, unreported

_REWRITING_SHARE = 0.02  # of the time, at most, goes to keeping results.csv up to date


@dataclass(frozen=True)
class Report:
    page: Path
    rows: list[Row]
    means: list[MeanRow]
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
    chosen = options_from(ReportOptions, options)
    paths = checked("inputs", [inputs] if isinstance(inputs, str | os.PathLike) else inputs, Sequence[PathLike])
    folder = Path(checked("output", output, PathLike))
    if not chosen.scheduler:  # or else the device is the workers'
        check_device(chosen.device)
    peers = find_peers(chosen.tmc3, colour=chosen.colour, reflectance=chosen.reflectance) if chosen.peers else Peers()
    if chosen.gpcc_configs and not peers.tmc3:
        raise OptionError(f"--gpcc-config needs G-PCC, but {peers.missing['G-PCC']}")
    published = read_published(
        chosen.anchors, shipped=chosen.published and not chosen.reflectance, colour=chosen.colour
    )
    lineup = Lineup(chosen, peers, [point.name for point in published], chosen.anchor)
    published = [point for point in published if point.name in lineup.codecs]
    configurations = read_configurations(chosen.gpcc_configs if CUSTOM in lineup.codecs else ())
    clouds = find_inputs(map(Path, paths), folder, chosen.given_folders)
    given = given_trials(clouds, lineup.given, chosen)

    protected = [
        *(cloud.path for cloud in clouds),
        *chosen.anchors,
        *chosen.models,
        *chosen.colour_models,
        *chosen.gpcc_configs,
    ]
    protected += [trial.file.path for trials in given.values() for trial in trials]
    with opened_store(folder, force=chosen.force, inputs=protected, kind=REPORT) as store:
        schedules = {cloud: Schedule(lineup, given[cloud], configurations, chosen.scope) for cloud in clouds}
        jobs, due = [CloudJob(cloud, schedule, store, chosen) for cloud, schedule in schedules.items()], 0.0

        def update_results() -> None:
            nonlocal due
            if (now := time.monotonic()) >= due:
                write_results(store, results_of(jobs, chosen.peak))
                due = now + (time.monotonic() - now) / _REWRITING_SHARE

        try:
            run_jobs(jobs, store, chosen, progress, update_results)
        finally:
            results = results_of(jobs, chosen.peak)
            write_results(store, results)
        means = [row for group, members in by_group(results).items() for row in mean_rows(group, members)]
        deltas, notes = write_outputs(store, results, means, published, lineup, chosen)
    rows, new = [row for cloud in results for row in cloud.rows], sum(cloud.new for cloud in results)
    reused = sum(len(cloud.measured) for cloud in results) - new
    return Report(folder / PAGE, rows, means, deltas, new, reused, lineup.peers.missing, notes)
