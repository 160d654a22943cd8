import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import zstandard
from mcap.reader import make_reader
from ros_support import (
    KINDS,
    POINT,
    cloud,
    contents,
    deserialised,
    drive,
    metadata,
    points,
    serialised,
    tables,
    version_of,
    write_recording,
)
from support import calls_to, run_python

import pcgc
from pcgc.codec.options import EncodeOptions
from pcgc.convert.recordings.encoding import encode_recording
from pcgc.convert.recordings.inspecting import describe_recording
from pcgc.ros.definitions import COMPRESSED, PLAIN
from pcgc.runtime import processes


def summary(outcome, status=0):
    assert outcome.status == status, outcome.stderr
    return json.loads(outcome.stdout)


def round_trip(cli, source, *options):
    small, back = (Path(name + source.suffix) for name in ("small", "back"))
    encoded = summary(cli("encode", source, small, "--json", "--fast", *options))
    assert summary(cli("decode", small, back, "--json"))["exact"] == encoded["exact"]
    return encoded, small, back


def refusal(outcome, status=1):
    assert (outcome.status, outcome.stderr.count("\n")) == (status, 1), outcome.stderr
    return outcome.stderr


@pytest.mark.parametrize("kind", KINDS)
def test_every_message_comes_back(cli, kind):
    source = write_recording(Path(kind))
    encoded, small, back = round_trip(cli, source, "--verify", "--threads", 3)
    assert (encoded["exact"], encoded["messages"], encoded["clouds"], encoded["points"]) == (True, 12, 3, 1800)
    assert sorted(reason.split(":")[0] for reason in encoded["passed"]) == ["empty", "malformed", "would grow"]
    assert contents(back) == contents(source)

    held = [(topic, name.split("/")[-1]) for topic, name, *_ in contents(small) if topic != "/status"]
    passed = ("/points/pcgc_passed" if source.is_dir() else "/points", "PointCloud2")
    assert encoded["mixed_topics"] == {"/points": passed[0]}
    front, rear = ((topic, "CompressedPointCloud2") for topic in ("/points", "/rear/points"))
    assert held == [passed, front, rear, passed, front, ("/radar", "PointCloud2")]
    data = next(data for topic, _, data, *_ in contents(small) if topic == "/rear/points")
    stream = deserialised(data, COMPRESSED, version_of(kind)).compressed_data
    assert pcgc.decode_cloud(stream).records.tobytes() == points(2).view(np.uint8).tobytes()

    described = summary(cli("info", small, "--json"))
    assert [described[key] for key in ("messages", "clouds", "compressed_clouds", "lossy_clouds")] == [12, 6, 3, 0]
    assert pcgc.verify(small)["recordings"] == [{"input": str(small), "clouds": 3, "lossy_clouds": 0, "points": 1800}]
    assert "compressed" in refusal(cli("encode", small, f"twice{source.suffix}"))
    if source.is_dir():
        assert metadata(back) == metadata(source)
        assert sum(topic["message_count"] for topic in metadata(small)["topics_with_message_count"]) == 12


def test_a_cloud_that_is_tiny_or_would_grow_keeps_its_topic_to_one_type(cli):
    noise = np.random.default_rng(0).integers(0, 256, 64 * 12, np.uint8).view([(axis, "<f4") for axis in "xyz"])
    tiny = np.zeros(15, POINT)  # whose stream is smaller than its 480 bytes
    clouds = [("/radar", cloud(tiny[:1], height=1)), ("/radar", cloud(tiny, height=1)), ("/noise", cloud(noise))]
    clouds += [("/short", cloud(tiny, width=9)), ("/points", cloud()), ("/points", cloud(points()[:0]))]
    source = write_recording(Path("ros2.mcap"), [(topic, PLAIN, serialised(each)) for topic, each in clouds])
    encoded, small, _ = round_trip(cli, source)
    assert {reason.split(":")[0]: count for reason, count in encoded["passed"].items()} == {
        "would grow": 3,
        "malformed": 1,
        "empty": 1,
    }
    assert contents(small)[:4] == contents(source)[:4]
    assert "/points (both types)" in cli("encode", source, small, "--fast", "--force").stdout


