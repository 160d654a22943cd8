"""Synthetic scans that reach every method of the scan coder, and run long enough for its models to settle."""

from pathlib import Path
from typing import Any

import numpy as np
from edge_clouds import records_of

from pcgc.arrays import Records


def long_survey(path: Path) -> None:
    """In all 16 lanes, and past the steps at which the models learn more slowly. Its clock jitters."""
    np.save(path, _survey(18_000))


def survey_in_an_octree(path: Path) -> None:
    records = _survey(4000)
    cells = [(records[axis].astype(np.int64) + 4321) // 23 for axis in "xyz"]
    np.save(path, records[np.lexsort([(cell >> bit) & 1 for bit in range(11) for cell in cells])])


def survey_sorted_by_x(path: Path) -> None:
    records = _survey(4000)
    np.save(path, records[np.lexsort([records[axis] for axis in "yzx"])])


def vast_leaps(path: Path) -> None:
    """They make a fit diverge."""
    random = np.random.default_rng(2)
    leaps = (random.random((1000, 1)) < 0.02) * random.integers(-(10**9), 10**9, (1000, 3))
    np.save(path, np.cumsum(random.integers(7, 14, leaps.shape) + leaps, axis=0).astype("<i4"))


def interleaved_channels(path: Path) -> None:
    records = _survey(4000)
    channels = np.arange(len(records)) // 1000
    columns: dict[str, Any] = {name: records[name] for name in "xyz"}
    columns["z"] += channels.astype(np.int32) * 500
    columns["channel"] = channels.astype("u1")
    np.save(path, records_of(columns).reshape(4, -1).T.ravel())


def sweep_with_holes(path: Path) -> None:
    """Floats on no grid, with zeros of both signs for holes, and each return twice."""
    random = np.random.default_rng(1)
    laser, step = np.divmod(np.flatnonzero(random.random(4 * 800) > 0.02), 800)
    angles = (step + laser * 0.37) * np.pi / 400
    ranges = 12 + 3 * np.sin(3 * angles) + random.normal(0, 0.01, len(angles))
    points = np.c_[ranges * np.cos(angles), ranges * np.sin(angles), 0.2 - 0.03 * laser * ranges].repeat(2, axis=0)
    points[np.arange(len(points)) // 100 % 2 == 0] *= 0
    np.save(path, points.astype("<f4"))


def spinning_sensor(path: Path) -> None:
    """As a driver that works in float32 gives it: by firings, in hundredths of a degree, with some returns twice."""
    random, single = np.random.default_rng(2), np.float32
    firing, laser = np.divmod(np.repeat(np.arange(4 * 700), random.choice([0, 1, 2], 4 * 700, p=[0.1, 0.8, 0.1])), 4)
    azimuths = np.radians(np.cumsum(random.choice([49, 50, 51], 700))[firing] / 100).astype(single)
    whole = 2000 + 600 * np.sin(firing / 50) + random.integers(0, 4, 4 * 700)[4 * firing + laser]
    distances, elevations = (np.rint(whole) * 0.004).astype(single), np.radians(3.0 * laser - 7)
    level = distances * np.cos(elevations).astype(single)
    x, y = (level * each(azimuths.astype(float)).astype(single) for each in (np.sin, np.cos))
    columns: dict[str, Any] = {"x": x, "y": y, "z": distances * np.sin(elevations).astype(single)}
    np.save(path, records_of(columns | {"distance": distances, "time": (firing * 55296).astype("<u4")}))


def sensor_with_offsets(path: Path) -> None:
    """Organised by lasers that sit off the axis, with a range in millimetres and zeros for holes."""
    random, (laser, column) = np.random.default_rng(3), np.mgrid[:8, :512]
    ranges = np.rint(4000 + 2500 * np.sin(column / 40 + laser) + random.normal(0, 5, laser.shape))
    ranges[(column + 9 * laser) // 30 % 5 == 0] = 0
    encoder, elevations, beyond = np.exp(-2j * np.pi * column / 512), 0.05 * laser - 0.2, ranges / 1000 - 0.016
    level = encoder * (beyond * np.cos(elevations) * np.exp(0.03j * (laser % 3 - 1)) + 0.016)
    points = np.where(ranges > 0, [level.real, level.imag, beyond * np.sin(elevations) + 0.036], 0).astype("<f4")
    columns: dict[str, Any] = dict(zip("xyz", points.reshape(3, -1), strict=True))
    np.save(path, records_of(columns | {"range": ranges.astype("<u4").ravel()}).reshape(laser.shape))


def sensor_with_angles(path: Path) -> None:
    """A scanner that follows no cones, but gives each point's range and angles, in degrees."""
    random, pulses = np.random.default_rng(4), np.arange(2000)
    ranges = 9 + np.sin(pulses / 90) + random.integers(0, 3, 2000) / 50
    polar = ranges, 35 * np.sin(pulses / 31), 9 * np.cos(pulses / 17)
    distances, azimuths, elevations = np.array(polar, "<f4").astype(float)
    level = distances * np.cos(np.radians(elevations)) * np.exp(1j * np.radians(azimuths))
    values = [level.real, level.imag, distances * np.sin(np.radians(elevations)), distances, azimuths, elevations]
    names = ("x", "y", "z", "distance", "azimuth", "elevation")
    np.save(path, records_of(dict(zip(names, np.array(values, "<f4"), strict=True))))


def pinhole_image(path: Path) -> None:
    random, (v, u) = np.random.default_rng(4), np.mgrid[:160, :32]
    depths, scale = (900 / (700 + v + random.integers(0, 2, u.shape))).astype("<f4"), np.float32(1 / 525)
    columns: dict[str, Any] = {"x": (u - 15.5) * depths * scale, "y": (v - 79.5) * depths * scale, "z": depths}
    holes = random.random(u.shape) < 0.05
    columns = {name: np.where(holes, np.nan, values).astype("<f4").ravel() for name, values in columns.items()}
    np.save(path, records_of(columns | {"grey": (u * v % 97).astype("u1").ravel()}).reshape(u.shape))


def _survey(count: int) -> Records:
    """A mirror that swings across gentle ground."""
    random, pulses = np.random.default_rng(1), np.arange(count)
    x, y = abs(pulses % 200 - 100) * 97 + random.integers(0, 2, count), pulses * 1.1 + random.integers(0, 2, count)
    z = 300 * np.sin(x / 2000) + random.integers(0, 2, count)
    columns: dict[str, Any] = {"x": x.astype("<i4"), "y": y.astype("<i4"), "z": z.astype("<i4")}
    columns["intensity"] = (x // 40 + random.integers(0, 3, count)).astype("<u2")
    columns["classification"] = (x // 700 % 3).astype("u1")
    columns["gps_time"] = 4e5 + (pulses * 4096 + random.integers(0, 48, count)) / 2**30
    return records_of(columns)
