import math
from pathlib import Path

import pytest

from pcgc.errors import InputError
from pcgc.report.curves import Curve
from pcgc.report.deltas import BEATEN_POINTS, OTHER_NORMALS, bd_rows
from pcgc.report.groups import Group
from pcgc.report.inputs import Input
from pcgc.report.measuring import Facts
from pcgc.report.published import Published, published_for, read_published
from pcgc.report.rows import CloudResults

LONGDRESS = "longdress_vox10_1300"


def applied(anchors, name=LONGDRESS, points=857_966, peak=None, shared_peak=1023):
    facts = Facts(points, 1023, "estimated", None)
    cloud = CloudResults(Input(Path(f"{name}.ply"), name), facts, Group("dense", peak or shared_peak))
    return published_for(cloud, anchors, peak)


def deltas(curves_by_cloud):
    return bd_rows(Group("dense", 1023), curves_by_cloud)


def curve(codec, role, rates, psnrs=(60, 63, 66, 69)):
    members = [
        Published(codec, "", bpp, psnr, psnr + 3, None, None, "") for bpp, psnr in zip(rates, psnrs, strict=True)
    ]
    return Curve(codec, role, members)


def test_shipped_points_have_sources_and_hold_only_for_their_cloud_and_peak():
    shipped = read_published([], shipped=True)
    assert all(point.source.startswith("github.com/") for point in shipped)
    points, notes = applied(shipped)
    assert ({point.codec for point in points} >= {"PCGCv1", "PCGCv2", "SparsePCGC", "Unicorn v1"}, notes) == (True, [])
    assert applied(shipped, name="soldier") == ([], [])
    points, (note,) = applied(shipped, points=1000)
    assert not points and "857,966 points" in note
    points, (note,) = applied(shipped, peak=2047)
    assert {point.d1_psnr for point in points} == {math.inf} and "peak 1023" in note


def test_a_users_points_replace_shipped_ones_of_the_same_codec(tmp_path):
    (tmp_path / "mine.csv").write_text(f"\ufeffcodec, cloud, bpp, d1_psnr\nPCGCv2, {LONGDRESS}, 0.1, 70\n", "utf-8")
    anchors = read_published([tmp_path / "mine.csv"], shipped=True)
    assert [(point.bpp, point.source) for point in applied(anchors)[0] if point.codec == "PCGCv2"] == [
        (0.1, "mine.csv")
    ]
    assert any("state no peak" in note for note in applied(anchors, peak=30)[1])


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "no column 'codec'"),
        (b"codec,cloud,bpp,d1_psnr\nx,y,fast,70\n", "line 2 has 'fast' for bpp"),
        (b"codec,cloud,bpp,d1_psnr\nx,y,1,nan\n", "line 2 has 'nan' for d1_psnr"),
        (b"codec,cloud,bpp,d1_psnr\nx\n", "line 2 lacks"),
        (b"codec,cloud,bpp,d1_psnr\nx,y,1,5,70,2\n", "line 2 has more cells"),
        (b"\xff\xfe", "not UTF-8"),
    ],
)
def test_a_bad_file_is_refused_by_its_fault(tmp_path, content, words):
    (tmp_path / "bad.csv").write_bytes(content)
    with pytest.raises(InputError, match=words):
        read_published([tmp_path / "bad.csv"], shipped=False)


def test_the_mean_is_over_the_clouds_that_have_a_figure():
    ours = curve("pcgc", "own", [1, 2, 4, 8])
    rows = deltas(
        {
            "a": [ours, curve("peer", "peer", [2, 4, 8, 16])],
            "b": [ours, curve("peer", "peer", [4, 8, 16, 32, 33], [60, 63, 66, 69, 50])],
            "c": [ours, curve("peer", "peer", [1, 2, 4, 8], [80, 81, 82, 83])],
        }
    )
    a, b, c, mean = (row for row in rows if row.metric == "D1")
    assert (a.notes, b.notes) == ((), (BEATEN_POINTS,))
    assert (c.bd_rate_percent, c.bd_rate_reason) == (None, "the curves do not overlap in PSNR")
    assert (mean.cloud, mean.bd_rate_percent, mean.bd_rate_clouds) == (None, pytest.approx(-62.5), 2)


def test_d2_against_published_points_says_that_the_normals_differ():
    rows = deltas({"a": [curve("pcgc", "own", [1, 2, 4, 8]), curve("theirs", "published", [2, 4, 8, 16])]})
    assert [OTHER_NORMALS in row.notes for row in rows] == [row.metric == "D2" for row in rows]
    assert {(row.anchor, row.published) for row in rows} == {("theirs (published)", True)}


def test_later_models_are_set_against_the_first():
    rows = deltas({"a": [curve("old", "own", [2, 4, 8, 16]), curve("new", "own", [1, 2, 4, 8])]})
    assert {(row.codec, row.anchor, round(row.bd_rate_percent)) for row in rows} == {("new", "old", -50)}


def test_published_points_follow_a_cloud_to_its_groups_peak():
    shipped = read_published([], shipped=True)
    (own, _), (shared, notes) = applied(shipped), applied(shipped, shared_peak=10230)
    assert ([point.d1_psnr for point in shared], notes) == (pytest.approx([point.d1_psnr + 20 for point in own]), [])


def test_colour_has_published_points_of_its_own_at_any_peak():
    points, notes = applied(read_published([], shipped=True, colour=True), peak=30)
    assert ({point.scope for point in points}, notes) == ({"colour"}, [])
    assert [point.colour_bpp for point in points if point.lossless] == [10.24]
    assert ("Unicorn", 1.893, 41.323) in [(point.codec, point.colour_bpp, point.y_psnr) for point in points]
