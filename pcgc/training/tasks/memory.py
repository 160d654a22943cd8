"""Refuse a task network that cannot be trained in the device's memory, before the system kills the process for it.

The counts are lower bounds, in four-byte numbers. They leave out the data, and what depends on it.
"""

import math
import os

import torch

from pcgc.errors import InputError
from pcgc.tasks.modelnet import CLASSIFIER_POINTS
from pcgc.tasks.pointnet import PointNetShape
from pcgc.tasks.pointnet2 import PointNet2Shape
from pcgc.tasks.trained import build_network
from pcgc.tasks.voxel_rcnn.shape import EXTENT, VoxelRcnnShape
from pcgc.training.recipe import DetectorRecipe, TaskRecipe

COPIES_OF_A_WEIGHT = 4  # itself, its gradient and two moments
COPIES_OF_AN_OUTPUT = 2  # before and after batch norm


def check_memory(recipe: TaskRecipe, device: str) -> None:
    needed, present = least_bytes(recipe), _device_bytes(device)
    if needed > present:
        raise InputError(
            f"this recipe needs at least {needed / 1e9:,.1f} GB of memory, and the {device} has {present / 1e9:,.1f}; "
            "lower its batch or its network's sizes"
        )


def least_bytes(recipe: TaskRecipe) -> int:
    with torch.device("meta"):
        weights = sum(parameter.numel() for parameter in build_network(recipe.network, ["any"]).parameters())
    if isinstance(recipe, DetectorRecipe):
        crop = _of_scene(recipe.network, (recipe.crop_side, recipe.crop_side, EXTENT[2]), recipe.regions)
        step, validation = COPIES_OF_AN_OUTPUT * crop, _of_scene(recipe.network, EXTENT, recipe.network.proposals)
    else:
        step = COPIES_OF_AN_OUTPUT * _of_cloud(recipe.network, recipe.points)
        validation = _of_cloud(recipe.network, CLASSIFIER_POINTS)
    return 4 * (COPIES_OF_A_WEIGHT * weights + max(recipe.batch * step, validation))


def _of_cloud(shape: PointNetShape | PointNet2Shape, points: int) -> int:
    if isinstance(shape, PointNetShape):
        return points * sum(2 * shape.tnet_mlp + shape.first_mlp + shape.second_mlp)
    return sum(
        level.centres * neighbours * sum(widths)
        for level in shape.levels
        for neighbours, widths in zip(level.neighbours, level.mlps, strict=True)
    )


def _of_scene(shape: VoxelRcnnShape, extent: tuple[float, float, float], boxes: int) -> int:
    x, y, z = (voxels // shape.stride for voxels in shape.voxels_in(extent))
    view = x * y * (shape.bev_channels[0] * shape.bev_convolutions[0] + 2 * shape.bev_output)
    indices = 9 * x * y * z  # of the last two stages
    cells_in_reach = 4 * max(shape.distances) ** 3 // 3
    return view + indices + boxes * shape.grid**3 * (cells_in_reach + shape.neighbours * shape.pooled_channels)


def _device_bytes(device: str) -> float:
    if device != "cpu":
        return torch.cuda.get_device_properties(device).total_memory
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else math.inf