def test_the_search_of_a_bag_folder_for_its_topics_reports_progress(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("pcgc.convert.recordings.reading._STEP_BYTES", 10_000)
    source, passes = write_recording(Path("db3_folder")), []

    def progress(items, total):
        passes.append((len(list(items)), total))
        return ()

    encode_recording(source, Path("small"), EncodeOptions(fast=True), progress=progress)
    describe_recording(source, progress)
    assert len(passes) == 3 and all(7 <= steps <= total for steps, total in passes)


def test_attachments_and_metadata_pass_through_and_the_output_is_indexed(cli):
    _, small, back = round_trip(cli, write_recording(Path("ros2.mcap"), use_chunking=False, enable_data_crcs=True))
    for path in (small, back):
        with path.open("rb") as file:
            reader = make_reader(file)
            assert reader.get_header().profile == "ros2"
            assert len(list(reader.iter_messages(topics=["/points"]))) == 4
            assert [(each.name, each.data) for each in reader.iter_attachments()] == [
                ("calibration.yaml", b"height: 2")
            ]
            assert [(each.name, each.metadata) for each in reader.iter_metadata()] == [("vehicle", {"name": "van"})]
            assert len(reader.get_summary().channels) == (5 if path == small else 4)


@pytest.mark.parametrize(
    ("kind", "compression"),
    [("ros1.bag", "BZ2"), ("ros2.mcap", "LZ4"), ("db3_folder", "FILE"), ("db3_folder", "MESSAGE")],
)
def test_a_container_may_be_compressed(cli, kind, compression):
    source = write_recording(Path(kind), compression=compression)
    encoded, _, back = round_trip(cli, source)
    assert (encoded["clouds"], compression.lower() in encoded["input_compression"]) == (3, True)
    assert contents(back) == contents(source)
    if compression == "FILE":
        assert zstandard.get_frame_parameters((back / "db3_folder.db3.zstd").read_bytes()).has_checksum


@pytest.mark.parametrize("is_old", [False, True])
def test_a_database_keeps_its_own_tables(cli, is_old):
    source = write_recording(Path("db3_folder")) / "db3_folder.db3"
    if is_old:
        with closing(sqlite3.connect(source)) as database:
            database.executescript("DROP TABLE message_definitions; ALTER TABLE topics DROP type_description_hash")
    assert tables(round_trip(cli, source)[2]) == tables(source)


def test_lossy_options_and_topics(cli):
    source = write_recording(Path("ros2.mcap"))
    encoded, small, back = round_trip(
        cli, source, "--max-error", 0.01, "--drop", "ring", "--topics", "rear/*", "--verify"
    )
    assert (encoded["exact"], encoded["lossy"], encoded["clouds"]) == (False, ["positions", "ring"], 1)
    assert 0 < encoded["max_error"] <= 0.01
    (changed,) = (new for new, old in zip(contents(back), contents(source), strict=True) if new != old)
    assert [field.name for field in deserialised(changed[2], PLAIN).fields] == ["x", "y", "z", "intensity"]
    assert "lossy" in cli("decode", small, back, "--force").stdout and "lossy" in cli("verify", small).stdout


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (("encode", "ros2.mcap", "out.mcap", "--topics", "/status"), 2, "those that do: /points, /rear/points"),
        (("encode", "ros2.mcap", "out.mcap", "--drop", "rgb"), 2, "--drop rgb"),
        (("encode", "ros2.mcap", "out.mcap", "--geometry-only"), 2, "keep their shape"),
        (("encode", "ros2.mcap", "out.bag"), 1, "name it .mcap"),
        (("encode", "ros2.mcap", "ros2.mcap", "--force"), 1, "it is the input"),
        (("decode", "ros2.mcap", "out.pcd"), 1, "--format"),
        (("decode", "ros2.mcap", "out.mcap", "--fields", "ring"), 2, "decoded whole"),
        (("encode", "db3_folder", "db3_folder/out"), 1, "lie in it"),
        (("encode", "db3_folder", "notes", "--force"), 1, "it holds plan.txt"),
        (("encode", "notes/plan.bag", "out.bag"), 1, "not a ROS 1 bag"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(cli, arguments, status, words):
    write_recording(Path("ros2.mcap")), write_recording(Path("db3_folder")), Path("notes").mkdir()
    Path("notes/plan.txt").write_text("mine"), Path("notes/plan.bag").write_text("mine")
    before = sorted(Path().rglob("*"))
    assert words in refusal(cli(*arguments), status).replace("plan.bag;", "plan.txt")
    assert sorted(Path().rglob("*")) == before


@pytest.mark.parametrize("kind", ["ros2.mcap", "db3_folder"])
def test_clouds_that_were_compressed_before_are_left_alone_unless_they_are_all(cli, kind):
    own, other = pcgc.ros.compress(cloud()), pcgc.ros.compress(cloud())
    other.format = "draco"
    earlier = [("/node", COMPRESSED, serialised(own)), ("/draco", COMPRESSED, serialised(other))]
    source = write_recording(Path(kind), earlier + drive(2))
    assert contents(round_trip(cli, source)[2]) == contents(source)

    node, plain = write_recording(Path(f"node_{kind}"), earlier), Path(f"plain_{kind}")
    assert "already" in refusal(cli("encode", node, plain))
    assert cli("decode", node, plain).status == 0
    assert [message[:3] for message in contents(plain)] == [("/node", PLAIN, serialised(cloud())), earlier[1]]


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("ros2.mcap", {"compression": "NONE"}),
        ("ros2.mcap", {"chunk_size": 100}),
        ("ros1.bag", {}),
        ("ros1.bag", {"compression": "LZ4"}),
        ("db3_folder", {}),
        ("mcap_folder", {}),
    ],
)
def test_a_recording_that_was_cut_short_is_refused_or_salvaged(cli, kind, settings):
    source = write_recording(Path(kind), drive(version_of(kind)) * 3, **settings)
    whole, small, back = contents(source), f"small{source.suffix}", Path(f"back{source.suffix}")
    file = max(source.glob("*.[dm]*"), key=lambda path: path.stat().st_size) if source.is_dir() else source
    file.write_bytes(file.read_bytes()[: int(file.stat().st_size * 0.7)])
    if kind == "mcap_folder":  # whose one chunk is one block of zstd
        file.unlink()
    for command in (("encode", source, small), ("info", source), ("verify", source)):
        assert "cut short" in refusal(cli(*command))
    salvaged = summary(cli("encode", source, small, "--salvage", "--json", "--fast"), 1)
    assert not salvaged["exact"] and 2 <= salvaged["messages"] < 36
    assert cli("decode", small, back).status == 0
    assert contents(back) == whole[: salvaged["messages"]]
    assert not source.is_dir() or metadata(back)["message_count"] == salvaged["messages"]


