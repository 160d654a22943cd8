import os
import shutil
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from ros_support import write_recording
from support import write_las

import pcgc
from pcgc.codec.options import DecodeOptions, EncodeOptions
from pcgc.convert import archiving
from pcgc.convert.archiving import encode_folder
from pcgc.convert.contents import complete_contents
from pcgc.convert.manifest import MANIFEST, read_manifest, write_manifest
from pcgc.convert.restoring import decode_folder
from pcgc.convert.verifying import verdict_on
from pcgc.errors import OutputError, StreamError

POINTS = np.random.default_rng(0).integers(0, 5000, (40, 3))
OTHERS = {
    "README.txt": "Farm A\nThree tiles, flown in May.\nStrips:\n1 2 3\n",
    "calib.txt": "P0: 718.8 0 607.1 0\nP1: 718.8 0 607.1 -386.1\n",
    "pose.txt": "1 0 0 0.5\n0 1 0 0.25\n0 0 1 2\n0 0 0 1\n",
    "dtm.asc": "ncols 3\nnrows 9\nxllcorner 0\nyllcorner 0\ncellsize 1\n" + "601.1 601.2 601.3\n" * 9,
    "index.csv": "tile,points,date\n207900_7357700,1,2014-01-01\n",
    "firmware.bin": "12345",
    "empty.txt": "",
    "._tile.laz": "a resource fork",
    ".git/HEAD": "ref",
    "day 1/tile.prj": "PROJCS[]",
    "day 1/é\n.xml": "<a/>",
}


def snapshot(folder):
    def content(path):
        return os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()  # noqa: PTH115

    paths = [folder, *folder.rglob("*")]
    return {p.relative_to(folder): (content(p), p.lstat().st_mtime_ns, p.lstat().st_mode) for p in paths}


def flip(path, at):
    content = bytearray(path.read_bytes())
    content[at] ^= 1
    path.write_bytes(content)


def errors(result):
    return " ".join(failure["error"] for failure in result.failed)


@pytest.fixture
def source(tmp_path):
    folder = tmp_path / "in"
    (folder / "empty/too").mkdir(parents=True)
    for name, text in OTHERS.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    write_las(folder / "tile.laz", POINTS)
    (folder / "day 1/control.csv").write_text("x,y,z\n" + "".join(f"{x}.125,{y}.5,{z}.75\n" for x, y, z in POINTS))
    (folder / "calib.txt").chmod(0o600)
    (folder / "latest.laz").symlink_to("tile.laz")
    (folder / "day 1/up").symlink_to("..")
    for number, path in enumerate([folder, *folder.rglob("*")]):
        os.utime(path, ns=(0, 10**18 + 10**9 * number), follow_symlinks=False)
    return folder


@pytest.fixture
def archive(source, tmp_path):
    assert not encode_folder(source, tmp_path / "archive", EncodeOptions()).failed
    return tmp_path / "archive"


def restored(archive, **settings):
    return decode_folder(archive, archive.parent / "back", DecodeOptions(), **settings)


def test_a_copy_without_times_restores_the_same_tree(source, archive, tmp_path):
    shutil.copytree(archive, tmp_path / "copy", copy_function=shutil.copyfile)
    assert [each.path.name for each in complete_contents(archive).streams] == ["tile.laz.pcgc", "control.csv.pcgc"]
    for _ in range(2):
        assert not restored(tmp_path / "copy").failed
        assert snapshot(tmp_path / "back") == snapshot(source)


def test_streams_manifests_and_colliding_names_among_the_inputs_come_back(source, archive, tmp_path):
    shutil.copy(source / "tile.laz", archive)
    assert not encode_folder(archive, tmp_path / "outer", EncodeOptions()).failed
    assert not restored(tmp_path / "outer").failed
    assert snapshot(tmp_path / "back") == snapshot(archive)


def test_a_part_of_an_archive_is_one(source, archive, tmp_path):
    assert not decode_folder(archive / "day 1", tmp_path / "back", DecodeOptions()).failed
    assert snapshot(tmp_path / "back") == snapshot(source / "day 1")


def test_a_link_out_of_the_tree_is_followed(source, tmp_path):
    (tmp_path / "outer").mkdir()
    (tmp_path / "outer/a.laz").symlink_to(source / "tile.laz")
    (tmp_path / "outer/gone.laz").symlink_to(tmp_path / "unmounted.laz")
    assert "leads nowhere" in errors(encode_folder(tmp_path / "outer", tmp_path / "archive", EncodeOptions()))
    restored(tmp_path / "archive")
    assert snapshot(tmp_path / "back")[type(source)("a.laz")] == snapshot(source)[type(source)("tile.laz")]


