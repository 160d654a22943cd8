"""Voxel RoI pooling: the features of the voxels around G³ grid points in each proposal."""

import functools
import itertools

import numpy as np
import torch
from torch import Tensor, nn

from pcgc.arrays import Floats, Ints
from pcgc.geometry.neighbours import ABSENT
from pcgc.nets.torch_gather import GatherTable, gather, padded
from pcgc.tasks.boxes import turned
from pcgc.tasks.layers import max_pool
from pcgc.tasks.voxel_rcnn.shape import VoxelRcnnShape
from pcgc.tasks.voxel_rcnn.voxels import Stage


def grid_points(boxes: Floats, side: int) -> Floats:
    """(N, side³, 3): the centres of equal parts of each box."""
    unit = (np.indices((side,) * 3).reshape(3, -1).T + 0.5) / side - 0.5
    return turned(unit * boxes[:, None, 3:6], boxes[:, None, 6]) + boxes[:, None, :3]


def voxel_query(stage: Stage, scenes: Ints, points: Floats, distance: int, count: int) -> Ints:
    """(N, count): occupied cells within a Manhattan distance of each point's cell, nearest first, then ABSENT."""
    cells = np.floor((points - stage.lows[scenes]) / stage.size).astype(np.int64)
    around = stage.rows_at(scenes, cells, _offsets_within(distance))
    hits = np.flatnonzero(around != ABSENT)
    queries = hits // around.shape[1]
    counts = np.bincount(queries)
    ranks = np.arange(len(hits)) - np.repeat(np.cumsum(counts) - counts, counts)
    table = np.full((len(points), count + 1), ABSENT)  # the last column takes the surplus
    table[queries, np.minimum(ranks, count)] = around.take(hits)
    return table[:, :count]


@functools.cache
def _offsets_within(distance: int) -> Ints:
    cube = np.array(list(itertools.product(range(-distance, distance + 1), repeat=3)))
    offsets = cube[abs(cube).sum(axis=1) <= distance]
    return offsets[np.argsort((offsets**2).sum(axis=1), kind="stable")]


class Aggregation(nn.Module):
    """A PointNet on each group: the max of ψ([voxel centre − grid point; feature]), where ψ is linear with a ReLU."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.psi = nn.Linear(3 + inputs, outputs)

    def forward(self, features: Tensor, table: Ints, offsets: Tensor) -> Tensor:
        """The accelerated form: features go through ψ once a voxel, and only the (N, K, 3) offsets once a neighbour.

        An absent neighbour's offset must be zero. It then gives zero, which the ReLU makes harmless.
        """
        by_voxel = torch.addmm(self.psi.bias, features, self.psi.weight[:, 3:].T)
        grouped = gather(padded(by_voxel), GatherTable(table)).view(table.size, len(self.psi.bias))
        grouped = torch.addmm(grouped, offsets.flatten(0, 1), self.psi.weight[:, :3].T)
        return max_pool(grouped.view(*table.shape, len(self.psi.bias))).relu()


class VoxelRoiPooling(nn.Module):
    """Pools from the last two stages, at each of the distances, and joins the results."""

    def __init__(self, shape: VoxelRcnnShape) -> None:
        super().__init__()
        self.shape = shape
        self.aggregations = nn.ModuleList(
            Aggregation(channels, shape.pooled_channels) for channels in shape.channels[-2:] for _ in shape.distances
        )
        self.channels = shape.grid**3 * len(self.aggregations) * shape.pooled_channels

    def forward(self, stages: list[Stage], features: list[Tensor], scenes: Ints, boxes: Floats) -> Tensor:
        """(len(boxes), channels)."""
        points = grid_points(boxes, self.shape.grid).reshape(-1, 3)
        scenes, headings = (np.repeat(each, self.shape.grid**3) for each in (scenes, boxes[:, 6]))
        sources = itertools.product(zip(stages[-2:], features[-2:], strict=True), self.shape.distances)
        pooled = []
        for aggregation, ((stage, x), distance) in zip(self.aggregations, sources, strict=True):
            table = voxel_query(stage, scenes, points, distance, self.shape.neighbours)
            found = np.flatnonzero(table[:, 0] != ABSENT)
            table = table[found]
            # In the proposal's frame, so that the head need not learn each heading apart.
            offsets = turned(stage.centres.take(table, axis=0) - points[found, None], -headings[found, None])
            offsets *= (table != ABSENT)[..., None] * (2 / distance / stage.size[0])
            groups = aggregation(x, table, torch.from_numpy(offsets).to(x))
            empty = x.new_zeros(len(points), self.shape.pooled_channels)
            pooled.append(empty.index_copy(0, torch.from_numpy(found).to(x.device), groups).view(len(boxes), -1))
        return torch.cat(pooled, dim=1)
