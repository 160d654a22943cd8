"""Any records come back bit for bit, and those with a structure take few bits."""

import gc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from support import records_of

from pcgc.codec.legacy import trials
from pcgc.codec.legacy.chunk import decode_chunk, encode_chunk
from pcgc.codec.legacy.columns import ColumnCoder
from pcgc.codec.legacy.routes import Spin, Walk
from pcgc.io.arrays import cloud_from_array

TYPES = ["u1", "i1", "<u2", ">i2", "<i4", "<u8", ">i8", "<f2", "<f4", ">f4", "<f8"]
COUNT = 6000
RANDOM = np.random.default_rng(0)


def bits_by_field(records, fast=False):
    layout = cloud_from_array(records, None).layout
    sections = encode_chunk(records, layout, fast=fast)
    assert decode_chunk(sections, len(records), layout).tobytes() == records.tobytes()
    return {
        field.name: 8 * len(section) / len(records) for field, section in zip(layout.fields, sections[1:], strict=True)
    }


def line(count=COUNT):
    return np.arange(count)[:, None] * (3, 1, 0)


@pytest.fixture
def routes(monkeypatch):
    chosen, choose = [], trials.choose_route
    monkeypatch.setattr(trials, "choose_route", lambda *a, **k: chosen.append(choose(*a, **k)) or chosen[-1])
    return chosen


@settings(max_examples=150)
@given(st.data(), st.integers(1, 90), st.sampled_from(["<i4", "<f4", "<f8"]), st.booleans())
def test_any_bits_come_back(data, count, axis_type, fast):
    def column(kind):
        if data.draw(st.booleans()):
            return data.draw(hnp.arrays(kind, count))
        return np.frombuffer(data.draw(st.binary(min_size=count * 8, max_size=count * 8)), kind)[:count]

    names = data.draw(
        st.lists(st.sampled_from(["time", "return_number", "number_of_returns", "rgb", "a"]), unique=True)
    )
    records = records_of(
        np.zeros((count, 3)), axis_type, **{n: column(data.draw(st.sampled_from(TYPES))) for n in names}
    )
    for axis in "xyz":
        records[axis] = column(axis_type)
    bits_by_field(records, fast)


@pytest.mark.parametrize("fast", [False, True])
@pytest.mark.parametrize(
    ("values", "most"),
    [
        (np.full(COUNT, np.nan), 0),
        (np.repeat(RANDOM.integers(0, 30, 12), COUNT // 12).astype("u1"), 0.1),
        (RANDOM.integers(0, 16, COUNT).astype("<u2") ** 3, 6),
        (np.cumsum(RANDOM.integers(-2, 3, COUNT)) / 1000, 2.8),
        ((np.cumsum(RANDOM.integers(-2, 3, COUNT)) / 100).astype("<f4"), 2.8),
        (RANDOM.integers(0, 2**64, COUNT, np.uint64), 66),
    ],
    ids=["constant", "runs", "few values", "decimals", "float32 decimals", "noise"],
)
def test_a_field_costs_about_its_entropy(values, most, fast):
    assert bits_by_field(records_of(line(), "<i4", value=values), fast)["value"] <= most


def test_a_field_that_follows_another_costs_only_its_difference():
    first = RANDOM.integers(0, 4000, COUNT).astype("<u2")
    bits = bits_by_field(records_of(line(), "<i4", first=first, second=first + RANDOM.integers(0, 2, COUNT, "<u2")))
    assert bits["first"] > 11.5 and bits["second"] < 3


def test_a_pulses_returns_share_its_time_and_its_ray(routes):
    counts = RANDOM.choice([1, 2, 3], COUNT // 2)
    pulses, numbers = np.repeat(np.arange(len(counts)), counts), np.concatenate([np.arange(n) for n in counts])
    heights = np.rint(3000 - numbers * 700 + RANDOM.normal(size=len(pulses)) * 200)
    points = np.rint(np.column_stack([40.3 * pulses + 0.3 * heights, 7.1 * pulses - 0.1 * heights, heights]))
    returns = {"return_number": (numbers + 1).astype("u1"), "number_of_returns": counts[pulses].astype("u1")}
    bits = bits_by_field(records_of(points, "<i4", **returns, gps_time=(3e5 + pulses / 1e5).round(6)))
    assert bits["x"] + bits["y"] + bits["z"] < 9.7 + 3  # the heights' noise has 9.7
    assert bits["return_number"] < 1.1 and bits["gps_time"] < 0.1
    assert isinstance(routes[0], Walk) and not routes[0].lagged


@pytest.mark.parametrize(("fast", "most"), [(False, 4), (True, 5)])
@pytest.mark.parametrize("turning", [1, -1])
def test_a_sweep_costs_little_more_than_its_ranges(routes, turning, fast, most):
    azimuths, rises = np.tile(np.arange(1000) * turning * np.pi / 500, 8), np.linspace(-0.3, 0, 8).repeat(1000)
    radii = 9 + np.sin(3 * azimuths) + RANDOM.normal(size=8000) * 0.02  # 6.4 bits of noise, in millimetres
    points = np.column_stack([radii * np.cos(azimuths), radii * np.sin(azimuths), radii * rises + 0.1]).round(3)
    assert sum(bits_by_field(records_of(points), fast).values()) < 6.4 + most
    assert isinstance(routes[0], Spin) and routes[0].steps == 1000 * turning * routes[0].usual


def test_a_coarse_sweep_takes_its_azimuths_from_the_unrounded_points():
    steps = np.cumsum(np.tile([2] * 9 + [1], 8 * 210))
    azimuths, radii = steps * np.pi / 2000, 5 + np.sin(steps / 300) + RANDOM.normal(size=len(steps)) * 0.01
    points = np.column_stack([radii * np.cos(azimuths), radii * np.sin(azimuths), radii * (steps // 4000) / -30]) / 0.02
    records = records_of(np.rint(points), "<f8")
    layout = cloud_from_array(records, None).layout
    plain, steered = (encode_chunk(records, layout, unrounded=each) for each in (None, points))
    assert decode_chunk(steered, len(records), layout).tobytes() == records.tobytes()
    assert sum(map(len, steered)) < 0.85 * sum(map(len, plain))


def test_interleaved_scanners_are_told_apart(routes):
    tracks = np.cumsum(RANDOM.integers(-1, 2, (COUNT // 5, 5, 3)), axis=0) + RANDOM.integers(0, 10**5, (5, 3))
    assert sum(bits_by_field(records_of(tracks.reshape(-1, 3), "<i4")).values()) < 6.5
    assert routes[0].lagged


@pytest.mark.parametrize("fast", [False, True])
def test_a_chunks_arrays_are_freed_without_the_garbage_collector(fast):
    records = records_of(line(), "<i4", value=RANDOM.integers(0, 9, COUNT))
    bits_by_field(records, fast)  # compiling leaves cycles of its own
    gc.collect()
    gc.disable()
    try:
        bits_by_field(records, fast)
        assert not any(type(each) is ColumnCoder for each in gc.get_objects())
    finally:
        gc.enable()
