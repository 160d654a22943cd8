"""PointNet (Qi et al., arXiv 1612.00593).

points ─ T-Net ─ shared MLP ─ feature T-Net ─ shared MLP ─ max ─ head ─→ classes
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from pcgc.tasks.layers import SharedMlp, classifier_head, in_unit_sphere, max_pool
from pcgc.tasks.sizes import Share, Widths

ORTHOGONALITY_COST = 0.001


@dataclass(frozen=True)
class PointNetShape:
    """The defaults are the paper's."""

    tnet_mlp: Widths = (64, 128, 1024)
    tnet_head: Widths = (512, 256)
    first_mlp: Widths = (64, 64)
    second_mlp: Widths = (64, 128, 1024)
    head: Widths = (512, 256)
    dropout: Share = 0.3


class TNet(nn.Module):
    """Predicts a square matrix for each cloud, starting from the identity."""

    def __init__(self, size: int, shape: PointNetShape) -> None:
        super().__init__()
        self.size = size
        self.mlp = SharedMlp(size, *shape.tnet_mlp)
        self.head = SharedMlp(shape.tnet_mlp[-1], *shape.tnet_head)
        self.matrix = nn.Linear(shape.tnet_head[-1], size * size)
        with torch.no_grad():
            self.matrix.weight.zero_()
            self.matrix.bias.copy_(torch.eye(size).flatten())

    def forward(self, x: Tensor) -> Tensor:
        return self.matrix(self.head(max_pool(self.mlp(x)))).view(-1, self.size, self.size)


class PointNet(nn.Module):
    def __init__(self, shape: PointNetShape, classes: int) -> None:
        super().__init__()
        self.input_tnet = TNet(3, shape)
        self.first_mlp = SharedMlp(3, *shape.first_mlp)
        self.feature_tnet = TNet(shape.first_mlp[-1], shape)
        self.second_mlp = SharedMlp(shape.first_mlp[-1], *shape.second_mlp)
        self.head = classifier_head((shape.second_mlp[-1], *shape.head), classes, shape.dropout)

    def forward(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """From (B, N, 3) points: the (B, classes) logits, and the penalty that training adds to its loss."""
        points = in_unit_sphere(points)
        features = self.first_mlp(points @ self.input_tnet(points))
        turn = self.feature_tnet(features)
        logits = self.head(max_pool(self.second_mlp(features @ turn)))
        skew = turn @ turn.mT - torch.eye(turn.shape[1], device=turn.device)
        return logits, ORTHOGONALITY_COST * skew.square().sum(dim=(1, 2)).mean()
