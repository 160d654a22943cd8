import functools
import itertools

import numpy as np
import pytest
from support import blob, d1_mse, default_bound, distinct, far_blobs, hausdorff, opened, same_set, voxelised

import pcgc
from pcgc.codec.surface.voxels import thresholds
from pcgc.codec.surface.voxels.latent import LatentCoder
from pcgc.errors import OptionError, StreamError

CLOUD = voxelised(44)


@functools.cache
def coded(**options):
    encoded = pcgc.encode_with_summary(CLOUD, **options)
    return encoded, pcgc.decode(encoded.stream)


def test_rate_rises_and_error_falls_with_every_quality():
    ladder = [coded(quality=quality) for quality in range(1, 10)] + [coded(lossless=True)]
    for (coarse, coarse_points), (fine, fine_points) in itertools.pairwise(ladder):
        assert len(coarse.stream) < len(fine.stream)
        assert d1_mse(CLOUD, coarse_points) > d1_mse(CLOUD, fine_points)


def test_the_default_is_quality_five_and_runs_every_stage():
    stream = coded()[0].stream
    assert stream == coded(quality=5)[0].stream
    assert all(pcgc.info(stream)["bytes"][part] > 0 for part in ("skeleton", "y", "z", "thresholds"))


def test_the_shipped_weights_are_trained():
    assert coded(lossless=True)[0].bpp < 1.0
    assert coded()[0].bpp < 0.25
    assert d1_mse(CLOUD, coded()[1]) < 0.25


def test_the_latent_is_worth_more_than_a_decibel(monkeypatch):
    with_latent = d1_mse(CLOUD, coded()[1])
    monkeypatch.setattr(LatentCoder, "quantise", lambda self, residual: residual * 0)
    assert 10 * np.log10(d1_mse(CLOUD, pcgc.decode(pcgc.encode(CLOUD))) / with_latent) > 1


def test_cubes_get_thresholds_of_their_own_where_that_mends_voxels(monkeypatch):
    monkeypatch.setattr(thresholds, "VOXELS_PER_TEN_BITS", {2: 0})
    adaptive = pcgc.encode(CLOUD, quality=4, cube_size=16)
    monkeypatch.setattr(thresholds, "VOXELS_PER_TEN_BITS", {2: 10**6})
    uniform = pcgc.encode(CLOUD, quality=4, cube_size=16)
    assert pcgc.info(adaptive)["bytes"]["thresholds"] > pcgc.info(uniform)["bytes"]["thresholds"] + 20
    assert len(distinct(np.vstack([CLOUD, pcgc.decode(adaptive)]))) * 2 - len(pcgc.decode(adaptive)) < len(
        distinct(np.vstack([CLOUD, pcgc.decode(uniform)]))
    ) * 2 - len(pcgc.decode(uniform))


@pytest.mark.parametrize("quality", range(2, 10))
def test_the_reported_error_is_the_true_one(quality):
    encoded, decoded = coded(quality=quality)
    assert encoded.max_error == pytest.approx(hausdorff(CLOUD, decoded))


@pytest.mark.parametrize("radius", [10, 22, 40, 60])
def test_quality_five_keeps_a_small_cloud_within_a_hundredth_of_its_diagonal(radius):
    points = blob(radius)
    assert hausdorff(points, pcgc.decode(pcgc.encode(points, quality=5))) <= default_bound(points, 6)


@pytest.mark.parametrize("quality", [1, 5])
def test_isolated_points_survive_beside_a_surface(quality):
    points = np.vstack([blob(30), np.random.default_rng(0).integers(-900, 900, (40, 3))])
    assert hausdorff(points, pcgc.decode(pcgc.encode(points, quality=quality))) <= (6 if quality == 5 else 17)


def test_a_dense_cloud_in_metres_gets_the_autoencoder_with_a_quality():
    points = (CLOUD * 0.002 + (10.0007, -3.001, 0.5)).astype(np.float32)
    encoded = pcgc.encode_with_summary(points, quality=5)
    assert pcgc.info(encoded.stream)["bytes"]["y"] > 0
    assert encoded.bpp < 1.25 * coded()[0].bpp
    assert hausdorff(points, pcgc.decode(encoded.stream)) <= encoded.max_error <= default_bound(points, 6)


