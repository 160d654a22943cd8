"""The clouds and options of the golden streams, each with what its header must show to deserve its name."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import Any
from unittest import mock

import edge_clouds as clouds
import edge_files as files
import edge_scans as scans

import pcgc
from pcgc.codec.options import EncodeOptions
from pcgc.convert.originals import encode_path
from pcgc.limits import QUALITIES
from pcgc.stream.header import Flag, Header, Tile
from pcgc.stream.original import Rebuild


@dataclass(frozen=True)
class Case:
    cloud: Callable[[Path], None]
    suffix: str
    shows: Callable[[Header], object]
    options: dict[str, Any] = field(default_factory=dict)
    run_length: int | None = None  # the format allows any, and a small cloud never fills the encoder's own
    of_the_file: bool = False  # so that it gives the file's own bytes back
    with_preview: bool = False  # which the encoder gives only to a large scan
    with_spare_header: bool = False  # likewise

    def stream(self, folder: Path) -> bytes:
        """The cloud's file is written to `folder`, unless it is there."""
        path = folder / f"{self.cloud.__name__}{self.suffix}"
        if not path.exists():
            self.cloud(path)
        if self.of_the_file:
            encode_path(path, EncodeOptions(verify=True, **self.options), stream := BytesIO())
            return stream.getvalue()
        with ExitStack() as patches:
            for module in ("chunks.encoder", "surface.field_encoder") if self.run_length else ():
                patches.enter_context(mock.patch(f"pcgc.codec.{module}.run_length", return_value=self.run_length))
            if self.with_spare_header:
                patches.enter_context(mock.patch("pcgc.limits.MOST_LOST_RECORDS", 0))
            if self.with_preview:
                patches.enter_context(mock.patch.multiple("pcgc.codec.chunks.preview", LEAST_RECORDS=0, _SHARE=8))
            return pcgc.encode(pcgc.read(path), verify=True, **self.options)


def _is_whole(header: Header) -> bool:
    return Flag.EXACT | Flag.EVERY_RECORD | Flag.IN_ORDER in header.flags


def _is_rounded(header: Header) -> bool:
    return Flag.EXACT not in header.flags and not header.voxel_coding


def _has_every_voxel(header: Header) -> bool:
    return bool(header.voxel_coding) and Flag.EXACT in header.flags


def _is_synthesised(header: Header) -> bool:
    return any(isinstance(frame, Tile) and frame.mode is not None for frame in header.frames)


def _has_several_frames(header: Header) -> bool:
    return len(header.frames) > 2


def _own_bytes(cloud: Callable[[Path], None], suffix: str, rebuild: Rebuild) -> Case:
    return Case(
        cloud, suffix, lambda header: header.original and header.original.rebuild == rebuild, _FAST, of_the_file=True
    )


_LOSSLESS, _FAST, _LOSSY = {"lossless": True}, {"fast": True}, {"quality": 5}

