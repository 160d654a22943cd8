"""Voxelise a piece of a mesh in one of many styles, so that a model learns to infer a capture's style from context."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation
from trimesh import Trimesh

from pcgc.arrays import Floats, Ints
from pcgc.geometry import morton
from pcgc.training.simulators.chance import Waves, log_uniform
from pcgc.training.simulators.depth_rig import captured

LONGEST_EDGE = 4.0  # voxels; longer edges are split, so that facets do not show
VOXELS_PER_AREA = 1.25
FRAME_VOXELS = (250_000, 2_500_000)  # a person has about 800,000 on a grid of 10 bits


@dataclass(frozen=True)
class Mesh:
    vertices: Floats
    normals: Floats
    faces: Ints
    areas: Floats

    @staticmethod
    def of(shape: Trimesh) -> "Mesh":
        return Mesh(*(np.array(part) for part in (shape.vertices, shape.vertex_normals, shape.faces, shape.area_faces)))


def voxelise_patch(mesh: Mesh, voxels: int, random: Generator, *, depth_rig: bool = False) -> tuple[Ints, int]:
    """About `voxels` voxels of the surface, and the half-width of the box around the origin that they fill."""
    typical_edge = np.sqrt(2.3 * np.exp(np.average(np.log(mesh.areas + 1e-30), weights=mesh.areas)))
    scale = max(log_uniform(random, 2, 9) / typical_edge, np.sqrt(voxels / mesh.areas.sum()))
    triangles, radius = _piece(mesh, scale, voxels, 1, random)
    if len(triangles) == 0:
        return np.empty((0, 3), np.int64), radius
    points = captured(_ray_hits(triangles, 0.7), random) if depth_rig else _surface_points(triangles, random)
    return _voxels_within(points, radius), radius


def voxelise_skeleton(mesh: Mesh, cells: int, depth: int, random: Generator) -> tuple[Ints, int]:
    """The same for the cells at `depth` of a whole shape of a captured frame's size, without making its voxels."""
    unit = 2 ** (depth - 1)  # voxels. The triangles are refined in half cells, so that facets do not show.
    scale = np.sqrt(log_uniform(random, *FRAME_VOXELS) / VOXELS_PER_AREA / mesh.areas.sum()) / unit
    triangles, radius = _piece(mesh, scale, 4 * cells, unit, random)
    if len(triangles) == 0:
        return np.empty((0, 3), np.int64), radius // 2
    points = _ray_hits(triangles, random.uniform(0.3, 0.55))
    noise = random.uniform(0, 0.4) / unit * (random.random() < 0.25)
    return _voxels_within(
        (points + noise * random.standard_normal(points.shape, np.float32)) / 2, radius // 2
    ), radius // 2


def _piece(mesh: Mesh, scale: float, voxels: int, unit: int, random: Generator) -> tuple[Floats, int]:
    """The fine triangles around a random place, in a random pose, and their box. A length of 1 is `unit` voxels."""
    tilt = Rotation.from_rotvec(random.normal(size=3) * 0.05)  # scans often stand nearly upright
    rotation = (tilt if random.random() < 0.15 else Rotation.from_quat(random.normal(size=4))).as_matrix()
    centre = mesh.vertices[mesh.faces[random.choice(len(mesh.faces), p=mesh.areas / mesh.areas.sum())]].mean(axis=0)
    vertices = (mesh.vertices - centre) @ rotation * scale * random.uniform(0.85, 1.2, 3) + random.random(3)
    normals = mesh.normals @ rotation

    distances = abs(vertices).max(axis=1)[mesh.faces].mean(axis=1)
    order = np.argsort(distances)
    enough = np.searchsorted(np.cumsum(mesh.areas[order]) * scale**2 * VOXELS_PER_AREA, voxels)
    radius = int(np.clip(distances[order[min(enough, len(order) - 1)]], 32, np.sqrt(voxels)))

    if random.random() < 0.5:  # folds, as in cloth
        wavelength = log_uniform(random, 12, 60) / unit
        waves = Waves(wavelength, random)
        vertices = vertices + normals * (waves(vertices) * wavelength * log_uniform(random, 0.005, 0.04))[:, None]
    return _refined(np.hstack([vertices, normals])[mesh.faces], radius, random), radius


def _voxels_within(points: Floats, radius: int) -> Ints:
    found = np.floor(points).astype(np.int64)
    inside = (abs(found[:, 0]) < radius) & (abs(found[:, 1]) < radius) & (abs(found[:, 2]) < radius)
    return morton.distinct(found[inside])


