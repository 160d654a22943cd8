import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pcgc.geometry import morton
from pcgc.geometry.neighbours import ABSENT, OFFSETS, REACH
from pcgc.geometry.pyramid import Level, Root, occupancies


def finest_level(voxels):
    root = Root.around(voxels.min(axis=0), voxels.max(axis=0))
    occupancy, level = occupancies(voxels, root), Level.of_roots(root)
    while level.height:
        level = level.split(occupancy[level.height])
    return level


@given(st.sampled_from([2, 11, 12, 21, 22, 43, 50]), st.integers(1, 200), st.integers(0, 99))
def test_a_pyramid_gives_back_its_distinct_voxels(bits, count, seed):
    voxels = np.random.default_rng(seed).integers(-(2**bits), 2**bits, (count, 3))
    voxels = np.vstack([voxels, voxels[:5], voxels[:5] + 1])
    expected = sorted(set(map(tuple, voxels)))
    assert sorted(map(tuple, finest_level(voxels).corners)) == expected
    assert sorted(map(tuple, morton.distinct(voxels))) == expected


def test_levels_below_the_root_are_aligned_to_the_origin():
    level = finest_level(np.array([[-5, 63, 64], [1023, 1024, 70000]]))
    while level.parent:
        assert not (level.corners % 2**level.height).any()
        level = level.parent


def test_the_adjacent_table_equals_a_search():
    level = finest_level(np.random.default_rng(0).integers(-9, 9, (1500, 3)))
    rows = {tuple(corner): row for row, corner in enumerate(level.corners)}
    expected = [[rows.get(tuple(corner + offset), ABSENT) for offset in OFFSETS] for corner in level.corners]
    assert level.adjacent.tolist() == expected


@pytest.mark.parametrize("origin", [0, -70, 2**40])
def test_the_nearest_table_widens_the_adjacent_one_by_direction(origin):
    level = finest_level(np.random.default_rng(0).integers(0, (150, 150, 4), (3000, 3)) + origin)
    adjacent, nearest = level.adjacent, level.nearest
    assert (nearest == adjacent)[adjacent != ABSENT].all()
    assert np.count_nonzero(nearest != ABSENT) > 4 * np.count_nonzero(adjacent != ABSENT)
    rows, columns = np.nonzero(nearest != ABSENT)
    offsets = level.corners[nearest[rows, columns]] - level.corners[rows]
    assert (np.sign(offsets) == OFFSETS[columns]).all()
    assert abs(offsets).max() <= REACH
