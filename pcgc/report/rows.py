"""The rows of results.csv, gathered by cloud."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pcgc.experiments.charts import Role
from pcgc.experiments.own_codec import Outline
from pcgc.experiments.trials import COLOUR, LOSSLESS, REFLECTANCE, STREAM, Scope
from pcgc.geometry.grid import Grid
from pcgc.metrics.distortion import psnr
from pcgc.report.groups import Group, groups_of
from pcgc.report.inputs import Input
from pcgc.report.job import CloudJob
from pcgc.report.measuring import FACTS, Facts, Measurement
from pcgc.report.schedule import Scheduled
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
    colour_bytes: int | None = None
    colour_bpp: float | None = None
    y_psnr: float | None = None
    u_psnr: float | None = None
    v_psnr: float | None = None
    yuv_psnr: float | None = None
    lossless: bool | None = None  # if so, it is on no curve
    scope: Scope | None = None
    role: Role | None = None
    group: str | None = None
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
    version: str | None = None
    flags: str | None = None
    reflectance_psnr: float | None = None
    holes: float | None = None


@dataclass(frozen=True)
class CloudResults:
    source: Input
    facts: Facts | None = None  # None if the file was never read
    group: Group | None = None
    rows: list[Row] = field(default_factory=list)  # the user's codecs', pcgc's, and then the peers'
    slots: dict[tuple[str, ...], Row] = field(default_factory=dict)  # the measured rows, by what was asked for
    original_raster: Path | None = None
    rasters: dict[Row, Path] = field(default_factory=dict)
    new: int = 0  # of the measured rows, those that no earlier run had
    with_attributes: list[Row] = field(default_factory=list)  # whose rate of geometry may hold attributes too

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def measured(self) -> list[Row]:
        return [row for row in self.rows if not row.error]

    @property
    def own_rows(self) -> list[Row]:
        return [row for row in self.measured if row.role == "own"]

    @property
    def subject_rows(self) -> list[Row]:
        """The user's codecs', and pcgc's; or the peers', if they alone were run."""
        return [row for row in self.measured if row.role != "peer"] or self.measured


def results_of(jobs: Sequence[CloudJob], peak: float | None) -> list[CloudResults]:
    """All that is finished so far."""
    groups = groups_of({job.source: job.facts for job in jobs if job.facts}, peak)
    return [_cloud_results(job, groups.get(job.source)) for job in jobs]


def _cloud_results(job: CloudJob, group: Group | None) -> CloudResults:
    blank, facts = Row(cloud=job.source.name, input=str(job.source.path)), job.facts
    faults = [replace(blank, error=job.fault)] if job.fault else []
    if not (facts and group):
        return CloudResults(job.source, rows=faults)
    finished = [(each, result) for each in job.scheduled() if (result := job.results.get(each.key))]
    lossless_grids = _lossless_grids(finished, facts)
    rows: dict[tuple[str, str], Row] = {}  # by key and codec, since two models may be one file
    slots, rasters, with_attributes = {}, {}, []
    for each, result in finished:
        if isinstance(result, Outline):
            continue
        row = replace(blank, codec=each.trial.codec, setting=each.setting, role=each.role, group=group.name)
        row = replace(row, input_points=facts.points, scope=each.scope)
        if isinstance(result, Fault):
            rows.setdefault((each.key, each.trial.codec), replace(row, error=result.message))
            continue
        row = _filled(row, result, facts, group.peak, result.keeps_voxels and result.grid in lossless_grids)
        row = slots[each.slot] = rows.setdefault((each.key, each.trial.codec), row)
        if result.with_attributes:
            with_attributes.append(row)
        if job.is_drawn(each.key):
            rasters[row] = job.raster_path(each.key)
    new = sum(key in job.started for (key, _), row in rows.items() if not row.error)
    peers = sorted((row for row in rows.values() if row.role == "peer"), key=lambda row: (row.codec, row.bytes or 0))
    ordered = [*faults, *(row for row in rows.values() if row.role != "peer"), *peers]
    return CloudResults(job.source, facts, group, ordered, slots, job.raster_path(FACTS), rasters, new, with_attributes)


def _lossless_grids(finished: Sequence[tuple[Scheduled, Any]], facts: Facts) -> set[Grid | None]:
    """Those that pcgc found exact, and the one that stands in for the grid that a cloud lacks."""
    return {
        own.grid
        for each, own in finished
        if each.role == "own" and isinstance(own, Measurement | Outline) and own.keeps_voxels
        if (isinstance(own, Measurement) and own.is_exact)
        or (each.slot[1] == LOSSLESS and facts.traits.lossless_voxel_size)
    }


def _filled(row: Row, measurement: Measurement, facts: Facts, peak: float, on_lossless_grid: bool) -> Row:
    def bpp(size: int | None) -> float | None:
        return None if size is None else 8 * size / facts.points

    is_exact, colour_size = measurement.is_exact, measurement.colour_size
    scope = row.scope or (COLOUR if is_exact else STREAM)
    if row.role == "given" and scope == COLOUR and colour_size is None:
        colour_size = measurement.size
    if scope not in (COLOUR, STREAM):
        colour_size = None
    attributes = [measurement.reflectance_psnr] if scope == REFLECTANCE else measurement.colour_psnr.values()
    columns: dict[str, Any] = {f"{part}_bytes": measurement.sections.get(part) for part in SECTIONS}
    columns |= measurement.colour_psnr
    return replace(
        row,
        output_points=measurement.output_points,
        bytes=measurement.size,
        bpp=bpp(measurement.size),
        d1_psnr=math.inf if is_exact else psnr(measurement.d1_mse, peak),
        d2_psnr=math.inf if is_exact else psnr(measurement.d2_mse, peak),
        hausdorff=measurement.hausdorff,
        holes=measurement.holes,
        colour_bytes=colour_size,
        colour_bpp=bpp(colour_size),
        reflectance_psnr=measurement.reflectance_psnr,
        lossless=(is_exact or on_lossless_grid) and all(decibels == math.inf for decibels in attributes),
        scope=scope,
        peak=peak,
        normals=facts.normals,
        voxel_size=max(measurement.grid.voxel_size) if measurement.grid else None,
        encode_seconds=measurement.encode_seconds,
        decode_seconds=measurement.decode_seconds,
        version=measurement.version,
        flags=measurement.flags,
        **columns,
    )
