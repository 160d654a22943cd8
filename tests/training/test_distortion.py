import numpy as np
import pytest
import torch

from pcgc.training.codec.batches import batch_of
from pcgc.training.codec.distortion import d1_error, error_costs, wbce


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


def test_a_wrong_voxel_costs_its_squared_distance_within_its_own_crop():
    batch = batch_of([np.array([[0, 0, 0]]), np.array([[1, 1, 1]])])
    level, true_children = batch.levels[1], np.where(batch.occupancy[1], 0, -1)
    kept = np.array([np.arange(8) == 7] * 2)
    costs = error_costs(batch, level, np.zeros((2, 8)), true_children, kept)
    assert costs.tolist() == [[3, 1, 1, 2, 1, 2, 2, 3], [3, 2, 2, 1, 2, 1, 1, 1]]
    assert d1_error(batch, level, kept) == (3 + 0) / 2