def test_a_database_that_was_never_closed_is_salvaged_with_its_journal(cli):
    source = write_recording(Path("db3_folder")) / "db3_folder.db3"
    with closing(sqlite3.connect(source)) as database:
        database.executescript(
            "PRAGMA journal_mode = WAL; INSERT INTO messages SELECT NULL, topic_id, timestamp, data FROM messages"
        )
        shutil.copytree("db3_folder", "crashed")
    before = {path: path.read_bytes() for path in Path("crashed").iterdir()}
    assert "never closed" in refusal(cli("encode", "crashed", "small"))
    assert (
        summary(cli("encode", "crashed", "small", "--salvage", "--json"), 1)["messages"]
        == len(contents(Path("small")))
        == 24
    )
    assert {path: path.read_bytes() for path in Path("crashed").iterdir()} == before


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("metadata.yaml", b" type:", b" tipe:"),
        ("metadata.yaml", b"name: /status", b"name:"),
        ("db3_folder.db3", b"CREATE TABLE metadata(", b"CREATE TABLE metadata)"),
        ("db3_folder.db3", b"CREATE INDEX timestamp_idx ON messages (timestamp ASC)", b"VACUUM INTO 'stray'"),
        ("db3_folder.db3", b"uint32 point_step", b"uint32 point\xffstep"),
    ],
)
def test_damage_to_a_bags_description_is_blamed_on_the_input(cli, name, old, new):
    file = write_recording(Path("db3_folder")) / name
    file.write_bytes(file.read_bytes().replace(old, new.ljust(len(old))))
    assert f"cannot read {file}: it is damaged" in refusal(cli("encode", "db3_folder", "small", "--fast"))
    assert list(Path().iterdir()) == [file.parent]


def test_a_damaged_cloud_costs_only_itself(cli):
    source = write_recording(Path("db3_folder"))
    _, small, _ = round_trip(cli, source)
    file = small / "db3_folder.db3"
    content = bytearray(file.read_bytes())
    content[content.index(b"\x89PCG") + 20] ^= 1
    file.write_bytes(content)
    for command in (("decode", small, "out"), ("verify", small), ("info", small)):
        assert "is lost" in refusal(cli(*command))
    assert cli("decode", small, "out", "--salvage").status == 1
    whole = contents(source)
    assert contents(Path("out")) in [whole[:lost] + whole[lost + 1 :] for lost in (2, 4, 8)]