def test_a_damaged_cloud_fails_each_time_and_is_kept(source, tmp_path):
    (source / "cut.laz").write_bytes((source / "tile.laz").read_bytes()[:-60])
    for _ in range(2):
        (failure,) = encode_folder(source, tmp_path / "archive", EncodeOptions()).failed
        assert "cut.laz" in failure["error"]
    assert not restored(tmp_path / "archive").failed
    assert snapshot(tmp_path / "back") == snapshot(source)


@pytest.mark.parametrize(
    ("name", "harm"),
    [
        ("tile.laz", lambda sound: sound[:-60]),
        ("tile.laz", lambda sound: pcgc.encode(POINTS[:3])),
        ("day 1/control.csv", lambda sound: bytes(len(sound))),
        ("day 1/control.csv", lambda sound: b"<h1>Not found</h1>"),
    ],
)
def test_even_force_puts_no_damaged_cloud_in_the_place_of_its_stream(source, archive, tmp_path, name, harm):
    sound = (source / name).read_bytes()
    (source / name).write_bytes(harm(sound))
    for force in (False, True):
        assert "earlier stream is kept" in errors(encode_folder(source, archive, EncodeOptions(), force=force))
    restored(archive)
    assert (tmp_path / "back" / name).read_bytes() == sound

    assert not encode_folder(source, archive, EncodeOptions(), exclude=[name], force=True).failed
    assert (archive / name).read_bytes() == harm(sound)


def test_even_force_puts_no_zeros_in_the_place_of_a_recording(tmp_path):
    (tmp_path / "in").mkdir()
    write_recording(drive := tmp_path / "in/drive.mcap")
    encode = partial(encode_folder, tmp_path / "in", tmp_path / "archive", EncodeOptions())
    assert not encode().failed
    stored = (tmp_path / "archive/drive.mcap").read_bytes()
    drive.write_bytes(bytes(100))
    assert "earlier recording is kept" in errors(encode(force=True))
    assert (tmp_path / "archive/drive.mcap").read_bytes() == stored
    assert not encode(force=True, exclude=["*.mcap"]).failed


def test_folders_that_a_disk_would_take_for_one_are_not_mixed(source, tmp_path, monkeypatch):
    (source / "Day 1").mkdir()
    (source / "Day 1/tile.prj").write_text("another")
    assert not encode_folder(source, tmp_path / "apart", EncodeOptions()).failed
    monkeypatch.setattr("pcgc.convert.folders.ignores_case", lambda folder: True)
    assert "has 'Day 1' in its place" in errors(
        encode_folder(source, tmp_path / "archive", EncodeOptions(), force=True)
    )
    assert not (tmp_path / "archive/day 1").exists()
    with pytest.raises(StreamError, match="never stored"):
        pcgc.verify(tmp_path / "archive")


def test_a_new_folder_with_a_streams_name_spoils_nothing_else(source, archive):
    (source / "tile.laz.pcgc").mkdir()
    (source / "new.md").write_text("new")
    result = encode_folder(source, archive, EncodeOptions())
    assert "has 'tile.laz.pcgc' in its place" in errors(result) and (archive / "new.md").exists()


def test_a_rerun_keeps_what_is_gone_and_replaces_what_changed_only_by_force(source, archive, tmp_path):
    (source / "tile.laz").unlink()
    (source / "README.txt").write_text("new")
    assert "--force" in errors(encode_folder(source, archive, EncodeOptions()))
    assert errors(encode_folder(source, archive, EncodeOptions(), exclude=["*.csv"])).count("--force") == 2
    assert not encode_folder(source, archive, EncodeOptions(), exclude=["*.csv"], force=True).failed
    assert (pcgc.verify(archive)["unchecked"], len(restored(archive).done)) == ([], 1)
    assert (tmp_path / "back/README.txt").read_text() == "new"


