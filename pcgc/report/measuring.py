"""What a worker does: prepare a cloud once, and then measure each trial against it."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from pcgc import roles
from pcgc.cloud import Cloud, bytes_of, dtype_of
from pcgc.errors import InputError
from pcgc.experiments.lineup import Lineup
from pcgc.experiments.options import Names
from pcgc.experiments.own_codec import OwnTrial
from pcgc.experiments.runner import Results
from pcgc.experiments.store import check_unchanged
from pcgc.experiments.traits import Traits, traits_of
from pcgc.experiments.trials import Trial, round_trip
from pcgc.geometry.grid import Grid
from pcgc.layout import Envelope, Layout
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
    colour: bool
    reflectance: bool


@dataclass(frozen=True)
class Facts:
    """What holds for a cloud under every setting."""

    points: int
    default_peak: float
    normals: str
    traits: Traits
    geographic: bool = False  # if so, lengths are in metres


@dataclass(frozen=True)
class Measurement:
    """It holds no PSNR of geometry, so that it outlives a change of the peak."""

    size: int | None
    colour_size: int | None
    output_points: int
    d1_mse: float
    d2_mse: float
    hausdorff: float
    holes: float | None
    is_exact: bool  # the geometry, but for the rounding of floats
    colour_psnr: Mapping[str, float]  # by column
    reflectance_psnr: float | None
    encode_seconds: float | None
    decode_seconds: float | None
    grid: Grid | None
    keeps_voxels: bool
    with_attributes: bool
    sections: Mapping[str, int]
    version: str | None
    flags: str | None


@dataclass(frozen=True)
class Prepared:
    """What each trial needs. The records and the reference's arrays are in a file that every worker can reach."""

    arrays: Path
    layout: Layout
    ground: Ground | None
    view: View
    rounding: Rounding
    lossless_grid: Grid
    needs_reflectance: bool


def prepare(original: Original, arrays: Path, raster: Path) -> Results:
    read = read_cloud(original.path, original.columns)
    check_unchanged(original.path, original.digest)
    if not len(read.points):
        raise InputError(f"{original.path} holds no points, so there is nothing to measure")
    if original.colour and not roles.colour_names(read.layout):
        raise InputError(f"{original.path} has no colours, which --colour measures")
    with threadpool_limits(1):
        reference = Reference(read, geographic=original.geographic)
        if original.reflectance and reference.reflectances is None:
            raise InputError(f"{original.path} has no finite reflectance or intensity, which --reflectance measures")
        envelope = replace(read.layout.envelope, head=b"", tail=b"")  # no geometry, and it would go with every task
        cloud = Cloud(read.records, replace(read.layout, geographic=bool(reference.ground), envelope=envelope))
        traits, view = traits_of(cloud), view_of(reference.points)
        render(reference.unaltered(), view, coloured=original.colour).save(raster)
    kept = {"distinct": reference.points, "normals": reference.normals}
    if original.colour and reference.colours is not None:
        channels = roles.channel_names(cloud.layout) or roles.colour_names(cloud.layout)  # without alpha
        cloud, kept["colours"] = _positions_and(cloud, channels), reference.colours
    if reference.reflectances is not None:
        kept["reflectances"] = reference.reflectances
    if original.reflectance:
        cloud = _positions_and(cloud, [roles.reflectance_name(cloud.layout) or ""])
    np.savez(arrays, records=bytes_of(cloud.records), **kept)
    return {
        FACTS: Facts(
            len(read.points), reference.default_peak, reference.normals_source, traits, bool(reference.ground)
        ),
        PREPARED: Prepared(
            arrays,
            cloud.layout,
            reference.ground,
            view,
            rounding_of(reference.points),
            traits.lossless_grid,
            original.reflectance,
        ),
    }


def measure(prepared: Prepared, lineup: Lineup, key: str, trial: Trial, raster: Path | None) -> Results:
    """The trial's measurement under its key. The decoded cloud is drawn to `raster`, if there is one."""
    lineup.check_worker()
    cloud, reference = _loaded(prepared)
    if isinstance(trial, OwnTrial) and trial.plans_only:
        with threadpool_limits(1):
            return {key: trial.outline(cloud)}
    coloured = reference.colours is not None
    with threadpool_limits(1):
        trip = round_trip(trial, cloud, prepared.arrays.parent)
        if coloured and trip.colours is None:
            raise InputError("the decoded cloud has no colours, which --colour measures")
        if prepared.needs_reflectance and trip.reflectances is None:
            raise InputError("the decoded cloud has no finite reflectance, which --reflectance measures")
        points = prepared.ground.metres(trip.points) if prepared.ground else trip.points
        comparison, errors = reference.inspect(
            points, colours=trip.colours if coloured else None, reflectances=trip.reflectances
        )
        if raster:
            render(errors, prepared.view, coloured=coloured).save(raster)
    channels = ("y_psnr", "u_psnr", "v_psnr", "yuv_psnr") if coloured else ()
    measurement = Measurement(
        size=trip.size,
        colour_size=trip.colour_size,
        output_points=len(trip.points),
        d1_mse=comparison.d1_mse,
        d2_mse=comparison.d2_mse,
        hausdorff=comparison.hausdorff,
        holes=comparison.holes.share if comparison.holes else None,
        is_exact=prepared.rounding.explains(
            comparison.hausdorff, min((trip.grid or prepared.lossless_grid).voxel_size)
        ),
        colour_psnr={channel: getattr(comparison, channel) for channel in channels},
        reflectance_psnr=comparison.reflectance_psnr,
        encode_seconds=trip.encode_seconds,
        decode_seconds=trip.decode_seconds,
        grid=trip.grid,
        keeps_voxels=trip.keeps_voxels,
        with_attributes=trip.with_attributes,
        sections=trip.sections,
        version=trip.version,
        flags=trip.flags,
    )
    return {key: measurement}


def _positions_and(cloud: Cloud, attribute: Sequence[str]) -> Cloud:
    """Or else the other fields' bytes would count as the attribute's."""
    layout = cloud.layout
    names = [*layout.axes, *attribute]
    fields = tuple(map(layout.field, names))
    records = cloud.records[names][cloud.is_point].astype(dtype_of(fields))
    return Cloud(records, replace(layout, fields=fields, count=len(records), width=0, envelope=Envelope()))


@functools.lru_cache(maxsize=1)  # a cloud's trials come in a run, and a worker holds one cloud at a time
def _loaded(prepared: Prepared) -> tuple[Cloud, Reference]:
    with np.load(prepared.arrays) as arrays:
        cloud = Cloud(arrays["records"].view(dtype_of(prepared.layout.fields)), prepared.layout)
        return cloud, Reference(
            arrays["distinct"],
            arrays["normals"],
            geographic=False,
            colours=arrays.get("colours"),
            reflectances=arrays.get("reflectances"),
        )
