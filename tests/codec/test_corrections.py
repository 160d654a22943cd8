import numpy as np
import pytest
from scipy.spatial import KDTree

from pcgc.codec.surface.voxels.addresses import voxels_at
from pcgc.codec.surface.voxels.corrections import Errors, correct
from pcgc.geometry.pyramid import Level, Root
from pcgc.runtime.threads import Workers


@pytest.mark.parametrize("bound", [np.inf, 1, 2.5])
@pytest.mark.parametrize("share", [0.002, 0.05, 0.5])
@pytest.mark.parametrize("depth", [1, 2, 3])
def test_the_worst_error_is_the_true_one_and_within_the_bound(depth, share, bound):
    random = np.random.default_rng(depth)
    skeleton = Level.of_roots(Root((-64, 0, 64), depth + 3))
    while skeleton.height > depth:
        skeleton = skeleton.split((random.random((len(skeleton), 8)) < 0.4) | (np.arange(8) == 5))

    def addresses():
        scores = random.random((len(skeleton), 8**depth))
        return np.flatnonzero((scores < share) | (scores == scores.min(axis=1, keepdims=True)))

    true, decoded = addresses(), addresses()
    with Workers(2) as workers:
        toggles, error = correct(true, decoded, skeleton, bound, Errors.between(true, decoded, skeleton, workers))
    wanted, result = voxels_at(true, skeleton), voxels_at(np.setxor1d(decoded, toggles), skeleton)
    worst = max(KDTree(wanted).query(result)[0].max(), KDTree(result).query(wanted)[0].max())
    assert error == pytest.approx(worst) and worst <= bound
