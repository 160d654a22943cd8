"""KITTI's average precision for cars, at 40 recall points, by the rules of its development kit.

Each frame is matched once, at every score. The AP of any resample then takes only sums, so a bootstrap is cheap.
DontCare regions have no 3D box, so here, as in the kit's 3D and bird's-eye scores, they excuse no detection.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pcgc.arrays import Bools, Floats, Ints
from pcgc.tasks.boxes import bev_iou, iou_3d
from pcgc.tasks.kitti import Labels

LEAST_OVERLAP = 0.7  # a match must exceed it
RECALL_POINTS = 40
OVERLAPS = {"3d": iou_3d, "bev": bev_iou}

# Added up step by step as in the kit, whose rounding settles the ties.
_RECALLS = np.cumsum([0.0] + [1 / RECALL_POINTS] * RECALL_POINTS)


@dataclass(frozen=True)
class Difficulty:
    least_height: float  # in pixels
    most_occlusion: int
    most_truncation: float

    def counts(self, labels: Labels) -> Bools:
        """Which labels must be found. Vans and the other cars are ignored: neither missed nor found."""
        tall = labels.image_boxes[:, 3] - labels.image_boxes[:, 1] > self.least_height
        visible = (labels.occlusion <= self.most_occlusion) & (labels.truncation <= self.most_truncation)
        return labels.are("car") & tall & visible


DIFFICULTIES = {"easy": Difficulty(40, 0, 0.15), "moderate": Difficulty(25, 1, 0.3), "hard": Difficulty(25, 2, 0.5)}


@dataclass(frozen=True)
class Found:
    """One frame's detections, in the camera's frame."""

    boxes: Floats
    scores: Floats
    heights: Floats  # in the image, in pixels


@dataclass(frozen=True)
class Matches:
    cars: int  # that count
    true_scores: Floats  # of the detections that find them; the thresholds are chosen among these
    scores: Floats  # of all detections, best first
    gains: Ints  # (detections, 2): how the true and the false positives change as the threshold falls to each score


def match(labels: Labels, found: Found, view: str, difficulty: Difficulty) -> Matches:
    """`view` is one of `OVERLAPS`."""
    order = np.argsort(-found.scores, kind="stable")
    scores, small = found.scores[order], found.heights[order] < difficulty.least_height
    vehicles = labels.are("car", "van")
    counted = difficulty.counts(labels)[vehicles]
    overlaps = OVERLAPS[view](labels.boxes[vehicles], found.boxes[order])
    near = overlaps > LEAST_OVERLAP

    def true_among(pairs: dict[int, int]) -> list[int]:
        return [detection for detection, label in pairs.items() if counted[label] and not small[detection]]

    # To choose thresholds, a label takes its most confident detection. To count, its closest that is not small.
    by_score = [np.flatnonzero(row).tolist() for row in near]
    closeness = np.where(small, 0, overlaps)
    by_overlap = [sorted(choices, key=(-row).item) for choices, row in zip(by_score, closeness, strict=True)]

    gains = np.column_stack([np.zeros(len(scores), np.int64), ~small])
    before = np.zeros(2, np.int64)
    for last in np.flatnonzero(near.any(axis=0)).tolist():  # no other detection can change a pair
        pairs = _pairs(by_overlap, last + 1)
        true, spared = len(true_among(pairs)), sum(not small[detection] for detection in pairs)
        after = np.array([true, -spared])
        gains[last] += after - before
        before = after
    return Matches(int(counted.sum()), scores[true_among(_pairs(by_score, len(scores)))], scores, gains)


def _pairs(choices: Sequence[Sequence[int]], admitted: int) -> dict[int, int]:
    """Each label in turn takes its first free choice among the best `admitted` detections. By detection."""
    pairs: dict[int, int] = {}
    for label, wanted in enumerate(choices):
        if free := [detection for detection in wanted if detection < admitted and detection not in pairs]:
            pairs[free[0]] = label
    return pairs


class AveragePrecision:
    def __init__(self, frames: Sequence[Matches]) -> None:
        self._cars = np.array([frame.cars for frame in frames])
        self._true_scores, self._true_frames, _ = _merged([frame.true_scores for frame in frames])
        self._scores, self._frames, order = _merged([frame.scores for frame in frames])
        self._gains = np.concatenate([frame.gains for frame in frames])[order]

    def __call__(self, repeats: Ints | None = None) -> float | None:
        """From 0 to 1, with each frame taken so many times, or else once. None if no car counts."""
        repeats = np.ones(len(self._cars), np.int64) if repeats is None else repeats
        if not (cars := int(self._cars @ repeats)):
            return None
        thresholds = _thresholds(np.repeat(self._true_scores, repeats[self._true_frames]), cars)
        last_admitted = np.searchsorted(-self._scores, -thresholds, side="right") - 1
        true, false = np.cumsum(self._gains * repeats[self._frames, None], axis=0)[last_admitted].T
        precisions = true / np.maximum(true + false, 1)
        best_from_here = np.maximum.accumulate(precisions[::-1])[::-1]
        return float(best_from_here[1:].sum() / RECALL_POINTS)  # the first stands for no recall


def _merged(scores: Sequence[Floats]) -> tuple[Floats, Ints, Ints]:
    """All frames' scores, best first; the frame of each; and the order that sorted them."""
    joined = np.concatenate(scores)
    order = np.argsort(-joined, kind="stable")
    return joined[order], np.repeat(np.arange(len(scores)), list(map(len, scores)))[order], order


def _thresholds(true_scores: Floats, cars: int) -> Floats:
    """The score nearest to each recall point. None serves twice, so n cars reach at most n - 1 of the 40 points."""
    if not len(true_scores):
        return true_scores
    found = np.arange(1, len(true_scores) + 1)
    next_is_nearer = (found + 1) / cars - _RECALLS[:, None] < _RECALLS[:, None] - found / cars
    nearest, points = next_is_nearer[:, :-1].sum(axis=1), np.arange(len(_RECALLS))
    distinct = np.maximum.accumulate(nearest - points) + points
    return true_scores[distinct[distinct < len(true_scores)]]
