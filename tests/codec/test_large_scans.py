"""Clouds that are too large to be held, under limits that are lowered to suit."""

from io import BytesIO

import numpy as np
import pytest
from support import default_bound, hausdorff, opened, records_of, scan, sweep, voxelised

import pcgc
from pcgc import limits
from pcgc.codec.chunks import decoder as chunks
from pcgc.codec.decoder import decode_stream
from pcgc.codec.encoder import encode_cloud
from pcgc.codec.options import DecodeOptions, EncodeOptions
from pcgc.codec.plan import selection
from pcgc.errors import InputError
from pcgc.io.arrays import cloud_from_array

HELD = 1000


@pytest.fixture(autouse=True)
def low_limits(monkeypatch, short_chunks):
    monkeypatch.setattr(selection, "LOADED_RECORDS", HELD)
    monkeypatch.setattr("pcgc.cloud.CHUNK_BYTES", 64 * 500)
    monkeypatch.setattr("pcgc.geometry.statistics.SAMPLE_POINTS", 2000)
    monkeypatch.setattr("pcgc.codec.plan.search.SAMPLE_RECORDS", 300)
    monkeypatch.setattr("pcgc.codec.encoder.TRIAL_BYTES_IN_MEMORY", 1000)


class OnDisk:
    """A source that counts the records that each pass has drawn."""

    def __init__(self, records):
        self.cloud, self.drawn = cloud_from_array(records), 0
        self.layout = self.cloud.layout

    def chunks(self, rows):
        self.drawn = 0
        for chunk in self.cloud.chunks(rows):
            self.drawn += len(chunk)
            yield chunk


def encoded(source, progress=lambda items, total: items, **options):
    output = BytesIO()
    return encode_cloud(source, EncodeOptions(**options), output, progress), output.getvalue()


@pytest.mark.parametrize(
    "options",
    [{}, {"lossless": True}, {"quality": 5}, {"max_error": 0.01}, {"bits": 9}, {"drop": "intensity"}, {"bpp": 11}],
    ids=str,
)
@pytest.mark.parametrize("rounded", [True, False], ids=["millimetres", "floats"])
def test_a_large_scan_is_never_held_and_keeps_every_promise(monkeypatch, rounded, options):
    records = scan() if rounded else records_of(sweep(), intensity=scan()["intensity"], row=scan()["row"])
    source = OnDisk(records)
    if "bpp" in options:
        options = {"bpp": np.mean([encoded(source, quality=quality)[0].bpp for quality in (1, 9)])}
    with monkeypatch.context() as patch:
        patch.setattr(pcgc.Cloud, "collect", None)
        outcome, stream = encoded(source, verify=True, **options)
    decoded = pcgc.decode_cloud(stream)
    assert np.array_equal(decoded.records["row"], records["row"])
    assert np.linalg.norm(decoded.points - source.cloud.points, axis=1).max() <= outcome.max_error
    assert outcome.max_error <= options.get("max_error", np.inf)
    assert "quality" not in options or outcome.max_error <= default_bound(source.cloud.points, 0.5)
    assert options or outcome.whole


def test_any_order_sorts_a_large_scan_a_part_at_a_time(monkeypatch):
    records = np.random.default_rng(0).permutation(records_of(sweep().round(3), time=np.arange(4800.0)))
    with monkeypatch.context() as patch:
        patch.setattr(pcgc.Cloud, "collect", None)
        outcome, stream = encoded(OnDisk(records), any_order=True)
    decoded = pcgc.decode_cloud(stream).records
    assert not outcome.ordered and np.array_equal(np.sort(decoded[:HELD]), np.sort(records[:HELD]))
    assert np.array_equal(np.sort(decoded), np.sort(records))


@pytest.mark.parametrize("threads", [1, 2])
def test_encoding_reports_each_chunk_and_reads_only_a_few_ahead(short_chunks, threads):
    source, ahead = OnDisk(scan()), []

    def progress(frames, total):
        for done, frame in enumerate(frames):
            ahead.append(source.drawn / short_chunks - done)
            yield frame
        assert total == len(ahead)

    encoded(source, progress, threads=threads)
    assert len(ahead) == len(scan()) / short_chunks and max(ahead) <= threads + 4


@pytest.mark.parametrize("threads", [1, 2])
def test_decoding_reports_each_chunk_and_decodes_only_a_few_ahead(monkeypatch, short_chunks, threads):
    stream, decoded, reported, decode_records = opened(pcgc.encode(scan())), [], [], chunks.decode_records
    monkeypatch.setattr(chunks, "decode_records", lambda *a, **k: decoded.append(0) or decode_records(*a, **k))
    source = decode_stream(
        stream, DecodeOptions(threads=threads), lambda items, total: (reported.append(total) or item for item in items)
    )
    for done, _ in enumerate(source.chunks(short_chunks), 1):
        assert len(reported) == done and len(decoded) <= done + threads + 2
    assert reported == [12] * 12


def test_a_large_surface_is_held_and_coded_as_a_small_one_is():
    records = records_of(voxelised(12))
    outcome, stream = encoded(OnDisk(records))
    assert stream == pcgc.encode(records)
    assert 0 < hausdorff(voxelised(12), pcgc.decode(stream)) <= outcome.max_error


def test_a_duplicate_that_the_sample_misses_still_keeps_a_large_surface_exact():
    points = np.vstack([voxelised(12), voxelised(12)[:1]])
    assert np.array_equal(pcgc.decode(encoded(OnDisk(points))[1]), points)


def test_too_many_points_for_voxels_are_refused_with_a_way_on(monkeypatch):
    monkeypatch.setattr(limits, "MAX_VOXELISED_POINTS", 2000)
    with pytest.raises(InputError, match="--keep-order"):
        encoded(OnDisk(voxelised(12)))
    assert encoded(OnDisk(voxelised(12)), keep_order=True)[0].whole
