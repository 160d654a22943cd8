"""A record array comes back with its item size and its padding bytes."""

import numpy as np
import pytest

import pcgc

XYZ = {"names": ["x", "y", "z", "ring"], "formats": ["<f4", "<f4", "<f4", "<u2"]}
DTYPES = {
    "offsets": np.dtype(XYZ | {"offsets": [1, 8, 12, 20], "itemsize": 32}),
    "aligned": np.dtype([("ring", "u1"), *((axis, "<f8") for axis in "xyz")], align=True),
    "trailing": np.dtype({"names": ["x", "y", "z"], "formats": ["<f4"] * 3, "itemsize": 16}),
}


def padded(dtype):
    random = np.random.default_rng(0)
    records = np.frombuffer(bytearray(random.bytes(60 * dtype.itemsize)), dtype)
    for axis in "xyz":
        records[axis] = random.normal(size=60)
    return records


def rows_of(records):
    return records.view(f"V{records.itemsize}").reshape(-1).tolist()


def loaded(path):
    return np.load(path, mmap_mode="r")  # numpy's copies leave padding out


@pytest.mark.parametrize("dtype", DTYPES.values(), ids=DTYPES)
def test_padding_survives_a_stream_and_npy(tmp_path, dtype):
    whole = padded(dtype)
    for records in (whole, whole[::-2], whole.reshape(6, 10).T):
        decoded = pcgc.decode_cloud(pcgc.encode(records, fast=True, threads=1))
        assert rows_of(decoded.records) == rows_of(records) and set(decoded.fields) <= {"ring"}
        for given in (records, decoded):
            assert pcgc.write(tmp_path / "a.npy", given, force=True) == ()
            found = loaded(tmp_path / "a.npy")
            assert (found.dtype.descr, found.shape, rows_of(found)) == (dtype.descr, records.shape, rows_of(records))


@pytest.mark.parametrize("order", "CF")
def test_a_padded_file_comes_back_whole_or_filtered(tmp_path, order):
    records = padded(DTYPES["offsets"]).reshape((6, 10), order=order)
    np.save(tmp_path / "a.npy", records)
    cloud = pcgc.decode_cloud(pcgc.encode(pcgc.read(tmp_path / "a.npy"), fast=True, threads=1))
    pcgc.write(tmp_path / "b.npy", cloud)
    assert (tmp_path / "b.npy").read_bytes() == (tmp_path / "a.npy").read_bytes()
    pcgc.write(tmp_path / "c.npy", cloud[[5, 3]])
    assert rows_of(loaded(tmp_path / "c.npy")) == [rows_of(loaded(tmp_path / "a.npy"))[row] for row in (5, 3)]


def test_fields_that_a_view_leaves_out_are_not_stored():
    records = padded(np.dtype(XYZ))
    decoded = pcgc.decode_cloud(pcgc.encode(records[["x", "y", "z"]][1:], fast=True, threads=1))
    assert not decoded.records.view(records.dtype)["ring"].any() and records["ring"].all()


def test_an_edited_file_keeps_the_types_that_only_numpy_has(tmp_path):
    records = np.array([((1, 2, 3), "é", 5), ((4, 5, 6), "ü", 6)], [("xyz", "f4", 3), ("name", "U2"), ("t", "M8[s]")])
    np.save(tmp_path / "a.npy", records)
    pcgc.write(tmp_path / "b.npy", pcgc.read(tmp_path / "a.npy")[1:])
    assert np.array_equal(np.load(tmp_path / "b.npy"), records[1:])
