import numpy as np
import pytest

from pcgc.geometry import morton


# 1,000 rows take 10 bits, so a key and its row fit in one number up to 17 bits an axis.
@pytest.mark.parametrize("bits", [1, 10, 17, 18, 21, 22, 40])
def test_rows_are_ordered_as_an_octree_visits_them_and_repeats_keep_their_order(bits):
    random = np.random.default_rng(bits)
    voxels = random.integers(0, 1 << bits, (300, 3))[random.integers(0, 300, 1000)]
    paths = [[value >> bit & 1 for bit in reversed(range(bits)) for value in voxel] for voxel in voxels.tolist()]
    wanted = sorted(range(len(voxels)), key=paths.__getitem__)
    order, starts = morton.ordering(voxels, np.zeros(3, np.int64))
    assert order.tolist() == wanted
    assert order[starts].tolist() == [row for row in wanted if paths.index(paths[row]) == row]
