"""One frame from above, original and decoded, with the labelled cars and the detector's boxes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from pcgc.arrays import Floats
from pcgc.cloud import Cloud
from pcgc.evaluation.detection import Detection, FrameItem
from pcgc.evaluation.versions import Version
from pcgc.experiments.charts import CAPTION_SIZE, WIDTH
from pcgc.experiments.escaping import shortened
from pcgc.experiments.figures import saved, styled
from pcgc.experiments.own_codec import OwnTrial
from pcgc.experiments.traits import traits_of
from pcgc.experiments.trials import round_trip
from pcgc.tasks.average_precision import LEAST_OVERLAP, Found
from pcgc.tasks.boxes import footprints, iou_3d

LEAST_SCORE = 0.3  # of a box that is drawn
_MARGIN = 8  # metres around the labelled cars
_DPI = 400
_LABELLED, _MATCHED, _UNMATCHED = "#111111", "#009e73", "#d55e00"
_LEGEND = {_LABELLED: "labelled car or van", _MATCHED: f"box with 3D IoU > {LEAST_OVERLAP}", _UNMATCHED: "other box"}


@dataclass(frozen=True)
class FramePicture:
    frame: str
    png: bytes


def frame_picture(benchmark: Detection, versions: Sequence[Version], scratch: Path) -> FramePicture:
    """The frame with the most moderate cars, in each of the versions. The original is the first."""
    at, item = max(enumerate(benchmark.items), key=lambda pair: pair[1].cars())
    original = item.read(item.path)
    labelled = item.labels.boxes[item.labels.are("car", "van")]
    centres = labelled if len(labelled) else item.calibration.to_camera(original.points)
    (near, right), (far, left) = centres[:, :2].min(axis=0) - _MARGIN, centres[:, :2].max(axis=0) + _MARGIN
    with styled():
        shape = np.clip((left - right) / (far - near), 0.3, 0.7)
        figure = Figure((WIDTH, len(versions) * (0.85 * WIDTH * shape + 0.35) + 0.8), dpi=_DPI, layout="compressed")
        panels = figure.subplots(len(versions), sharex=True, squeeze=False)[:, 0]
        for axes, version in zip(panels, versions, strict=True):
            outcome = version.sound[at]
            points = item.calibration.to_camera(_points(item, at, version, original, scratch))
            _draw(axes, points, labelled, item.found(outcome.prediction))
            rate = f", {8 * outcome.size / len(original.points):.3g} bpp" if outcome.size else ""
            axes.set(xlim=(near, far), ylim=(right, left), aspect="equal")
            axes.set_title(f"{shortened(version.name, 40)}\n{outcome.points:,} points{rate}", size=CAPTION_SIZE, pad=2)
        panels[-1].set_xlabel("Metres ahead")
        figure.supylabel("Metres to the left", size="medium")
        lines = [Line2D([], [], color=colour, linewidth=1) for colour in _LEGEND]
        figure.legend(lines, _LEGEND.values(), loc="outside lower center", ncols=2)
        return FramePicture(item.name, saved(figure, "png"))


def _points(item: FrameItem, at: int, version: Version, original: Cloud, scratch: Path) -> Floats:
    """Decoded clouds are not kept, so this one is made again. Every device gives the same points."""
    if isinstance(trial := version.source, OwnTrial):
        trial = replace(trial, options=replace(trial.options, device="cpu"))
        return round_trip(trial.for_cloud(traits_of(original)), original, scratch).points
    return (item.read(version.source[at].path) if isinstance(version.source, Sequence) else original).points


def _draw(axes: Axes, points: Floats, labelled: Floats, found: Found) -> None:
    axes.scatter(points[:, 0], points[:, 1], s=0.4, color="#7f9bb8", linewidths=0)
    boxes = found.boxes[found.scores >= LEAST_SCORE]
    matched = (iou_3d(boxes, labelled) > LEAST_OVERLAP).any(axis=1)
    for colour, drawn in ((_LABELLED, labelled), (_MATCHED, boxes[matched]), (_UNMATCHED, boxes[~matched])):
        outlines = list(footprints(drawn))
        width = 0.5 if colour == _LABELLED else 0.9
        axes.add_collection(PolyCollection(outlines, facecolors="none", edgecolors=colour, linewidths=width))
