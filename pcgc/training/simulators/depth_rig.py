"""A surface as a rig of depth cameras captures it: noisy depth maps, interpolated finely, that do not quite agree."""

import numpy as np
from numpy.random import Generator
from scipy import ndimage
from scipy.spatial.transform import Rotation

from pcgc.arrays import Floats
from pcgc.training.simulators.chance import log_uniform


def captured(points: Floats, random: Generator) -> Floats:
    """What up to three cameras make of dense samples of a surface. Lengths are in voxels."""
    pixel = log_uniform(random, 1.2, 4.5)
    noise = log_uniform(random, 0.15, 1.5)
    depth_step = random.uniform(0.5, 2.5) * (random.random() < 0.5)
    samples_per_pixel = max(round(pixel / random.uniform(0.4, 0.95)), 1)
    facing = np.roll(np.identity(3), int(points.std(axis=0).argmin()) + 1, axis=0)
    tilt = random.choice([0.03, 0.25, 0.5])

    views = []
    for _ in range(random.choice([1, 2, 3], p=[0.5, 0.35, 0.15])):
        pose = facing @ Rotation.from_rotvec(random.normal(size=3) * tilt).as_matrix()
        seen = points @ pose / (pixel, pixel, 1)
        corner = np.append(seen[:, :2].min(axis=0), 0)
        depth = _depth_map(seen - corner, 3 * pixel)
        ripple = ndimage.gaussian_filter(random.normal(size=depth.shape), random.uniform(0.4, 2.5))
        depth += ripple / (ripple.std() + 1e-9) * noise + random.normal() * 0.7
        if depth_step:
            depth = np.rint(depth / depth_step) * depth_step
        views.append((_interpolated(depth, samples_per_pixel, 4 * pixel) + corner) * (pixel, pixel, 1) @ pose.T)
    return np.concatenate(views)


def _depth_map(seen: Floats, thickness: float) -> Floats:
    """The mean depth of each pixel's nearest layer, or NaN."""
    cells = np.rint(seen[:, :2]).astype(np.int64)
    shape = tuple(cells.max(axis=0) + 2)
    pixels = np.ravel_multi_index(tuple(cells.T), shape)
    nearest = np.full(np.prod(shape), np.inf)
    np.minimum.at(nearest, pixels, seen[:, 2].astype(np.float64))
    front = seen[:, 2] < nearest[pixels] + thickness
    sums, counts = (np.bincount(pixels[front], weights, len(nearest)) for weights in (seen[front, 2], None))
    return np.where(counts, sums / np.maximum(counts, 1), np.nan).reshape(shape)


def _interpolated(depth: Floats, samples: int, largest_step: float) -> Floats:
    """Bilinear samples between each four pixels that lie on one surface."""
    corners = np.stack([depth[:-1, :-1], depth[:-1, 1:], depth[1:, :-1], depth[1:, 1:]], axis=2)
    rows, columns = np.nonzero(np.ptp(corners, axis=2) < largest_step)
    u, v = np.indices((samples, samples)).reshape(2, -1) / samples
    depths = corners[rows, columns] @ np.stack([(1 - u) * (1 - v), (1 - u) * v, u * (1 - v), u * v])
    return np.stack([rows[:, None] + u, columns[:, None] + v, depths], axis=2).reshape(-1, 3)
