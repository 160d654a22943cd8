"""The autoencoder's distortion: the paper's WBCE, and two changes that bring it nearer to D1."""

import math

import numpy as np
import torch
from pykdtree.kdtree import KDTree
from torch import Tensor
from torch.nn import functional

from pcgc.arrays import Bools, Floats, Ints
from pcgc.geometry import morton
from pcgc.geometry.pyramid import Level
from pcgc.training.codec.batches import Batch

DEAREST_VOXEL = 9  # a squared distance; rarer and larger errors would swamp a batch's gradient
UNLIKELY = -3  # a logit. Most empty voxels lie below it and add almost nothing to the loss, so they are not measured.


def wbce(logits: Tensor, truth: Bools, alpha: float, saturation: float = 0.0, costs: Floats | float = 1.0) -> Tensor:
    """The mean of −log2 p over the occupied voxels, plus α times the mean of −log2 (1 − p) over the empty ones.

    D1 counts a wrong voxel once however sure the network was. With a `saturation` q, −log2 p gives way to the bounded
    (1 − p^q) / (1 − 2^−q), of logits divided by 1 − q so that the best ones are still the true log-odds.
    """
    occupied = np.count_nonzero(truth)
    weights = costs * np.where(truth, 1 / max(occupied, 1), alpha / max(truth.size - occupied, 1))
    signs, weighting = (torch.from_numpy(array).to(logits) for array in (2.0 * truth - 1, weights))
    log_p = functional.logsigmoid(logits * signs / (1 - saturation))
    losses = (saturation * log_p).expm1() / (2**-saturation - 1) if saturation else log_p / -math.log(2)
    return (losses * weighting).sum()


def error_costs(batch: Batch, level: Level, logits: Floats, true_children: Ints, kept: Bools) -> Floats:
    """(N, 8): about what it adds to D1 to get each child of a guessed level wrong."""
    truth, costs = true_children >= 0, np.ones(kept.shape)
    if level.height > 1:  # a lost cell loses its voxels; a false one adds few, but farther off the higher it is
        finest = batch.levels[1]
        voxels = np.bincount(finest.ancestors(level.height - 1), batch.occupancy[1].sum(axis=1))
        costs[truth] = voxels[true_children[truth]] / 2 ** (level.height - 2)
        return costs
    missed, likely = truth & ~kept, ~truth & (kept | (logits > UNLIKELY))
    costs[missed] = _squared_distances(_children(level, missed), _children(level, kept))
    costs[likely] = _squared_distances(_children(level, likely), _children(batch.levels[1], batch.occupancy[1]))
    return costs.clip(max=DEAREST_VOXEL)


def d1_error(batch: Batch, level: Level, kept: Bools) -> float:
    """The larger of the mean squared distances, each way, between the batch and the kept children of a level 1."""
    true, found = _children(batch.levels[1], batch.occupancy[1]), _children(level, kept)
    return float(max(_squared_distances(true, found).mean(), _squared_distances(found, true).mean()))


def _children(level: Level, chosen: Bools) -> Floats:
    """The chosen voxels of a level 1. Crops overlap in space, so a fourth coordinate keeps them apart."""
    top = level
    while top.parent:
        top = top.parent
    rows, octants = np.nonzero(chosen)
    crops = level.ancestors(top.height)[rows] << top.height + 1
    return np.column_stack([level.corners[rows] + morton.OCTANTS[octants], crops]).astype(np.float64)


def _squared_distances(queries: Floats, targets: Floats) -> Floats:
    return KDTree(targets).query(queries, sqr_dists=True)[0]
