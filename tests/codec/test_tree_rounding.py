"""No stream depends on how a k-d tree rounds its distances or breaks its ties."""

import numpy as np
import pytest
from pykdtree.kdtree import KDTree
from support import blob, painted, records_of, sweep

import pcgc
from pcgc.codec.colour.recolouring import recoloured
from pcgc.geometry import nearest
from pcgc.geometry.density import spacing_of
from pcgc.runtime.threads import Workers


class OtherTree:
    """As on a machine that fuses its sums: distances are off by an ulp, and ties fall in any order."""

    def __init__(self, points, leafsize=16):
        self._tree, self._random = KDTree(points, leafsize=leafsize), np.random.default_rng(0)

    def query(self, queries, k=1, sqr_dists=False, **limits):
        found, rows = self._tree.query(queries, k=k + 12, sqr_dists=sqr_dists, **limits)
        with np.errstate(over="ignore"):  # the largest float stands for none
            found = found * (1 + self._random.integers(-1, 2, found.shape) * 2.0**-52)
        order = np.lexsort([self._random.random(found.shape), found])[:, :k]
        found, rows = (np.take_along_axis(each, order, axis=1) for each in (found, rows))
        return (found, rows) if k > 1 else (found[:, 0], rows[:, 0])


@pytest.fixture
def on_both(monkeypatch):
    def results(work):
        here = work()
        monkeypatch.setattr(nearest, "KDTree", OtherTree)
        return here, work()

    return results


def surface(points):
    normals = np.random.default_rng(0).normal(size=points.shape)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    fields = zip(("red", "green", "blue", "nx", "ny", "nz"), [*painted(points).T, *normals.T], strict=True)
    return records_of(points, "<f8", **dict(fields))


@pytest.mark.parametrize(
    ("points", "options"),
    [
        (surface(blob(12)), {"quality": 3}),
        (surface(blob(12) * 0.1 + 0.3), {"quality": 3}),
        (sweep().round(2), {"quality": 3}),
    ],
    ids=["voxels", "decimals", "sparse"],
)
def test_another_tree_gives_the_same_stream(on_both, points, options):
    here, there = on_both(lambda: pcgc.encode(points, threads=1, **options))
    assert here == there


@pytest.mark.parametrize("step", [1, 0.1, 1e-3 / 3, 2.0**40 + 1])
def test_another_tree_gives_the_same_spacing(on_both, step):
    points = (blob(8) + 37) * step
    squares = nearest.squared_distances(points[:, None], points)
    wanted = np.sqrt(np.quantile(np.sort(squares, axis=1)[:, 1], 0.5, method="lower"))
    assert on_both(lambda: spacing_of(points)) == (wanted, wanted)


@pytest.mark.parametrize("copies", [1, 2, 40])
@pytest.mark.parametrize("step", [1, 0.1])
def test_the_first_of_the_nearest_points_is_found(on_both, step, copies):
    random = np.random.default_rng(0)
    points = random.permutation(np.repeat(blob(4), copies, axis=0)) * step
    queries = random.integers(-12, 12, (200, 3)) / 2 * step
    wanted = nearest.squared_distances(queries[:, None], points).argmin(axis=1).tolist()
    assert on_both(lambda: nearest.NearestPoints(points).rows(queries).tolist()) == (wanted, wanted)


def test_another_tree_gives_far_voxels_the_same_colours(on_both):
    true = blob(5).astype(np.int64)
    with Workers(1) as workers:
        here, there = on_both(lambda: recoloured(true, painted(true) * 1.0, true * 3, workers))
    assert np.array_equal(here, there)
