"""What a worker does: prepare a cloud once, and then measure each trial against it."""

import functools
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from pcgc import io
from pcgc.codec.statistics import Survey
from pcgc.errors import InputError
from pcgc.geometry.grid import Grid
from pcgc.metrics.distortion import Reference
from pcgc.report.own_codec import lossless_voxel_size
from pcgc.report.rendering import View, render, view_of
from pcgc.report.store import check_unchanged
from pcgc.report.trials import Trial, UnlikeWorkerError, grid_from_json
from pcgc.runtime.keys import key_of


@dataclass(frozen=True)
class Facts:
    """What holds for a cloud under every setting."""

    points: int
    default_peak: float
    normals: str
    own_grid: Grid | None
    lossless_voxel_size: float | None  # chosen if there is no `own_grid`

    @staticmethod
    def from_json(saved: Mapping[str, Any]) -> "Facts":
        return Facts(**{**saved, "own_grid": saved["own_grid"] and grid_from_json(saved["own_grid"])})


@dataclass(frozen=True)
class Measurement:
    """It holds no PSNR, so that it outlives a change of the peak."""

    size: int
    output_points: int
    d1_mse: float
    d2_mse: float
    hausdorff: float
    encode_seconds: float
    decode_seconds: float
    grid: Grid
    keeps_voxels: bool
    sections: Mapping[str, int]

    @staticmethod
    def from_json(saved: Mapping[str, Any]) -> "Measurement":
        return Measurement(**{**saved, "grid": grid_from_json(saved["grid"])})


@dataclass(frozen=True)
class Prepared:
    """A cloud's points and normals, in a file that every worker can reach."""

    arrays: Path
    las: io.LasFrame | None
    view: View


def prepare(path: Path, digest: str | None, arrays: Path) -> tuple[Facts, Prepared, bytes]:
    """The facts, the means to measure, and the original's raster. The file's content must still have the `digest`."""
    cloud = io.read(path)
    check_unchanged(path, digest)
    if not len(cloud.points):
        raise InputError(f"{path} holds no points, so there is nothing to measure")
    with threadpool_limits(1):
        reference, survey = Reference(cloud.points, cloud.normals), Survey(cloud.points, cloud.las)
        size = lossless_voxel_size(survey)
        view = view_of(reference.points)
        raster = render(reference.unaltered(), view)
    np.savez(arrays, points=cloud.points, distinct=reference.points, normals=reference.normals)
    facts = Facts(len(cloud.points), reference.default_peak, reference.normals_source, survey.own_grid, size)
    return facts, Prepared(arrays, cloud.las, view), raster.to_bytes()


def measure(prepared: Prepared, trial: Trial, identity: str, drawn: bool) -> tuple[Measurement, bytes | None]:
    """The measurement, and the decoded cloud's raster if it is to be `drawn`."""
    if key_of(trial.identity()) != identity:
        raise UnlikeWorkerError
    cloud, reference = _loaded(prepared)
    with threadpool_limits(1), tempfile.TemporaryDirectory(dir=prepared.arrays.parent) as folder:
        trip = trial.run(cloud, Path(folder))
        comparison, errors = reference.inspect(trip.points)
        raster = render(errors, prepared.view).to_bytes() if drawn else None
    measurement = Measurement(
        size=trip.size,
        output_points=len(trip.points),
        d1_mse=comparison.d1_mse,
        d2_mse=comparison.d2_mse,
        hausdorff=comparison.hausdorff,
        encode_seconds=trip.encode_seconds,
        decode_seconds=trip.decode_seconds,
        grid=trip.grid,
        keeps_voxels=trip.keeps_voxels,
        sections=trip.sections,
    )
    return measurement, raster


@functools.lru_cache(maxsize=1)  # a cloud's trials come in a run, and a worker holds one cloud at a time
def _loaded(prepared: Prepared) -> tuple[io.Cloud, Reference]:
    with np.load(prepared.arrays) as arrays:
        return io.Cloud.of_points(arrays["points"], las=prepared.las), Reference(arrays["distinct"], arrays["normals"])
