import json

import numpy as np
import pytest
from click.testing import CliRunner
from pcgc.cli.main import commands

import pcgc
from pcgc.errors import InputError, OutputError


@pytest.fixture
def theirs(shapes, tmp_path):
    """Another codec's clouds, in which the plates have become rods, and its streams of 9 bytes."""
    for path in shapes.rglob("*.ply"):
        name, points = path.relative_to(shapes), pcgc.read(path).points
        for folder in ("theirs", "streams"):
            (tmp_path / folder / name).parent.mkdir(parents=True, exist_ok=True)
        pcgc.write(tmp_path / "theirs" / name.with_suffix(".xyz"), points * (1, "plate" not in name.parts, 1))
        (tmp_path / "streams" / name.with_suffix(".drc")).write_bytes(bytes(9))
    return tmp_path / "theirs"


def test_another_codec_is_scored_and_has_a_rate_only_with_its_streams(classify, theirs, tmp_path):
    (row,) = classify(decoded=[theirs]).decoded
    assert (row.name, row.scores["accuracy"], row.bpp) == ("decoded theirs", 4 / 6, None)
    own, row = classify(decoded=[theirs], streams=[tmp_path / "streams"], bits=[3]).decoded
    assert (own.codec, row.bpp) == ("pcgc", 8 * 9 * 6 / 540)


def test_a_missing_or_ambiguous_file_is_named_before_any_work(classify, theirs, tmp_path):
    (theirs / "plate/test/2.md").touch()
    (theirs / "plate/test/2.ply").touch()
    with pytest.raises(InputError, match=r"several clouds: \S*2\.ply and \S*2\.xyz;"):
        classify(tmp_path / "out", decoded=[theirs])
    (theirs / "plate/test/1.xyz").unlink()
    with pytest.raises(InputError, match=r"no cloud for plate/test/1\.ply"):
        classify(tmp_path / "out", decoded=[theirs])
    with pytest.raises(InputError, match="nowhere is not a folder of streams"):
        classify(tmp_path / "out", decoded=[theirs], streams=[tmp_path / "nowhere"])
    assert not (tmp_path / "out").exists()


def test_a_broken_file_voids_the_score(classify, theirs):
    (theirs / "plate/test/1.xyz").write_text("")
    result = classify(decoded=[theirs])
    assert (result.items, result.decoded[0].scores["accuracy"]) == (6, None)
    assert [fault.cloud for fault in result.failed] == ["plate/test/1.ply"]


@pytest.mark.parametrize("within", ["", "training/velodyne"])
def test_scans_lie_in_the_tree_or_at_its_top_and_may_be_empty(detect, frames, tmp_path, within):
    folder = tmp_path / "theirs" / within
    folder.mkdir(parents=True)
    pcgc.write(folder / "000001.ply", pcgc.read(frames / "training/velodyne/000001.bin").points)
    pcgc.write(folder / "000002.ply", np.zeros((0, 3)))
    (row,) = detect(decoded=[tmp_path / "theirs"]).decoded
    assert (row.scores["ap_3d_moderate"], row.agreement) == pytest.approx((2 / 40, 0.5))


def test_exported_samples_coded_by_pcgc_itself_score_as_its_own_row(classify, shapes, weights, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (shapes / "plate/test/mesh.off").write_text("OFF\n3 1 0\n0 0 0\n1 0 0\n0 1 0.1\n3 0 1 2\n")
    assert classify(export="given").decoded == classify(export="given").decoded == []
    assert len(pcgc.read("given/plate/test/mesh.ply").points) == 50_000

    def run(*words):
        return CliRunner().invoke(commands, [*map(str, words), "--threads=1"], catch_exceptions=False).stdout

    codecs = []
    for name, bits in (("A", 2), ("B", 4)):
        run("encode", "given", f"s{bits}", "--lossless", f"--bits={bits}", "--geometry-only", "--cartesian")
        run("decode", f"s{bits}", f"d{bits}")
        codecs += ["--name", name, "--decoded", f"d{bits}", "--streams", f"s{bits}"]
    shown = run("evaluate", "pointnet", shapes, "--weights", weights("pointnet"), "--bits=2,4", "--json", *codecs)
    coarse, fine, a, b = json.loads(shown)["decoded"]
    assert (a["codec"], b["codec"]) == ("A", "B")
    for own, given in ((coarse, a), (fine, b)):
        assert (given["accuracy"], given["bytes"]) == (own["accuracy"], own["bytes"])


def test_an_export_changes_neither_the_data_set_nor_another_file(classify, shapes, theirs):
    for inputs in ({"export": shapes}, {"export": theirs, "decoded": [theirs]}):
        with pytest.raises(OutputError, match="an input is never changed"):
            classify(**inputs, force=True)
    (theirs / "plate/test/1.ply").write_text("mine")
    with pytest.raises(OutputError, match="--force"):
        classify(export=theirs)
    assert (theirs / "plate/test/1.ply").read_text() == "mine"


def test_the_table_gives_stated_bytes_and_the_reason_for_a_gap(classify, shapes, theirs, tmp_path):
    lines = "".join(f"{path.relative_to(shapes).as_posix()},3\n" for path in shapes.rglob("*.ply"))
    (tmp_path / "streams/stats.csv").write_text(f"cloud,geometry_bytes\n{lines}")
    classify(tmp_path / "out", decoded={"A_1": [theirs], "B": [theirs]}, streams={"A_1": [tmp_path / "streams"]})
    table = (tmp_path / "out/scores.tex").read_text()
    assert rf"A\_1 theirs & {8 * 3 * 6 / 540:.4f} & 66.7 & $-$33.3" in table and "streams were not given" in table
