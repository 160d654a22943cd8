import numpy as np
import pytest
import torch

from pcgc.geometry.morton import OCTANTS
from pcgc.nets.layers import Scope
from pcgc.training.codec.backend import FloatBackend
from pcgc.training.codec.batches import batch_of
from pcgc.training.codec.bricks import FAR, Bricks
from pcgc.training.codec.distortion import d1_error, open_share, true_weights, wbce, worth_of_keeping


def test_wbce_weighs_the_two_means():
    logits = torch.logit(torch.tensor([[0.5, 0.25, 0.75]]))
    assert wbce(logits, torch.tensor([[True, True, False]]), alpha=3).item() == pytest.approx((1 + 2) / 2 + 3 * 2)


def test_a_saturated_wbce_is_bounded_and_least_at_the_true_odds():
    truth = torch.tensor([[True, False]])
    assert wbce(torch.zeros(1, 2), truth, 1, saturation=0.5).item() == pytest.approx(2)
    assert wbce(torch.tensor([[-99.0, 99.0]]), truth, 1, saturation=0.5).item() == pytest.approx(2 / (1 - 0.5**0.5))
    logits = np.linspace(0, 3, 61)
    losses = [wbce(torch.full((1, 2), logit), truth, alpha=1 / 4, saturation=0.5).item() for logit in logits]
    assert logits[np.argmin(losses)] == pytest.approx(np.log(4), abs=0.05)


def test_a_worth_overrules_the_label_and_weighs_it():
    logits, truth = torch.logit(torch.tensor([[0.5, 0.25, 0.75]])), torch.tensor([[True, False, False]])
    assert wbce(logits, truth, alpha=1, worth=torch.tensor([[0, 3, -2]])).item() == pytest.approx(3 * 2 + 2 * 2 / 2)


def test_errors_are_measured_within_each_crop():
    batch = batch_of([np.array([[0, 0, 0]]), np.array([[1, 1, 1]])])
    assert d1_error(batch, batch.levels[1], np.array([np.arange(8) == 7] * 2)) == (3 + 0) / 2


def bricks_of(batch, level):
    return Bricks(FloatBackend([Scope("test").linear("layer", 1, 1)]), batch, level)


def children_of(level):
    return (level.corners >> level.height - 1)[:, None] + OCTANTS


@pytest.mark.parametrize("height", [1, 2])
@pytest.mark.parametrize("seed", range(2))
def test_the_worth_of_a_child_is_what_keeping_it_takes_off_the_two_sums(seed, height, monkeypatch):
    monkeypatch.setattr("pcgc.training.codec.distortion.STAND_INS", 999)
    random = np.random.default_rng(seed)
    batch = batch_of([np.unique(random.integers(-3 * height, 3 * height, (20, 3)), axis=0)])  # across eight bricks
    above = batch.levels[height + 1]
    level = above.split(random.random((len(above), 8)) < 0.3)  # a guess, which lacks some true cells
    kept, places = random.random((len(level), 8)) < 0.2, children_of(level)
    true, weights = children_of(batch.levels[height])[batch.occupancy[height]], true_weights(batch, height)

    def sums(chosen):
        squares = ((true[:, None] - places[chosen]) ** 2).sum(axis=2).clip(max=FAR)
        return squares.min(axis=0).sum() + weights @ squares.min(axis=1)

    worth = worth_of_keeping(bricks_of(batch, level), torch.tensor(kept), torch.tensor(weights)).numpy()
    assert weights.sum() == batch.voxels
    for one in np.identity(kept.size, bool).reshape(-1, *kept.shape):
        assert worth[one] == sums(kept & ~one) - sums(kept | one)


def test_a_hole_costs_once_whichever_voxel_on_its_line_would_close_it():
    batch = batch_of([np.array([(x, y, 0) for x in range(10) for y in range(10)])])
    level, weights = batch.levels[1], torch.ones(100)
    bricks, (x, y, z) = bricks_of(batch, level), children_of(level).transpose(2, 0, 1)
    hole, doubled = (x == 4) & (y == 7), (x == 2) & (y == 2)
    kept = torch.tensor((z == 1) & ~hole | doubled)  # beside the true plane, which is no hole
    gained = worth_of_keeping(bricks, kept, weights, hole_cost=5) - worth_of_keeping(bricks, kept, weights)
    assert np.array_equal(gained, 5 * (hole | (z == 1) & ~doubled))
    assert open_share(bricks, kept) == pytest.approx(1 / 100)
