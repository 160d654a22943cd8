"""Fit the table of a spinning LiDAR's lasers to one sweep, whose sensor is at the origin with z up.

A laser's points lie on the cone z = tan θ · r + h, at azimuths that are a whole number of steps apart.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pcgc.arrays import Floats, Ints
from pcgc.cloud import Cloud
from pcgc.roles import RING_NAMES

_LASERS = range(4, 129)
_LEAST_POINTS = 20  # of a ring
_NEAREST = 0.2  # of the median radius: nearer points are the vehicle, or mark a missing return
_SCATTER = 0.15  # of the angle between rings; points at random lie 0.25 from the nearest
_LEAST_GAP = math.radians(0.03)  # between lasers; any curves on a flat floor fit cones of no slope
_BACKLASH = 0.3  # radians that the azimuth may step back within a ring, as near points make it do
_ELEVATION_BIN = math.radians(0.05)
_REWEIGHTINGS = 12
_AZIMUTH_BINS, _AZIMUTH_RINGS = 1 << 16, 16


@dataclass(frozen=True)
class Lasers:
    """From the lowest laser to the highest. Lengths are in the cloud's units."""

    slopes: Floats  # tan θ
    heights: Floats  # h
    azimuth_steps: int  # in a turn
    median_radius: float


def fit_lasers(cloud: Cloud) -> Lasers | None:
    """None unless the cloud's ring field, its order or its elevations divide it into cones."""
    x, y, z = cloud.points.T
    radii = np.hypot(x, y)
    far = radii > _NEAREST * np.median(radii)
    if far.sum() < _LASERS[0] * _LEAST_POINTS or cloud.layout.geographic:
        return None
    radii, z, azimuths = radii[far], z[far], np.arctan2(y[far], x[far])
    named = (values[far] for name, values in cloud.fields.items() if name.lower() in RING_NAMES and values.ndim == 1)
    for labels in (*named, *_turns(azimuths), _elevation_bands(np.arctan2(z, radii))):
        _, rings, counts = np.unique(labels, return_inverse=True, return_counts=True)
        is_full = counts >= _LEAST_POINTS
        kept = is_full[rings]
        if int(is_full.sum()) not in _LASERS or kept.mean() < 0.9:
            continue
        rings = (np.cumsum(is_full) - 1)[rings[kept]]
        slopes, heights, misses = _fit_cones(rings, radii[kept], z[kept])
        order = np.argsort(slopes)
        gap = np.median(np.diff(slopes[order]))
        if gap > _LEAST_GAP and np.median(misses / radii[kept]) < _SCATTER * gap:
            steps = _azimuth_steps(rings, azimuths[kept])
            return Lasers(slopes[order], heights[order], steps, float(np.median(radii))) if steps else None
    return None


def _turns(azimuths: Floats) -> Iterator[Floats]:
    """For a file of one ring after another. KITTI's begin straight ahead, and others behind or at their first point."""
    turning = azimuths * (np.sign(np.median(np.diff(azimuths))) or 1)
    steps = (np.diff(turning, prepend=turning[0]) + _BACKLASH) % math.tau - _BACKLASH
    travelled = np.cumsum(steps)
    for start in (0, math.pi, turning[0]):
        yield ((turning[0] - start) % math.tau + travelled) // math.tau


def _elevation_bands(elevations: Floats) -> Ints:
    """For points in any order, if the lasers share one height: each run of well-filled bins is a ring."""
    bins = ((elevations + math.pi / 2) / _ELEVATION_BIN).astype(np.intp)
    counts = np.bincount(bins)
    filled = counts > 0.05 * np.median(counts[bins])
    return np.cumsum(filled & ~np.append(False, filled[:-1]))[bins]


def _fit_cones(rings: Ints, radii: Floats, z: Floats) -> tuple[Floats, Floats, Floats]:
    """Each ring's line by least absolute deviation, and how far each point lies above or below its own."""
    weights, least = np.ones(len(z)), 1e-6 * float(np.median(radii))
    for _ in range(_REWEIGHTINGS):
        count, r, rr, sum_z, rz = (np.bincount(rings, weights * term) for term in (1, radii, radii**2, z, radii * z))
        total = count * (1 + 1e-9)  # a ring at one radius fits any height, and this makes it 0
        slopes = (total * rz - r * sum_z) / (total * rr - r * r)
        heights = (sum_z - slopes * r) / total
        misses: Floats = np.abs(z - slopes[rings] * radii - heights[rings])
        weights = 1 / np.maximum(misses, least)
    return slopes, heights, misses


def _azimuth_steps(rings: Ints, azimuths: Floats) -> int:
    """The strongest period of the rings' azimuths. KITTI's lasers skip about every other of its 4,000 steps."""
    power, gaps = np.zeros(_AZIMUTH_BINS // 2 + 1), []
    for ring in range(0, rings.max() + 1, rings.max() // _AZIMUTH_RINGS + 1):
        turns = azimuths[rings == ring] / math.tau
        gaps.append(np.diff(np.unique(turns)))
        bins = np.rint(turns * _AZIMUTH_BINS).astype(np.intp) % _AZIMUTH_BINS
        power += abs(np.fft.rfft(np.bincount(bins, minlength=_AZIMUTH_BINS))) ** 2
    every_gap = np.concatenate(gaps)
    usual = 1 / np.median(every_gap) if len(every_gap) else math.inf
    if usual > len(power):
        return 0
    least = int(0.7 * usual)
    near = power[least : int(4.2 * usual)]
    first = least + int(np.argmax(near > 0.8 * near.max()))  # an exact grid's harmonics are as strong as it is
    return first + int(power[first : first + first // 4].argmax())
