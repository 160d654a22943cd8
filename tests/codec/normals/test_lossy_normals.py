"""Lossy normals, of surfaces and of scans."""

from itertools import pairwise

import numpy as np
import pytest
from scipy.spatial import KDTree
from support import blob, records_of

import pcgc
from pcgc.codec.normals import octahedron
from pcgc.codec.normals.section import decode_normals, encode_normals
from pcgc.codec.normals.tolerance import TOLERANCES, octahedron_steps
from pcgc.errors import InputError, OptionError, StreamError
from pcgc.runtime.threads import Workers

RANDOM = np.random.default_rng(0)
POINTS = np.vstack([blob(24), blob(6, (700, 0, 0))]) + 100  # so wide that -q 5 may move voxels
NAMES = ("nx", "ny", "nz")
ODD = [[0, 0, 0], [np.nan] * 3, [0, np.nan, 1], [np.inf, 0, 0], [0.5, 0, 0], [3, 4, 0], [1e30, 0, -0.0]]
SURFACE, SCAN = {"lossless": True}, {"keep_order": True}


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


SMOOTH = unit(POINTS - POINTS[:-500].mean(axis=0))
ANY = unit(RANDOM.normal(size=POINTS.shape))


def degrees(a, b):
    return np.degrees(2 * np.arcsin(np.linalg.norm(unit(a) - unit(b), axis=1) / 2))


def cloud_of(normals, kind="<f4", points=POINTS):
    return records_of(points, **dict(zip(NAMES, normals.astype(kind).T, strict=True)))


def round_trip(normals, kind="<f4", **options):
    """The summary, and the normals of the input and of the output where a point lies in both."""
    encoded = pcgc.encode_with_summary(cloud_of(normals, kind), verify=True, **options)
    decoded = pcgc.decode_cloud(encoded.stream)
    distances, nearest = KDTree(POINTS).query(decoded.points)
    return encoded, normals.astype(kind).astype(float)[nearest[distances == 0]], decoded.normals[distances == 0]


@pytest.mark.parametrize(("options", "tolerance"), [({}, 4), ({"quality": 9}, 1), ({"normal_quality": 1}, 16)])
def test_a_surfaces_tolerance_follows_the_quality(options, tolerance):
    encoded, true, found = round_trip(ANY, **options)
    assert 0.9 * tolerance < degrees(true, found).max() <= encoded.max_normal_error + 1e-9 <= tolerance
    assert "normals" in encoded.lossy and sum(encoded.field_bytes.values()) == encoded.droppable_bytes["normals"]
    assert sum(encoded.field_bytes.values()) + sum(encoded.other_bytes.values()) == encoded.size


@pytest.mark.parametrize("options", [SURFACE, SCAN, SCAN | {"quality": 9}, {"normal_quality": "lossless"}])
def test_normals_are_otherwise_exact(options):
    encoded, true, found = round_trip(ANY, **options)
    assert encoded.max_normal_error == 0 and np.array_equal(true, found)


@pytest.mark.parametrize("options", [SURFACE, SCAN, SCAN | {"fast": True}])
@pytest.mark.parametrize("kind", ["<f4", ">f4", "<f8", ">f8"])
def test_unit_normals_keep_the_stated_error_and_others_stay_exact(options, kind):
    normals = np.vstack([ODD, np.eye(3), -np.eye(3), ANY[len(ODD) + 6 :].round(2)])
    encoded, true, found = round_trip(normals, kind, normal_quality=5, **options)
    is_unit = abs(np.linalg.norm(true, axis=1) - 1) < 0.1
    assert np.count_nonzero(~is_unit) == len(ODD) and true[~is_unit].tobytes() == found[~is_unit].tobytes()
    assert degrees(true[is_unit], found[is_unit]).max() == pytest.approx(encoded.max_normal_error)
    assert encoded.lossy[0] == "normals" and encoded.max_normal_error <= 4
    assert np.linalg.norm(found[is_unit], axis=1) == pytest.approx(1)


def test_the_side_that_normals_face_costs_at_most_its_own_bit():
    signs = RANDOM.choice([-1, 1], (len(SMOOTH), 1))
    outwards, inwards, unoriented = (
        8 * round_trip(normals, normal_quality=5, **SURFACE)[0].field_bytes["normals"] / len(POINTS)
        for normals in (SMOOTH, -SMOOTH, SMOOTH * signs)
    )
    assert outwards < 1.5 and inwards == pytest.approx(outwards, abs=0.1) and unoriented < outwards + 1.1


