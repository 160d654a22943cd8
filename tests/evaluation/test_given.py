import numpy as np
import pytest

import pcgc
from pcgc.errors import InputError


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
