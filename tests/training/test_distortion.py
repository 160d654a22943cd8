import numpy as np
import pytest
import torch

from pcgc.geometry.morton import OCTANTS
from pcgc.training.codec.batches import batch_of
from pcgc.training.codec.distortion import DEAREST_VOXEL, d1_error, wbce, worth_of_keeping


def test_wbce_weighs_the_two_means():
    logits = torch.logit(torch.tensor([[0.5, 0.25, 0.75]]))
    assert wbce(logits, np.array([[True, True, False]]), alpha=3) == pytest.approx((1 + 2) / 2 + 3 * 2)


def test_a_saturated_wbce_is_bounded_and_least_at_the_true_odds():
    truth = np.array([[True, False]])
    assert wbce(torch.zeros(1, 2), truth, 1, saturation=0.5) == pytest.approx(2)
    assert wbce(torch.tensor([[-99.0, 99.0]]), truth, 1, saturation=0.5) == pytest.approx(2 / (1 - 0.5**0.5))
    logits = np.linspace(0, 3, 61)
    losses = [wbce(torch.full((1, 2), logit), truth, alpha=1 / 4, saturation=0.5) for logit in logits]
    assert logits[np.argmin(losses)] == pytest.approx(np.log(4), abs=0.05)


def test_a_worth_overrules_the_label_and_weighs_it():
    logits, truth = torch.logit(torch.tensor([[0.5, 0.25, 0.75]])), np.array([[True, False, False]])
    assert wbce(logits, truth, alpha=1, worth=np.array([[0, 3, -2]])) == pytest.approx(3 * 2 + 2 * 2 / 2)


def test_errors_are_measured_within_each_crop():
    batch = batch_of([np.array([[0, 0, 0]]), np.array([[1, 1, 1]])])
    assert d1_error(batch, batch.levels[1], np.array([np.arange(8) == 7] * 2)) == (3 + 0) / 2


@pytest.mark.parametrize("seed", range(4))
def test_the_worth_of_a_voxel_is_what_keeping_it_takes_off_the_two_sums(seed, monkeypatch):
    monkeypatch.setattr("pcgc.training.codec.distortion.STAND_INS", 64)
    random = np.random.default_rng(seed)
    batch = batch_of([np.unique(random.integers(0, 4, (12, 3)), axis=0)])
    level, truth = batch.levels[1], batch.occupancy[1]
    kept = random.random(truth.shape) < 0.2
    places = level.corners[:, None] + OCTANTS

    def sums(chosen):
        squares = ((places[truth][:, None] - places[chosen]) ** 2).sum(axis=2).clip(max=DEAREST_VOXEL)
        return squares.min(axis=0).sum() + squares.min(axis=1).sum()

    worth = worth_of_keeping(batch, level, np.zeros(truth.shape), truth, kept)
    for one in np.identity(truth.size, bool).reshape(-1, *truth.shape):
        assert worth[one] == sums(kept & ~one) - sums(kept | one)
