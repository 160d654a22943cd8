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

DEAREST_VOXEL = 12  # a squared distance; rarer and larger errors would swamp a batch's gradient
UNLIKELY = -3  # a logit. Most empty voxels lie below it and add almost nothing to the loss, so they are not measured.
STAND_INS = 6  # the candidates nearest to a missed voxel, which get credit for how near they would come


def wbce(logits: Tensor, truth: Bools, alpha: float, saturation: float = 0.0, worth: Floats | None = None) -> Tensor:
    """The mean of −log2 p over the occupied voxels, plus α times the mean of −log2 (1 − p) over the empty ones.

    D1 counts a wrong voxel once however sure the network was. With a `saturation` q, −log2 p gives way to the bounded
    (1 − p^q) / (1 − 2^−q), of logits divided by 1 − q so that the best ones are still the true log-odds.
    With each voxel's `worth`, its sign is the label, and its size a further weight.
    """
    occupied = np.count_nonzero(truth)
    worth = 2.0 * truth - 1 if worth is None else worth
    weights = abs(worth) * np.where(worth > 0, 1 / max(occupied, 1), alpha / max(truth.size - occupied, 1))
    signs, weighting = (torch.from_numpy(array).to(logits) for array in (np.sign(worth), weights))
    log_p = functional.logsigmoid(logits * signs / (1 - saturation))
    losses = (saturation * log_p).expm1() / (2**-saturation - 1) if saturation else log_p / -math.log(2)
    return (losses * weighting).sum()


def worth_of_keeping(batch: Batch, level: Level, logits: Floats, truth: Bools, kept: Bools) -> Floats:
    """(N, 8): what each child of a guessed level takes off D1's two sums, if the others stay as they are.

    A false child adds its squared distance. But one that stands in for missed ones may be worth more than that, so
    the synthesis learns to put a surface where it is in doubt, not a hole. Above the voxels, a true cell counts by
    how many it holds.
    """
    true = _children(batch.levels[level.height], batch.occupancy[level.height])
    weights = np.ones(len(true))
    if level.height > 1:
        voxels = np.bincount(batch.levels[1].ancestors(level.height - 1), batch.occupancy[1].sum(axis=1))
        weights = voxels / 2 ** (level.height - 2)

    measured = truth | kept | (logits > UNLIKELY)
    candidates, is_kept, is_false = _children(level, measured), kept[measured], ~truth[measured]
    squares, nearest = _nearest(true, candidates[is_kept], 2)
    gains = np.zeros(len(candidates))
    gains[is_kept] = np.bincount(nearest[:, 0], weights * (squares[:, 1] - squares[:, 0]), np.count_nonzero(is_kept))

    missed = squares[:, 0] > 0
    if missed.any() and not is_kept.all():
        offered, rows = _nearest(true[missed], candidates[~is_kept], STAND_INS)
        nearer = weights[missed, None] * (squares[missed, :1] - offered).clip(min=0)
        gains[~is_kept] = np.bincount(rows.ravel(), nearer.ravel(), np.count_nonzero(~is_kept))
    if is_false.any():
        gains[is_false] -= _nearest(candidates[is_false], true)[0][:, 0]

    worth = np.full(kept.shape, -1.0)
    worth[measured] = gains
    return worth


def d1_error(batch: Batch, level: Level, kept: Bools) -> float:
    """The larger of the mean squared distances, each way, between the batch and the kept children of a level 1."""
    true, found = _children(batch.levels[1], batch.occupancy[1]), _children(level, kept)
    return max(float(KDTree(a).query(b, sqr_dists=True)[0].mean()) for a, b in ((true, found), (found, true)))


def _children(level: Level, chosen: Bools) -> Floats:
    """Where the chosen children are, in their own widths. Crops overlap in space, so each is moved aside."""
    top = level
    while top.parent:
        top = top.parent
    rows, octants = np.nonzero(chosen)
    crops = level.ancestors(top.height)
    corners = level.corners - top.corners.take(crops, axis=0)
    corners[:, 0] += crops << top.height + 2
    return ((corners >> level.height - 1).take(rows, axis=0) + morton.OCTANTS.take(octants, axis=0)).astype(np.float32)


def _nearest(queries: Floats, targets: Floats, count: int = 1) -> tuple[Floats, Ints]:
    """(N, count): squared distances, up to DEAREST_VOXEL, and the rows of the targets."""
    squares, rows = KDTree(targets).query(queries, count, sqr_dists=True)
    shape = (len(queries), count)
    return squares.clip(max=DEAREST_VOXEL).reshape(shape), rows.clip(max=len(targets) - 1).astype(int).reshape(shape)
