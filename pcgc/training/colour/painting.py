"""Colours for voxels, from a photograph or from a mesh's texture, in the styles of many captures."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageFilter
from scipy.spatial.transform import Rotation

from pcgc.arrays import Floats, Ints
from pcgc.geometry import morton
from pcgc.training.simulators.chance import log_uniform
from pcgc.training.simulators.surfaces import VOXELS_PER_AREA, random_samples

SAMPLES_PER_AREA = 7


@dataclass(frozen=True)
class TexturedMesh:
    triangles: Floats  # (T, 3, 5): each corner's position, and its column and row in the texture
    texture: Floats


def projected(voxels: Ints, photograph: Image.Image, random: Generator) -> Floats:
    """As a camera that faces the surface would colour it."""
    zoom = log_uniform(random, 0.45, 1.8)
    picture = photograph.resize([max(round(side * zoom), 2) for side in photograph.size], Image.Resampling.LANCZOS)
    if random.random() < 0.4:
        picture = picture.filter(ImageFilter.GaussianBlur(random.uniform(0.3, 0.9)))
    if random.random() < 0.5:  # as a sensor's mosaic or a video codec leaves chroma
        luma, *chroma = picture.convert("YCbCr").split()
        blur = ImageFilter.GaussianBlur(random.uniform(0.5, 1.5))
        picture = Image.merge("YCbCr", [luma, *(each.filter(blur) for each in chroma)]).convert("RGB")
    tangents = np.linalg.eigh(np.cov(voxels[::16].T, bias=True))[1][:, 1:]
    turn = Rotation.from_rotvec([0, 0, random.uniform(0, 2 * np.pi)]).as_matrix()[:2, :2]
    points = voxels + random.normal(size=voxels.shape) * random.uniform(0, 0.15)
    return _sampled(np.asarray(picture, np.float32), points @ tangents @ turn + random.random(2) * picture.size)


def textured_patch(mesh: TexturedMesh, voxels: int, random: Generator) -> tuple[Ints, Floats]:
    """About so many voxels of the mesh, each about as wide as a texel, with the mean colours of their samples."""
    corners, texels = mesh.triangles[:, :, :3], mesh.triangles[:, :, 3:]
    areas = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1) / 2
    texel_area = abs(np.linalg.det(texels[:, 1:] - texels[:, :1])).sum() / 2
    scale = np.sqrt(max(texel_area, voxels / 16) / areas.sum()) * log_uniform(random, 0.5, 1.3)
    centre = corners[random.choice(len(areas), p=areas / areas.sum())].mean(axis=0)
    order = np.argsort(np.linalg.norm(corners.mean(axis=1) - centre, axis=1))
    near = order[: 1 + np.searchsorted(np.cumsum(areas[order]) * scale**2 * VOXELS_PER_AREA, voxels)]
    scale *= min(1, np.sqrt(2 * voxels / (areas[near].sum() * scale**2)))  # one face may be most of the mesh
    turned = (corners[near] - centre) @ Rotation.from_quat(random.normal(size=4)).as_matrix() * scale
    samples = random_samples(np.dstack([turned, texels[near]]).astype(np.float32), SAMPLES_PER_AREA, random)
    return averaged(np.floor(samples[:, :3]).astype(np.int64), _sampled(mesh.texture, samples[:, 3:]))


def averaged(voxels: Ints, colours: Floats) -> tuple[Ints, Floats]:
    order, is_first = morton.ordering(voxels)
    starts = np.flatnonzero(is_first)
    return voxels[order[starts]], np.add.reduceat(colours[order], starts) / np.diff(starts, append=len(order))[:, None]


def restyled(colours: Floats, random: Generator) -> Floats:
    """With another exposure, saturation and noise, in whole numbers from 0 to 255."""
    if random.random() < 0.3:
        colours = colours[:, random.permutation(3)]
    grey = colours.mean(axis=1, keepdims=True)
    colours = (grey + (colours - grey) * random.uniform(0.5, 1.3)) * random.uniform(0.45, 1.1)
    if random.random() < 0.5:
        colours = colours + random.standard_normal(grey.shape, np.float32) * log_uniform(random, 0.3, 2.5)
    return np.rint(colours).clip(0, 255)


def _sampled(picture: Floats, places: Floats) -> Floats:
    """Bilinear, at (N, 2) columns and rows. The picture is mirrored at its edges."""
    last = np.array(picture.shape[1::-1]) - 1
    places = (last - abs(places % (2 * last) - last)).astype(np.float32)
    whole = np.minimum(places.astype(np.int64), last - 1)
    across, down = (places - whole).astype(np.float32).T[:, :, None]
    flat, at = picture.reshape(-1, 3), whole[:, 1] * picture.shape[1] + whole[:, 0]
    upper, lower = (
        flat.take(row, axis=0) * (1 - across) + flat.take(row + 1, axis=0) * across for row in (at, at + last[0] + 1)
    )
    return upper + (lower - upper) * down
