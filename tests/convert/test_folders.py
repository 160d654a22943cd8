import os
import shutil
from pathlib import Path

import laspy
import numpy as np
import pytest
from support import same_set, scan, write_las

import pcgc
from pcgc.codec.options import DecodeOptions, EncodeOptions
from pcgc.convert import folders, storing
from pcgc.convert.archiving import encode_folder
from pcgc.convert.manifest import MANIFEST
from pcgc.convert.restoring import decode_folder
from pcgc.errors import InputError, OutputError, StreamError
from pcgc.nets.shipped import DENSE, SPARSE, shipped_path

LOSSLESS = EncodeOptions(lossless=True)
NAMES = ["a.ply", "day 1/b.xyz", "day 1/deep/c.v2.npy"]


def cloud(seed):
    return np.random.default_rng(seed).integers(0, 500, (30, 3))


def tree(folder):
    """But for the manifests, and the photo that is carried."""
    files = (path for path in folder.rglob("*") if path.is_file() and path.name not in (MANIFEST, "photo.jpg"))
    return sorted(path.relative_to(folder).as_posix() for path in files)


@pytest.fixture
def source(tmp_path):
    for seed, name in enumerate(NAMES):
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        pcgc.write(tmp_path / "in" / name, cloud(seed))
    (tmp_path / "in" / "photo.jpg").write_bytes(b"not a cloud")
    return tmp_path / "in"


def test_a_tree_is_kept_both_ways(source, tmp_path):
    result = encode_folder(source, tmp_path / "streams", LOSSLESS)
    assert (len(result.done), result.failed, len(result.carried)) == (3, [], 1)
    assert tree(tmp_path / "streams") == [f"{name}.pcgc" for name in NAMES]
    decode_folder(tmp_path / "streams", tmp_path / "back", DecodeOptions(), suffix=".pcd")
    for seed, name in enumerate(NAMES):
        assert same_set(pcgc.read((tmp_path / "back" / name).with_suffix(".pcd")).points, cloud(seed))


def test_each_file_gets_its_own_name_format_and_bytes_back(source, tmp_path):
    write_las(source / "a.LAS", cloud(3))
    scan(3, 50)[["x", "y", "z", "intensity"]].astype("f4,f4,f4,f4").tofile(source / "000001.bin")
    (source / "mesh.obj").write_text("v 1 2 3\n")
    assert not encode_folder(source, tmp_path / "streams", EncodeOptions()).failed
    assert not decode_folder(tmp_path / "streams", tmp_path / "back", DecodeOptions()).failed
    names = [*NAMES, "a.LAS", "000001.bin", "mesh.obj"]
    assert tree(tmp_path / "back") == sorted(names)
    assert [name for name in names if (tmp_path / "back" / name).read_bytes() != (source / name).read_bytes()] == []


def test_a_folder_of_old_bin_streams_decodes(tmp_path):
    (tmp_path / "old").mkdir()
    shutil.copy(Path(__file__).parents[1] / "golden/format-1/one-small-cube.bin", tmp_path / "old/a.bin")
    decode_folder(tmp_path / "old", tmp_path / "back", DecodeOptions())
    assert np.array_equal(pcgc.read(tmp_path / "back/a.ply").points, pcgc.decode(tmp_path / "old/a.bin"))


def test_a_rerun_to_laz_counts_as_done_on_any_day(source, tmp_path, monkeypatch):
    monkeypatch.setattr("pcgc.convert.ledger.user_cache_path", lambda name: source / "photo.jpg" / name)
    encode_folder(source, tmp_path / "streams", LOSSLESS)
    runs = [decode_folder(tmp_path / "streams", tmp_path / "back", DecodeOptions(), suffix=".laz") for _ in range(2)]
    assert (len(runs[0].done), len(runs[1].already_done)) == (3, 4)
    assert laspy.read(tmp_path / "back/a.laz").header.creation_date is None


@pytest.mark.parametrize("own", [True, False], ids=["own model", "shipped models"])
def test_a_worker_with_other_weights_writes_nothing(source, tmp_path, monkeypatch, own):
    model = shutil.copy(shipped_path(DENSE), tmp_path / "own.safetensors")

    def on_other_workers(backlog, scheduler):
        if own:
            model.unlink()
            shutil.copy2(shipped_path(SPARSE), model)
            os.utime(model, (0, 0))
        else:
            monkeypatch.setattr(folders, "shipped_hashes", lambda: {b"1234": DENSE})
        return ((task, task()) for task in backlog)

    monkeypatch.setattr(folders, "run_tasks", on_other_workers)
    result = encode_folder(source, tmp_path / "out", EncodeOptions(model=model if own else None), scheduler="a mock")
    assert ["another release or model" in failure["error"] for failure in result.failed] == [True] * 4
    assert tree(tmp_path / "out") == []