def test_a_file_that_changes_meanwhile_is_not_taken_as_stored(source, tmp_path, monkeypatch):
    carry = archiving.folders.carry

    def growing(path, *arguments):
        summary = carry(path, *arguments)
        if path.name == "README.txt":
            path.write_text("more")
        return summary

    monkeypatch.setattr(archiving.folders, "carry", growing)
    assert "changed while" in errors(encode_folder(source, tmp_path / "archive", EncodeOptions()))
    with pytest.raises(StreamError, match="never stored"):
        pcgc.verify(tmp_path / "archive")


@pytest.mark.parametrize("choice", [{"exclude": ["CONTROL*"]}, {"exclude": ["day 1/"]}, {"include": ["*.laz"]}])
def test_a_lossy_option_leaves_the_other_files_alone(source, tmp_path, choice):
    result = encode_folder(source, tmp_path / "archive", EncodeOptions(max_error=1), **choice)
    assert [(file["input"], file["exact"]) for file in result.done] == [(str(source / "tile.laz"), False)]
    assert (tmp_path / "archive/day 1/control.csv").read_bytes() == (source / "day 1/control.csv").read_bytes()


def test_verify_writes_nothing_and_says_what_it_checked(archive):
    (archive / "Thumbs.db").write_text("")
    before, found = snapshot(archive), pcgc.verify(archive, pcgc.encode(POINTS))
    assert [stream["same_bytes"] for stream in found["streams"]] == [True, True, False]
    assert (len(found["carried"]), found["unchecked"]) == (len(OTHERS), [str(archive / "Thumbs.db")])
    assert snapshot(archive) == before


@pytest.mark.parametrize(
    ("harm", "words"),
    [
        (lambda folder: flip(folder / "README.txt", 3), "README.txt is damaged or changed"),
        (lambda folder: flip(folder / "tile.laz.pcgc", 0), "tile.laz.pcgc"),
        (lambda folder: flip(folder / MANIFEST, -40), f"{MANIFEST} is damaged"),
        (lambda folder: (folder / "tile.laz.pcgc").unlink(), "tile.laz.pcgc is missing"),
        (lambda folder: (folder / "day 1" / MANIFEST).unlink(), f"{MANIFEST} is missing"),
        (lambda folder: shutil.rmtree(folder / "empty"), "empty is missing"),
        (lambda folder: shutil.copy(folder / "day 1/control.csv.pcgc", folder / "tile.laz.pcgc"), "or changed"),
    ],
)
def test_harm_to_an_archive_is_named_by_verify_and_by_decode(archive, harm, words):
    harm(archive)
    for result in (verdict_on([archive], DecodeOptions()), restored(archive)):
        assert len(result.failed) == 1 and words in errors(result)
    assert (archive.parent / "back/dtm.asc").read_text() == OTHERS["dtm.asc"]


def test_a_salvage_gives_what_is_left_of_a_folder(source, archive, tmp_path):
    flip(archive / "README.txt", 3)
    flip(archive / "tile.laz.pcgc", 0)
    assert len(restored(archive, salvage=True).failed) == 2
    assert (tmp_path / "back/tile.laz").read_bytes() == (source / "tile.laz").read_bytes()
    assert (tmp_path / "back/README.txt").read_bytes() == (archive / "README.txt").read_bytes()


def test_a_damaged_manifest_is_not_written_over(source, archive):
    flip(archive / MANIFEST, 20)
    with pytest.raises(OutputError, match="is damaged"):
        encode_folder(source, archive, EncodeOptions())


def test_a_name_in_a_manifest_stays_in_its_folder(archive, tmp_path):
    manifest = read_manifest(archive)
    manifest.entries["README.txt"] = replace(manifest.entries["README.txt"], name="../outside.txt")
    write_manifest(archive, manifest)
    assert "is damaged" in errors(restored(archive))
    assert not (tmp_path / "outside.txt").exists()


def test_an_archive_that_lost_its_manifests_still_gives_its_other_files(tmp_path, caplog):
    (survey := tmp_path / "survey" / "day").mkdir(parents=True)
    write_las(survey / "tile.las", POINTS)
    (survey.parent / "notes.md").write_text("rain")
    encode_folder(survey.parent, tmp_path / "archive", EncodeOptions())
    shutil.copytree(tmp_path / "archive", tmp_path / "copy", ignore=shutil.ignore_patterns(".*"))
    result = decode_folder(tmp_path / "copy", tmp_path / "back", DecodeOptions())
    assert (len(result.done), result.ignored, (tmp_path / "back/notes.md").read_text()) == (1, [], "rain")
    assert MANIFEST in caplog.text
