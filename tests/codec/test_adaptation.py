import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import blob, same_set

import pcgc
from pcgc.codec.surface.voxels import adaptation, regression
from pcgc.codec.surface.voxels.surface_groups import SurfaceGroups
from pcgc.geometry.integer_math import isqrt, log2
from pcgc.geometry.morton import OCTANTS
from pcgc.geometry.neighbours import OFFSETS
from pcgc.geometry.pyramid import Level, Root, occupancies
from pcgc.nets.shipped import DENSE, shipped_path


def solved(matrix, vector):
    regression.solve(np.column_stack([matrix, vector]), step := np.empty(len(vector), np.int64))
    return step


@given(st.integers(0, 99), st.sampled_from([10**3, 10**9]))
def test_the_integer_solver_agrees_with_a_float_one(seed, size):
    random = np.random.default_rng(seed)
    features = random.integers(0, 511, (300, 20))
    matrix = features.T @ features * (size // 10**3) + np.identity(20, np.int64) * 1000 * size
    vector = matrix @ random.integers(-999, 999, 20) // 1000
    found = solved(matrix, vector) / 2**regression.WEIGHT_BITS
    np.testing.assert_allclose(found, np.linalg.solve(matrix, vector), atol=0.002)


@given(st.integers(0, 999), st.sampled_from([3, 30, 50]))
def test_the_solver_follows_the_format_even_where_its_numbers_wrap(seed, bits):
    system = np.random.default_rng(seed).integers(-(2**bits), 2**bits, (12, 13))
    found = solved(system[:, :12], system[:, 12])
    system >>= max(int(abs(system).max()).bit_length() - 30, 0)
    system[range(12), range(12)] += 12
    for k in range(12):
        rows = np.arange(12) != k
        system[rows, k + 1 :] -= system[rows, k, None] * system[k, k + 1 :] // max(system[k, k], 1)
    assert (
        found.tolist() == np.clip((system[:, 12] << 16) // np.maximum(system.diagonal(), 1), -(2**18), 2**18).tolist()
    )


def test_a_step_is_clamped_to_four():
    """No golden stream has so large a step."""
    step = solved(np.identity(3, np.int64) * (2**20 - 3), np.array([5, -5, 3]) << 20)
    assert step.tolist() == [4 << 16, -4 << 16, 3 << 16]


@given(st.integers(1, 2**26 - 1))
def test_integer_roots_and_logarithms_are_exact(root):
    assert isqrt(np.array([root**2 - 1, root**2, root**2 + 2 * root])).tolist() == [root - 1, root, root]
    assert log2(np.array([root]), 64)[0] == pytest.approx(64 * np.log2(root), abs=7)


def test_the_codec_learns_a_pattern_that_no_training_cloud_has(monkeypatch):
    random = np.random.default_rng(0)
    points = random.choice(random.integers(0, 2**13, 40), (4000, 3))  # forty values on each axis
    options = {"lossless": True, "geometry_only": True, "tile_size": 4000}
    adapted = pcgc.encode(points, **options)
    monkeypatch.setattr(adaptation, "FEWEST_FOR_A_STEP", 2**40)
    assert len(adapted) < 0.8 * len(pcgc.encode(points, **options))


def test_a_surfaces_keys_are_those_of_the_format():
    voxels = np.unique(np.random.default_rng(0).integers(-20, 0, (3000, 3)), axis=0)
    root = Root.around(voxels.min(axis=0), voxels.max(axis=0))
    occupancy = occupancies(voxels, root)
    level, occupied = Level.of_roots(root).descendants(occupancy, 1)[1], set(map(tuple, voxels.tolist()))
    cells, rows = set(map(tuple, level.corners.tolist())), np.arange(0, len(level), 37, np.int32)

    def pattern(child, octant, reach):
        places = [(n, child + offset) for n, offset in enumerate(OFFSETS) if abs(offset).sum() <= reach]
        may_be = [
            n
            for n, at in places
            if tuple(at & ~1) in cells and ((at & 1) @ (4, 2, 1) >= octant or tuple(at) in occupied)
        ]
        return sum(1 << n for n in may_be) + (octant << 27)

    for octant in range(8):
        known = (occupancy[1][:, :octant] @ (1 << np.arange(octant))).astype(np.uint8)
        for row, found in zip(rows, SurfaceGroups(level).keys(octant, rows, known, 18), strict=True):
            child = level.corners[row] + OCTANTS[octant]
            x, y, z = (child % 2**15).tolist()
            around = sum(1 << n for n, offset in enumerate(OFFSETS) if tuple(level.corners[row] + 2 * offset) in cells)
            keys = [
                x,
                y,
                z,
                (x << 15) + y,
                (y << 15) + z,
                (z << 15) + x,
                pattern(child, octant, 3),
                pattern(child, octant, 2),
            ]
            keys.append(pattern(child, octant, 1) + ((x >> 4 << 22) + (y >> 4 << 11) + (z >> 4) << 30))
            keys.append(around + (octant << 27) + (int(known[row]) << 30))
            assert found.tolist() == [key * 0x9E3779B97F4A7C15 % 2**64 >> 46 for key in keys]


@pytest.mark.parametrize(("quality", "counted"), [(4, True), (5, False), (6, True)])
def test_a_surface_is_counted_unless_its_mode_goes_without(monkeypatch, quality, counted):
    options = {"quality": quality, "model": shipped_path(DENSE)}
    stream = pcgc.encode(blob(30), **options)
    monkeypatch.setattr(adaptation, "SURFACE", adaptation.UNCOUNTED)
    assert (stream != pcgc.encode(blob(30), **options)) == counted


def test_counts_learn_the_planes_and_lines_of_an_extruded_shape(monkeypatch):
    outline = np.cumsum(np.random.default_rng(0).integers(-1, 2, (400, 2)), axis=0)
    voxels = np.unique(np.c_[outline.repeat(50, axis=0), np.tile(np.arange(50), 400)], axis=0)
    options = {"lossless": True, "model": shipped_path(DENSE)}
    counted = pcgc.encode(voxels, **options)
    assert same_set(pcgc.decode(counted), voxels)
    monkeypatch.setattr(adaptation, "SURFACE", adaptation.UNCOUNTED)
    assert len(counted) < 0.8 * len(pcgc.encode(voxels, **options))
