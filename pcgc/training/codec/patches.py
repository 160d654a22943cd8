"""Patches: voxelised pieces of the training files. Each follows from its number, and is made once and kept."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from pcgc import io
from pcgc.arrays import Floats, Ints
from pcgc.errors import InputError
from pcgc.geometry import morton
from pcgc.geometry.density import spacing_of
from pcgc.runtime.atomic import atomic_write
from pcgc.runtime.keys import key_of
from pcgc.tasks.meshes import MESH_ONLY_SUFFIXES, read_mesh_or_cloud
from pcgc.training.recipe import Data, Source
from pcgc.training.simulators.airborne import simulate_survey
from pcgc.training.simulators.cad import simulate_model
from pcgc.training.simulators.chance import log_uniform
from pcgc.training.simulators.depth_camera import simulate_frame
from pcgc.training.simulators.surfaces import Mesh, voxelise_patch, voxelise_skeleton

_ATTEMPTS = 20
_CACHE_VERSION = 2
_SKELETON_DEPTHS = (2, 3)  # one level above the voxels, the style of a capture still shows
_MARGIN = 16  # voxels around a whole model, so that a crop takes none of its cells for cut ones
_SIMULATORS = {"depth-camera": simulate_frame, "airborne": simulate_survey}


@dataclass(frozen=True)
class Patch:
    """All the voxels of a shape that are less than `radius` from `centre` on every axis."""

    voxels: Ints
    centre: Ints
    radius: int
    depth: int = 0  # of a skeleton, whose cells then stand in the place of voxels


@dataclass(frozen=True)
class _Cloud:
    points: Floats
    spacing: float
    voxelised: bool


class Patches:
    def __init__(self, data: Data, groups: list[tuple[Source, list[Path]]], count: int, seed: int, cache: Path) -> None:
        self._groups = [(source, files) for source, files in groups if files or source.simulated]
        self._voxels, self._count, self._seed = data.patch_voxels, count, seed
        stamps = [(source, [(file.name, file.stat().st_size) for file in files]) for source, files in self._groups]
        self.digest = key_of(stamps, self._voxels, seed, _CACHE_VERSION)[:12]
        self._cache = cache / self.digest
        self._cache.mkdir(parents=True, exist_ok=True)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, number: int) -> Patch:
        return self._kept(f"{number}.npz", [number], 0)

    def skeleton(self, number: int) -> Patch:
        """From a second pool, in which each patch of a mesh is the skeleton of a far larger piece."""
        depth = _SKELETON_DEPTHS[number % len(_SKELETON_DEPTHS)]
        return self._kept(f"skeleton-{number}.npz", [number, depth], depth)

    def _kept(self, name: str, seeds: list[int], depth: int) -> Patch:
        path = self._cache / name
        if not path.exists():
            patch = self._make(depth, np.random.default_rng([self._seed, *seeds]))
            local = (patch.voxels - patch.centre).astype(np.min_scalar_type(-patch.radius - 1))
            with atomic_write(path, force=True) as file:
                np.savez(file, local=local, centre=patch.centre, radius=patch.radius, depth=patch.depth)
        with np.load(path) as saved:
            return Patch(saved["local"] + saved["centre"], saved["centre"], int(saved["radius"]), int(saved["depth"]))

    def _make(self, depth: int, random: Generator) -> Patch:
        shares = np.array([source.share for source, _ in self._groups])
        source, files = self._groups[random.choice(len(shares), p=shares / shares.sum())]
        if source.simulated == "cad":
            model = simulate_model(self._voxels, random)
            centre = model[random.integers(len(model))]
            return Patch(model, centre, int(abs(model - centre).max()) + _MARGIN)
        if source.simulated:
            frame = _Cloud(*_SIMULATORS[source.simulated](2 * math.isqrt(self._voxels), random), voxelised=False)
            return _cloud_patch(frame, source, self._voxels, random)
        file = files[random.integers(len(files))]
        shape = _load(file)
        if isinstance(shape, _Cloud):
            return _cloud_patch(shape, source, self._voxels, random)
        depth_rig = source.depth_rig > 0 and random.random() < source.depth_rig
        for _ in range(_ATTEMPTS):
            if depth:
                voxels, radius = voxelise_skeleton(shape, self._voxels // 4, depth, random)
            else:
                voxels, radius = voxelise_patch(shape, self._voxels, random, depth_rig=depth_rig)
            if len(voxels):
                return Patch(voxels, np.zeros(3, np.int64), radius, depth)
        raise InputError(f"{file}: its faces cover no voxel")


def split_patches(data: Data, folder: Path, seed: int, cache: Path) -> tuple[Patches, Patches]:
    """Training and validation patches, from different files.

    A file belongs to the first source that names it, and to any later one that gives it a voxel size.
    """
    suffixes = (*io.READ_SUFFIXES, *MESH_ONLY_SUFFIXES)
    groups: list[tuple[Source, list[Path]]] = []
    everything: set[Path] = set()
    for source in data.sources:
        if source.simulated:
            groups.append((source, []))
            continue
        files = {file for file in matching(folder, source.files) if file.suffix.lower() in suffixes}
        if source.listed_in:
            names = _names_in(folder / source.listed_in)
            files = {file for file in files if file.stem in names}
        if not files:
            raise InputError(f"{folder}: no mesh or cloud matches {', '.join(source.files)}")
        groups.append((source, sorted(files if source.voxel_size else files - everything)))
        everything |= files

    held_out = validation_files(folder, data.validation, everything)
    training = [(source, [file for file in files if file not in held_out]) for source, files in groups]
    validation = [(source, [file for file in files if file in held_out]) for source, files in groups if files]
    return Patches(data, training, data.patches, seed, cache), Patches(
        data, validation, data.validation_patches, seed, cache
    )


def validation_files(folder: Path, patterns: Sequence[str], files: set[Path]) -> set[Path]:
    """Those of the files that match, or without patterns one in ten."""
    held_out = matching(folder, patterns) & files if patterns else set(sorted(files)[::10])
    if not held_out or held_out == files:
        raise InputError(f"{folder}: training needs at least one file to learn from and another to validate on")
    return held_out


def matching(folder: Path, patterns: Sequence[str]) -> set[Path]:
    try:
        return {file for pattern in patterns for file in folder.glob(pattern) if file.is_file()}
    except (ValueError, NotImplementedError, IndexError):
        raise InputError(f"the recipe's {list(patterns)} are not all patterns within the data folder") from None


def _names_in(path: Path) -> set[str]:
    try:
        return set(path.read_text(encoding="utf-8-sig").split())
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: not a readable list of names: {error}") from None


@functools.lru_cache(maxsize=512)
def _load(path: Path) -> Mesh | _Cloud:
    shape = read_mesh_or_cloud(path)
    if isinstance(shape, np.ndarray):
        return _Cloud(shape, spacing_of(shape) or 1.0, voxelised=bool((shape == np.rint(shape)).all()))
    return Mesh.of(shape)


def _cloud_patch(cloud: _Cloud, source: Source, voxels: int, random: Generator) -> Patch:
    centre = cloud.points[random.integers(len(cloud.points))]
    points = cloud.points
    if len(points) > 16 * voxels:  # enough to fill the patch however many merge
        offsets = points - centre
        points = points[np.argpartition(np.einsum("ij,ij->i", offsets, offsets), 16 * voxels)[: 16 * voxels]]

    rotation = np.eye(3)
    if source.rotate != "no":
        rotation = Rotation.from_quat(
            random.normal(size=4) * (1 if source.rotate == "freely" else (0, 0, 1, 1))
        ).as_matrix()
    if cloud.voxelised and not source.voxel_size:
        size = 1.0
    else:
        size = cloud.spacing * log_uniform(random, *sorted(source.voxel_size or (0.5, 2.0)))
    found = morton.distinct(np.floor(points @ rotation / size + 0.5).astype(np.int64))
    middle = np.floor(centre @ rotation / size + 0.5).astype(np.int64)
    distances = abs(found - middle).max(axis=1)
    radius = int(np.sort(distances)[:voxels][-1]) + 1
    return Patch(found[distances < radius], middle, radius)
