"""Train both stages of Voxel R-CNN on a KITTI object folder."""

from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from pcgc.arrays import Floats
from pcgc.errors import InputError
from pcgc.tasks.average_precision import LEAST_OVERLAP
from pcgc.tasks.boxes import corrected, iou_3d, over_union, residuals
from pcgc.tasks.kitti import find_frames
from pcgc.tasks.voxel_rcnn.network import VoxelRcnn, facing_away
from pcgc.tasks.voxel_rcnn.proposals import Proposals
from pcgc.tasks.voxel_rcnn.shape import EXTENT
from pcgc.tasks.voxel_rcnn.voxels import Voxels
from pcgc.training.loop import Figures, Score
from pcgc.training.recipe import DetectorRecipe
from pcgc.training.tasks.streets import Scene, Streets, read_scene
from pcgc.training.tasks.trainer import TaskTrainer

MATCHED, UNMATCHED = 0.6, 0.45  # an anchor's overlap with a car; between them it is not taught
FOCAL_ALPHA = 0.25
DOUBTFUL, SURE = 0.3, 0.85  # a proposal's overlaps at which the confidence should be 0 and 1
WORTH_REFINING = 0.4
JITTER = np.array([0.06, 0.08, 0.06, 0.06, 0.04, 0.05, 0.08])  # of residuals
REPORTED = 0.3  # the score from which a box counts in validation
ATTEMPTS = 100  # at a batch


class DetectorTrainer(TaskTrainer):
    module: VoxelRcnn
    recipe: DetectorRecipe
    score = Score("refined IoU", higher_is_better=True)

    def __init__(self, recipe: DetectorRecipe, data: Path, checkpoint: Path, device: str) -> None:
        frames = find_frames(data, data / recipe.frames)
        super().__init__(recipe, ["Car"], [frame.path for frame in frames], checkpoint, device)
        self._scenes = [read_scene(frame) for frame in frames]
        self._streets = Streets([self._scenes[row] for row in self.training_rows], recipe.crop_side, recipe.pasted)

    def loss(self, random: Generator) -> Tensor:
        recipe = self.recipe
        for _ in range(ATTEMPTS):
            scenes, lows = zip(*(self._streets.crop(random) for _ in range(recipe.batch)), strict=True)
            extent = (recipe.crop_side, recipe.crop_side, EXTENT[2])
            voxels = Voxels([scene.points for scene in scenes], np.array(lows), extent, recipe.network)
            if voxels.stages and len(voxels.stages[-1].columns()[0]) > 1:  # batch norm needs two rows
                return detector_loss(self.module, voxels, scenes, recipe.regions, random)
        raise InputError(f"the training frames hold too few points: {ATTEMPTS} batches in a row were all but empty")

    def validation_figures(self) -> Figures:
        """The share of the cars that are found at KITTI's overlap, and how well they fit."""
        best: list[list[Floats]] = [[], []]
        for scene in (self._scenes[row] for row in self.validation_rows):
            for overlaps, found in zip(best, self.module.detect(scene.points), strict=True):
                overlaps.append(iou_3d(scene.cars, found.boxes[found.scores > REPORTED]).max(axis=1, initial=0))
        figures: Figures = {}
        for name, fits in zip(("refined", "proposed"), map(np.concatenate, best), strict=True):
            count, hits = max(len(fits), 1), int((fits > LEAST_OVERLAP).sum())
            figures |= {f"{name} recall": hits / count, f"{name} IoU": float(fits.sum()) / count}
        return figures


def detector_loss(
    network: VoxelRcnn, voxels: Voxels, scenes: tuple[Scene, ...], regions: int, random: Generator
) -> Tensor:
    features, proposals = network.propose(voxels)
    boxes = [_regions(proposals, number, regions, random) for number in range(len(scenes))]
    numbers = np.repeat(np.arange(len(scenes)), [len(each) for each in boxes])
    logits, refinements = network.refine(voxels, features, numbers, np.concatenate(boxes))

    overlaps, taught, targets = (np.concatenate(parts) for parts in zip(*map(_matches, boxes, scenes), strict=True))
    wanted = np.clip((overlaps - DOUBTFUL) / (SURE - DOUBTFUL), 0, 1)
    confidence = functional.binary_cross_entropy_with_logits(logits, _like(logits, wanted), _like(logits, taught))
    refined = np.flatnonzero(overlaps > WORTH_REFINING)
    return _proposal_loss(proposals, scenes) + confidence + _box_loss(refinements[refined], targets[refined])


