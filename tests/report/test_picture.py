import json
import re

import numpy as np
import pytest
from click.testing import CliRunner
from pcgc.cli.main import commands
from PIL import Image
from support import blob

import pcgc
from pcgc.errors import OutputError
from pcgc.metrics.distortion import ErrorCloud, Reference
from pcgc.report import picture
from pcgc.report.rendering import Raster, render, view_of


def sheet(z):
    x, y = np.mgrid[:40, :40].reshape(2, -1)
    return np.column_stack([x, y, np.full(len(x), z)]).astype(np.float64)


def test_an_error_shows_where_it_is():
    decoded = sheet(0)
    decoded[(decoded[:, 0] > 30) & (decoded[:, 1] > 30), 2] = 0.5
    raster = render(Reference(sheet(0)).inspect(decoded)[1], view_of(sheet(0)))
    rows, columns = np.nonzero(raster.errors)
    assert rows.max() < len(raster.errors) / 3 and columns.min() > len(raster.errors.T) * 2 / 3
    assert raster.errors.max() == 0.5


def test_near_points_hide_far_ones_and_a_surface_has_no_holes():
    points = np.vstack([sheet(5), sheet(0)])
    raster = render(ErrorCloud(points, points[:, 2], 1), view_of(points))
    assert (raster.errors[50:-50, 50:-50] == 5).all()


def test_a_stray_point_does_not_shrink_the_rest():
    assert view_of(np.vstack([blob(12), [[1e6, 0, 0]]])).pixel < 2 * view_of(blob(12)).pixel


def test_compare_draws_a_picture_and_replaces_nothing_unasked(tmp_path):
    pcgc.write(tmp_path / "a.ply", blob(12))
    pcgc.write(tmp_path / "b.ply", blob(12) // 3 * 3)

    def compare(name):
        arguments = ["compare", tmp_path / "a.ply", tmp_path / "b.ply", "--picture", tmp_path / name]
        return CliRunner().invoke(commands, list(map(str, arguments)), catch_exceptions=False)

    assert "D1 PSNR" in compare("error.png").stdout
    with Image.open(tmp_path / "error.png") as image:
        saturation = np.asarray(image.convert("RGB").convert("HSV"))[: image.height * 3 // 4, :, 1]
    left, right = np.array_split(saturation > 60, 2, axis=1)
    assert not left.any() and right.mean() > 0.2
    for name, words in (("error.png", "--force"), ("error.jpg", r"\.png"), ("a.ply", "the input")):
        with pytest.raises(OutputError, match=words):
            compare(name)


@pytest.mark.parametrize(("shape", "strips"), [((720, 300), 1), ((720, 300), 2), ((300, 720), 1), ((720, 720), 2)])
@pytest.mark.parametrize("shows_errors", [True, False])
def test_captions_are_readable_and_apart_at_a_columns_width(monkeypatch, shape, strips, shows_errors):
    def drawn(figure, *_):
        figure.draw_without_rendering()
        return figure

    monkeypatch.setattr(picture, "saved", drawn)
    raster = Raster(np.ones(shape, np.uint8), np.ones(shape))
    panel = picture.Panel("G-PCC trisoup + RAHT, node=5 qp=40", "0.0123 bpp of colour, Y 27.5 dB", raster, shows_errors)
    figure = picture.Picture([[panel] * 4] * strips, False).png()
    titles = [axes.title for axes in figure.axes[: 4 * strips]]
    boxes = [title.get_window_extent() for title in titles] + [bar.get_tightbbox() for bar in figure.axes[4 * strips :]]
    assert figure.get_figwidth() == 3.6 and min(title.get_size() for title in titles) >= 7
    assert all(box.count_overlaps(boxes) == 1 and figure.bbox.count_contains(box.corners()) == 4 for box in boxes)


def test_compare_measures_and_draws_degrees_in_metres(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    degrees = blob(12) / (55_800, 111_412, 1) + (10, 60, 0)
    np.save("a.npy", np.roll(degrees, 1, axis=1))
    pcgc.write("b.ply", degrees + np.array([0, 0.25 / 111_412, 0]))
    arguments = ["compare", "a.npy", "b.ply", "--columns=z,x,y", "--geographic", "--picture=error.png"]
    finished = CliRunner().invoke(commands, arguments, catch_exceptions=False)
    assert re.search(r"Hausdorff +0\.2(5|499)\d* m on the ground", finished.stdout)
    with Image.open("error.png") as image:
        coloured = np.asarray(image.convert("RGB").convert("HSV"))[: image.height * 3 // 4, :, 1] > 60
    assert coloured.any(axis=1).sum() > coloured.any(axis=0).sum() / 2  # a ball, which in degrees is a needle


def test_compare_gives_both_directions_and_shows_true_colours_beside_the_error(paint, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    paint(tmp_path / "a.ply", sheet(0), np.tile([200, 0, 200], (1600, 1)))
    paint(tmp_path / "b.ply", sheet(0)[:-40], np.tile([0, 200, 0], (1560, 1)))
    shown = CliRunner().invoke(commands, ["compare", "a.ply", "b.ply", "--picture=both.png"]).stdout
    assert re.search(r"Hausdorff +1; A to B 1, B to A 0\n", shown) and re.search(r"YUV PSNR .* \(6:1:1\)", shown)
    result = json.loads(CliRunner().invoke(commands, ["compare", "a.ply", "b.ply", "--json"]).stdout)
    assert (result["a_to_b"]["d1_mse"], result["b_to_a"]["d1_psnr"]) == (1 / 40, None)
    assert result["y_psnr"] == pytest.approx(20 * np.log10(255 / (200 * (0.7152 - 0.2126 - 0.0722))))
    with Image.open("both.png") as image:
        left, middle, _ = np.array_split(np.asarray(image.convert("RGB")), 3, axis=1)
    assert (left == (200, 0, 200)).all(axis=2).mean() > 0.4 and (middle == (0, 200, 0)).all(axis=2).mean() > 0.4