def _refined(triangles: Floats, radius: int, random: Generator) -> Floats:
    """Halve long edges of (T, 3, position + normal) triangles within the box, and return (T, 3, 3) positions.

    A midpoint depends on its edge alone, so the triangles on either side stay joined.
    """
    curvature = float(random.random() < 0.75)
    roughness = log_uniform(random, 0.004, 0.04) * (random.random() < 0.5)
    bumps = Waves(6, random)
    finished = []
    while len(triangles):
        a, b, c = triangles[:, 0, :3], triangles[:, 1, :3], triangles[:, 2, :3]
        low, high = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
        near = ((low < radius + 2) & (high > -radius - 2)).all(axis=1)
        lengths = np.stack([np.einsum("ij,ij->i", edge, edge) for edge in (b - a, c - b, a - c)], axis=1)
        long = lengths.max(axis=1) > LONGEST_EDGE**2
        finished.append(triangles[near & ~long, :, :3])

        rows = np.flatnonzero(near & long)
        first = lengths[rows].argmax(axis=1)
        start, end, apex = (triangles[rows, (first + turn) % 3] for turn in range(3))
        edge, middle = end[:, :3] - start[:, :3], (start + end) / 2
        bulge = sum(
            sign * (edge * tip[:, 3:]).sum(axis=1)[:, None] * tip[:, 3:] for sign, tip in ((-1, start), (1, end))
        )
        bump = bumps(middle[:, :3]) * np.sqrt(lengths[rows, first]) * roughness
        middle[:, :3] += curvature * bulge / 8 + bump[:, None] * middle[:, 3:]
        triangles = np.concatenate([np.stack([start, middle, apex], axis=1), np.stack([middle, end, apex], axis=1)])
    return np.concatenate(finished).astype(np.float32)


def _surface_points(triangles: Floats, random: Generator) -> Floats:
    style = random.choice(["samples", "rays", "regridded", "thick"], p=[0.33, 0.4, 0.15, 0.12])
    noise = 0.0
    if style == "samples":
        points = random_samples(triangles, log_uniform(random, 6, 24), random)
    elif style == "thick":
        points, noise = random_samples(triangles, log_uniform(random, 5, 14), random), random.uniform(0.1, 0.35)
    elif style == "rays":
        points = _ray_hits(triangles, random.choice([1.0, 0.5, random.uniform(0.5, 1), random.uniform(0.5, 1)]))
        noise = random.uniform(0, 0.12) * (random.random() < 0.35)
    else:  # voxelised once, then scaled down
        pitch = random.choice([0.5, random.uniform(0.45, 0.9)])
        points = (np.floor(_ray_hits(triangles, pitch) / pitch) + 0.5) * pitch
    return points + noise * random.standard_normal(points.shape, np.float32) if noise else points


def random_samples(triangles: Floats, density: float, random: Generator) -> Floats:
    """What a corner has after its position is interpolated too."""
    origin, first, second = triangles[:, 0], triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]
    counts = random.poisson(np.linalg.norm(np.cross(first[:, :3], second[:, :3]), axis=1) / 2 * density)
    u, v = random.random((2, counts.sum(), 1), np.float32)
    u, v = np.minimum(u, v), abs(u - v)
    return origin.repeat(counts, 0) + u * first.repeat(counts, 0) + v * second.repeat(counts, 0)


def _ray_hits(triangles: Floats, pitch: float) -> Floats:
    """Where the surface crosses three bundles of lines, `pitch` apart, along the axes."""
    hits = []
    for axis in range(3):
        corners = np.roll(triangles, axis, axis=2) / np.float32(pitch) - np.float32(0.5)
        low = np.ceil(corners[:, :, :2].min(axis=1))
        sizes = (np.floor(corners[:, :, :2].max(axis=1)) - low + 1).astype(np.int64)
        counts = sizes[:, 0] * sizes[:, 1]
        steps = np.divmod(
            np.arange(counts.sum()) - (np.cumsum(counts) - counts).repeat(counts), sizes[:, 1].repeat(counts)
        )
        x, y = (low[:, index].repeat(counts) + steps[index].astype(np.float32) for index in range(2))
        origin, first, second = ((corners[:, i] - (i > 0) * corners[:, 0]).T.repeat(counts, 1) for i in range(3))
        with np.errstate(divide="ignore", invalid="ignore"):  # a triangle seen edge-on is not hit
            area = first[0] * second[1] - first[1] * second[0]
            u = ((x - origin[0]) * second[1] - (y - origin[1]) * second[0]) / area
            v = ((y - origin[1]) * first[0] - (x - origin[0]) * first[1]) / area
            hit = (u >= 0) & (v >= 0) & (u + v <= 1)
            z = origin[2] + u * first[2] + v * second[2]
        hits.append(np.roll(np.stack([x[hit], y[hit], z[hit]], axis=1) + 0.5, -axis, axis=1) * pitch)
    return np.concatenate(hits)
