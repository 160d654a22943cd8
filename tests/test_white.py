"""One white serves a cloud's lossy colours, its conversions and its metrics, whatever part of it they see."""

from dataclasses import replace
from io import BytesIO
from pathlib import Path

import laspy
import numpy as np
import pytest
from support import blob, opened, painted, records_of, repacked

import pcgc
from pcgc.cloud import Pieces
from pcgc.codec.encoder import encode_cloud
from pcgc.codec.options import EncodeOptions
from pcgc.colours import colours_of, white_of
from pcgc.io.arrays import cloud_from_array
from pcgc.metrics.inputs import point_colours

RAMP = np.linspace(0, 1, 200)
NAMES = ("red", "green", "blue")
DARK_THEN_BRIGHT = np.repeat([200, 60000], 50)
IN_FORMAT_2 = Path(__file__).parent / "golden/format-2/dark-and-bright-colours.bin"  # the same cloud
DARK_HALF = (-1, -1, -1, 49.5, 9, 9)


def grey(shades, kind):
    shades = np.asarray(shades).astype(kind)
    points = np.arange(len(shades))[:, None] * [1.0, 0, 0]
    return cloud_from_array(records_of(points, **dict.fromkeys(NAMES, shades), row=np.arange(len(shades))))


def in_pieces(cloud, passes):
    def pieces():
        passes.append(1)
        return np.array_split(cloud.records, 7)

    return Pieces(cloud.layout, pieces)


def reds_in_ply(cloud, folder):
    lost = pcgc.write(folder / "a.ply", cloud, force=True)
    return pcgc.read(folder / "a.ply").records["red"].tolist(), lost


@pytest.mark.parametrize(
    ("shades", "kind", "white"),
    [
        pytest.param(RAMP, "f2", 1, id="halves"),
        pytest.param([*RAMP, 1.6, 255, np.nan, np.inf, -1], "f4", 1, id="floats with strays"),
        pytest.param(3 * RAMP[1:], "f4", 1, id="highlights"),
        pytest.param([0, 1], "f8", 1, id="black and white"),
        pytest.param([1, 2, 3], "f8", 255, id="dark whole numbers"),
        pytest.param(270 * RAMP, "f8", 255, id="ringing"),
        pytest.param([0, 1], "i8", 255, id="integers"),
        pytest.param([*255 * RAMP, 65535, 300], ">u2", 255, id="8 bits with strays"),
        pytest.param(1023 * RAMP, "u2", 1023, id="10 bits"),
        pytest.param([0, 2000, 4095], "u2", 4095, id="12 bits"),
        pytest.param(16000 * RAMP, "u2", 65535, id="shade"),
        pytest.param([257, 514, 771], "u2", 65535, id="dark bytes in 16 bits"),
        pytest.param([0] * 999 + [60000], "u2", 65535, id="mostly uncoloured"),
        pytest.param([0, 0], "u2", 255, id="black"),
        pytest.param((2**32 - 1) * RAMP, "u4", 2**32 - 1, id="32 bits"),
    ],
)
def test_white_is_judged_alike_in_any_chunks_and_is_kept_in_the_stream(shades, kind, white, monkeypatch):
    cloud = grey(shades, kind)
    assert white_of(cloud) == opened(pcgc.encode(cloud, fast=True)).header.layout.white == white
    monkeypatch.setattr("pcgc.cloud.CHUNK_BYTES", 64 * 2)
    assert white_of(grey(shades[::-1], kind)) == white_of(cloud) == white


@pytest.mark.parametrize(
    ("kind", "white", "cost"), [("u1", 255, 0), ("u2", 65535, 0), ("f4", 1, 0), ("i8", 255, 0), ("u2", 4095, 3)]
)
def test_the_usual_white_costs_nothing(kind, white, cost):
    stream = pcgc.encode(grey(white * RAMP, kind), fast=True)
    assert len(stream) - len(repacked(stream, layout=replace(opened(stream).header.layout, white=0))) == cost


