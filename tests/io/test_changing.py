"""A file that changes while it is read is refused, and nothing is written."""

import os

import numpy as np
import pytest
from support import scan

import pcgc
from pcgc.codec.options import EncodeOptions
from pcgc.codec.plan import selection
from pcgc.codec.plan.trials import TrialEncoder
from pcgc.convert.single import encode_file
from pcgc.errors import InputError
from pcgc.io import opened, reading, watching

SUFFIXES = [".ply", ".pcd", ".npy", ".bin", ".las", ".laz", ".csv", ".xyz.gz"]
CHANGED = "cannot read .*: it changed while it was being read"


def grow(path):
    with path.open("ab") as file:
        file.write(bytes(16))


def overwrite(path):
    with path.open("r+b") as file:
        file.seek(-40, os.SEEK_END)
        file.write(b"1111")


def cut(path):
    os.truncate(path, path.stat().st_size // 2)


def saved(path):
    pcgc.write(path, scan(6, 200))
    os.utime(path, (1e9, 1e9))  # or a change within the same tick of the clock would have the same time
    return path


def changing_before(monkeypatch, owner, name, change):
    original = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *arguments: (change(), original(*arguments))[1])


@pytest.mark.parametrize("change", [grow, overwrite, cut])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_change_during_reading_is_named_as_the_cause(tmp_path, monkeypatch, suffix, change):
    path = saved(tmp_path / f"a{suffix}")
    changing_before(monkeypatch, reading, "_source", lambda: change(path))
    with pytest.raises(InputError, match=CHANGED):
        pcgc.read(path)


@pytest.mark.parametrize("suffix", SUFFIXES[:6])
def test_no_chunk_is_given_after_a_change(tmp_path, suffix):
    path, given = saved(tmp_path / f"a{suffix}"), []
    with pytest.raises(InputError, match=CHANGED), opened(path) as source:
        for chunk in source.chunks(100):
            given.append(chunk)
            overwrite(path)
    assert len(given) == 1


@pytest.mark.parametrize("held", [100, 10_000])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_encoding_a_growing_file_leaves_no_stream(tmp_path, monkeypatch, suffix, held):
    path = saved(tmp_path / f"a{suffix}")
    monkeypatch.setattr(selection, "LOADED_RECORDS", held)
    changing_before(monkeypatch, TrialEncoder, "encode", lambda: grow(path))
    with pytest.raises(InputError, match=CHANGED):
        encode_file(path, tmp_path / "a.pcgc", EncodeOptions(fast=True, threads=1))
    assert list(tmp_path.iterdir()) == [path]


def test_passes_that_differ_are_refused_though_the_times_do_not_show_it(tmp_path, monkeypatch):
    monkeypatch.setattr(watching.Watch, "check", lambda self: None)
    path = saved(tmp_path / "a.npy")
    with pytest.raises(InputError, match=CHANGED), opened(path) as source:
        assert len(list(source.chunks(700))) == len(list(source.chunks(600)))
        overwrite(path)
        os.utime(path, (1e9, 1e9))
        pcgc.write(tmp_path / "b.ply", source)
    assert list(tmp_path.iterdir()) == [path]


def test_a_file_may_be_replaced_by_what_was_read_from_it(tmp_path):
    path = saved(tmp_path / "a.ply")
    with opened(path) as source:
        pcgc.write(path, source, ascii=True, force=True)
    assert np.array_equal(pcgc.read(path).records, scan(6, 200))
