"""Axes that a driver computed from ranges and directions cost little more than those."""

import gc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scans import bits_for, both_models

import pcgc
from pcgc.codec.scan import encoder
from pcgc.codec.scan.writer import ChunkWriter

single = np.float32
NOISE = 2.0  # bits in a range


def shots(lasers=8, firings=1500, seed=1):
    """The firing, laser and whole range of each, with a few lost."""
    random = np.random.default_rng(seed)
    firing, laser = np.divmod(np.flatnonzero(random.random(lasers * firings) > 0.01), lasers)
    return firing, laser, np.rint(2500 + 900 * np.sin(firing / 240 + laser) + random.integers(0, 4, len(laser)))


def in_singles(step=0.004, quadrant=0, clockwise=True, **shape):
    """A driver that keeps tables of float32, for azimuths in hundredths of a degree."""
    firing, laser, ranges = shots(**shape)
    azimuths = np.radians((firing * 71 // 3 + 100) % 36000 / 100).astype(single).astype(float)
    distances, elevations = (ranges * step).astype(single), np.radians(2.0 * (laser * 3 % 8) - 9 + laser // 8 / 4)
    level = distances * np.cos(elevations).astype(single)
    x, y = level * np.cos(azimuths).astype(single), level * np.sin(azimuths).astype(single)
    for _ in range(quadrant):
        x, y = -y, x
    return np.stack([x, -y if clockwise else y, distances * np.sin(elevations).astype(single)], axis=1), distances


def with_offsets(lasers=16, columns=1024):
    """(lasers, columns, 3), with the ranges in millimetres. Each laser sits away from the axis, and looks aside."""
    random, (laser, column) = np.random.default_rng(2), np.mgrid[:lasers, :columns]
    ranges = np.rint(9000 + 2000 * np.sin(column / 160 + laser) - 4000 * (column // 20 % 4 == 0))
    ranges += random.integers(0, 4, ranges.shape)
    ranges[(column + 7 * laser) // 50 % 6 == 0] = 0
    elevations, beyond = 0.04 * laser - 0.3, ranges / 1000 - 0.016
    level = beyond * np.cos(elevations) * np.exp(0.03j * (laser % 4 - 1.5)) + 0.016
    level *= np.exp(-2j * np.pi * column / columns)
    points = np.stack([level.real, level.imag, beyond * np.sin(elevations) + 0.036], axis=2)
    return np.where(ranges[..., None] > 0, points, 0).astype(single), ranges.astype("<u4")


def from_a_lens(lasers=32, firings=900):
    """(firings, lasers, 3). The rays leave a lens beside the axis, each turned by its own angle. The motor wobbles."""
    random, (firing, laser) = np.random.default_rng(4), np.mgrid[:firings, :lasers]
    azimuths = np.radians(np.cumsum(random.integers(19, 22, firings))[firing] / 100)
    ranges = np.rint(
        400 + 50 * np.sin(firing / 70 + laser) + 600 * (firing // 45 % 3) + random.normal(0, 1, laser.shape)
    )
    elevations, aside = 0.6 * laser / lasers - 0.4, np.radians(4.5 * (-1) ** laser)
    level = (ranges * 0.0025 * np.cos(elevations) * np.exp(1j * aside) + 0.035) * np.exp(1j * azimuths)
    return np.stack([level.real, level.imag, ranges * 0.0025 * np.sin(elevations) + 0.09], axis=2).astype(single)


def bits_without_the_sensor(monkeypatch, points, **options):
    with monkeypatch.context() as patch:
        patch.setattr(encoder, "find_sensor", lambda *_, **__: None)
        return bits_for(points, **options)


@both_models
@pytest.mark.parametrize("step", [0.002, 0.005, 1 / 256, 4.0])
def test_the_step_of_the_ranges_is_found_from_the_points(fast, step):
    assert bits_for(in_singles(step)[0], fast=fast) < NOISE + 3.5


@pytest.mark.parametrize("quadrant", range(4))
@pytest.mark.parametrize("clockwise", [False, True])
def test_the_drivers_rounding_is_repeated_wherever_its_azimuth_begins(quadrant, clockwise):
    assert bits_for(in_singles(quadrant=quadrant, clockwise=clockwise)[0]) < NOISE + 3.5


def test_fields_that_repeat_the_range_or_follow_the_firing_cost_almost_nothing():
    (points, distances), (firing, laser, _) = in_singles(lasers=32), shots(lasers=32)
    times = np.cumsum(np.random.default_rng(3).integers(48_000, 50_000, 1500))[firing].astype("<u4")
    fields = {"distance": distances, "t": times, "ring": laser.astype("<u2")}
    assert bits_for(points, fast=False, **fields) - bits_for(points, fast=False) < 0.8


@pytest.mark.parametrize(("kind", "unit"), [("<u2", 0.01), ("<u2", 0.1), ("<f2", 1)])
def test_a_field_that_rounds_the_range_further_does_not_hide_the_sensor(kind, unit):
    points, distances = in_singles(0.002)
    rough = (distances / unit).astype(kind)
    assert bits_for(points, range=rough) < bits_for(points) + 3


@both_models
@pytest.mark.parametrize("by_columns", [False, True])
@pytest.mark.parametrize("hole", [0, np.nan])
def test_lasers_that_sit_off_the_axis_are_calibrated(fast, by_columns, hole):
    points, ranges = with_offsets()
    points[ranges == 0] = hole
    if by_columns:
        points, ranges = points.transpose(1, 0, 2), ranges.T
    assert bits_for(points.reshape(-1, 3), fast=fast, width=1024, range=ranges.ravel()) < 7.5


def test_a_plain_array_of_such_a_sweep_needs_neither_its_shape_nor_its_ranges():
    assert bits_for(with_offsets()[0].reshape(-1, 3)) < 7.5


@both_models
@pytest.mark.parametrize("lasers", [32, 40])
def test_each_lasers_own_sideways_offset_is_found_among_fine_azimuth_steps(fast, lasers):
    assert bits_for(from_a_lens(lasers).reshape(-1, 3), fast=fast) < 7


@pytest.mark.parametrize("by_rows", [False, True])
def test_lasers_off_the_axis_are_told_apart_without_a_field_or_a_shape(by_rows):
    points = (from_a_lens().transpose(1, 0, 2) if by_rows else from_a_lens()).reshape(-1, 3)
    assert bits_for(points[np.random.default_rng(6).random(len(points)) > 0.05]) < 7.5


def test_a_range_field_is_not_taken_for_the_laser_over_flat_ground():
    firing, laser = np.divmod(np.arange(12800), 32)
    elevations, noise = -0.05 - 0.015 * laser, np.random.default_rng(9).integers(0, 4, len(laser))
    distances = (np.rint(-500 / np.sin(elevations)) + noise) * 0.004
    level = distances * np.cos(elevations) * np.exp(1j * np.radians(firing / 5))
    points = np.stack([level.real, level.imag, distances * np.sin(elevations)], axis=1).astype(single)
    assert bits_for(points, distance=distances.astype(single)) < bits_for(points) + 0.5


def test_a_few_near_points_that_fit_no_cone_do_not_spoil_the_calibration():
    points = from_a_lens()
    clean = bits_for(points.reshape(-1, 3), fast=False)
    points[::60] *= single(0.07)
    assert bits_for(points.reshape(-1, 3), fast=False) < clean + 3


def test_a_sweep_that_is_mostly_holes_is_found():
    points = with_offsets(lasers=128)[0]
    points[:, 200:] = np.nan
    assert bits_for(points.reshape(-1, 3), width=1024) < 2


@pytest.mark.parametrize("second", ["hole", "repeat"])
def test_second_returns_that_tell_nothing_cost_almost_nothing(second):
    points = with_offsets()[0].transpose(1, 0, 2)
    both = np.stack([points, points if second == "repeat" else np.zeros_like(points)], axis=1)
    assert 2 * bits_for(both.reshape(-1, 3)) < bits_for(points.reshape(-1, 3)) + 0.8


def test_firings_that_are_shuffled_within_their_packets_do_not_hide_the_sensor():
    packets = from_a_lens().reshape(-1, 6, 32, 3)
    assert bits_for(packets[:, [3, 5, 4, 0, 2, 1]].reshape(-1, 3)) < 9


@pytest.mark.parametrize("kind", ["<f4", ">f4"])
def test_holes_of_two_kinds_cost_a_bit_each(kind):
    points = with_offsets()[0].reshape(-1, 3)
    alike, holes = bits_for(points), np.flatnonzero(~points.any(axis=1))
    points[holes[np.random.default_rng(7).random(len(holes)) < 0.5]] = np.nan, -np.nan, np.nan
    assert bits_for(points.astype(kind)) < alike + 0.6


@both_models
def test_the_sensor_is_not_used_where_it_would_cost_more(monkeypatch, fast):
    points, ranges = with_offsets()
    holes = (ranges == 0) | (np.arange(1024) > 200)
    points[holes] = np.random.default_rng(8).choice([np.inf, -np.inf], (np.count_nonzero(holes), 1))
    options = {"fast": fast, "width": 1024}
    plain = bits_without_the_sensor(monkeypatch, points.reshape(-1, 3), **options)
    assert bits_for(points.reshape(-1, 3), **options) <= plain


def test_a_scanner_of_one_plane_is_found_in_one_message():
    ranges = np.rint(3000 + 500 * np.sin(np.arange(541) / 50)) / 1000
    level = ranges * np.exp(1j * np.radians(np.arange(541) / 2 - 135))
    assert bits_for(np.stack([level.real, level.imag, 0 * ranges], axis=1).astype(single)) < 14


@pytest.mark.parametrize("unit", [1, 180 / np.pi, 18000 / np.pi])
@pytest.mark.parametrize("from_north", [False, True])
def test_axes_that_follow_from_three_fields_cost_almost_nothing(unit, from_north):
    pulses = np.arange(6000)
    polar = np.array([9 + np.sin(pulses / 90), unit * np.sin(pulses / 31), unit * np.cos(pulses / 17) / 5], single)
    distance, azimuth, elevation = polar.astype(float) / [[1], [unit], [unit]]
    level = distance * np.cos(elevation) * np.exp(1j * (np.pi / 2 - azimuth if from_north else azimuth))
    points = np.stack([level.real, level.imag, distance * np.sin(elevation)], axis=1).astype(single)
    fields = dict(zip(("r", "a", "e"), polar, strict=True))
    assert bits_for(points, **fields) < bits_for(np.zeros_like(points), **fields) + 2


def test_lasers_that_keep_to_no_cone_are_still_coded_one_by_one():
    firing, laser, ranges = shots(lasers=32, firings=400)
    polar = np.array([ranges * 0.004, firing * 0.0035, 0.02 * laser - 0.3 + np.sin(firing // 40) / 500], single)
    distance, azimuth, elevation = polar.astype(float)
    level = distance * np.cos(elevation) * np.exp(1j * azimuth)
    points = np.stack([level.real, level.imag, distance * np.sin(elevation)], axis=1).astype(single)
    fields = dict(zip(("r", "a", "e", "ring"), (*polar, laser.astype("u1")), strict=True))
    by_laser = np.argsort(laser, kind="stable")
    in_order = bits_for(points[by_laser], **{name: values[by_laser] for name, values in fields.items()})
    assert bits_for(points, **fields) < in_order + 0.3


def test_an_angle_that_rises_as_a_time_does_is_coded_once():
    random = np.random.default_rng(5)
    polar = np.array([random.uniform(8, 9, 6000), np.sort(random.random(6000)), random.random(6000)], single)

    def bits(distance, azimuth, elevation):
        level = distance * np.cos(elevation) * np.exp(1j * azimuth)
        points = np.stack([level.real, level.imag, distance * np.sin(elevation)], axis=1).astype(single)
        return bits_for(points, r=distance.astype(single), a=azimuth.astype(single), e=elevation.astype(single))

    assert bits(*polar.astype(float)) < bits(*polar[:, ::-1].astype(float)) + 1


@pytest.mark.parametrize("kind", ["<f4", ">f4"])
@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 4095), st.integers(0, 3), st.integers(0, 2**32 - 1)), max_size=40))
def test_any_bits_among_a_sensors_come_back(kind, changes):
    points, distances = in_singles(firings=560)
    words = np.c_[points, distances].view(np.uint32)
    for row, column, bits in changes:
        words[row, column] = bits
    values = words.view(single).astype(kind)
    assert bits_for(values[:, :3], distance=values[:, 3]) < 20


@pytest.mark.parametrize("options", [{"max_error": 0.000866}, {"quality": 9}])
def test_rounding_a_sensors_sweep_never_makes_it_larger(options):
    points = in_singles()[0]
    assert len(pcgc.encode(points, keep_order=True, **options)) <= len(pcgc.encode(points))


def test_a_coarse_bound_still_rounds_a_sensors_sweep():
    points = in_singles()[0]
    assert len(pcgc.encode(points, max_error=0.5)) < len(pcgc.encode(points))


@both_models
def test_a_sweep_is_freed_without_the_garbage_collector_so_that_a_recording_needs_flat_memory(fast):
    def writers():
        return sum(type(each) is ChunkWriter for each in gc.get_objects())

    gc.disable()
    try:
        before = writers()
        for points in in_singles()[0], in_singles()[0].round(3), with_offsets()[0].reshape(-1, 3):
            pcgc.encode(points, fast=fast)
        assert writers() == before
    finally:
        gc.enable()
