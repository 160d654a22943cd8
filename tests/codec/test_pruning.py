import numpy as np
import pytest
from support import blob, d1_mse, distinct, hausdorff

import pcgc
from pcgc.codec.surface.voxels import tuning
from pcgc.codec.surface.voxels.pruning import prune, worst_error


def test_only_faint_cells_beside_a_fuller_one_are_pruned():
    fuller = [[-8, 0, 0], [-7, 0, 0], [-1, 0, 0]]
    beside, diagonal, beyond, stray = [[0, 0, 0], [1, 0, 0]], [[-9, 8, 0]], [[8, 0, 0]], [[90, 0, 0]]
    stay, pruned = prune(np.array(stray + beside + fuller + diagonal + beyond), 3, 2)
    assert (stay.tolist(), pruned.tolist()) == (stray + fuller + diagonal + beyond, beside)
    assert len(prune(np.array(beside + beyond), 3, 2)[0]) == 3


def test_the_worst_error_counts_the_pruned_voxels():
    line = np.arange(100)[:, None] * [1, 0, 0]
    assert [worst_error(np.array([[8, 3, 0], [40, 0, 5]]), line, error) for error in (1, 6, 20)] == [5, 6, 20]


def test_pruning_gives_a_thick_capture_fewer_bytes_and_less_error(monkeypatch):
    surface = blob(50).repeat(2, axis=0)
    points = distinct(np.rint(surface + np.random.default_rng(0).normal(size=surface.shape)))
    pruned = pcgc.encode_with_summary(points, quality=2)
    monkeypatch.delitem(tuning.PRUNED_VOXELS, 3)
    whole, decoded = pcgc.encode(points, quality=2), pcgc.decode(pruned.stream)
    assert len(pruned.stream) <= len(whole)
    assert d1_mse(points, decoded) < 0.95 * d1_mse(points, pcgc.decode(whole))
    assert pruned.max_error == pytest.approx(hausdorff(points, decoded))
