import math

import numpy as np
import safetensors.numpy
from PIL import Image
from support import blob

import pcgc
from pcgc.nets.shipped import GENERATIONS, shipped_path

BALL = blob(10, (20, 20, 20))


def test_a_row_is_what_encode_and_compare_give_and_colour_bytes_are_the_difference(measure, paint, tmp_path):
    original = pcgc.read(paint(tmp_path / "a.ply", BALL))
    lossy, lossless, whole = measure(tmp_path / "a.ply", colour=True, qualities=[3], lossless=True).rows
    assert [(row.setting, row.scope, row.lossless) for row in (lossy, lossless, whole)] == [
        ("colour-quality=3", "colour", False),
        ("lossless", "colour", True),
        ("q=3", "stream", False),
    ]
    for row, geometry, colour in ((lossy, {"lossless": True}, {"colour_quality": 3}), (whole, {"quality": 3}, {})):
        expected = pcgc.compare(original, pcgc.decode_cloud(pcgc.encode(original, **geometry, **colour)))
        assert (row.d1_psnr, row.y_psnr, row.yuv_psnr) == (expected.d1_psnr, expected.y_psnr, expected.yuv_psnr)
        assert row.colour_bytes == row.bytes - len(pcgc.encode(original, geometry_only=True, **geometry))
    assert lossy.d1_psnr == lossless.y_psnr == math.inf > lossy.y_psnr


def test_other_fields_cost_nothing_and_a_grey_cloud_is_named(measure, paint, scatter, tmp_path):
    paint(tmp_path / "in/a.ply", BALL)
    paint(tmp_path / "in/b.ply", BALL, intensity=np.random.default_rng(0).random(len(BALL)))
    scatter("in/grey.ply")
    plain, fuller, grey = measure(tmp_path / "in", colour=True, lossless=True).rows
    assert plain.bytes == fuller.bytes and "has no colours" in grey.error


def test_each_scope_meets_its_own_anchors_in_figures_plots_and_pictures(paint, tmc3, encoder_calls, tmp_path):
    points = "".join(f"Paper,a,{step / 4},{15 + 2 * step}\n" for step in (2, 5, 10, 15))
    (tmp_path / "paper.csv").write_text(f"codec,cloud,bpp,y_psnr\n{points}")
    options = {"qualities": [1, 3, 6, 9], "lossless": True, "tmc3": tmc3, "anchors": [tmp_path / "paper.csv"]}
    report = pcgc.write_report(paint(tmp_path / "a.ply", BALL), tmp_path / "out", colour=True, threads=1, **options)
    assert not report.failed
    assert {(row.scope, row.anchor) for row in report.bd} == {
        ("colour", "gpcc-raht"),
        ("colour", "Paper (published)"),
        ("stream", "gpcc-trisoup-raht"),
    }
    assert all(row.bd_rate_percent is not None for row in report.bd if row.anchor == "gpcc-raht")
    assert [row.codec for row in report.rows if row.lossless] == ["pcgc", "gpcc-predlift"]
    assert all(0 < row.colour_bytes < row.bytes for row in report.rows)

    calls = encoder_calls()
    assert {list(call)[-1] for call in calls} == {"attribute"}  # it takes up only the flags before it
    assert {(call["trisoupNodeSizeLog2"], call["qp"], call["qpChromaOffset"]) for call in calls} == {
        *(("0", qp, "-1") for qp in ("51", "46", "40", "34", "28", "22")),
        *((node, qp, "-2") for node, qp in (("5", "40"), ("4", "34"), ("3", "28"), ("2", "22"))),
        ("0", "4", "0"),
    }
    for scope in ("colour", "stream"):
        assert all((tmp_path / f"out/plots/a-{scope}-{metric}.pdf").is_file() for metric in ("y", "yuv"))
        with Image.open(tmp_path / f"out/pictures/a-{scope}.png") as picture:
            saturated = np.asarray(picture.convert("RGB").convert("HSV"))[..., 1] > 60
        assert all(half.mean() > 0.1 for half in np.array_split(saturated, 2))  # pcgc's, and G-PCC's below


def test_a_users_stream_is_of_colour_alone_where_the_geometry_is_exact(tabulate, paint, tmp_path):
    grey = np.full(BALL.shape, 99)
    for folder, points in (("exact", BALL), ("moved", BALL + 1)):
        paint(tmp_path / folder / "a.ply", points, grey).with_suffix(".bin").write_bytes(bytes(50))
    folders = [tmp_path / "exact", tmp_path / "moved"]
    report = tabulate(paint(tmp_path / "a.ply", BALL), colour=True, lossless=True, decoded=folders, streams=folders)
    assert [(row.scope, row.colour_bytes) for row in report.rows[:2]] == [("colour", 50), ("stream", None)]
    assert "colours alone" in report.notes[0]


def test_each_colour_model_is_a_codec_and_is_named(measure, paint, tmp_path):
    safetensors.numpy.save_file(safetensors.numpy.load_file(shipped_path("colour")), tmp_path / "mine", {"a": "b"})
    options = {"colour": True, "qualities": [3], "models": ["dense-2"], "colour_models": ["shipped", tmp_path / "mine"]}
    report = measure(paint(tmp_path / "a.ply", BALL), **options)
    assert [row.codec for row in report.rows] == ["pcgc (dense-2)"] * 2 + ["pcgc (dense-2 + mine)"] * 2
    shipped, mine = report.rows[1], report.rows[3]
    assert shipped.version.endswith(
        f"model dense-2 {GENERATIONS['dense-2']}, colour model colour {GENERATIONS['colour']}"
    )
    assert ", colour model mine " in mine.version and (mine.y_psnr, report.measured) == (shipped.y_psnr, 4)
    assert "--model=dense-2 " in mine.flags
