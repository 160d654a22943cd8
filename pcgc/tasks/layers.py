"""The layers that the task networks share."""

import itertools
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional


class SharedMlp(nn.Sequential):
    """Linear maps, each with batch norm and ReLU, applied alike to every row of (..., channels)."""

    def __init__(self, *widths: int) -> None:
        super().__init__()
        for inputs, outputs in itertools.pairwise(widths):
            self.extend([nn.Linear(inputs, outputs, bias=False), nn.BatchNorm1d(outputs), nn.ReLU(inplace=True)])

    def forward(self, input: Tensor) -> Tensor:
        rows = super().forward(input.flatten(end_dim=-2))  # type: ignore[no-untyped-call]
        return rows.unflatten(0, input.shape[:-1])


def classifier_head(widths: Sequence[int], classes: int, dropout: float) -> nn.Sequential:
    hidden = [layer for pair in itertools.pairwise(widths) for layer in (SharedMlp(*pair), nn.Dropout(dropout))]
    return nn.Sequential(*hidden, nn.Linear(widths[-1], classes))


def max_pool(groups: Tensor) -> Tensor:
    """From (..., members, channels) to (..., channels). On a CPU this trains several times as fast as `amax`."""
    *outer, members, channels = groups.shape
    image = groups.detach().reshape(-1, 1, members, channels).permute(0, 3, 1, 2)
    winners = functional.max_pool2d_with_indices(image, (1, members))[1]
    return groups.gather(-2, winners.reshape(*outer, 1, channels)).squeeze(-2)


def in_unit_sphere(points: Tensor) -> Tensor:
    """Centre each cloud of (B, N, 3) on its mean, and scale its farthest point to 1."""
    centred = points - points.mean(dim=1, keepdim=True)
    radii = torch.linalg.vector_norm(centred, dim=2, keepdim=True).amax(dim=1, keepdim=True)
    return centred / radii.clamp(min=torch.finfo(points.dtype).tiny)
