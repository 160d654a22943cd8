"""Whatever encodes also decodes, within the error that the encoder reported."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from support import blob, default_bound, distinct, far_blobs, hausdorff, same_set, sweep

import pcgc
from pcgc.errors import InputError

random = np.random.default_rng(0)
AWKWARD = {
    "one point": np.array([[3, -4, 5]]),
    "one point many times": np.full((100_000, 3), 7),
    "a line": np.arange(900)[:, None] * (1, 0, 0),
    "a plane": np.indices((90, 90, 1)).reshape(3, -1).T,
    "a full cube": np.indices((32, 32, 32)).reshape(3, -1).T,
    "a far pair of full cubes": np.vstack([np.indices((16, 16, 16)).reshape(3, -1).T + far for far in (0, 900)]),
    "noise": random.integers(0, 200, (3000, 3)),
    "thick noise": np.vstack([random.integers(0, 24, (9000, 3)), [[2000, 0, 0]]]),
    "cube and grid edges": np.array([-5, 63, 64, 1023, 1024, 70000])[:, None] * (1, 1, 1),
    "all of int32": random.integers(-(2**31), 2**31, (200, 3)),
    "a surface far out": blob(12) + np.array([2**50, -(2**50), 0]),
}
OPTIONS = [
    {},
    {"quality": 1},
    {"quality": 5},
    {"quality": 3, "geometry_only": True},
    {"quality": 9},
    {"scale": 0.4},
    {"max_error": 2.5},
    {"max_error": 2.5, "geometry_only": True},
]


def assert_within_reported_error(points, **options):
    encoded = pcgc.encode_with_summary(points, **options)
    decoded = pcgc.decode(encoded.stream)
    assert len(decoded) == encoded.decoded_points == (len(points) if encoded.ordered else len(distinct(decoded)))
    assert not encoded.ordered or np.linalg.norm(decoded - points, axis=1).max() <= encoded.max_error * (1 + 1e-12)
    assert hausdorff(distinct(points), decoded) <= encoded.max_error * (1 + 1e-12)
    assert encoded.max_error <= options.get("max_error", np.inf)
    return encoded


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_clouds_come_back_exactly_when_lossless(name):
    points = AWKWARD[name]
    assert same_set(pcgc.decode(pcgc.encode(points, lossless=True, geometry_only=True)), points)
    decoded = pcgc.decode(pcgc.encode(points, lossless=True))
    assert np.array_equal(decoded, points) or (len(decoded) == len(points) and same_set(decoded, points))


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("name", [name for name in AWKWARD if "many" not in name])
def test_awkward_clouds_come_back_within_the_reported_error(name, options):
    assert_within_reported_error(AWKWARD[name], **options)


@pytest.mark.parametrize(
    "options", [*OPTIONS, {"lossless": True}, {"bpp": 1}, {"bits": 8}, {"geometry_only": True}], ids=str
)
def test_no_points_give_no_points(options):
    assert pcgc.decode(pcgc.encode(np.empty((0, 3)), verify=True, **options)).shape == (0, 3)


@settings(max_examples=40)
@given(
    st.sampled_from([3, 70, 2**20, 2**45]).flatmap(
        lambda limit: arrays(np.int64, st.tuples(st.integers(1, 40), st.just(3)), elements=st.integers(-limit, limit))
    ),
    st.sampled_from([8, 24, 64]),
    st.sampled_from([None, 7]),
)
def test_any_whole_numbers_come_back_exactly(points, cube_size, tile_size):
    stream = pcgc.encode(points, lossless=True, geometry_only=True, cube_size=cube_size, tile_size=tile_size)
    assert same_set(pcgc.decode(stream), points)


@settings(max_examples=40)
@given(st.integers(2, 60), st.integers(-6, 6), st.sampled_from([0, 1e3, -1e6]), st.integers(0, 999))
def test_any_floats_come_back_within_the_default_bound(count, exponent, offset, seed):
    points = (np.random.default_rng(seed).normal(size=(count, 3)) + offset) * 10.0**exponent
    assert assert_within_reported_error(points, quality=5).max_error <= default_bound(points, 0.5)


@settings(max_examples=25)
@given(
    st.integers(1, 9), st.floats(0.45, 1), st.sampled_from([8, 40, 64]), st.integers(-2000, 2000), st.integers(0, 99)
)
def test_any_dense_lump_comes_back_within_the_reported_error(quality, fill, cube_size, offset, seed):
    lump = np.argwhere(np.random.default_rng(seed).random((20, 14, 9)) < fill) + offset
    assert_within_reported_error(np.vstack([lump, [[3000, 0, 0]]]), quality=quality, cube_size=cube_size, tile_size=900)


@pytest.mark.parametrize(
    ("points", "options"),
    [
        (far_blobs(), {"quality": 5}),
        (far_blobs(), {"lossless": True}),
        (far_blobs(), {"quality": 5, "tile_size": 5000}),
        (sweep(), {"geometry_only": True, "quality": 5, "tile_size": 3000}),
    ],
    ids=["lossy", "lossless", "tiled", "sparse"],
)
def test_the_bytes_of_voxels_depend_on_neither_order_nor_threads(points, options):
    stream = pcgc.encode(points, threads=1, **options)
    assert pcgc.encode(np.random.default_rng(1).permutation(points), threads=3, **options) == stream
    assert np.array_equal(pcgc.decode(stream, threads=1), pcgc.decode(stream, threads=3))


def test_rows_that_are_not_finite_are_no_points():
    points = np.array([[1, 2, 3], [np.nan, 0, 0], [4, np.inf, 6], [7, 8, 9]])
    assert np.array_equal(pcgc.decode(pcgc.encode(points, lossless=True)), points[[0, 3]])


@pytest.mark.parametrize("points", [np.zeros((4, 2)), np.zeros(3), [[1, 2, 3], [4]], [["a", "b", "c"]]], ids=repr)
def test_what_is_not_a_cloud_is_refused(points):
    with pytest.raises(InputError, match=r"\(N, 3\)|numbers"):
        pcgc.encode(points)


@pytest.mark.parametrize("stray", [2.0**60, 3e38, 1e300])
def test_coordinates_past_any_grid_are_kept_as_they_are_or_refused(stray):
    points = [[0, 0, 0], [1, 0, 0], [2, 0, 0], [stray, 0, 0]]
    assert pcgc.decode(pcgc.encode(points)).tolist() == points
    with pytest.raises(InputError, match="too far out"):
        pcgc.encode(points, quality=5)
