"""What is kept with no options: a surface as voxels, and a scan whole."""

import numpy as np
import pytest
from support import blob, default_bound, distinct, far_blobs, hausdorff, records_of, same_set, scan, sweep

import pcgc

SURFACE = far_blobs(12)
random = np.random.default_rng(0)
COLOURS = dict(zip(("red", "green", "blue"), random.integers(0, 256, (3, len(SURFACE)), "u1"), strict=True))
NORMALS = dict(zip(("nx", "ny", "nz"), np.full((3, len(SURFACE)), 3**-0.5, "f4"), strict=True))


@pytest.mark.parametrize("fields", [{}, COLOURS, COLOURS | NORMALS], ids=["bare", "colours", "normals"])
def test_a_surface_goes_through_the_autoencoder_with_its_colours_and_normals(fields):
    records = records_of(SURFACE, **fields)
    encoded = pcgc.encode_with_summary(records)
    assert encoded.stream == pcgc.encode(records, quality=5)
    assert not encoded.keeps_voxels and encoded.not_held == ("order",)
    decoded = pcgc.decode_cloud(encoded.stream)
    assert set(decoded.fields) == set(fields)
    assert hausdorff(SURFACE, decoded.points) <= encoded.max_error <= default_bound(SURFACE, 6)


@pytest.mark.parametrize(
    "records",
    [
        scan(),
        scan()[:0],
        records_of((sweep() + np.array([500_000, 0, 0])).round(4), "<f8"),
        records_of(np.repeat(np.rint(sweep() * 100), 2, axis=0), ">i2"),
        records_of(SURFACE, label=np.arange(len(SURFACE), dtype="u2")),
        records_of(np.indices((40, 30, 1)).reshape(3, -1).T).reshape(40, 30),
        records_of([[-0.0, 0, 1], [np.nan, 2, 3], [4, 5, np.finfo("f4").min], [-0.0, 0, 1]]),
    ],
    ids=["millimetres", "nothing", "decimals", "duplicates", "dense with a label", "organised", "zeros and no points"],
)
def test_a_scan_on_a_grid_of_its_own_is_exact(records):
    encoded = pcgc.encode_with_summary(records)
    assert (encoded.whole, encoded.max_error, encoded.not_held) == (True, 0, ())
    assert pcgc.decode_cloud(encoded.stream).records.tobytes() == records.tobytes()


@pytest.mark.parametrize("stretch", [(1, 1, 1), (1000, 1000, 1000), (1, 1, 0.01), (1, 1, 0)], ids=str)
@pytest.mark.parametrize("kind", ["<f4", "<f8"])
def test_any_other_scan_is_rounded_to_the_coarsest_power_of_ten_that_is_fine_enough(stretch, kind):
    points = np.random.default_rng(0).uniform(-9, 9, (2000, 3)) * stretch
    records = records_of(points, kind, time=np.linspace(0, 1, 2000))
    points = np.column_stack([records[axis] for axis in "xyz"]).astype("f8")
    encoded = pcgc.encode_with_summary(records)
    decoded, sides = pcgc.decode_cloud(encoded.stream), np.ptp(points, axis=0)
    coarsest = min(default_bound(points, 1 / 20), sides[sides > 0].min() / 4096)
    step = 10 ** np.floor(np.log10(coarsest))
    assert encoded.grid.voxel_size == pytest.approx((step,) * 3)
    np.testing.assert_allclose(decoded.points, np.floor(points / step + 0.5) * step, rtol=2e-7, atol=step / 1e6)
    assert np.linalg.norm(decoded.points - points, axis=1).max() <= encoded.max_error
    assert decoded.records.dtype == records.dtype and np.array_equal(decoded.records["time"], records["time"])
    assert (encoded.whole, encoded.ordered, encoded.exact_fields) == (False, True, ("time",))


def test_a_surface_of_distinct_whole_numbers_is_a_set_even_when_lossless():
    records = records_of(SURFACE, **COLOURS)
    encoded = pcgc.encode_with_summary(records, lossless=True)
    assert not encoded.ordered and encoded.exact_fields == records.dtype.names
    assert np.array_equal(np.sort(pcgc.decode_cloud(encoded.stream).records), np.sort(records))


@pytest.mark.parametrize(
    "points",
    [SURFACE * 0.37, np.vstack([SURFACE, SURFACE[:1]]), np.vstack([SURFACE, [[np.nan] * 3]])],
    ids=["fractions", "a duplicate", "a row that is no point"],
)
def test_any_other_surface_keeps_its_records_when_lossless(points):
    assert pcgc.decode_cloud(pcgc.encode(points, lossless=True)).records.tobytes() == points.tobytes()


@pytest.mark.parametrize("geometry_only", [False, True])
@pytest.mark.parametrize(
    "points",
    [
        random.integers(0, 60, (1500, 3)) * 4,
        blob(10) * 4,
        blob(4) * 4 + 1,
        np.indices((40, 40, 1)).reshape(3, -1).T * 4,
        np.vstack([np.indices((12, 12, 12)).reshape(3, -1).T, [[900, 0, 0]]]),
        random.choice(random.normal(size=30), (1500, 3)),
        random.normal(size=(3, 3)),
    ],
    ids=["sparse lattice", "dense lattice", "small lattice", "plane", "block", "few values", "three points"],
)
def test_a_lossy_default_is_never_larger_than_lossless(points, geometry_only):
    lossless = pcgc.encode(points, lossless=True, geometry_only=geometry_only)
    assert len(pcgc.encode(points, geometry_only=geometry_only)) <= len(lossless)
    if points.dtype.kind == "i":
        assert len(pcgc.encode(points, geometry_only=geometry_only, quality=5)) <= len(lossless)


def test_points_that_rounding_merged_are_not_called_duplicates():
    points = np.array([[0, 0, 0], [0.1, 0, 0], [0.2, 0, 0], [5, 5, 5]])
    for extra, duplicates in ((points[:0], 0), (points[3:], 1)):
        cloud = np.vstack([points, extra])
        encoded = pcgc.encode_with_summary(cloud, geometry_only=True, voxel_size=1, lossless=True)
        assert (encoded.voxels, encoded.duplicates) == (2, duplicates)
        assert ("duplicates" in encoded.not_held) == bool(duplicates)
        assert same_set(pcgc.decode(encoded.stream), distinct(np.rint(points)))
