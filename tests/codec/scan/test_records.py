"""Any records come back bit for bit, and those with a structure take few bits."""

import gc
import itertools
import re

import numpy as np
import pytest
from golden.check import GOLDEN, digest_of
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from support import records_of

from pcgc.codec.scan import kernels, writer
from pcgc.codec.scan.checksum import checksum
from pcgc.codec.scan.decoder import decode_records
from pcgc.codec.scan.encoder import encode_records
from pcgc.codec.scan.layer import CODERS, Method
from pcgc.errors import StreamError
from pcgc.io.arrays import cloud_from_array
from pcgc.stream import wire

TYPES = ["u1", "i1", "<u2", ">i2", "<i4", "<u4", "<u8", ">i8", "<f2", "<f4", ">f4", "<f8"]
NAMES = ["time", "return_number", "number_of_returns", "rgb", "a"]
COUNT = 20_000
both_models = pytest.mark.parametrize("fast", [True, False], ids=["quick", "full"])


def random():
    return np.random.default_rng(0)


def coded(records, fast):
    layout = cloud_from_array(records, None).layout
    return encode_records(records, layout, fast=fast), layout.fields


def blocks_of(content):
    reader = wire.Reader(content)
    return [reader.take(reader.unsigned()) for _ in itertools.takewhile(lambda _: reader.remaining, itertools.count())]


def bits_by_field(records, fast=False):
    content, fields = coded(records, fast)
    assert decode_records(content, len(records), fields).tobytes() == records.tobytes()
    sizes = itertools.chain(map(len, blocks_of(content)[1:]), itertools.repeat(0))
    return {field.name: 8 * size / len(records) for field, size in zip(fields, sizes, strict=False)}


def line(count=COUNT):
    return np.arange(count)[:, None] * (3, 1, 0)


