"""The two stages of the detector.

voxels ─ 3D backbone ─ height compression ─ 2D backbone ─ proposals ─ NMS ─┐
              └───────────── last two stages ───────────────── voxel RoI pooling ─ head ─ NMS ─→ boxes
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from pcgc.arrays import Floats, Ints
from pcgc.tasks.boxes import corrected, suppress
from pcgc.tasks.layers import SharedMlp
from pcgc.tasks.voxel_rcnn.backbones import Backbone2d, Backbone3d
from pcgc.tasks.voxel_rcnn.pooling import VoxelRoiPooling
from pcgc.tasks.voxel_rcnn.proposals import ANCHORS, RESIDUAL_UNIT, ProposalNetwork, Proposals
from pcgc.tasks.voxel_rcnn.shape import EXTENT, LOW, PHASE, VoxelRcnnShape
from pcgc.tasks.voxel_rcnn.voxels import Voxels

FINAL_OVERLAP, LEAST_SCORE = 0.1, 0.05
BOX_FEATURES = 9


@dataclass(frozen=True)
class Detections:
    boxes: Floats  # (N, 7), in the LiDAR's frame, best first. A heading may be off by π.
    scores: Floats  # from 0 to 1


class VoxelRcnn(nn.Module):
    def __init__(self, shape: VoxelRcnnShape) -> None:
        super().__init__()
        self.shape = shape
        self.backbone_3d, self.backbone_2d = Backbone3d(shape), Backbone2d(shape)
        self.proposal_network = ProposalNetwork(2 * shape.bev_output)
        self.pooling = VoxelRoiPooling(shape)
        self.shared = nn.Sequential(
            SharedMlp(self.pooling.channels + BOX_FEATURES, *shape.shared), nn.Dropout(shape.dropout)
        )
        self.confidence, self.refinement = (_branch(shape, outputs) for outputs in (1, 7))

    def propose(self, voxels: Voxels) -> tuple[list[Tensor], Proposals]:
        """The first stage, and the 3D backbone's features for the second."""
        features, top = self.backbone_3d(voxels), voxels.stages[-1]
        return features, self.proposal_network(top, self.backbone_2d(top, features[-1]))

    def refine(self, voxels: Voxels, features: list[Tensor], scenes: Ints, boxes: Floats) -> tuple[Tensor, Tensor]:
        """The second stage: a logit and residuals for each of the boxes, which must be `facing_away`."""
        pooled = self.pooling(voxels.stages, features, scenes, boxes)
        x = self.shared(torch.cat([pooled, torch.from_numpy(_box_features(boxes)).to(pooled)], dim=1))
        return self.confidence(x)[:, 0], self.refinement(x) * RESIDUAL_UNIT

    @torch.inference_mode()
    def detect(self, points: Floats) -> tuple[Detections, Detections]:
        """The cars in one scan: by both stages, and by the proposals alone."""
        low = np.array(LOW) - PHASE * np.array(self.shape.voxel_size)
        voxels = Voxels([points], low[None], EXTENT, self.shape)
        if not voxels.stages:
            nothing = Detections(np.zeros((0, 7)), np.zeros(0))
            return nothing, nothing
        features, proposals = self.propose(voxels)
        boxes, scores = proposals.best(0, self.shape.proposals)
        boxes = facing_away(boxes)
        logits, residuals = self.refine(voxels, features, np.zeros(len(boxes), np.int64), boxes)
        # The head sees little beyond its box, so the proposal's score keeps a say.
        confidences = np.sqrt(logits.sigmoid().numpy(force=True) * scores)
        return _final(corrected(boxes, residuals.numpy(force=True)), confidences), _final(boxes, scores)


def facing_away(boxes: Floats) -> Floats:
    """The same boxes, each with its rear towards the sensor, so that the head meets its points at one end."""
    bearings = np.arctan2(boxes[:, 1], boxes[:, 0])
    return np.column_stack([boxes[:, :6], bearings + (boxes[:, 6] - bearings + np.pi / 2) % np.pi - np.pi / 2])


def _box_features(boxes: Floats) -> Floats:
    """What the grid points, being relative to the box, do not tell."""
    x, y, z, *_, heading = boxes.T
    angles = [wave(angle) for angle in (heading, heading - np.arctan2(y, x)) for wave in (np.cos, np.sin)]
    return 3 * np.column_stack([8 * np.log(boxes[:, 3:6] / ANCHORS[0, 1:4]), z + 1, np.hypot(x, y) / 20 - 1, *angles])


def _branch(shape: VoxelRcnnShape, outputs: int) -> nn.Sequential:
    last = nn.Linear(shape.branch[-1], outputs)
    nn.init.normal_(last.weight, std=0.001)
    nn.init.zeros_(last.bias)
    return nn.Sequential(SharedMlp(shape.shared[-1], *shape.branch), last)


def _final(boxes: Floats, scores: Floats) -> Detections:
    kept = suppress(boxes, scores, FINAL_OVERLAP, len(boxes))
    kept = kept[scores[kept] >= LEAST_SCORE]
    return Detections(boxes[kept], scores[kept])
