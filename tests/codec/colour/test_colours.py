"""Colours, from a cloud to a stream and back."""

import functools
from itertools import pairwise

import numpy as np
import pytest
from scipy.spatial import KDTree
from support import blob, painted, records_of, scan, sweep

import pcgc
from pcgc.colours import colours_of
from pcgc.errors import ModelError, OptionError
from pcgc.metrics.colour import colour_psnr
from pcgc.nets.shipped import shipped_path
from pcgc.runtime.library import instruction_sets

POINTS = np.vstack([blob(24), blob(6, (700, 0, 0))])  # so wide that -q 5 may move voxels
COLOURS = painted(POINTS)
NAMES = ("red", "green", "blue")


def coloured(colours=COLOURS, names=NAMES, points=POINTS, **more):
    return records_of(points, **dict(zip(names, colours.T, strict=True)), **more)


def round_trip(records, **options):
    encoded = pcgc.encode_with_summary(records, verify=True, **options)
    return encoded, pcgc.decode_cloud(encoded.stream)


def psnr(decoded):
    return colour_psnr(POINTS, COLOURS, decoded.points, colours_of(decoded.records, decoded.layout))


def in_order(records):
    return records[np.lexsort([records[axis] for axis in "xyz"])]


@functools.cache
def exact_size():
    return len(pcgc.encode(coloured(), lossless=True))


def test_a_surface_keeps_its_colours_and_says_that_they_are_lossy():
    encoded, decoded = round_trip(coloured(), quality=5)
    assert psnr(decoded).y > 29 and encoded.size < exact_size() / 5
    assert (encoded.exact_fields, encoded.field_bytes.keys()) == ((), {"colours"})
    described = pcgc.info(encoded.stream)
    assert (described["colour_model"]["name"], described["bytes"]["colours"]) == (
        "colour",
        encoded.field_bytes["colours"],
    )


def test_lossless_colours_are_exact_and_near_their_noise():
    encoded, decoded = round_trip(coloured(), lossless=True)
    assert in_order(decoded.records).tobytes() == in_order(coloured()).tobytes()
    assert 8 * sum(encoded.field_bytes.values()) / len(POINTS) < 8  # the noise alone has 3 bits


def test_rate_and_psnr_rise_with_each_colour_quality_on_exact_geometry():
    trips = [round_trip(coloured(), lossless=True, colour_quality=quality) for quality in range(1, 10)]
    assert all(encoded.exact_fields == ("x", "y", "z") for encoded, _ in trips)
    figures = [(encoded.size, psnr(decoded).y, psnr(decoded).yuv) for encoded, decoded in trips]
    assert all(np.less(low, high).all() for low, high in pairwise(figures))
    assert figures[0][1] > 22 and figures[-1][1] > 42


def test_colour_quality_is_apart_from_quality():
    geometry = pcgc.decode(pcgc.encode(POINTS, quality=7))
    lossy, exact = (round_trip(coloured(), quality=7, colour_quality=each)[1] for each in (2, "lossless"))
    assert np.array_equal(lossy.points, geometry)
    distances, nearest = KDTree(POINTS).query(exact.points)
    assert np.array_equal(colours_of(exact.records, exact.layout)[distances == 0], COLOURS[nearest[distances == 0]])
    assert psnr(lossy).y < psnr(exact).y - 3


@pytest.mark.parametrize(
    "records",
    [
        coloured(COLOURS.astype("<u2") * 257),
        coloured(COLOURS.astype(">u2")),
        coloured(COLOURS.astype("<f4") / 255, ("r", "g", "b")),
        coloured(COLOURS.astype("<f8")),
        coloured(names=("diffuse_red", "diffuse_green", "diffuse_blue")),
        records_of(POINTS, rgb=np.column_stack([COLOURS[:, ::-1], 0 * COLOURS[:, 0]]).view("<f4")[:, 0]),
    ],
    ids=["16 bits", "8 bits in 16", "floats to 1", "floats to 255", "diffuse", "packed"],
)
def test_colours_come_back_under_their_names_and_types_at_the_same_quality(records):
    (usual, expected), (encoded, decoded) = (
        round_trip(each, lossless=True, colour_quality=5) for each in (coloured(), records)
    )
    assert decoded.records.dtype == records.dtype
    assert psnr(decoded).y == pytest.approx(psnr(expected).y, abs=0.1)
    assert encoded.field_bytes["colours"] == pytest.approx(usual.field_bytes["colours"], rel=0.01)