def _proposal_loss(proposals: Proposals, scenes: tuple[Scene, ...]) -> Tensor:
    """The focal loss of every anchor, and the error of those that match a car."""
    matched, taught = np.zeros(proposals.logits.shape, bool), np.zeros(proposals.logits.shape, bool)
    targets = []
    for number, (anchors, scene) in enumerate(zip(proposals.anchors, scenes, strict=True)):
        overlaps = _aligned_iou(anchors, scene.cars)
        best = overlaps.max(axis=1, initial=0)
        matched[number] = (overlaps >= overlaps.max(axis=0).clip(UNMATCHED, MATCHED)).any(axis=1)
        near_ignored = _aligned_iou(anchors, scene.ignored).max(axis=1, initial=0) > DOUBTFUL
        taught[number] = matched[number] | ((best < UNMATCHED) & ~near_ignored)
        rows = np.flatnonzero(matched[number])
        targets.append(residuals(scene.cars[overlaps[rows].argmax(axis=1) if len(rows) else rows], anchors[rows]))

    logits, truth = proposals.logits, _like(proposals.logits, matched)
    weights = _like(logits, taught * np.where(matched, FOCAL_ALPHA, 1 - FOCAL_ALPHA))
    entropy = functional.binary_cross_entropy_with_logits(logits, truth, weights, reduction="none")
    focal = (entropy * (logits.sigmoid() - truth).square()).sum() / max(np.count_nonzero(matched), 10)
    return 2 * focal + _box_loss(proposals.residuals[np.nonzero(matched)], np.concatenate(targets))


def _regions(proposals: Proposals, scene: int, count: int, random: Generator) -> Floats:
    """Proposals for the second stage: drawn by score, and shaken, since they fit new streets worse than these."""
    logits = proposals.logits[scene].numpy(force=True)
    rows = np.argsort(-2 * logits.clip(max=0) - random.gumbel(size=len(logits)))[:count]
    shake = random.normal(size=(len(rows), 7)) * JITTER * random.uniform(0, 1.3, (len(rows), 1))
    return facing_away(corrected(proposals.boxes(scene, rows), shake))


def _matches(boxes: Floats, scene: Scene) -> tuple[Floats, Floats, Floats]:
    """For each box: its overlap with the best car, whether it is taught, and its residuals to that car."""
    overlaps = iou_3d(boxes, np.concatenate([scene.cars, scene.ignored]))
    with_cars, with_ignored = np.split(overlaps, [len(scene.cars)], axis=1)
    nearest = scene.cars[with_cars.argmax(axis=1)] if len(scene.cars) else boxes
    taught = with_ignored.max(axis=1, initial=0) < DOUBTFUL
    return with_cars.max(axis=1, initial=0), taught.astype(float), residuals(nearest, boxes)


def _aligned_iou(first: Floats, second: Floats) -> Floats:
    """The overlap from above once each box is turned to the nearer axis."""
    halves = [
        np.where(abs(np.sin(each[:, 6:])) > 0.5**0.5, each[:, 4:2:-1], each[:, 3:5]) / 2 for each in (first, second)
    ]
    sides = [
        np.minimum.outer(first[:, axis] + halves[0][:, axis], second[:, axis] + halves[1][:, axis])
        - np.maximum.outer(first[:, axis] - halves[0][:, axis], second[:, axis] - halves[1][:, axis])
        for axis in (0, 1)
    ]
    shared = sides[0].clip(0) * sides[1].clip(0)
    return over_union(shared, first[:, 3] * first[:, 4], second[:, 3] * second[:, 4])


def _box_loss(predicted: Tensor, targets: Floats) -> Tensor:
    errors = functional.smooth_l1_loss(predicted, _like(predicted, targets), reduction="sum", beta=0.03)
    return 2 * errors / max(len(targets), 4)


def _like(tensor: Tensor, values: Floats) -> Tensor:
    return torch.from_numpy(values).to(tensor)
