"""Generated CAD models: boxes, cylinders and rounded solids, mostly along the axes, repeated and mirrored."""

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from pcgc.arrays import Floats, Ints
from pcgc.geometry import morton
from pcgc.training.simulators.chance import log_uniform
from pcgc.training.simulators.surfaces import random_samples

MOST_SAMPLES = 400_000


def simulate_model(voxels: int, random: Generator) -> Ints:
    """The voxels of a whole model, sampled at random as a mesh is. There are seldom more than `voxels`."""
    bounds = np.exp(random.uniform(-1.2, 0, 3))
    parts = [part for _ in range(int(log_uniform(random, 2, 14))) for part in _repeated_part(bounds, random)]
    triangles = np.concatenate(parts)
    if random.random() < 0.1:
        triangles = triangles @ _turn(random, random.uniform(0, np.pi))

    area = np.linalg.norm(np.cross(*(triangles[:, 1:] - triangles[:, :1]).swapaxes(0, 1)), axis=1).sum() / 2
    scale = min(log_uniform(random, 20, 200) / np.ptp(triangles.reshape(-1, 3), axis=0).max(), np.sqrt(voxels / area))
    density = min(log_uniform(random, 2.5, 40), MOST_SAMPLES / (area * scale**2))
    # A centred model is symmetric on the grid too.
    shift = random.random(3) if random.random() < 0.5 else 0.5
    points = random_samples((triangles * scale + shift).astype(np.float32), density, random)
    return morton.distinct(np.floor(np.vstack([points, triangles[0] * scale + shift])).astype(np.int64))


def _repeated_part(bounds: Floats, random: Generator) -> list[Floats]:
    """One solid within ±`bounds`, with its copies in a row and its mirror images."""
    half = bounds * np.where(random.random(3) < 0.35, 1, random.uniform(0.15, 1, 3))
    thin = random.permutation(3)[: random.choice(3, p=[0.3, 0.45, 0.25])]  # a block, a board or a rod
    half[thin] = log_uniform(random, 0.003, 0.08)
    solid = np.roll(_unit_solid(random), random.integers(3), axis=2) * half
    if random.random() < 0.15:
        solid = solid @ _turn(random, random.normal() * 0.35)
    flush = random.random(3) < 0.5
    place = (bounds - half) * np.where(flush, random.choice([-1, 0, 1], 3), random.uniform(-1, 1, 3))

    copies = [solid + place]
    if len(thin) and random.random() < 0.35:  # shelves, slats or drawers
        along = np.identity(3)[thin[0]]
        ends = np.linspace(-1, 1, random.integers(2, 8)) * random.uniform(0.5, 1)
        copies = [solid + place * (1 - along) + along * (bounds - half) * end for end in ends]
    for axis, chance in enumerate((0.7, 0.3)):
        if random.random() < chance and abs(place[axis]) > half[axis]:
            copies += [copy * (1 - 2 * np.identity(3)[axis]) for copy in copies]
    return copies


def _unit_solid(random: Generator) -> Floats:
    """(T, 3, 3) triangles within ±1: an outline in x and y, swept along z under a profile."""
    kind = random.choice(["box", "cylinder", "rounded", "turned"], p=[0.6, 0.15, 0.15, 0.1])
    if kind == "box":
        outline = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1), (1, 1)], float)
    else:
        angles = np.linspace(0, 2 * np.pi, random.choice([8, 12, 24, 32]) + 1)
        circle = np.stack([np.cos(angles), np.sin(angles)], axis=1)
        outline = np.sign(circle) * abs(circle) ** (1 if kind == "cylinder" else random.uniform(0.2, 1))

    heights, radii = np.array([-1.0, 1.0]), np.array([1, 1 if random.random() < 0.85 else random.uniform(0.5, 1)])
    if kind == "rounded":
        angles, power = np.linspace(-1.5, 1.5, 11), random.uniform(0.15, 1)
        heights, radii = np.sign(angles) * abs(np.sin(angles)) ** power, np.cos(angles) ** power
    elif kind == "turned":
        heights = np.linspace(-1, 1, 9)
        radii = 0.7 + 0.3 * np.sin(heights * random.uniform(0.5, 4) + random.uniform(0, 2 * np.pi))
    ends = 2 if random.random() < 0.8 else 1  # or else it is open at the top
    heights, radii = np.r_[heights[0], heights, heights[-1:][: ends - 1]], np.r_[0, radii, [0][: ends - 1]]

    rings = np.dstack([radii[:, None, None] * outline, np.repeat(heights[:, None], len(outline), axis=1)])
    a, b, c, d = rings[:-1, :-1], rings[:-1, 1:], rings[1:, 1:], rings[1:, :-1]
    return np.concatenate([np.stack(corners, axis=2).reshape(-1, 3, 3) for corners in ((a, b, c), (a, c, d))])


def _turn(random: Generator, angle: float) -> Floats:
    return Rotation.from_rotvec(np.identity(3)[random.integers(3)] * angle).as_matrix()
