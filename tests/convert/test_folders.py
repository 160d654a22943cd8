import os

import numpy as np
import pytest
from support import same_set

import pcgc
from pcgc.codec.options import DecodeOptions, EncodeOptions
from pcgc.convert import folders
from pcgc.convert.folders import decode_folder, encode_folder
from pcgc.errors import InputError, OutputError

LOSSLESS = EncodeOptions(lossless=True)
NAMES = ["a.ply", "day 1/b.xyz", "day 1/deep/c.v2.npy"]


def cloud(seed):
    return np.random.default_rng(seed).integers(0, 500, (30, 3))


def tree(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


@pytest.fixture
def source(tmp_path):
    for seed, name in enumerate(NAMES):
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        pcgc.write(tmp_path / "in" / name, cloud(seed))
    (tmp_path / "in" / "photo.jpg").write_bytes(b"not a cloud")
    return tmp_path / "in"


def test_a_tree_is_kept_both_ways(source, tmp_path):
    result = encode_folder(source, tmp_path / "streams", LOSSLESS)
    assert (len(result.done), result.failed, result.ignored) == (3, [], [str(source / "photo.jpg")])
    assert tree(tmp_path / "streams") == ["a.bin", "day 1/b.bin", "day 1/deep/c.v2.bin"]
    decode_folder(tmp_path / "streams", tmp_path / "back", DecodeOptions(), suffix=".pcd")
    for seed, name in enumerate(NAMES):
        assert same_set(pcgc.read((tmp_path / "back" / name).with_suffix(".pcd")).points, cloud(seed))


def test_a_broken_file_is_named_and_the_rest_finish(source, tmp_path):
    (source / "cut.ply").write_bytes((source / "a.ply").read_bytes()[:-9])
    result = encode_folder(source, tmp_path / "out", LOSSLESS)
    assert len(tree(tmp_path / "out")) == 3
    assert ["cut.ply" in failure["error"] for failure in result.failed] == [True]


@pytest.mark.parametrize("force", [False, True])
def test_two_inputs_never_share_an_output(source, tmp_path, force):
    pcgc.write(source / "A.las", cloud(9))
    result = encode_folder(source, tmp_path / "out", LOSSLESS, force=force)
    assert ["would both become" in failure["error"] for failure in result.failed] == [True, True]
    assert len(tree(tmp_path / "out")) == 2


def test_a_rerun_after_an_interruption_does_only_the_rest(source, tmp_path, monkeypatch):
    encoded, original = [], folders.encode_file

    def encode_file(path, *arguments, **keywords):
        encoded.append(path.name)
        if encoded == ["a.ply", "b.xyz"]:
            raise KeyboardInterrupt
        return original(path, *arguments, **keywords)

    monkeypatch.setattr(folders, "encode_file", encode_file)
    with pytest.raises(KeyboardInterrupt):
        encode_folder(source, tmp_path / "out", EncodeOptions(lossless=True, threads=1))
    result = encode_folder(source, tmp_path / "out", LOSSLESS)
    assert (result.already_done, result.failed, len(tree(tmp_path / "out"))) == ([str(source / "a.ply")], [], 3)
    assert encoded.count("a.ply") == 1


def test_a_rerun_needs_no_cache(source, tmp_path, monkeypatch):
    monkeypatch.setattr("pcgc.convert.ledger.user_cache_path", lambda name: source / "photo.jpg" / name)
    encode_folder(source, tmp_path / "out", LOSSLESS)
    assert len(encode_folder(source, tmp_path / "out", LOSSLESS).already_done) == 3
    assert len(tree(tmp_path / "out")) == 3


def test_an_outdated_output_is_neither_taken_as_done_nor_replaced_unasked(source, tmp_path):
    encode_folder(source, tmp_path / "out", EncodeOptions(quality=1))
    assert len(encode_folder(source, tmp_path / "out", LOSSLESS).failed) == 3
    assert len(encode_folder(source, tmp_path / "out", LOSSLESS, force=True).done) == 3
    pcgc.write(source / "a.ply", cloud(9), force=True)
    assert ["--force" in failure["error"] for failure in encode_folder(source, tmp_path / "out", LOSSLESS).failed] == [
        True
    ]
    assert same_set(pcgc.decode((tmp_path / "out/a.bin").read_bytes()), cloud(0))


def test_an_output_folder_inside_the_input_and_looping_links_are_not_walked(source):
    (source / "day 1" / "loop").symlink_to(source)
    encode_folder(source, source / "out", LOSSLESS)
    result = encode_folder(source, source / "out", LOSSLESS)
    assert (len(result.already_done), result.done, result.failed) == (3, [], [])


def test_an_output_folder_that_holds_inputs_is_refused(source):
    with pytest.raises(OutputError, match=r"holds an input, b\.xyz"):
        encode_folder(source, source / "day 1", LOSSLESS, force=True)


def test_a_pipe_fails_and_does_not_hang(source, tmp_path):
    os.mkfifo(source / "pipe.bin")
    assert len(encode_folder(source, tmp_path / "out", LOSSLESS).failed) == 1
    assert len(decode_folder(source, tmp_path / "back", DecodeOptions()).failed) == 1


def test_no_input_is_replaced_even_by_force(tmp_path):
    (tmp_path / "in/in").mkdir(parents=True)
    scan = np.ones((5, 4), "<f4").tobytes()
    (tmp_path / "in/x.bin").write_bytes(scan)
    pcgc.write(tmp_path / "in/in/x.ply", cloud(0))
    assert "is an input" in encode_folder(tmp_path / "in", tmp_path, LOSSLESS, force=True).failed[0]["error"]
    assert (tmp_path / "in/x.bin").read_bytes() == scan


def test_unusable_folders_are_refused(source, tmp_path):
    for target in (source, source / "a.ply"):
        with pytest.raises(OutputError, match="another folder"):
            encode_folder(source, target, LOSSLESS)
    with pytest.raises(InputError, match="holds no stream"):
        decode_folder(source, tmp_path / "out", DecodeOptions())