@pytest.mark.parametrize(("options", "most_passes"), [({}, 0), ({"colour_quality": 5}, 1)], ids=str)
def test_a_cloud_that_is_not_held_takes_no_pass_for_the_white_of_exact_colours(options, most_passes, monkeypatch):
    monkeypatch.setattr("pcgc.codec.plan.selection.LOADED_RECORDS", 10)
    counts, whites = [], []
    for cloud in grey(255 * RAMP, "u1"), grey(4095 * RAMP, "u2"):
        passes, stream = [], BytesIO()
        encode_cloud(in_pieces(cloud, passes), EncodeOptions(fast=True, **options), stream)
        counts.append(len(passes))
        whites.append(opened(stream.getvalue()).header.layout.white)
    assert whites == [255, 4095] and counts[1] - counts[0] == most_passes


@pytest.mark.parametrize("stray", [1.02, 1.6, 1000, -0.5, np.nan])
def test_a_stray_is_clamped_and_named_and_leaves_the_rest_alone(tmp_path, stray):
    cloud, levels = grey([*np.arange(200) / 255, stray], "f4"), [*range(200), 255 * (stray > 1)]
    named = ("colours outside 0 to 1 (clamped)",)
    assert reds_in_ply(cloud, tmp_path) == (levels, named)
    assert pcgc.write(tmp_path / "a.las", cloud) == named
    assert laspy.read(tmp_path / "a.las").red.tolist() == [257 * level for level in levels]
    assert point_colours(cloud)[:, 0] == pytest.approx(levels, abs=1e-4)


def test_twelve_bits_are_as_bright_as_any(tmp_path):
    cloud = grey([0, 2000, 4095], "u2")
    assert reds_in_ply(cloud, tmp_path) == ([0, 125, 255], ("precision of colours",))
    assert pcgc.write(tmp_path / "a.las", cloud) == ()
    assert laspy.read(tmp_path / "a.las").red.tolist() == [0, 32007, 65535]


@pytest.mark.parametrize("version", [2, 3])
def test_a_region_has_the_scale_of_the_whole(tmp_path, version):
    stream = IN_FORMAT_2.read_bytes() if version == 2 else pcgc.encode(grey(DARK_THEN_BRIGHT, "u2"), fast=True)
    whole, part = (pcgc.decode_cloud(stream, region=region) for region in (None, DARK_HALF))
    assert reds_in_ply(part, tmp_path)[0] == reds_in_ply(whole, tmp_path)[0][:50] == [0] * 50
    assert np.array_equal(point_colours(part), point_colours(whole)[:50])
    assert pcgc.decode_cloud(pcgc.encode(part, fast=True)).layout.white == 65535


def test_a_white_that_the_types_cannot_hold_is_judged_again():
    cloud = grey(4095 * RAMP, "u2")
    assert white_of(pcgc.Cloud(cloud.records, replace(cloud.layout, white=1))) == 4095


def test_a_plain_array_of_float_colours_comes_back_as_bytes_would(tmp_path):
    points = blob(16, (20, 20, 20))
    colours = (1.5 * painted(points)).clip(0, 255).astype("u1")
    as_bytes = records_of(points, **dict(zip(NAMES, colours.T, strict=True)))
    decoded, usual = (pcgc.decode_cloud(pcgc.encode(each, quality=2)) for each in (np.c_[points, colours], as_bytes))
    pcgc.write(tmp_path / "a.npy", decoded)
    found = point_colours(pcgc.read(tmp_path / "a.npy"))
    assert found.mean(axis=0) == pytest.approx(point_colours(usual).mean(axis=0), abs=1) and found.mean() > 170


@pytest.mark.parametrize(("kind", "white", "stray"), [("f2", 1, 1.5), ("f4", 1, 900), ("u2", 4095, 65535)])
def test_lossy_colours_keep_a_stray_and_are_no_coarser_for_it(kind, white, stray):
    shades = white * (0.5 + 0.5 * np.sin(RAMP * 9)).repeat(5) * np.random.default_rng(0).uniform(0.9, 1, 1000)
    errors = []
    for first in white, stray:
        cloud = grey([first, *shades], kind)
        decoded = pcgc.decode_cloud(pcgc.encode(cloud, colour_quality=5, fast=True, verify=True))
        errors.append(np.std(colours_of(decoded.records, decoded.layout) - point_colours(cloud)))
    assert decoded.records["red"][0] == stray
    assert 0 < errors[0] == errors[1] < 8
