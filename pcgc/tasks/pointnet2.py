"""PointNet++ with multi-scale grouping (Qi et al., arXiv 1706.02413).

points ─ set abstraction ─ set abstraction ─ shared MLP ─ max ─ head ─→ classes
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from pcgc.tasks.grouping import ball_query, farthest_points, rows_at
from pcgc.tasks.layers import SharedMlp, classifier_head, in_unit_sphere, max_pool
from pcgc.tasks.sizes import Length, Share, Width, Widths


@dataclass(frozen=True)
class LevelShape:
    centres: Width
    radii: tuple[Length, ...]
    neighbours: Widths
    mlps: tuple[Widths, ...]

    def __post_init__(self) -> None:
        if not len(self.radii) == len(self.neighbours) == len(self.mlps):
            raise ValueError("each radius needs its number of neighbours and its MLP")


@dataclass(frozen=True)
class PointNet2Shape:
    """The default sizes are the paper's."""

    levels: tuple[LevelShape, ...] = (
        LevelShape(512, (0.1, 0.2, 0.4), (16, 32, 128), ((32, 32, 64), (64, 64, 128), (64, 96, 128))),
        LevelShape(128, (0.2, 0.4, 0.8), (32, 64, 128), ((64, 64, 128), (128, 128, 256), (128, 128, 256))),
    )
    last_mlp: Widths = (256, 512, 1024)
    head: Widths = (512, 256)
    dropout: Share = 0.4


class Scale(nn.Module):
    """A shared MLP on [neighbour − centre; neighbour's features], and a max over each centre's neighbours."""

    def __init__(self, channels: int, radius: float, neighbours: int, widths: Widths) -> None:
        super().__init__()
        self.radius, self.neighbours = radius, neighbours
        self.first = nn.Linear(3 + channels, widths[0], bias=False)
        self.norm = nn.BatchNorm1d(widths[0])
        self.rest = SharedMlp(*widths)

    def forward(self, points: Tensor, features: Tensor, centres: Tensor, distances: Tensor) -> Tensor:
        # The first layer is linear, so it runs once a point, and each centre's share is taken off afterwards.
        by_point = self.first(torch.cat([points / self.radius, features], dim=2))
        by_centre = centres / self.radius @ self.first.weight[:, :3].T
        groups = rows_at(by_point, ball_query(distances, self.radius, self.neighbours)) - by_centre[:, :, None]
        return max_pool(self.rest(self.norm(groups.flatten(0, 2)).relu_()).unflatten(0, groups.shape[:3]))


class SetAbstraction(nn.Module):
    def __init__(self, channels: int, shape: LevelShape) -> None:
        super().__init__()
        self.centres, self.channels = shape.centres, sum(widths[-1] for widths in shape.mlps)
        scales = zip(shape.radii, shape.neighbours, shape.mlps, strict=True)
        self.scales = nn.ModuleList(Scale(channels, *scale) for scale in scales)

    def forward(self, points: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        """The centres, and their features."""
        chosen = farthest_points(points, self.centres)
        centres = rows_at(points, chosen)
        distances = torch.cdist(centres, points).scatter_(2, chosen[..., None], 0)  # which rounding could make more
        return centres, torch.cat([scale(points, features, centres, distances) for scale in self.scales], dim=2)


class PointNet2(nn.Module):
    def __init__(self, shape: PointNet2Shape, classes: int) -> None:
        super().__init__()
        self.levels, channels = nn.ModuleList(), 0
        for level_shape in shape.levels:
            self.levels.append(level := SetAbstraction(channels, level_shape))
            channels = level.channels
        self.last_mlp = SharedMlp(3 + channels, *shape.last_mlp)
        self.head = classifier_head((shape.last_mlp[-1], *shape.head), classes, shape.dropout)

    def forward(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """From (B, N, 3) points: the (B, classes) logits, and a penalty for training, which is zero here."""
        points, features = in_unit_sphere(points), points[..., :0]
        for level in self.levels:
            points, features = level(points, features)
        return self.head(max_pool(self.last_mlp(torch.cat([points, features], dim=2)))), points.new_zeros(())
