"""The rows of results.csv, gathered by cloud."""

from dataclasses import dataclass, replace
from pathlib import Path

from pcgc.metrics.distortion import psnr
from pcgc.report.inputs import Input
from pcgc.report.measuring import Facts, Measurement
from pcgc.report.own_codec import OwnTrial
from pcgc.report.sweep import CloudState, Sweep
from pcgc.runtime.processes import Fault

SECTIONS = ("skeleton", "y", "z", "thresholds", "corrections", "header")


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

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def measured(self) -> list[Row]:
        return [row for row in self.rows if not row.error]

    @property
    def own_rows(self) -> list[Row]:
        return list(self.rasters)


def results_of(sweep: Sweep, peak: float | None) -> list[CloudResults]:
    """All that is finished so far."""
    return [_cloud_results(sweep, cloud, peak) for cloud in sweep.clouds]


def _cloud_results(sweep: Sweep, cloud: CloudState, peak: float | None) -> CloudResults:
    blank, facts = Row(cloud=cloud.source.name, input=str(cloud.source.path)), cloud.facts
    own = [replace(blank, error=cloud.fault)] if cloud.fault else []
    others: list[Row] = []
    rasters = {}
    if facts:
        peak = float(peak or facts.default_peak)
        for trial in sweep.trials_of(cloud):
            if not (outcome := cloud.outcomes.get(trial)):
                continue
            row = replace(blank, codec=trial.codec, setting=trial.setting, input_points=facts.points)
            row = (
                replace(row, error=outcome.message)
                if isinstance(outcome, Fault)
                else _filled(row, outcome, facts, peak)
            )
            (own if isinstance(trial, OwnTrial) else others).append(row)
            if isinstance(trial, OwnTrial) and not row.error:
                rasters[row] = sweep.raster_path(cloud, trial)
    others.sort(key=lambda row: (row.codec, row.bytes or 0))
    return CloudResults(cloud.source, facts, peak, own + others, sweep.raster_path(cloud, None), rasters)


def _filled(row: Row, measurement: Measurement, facts: Facts, peak: float) -> Row:
    sections = measurement.sections
    return replace(
        row,
        output_points=measurement.output_points,
        bytes=measurement.size,
        bpp=8 * measurement.size / facts.points,
        d1_psnr=psnr(measurement.d1_mse, peak),
        d2_psnr=psnr(measurement.d2_mse, peak),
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
        header_bytes=sections.get("header"),
    )
