"""What a worker does: prepare a cloud once, and then measure each trial against it."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from pcgc.cloud import Cloud, dtype_of
from pcgc.codec.statistics import Statistics
from pcgc.errors import InputError
from pcgc.experiments.lineup import Lineup
from pcgc.experiments.options import Names
from pcgc.experiments.own_codec import OwnTrial, lossless_voxel_size
from pcgc.experiments.runner import Results
from pcgc.experiments.store import check_unchanged
from pcgc.experiments.trials import Trial, round_trip
from pcgc.geometry.grid import Grid
from pcgc.layout import Layout
from pcgc.metrics.distortion import Reference
from pcgc.metrics.ground import Ground
from pcgc.metrics.rounding import Rounding, rounding_of
from pcgc.report.reading import read_cloud
from pcgc.report.rendering import View, render, view_of

FACTS, PREPARED = "facts", "prepared"  # their names among a cloud's results


@dataclass(frozen=True)
class Original:
    """A cloud's file, and how to read it."""

    path: Path
    digest: str | None  # that its content must still have
    columns: Names | None
    geographic: bool | None


@dataclass(frozen=True)
class Facts:
    """What holds for a cloud under every setting."""

    points: int
    default_peak: float
    normals: str
    own_grid: Grid | None
    lossless_voxel_size: float | None  # chosen if there is no `own_grid`
    geographic: bool = False  # if so, lengths are in metres


@dataclass(frozen=True)
class Measurement:
    """It holds no PSNR, so that it outlives a change of the peak."""

    size: int
    output_points: int
    d1_mse: float
    d2_mse: float
    hausdorff: float
    is_exact: bool  # but for the rounding of floats
    encode_seconds: float
    decode_seconds: float
    grid: Grid
    keeps_voxels: bool
    sections: Mapping[str, int]


@dataclass(frozen=True)
class Prepared:
    """What each trial needs. The records, distinct points and normals are in a file that every worker can reach."""

    arrays: Path
    layout: Layout
    ground: Ground | None
    view: View
    rounding: Rounding
    lossless_voxel_size: float | None


def prepare(original: Original, arrays: Path, raster: Path) -> Results:
    read = read_cloud(original.path, original.columns)
    check_unchanged(original.path, original.digest)
    if not len(read.points):
        raise InputError(f"{original.path} holds no points, so there is nothing to measure")
    with threadpool_limits(1):
        reference = Reference(read, geographic=original.geographic)
        envelope = replace(read.layout.envelope, head=b"", tail=b"")  # no geometry, and it would go with every task
        layout = replace(read.layout, geographic=bool(reference.ground), envelope=envelope)
        statistics = Statistics(Cloud(read.records, layout))
        size = lossless_voxel_size(statistics)
        view = view_of(reference.points)
        render(reference.unaltered(), view).save(raster)
    records = np.ascontiguousarray(read.records).view(np.uint8)
    np.savez(arrays, records=records, distinct=reference.points, normals=reference.normals)
    normals = reference.normals_source
    return {
        FACTS: Facts(len(read.points), reference.default_peak, normals, statistics.own_grid, size, layout.geographic),
        PREPARED: Prepared(arrays, layout, reference.ground, view, rounding_of(reference.points), size),
    }


def measure(prepared: Prepared, lineup: Lineup, trial: Trial, raster: Path | None) -> Results:
    """The trial's measurement under its key. The decoded cloud is drawn to `raster`, if there is one."""
    lineup.check_worker()
    key = lineup.key(trial)
    if isinstance(trial, OwnTrial):
        trial = trial.with_lossless_grid(prepared.lossless_voxel_size)
    cloud, reference = _loaded(prepared)
    with threadpool_limits(1):
        trip = round_trip(trial, cloud, prepared.arrays.parent)
        comparison, errors = reference.inspect(prepared.ground.metres(trip.points) if prepared.ground else trip.points)
        if raster:
            render(errors, prepared.view).save(raster)
    measurement = Measurement(
        size=trip.size,
        output_points=len(trip.points),
        d1_mse=comparison.d1_mse,
        d2_mse=comparison.d2_mse,
        hausdorff=comparison.hausdorff,
        is_exact=prepared.rounding.explains(comparison.hausdorff, min(trip.grid.voxel_size)),
        encode_seconds=trip.encode_seconds,
        decode_seconds=trip.decode_seconds,
        grid=trip.grid,
        keeps_voxels=trip.keeps_voxels,
        sections=trip.sections,
    )
    return {key: measurement}


@functools.lru_cache(maxsize=1)  # a cloud's trials come in a run, and a worker holds one cloud at a time
def _loaded(prepared: Prepared) -> tuple[Cloud, Reference]:
    with np.load(prepared.arrays) as arrays:
        cloud = Cloud(arrays["records"].view(dtype_of(prepared.layout.fields)), prepared.layout)
        return cloud, Reference(arrays["distinct"], arrays["normals"], geographic=False)
