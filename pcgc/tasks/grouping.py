"""How PointNet++ chooses centres and their neighbours."""

import torch
from torch import Tensor

# Squared distances within this share of each other are a tie. Voxels have many, and rounding must not decide them.
TIE = 1e-3


def farthest_points(points: Tensor, count: int) -> Tensor:
    """(B, count) indices into (B, N, 3): the first point, and then always the one farthest from those chosen.

    Of several that tie, the first is taken.
    """
    axes = points.mT.contiguous()
    chosen = [points.new_zeros((len(points), 1, 1), dtype=torch.long)]
    gaps = torch.full_like(axes[:, :1], torch.inf)
    for _ in range(count - 1):
        latest = axes.gather(2, chosen[-1].expand(-1, 3, -1))
        gaps = torch.minimum(gaps, (axes - latest).square_().sum(dim=1, keepdim=True))
        farthest = gaps >= gaps.amax(dim=2, keepdim=True) * (1 - TIE)
        chosen.append(farthest.byte().argmax(dim=2, keepdim=True))
    return torch.cat(chosen, dim=2)[:, 0]


def ball_query(distances: Tensor, radius: float, count: int) -> Tensor:
    """(B, centres, count) indices of the first points within `radius`, padded with the first of them.

    `distances` is (B, centres, N). Each centre is one of the points, so it has a hit.
    """
    centres, hits = (distances <= radius).flatten(0, 1).nonzero(as_tuple=True)
    bounds = torch.searchsorted(centres.contiguous(), torch.arange(distances[..., 0].numel() + 1, device=hits.device))
    first, end = bounds[:-1, None], bounds[1:, None]
    wanted = first + torch.arange(count, device=hits.device)
    return hits[torch.where(wanted < end, wanted, first)].view(*distances.shape[:2], count)


def rows_at(values: Tensor, indices: Tensor) -> Tensor:
    """From (B, N, channels) and (B, ...) indices into each cloud, (B, ..., channels)."""
    starts = torch.arange(len(values), device=values.device)[:, None] * values.shape[1]
    return values.flatten(0, 1).index_select(0, (indices.flatten(1) + starts).flatten()).view(*indices.shape, -1)