def test_scaling_merges_voxels_and_is_undone():
    line = np.arange(-6, 7)[:, None] * (1, 0, 0)
    assert same_set(pcgc.decode(pcgc.encode(line, scale=0.25, geometry_only=True)), np.floor(line * 0.25 + 0.5) * 4)


def test_scaled_whole_numbers_land_on_their_voxels():
    line = np.arange(0, 9000, 93)[:, None] * (1, 1, 0)  # v / (1 / 93) is just short of 93 v
    assert np.array_equal(pcgc.decode(pcgc.encode(line + 1, scale=1 / 93)), line)


@pytest.mark.parametrize("bound", [0.5, 1, 1.5, 2, 3, 20])
def test_max_error_holds_both_ways(bound):
    encoded, decoded = coded(max_error=bound)
    assert hausdorff(CLOUD, decoded) <= encoded.max_error <= bound


def test_max_error_takes_fewer_bytes_than_voxelising_to_it():
    assert len(coded(max_error=3)[0].stream) < len(coded(voxel_size=2 * 3 / 3**0.5, lossless=True)[0].stream)


@pytest.mark.parametrize("position", [0.03, 0.3, 0.55, 0.9])
def test_bpp_lands_within_five_percent(position):
    least, most = coded(quality=1)[0].bpp, coded(quality=9)[0].bpp
    wanted = least * (most / least) ** position
    encoded, decoded = coded(bpp=wanted)
    assert encoded.bpp == pytest.approx(wanted, rel=0.05)
    assert hausdorff(CLOUD, decoded) <= encoded.max_error


@pytest.mark.parametrize("noise", [0, 0.001])
def test_bpp_bridges_the_jump_that_the_error_bound_makes_on_a_small_cloud(noise):
    points = blob(16) * (0.0137 if noise else 1) + np.random.default_rng(0).normal(size=blob(16).shape) * noise
    below, above = (pcgc.encode_with_summary(points, quality=quality).bpp for quality in (4, 5))
    for wanted in np.geomspace(below, above, 5)[1:-1]:
        assert pcgc.encode_with_summary(points, bpp=wanted).bpp == pytest.approx(wanted, rel=0.05)


def test_bpp_leaves_no_gap_between_the_modes_of_a_small_cloud():
    points = far_blobs(20)
    rates = [pcgc.encode_with_summary(points, quality=quality).bpp for quality in (2, 3, 4, 5)]
    for coarse, fine in itertools.pairwise(rates):
        wanted = (coarse * fine) ** 0.5
        assert pcgc.encode_with_summary(points, bpp=wanted).bpp == pytest.approx(wanted, rel=0.05)


@pytest.mark.parametrize("wanted", [0.001, 5])
def test_a_rate_out_of_reach_names_the_range(wanted):
    least, most = (pcgc.encode_with_summary(far_blobs(16), quality=quality).bpp for quality in (1, 9))
    with pytest.raises(OptionError, match=f"from {least:.4g} to {most:.4g} bpp"):
        pcgc.encode(far_blobs(16), bpp=wanted)


def test_torchac_codes_the_same_latent():
    stream = pcgc.encode(CLOUD, coder="torchac")
    assert pcgc.info(stream)["coder"] == "torchac"
    assert opened(stream).sections(0) != opened(coded()[0].stream).sections(0)
    assert np.array_equal(pcgc.decode(stream), coded()[1])


def test_verify_catches_a_decoder_that_disagrees(monkeypatch):
    monkeypatch.setattr("pcgc.codec.surface.voxels.tile.TileCodec.decode", lambda *_: np.zeros((1, 3), np.int64))
    with pytest.raises(StreamError, match="verification failed"):
        pcgc.encode(blob(10), quality=5, verify=True)


def test_a_large_exact_surface_fills_as_few_tiles_as_bound_its_loss(monkeypatch):
    points = blob(30)
    monkeypatch.setattr("pcgc.codec.surface.encoder.LARGEST_UNGUARDED", 0)
    monkeypatch.setattr("pcgc.codec.surface.encoder.MOST_LOST_RECORDS", len(points) * 2 // 5)
    assert pcgc.info(pcgc.encode(points, lossless=True))["tiles"] == 3
