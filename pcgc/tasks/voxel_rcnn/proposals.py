"""The region proposal network: a score and a correction for two anchors in each cell of the bird's-eye view."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor, nn

from pcgc.arrays import Floats, Ints
from pcgc.tasks.boxes import corrected, suppress
from pcgc.tasks.voxel_rcnn.voxels import Stage

ANCHORS = np.array([(-1.0, 3.9, 1.6, 1.56, heading) for heading in (0, np.pi / 2)])  # a box's columns from z on
CANDIDATES, OVERLAP = 1024, 0.7  # of the NMS
FIRST_LOGIT = -4.6  # of 1%, or the empty cells would swamp the first steps
RESIDUAL_UNIT = 0.25  # of a network's outputs


@dataclass(frozen=True)
class Proposals:
    anchors: Floats  # (scenes, A, 7)
    logits: Tensor  # (scenes, A)
    residuals: Tensor  # (scenes, A, 7)

    def boxes(self, scene: int, rows: Ints) -> Floats:
        return corrected(self.anchors[scene, rows], self.residuals[scene].numpy(force=True)[rows])

    def best(self, scene: int, count: int) -> tuple[Floats, Floats]:
        """Boxes and their scores, after rotated NMS."""
        top = self.logits[scene].topk(min(CANDIDATES, self.logits.shape[1]))
        boxes, scores = self.boxes(scene, top.indices.numpy(force=True)), top.values.sigmoid().numpy(force=True)
        kept = suppress(boxes, scores, OVERLAP, count)
        return boxes[kept], scores[kept]


class ProposalNetwork(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.output = nn.Linear(channels, len(ANCHORS) * 8)
        nn.init.normal_(self.output.weight, std=0.01)
        nn.init.zeros_(self.output.bias)

    def forward(self, stage: Stage, view: Tensor) -> Proposals:
        cells = np.indices(view.shape[1:3]).reshape(2, -1).T
        anchors = np.empty((len(view), len(cells), len(ANCHORS), 7))
        anchors[..., :2] = (stage.lows[:, None, :2] + (cells + 0.5) * stage.size[:2])[:, :, None]
        anchors[..., 2:] = ANCHORS
        outputs = self.output(view).reshape(len(view), -1, 8)
        logits, residuals = outputs[..., 0] + FIRST_LOGIT, outputs[..., 1:] * RESIDUAL_UNIT
        return Proposals(anchors.reshape(len(view), -1, 7), logits, residuals)