@pytest.mark.parametrize("settings", [{}, {"use_chunking": False, "enable_data_crcs": True}])
def test_a_changed_byte_fails_the_checksum_of_an_mcap(cli, settings):
    source = write_recording(Path("ros2.mcap"), compression="NONE", **settings)
    source.write_bytes(source.read_bytes().replace(b"ready", b"Ready", 1))
    assert "checksum" in refusal(cli("encode", source, "small.mcap"))


def test_frames_go_to_a_folder_for_each_topic(cli):
    _, small, _ = round_trip(cli, write_recording(Path("db3_folder")))
    written = summary(cli("decode", small, "frames", "--format", "pcd", "--json"))
    assert (written["frames"], sum(written["skipped"].values())) == (4, 2)
    names = [
        f"{name}-12000000034.pcd" for name in ("points/000001", "points/000003", "radar/000000", "rear.points/000000")
    ]
    assert sorted(path.relative_to("frames").as_posix() for path in Path("frames").rglob("*.pcd")) == names
    frame = pcgc.read(Path("frames", names[1]))
    assert frame.layout.width == 150
    assert all(np.array_equal(frame.records[name], points(4)[name], equal_nan=True) for name in points().dtype.names)
    assert summary(cli("decode", small, "frames", "--format", "pcd", "--json"))["already_done"] == 4
    chosen = ("--format", "ply", "--topics", "/rear/points", "--where", "ring=1", "--json")
    assert summary(cli("decode", small, "rear", *chosen))["points"] == 150


def test_a_folder_of_recordings_is_an_archive(cli):
    Path("day").mkdir()
    sources = [write_recording(Path("day", kind)) for kind in ("ros1.bag", "db3_folder")]
    Path("day/db3_folder/notes.txt").write_text("rain")
    Path("day/seabed.bag").write_bytes(b"\x89HDF")
    Path("day/cut.bag").write_bytes(sources[0].read_bytes()[:9000])
    shutil.copytree(sources[1], "day/lacking", ignore=shutil.ignore_patterns("*.db3"))
    encoded = summary(cli("encode", "day", "archive", "--fast", "--json"), 1)
    assert [len(encoded[key]) for key in ("recordings", "carried", "failed")] == [2, 3, 2]
    assert len(summary(cli("encode", "day", "archive", "--fast", "--json"), 1)["already_done"]) == 3
    assert len(pcgc.verify("archive")["recordings"]) == 2
    assert [row["compressed_clouds"] for row in summary(cli("info", "archive", "--json"))["recordings"]] == [3, 3]
    assert "every message" in cli("decode", "archive", "back").stdout
    assert all(contents(Path("back", source.name)) == contents(source) for source in sources)
    for name in ("cut.bag", "db3_folder/notes.txt", "lacking/metadata.yaml"):
        assert Path("back", name).read_bytes() == Path("day", name).read_bytes()
    assert cli("decode", "archive", "frames", "--format", "ply").status == 0
    assert len(list(Path("frames").rglob("*.ply"))) == 8
    Path("archive/db3_folder/notes.txt").write_text("sun")
    assert "db3_folder is damaged or changed" in refusal(cli("verify", "archive"))


def test_processes_give_what_threads_do(cli, monkeypatch):
    source = write_recording(Path("ros1.bag"), drive(1) * 4)
    assert cli("encode", source, "one.bag", "--fast", "--threads", 1).status == 0
    monkeypatch.setattr("pcgc.convert.recordings.jobs._SECONDS_ON_THREADS", -1)
    pools = calls_to(monkeypatch, processes, "made_ahead")
    assert cli("encode", source, "two.bag", "--fast", "--threads", 2).status == 0
    assert pools and Path("one.bag").read_bytes() == Path("two.bag").read_bytes()


def test_without_the_extra_the_message_names_it(tmp_path):
    write_recording(tmp_path / "ros2.mcap")
    program = "import sys; sys.modules['mcap'] = None; from pcgc.cli.main import main; main()"
    finished = run_python("-c", program, "info", "ros2.mcap", cwd=tmp_path)
    assert (finished.returncode, "'ros' extra" in finished.stderr) == (1, True)
