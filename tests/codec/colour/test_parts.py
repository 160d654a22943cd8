import itertools

import numpy as np
import pytest
from scipy.spatial import KDTree
from support import blob

from pcgc.codec.colour import trellis, yuv
from pcgc.codec.colour.indices import Predicted, next_state
from pcgc.codec.colour.recolouring import recoloured
from pcgc.codec.colour.tree import Tree
from pcgc.codec.colour.tuning import CHROMA_GAIN, OWN_WEIGHT
from pcgc.runtime.threads import Workers

RANDOM = np.random.default_rng(0)


def test_each_split_knows_the_cells_around_its_nodes_and_keeps_neighbours_in_different_passes():
    cells = RANDOM.integers(0, 8, (300, 3))
    with Workers(1) as workers:
        tree = Tree(cells, workers)
        splits = list(tree.splits())
    assert len(splits[-1].starts) - 1 == len(cells) and splits[-1].height < 0
    for above, split in itertools.pairwise(split for split in splits if split.height >= 0):
        bits = (split.height + 1 + np.arange(3)) // 3
        places = np.roll(cells[tree.order[above.starts[:-1]]] >> bits, split.height % 3 + 1, axis=1)
        node_at = {tuple(place): node for node, place in enumerate(places, 1)}
        offsets = np.array(list(itertools.product((-1, 0, 1), repeat=3)))
        assert split.around[1:].tolist() == [[node_at.get(tuple(at), 0) for at in place + offsets] for place in places]
        passes = dict(zip(split.pairs, split.passes, strict=True))
        near = split.around[:, np.isin(abs(offsets).sum(axis=1), (1, 2))]
        assert all(passes.get(other) != own for node, own in passes.items() for other in near[node])


def test_the_trellis_keeps_to_its_states_and_beats_rounding_at_the_same_rate():
    targets, predicted = RANDOM.integers(-3000, 3000, (2000, 3)), Predicted.empty(2000)
    predicted.logits[:] = 0
    trellis.choose_multiples(predicted, targets, 0)
    for multiples in predicted.multiples.T.tolist():
        state = 0
        for value in multiples:
            assert value == 0 or value & 1 == state & 1
            state = next_state(state, abs(value) + 1 >> 1 & 1)
    assert 10 * np.log10(2**2 / 12 / np.mean((targets / 32 - predicted.multiples) ** 2)) > 0.75


def test_yuv_is_bt_709_and_gives_eight_bits_back():
    rgb = np.vstack([RANDOM.integers(0, 256, (5000, 3)), 255 * np.array(list(itertools.product((0, 1), repeat=3)))])
    matrix = np.array([[0.2126, 0.7152, 0.0722], [-0.1146, -0.3854, 0.5], [0.5, -0.4542, -0.0458]])
    assert yuv.to_yuv(rgb << 8, 64) / 4096 == pytest.approx(rgb @ matrix.T, abs=0.03)
    assert np.array_equal(yuv.to_rgb(yuv.to_yuv(rgb << 8, CHROMA_GAIN), CHROMA_GAIN) + 128 >> 8, rgb)


def test_recolouring_shares_colours_among_the_nearest_voxels_both_ways():
    true = blob(5).astype(np.int64)
    decoded, colours = np.vstack([true[::2] + np.array([1, 0, 0]), [(40, 0, 0)]]), RANDOM.uniform(0, 255, true.shape)
    squares = ((decoded[:, None] - true) ** 2).sum(axis=2)
    pulled, pushed = (squares == squares.min(axis=axis, keepdims=True) for axis in (1, 0))
    weights = OWN_WEIGHT * pulled / pulled.sum(axis=1, keepdims=True) + pushed / pushed.sum(axis=0)
    with Workers(2) as workers:
        found = recoloured(true, colours, decoded, workers)
    assert found[:-1] == pytest.approx((weights @ colours / weights.sum(axis=1, keepdims=True))[:-1])
    assert KDTree(colours[pulled[-1]]).query(found[-1])[0] < 1e-9