def test_a_broken_file_is_named_and_the_rest_finish(source, tmp_path):
    (source / "cut.ply").write_bytes((source / "a.ply").read_bytes()[:-9])
    result = encode_folder(source, tmp_path / "out", LOSSLESS)
    assert tree(tmp_path / "out") == sorted(["cut.ply", *(f"{name}.pcgc" for name in NAMES)])
    assert ["cut.ply" in failure["error"] for failure in result.failed] == [True]


@pytest.mark.parametrize("force", [False, True])
def test_two_inputs_never_share_an_output(source, tmp_path, force):
    pcgc.write(source / "A.ply", cloud(9))
    result = encode_folder(source, tmp_path / "out", LOSSLESS, force=force)
    assert (result.failed, tree(tmp_path / "out")[:2]) == ([], ["A.ply.pcgc", "a.ply~1.pcgc"])
    pcgc.write(source / "a.pcd", cloud(9))
    encode_folder(source, tmp_path / "out", LOSSLESS)
    result = decode_folder(tmp_path / "out", tmp_path / "back", DecodeOptions(), suffix=".xyz", force=force)
    assert ["would both become" in failure["error"] for failure in result.failed] == [True, True]


def test_a_rerun_after_an_interruption_does_only_the_rest(source, tmp_path, monkeypatch):
    encoded, original = [], storing.encode_file

    def encode_file(path, *arguments, **keywords):
        encoded.append(path.name)
        if encoded == ["a.ply", "b.xyz"]:
            raise KeyboardInterrupt
        return original(path, *arguments, **keywords)

    monkeypatch.setattr(storing, "encode_file", encode_file)
    with pytest.raises(KeyboardInterrupt):
        encode_folder(source, tmp_path / "out", EncodeOptions(lossless=True, threads=1))
    with pytest.raises(StreamError, match=r"b\.xyz was never stored"):
        pcgc.verify(tmp_path / "out")
    result = encode_folder(source, tmp_path / "out", LOSSLESS)
    assert (result.already_done[0], len(result.done), result.failed) == (str(source / "a.ply"), 2, [])
    assert encoded.count("a.ply") == 1


def test_a_rerun_needs_no_cache(source, tmp_path, monkeypatch):
    monkeypatch.setattr("pcgc.convert.ledger.user_cache_path", lambda name: source / "photo.jpg" / name)
    encode_folder(source, tmp_path / "out", LOSSLESS)
    assert len(encode_folder(source, tmp_path / "out", LOSSLESS).already_done) == 4
    assert len(tree(tmp_path / "out")) == 3


def test_an_outdated_output_is_neither_taken_as_done_nor_replaced_unasked(source, tmp_path):
    encode_folder(source, tmp_path / "out", EncodeOptions(quality=1))
    assert len(encode_folder(source, tmp_path / "out", LOSSLESS).failed) == 3
    assert len(encode_folder(source, tmp_path / "out", LOSSLESS, force=True).done) == 3
    pcgc.write(source / "a.ply", cloud(9), force=True)
    (failure,) = encode_folder(source, tmp_path / "out", LOSSLESS).failed
    assert "--force" in failure["error"]
    assert same_set(pcgc.decode((tmp_path / "out/a.ply.pcgc").read_bytes()), cloud(0))


def test_an_output_folder_inside_the_input_and_looping_links_are_not_walked(source):
    (source / "day 1" / "loop").symlink_to(source)
    encode_folder(source, source / "out", LOSSLESS)
    result = encode_folder(source, source / "out", LOSSLESS)
    assert (len(result.already_done), result.done, result.failed) == (4, [], [])


def test_an_output_folder_that_holds_inputs_is_refused(source):
    with pytest.raises(OutputError, match=r"holds an input, b\.xyz"):
        encode_folder(source, source / "day 1", LOSSLESS, force=True)


def test_a_pipe_fails_and_does_not_hang(source, tmp_path):
    os.mkfifo(source / "pipe.bin")
    assert len(encode_folder(source, tmp_path / "out", LOSSLESS).failed) == 1
    assert len(decode_folder(source, tmp_path / "back", DecodeOptions()).failed) == 1


def test_no_input_is_replaced_even_by_force(tmp_path):
    (tmp_path / "in/in").mkdir(parents=True)
    stream = pcgc.encode(cloud(0))
    (tmp_path / "in/x.bin").write_bytes(stream)
    (tmp_path / "in/in/x.bin.pcgc").write_bytes(stream)
    assert "is an input" in decode_folder(tmp_path / "in", tmp_path, DecodeOptions(), force=True).failed[0]["error"]
    assert (tmp_path / "in/x.bin").read_bytes() == stream


def test_unusable_folders_are_refused(source, tmp_path):
    for target in (source, source / "a.ply"):
        with pytest.raises(OutputError, match="another folder"):
            encode_folder(source, target, LOSSLESS)
    with pytest.raises(InputError, match="holds no stream"):
        decode_folder(source, tmp_path / "out", DecodeOptions())
