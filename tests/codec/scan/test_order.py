"""Records that are not in the scanner's order cost little more than those that are."""

import numpy as np
import pytest

from pcgc.codec.scan.decoder import decode_records
from pcgc.codec.scan.encoder import encode_records
from pcgc.errors import StreamError
from pcgc.layout import Field, Layout

COUNT = 8000
SURVEY = [("x", "<i4"), ("y", "<i4"), ("z", "<i4"), ("gps_time", "<f8"), ("channel", "|u1")]


def encoded(records, fast=False):
    fields = tuple(Field(name, records.dtype[name].str, 1) for name in records.dtype.names)
    return encode_records(records, Layout(fields, ("x", "y", "z"), len(records)), fast=fast), fields


def bits_for(records, fast=False):
    """For each record, once they are seen to come back."""
    content, fields = encoded(records, fast)
    assert decode_records(content, len(records), fields).tobytes() == records.tobytes()
    return 8 * len(content) / len(records)


def survey(count=COUNT):
    """A mirror that swings across gentle ground."""
    random, pulses, records = np.random.default_rng(1), np.arange(count), np.zeros(count, SURVEY)
    records["x"] = abs(pulses % 200 - 100) * 97 + random.integers(0, 3, count)
    records["y"] = pulses * 1.1 + random.integers(0, 3, count)
    records["z"] = 300 * np.sin(records["x"] / 2000) + random.integers(0, 4, count)
    records["gps_time"] = 4e5 + pulses / 2**16
    return records


def sorted_by(records, *keys):
    return records[np.lexsort(keys[::-1])]


def in_octree_order(records):
    cells = [(records[axis].astype(np.int64) + 4321) // 23 for axis in "xyz"]
    return sorted_by(records, *((cell >> bit) & 1 for bit in range(10, -1, -1) for cell in cells))


def without(records, *names):
    return records[[name for name, _ in SURVEY if name not in names]].astype([f for f in SURVEY if f[0] not in names])


def interleaved(channels):
    records = survey()
    records["channel"] = np.arange(COUNT) * channels // COUNT
    records["z"] += records["channel"].astype(np.int32) * 500
    records["gps_time"] = 4e5 + (np.arange(COUNT) % (COUNT // channels) + records["channel"] / channels) / 2**16
    records = records[np.random.default_rng(2).random(COUNT) > 0.05]
    return records, sorted_by(records, records["gps_time"])


@pytest.mark.parametrize(
    ("reorder", "most_bits"),
    [
        pytest.param(lambda r: sorted_by(r, r["y"] // 1000, r["x"] // 1000), 1.5, id="cells"),
        pytest.param(lambda r: sorted_by(r, np.random.default_rng(3).integers(0, 3, COUNT)), 2, id="levels"),
        pytest.param(lambda r: sorted_by(r, r["x"], r["z"], r["y"]), 0.1, id="axes"),
        pytest.param(in_octree_order, 4, id="octree"),
        pytest.param(lambda r: sorted_by(r, np.random.default_rng(3).normal(np.arange(COUNT), 1)), 2.5, id="jostled"),
    ],
)
def test_a_sorted_survey_costs_only_its_order_more(reorder, most_bits):
    assert bits_for(reorder(survey())) < bits_for(survey()) + most_bits


@pytest.mark.parametrize("fast", [True, False], ids=["quick", "full"])
@pytest.mark.parametrize("left_out", [(), ("channel",), ("gps_time",), ("channel", "gps_time")], ids="-".join)
@pytest.mark.parametrize("channels", [2, 8])
def test_interleaved_channels_are_taken_apart(channels, left_out, fast):
    apart, together = (without(records, *left_out) for records in interleaved(channels))
    assert bits_for(together, fast) < bits_for(apart, fast) + (2.5 if left_out else 0.3)


@pytest.mark.parametrize("time_type", ["<f8", ">f8", "<f4", "<i8", "<u8"])
def test_times_of_any_bits_come_back_in_their_places(time_type):
    records = in_octree_order(survey(2000))
    records["gps_time"] = (records["gps_time"] - 4e5) * 2**16
    records = records.astype([(name, time_type if name == "gps_time" else kind) for name, kind in SURVEY])
    times = records["gps_time"]
    times[::50] = np.frombuffer(np.random.default_rng(4).bytes(40 * times.itemsize), times.dtype)
    assert bits_for(records) < 8 * records.itemsize / 2


def test_a_field_alone_comes_back_in_the_order_of_the_file():
    records = in_octree_order(survey())
    content, fields = encoded(records)
    assert np.array_equal(decode_records(content, COUNT, fields, names=["gps_time"])["gps_time"], records["gps_time"])


def test_a_damaged_tour_is_refused():
    records = in_octree_order(survey(2000))
    content, fields = encoded(records)
    for place in range(len(content) // 4, len(content), 37):
        damaged = bytearray(content)
        damaged[place] ^= 0x10
        with pytest.raises(StreamError):
            decode_records(bytes(damaged), len(records), fields)
