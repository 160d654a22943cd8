"""What is kept with no options: everything, unless the cloud is a voxelised surface."""

import numpy as np
import pytest
from support import blob, default_bound, distinct, hausdorff, records_of, same_set, scan, sweep, voxelised

import pcgc

SURFACE = voxelised(12)
random = np.random.default_rng(0)
COLOURS = dict(zip(("red", "green", "blue"), random.integers(0, 256, (3, len(SURFACE)), "u1"), strict=True))
OUTWARDS = (SURFACE - SURFACE.mean(axis=0)).T.astype("f4")
NORMALS = dict(zip(("nx", "ny", "nz"), OUTWARDS / np.linalg.norm(OUTWARDS, axis=0), strict=True))


@pytest.mark.parametrize("fields", [{}, COLOURS, COLOURS | NORMALS], ids=["bare", "colours", "normals"])
def test_a_voxelised_surface_goes_through_the_autoencoder_with_its_colours_and_normals(fields):
    records = records_of(SURFACE, **fields)
    encoded = pcgc.encode_with_summary(records)
    assert encoded.stream == pcgc.encode(records, quality=5)
    assert not encoded.keeps_voxels and encoded.not_held == ("order",) and not encoded.exact
    assert encoded.lossy == ("positions", *["colours", "normals"][: len(fields) // 3], "order")
    decoded = pcgc.decode_cloud(encoded.stream)
    assert set(decoded.fields) == set(fields)
    assert hausdorff(SURFACE, decoded.points) <= encoded.max_error <= default_bound(SURFACE, 6)


@pytest.mark.parametrize(
    ("shift", "is_lossy"),
    [
        (-SURFACE.min(axis=0), True),
        (-SURFACE.min(axis=0) - (0, 1, 0), False),
        (65_535 - SURFACE.max(axis=0), True),
        (65_535 - SURFACE.max(axis=0) + (0, 0, 1), False),
    ],
    ids=["0", "-1", "65,535", "65,536"],
)
def test_a_voxelised_surface_lies_from_0_to_65535(shift, is_lossy):
    assert pcgc.encode_with_summary(SURFACE + shift).exact != is_lossy


ALMOST_VOXELISED = {
    "in metres": records_of(SURFACE * 0.37, **COLOURS, **NORMALS),
    "voxel centres": records_of(SURFACE + 0.5, **COLOURS),
    "negative": records_of(SURFACE - 64, **COLOURS),
    "a duplicate": records_of(SURFACE, **COLOURS)[np.r_[0, : len(SURFACE)]],
    "a row that is no point": records_of(np.vstack([SURFACE[1:], [[np.nan] * 3]]), **COLOURS),
    "a label": records_of(SURFACE, **COLOURS, label=np.arange(len(SURFACE), dtype="u2")),
}
EXACT = ALMOST_VOXELISED | {
    "millimetres": scan(),
    "nothing": scan()[:0],
    "decimals": records_of((sweep() + np.array([500_000, 0, 0])).round(4), "<f8"),
    "one long number": records_of([*sweep(3, 50).round(3), [1, 2, 412.3000000000001]], "<f8"),
    "floats on no grid": records_of(sweep(6, 100), time=np.linspace(0, 1, 600)),
    "doubles on no grid": records_of(sweep(6, 100), "<f8"),
    "sparse whole numbers": records_of(random.integers(0, 1024, (500, 3)), "<u2"),
    "duplicates": records_of(np.repeat(np.rint(sweep() * 100), 2, axis=0), ">i2"),
    "organised": records_of(np.indices((40, 30, 1)).reshape(3, -1).T).reshape(40, 30),
    "zeros and no points": records_of([[-0.0, 0, 1], [np.nan, 2, 3], [4, 5, np.finfo("f4").min], [-0.0, 0, 1]]),
}


@pytest.mark.parametrize("name", EXACT)
def test_any_other_cloud_comes_back_bit_for_bit(name):
    encoded = pcgc.encode_with_summary(EXACT[name])
    assert (encoded.exact, encoded.whole, encoded.max_error, encoded.lossy) == (True, True, 0, ())
    assert pcgc.decode_cloud(encoded.stream).records.tobytes() == EXACT[name].tobytes()


@pytest.mark.parametrize(
    "options",
    [{"fast": True}, {"colour_quality": 5}, {"any_order": True}, {"geometry_only": True}, {"drop": "colours"}],
    ids=str,
)
@pytest.mark.parametrize("name", ["in metres", "negative", "a row that is no point"])
def test_an_option_that_chooses_no_error_moves_no_point(name, options):
    points = np.column_stack([ALMOST_VOXELISED[name][axis] for axis in "xyz"])
    encoded = pcgc.encode_with_summary(ALMOST_VOXELISED[name], **options)
    assert "positions" not in encoded.lossy and "normals" not in set(encoded.lossy) - set(encoded.not_held)
    assert same_set(pcgc.decode(encoded.stream), points[~np.isnan(points[:, 0])])


def test_dropping_the_field_that_kept_a_cloud_exact_leaves_the_rest_exact():
    encoded = pcgc.encode_with_summary(ALMOST_VOXELISED["a label"], drop="label")
    assert encoded.lossy == ("label",)
    assert pcgc.decode_cloud(encoded.stream).records.tobytes() == records_of(SURFACE, **COLOURS).tobytes()


def test_a_meshs_vertices_are_no_voxelised_surface(tmp_path):
    (tmp_path / "mesh.obj").write_text("".join(f"v {x} {y} {z}\n" for x, y, z in SURFACE) + "f 1 2 3\n")
    assert np.array_equal(pcgc.decode(pcgc.encode(pcgc.read(tmp_path / "mesh.obj"))), SURFACE)


def test_keeping_its_order_makes_a_voxelised_surface_exact():
    records = records_of(SURFACE, **COLOURS, **NORMALS)
    assert pcgc.decode_cloud(pcgc.encode(records, keep_order=True)).records.tobytes() == records.tobytes()


@pytest.mark.parametrize("name", ["in metres", "voxel centres", "negative", "a duplicate", "a row that is no point"])
def test_any_dense_cloud_goes_through_the_autoencoder_with_a_quality(name):
    encoded = pcgc.encode_with_summary(ALMOST_VOXELISED[name], quality=5)
    assert not encoded.keeps_voxels and encoded.lossy[:2] == ("positions", "colours") and "order" in encoded.lossy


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
        blob(10) * 4 + 64,
        blob(4) * 4 + 65,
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
