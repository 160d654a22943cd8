import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pcgc
from pcgc.codec.voxels import adaptation
from pcgc.geometry.integer_math import isqrt, log2


@given(st.integers(0, 99), st.sampled_from([10**3, 10**9]))
def test_the_integer_solver_agrees_with_a_float_one(seed, size):
    random = np.random.default_rng(seed)
    features = random.integers(0, 511, (300, 20))
    matrix = features.T @ features * (size // 10**3) + np.identity(20, np.int64) * 1000 * size
    vector = matrix @ random.integers(-999, 999, 20) // 1000
    found = adaptation._solve(matrix, vector) / 2**adaptation.WEIGHT_BITS
    np.testing.assert_allclose(found, np.linalg.solve(matrix, vector), atol=0.002)


def test_a_step_is_clamped_to_four():
    """No golden stream has so large a step."""
    step = adaptation._solve(np.identity(3, np.int64) * (2**20 - 3), np.array([5, -5, 3]) << 20)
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
    monkeypatch.setattr(adaptation.Adapter, "_step", lambda *_: None)
    assert len(adapted) < 0.8 * len(pcgc.encode(points, **options))