def test_the_geometry_predicts_normals_that_were_fitted_to_it():
    around = POINTS[KDTree(POINTS).query(POINTS, 20)[1]]
    around = around - around.mean(axis=1, keepdims=True)
    fitted = np.linalg.eigh(around.transpose(0, 2, 1) @ around)[1][:, :, 0]
    own, turned = (  # a rotation keeps all that the neighbours' normals tell
        round_trip(normals, normal_quality=5, **SURFACE)[0].field_bytes["normals"]
        for normals in (fitted, np.roll(fitted, 1, axis=1))
    )
    assert own < 0.95 * turned


@pytest.mark.parametrize(("normals", "kind"), [(POINTS / 7, "<f4"), (SMOOTH * 127, "i1"), (SMOOTH, "<f2")])
def test_what_is_no_float_direction_is_not_rounded(normals, kind):
    encoded, true, found = round_trip(normals, kind, normal_quality=1, **SURFACE)
    assert "normals" not in encoded.lossy and np.array_equal(true, found)


def test_a_few_distinct_normals_stay_exact_where_that_is_smaller():
    encoded, true, found = round_trip(np.tile([0.6, 0, 0.8], (len(POINTS), 1)), normal_quality=5, **SURFACE)
    assert "normals" not in encoded.lossy and np.array_equal(true, found)


def test_a_scans_fields_and_preview_are_those_of_the_whole():
    stream = pcgc.encode(cloud_of(ANY), normal_quality=5, **SCAN)
    whole = pcgc.decode_cloud(stream)
    assert np.array_equal(pcgc.decode_cloud(stream, fields=["ny"]).records["ny"], whole.records["ny"])
    assert set(map(tuple, pcgc.decode_cloud(stream, preview=True).normals)) <= set(map(tuple, whole.normals))


def test_a_rate_between_two_qualities_is_met_by_the_tolerance():
    cloud = cloud_of(ANY)
    rate = sum(pcgc.encode_with_summary(cloud, quality=quality).bpp for quality in (5, 6)) / 2
    encoded = pcgc.encode_with_summary(cloud, bpp=rate)
    assert encoded.bpp == pytest.approx(rate, rel=0.05) and 2.8 < encoded.max_normal_error < 4


def test_a_normal_that_looks_rounded_is_refused():
    with pytest.raises(InputError, match="leave out --normal-quality"):
        pcgc.encode(cloud_of(np.vstack([[1, 2, octahedron.MARK], ANY[1:]])), normal_quality=5, **SCAN)


@pytest.mark.parametrize("options", [{"normal_quality": 10}, {"normal_quality": 5, "geometry_only": True}])
def test_a_wrong_option_is_named(options):
    with pytest.raises(OptionError, match="--normal-quality"):
        pcgc.encode(cloud_of(ANY), **options)


@pytest.mark.parametrize("tolerance", TOLERANCES)
def test_the_octahedron_keeps_each_tolerance(tolerance):
    true, steps = unit(RANDOM.normal(size=(100_000, 3))), octahedron_steps(tolerance)
    found = true.copy()
    octahedron.round_normals(found, steps)
    octahedron.restore_records(found.view(np.uint8), 24, (0, 8, False), (8, 8, False), (16, 8, False), steps)
    assert 0.9 * tolerance < degrees(true, found).max() < tolerance


def test_several_runs_decode_on_any_threads_with_repeated_and_far_voxels():
    voxels = np.vstack([np.repeat(POINTS, 2, axis=0) + shift for shift in range(0, 2**40, 2**37)]).astype(np.int64)
    true, sizes = np.resize(np.repeat(SMOOTH, 2, axis=0), voxels.shape), []
    with Workers(1) as one, Workers(2) as two:
        for tolerance in (1, 4, 16):
            section, decoded = encode_normals(true, voxels, tolerance, two)
            assert np.array_equal(decode_normals(section, voxels, one), decoded)
            assert len(voxels) > 2**16 and degrees(true, decoded).max() < tolerance
            sizes.append(len(section))
    assert all(fine > coarse for fine, coarse in pairwise(sizes))


def test_any_bytes_decode_to_unit_normals_or_none():
    voxels = POINTS.astype(np.int64)
    with Workers(1) as workers:
        for block in (b"", b"\xff" * 100, *(RANDOM.bytes(100) for _ in range(10))):
            lengths = np.linalg.norm(
                decode_normals(b"\xff\xff\3" + bytes([len(block)]) + block, voxels, workers), axis=1
            )
            assert set(lengths.round(9)) <= {0, 1}
        with pytest.raises(StreamError, match="pitch"):
            decode_normals(b"\0\0", voxels, workers)
