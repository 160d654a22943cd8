import io
from dataclasses import replace

import numpy as np
import pytest
from support import calls_to, opened, records_of, repacked, sweep

import pcgc
from pcgc.codec.cataloguing import entry_of
from pcgc.codec.chunks import decoder, encoder, preview
from pcgc.codec.sampling import even_rows
from pcgc.errors import InputError, OptionError, StreamError
from pcgc.io.arrays import cloud_from_array
from pcgc.stream import las_crs
from pcgc.stream.crs_names import name_of

COUNT = 40_000
ROWS = np.arange(COUNT)
SURVEY = records_of(
    sweep(40, 1000).round(3),
    classification=(ROWS // 10_000 * 2 + ROWS % 2).astype("u1"),
    intensity=(ROWS // 100).astype("<u2"),
    gps_time=ROWS / 8 - 5,
    noise=np.random.default_rng(0).random(COUNT).round(5).astype("<f4"),
    row=ROWS.astype("<u4"),
)


def in_four_chunks(**options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(encoder, "run_length", lambda *_: COUNT // 4)
        patch.setattr(preview, "LEAST_RECORDS", COUNT - 1)
        patch.setattr(preview, "_SHARE", 50)
        return pcgc.encode(SURVEY, fast=True, threads=1, **options)


@pytest.fixture(scope="module")
def stream():
    return in_four_chunks()


class CountingFile(io.BytesIO):
    taken = 0

    def read(self, count):
        content = super().read(min(count, 1000))  # as a raw file may
        self.taken += len(content)
        return content


def test_the_row_comes_from_the_header_alone(stream):
    with pcgc.open(file := CountingFile(stream)) as found:
        row = found.info
    points = pcgc.decode(stream)
    assert file.taken < 1000 and not file.closed
    assert row["bounds"] == [*points.min(axis=0), *points.max(axis=0)]
    assert row["classes"] == {str(value): 5000 for value in range(8)}
    assert (row["time"], row["max_error"], row["share"]) == ([-5, (COUNT - 1) / 8 - 5], 0, None)
    assert row.items() <= pcgc.info(stream).items()


@pytest.mark.parametrize(
    ("where", "mask", "frames"),
    [
        ("classification=2,6", np.isin(SURVEY["classification"], (2, 6)), 2),
        ("intensity=99.5..199", (ROWS >= 10_000) & (ROWS < 20_000), 1),
        (["Intensity=..150", "classification=1..2"], np.isin(SURVEY["classification"], (1, 2)) & (ROWS < 15_100), 2),
        ({"gps_time": -4}, ROWS == 8, 1),
        ({"noise": str(SURVEY["noise"][3])}, SURVEY["noise"] == SURVEY["noise"][3], 4),
        ("z=-1..", SURVEY["z"] >= -1, 4),
        ({"classification": [-1, 300]}, ROWS < 0, 0),
    ],
)
def test_where_gives_the_records_from_only_the_frames_that_may_hold_them(stream, where, mask, frames, monkeypatch):
    calls = calls_to(monkeypatch, decoder, "decode_records")
    assert np.array_equal(pcgc.decode_cloud(stream, where=where).records, SURVEY[mask])
    assert len(calls) == frames


@pytest.mark.parametrize("where", ["row", "row=", "row=5..1", "row=nan", "row=1...5", "rho=1", {"row": (1, 5)}, 3])
def test_a_bad_condition_is_refused(stream, where):
    with pytest.raises(OptionError, match="where"):
        pcgc.decode(stream, where=where)


@pytest.mark.parametrize("options", [{}, {"max_error": 0.01}])
def test_choices_combine_and_are_part_of_the_whole(options):
    stream = in_four_chunks(**options)
    whole, chosen = pcgc.decode_cloud(stream).records, {"region": (0, 0, 5, 9), "where": "classification=1,3"}
    mask = (whole["x"] >= 0) & (whole["x"] <= 5) & (whole["y"] >= 0) & (whole["y"] <= 9)
    wanted = whole[mask & np.isin(whole["classification"], (1, 3))]
    assert pcgc.decode_cloud(stream, fields="row", **chosen).records.tolist() == wanted[[*"xyz", "row"]].tolist() != []
    with pcgc.open(stream) as found:
        shares = [list(found.chunks(fields=["row", "x"], shard=(k, 2), **chosen)) for k in range(2)]
        assert np.concatenate(shares[0] + shares[1]).tolist() == wanted[["row", "x"]].tolist()
        (sample,) = found.chunks(preview=True)
        late = found.chunks()
    assert np.array_equal(sample, whole[sample["row"]])
    with pytest.raises(InputError, match="closed"):
        next(late)


def test_the_preview_is_even_small_and_read_alone(stream):
    rows = pcgc.decode_cloud(file := CountingFile(stream), preview=True).records["row"]
    assert pcgc.info(stream)["bytes"]["preview"] < len(stream) / 50 and file.taken < len(stream) / 25
    assert len(rows) > 20 and np.ptp(np.bincount(rows // 10_000, minlength=4)) <= 3
    with pytest.raises(StreamError, match="its preview fails"):
        pcgc.decode(stream[:-9] + bytes([stream[-9] ^ 1]) + stream[-8:], preview=True)


def test_a_stream_without_the_extras_is_sampled_and_searched_in_full(stream, monkeypatch):
    bare = repacked(stream, preview=None, catalogue=None)
    monkeypatch.setattr("pcgc.codec.decoder.MOST_PREVIEW_POINTS", 625)
    rows = pcgc.decode_cloud(bare, preview=True).records["row"]
    assert np.array_equal(rows, even_rows(COUNT, 625)) and np.array_equal(rows // 64, range(625))
    assert len(set(rows % 64)) == 64
    assert len(pcgc.decode(bare, where="classification=2")) == 5000
    assert pcgc.info(bare)["classes"] is None


def test_a_preview_that_claims_too_much_is_refused(stream):
    with pytest.raises(StreamError, match="no sample"):
        opened(repacked(stream, preview=replace(opened(stream).header.preview, records=COUNT + 1)))


@pytest.mark.parametrize("kind", ["|i1", "|u1", "<i2", "<u2", ">u4", "<i4", "<i8", "<u8", "<f4", "<f8", ">f8"])
def test_the_range_of_any_type_is_exact(kind):
    times = np.frombuffer(np.random.default_rng(0).bytes(24_000), kind)[:3000]
    cloud = cloud_from_array(records_of(np.zeros((3000, 3)), time=times, label=ROWS[:3000] % 2 * 1.0), None)
    entry, numbers = entry_of(cloud.records, cloud.layout, among_others=True), times[times == times]
    assert entry.ranges == {"time": (numbers.min().item(), numbers.max().item())}
    assert entry.counts == {"label": {0: 1500, 1: 1500}}


@pytest.mark.parametrize(
    ("wkt", "name"),
    [
        ('PROJCS["A",GEOGCS["B",AUTHORITY["EPSG","4326"]],AUTHORITY["EPSG","32632"]]', "A (EPSG:32632)"),
        ('PROJCS["A (m)",GEOGCS["B",AUTHORITY["EPSG","4326"]],UNIT["m",1,AUTHORITY["EPSG","9001"]]]', "A (m)"),
        ('COMPOUNDCRS["C",PROJCRS["A",ID["EPSG",2154]],VERTCRS["V",ID["EPSG",5720]]]', "C (EPSG:2154)"),
    ],
)
def test_a_reference_system_is_named_by_its_own_code(wkt, name):
    assert str(name_of(las_crs.pack([las_crs.Record("LASF_Projection", las_crs.WKT, wkt.encode())], True))) == name
