"""The options that choose what of a scan is kept."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial import KDTree
from support import far_blobs, hausdorff, records_of, same_set, scan, sweep

import pcgc
from pcgc.codec.scan import encoder as scan_encoder
from pcgc.errors import OptionError, StreamError

SCAN = scan(8, 200)
POINTS = np.column_stack([SCAN[axis] for axis in "xyz"]).astype("f8")
DENSE = records_of(far_blobs(9), row=np.arange(len(far_blobs(9))))


def round_trip(records, **options):
    encoded = pcgc.encode_with_summary(records, verify=True, **options)
    return encoded, pcgc.decode_cloud(encoded.stream)


@settings(max_examples=40)
@given(arrays(st.sampled_from(["<f2", "<f4", ">f4", "<f8"]), st.tuples(st.integers(10, 30), st.integers(3, 5))))
def test_lossless_keeps_any_floats_bit_for_bit(values):
    columns = ["x", "y", "z", "a", "b"][: values.shape[1]]
    assert round_trip(values, lossless=True, columns=columns)[1].records.tobytes() == values.tobytes()


@pytest.mark.parametrize("fast", [False, True])
@pytest.mark.parametrize("options", [{}, {"max_error": 0.05}], ids=str)
def test_fields_of_every_type_come_back(options, fast):
    random = np.random.default_rng(0)
    kinds = ("i1", "u1", ">i2", "<u4", "<i8", "<u8", "<f2", ">f4", "<f8", "S5", "(7,)<f4")
    fields = {f"é {kind}": np.frombuffer(random.bytes(200 * np.dtype(kind).itemsize), kind) for kind in kinds}
    records = records_of(POINTS[:200], flag=random.random(200) < 0.5, **fields)
    decoded = round_trip(records, fast=fast, **options)[1].records
    assert decoded.dtype == records.dtype
    assert [name for name in records.dtype.names[3:] if decoded[name].tobytes() != records[name].tobytes()] == []


@pytest.mark.parametrize(
    "options", [{"quality": 1}, {"max_error": 0.5}, {"voxel_size": 0.5}, {"bits": 5}, {"scale": 0.5}], ids=str
)
def test_a_sparse_cloud_keeps_each_record_in_its_place_however_far_it_is_rounded(options):
    encoded, decoded = round_trip(SCAN, **options)
    assert 0 < np.linalg.norm(decoded.points - POINTS, axis=1).max() <= encoded.max_error
    assert np.array_equal(decoded.records[["intensity", "row"]], SCAN[["intensity", "row"]])
    assert (encoded.not_held, encoded.exact_fields) == ((), ("intensity", "row"))


def test_a_dense_cloud_becomes_voxels_with_the_fields_of_the_nearest_point():
    encoded, decoded = round_trip(DENSE, quality=3)
    assert not encoded.ordered and encoded.exact_fields == ()
    distances = np.linalg.norm(decoded.points - far_blobs(9)[decoded.records["row"]], axis=1)
    assert distances.max() > 0 and np.allclose(distances, KDTree(far_blobs(9)).query(decoded.points)[0])


@pytest.mark.parametrize("options", [{}, {"quality": 3}, {"voxel_size": 2}], ids=str)
def test_keep_order_keeps_every_row_of_a_dense_cloud(options):
    encoded, decoded = round_trip(far_blobs(9), keep_order=True, **options)
    assert np.linalg.norm(decoded.points - far_blobs(9), axis=1).max() <= encoded.max_error


@pytest.mark.parametrize("options", [{}, {"lossless": True}, {"quality": 5}, {"any_order": True}], ids=str)
def test_an_organised_cloud_keeps_its_shape_and_its_rows_that_are_no_points(options):
    image = sweep(12, 100).reshape(100, 12, 3).astype("f4")
    image[np.random.default_rng(0).random((100, 12)) < 0.2] = np.nan
    encoded, decoded = round_trip(image, **options)
    assert (decoded.layout.width, encoded.skipped) == (12, np.isnan(image[..., 0]).sum())
    found = decoded.records.view("f4").reshape(image.shape)
    np.testing.assert_allclose(found, image, rtol=0, atol=encoded.max_error, equal_nan=True)


@pytest.mark.parametrize(
    ("drop", "left", "lost"),
    [
        ("row", "red green blue Time", ("row",)),
        ("time, ROW", "red green blue", ("Time", "row")),
        (["colors"], "Time row", ("colours",)),
        ("red", "green blue Time row", ("red",)),
    ],
)
def test_drop_leaves_out_those_fields_and_no_more(drop, left, lost):
    records = records_of(POINTS, **dict.fromkeys(["red", "green", "blue", "Time", "row"], SCAN["row"]))
    encoded, decoded = round_trip(records, drop=drop)
    assert (encoded.not_held, encoded.whole) == (lost, False)
    assert np.array_equal(decoded.records, records[["x", "y", "z", *left.split()]])


@pytest.mark.parametrize("name", ["x", "intensty"])
def test_drop_refuses_a_field_that_is_not_there_and_names_those_that_are(name):
    with pytest.raises(OptionError, match="it has: intensity, row"):
        pcgc.encode(SCAN, drop=name)


@pytest.mark.parametrize(
    "records",
    [
        records_of(POINTS, gps_time=np.arange(len(POINTS)) / 8),
        records_of(POINTS, "<f8")[np.r_[:800, :800]],
        records_of(np.vstack([far_blobs(9)] * 2), label=np.tile(DENSE["x"] > 0, 2)),
    ],
    ids=["timed", "duplicates", "dense duplicates"],
)
def test_any_order_keeps_every_record_of_a_shuffled_scan_in_fewer_bytes(records):
    shuffled = np.random.default_rng(0).permutation(records)
    encoded, decoded = round_trip(shuffled, any_order=True)
    assert np.array_equal(np.sort(decoded.records), np.sort(records))
    assert encoded.not_held == ("order",) and encoded.size < 0.9 * len(pcgc.encode(shuffled))


def test_any_order_is_never_larger():
    assert len(pcgc.encode(SCAN, any_order=True)) <= len(pcgc.encode(SCAN))


def test_geometry_only_keeps_the_distinct_positions_by_the_smaller_coder():
    in_order = records_of(np.arange(1500)[:, None] * (0.701, 0.013, 0.259) + 0.0001, "<f8", row=np.arange(1500))
    shuffled = np.random.default_rng(0).permutation(np.tile(DENSE, 2))
    for records, coder in ((np.tile(SCAN, 2), None), (in_order, "chunks"), (shuffled, "tiles")):
        encoded, decoded = round_trip(records, geometry_only=True, lossless=True)
        assert decoded.records.dtype.names == ("x", "y", "z") and "row" in encoded.not_held
        assert same_set(decoded.points, np.column_stack([records[axis] for axis in "xyz"]))
        assert not coder or pcgc.info(encoded.stream)[coder] == 1


def test_geometry_only_at_quality_five_merges_a_sweep_into_voxels():
    encoded, decoded = round_trip(np.tile(SCAN, 2), geometry_only=True, quality=5)
    assert len(decoded.points) <= len(SCAN) and 0 < hausdorff(POINTS, decoded.points) <= encoded.max_error


@pytest.mark.parametrize("options", [{}, {"fast": True}, {"quality": 5}, {"any_order": True}], ids=str)
def test_a_scans_bytes_are_the_same_at_every_thread_count(short_chunks, options):
    first, *others = (pcgc.encode(SCAN, threads=threads, **options) for threads in (1, 2, 5))
    assert others == [first, first]
    assert np.array_equal(pcgc.decode_cloud(first, threads=1).records, pcgc.decode_cloud(first, threads=3).records)


def test_fast_gives_the_same_records_from_other_bytes():
    encoded, decoded = round_trip(SCAN, fast=True)
    assert decoded.records.tobytes() == SCAN.tobytes() and encoded.stream != pcgc.encode(SCAN)


@pytest.mark.parametrize(
    ("records", "options"),
    [(SCAN, {}), (SCAN, {"quality": 5}), (DENSE, {"quality": 5})],
    ids=["exact", "rounded", "voxels"],
)
def test_verify_catches_one_wrong_value_of_a_field(monkeypatch, records, options):
    mapped = scan_encoder.map_components

    def faulty(records, *others, **options):
        records = records.copy()
        records["row"][-1] += 1
        return mapped(records, *others, **options)

    monkeypatch.setattr(scan_encoder, "map_components", faulty)
    with pytest.raises(StreamError, match=r"verification failed.*other records than it held"):
        pcgc.encode(records, verify=True, **options)
