"""Clouds and checks that several test modules share."""

import functools
import os
import subprocess
import sys
from dataclasses import replace
from io import BytesIO

import numpy as np
from scipy.spatial import KDTree

from pcgc.stream import container, wire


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


def voxelised(radius=30):
    """`far_blobs` with no negative coordinate, so that it is lossy by default."""
    return far_blobs(radius) + 64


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


def records_of(points, axis_type="<f4", **fields):
    """A record array of the points, with an array for each further field."""
    columns = dict(zip("xyz", np.asarray(points).astype(axis_type).T, strict=True)) | fields
    records = np.empty(len(points), [(name, each.dtype, each.shape[1:]) for name, each in columns.items()])
    for name, each in columns.items():
        records[name] = each
    return records


def scan(rings=12, steps=400):
    """The sweep in millimetres, as KITTI keeps it, with an intensity and a label that tells each record's row."""
    points = sweep(rings, steps).round(3)
    intensity = np.random.default_rng(1).integers(0, 100, len(points)) / 100
    return records_of(points, intensity=intensity.astype("<f4"), row=np.arange(len(points), dtype="<u4"))


def write_las(path, steps, scales=(0.01, 0.01, 0.001), offsets=(500000.5, 5400000.25, -10), wkt=None):
    """A survey of these (N, 3) integers with times, classes and colours, written by laspy."""
    import laspy

    random = np.random.default_rng(2)
    header = laspy.LasHeader(version="1.4", point_format=7)
    header.scales, header.offsets = np.array(scales), np.array(offsets)
    if wkt:
        header.vlrs.append(laspy.vlrs.known.WktCoordinateSystemVlr(wkt))
        header.global_encoding.wkt = True
    las = laspy.LasData(header)
    las.X, las.Y, las.Z = np.asarray(steps, np.int32).T
    las.gps_time = 3e5 + np.arange(len(steps)) / 1e5
    las.classification, las.red, las.green, las.blue = random.integers(0, 9, (4, len(steps)))
    las.write(path)
    return path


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


def opened(stream):
    return container.Stream(BytesIO(stream))


def repacked(stream, frame=None, sections=None, **changes):
    """The stream with changes to its first frame's entry, that frame's sections and its header. Checksums hold."""
    found = opened(stream)
    frames = list(found.header.frames)
    bodies = [found.sections(number) for number in range(len(frames))]
    if frame or sections:
        frames[0], bodies[0] = replace(frames[0], **frame or {}), bodies[0] | (sections or {})
    packed = [container.pack_frame(body, number) for number, body in enumerate(bodies)]
    sizes = [len(body) - wire.CHECKSUM_BYTES for body in packed]
    return container.pack_header(replace(found.header, frames=frames, sizes=sizes, **changes)) + b"".join(packed)


def calls_to(monkeypatch, owner, name):
    """A list that gets the positional arguments of each call."""
    calls, original = [], getattr(owner, name)

    def recorded(*arguments, **keywords):
        calls.append(arguments)
        return original(*arguments, **keywords)

    monkeypatch.setattr(owner, name, recorded)
    return calls


def run_python(*arguments, cwd=None, **environment):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd, env=os.environ | environment, timeout=600)


def painted(points):
    """(N, 3) bytes: smooth waves, with stripes and a little noise."""
    x, y, z = np.asarray(points).T
    grey = 110 + 50 * np.sin(x / 5 + y / 9) + 30 * (z // 7 % 2) + np.random.default_rng(3).normal(size=len(x)) * 2
    return (
        np.rint(np.column_stack([grey + 30 * np.sin(z / 8), grey, grey + 30 * np.cos(y / 6)])).clip(0, 255).astype("u1")
    )