CASES = {
    "catalogue-and-preview": Case(
        clouds.survey,
        ".las",
        lambda header: header.preview and header.catalogue and _has_several_frames(header),
        _FAST,
        run_length=128,
        with_preview=True,
    ),
    "las-with-returns-and-extra-bytes": Case(clouds.survey, ".las", _is_whole),
    "las-fast": Case(clouds.survey, ".las", _is_whole, _FAST),
    "las-on-a-coarser-grid": Case(clouds.survey, ".las", _is_rounded, {"max_error": 0.1}),
    "several-chunks": Case(clouds.survey, ".las", _has_several_frames, run_length=600),
    "geographic": Case(clouds.geographic_survey, ".las", lambda header: header.layout.geographic),
    "geographic-within-metres": Case(
        clouds.geographic_survey, ".las", lambda header: header.grid and header.grid.units[0] > 1, {"max_error": 0.2}
    ),
    "spare-header": Case(clouds.geographic_survey, ".las", _is_whole, with_spare_header=True),
    "long-survey": Case(scans.long_survey, ".npy", _is_whole),
    "long-survey-fast": Case(scans.long_survey, ".npy", _is_whole, _FAST),
    "vast-leaps-fast": Case(scans.vast_leaps, ".npy", _is_whole, _FAST),
    "survey-in-an-octree": Case(scans.survey_in_an_octree, ".npy", _is_whole),
    "survey-sorted-by-x": Case(scans.survey_sorted_by_x, ".npy", _is_whole),
    "interleaved-channels": Case(scans.interleaved_channels, ".npy", _is_whole, _FAST),
    "sweep-with-holes": Case(scans.sweep_with_holes, ".npy", _is_whole),
    "spinning-sensor": Case(scans.spinning_sensor, ".npy", _is_whole),
    "sensor-with-offsets": Case(scans.sensor_with_offsets, ".npy", _is_whole, _FAST),
    "sensor-with-angles": Case(scans.sensor_with_angles, ".npy", _is_whole),
    "pinhole-image": Case(scans.pinhole_image, ".npy", lambda header: _is_whole(header) and header.layout.width),
    "spinning-sweep": Case(clouds.sweep, ".bin", _is_whole),
    "spinning-sweep-fast": Case(clouds.sweep, ".bin", _is_whole, _FAST),
    "sweep-by-columns": Case(clouds.sweep_by_columns, ".pcd.bin", _is_rounded, {"max_error": 0.001}),
    "sweep-in-sparse-tiles": Case(
        clouds.sweep,
        ".bin",
        lambda header: header.voxel_coding and _has_several_frames(header),
        {"geometry_only": True, "max_error": 0.1, "tile_size": 1000},
    ),
    "organised-pcd-with-nan-rows": Case(
        clouds.depth_image, ".pcd", lambda header: _is_whole(header) and header.layout.width, _LOSSLESS
    ),
    "rounded-floats-with-nan-rows": Case(clouds.depth_image, ".pcd", _is_rounded, {"max_error": 0.01}),
    "rounded-floats": Case(clouds.doubles, ".npy", _is_rounded, {"max_error": 0.01}),
    "floats-on-no-grid": Case(clouds.doubles, ".npy", lambda header: not header.grid, _LOSSLESS),
    "table-of-decimals": Case(clouds.table, ".csv", _is_whole),
    "every-type-of-field": Case(clouds.every_type, ".npy", _is_whole, _LOSSLESS),
    "every-type-of-field-fast": Case(clouds.every_type, ".npy", _is_whole, _LOSSLESS | _FAST),
    "one-point": Case(clouds.one_point, ".npy", _is_whole),
    "no-points": Case(clouds.no_points, ".ply", lambda header: not header.frames),
    "ply-with-faces": Case(clouds.mesh, ".ply", lambda header: "faces" in header.layout.envelope.by_row),
    "repeats-in-tiles": Case(
        clouds.shuffled_voxels, ".ply", lambda header: Flag.REPEATS in header.flags, {"any_order": True}
    ),
    "own-bytes-kept-whole": _own_bytes(files.deflated_arrays, ".npz", Rebuild.NOTHING),
    "own-bytes-of-ply": _own_bytes(clouds.mesh, ".ply", Rebuild.RECORDS),
    "own-bytes-of-a-sweep": _own_bytes(clouds.sweep, ".bin", Rebuild.RECORDS),
    "own-bytes-of-las": _own_bytes(clouds.survey, ".las", Rebuild.LAS),
    "own-bytes-of-layered-laz": _own_bytes(clouds.survey, ".laz", Rebuild.LAZ),
    "own-bytes-of-laz-with-an-index": _own_bytes(files.indexed_survey, ".laz", Rebuild.LAZ),
    "own-bytes-of-stored-arrays": _own_bytes(files.stored_arrays, ".npz", Rebuild.COLUMNS),
    "own-bytes-of-pcl-lzf": _own_bytes(files.compressed_by_pcl, ".pcd", Rebuild.LZF),
    "own-bytes-of-every-notation": _own_bytes(files.every_notation, ".txt", Rebuild.TEXT),
    "own-bytes-of-text-mesh": _own_bytes(files.text_mesh, ".ply", Rebuild.TEXT),
    "own-bytes-of-rotated-scan": _own_bytes(files.rotated_scan, ".ptx", Rebuild.TEXT),
    "own-bytes-of-liblzf": _own_bytes(files.compressed_by_liblzf, ".pcd", Rebuild.LZF),
    "surface-lossless": Case(clouds.surface, ".ply", _has_every_voxel, _LOSSLESS),
    **{
        f"surface-quality-{quality}": Case(
            clouds.surface, ".ply", lambda header: header.voxel_coding, {"quality": quality}
        )
        for quality in QUALITIES
    },
    "colours-lossless": Case(clouds.coloured_surface, ".ply", _has_every_voxel, _LOSSLESS),
    "colours-on-lossy-geometry": Case(clouds.coloured_surface, ".ply", _is_synthesised, _LOSSY),
    "colours-and-normals-lossless": Case(clouds.surface_with_normals, ".ply", _has_every_voxel, _LOSSLESS),
    "fields-of-a-tile-in-several-runs": Case(clouds.surface_with_normals, ".ply", _has_every_voxel, _LOSSLESS, 800),
    "coarse-colours-in-several-tiles": Case(
        clouds.coloured_surface,
        ".ply",
        _has_several_frames,
        _LOSSY | {"colour_quality": 1, "tile_size": 800, "cube_size": 16},
    ),
    "las-with-lossy-colours": Case(clouds.survey, ".las", lambda header: header.colour_model, {"colour_quality": 5}),
    "fine-colours-and-normals": Case(
        clouds.surface_with_normals,
        ".ply",
        lambda header: header.rounded_normals and header.colour_model,
        _LOSSY | {"colour_quality": 9},
    ),
    "predicted-normals-among-odd-ones": Case(
        clouds.surface_with_odd_normals,
        ".ply",
        lambda header: header.rounded_normals and header.voxel_coding,
        _LOSSLESS | {"normal_quality": 9},
    ),
    "scan-with-rounded-normals": Case(
        clouds.surface_with_odd_normals,
        ".ply",
        lambda header: header.rounded_normals and not header.voxel_coding,
        {"keep_order": True, "normal_quality": 5},
    ),
    "twelve-bit-colours-with-strays": Case(
        clouds.twelve_bit_surface,
        ".ply",
        lambda header: header.colour_model and header.layout.white == 4095,
        _LOSSLESS | {"colour_quality": 5},
    ),
}
