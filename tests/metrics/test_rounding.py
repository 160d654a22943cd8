import numpy as np
import pytest
from support import blob, sweep

from pcgc.metrics.rounding import rounding_of

MILLIMETRES = np.round(sweep(6, 200) * 8, 3)
SINGLE = MILLIMETRES.astype(np.float32).astype(np.float64)
MAP = (500_000, 5_400_000, 0)


def is_exact(points, voxel_size):
    worst = np.linalg.norm(np.rint(points / voxel_size) * voxel_size - points, axis=1).max()
    assert worst > 0
    return rounding_of(points).explains(worst, voxel_size)


@pytest.mark.parametrize("voxel_size", [1e-3, 5e-4, 1e-4, 2e-5, 1e-5, 3e-6, 1e-7])
def test_float32_millimetres_are_exact_on_their_grid_and_on_finer_ones(voxel_size):
    assert is_exact(SINGLE, voxel_size)


def test_rounding_is_recognised_after_printing_and_far_from_the_origin():
    assert is_exact(np.round(SINGLE, 6), 0.001)
    assert is_exact((MILLIMETRES + 1000).astype(np.float32).astype(np.float64), 0.001)
    assert is_exact(MILLIMETRES + MAP, 0.001)


@pytest.mark.parametrize(
    ("points", "voxel_size"),
    [
        (SINGLE, 0.002),
        (SINGLE, 0.0003),
        (sweep(6, 200), 1e-5),
        (MILLIMETRES + MAP, 0.002),
        (MILLIMETRES + MAP, 0.003),
        ((MILLIMETRES + MAP).astype(np.float32).astype(np.float64), 0.01),
        (np.vstack([SINGLE, [[1e6, 0, 0]]]), 0.02),
        (SINGLE, 1000),
        (np.vstack([blob(8), blob(8, (2**24 - 20, 0, 0))]), 2),
    ],
)
def test_a_real_loss_is_never_taken_for_rounding(points, voxel_size):
    assert not is_exact(points, voxel_size)
