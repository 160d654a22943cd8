"""What a keeper is told, and given, where an archive is decoded to something other than its own tree."""

import json
import os
from pathlib import Path

import pytest

MESH = "v 0.512345 0 0\nv 100.7 3.14159 0\nv 0 91.23 0\nf 1 2 3\n# a remark\n"
PLY = "ply\nformat ascii 1.0\nelement vertex 1\n" + "".join(f"property float {axis}\n" for axis in "xyz")


@pytest.fixture
def archive(cli):
    def encode(files, *options):
        Path("survey").mkdir()
        for name, text in files.items():
            Path("survey", name).write_text(text)
            os.utime(Path("survey", name), (1e9, 1e9))
        assert cli("encode", "survey", "archive", "--fast", *options).status == 0

    return encode


def test_a_merge_widens_text_and_names_the_tiles_that_were_only_carried(cli, archive):
    tables = {f"{name}.csv": f"x,y,z,label\n1.5,2,3,{name}\n" for name in ("a", "long", "kept")}
    archive(tables | {"a.prj": "?"}, "--exclude", "kept*")
    assert "left out  kept.csv\n" in cli("decode", "archive", "all.csv").stdout
    assert Path("all.csv").read_text() == "x,y,z,label\n1.5,2,3,a\n1.5,2,3,long\n"


def test_a_refused_merge_does_not_call_a_sound_stream_damaged(cli, archive):
    archive({"a.csv": "x,y,z,code\n1.5,2,3,007\n", "b.csv": "x,y,z,code\n1.5,2,3,7\n"})
    refused = cli("decode", "archive", "all.csv")
    assert refused.status == 1 and refused.stderr.startswith("pcgc: error: cannot merge")
    assert "code is text in only one" in refused.stderr
    assert "stored as text" in cli("decode", "archive/a.csv.pcgc", "a.csv", "--where", "code=7").stderr


@pytest.mark.parametrize("options", [(), ("--exclude", "*.ply")])
def test_a_cloud_that_loses_its_name_leaves_its_neighbour_alone(cli, archive, options):
    archive({"a.obj": MESH, "a.ply": PLY + "end_header\n1.5 2 3\n"}, "--max-error", "0.2", *options)
    decoded = cli("decode", "archive", "back")
    assert decoded.status == 0 and sorted(path.name for path in Path("back").iterdir()) == ["a.obj.ply", "a.ply"]
    assert Path("back/a.ply").read_text().startswith(PLY)
    assert "to be the source's bytes: a.obj.ply" in decoded.stdout


def test_a_salvage_restores_the_time_of_the_same_bytes_and_advises_a_name_for_others(cli, archive):
    archive({"a.obj": MESH})
    stream = Path("archive/a.obj.pcgc")
    content = stream.read_bytes()
    stream.write_bytes(content + b"more")
    assert cli("decode", "archive", "back", "--salvage").status == 1
    assert Path("back/a.obj").stat().st_mtime == 1e9
    stream.write_bytes(content[:-2])
    assert "cut short" in (error := cli("decode", stream, "a.obj", "--salvage").stderr)
    assert json.loads(cli("decode", stream, error.split()[-1], "--salvage", "--json").stdout)["points"] == 3


def test_a_listing_shows_a_bound_of_zero_as_zero(cli, archive):
    archive({"a.obj": MESH})
    assert cli("info", "archive").stdout.splitlines()[1].split()[-3] == "0..0"