@pytest.mark.parametrize("packed", [False, True])
def test_alpha_is_never_changed(packed):
    alpha = (POINTS[:, 0] % 5 * 50).astype("u1")
    records = coloured(alpha=alpha)
    if packed:
        records = records_of(POINTS, rgba=np.column_stack([COLOURS[:, ::-1], alpha]).view("<u4")[:, 0])
    decoded = round_trip(records, lossless=True, colour_quality=3)[1].records
    assert np.array_equal(decoded["rgba"] >> 24 if packed else decoded["alpha"], decoded["x"] % 5 * 50)


@pytest.mark.parametrize("odd", [-1, np.nan, np.inf, 1e20])
def test_values_that_are_no_colours_stay_exact(odd):
    colours = COLOURS.astype("<f4")
    colours[7, 1] = odd
    encoded, decoded = round_trip(coloured(colours), lossless=True, colour_quality=1)
    assert in_order(decoded.records).tobytes() == in_order(coloured(colours)).tobytes()
    assert "green" in encoded.exact_fields


def test_a_few_flat_colours_stay_as_they_are_where_that_is_smaller():
    palette = np.array([(255, 0, 0), (0, 90, 255)], "u1")
    decoded = round_trip(coloured(palette[(POINTS[:, 0] > 3).astype(int)]), lossless=True, colour_quality=9)[1]
    assert np.array_equal(colours_of(decoded.records, decoded.layout), palette[(decoded.points[:, 0] > 3).astype(int)])


@pytest.mark.parametrize("options", [{}, {"fast": True}, {"max_error": 0.05}], ids=str)
def test_a_scans_colours_are_lossy_only_when_asked(options, short_chunks):
    plain, colours = scan(), painted(sweep() * 4)
    records = coloured(colours, points=np.repeat(sweep().round(3)[::2], 2, axis=0), row=plain["row"])
    records["x"][5] = np.nan
    (exact, whole), (encoded, decoded) = (round_trip(records, **options, colour_quality=each) for each in (None, 7))
    assert np.array_equal(colours_of(whole.records, whole.layout), colours)
    assert all(decoded.records[name].tobytes() == whole.records[name].tobytes() for name in ("x", "y", "z", "row"))
    assert 0 < np.std(colours_of(decoded.records, decoded.layout) - colours) < 6
    assert encoded.size < exact.size and not encoded.whole and "red" not in encoded.exact_fields


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_few_points_keep_their_colours(count):
    records = coloured(COLOURS[::999][:count], points=np.full((count, 3), 0.5), row=np.arange(count))
    decoded = round_trip(records, colour_quality=9)[1]
    assert abs(colours_of(decoded.records, decoded.layout) - COLOURS[::999][:count]).max() < 12


@pytest.mark.parametrize("share", [0.1, 0.5])
def test_bpp_counts_the_whole_stream(share):
    low, high = (pcgc.encode_with_summary(coloured(), quality=quality).bpp for quality in (1, 9))
    wanted = low + share * (high - low)
    assert round_trip(coloured(), bpp=wanted)[0].bpp == pytest.approx(wanted, rel=0.05)


def test_a_region_and_a_preview_have_the_full_clouds_colours():
    encoded, full = round_trip(coloured(), quality=5, tile_size=3000, cube_size=16)
    part = pcgc.decode_cloud(encoded.stream, region=(0, 0, 0, 999, 99, 99))
    assert part.records.tobytes() == full.records[(full.points >= 0).all(axis=1)].tobytes()
    preview = pcgc.decode_cloud(encoded.stream, lod=2)
    for centre, red in zip(preview.points[::20], preview.records["red"][::20], strict=True):
        assert red == np.rint(full.records["red"][(abs(full.points - centre) < 2).all(axis=1)].mean())


@pytest.mark.parametrize("options", [{"quality": 5}, {"lossless": True}], ids=str)
def test_neither_threads_nor_the_order_nor_the_backend_changes_a_byte(options, monkeypatch):
    stream = pcgc.encode(coloured(), threads=1, **options)
    assert pcgc.encode(np.random.default_rng(0).permutation(coloured()), threads=3, **options) == stream
    monkeypatch.setattr("pcgc.nets.backends.devices.instruction_sets", lambda: instruction_sets()[:1])
    assert pcgc.encode(coloured(), **options) == stream


@pytest.mark.parametrize("quality", [0, 10, "best", 2.5, True])
def test_another_colour_quality_is_refused(quality):
    with pytest.raises(OptionError, match="--colour-quality"):
        pcgc.encode(coloured(), colour_quality=quality)


def test_a_model_of_the_other_kind_is_refused():
    with pytest.raises(ModelError, match="give it with --colour-model"):
        pcgc.encode(coloured(), model=shipped_path("colour"))
    with pytest.raises(ModelError, match="not a colour model"):
        pcgc.encode(coloured(), colour_model=shipped_path("dense"))
