"""From voxels to features: sparse convolutions in 3D, height compression, and dense ones on the bird's-eye view."""

import itertools

import torch
from torch import Tensor, nn

from pcgc.nets.torch_gather import GatherTable, gather, padded
from pcgc.tasks.layers import SharedMlp
from pcgc.tasks.voxel_rcnn.shape import EXTENT, VoxelRcnnShape
from pcgc.tasks.voxel_rcnn.voxels import VOXEL_FEATURES, Stage, Voxels


class SparseConvolution(nn.Module):
    """As in the codec, a gather through a table and one matrix product; then batch norm and ReLU."""

    def __init__(self, taps: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.mlp = SharedMlp(taps * inputs, outputs)

    def forward(self, x: Tensor, table: GatherTable) -> Tensor:
        return self.mlp(gather(padded(x), table))


class Backbone3d(nn.Module):
    """Each stage halves the resolution with a 2³ convolution, and goes on with 3³ ones at the occupied cells."""

    def __init__(self, shape: VoxelRcnnShape) -> None:
        super().__init__()
        self.stem = SharedMlp(VOXEL_FEATURES, shape.channels[0])
        self.halvings = nn.ModuleList(SparseConvolution(8, *pair) for pair in itertools.pairwise(shape.channels))
        self.stages = nn.ModuleList(
            nn.ModuleList(SparseConvolution(27, channels, channels) for _ in range(count))
            for channels, count in zip(shape.channels, shape.convolutions, strict=True)
        )

    def forward(self, voxels: Voxels) -> list[Tensor]:
        """The features of each stage."""
        x = self.stem(torch.from_numpy(voxels.features()).to(next(self.parameters())))
        features = []
        for height, stage in enumerate(voxels.stages):
            if height:
                x = self.halvings[height - 1](x, GatherTable(voxels.stages[height - 1].level.siblings))
            adjacent = GatherTable(stage.level.adjacent)
            for convolution in self.stages[height].children():
                x = x + convolution(x, adjacent)
            features.append(x)
        return features


class Backbone2d(nn.Module):
    """Two blocks, the second at half the resolution, whose outputs are joined."""

    def __init__(self, shape: VoxelRcnnShape) -> None:
        super().__init__()
        (fine, coarse), counts = shape.bev_channels, shape.bev_convolutions
        self.compression = SparseConvolution(shape.voxels_in(EXTENT)[2] // shape.stride, shape.channels[-1], fine)
        self.fine = nn.Sequential(*(_normalised(nn.Conv2d(fine, fine, 3, 1, 1, bias=False)) for _ in range(counts[0])))
        self.coarse = nn.Sequential(
            _normalised(nn.Conv2d(fine, coarse, 3, 2, 1, bias=False)),
            *(_normalised(nn.Conv2d(coarse, coarse, 3, 1, 1, bias=False)) for _ in range(counts[1])),
        )
        self.from_fine = _normalised(nn.Conv2d(fine, shape.bev_output, 1, bias=False))
        self.from_coarse = _normalised(nn.ConvTranspose2d(coarse, shape.bev_output, 2, 2, bias=False))

    def forward(self, stage: Stage, x: Tensor) -> Tensor:
        """(scenes, X, Y, channels), from the last 3D stage."""
        occupied, table = stage.columns()
        columns = self.compression(x, GatherTable(table))
        size = (len(stage.lows), *stage.extent[:2].tolist())
        view = x.new_zeros(size[0] * size[1] * size[2], columns.shape[1])
        view = view.index_copy(0, torch.from_numpy(occupied).to(x.device), columns)
        fine = self.fine(view.view(*size, -1).permute(0, 3, 1, 2))
        return torch.cat([self.from_fine(fine), self.from_coarse(self.coarse(fine))], dim=1).permute(0, 2, 3, 1)


def _normalised(convolution: nn.Conv2d | nn.ConvTranspose2d) -> nn.Sequential:
    return nn.Sequential(convolution, nn.BatchNorm2d(convolution.out_channels), nn.ReLU(inplace=True))
