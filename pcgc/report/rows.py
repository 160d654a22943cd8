"""The rows of results.csv, gathered by cloud."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from pcgc.experiments.lineup import peers_grid
from pcgc.geometry.grid import Grid
from pcgc.metrics.distortion import psnr
from pcgc.report.inputs import Input
from pcgc.report.job import CloudJob
from pcgc.report.measuring import FACTS, Facts, Measurement
from pcgc.runtime.processes import Fault

SECTIONS = ("skeleton", "y", "z", "thresholds", "corrections", "records", "header")


@dataclass(frozen=True, kw_only=True)
class Row:
    """None is an empty cell. A row has either its measures or an `error`."""

    cloud: str
    codec: str | None = None
    setting: str | None = None
    input_points: int | None = None
    output_points: int | None = None
    bytes: int | None = None
    bpp: float | None = None
    d1_psnr: float | None = None
    d2_psnr: float | None = None
    hausdorff: float | None = None
    lossless: bool | None = None  # if so, it is on no curve
    peak: float | None = None
    normals: str | None = None
    voxel_size: float | None = None  # the longest side of a voxel
    encode_seconds: float | None = None
    decode_seconds: float | None = None
    skeleton_bytes: int | None = None
    y_bytes: int | None = None
    z_bytes: int | None = None
    thresholds_bytes: int | None = None
    corrections_bytes: int | None = None
    records_bytes: int | None = None
    header_bytes: int | None = None
    input: str
    error: str | None = None


@dataclass(frozen=True)
class CloudResults:
    source: Input
    facts: Facts | None  # None if the file was never read
    peak: float | None
    rows: list[Row]  # pcgc's first
    original_raster: Path
    rasters: dict[Row, Path]  # of each of pcgc's measured rows
    new: int = 0  # of the measured rows, those that no earlier run had

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def measured(self) -> list[Row]:
        return [row for row in self.rows if not row.error]

    @property
    def own_rows(self) -> list[Row]:
        return list(self.rasters)


def results_of(job: CloudJob, peak: float | None) -> CloudResults:
    """All that is finished so far."""
    blank, facts = Row(cloud=job.source.name, input=str(job.source.path)), job.facts
    own = [replace(blank, error=job.fault)] if job.fault else []
    others: list[Row] = []
    rasters, new = {}, 0
    if facts:
        peak = float(peak or facts.default_peak)
        lossless_grids = _lossless_grids(job)
        for key, codec, setting, is_own in _settings(job, facts):
            if not (result := job.results.get(key)):
                continue
            row = replace(blank, codec=codec, setting=setting, input_points=facts.points)
            if isinstance(result, Fault):
                row = replace(row, error=result.message)
            else:
                lossless = result.is_exact or (result.keeps_voxels and result.grid in lossless_grids)
                row = _filled(replace(row, lossless=lossless), result, facts, peak)
                new += key in job.started
                if is_own:
                    rasters[row] = job.raster_path(key)
            (own if is_own else others).append(row)
    others.sort(key=lambda row: (row.codec, row.bytes or 0))
    return CloudResults(job.source, facts, peak, own + others, job.raster_path(FACTS), rasters, new)


def _settings(job: CloudJob, facts: Facts) -> Iterator[tuple[str, str, str, bool]]:
    """Each known trial's key, codec and setting, and whether it is pcgc's. Which finished first does not matter."""
    lineup, answers = job.lineup, {}
    for trial in lineup.trials:
        yield lineup.key(trial), trial.codec, trial.with_lossless_grid(facts.lossless_voxel_size).setting, True
        if isinstance(own := job.results.get(lineup.key(trial)), Measurement):
            words = _grid_words(peers_grid(own), facts.own_grid)
            answers |= {key: (peer.codec, peer.setting + words) for key, peer in lineup.answers(own).items()}
    yield from ((key, codec, setting, False) for key, (codec, setting) in answers.items())


def _grid_words(grid: Grid | None, own_grid: Grid | None) -> str:
    if not grid or (own_grid and (grid.pitch, grid.offset) == (own_grid.pitch, own_grid.offset)):
        return ""
    sides = [f"{side:.6g}" for side in grid.voxel_size]
    return " voxel-size=" + "x".join(sides[:1] if len(set(sides)) == 1 else sides)


def _lossless_grids(job: CloudJob) -> set[Grid]:
    """Those that pcgc found exact, and the one that stands in for the grid that a cloud lacks."""
    results = ((trial, job.results.get(job.lineup.key(trial))) for trial in job.lineup.trials)
    return {
        own.grid
        for trial, own in results
        if isinstance(own, Measurement) and own.keeps_voxels and (own.is_exact or trial.needs_grid)
    }


def _filled(row: Row, measurement: Measurement, facts: Facts, peak: float) -> Row:
    sections = measurement.sections
    return replace(
        row,
        output_points=measurement.output_points,
        bytes=measurement.size,
        bpp=8 * measurement.size / facts.points,
        d1_psnr=math.inf if measurement.is_exact else psnr(measurement.d1_mse, peak),
        d2_psnr=math.inf if measurement.is_exact else psnr(measurement.d2_mse, peak),
        hausdorff=measurement.hausdorff,
        peak=peak,
        normals=facts.normals,
        voxel_size=max(measurement.grid.voxel_size),
        encode_seconds=measurement.encode_seconds,
        decode_seconds=measurement.decode_seconds,
        skeleton_bytes=sections.get("skeleton"),
        y_bytes=sections.get("y"),
        z_bytes=sections.get("z"),
        thresholds_bytes=sections.get("thresholds"),
        corrections_bytes=sections.get("corrections"),
        records_bytes=sections.get("records"),
        header_bytes=sections.get("header"),
    )