def forest(pulse_count=COUNT // 2):
    """From 1 km up, in centimetres, with rays that swing from side to side."""
    generator = random()
    counts = generator.choice([1, 2, 3], pulse_count)
    pulses, numbers = np.repeat(np.arange(pulse_count), counts), np.concatenate([np.arange(n) for n in counts])
    heights = np.rint(3000 - numbers * 700 + generator.normal(size=len(pulses)) * 200)
    slopes = (abs(pulses % 1000 - 500) - 250) / 1250
    points = np.rint(np.column_stack([slopes * (100_000 - heights), 0.1 * pulses, heights]))
    return records_of(
        points,
        "<i4",
        intensity=(generator.integers(0, 16, len(pulses)) + 200 // counts[pulses]).astype("<u2"),
        return_number=(numbers + 1).astype("u1"),
        number_of_returns=counts[pulses].astype("u1"),
        classification=np.where(heights < 2000, 2, 5).astype("u1"),
        gps_time=(3e5 + pulses / 1e5).round(6),
    )


@settings(max_examples=200)
@given(st.data(), st.integers(1, 90), st.sampled_from(["<i4", "<f4", "<f8"]), st.booleans())
def test_any_bits_come_back(data, count, axis_type, fast):
    def column(kind):
        if data.draw(st.booleans()):
            return data.draw(hnp.arrays(kind, count))
        return np.frombuffer(data.draw(st.binary(min_size=count * 8, max_size=count * 8)), kind)[:count]

    others = {name: column(data.draw(st.sampled_from(TYPES))) for name in data.draw(st.sets(st.sampled_from(NAMES)))}
    records = records_of(np.zeros((count, 3)), axis_type, **dict(sorted(others.items())))
    for axis in "xyz":
        records[axis] = column(axis_type)
    assert set(bits_by_field(records, fast)) == set(records.dtype.names)


def troublesome_column(generator, kind, count):
    """Smooth, periodic, sparse or noise, at any scale, with strays of any bits."""
    scale = 2.0 ** generator.integers(-12, 8 * np.dtype(kind).itemsize)
    values = [
        np.cumsum(generator.normal(size=count)) * scale,
        np.arange(count) % generator.integers(2, 40) * scale,
        generator.integers(0, generator.integers(2, 300), count) ** 2 * scale,
        np.cumsum(generator.integers(0, 3, count)) * scale + 1e9,
        (generator.normal(size=count) * scale).round(generator.integers(0, 5)),
    ][generator.integers(5)]
    with np.errstate(all="ignore"):
        values = values.astype(kind) if np.dtype(kind).kind == "f" else values.astype("i8").astype(kind)
    strays = generator.random(count) < generator.choice([0, 0, 0.002, 0.3, 1])
    values[strays] = np.frombuffer(generator.bytes(8 * count), kind)[:count][strays]
    return values


@pytest.mark.parametrize("seed", range(60))
def test_long_columns_of_any_kind_come_back(seed):
    generator = np.random.default_rng(seed)
    count, axis_type = int(2 ** generator.uniform(8, 14)), generator.choice(["<i4", "<f4", "<f8"])
    others = {name: troublesome_column(generator, generator.choice(TYPES), count) for name in NAMES}
    records = records_of(np.zeros((count, 3)), axis_type, **others)
    for axis in "xyz":
        records[axis] = troublesome_column(generator, axis_type, count)
    assert sum(bits_by_field(records, fast=seed % 2 == 0).values()) < 8 * records.itemsize * 1.25


@both_models
@pytest.mark.parametrize(
    ("values", "most"),
    [
        (np.full(COUNT, np.nan), 0),
        (np.repeat(random().integers(0, 30, 10), COUNT // 10).astype("u1"), 0.05),
        (random().integers(0, 16, COUNT).astype("<u2") ** 3, 4.5),
        (np.cumsum(random().integers(-2, 3, COUNT)) / 1000, 2.6),
        ((np.cumsum(random().integers(-2, 3, COUNT)) / 100).astype("<f4"), 2.6),
        (random().integers(0, 256, COUNT) / 255, 10),
        (random().integers(0, 2**64, COUNT, np.uint64), 65.5),
    ],
    ids=["constant", "runs", "few values", "decimals", "float32 decimals", "fractions", "noise"],
)
def test_a_field_costs_about_its_entropy(values, most, fast):
    assert bits_by_field(records_of(line(), "<i4", value=values), fast)["value"] <= most


@both_models
@pytest.mark.parametrize(
    ("offsets", "most"),
    [(np.zeros(COUNT), 0.8), (random().normal(0, 3e-9, COUNT), 8.1), (random().normal(0, 2e-7, COUNT), 14.2)],
    ids=["rounded", "7.7 bits of jitter", "13.7 bits of jitter"],
)
def test_a_clock_costs_its_jitter_and_its_missed_pulses(offsets, most, fast):
    pulses = np.cumsum(np.where(random().random(COUNT) < 0.02, 3, 1))
    records = records_of(line(), "<i4", gps_time=3e5 + pulses * 2.5137e-6 + offsets)
    assert bits_by_field(records, fast)["gps_time"] < most + 0.3


@both_models
def test_the_times_of_a_thinned_scan_cost_no_sign(fast):
    times = np.cumsum(random().geometric(1 / 1000, COUNT)).astype("<u4")  # 11.4 bits
    assert bits_by_field(records_of(line(), "<i4", time=times), fast)["time"] < 11.7


@both_models
def test_a_field_that_follows_another_costs_only_its_difference(fast):
    first, difference = random().integers(0, (4000, 2), (COUNT, 2)).astype("<u2").T
    bits = bits_by_field(records_of(line(), "<i4", first=first, second=first + difference), fast)
    assert bits["first"] > 11.5 and bits["second"] < 3


@pytest.mark.parametrize(("fast", "most"), [(True, 14.5), (False, 13)])
def test_a_pulses_returns_share_its_time_and_its_ray(fast, most):
    bits = bits_by_field(forest(), fast)
    assert bits["x"] + bits["y"] + bits["z"] < most  # the heights' noise has 9.7
    assert bits["return_number"] < 0.9 and bits["gps_time"] < 0.15


@both_models
@pytest.mark.parametrize("names", [["intensity"], ["z", "gps_time"], ["number_of_returns"], []])
def test_fields_decode_alone(names, fast):
    records = forest(2000)
    content, fields = coded(records, fast)
    decoded = decode_records(content, len(records), fields, names=names)
    assert list(decoded.dtype.names) == names
    assert all((decoded[name] == records[name]).all() for name in names)


def test_a_field_that_is_not_asked_for_is_not_read():
    records = forest(2000)
    content, fields = coded(records, True)
    intensities = blocks_of(content)[1 + records.dtype.names.index("intensity")]
    damaged = content.replace(intensities, bytes(len(intensities)))
    assert (decode_records(damaged, len(records), fields, names=["x"])["x"] == records["x"]).all()
    with pytest.raises(StreamError, match="malformed"):
        decode_records(damaged, len(records), fields)


def test_records_other_than_those_that_were_encoded_are_refused(monkeypatch):
    records, numbers = forest(200), writer.ComponentPlan.numbers
    monkeypatch.setattr(writer.ComponentPlan, "numbers", lambda plan: numbers(writer.ComponentPlan(plan.size, base=1)))
    content, fields = coded(records, True)
    with pytest.raises(StreamError, match="other records"):
        decode_records(content, len(records), fields)


@pytest.mark.parametrize("size", [1, 63, 64, 65, 200])
def test_the_checksum_sees_every_bit_and_the_length(size):
    flipped = np.packbits(np.eye(8 * size, dtype=bool), axis=1)
    assert checksum(bytes(size)) not in {*map(checksum, flipped), checksum(bytes(size + 1))}


@both_models
def test_every_instruction_set_writes_the_same_bytes(each_instruction_set, fast, first_bytes={}):  # noqa: B006
    records = forest(9000)
    content, fields = coded(records, fast)
    assert first_bytes.setdefault(fast, content) == content
    assert decode_records(content, len(records), fields).tobytes() == records.tobytes()


@both_models
def test_flushing_denormals_changes_no_byte(fast):
    torch = pytest.importorskip("torch")
    records = forest()
    for name in ("x", "intensity", "z"):  # running sums fade while nothing changes
        records[name][np.arange(len(records)) % 1250 > 200] = 7
    content, fields = coded(records, fast)
    torch.set_flush_denormal(True)
    try:
        assert coded(records, fast)[0] == content
        assert decode_records(content, len(records), fields).tobytes() == records.tobytes()
    finally:
        torch.set_flush_denormal(False)


@both_models
def test_a_chunks_arrays_are_freed_without_the_garbage_collector(fast):
    records = forest(500)
    gc.collect()
    gc.disable()
    try:
        coded(records, fast)
        assert not any(type(each) is writer.ChunkWriter for each in gc.get_objects())
    finally:
        gc.enable()


def methods_in(content):
    """By the format's own account of a chunk's parameters."""
    numbers = re.findall(rb"[\x80-\xff]*[\x00-\x7f]", blocks_of(bytes(content))[0])
    counts = (sum((byte & 127) << 7 * place for place, byte in enumerate(number)) >> 1 for number in numbers)

    def skip(count):
        list(itertools.islice(counts, count))

    skip(5)
    for _ in range(next(counts)):
        skip(1)
        skip(next(counts))
    for _ in range(next(counts)):
        yield (method := Method(next(counts)))
        skip(next(counts))
        skip(next(counts))
        skip(bool(CODERS[method]) + 2 * CODERS[method])


def test_the_golden_streams_use_every_method(monkeypatch):
    seen, decode = set(), kernels.decode_chunk
    monkeypatch.setattr(kernels, "decode_chunk", lambda *given: seen.update(methods_in(given[1])) or decode(*given))
    for path in GOLDEN:
        if path.parent.name == "format-3":
            digest_of(path)
    assert seen == set(Method)
