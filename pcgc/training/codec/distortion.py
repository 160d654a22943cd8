"""The autoencoder's distortion: the paper's WBCE, and changes that bring it nearer to D1 and close its holes."""

import math

import numpy as np
import torch
from pykdtree.kdtree import KDTree
from torch import Tensor
from torch.nn import functional

from pcgc.arrays import Bools, Floats
from pcgc.geometry import morton
from pcgc.geometry.pyramid import Level
from pcgc.training.codec.batches import Batch
from pcgc.training.codec.bricks import FAR, Bricks

STAND_INS = 27  # the places nearest to a missed voxel, which get credit for how near they would come


def wbce(logits: Tensor, truth: Tensor, alpha: float, saturation: float = 0.0, worth: Tensor | None = None) -> Tensor:
    """By cells: the mean of −log2 p over the occupied voxels, plus α times that of −log2 (1 − p) over the rest.

    D1 counts a wrong voxel once however sure the network was. With a `saturation` q, −log2 p gives way to the bounded
    (1 − p^q) / (1 − 2^−q), of logits divided by 1 − q so that the best ones are still the true log-odds.
    With each voxel's `worth`, its sign is the label, and its size a further weight.
    """
    occupied = truth.sum()
    worth = 2.0 * truth - 1 if worth is None else worth
    weights = torch.where(worth > 0, 1 / occupied.clamp(min=1), -alpha / (truth.numel() - occupied).clamp(min=1))
    log_p = functional.logsigmoid(logits * worth.sign() / (1 - saturation))
    losses = (saturation * log_p).expm1() / (2**-saturation - 1) if saturation else log_p / -math.log(2)
    return (losses * (worth * weights)).sum(dim=1)


def true_weights(batch: Batch, height: int) -> Floats:
    """What each true child of a level counts for. Above the voxels, that goes by how many it holds."""
    if height == 1:
        return np.ones(batch.voxels, np.float32)
    per_cell = batch.occupancy[1].view(np.uint8) @ np.ones(8, np.uint8)
    return (np.bincount(batch.levels[1].ancestors(height - 1), per_cell) / 2 ** (height - 2)).astype(np.float32)


def worth_of_keeping(bricks: Bricks, kept: Tensor, weights: Tensor, hole_cost: float = 0.0) -> Tensor:
    """(N, 8): what each child of a guessed level takes off D1's two sums and the holes' cost, if the others stay.

    A false child adds its squared distance. But one that stands in for missed ones may be worth more than that, so
    the synthesis learns to put a surface where it is in doubt.
    """
    is_kept, offsets, squares = bricks.volume(bricks.candidates, kept), bricks.tables.offsets, bricks.tables.squares
    near = bricks.around(bricks.true, offsets, is_kept)
    found, nearest = near.max(dim=1)  # the first of equals
    found_again, next_nearest = near.scatter_(1, nearest[:, None], False).max(dim=1)
    first, second = torch.where(found, squares[nearest], FAR), torch.where(found_again, squares[next_nearest], FAR)

    gains = weights.new_zeros(bricks.size)
    gains.index_add_(0, bricks.shifted(bricks.true, offsets[nearest]), weights * (second - first))
    nearer = weights[:, None] * (first[:, None] - squares[:STAND_INS]).clamp_(min=0)
    gains.index_add_(0, bricks.around(bricks.true, offsets[:STAND_INS]).flatten(), nearer.flatten())
    if hole_cost:
        places, covered, shares = _crossings(bricks, is_kept)
        alone = covered.sum(dim=2, keepdim=True, dtype=torch.uint8) == covered  # no other place covers the line
        gains.index_add_(0, places.flatten(), (alone * (shares * weights[:, None] * hole_cost)[..., None]).flatten())
    return gains.take(bricks.candidates) - bricks.squares_to_true()


def open_share(bricks: Bricks, kept: Tensor) -> float:
    """Of the lines that cross the true surface, those that meet no kept child near it."""
    _, covered, shares = _crossings(bricks, bricks.volume(bricks.candidates, kept))
    return float((shares * ~covered.any(dim=2)).sum() / shares.sum())


def _crossings(bricks: Bricks, is_kept: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The short lines along the axes through each true child: their places, which are kept, and its share of each.

    Only the lines that cross the surface most squarely count. A surface that stops them all has no hole from any side.
    """
    places = bricks.around(bricks.true, bricks.tables.lines)
    covered, true = (
        volume.index_select(0, places.flatten()).view(places.shape) for volume in (is_kept, bricks.is_true)
    )
    thickness = true.sum(dim=2, dtype=torch.uint8)
    across = thickness == thickness.amin(dim=1, keepdim=True)
    return places, covered, across / (across.sum(dim=1, keepdim=True) * thickness)


def d1_error(batch: Batch, level: Level, kept: Bools) -> float:
    """The larger of the mean squared distances, each way, between the batch and the kept children of a level 1."""
    true, found = _voxels(batch, batch.levels[1], batch.occupancy[1]), _voxels(batch, level, kept)
    return max(float(KDTree(a).query(b, sqr_dists=True)[0].mean()) for a, b in ((true, found), (found, true)))


def _voxels(batch: Batch, level: Level, chosen: Bools) -> Floats:
    """Where the chosen children are. Crops overlap in space, so each is moved aside."""
    top, crops = batch.levels[max(batch.levels)], batch.crop_of(level)
    rows, octants = np.nonzero(chosen)
    corners = level.corners - top.corners.take(crops, axis=0)
    corners[:, 0] += crops << top.height + 2
    return (corners.take(rows, axis=0) + morton.OCTANTS.take(octants, axis=0)).astype(np.float32)
