"""Clouds and checks that several test modules share."""

import functools
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from pcgc.stream import container


@functools.cache
def blob(radius=60, centre=(0, 0, 0)):
    """A dense, bumpy, closed surface of whole numbers."""
    random = np.random.default_rng(radius)
    directions = random.normal(size=(200 * radius**2, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    x, y, z = directions.T * radius
    bumps = 2.5 * np.sin(x / 6 + np.cos(z / 9)) * np.cos(y / 7) + 0.8 * np.sin(z / 2.7 + np.sin(y / 5))
    voxels = np.rint(directions * (radius + bumps)[:, None]).astype(np.int64) + 512
    points = np.stack(np.unravel_index(np.unique(np.ravel_multi_index(voxels.T, (1024,) * 3)), (1024,) * 3), axis=1)
    points = (points - 512 + centre).astype(np.float64)
    points.flags.writeable = False  # the codec never touches its input
    return points


def far_blobs(radius=30):
    """Two dense surfaces, far enough apart that 1% of the diagonal does not bind."""
    return np.vstack([blob(radius), blob(radius, (700, 0, 0))])


@functools.cache
def sweep(rings=12, steps=400):
    """A spinning LiDAR in a round room, in metres."""
    random = np.random.default_rng(0)
    elevation, azimuth = np.meshgrid(np.linspace(-0.4, 0.03, rings), np.linspace(0, 2 * np.pi, steps, endpoint=False))
    ranges = np.minimum(9 + np.sin(3 * azimuth), 1.7 / np.maximum(-np.sin(elevation), 1e-9))
    ranges += random.normal(size=ranges.shape) * 0.01
    directions = [np.cos(elevation) * np.cos(azimuth), np.cos(elevation) * np.sin(azimuth), np.sin(elevation)]
    points = np.stack([(ranges * axis).ravel() for axis in directions], axis=1)
    points.flags.writeable = False
    return points


def distinct(points):
    return np.unique(np.asarray(points, np.float64) + 0.0, axis=0)


def same_set(decoded, original):
    return len(decoded) == len(distinct(original)) and np.array_equal(distinct(decoded), distinct(original))


def distances(a, b):
    return KDTree(b).query(a)[0], KDTree(a).query(b)[0]


def hausdorff(a, b):
    return max(found.max() for found in distances(a, b))


def d1_mse(a, b):
    return max(np.mean(found**2) for found in distances(a, b))


def default_bound(points, spacings):
    points = distinct(points)
    spacing = np.median(KDTree(points).query(points, k=2)[0][:, 1])
    return min(spacings * spacing, 0.01 * np.linalg.norm(np.ptp(points, axis=0)))


def repacked(stream, tile=None, **changes):
    """The stream with some fields changed, and valid checksums."""
    found = container.unpack(stream)
    if tile:
        changes["tiles"] = [replace(found.tiles[0], **tile), *found.tiles[1:]]
    return container.pack(replace(found, **changes))


def run_python(*arguments, cwd=None, **environment):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd, env=os.environ | environment, timeout=600)
