"""Sweeps, depth images and floats that lie on no grid."""

import numpy as np
import pytest
from scans import bits_for, both_models

from pcgc.codec.scan.analysis.components import components_of, roles_of
from pcgc.codec.scan.analysis.mapping import map_components
from pcgc.codec.scan.analysis.repeats import repeats_of
from pcgc.layout import Field, Layout


def sweep(turn=2000, lasers=8, clockwise=False):
    """In metres, with a centimetre of noise in the range, and lasers that lie off the axis."""
    random = np.random.default_rng(1)
    laser, step = np.divmod(np.flatnonzero(random.random(lasers * turn) > 0.02), turn)
    angles = (step + laser * 0.37) * (-2 if clockwise else 2) * np.pi / turn
    ranges = 12 + 3 * np.sin(3 * angles) + 4 * (np.sin(7 * angles) > 0.8) + random.normal(0, 0.01, len(angles))
    level = (ranges + 0.026j * (-1) ** laser) * np.exp(1j * angles)
    return np.stack([level.real, level.imag, 0.2 - 0.03 * laser * ranges], axis=1)


def in_millimetres(points):
    return np.rint(points * 1000).astype(np.int32)


@both_models
@pytest.mark.parametrize("clockwise", [False, True])
def test_a_sweep_costs_little_more_than_its_ranges(fast, clockwise):
    points = in_millimetres(sweep(clockwise=clockwise))
    # The noise of a range is worth 5.4 bits. Away from the origin, the sensor is not found.
    assert bits_for(points, fast=fast) < 8 < 10 < bits_for(points + np.int32(500_000), fast=fast)


@both_models
@pytest.mark.parametrize("firings", [20, 50, 120])
def test_the_lasers_of_a_short_piece_of_a_sweep_are_taken_apart(fast, firings):
    steps, lasers = np.divmod(np.arange(8 * firings), 8)
    ranges = 5 + 3 * np.sin(lasers * 2) ** 2 + np.random.default_rng(1).normal(0, 0.01, len(steps))
    level = ranges * np.exp(2j * np.pi * steps / 1000)
    points = in_millimetres(np.stack([level.real, level.imag, 0.04 * (lasers * 3 % 8 - 4) * ranges], axis=1))
    by_laser = points[np.argsort(lasers * 3 % 8, kind="stable")]
    assert bits_for(points, fast=fast) < bits_for(by_laser, fast=fast) + 6


def test_a_sweep_of_floats_on_no_grid_is_found_too():
    points = sweep()
    assert bits_for(points.astype(np.float32)) < 0.7 * bits_for((points + np.array([30, 30, 0])).astype(np.float32))


@both_models
@pytest.mark.parametrize("hole", [np.nan, 0])
def test_holes_and_repeated_returns_cost_little_but_their_flags(fast, hole):
    points = sweep(lasers=4).astype(np.float32)
    padded = np.repeat(points, 2, axis=0)
    padded[np.arange(len(padded)) // 100 % 2 == 0] *= np.float32(hole)  # which gives zeros of both signs
    # A quarter of the rows are new points.
    assert bits_for(padded, fast=fast) < bits_for(points, fast=fast) / 4 + 1.5


def test_unrounded_positions_make_a_coarse_sweep_smaller():
    unrounded = sweep(turn=4000, lasers=4) / 0.02
    voxels = np.rint(unrounded).astype(np.int32)
    assert bits_for(voxels, unrounded=unrounded) < bits_for(voxels)


def test_a_field_of_a_sweep_is_predicted_from_the_ring_above():
    points = sweep(turn=256, lasers=128)
    steps = np.rint(np.arctan2(points[:, 1], points[:, 0]) * 32 / np.pi).astype(int)
    stripes = np.random.default_rng(2).integers(0, 4096, 65).astype(np.uint16)[steps]
    points = in_millimetres(points)
    # A stripe begins at every fourth record, and takes 12 bits.
    assert bits_for(points, fast=False, intensity=stripes) - bits_for(points, fast=False) < 3


@both_models
def test_wild_points_in_a_sweep_come_back(fast):
    points, random = in_millimetres(sweep(lasers=4)), np.random.default_rng(3)
    wild = np.flatnonzero(np.arange(len(points)) % (len(points) // 8 + 1) > 900)
    points[wild] = random.choice([0, 1, -1, 2**30 - 1, 1 - 2**30, 70_000], (len(wild), 3))
    assert bits_for(points, fast=fast) < 24


@both_models
@pytest.mark.parametrize("hole", [np.nan, 0])
@pytest.mark.parametrize("order", [[0, 1, 2], [2, 0, 1]], ids=["z is depth", "x is depth"])
def test_a_depth_image_costs_little_more_than_its_depths(fast, hole, order):
    random, (v, u) = np.random.default_rng(4), np.mgrid[:256, :32]
    depths = (900 / (700 + v + random.integers(0, 2, u.shape))).astype(np.float32)
    scale = np.float32(1 / 525)
    points = np.stack([(u - 15.5) * depths * scale, (v - 127.5) * depths * scale, depths], axis=2).astype(np.float32)
    points[random.random(u.shape) < 0.05] = hole
    assert bits_for(points.reshape(-1, 3)[:, order], fast=fast, width=32) < 11


def test_floats_that_cross_zero_cost_no_more_than_their_bits_that_are_noise():
    random = np.random.default_rng(5)
    points = random.uniform(-1, 1, (8192, 3)).astype(np.float32)
    # A sign, 23 bits of mantissa, and two for the exponent; a difference of two values takes a bit more.
    assert bits_for(points) < 3 * 27.5


@pytest.mark.parametrize("odd", [0.0, -0.0, 1e-45, -1e-45, 1e-20, -1e-20, 3e38, np.inf, -np.inf, np.nan])
@pytest.mark.parametrize("kind", ["<f4", ">f4"])
def test_odd_floats_among_those_on_no_grid_come_back(odd, kind):
    points = np.random.default_rng(6).normal(0, 1, (4096, 3)).astype(kind)
    points[[0, 1, 777, -1], [0, 0, 1, 2]] = odd
    assert bits_for(points) < 3 * 33


def test_points_that_only_share_a_voxel_are_not_repeats():
    unrounded = sweep(turn=4000, lasers=4) / 0.2
    records = np.rec.fromarrays(np.rint(unrounded).astype(np.int32).T, names="x,y,z").view(np.ndarray)
    layout = Layout(tuple(Field(name, "<i4", 1) for name in "xyz"), ("x", "y", "z"), len(records))
    components = components_of(records, layout)
    axes = list(map_components(records, components, roles_of(records, layout, components)).values())
    assert repeats_of(axes, None).mean() > 0.5
    assert repeats_of(axes, unrounded) is None
