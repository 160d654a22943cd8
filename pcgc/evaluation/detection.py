"""A KITTI object folder, scored by average precision."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from pcgc import io
from pcgc.arrays import Floats
from pcgc.cloud import Cloud
from pcgc.evaluation.benchmark import Benchmark, Item, Statistic, spread_sample
from pcgc.evaluation.units import check_same_unit
from pcgc.tasks.average_precision import DIFFICULTIES, LEAST_OVERLAP, RECALL_POINTS, AveragePrecision, Found, match
from pcgc.tasks.boxes import iou_3d
from pcgc.tasks.kitti import Calibration, Labels, find_frames
from pcgc.tasks.trained import TrainedNetwork

DEFAULT_SPLIT = "val"
FINAL, PROPOSALS = "final", "proposals"

Boxes = Mapping[str, Sequence[Sequence[float]]]  # for FINAL and PROPOSALS, rows of a box and its score


@dataclass(frozen=True)
class FrameItem(Item):
    calibration: Calibration
    labels: Labels

    def read(self, path: Path) -> Cloud:
        return io.read(path)

    def predict(self, network: TrainedNetwork, points: Floats) -> Boxes:
        stages = zip((FINAL, PROPOSALS), network.detect(points, self.calibration), strict=True)
        return {stage: np.column_stack([found.boxes, found.scores]).tolist() for stage, found in stages}

    def check_given(self, points: Floats, original: Floats, path: Path) -> None:
        check_same_unit(points, original, str(path))

    def identity(self) -> object:
        return [matrix.tolist() for matrix in vars(self.calibration).values()]

    def places(self) -> list[Path]:
        return [Path(folder, self.name) for folder in ("training/velodyne", "velodyne", "")]

    def found(self, prediction: Boxes, stage: str = FINAL) -> Found:
        rows = np.reshape(prediction[stage], (-1, 8))
        boxes = self.calibration.to_camera(rows[:, :7])
        in_image = self.calibration.image_boxes(boxes)
        return Found(boxes, rows[:, 7], in_image[:, 3] - in_image[:, 1])

    def cars(self, difficulty: str = "moderate") -> int:
        return int(DIFFICULTIES[difficulty].counts(self.labels).sum())


class Detection(Benchmark[FrameItem]):
    noun = "frame"
    object_noun = "moderate car"
    headline = "ap_3d_moderate"
    headings: ClassVar[Mapping[str, str]] = {
        "ap_3d_easy": "3D easy",
        "ap_3d_moderate": "3D moderate",
        "ap_3d_hard": "3D hard",
        "ap_bev_easy": "BEV easy",
        "ap_bev_moderate": "BEV mod.",
        "ap_bev_hard": "BEV hard",
        "proposals_ap_3d_moderate": "proposals",
    }

    def scores(self, predictions: Sequence[Boxes]) -> dict[str, float | None]:
        final, proposals = self._found(predictions), self._found(predictions, PROPOSALS)
        scores = {
            f"ap_{view}_{difficulty}": self._precision(final, view, difficulty)()
            for view in ("3d", "bev")
            for difficulty in DIFFICULTIES
        }
        return scores | {"proposals_ap_3d_moderate": self._precision(proposals, "3d", "moderate")()}

    def statistic(self, predictions: Sequence[Boxes]) -> Statistic:
        return self._precision(self._found(predictions), "3d", "moderate")

    def agreement(self, predictions: Sequence[Boxes], originals: Sequence[Boxes]) -> float | None:
        """The share of the original's boxes that are found again. Each weighs its score, so none needs a threshold."""
        kept = total = 0.0
        for before, after in zip(self._found(originals), self._found(predictions), strict=True):
            kept += before.scores[(iou_3d(before.boxes, after.boxes) > LEAST_OVERLAP).any(axis=1)].sum()
            total += before.scores.sum()
        return float(kept / total) if total else None

    def details(self, item: FrameItem, prediction: Boxes | None) -> dict[str, object]:
        found = prediction and match(item.labels, item.found(prediction), "3d", DIFFICULTIES["moderate"])
        return {
            "moderate_cars": item.cars(),
            "found": len(found.true_scores) if found else None,
            "boxes": len(found.scores) if found else None,
        }

    def objects(self) -> int:
        return sum(item.cars() for item in self.items)

    def notes(self) -> list[str]:
        cars = {difficulty: sum(item.cars(difficulty) for item in self.items) for difficulty in DIFFICULTIES}
        ceilings = [
            f"{difficulty} has {count}, so " + (f"at most {(count - 1) / RECALL_POINTS:.1%}" if count else "no AP")
            for difficulty, count in cars.items()
            if count <= RECALL_POINTS
        ]
        return [f"KITTI's AP needs {RECALL_POINTS + 1} cars to reach 100%: {'; '.join(ceilings)}"] if ceilings else []

    def _found(self, predictions: Sequence[Boxes], stage: str = FINAL) -> list[Found]:
        return [item.found(boxes, stage) for item, boxes in zip(self.items, predictions, strict=True)]

    def _precision(self, found: Sequence[Found], view: str, difficulty: str) -> AveragePrecision:
        frames = zip(self.items, found, strict=True)
        return AveragePrecision([match(item.labels, boxes, view, DIFFICULTIES[difficulty]) for item, boxes in frames])


def find_detection(folder: Path, split: str | None, limit: int | None) -> Detection:
    """`split` is the name of a list in `ImageSets`, or the path of one."""
    split = split or DEFAULT_SPLIT
    is_name = split == Path(split).stem
    frames = find_frames(folder, folder / "ImageSets" / f"{split}.txt" if is_name else Path(split))
    items = [FrameItem(frame.name, frame.path.absolute(), frame.calibration, frame.labels) for frame in frames]
    return Detection(items).only(spread_sample([None] * len(items), limit))
