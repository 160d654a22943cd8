"""Coloured patches from a recipe's photographs, textured meshes and coloured clouds. Each follows from its number."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import trimesh
from numpy.random import Generator
from PIL import Image

from pcgc import io
from pcgc.arrays import Floats, Ints
from pcgc.colours import colours_of
from pcgc.errors import InputError
from pcgc.geometry.density import spacing_of
from pcgc.runtime.atomic import atomic_write
from pcgc.runtime.keys import key_of
from pcgc.tasks.meshes import MESH_ONLY_SUFFIXES, read_mesh_or_cloud
from pcgc.training.codec.patches import matching, validation_files
from pcgc.training.colour.painting import TexturedMesh, averaged, projected, textured_patch
from pcgc.training.recipe import ColourRecipe
from pcgc.training.simulators.chance import log_uniform
from pcgc.training.simulators.surfaces import Mesh, voxelise_patch

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg")
_TEXTURED_SUFFIXES = (".npz", ".obj", ".glb")
_PAINTINGS = 4  # of each shape, since a shape takes far longer to make


@dataclass(frozen=True)
class ColouredPatches:
    recipe: ColourRecipe
    groups: list[tuple[float, list[Path]]]  # each source's share and files
    shapes: list[Path]
    count: int
    cache: Path

    @functools.cached_property
    def digest(self) -> str:
        groups = [*self.groups, (0.0, self.shapes)]
        stamps = [(share, [(file.name, file.stat().st_size) for file in files]) for share, files in groups]
        return key_of(stamps, self.recipe.patch_voxels, self.recipe.seed)[:12]

    def __getitem__(self, number: int) -> tuple[Ints, Floats]:
        """The voxels, nearest to their middle first, and their colours from 0 to 255."""
        path = self.cache / f"{self.digest}-{number}.npz"
        if not path.exists():
            voxels, colours = self._make(number)
            voxels = voxels - np.median(voxels[::16], axis=0).astype(np.int64)
            order = np.argsort(abs(voxels).max(axis=1), kind="stable")[: self.recipe.patch_voxels]
            self.cache.mkdir(parents=True, exist_ok=True)
            with atomic_write(path, force=True) as file:
                np.savez(file, voxels=voxels[order].astype(np.int32), colours=colours[order].astype(np.float16))
        with np.load(path) as saved:
            return saved["voxels"].astype(np.int64), saved["colours"].astype(np.float32)

    def _make(self, number: int) -> tuple[Ints, Floats]:
        random = np.random.default_rng([self.recipe.seed, number])
        shares = np.array([share for share, _ in self.groups])
        files = self.groups[random.choice(len(shares), p=shares / shares.sum())][1]
        found = _load(files[random.integers(len(files))])
        if isinstance(found, TexturedMesh):
            return textured_patch(found, self.recipe.patch_voxels, random)
        if isinstance(found, Image.Image):
            shape = number // (2 * _PAINTINGS)
            file = self.shapes[shape % len(self.shapes)] if self.shapes else None
            voxels = _surface(file, self.recipe.patch_voxels, self.recipe.seed, shape)
            return voxels, projected(voxels, found, random)
        return _cloud_patch(*found, self.recipe.patch_voxels, random)


def split_patches(recipe: ColourRecipe, folder: Path, cache: Path) -> tuple[ColouredPatches, ColouredPatches]:
    """Training and validation patches, from different files."""
    groups = [(source.share, _usable(folder, source.files)) for source in recipe.sources]
    held_out = validation_files(folder, recipe.validation, {file for _, files in groups for file in files})
    shapes = sorted(matching(folder, recipe.shapes))
    if recipe.shapes and not shapes:
        raise InputError(f"{folder}: no mesh matches {', '.join(recipe.shapes)}")

    def patches(validation: bool, count: int) -> ColouredPatches:
        chosen = [(share, [file for file in files if (file in held_out) == validation]) for share, files in groups]
        return ColouredPatches(recipe, [group for group in chosen if group[1]], shapes, count, cache)

    return patches(False, recipe.patches), patches(True, recipe.validation_patches)


def _usable(folder: Path, patterns: tuple[str, ...]) -> list[Path]:
    """A picture with a mesh's name is that mesh's texture."""
    files = matching(folder, patterns)
    textures = {file.with_suffix("") for file in files if file.suffix.lower() in _TEXTURED_SUFFIXES}
    usable = [
        file
        for file in sorted(files)
        if file.suffix.lower() in (*io.READ_SUFFIXES, *MESH_ONLY_SUFFIXES, *_TEXTURED_SUFFIXES)
        or (file.suffix.lower() in PICTURE_SUFFIXES and file.with_suffix("") not in textures)
    ]
    if not usable:
        raise InputError(f"{folder}: no photograph, textured mesh or cloud matches {', '.join(patterns)}")
    return usable


@functools.lru_cache(maxsize=64)
def _load(path: Path) -> Image.Image | TexturedMesh | tuple[Floats, Floats, float]:
    suffix = path.suffix.lower()
    try:
        if suffix in PICTURE_SUFFIXES:
            return Image.open(path).convert("RGB")
        if suffix == ".npz" and path.with_suffix(".png").exists():  # OBJ's arrays, counted from 0
            with np.load(path) as mesh:
                return _textured(mesh["v"][mesh["f"]], mesh["vt"][mesh["ft"]], Image.open(path.with_suffix(".png")))
        if suffix in (".obj", ".glb"):
            loaded = trimesh.load_mesh(path)
            material: Any = loaded.visual.material  # type: ignore[union-attr]
            texture = material.baseColorTexture if suffix == ".glb" else material.image
            return _textured(loaded.triangles, loaded.visual.uv[loaded.faces], texture)  # type: ignore[union-attr]
    except Exception as error:  # neither library has an error type of its own
        raise InputError(f"{path}: not a readable picture or textured mesh: {error}") from None
    cloud = io.read(path)
    if (colours := colours_of(cloud.records, cloud.layout)) is None or not len(cloud.points):
        raise InputError(f"{path}: it has no coloured points")
    return cloud.points, colours[cloud.is_point], spacing_of(cloud.points) or 1.0


def _textured(corners: Floats, uv: Floats, texture: Image.Image) -> TexturedMesh:
    texels = np.stack([uv[..., 0], 1 - uv[..., 1]], axis=-1) * texture.size - 0.5
    return TexturedMesh(np.dstack([corners, texels]), np.asarray(texture.convert("RGB"), np.float32))


@functools.lru_cache(maxsize=256)
def _surface(path: Path | None, voxels: int, seed: int, number: int) -> Ints:
    shape = read_mesh_or_cloud(path) if path else trimesh.creation.icosphere(4)
    if isinstance(shape, np.ndarray):
        raise InputError(f"{path}: a shape must be a mesh, and it has no faces")
    found = voxelise_patch(Mesh.of(shape), voxels, np.random.default_rng([seed, number, 1]))[0]
    if not len(found):
        raise InputError(f"{path}: its faces cover no voxel")
    return found.astype(np.int32)


def _cloud_patch(
    points: Floats, colours: Floats, spacing: float, voxels: int, random: Generator
) -> tuple[Ints, Floats]:
    offsets = points - points[random.integers(len(points))]
    near = np.argsort(abs(offsets).max(axis=1))[: 4 * voxels]
    size = spacing * (1 if (points[near] % 1 == 0).all() else log_uniform(random, 0.8, 2))
    return averaged(np.rint(offsets[near] / size).astype(np.int64), colours[near])
