"""A ModelNet folder, scored by accuracy. A network chooses among all its classes, however few the folder has."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from pcgc import io
from pcgc.arrays import Bools, Floats, Ints
from pcgc.cloud import Cloud
from pcgc.errors import InputError
from pcgc.evaluation.benchmark import Benchmark, Item, Statistic, spread_sample
from pcgc.tasks.meshes import MESH_ONLY_SUFFIXES
from pcgc.tasks.modelnet import MESH_SAMPLES, find_shapes, read_shape
from pcgc.tasks.trained import TrainedNetwork

DEFAULT_SPLIT = "test"


@dataclass(frozen=True)
class ShapeItem(Item):
    label: int  # among the network's classes

    def read(self, path: Path) -> Cloud:
        """A cloud keeps its own types, which tell the codec how exact it is."""
        cloud = None if path.suffix.lower() in MESH_ONLY_SUFFIXES else io.read(path)
        return (
            cloud if cloud and len(cloud.points) and "faces" not in cloud.extras else Cloud.of_points(read_shape(path))
        )

    def predict(self, network: TrainedNetwork, points: Floats) -> int:
        return int(network.classify(points).argmax())

    def check_given(self, points: Floats, original: Floats, path: Path) -> None:
        """Any unit will do, since a classifier sees each cloud centred and scaled."""

    def identity(self) -> object:
        return MESH_SAMPLES

    def places(self) -> list[Path]:
        return [Path(self.name).with_suffix("")]


@dataclass(frozen=True)
class Classification(Benchmark[ShapeItem]):
    classes: Sequence[str]

    noun = object_noun = "shape"
    headline = "accuracy"
    headings: ClassVar[Mapping[str, str]] = {"accuracy": "accuracy", "mean_class_accuracy": "class mean"}

    def scores(self, predictions: Sequence[int]) -> dict[str, float | None]:
        right, labels = self._right(predictions), self._labels()
        by_class = [right[labels == label].mean() for label in np.unique(labels)]
        return {"accuracy": float(right.mean()), "mean_class_accuracy": float(np.mean(by_class))}

    def statistic(self, predictions: Sequence[int]) -> Statistic:
        right = self._right(predictions)
        return lambda repeats: float(repeats @ right / repeats.sum())

    def agreement(self, predictions: Sequence[int], originals: Sequence[int]) -> float:
        return float(np.equal(predictions, originals).mean())

    def details(self, item: ShapeItem, prediction: int | None) -> dict[str, object]:
        return {
            "label": self.classes[item.label],
            "prediction": None if prediction is None else self.classes[prediction],
        }

    def confusion(self, predictions: Sequence[int]) -> Ints:
        """The number of shapes of each class (a row) that were given each class (a column)."""
        counts = np.zeros((len(self.classes),) * 2, np.int64)
        np.add.at(counts, (self._labels(), np.array(predictions)), 1)
        return counts

    def _labels(self) -> Ints:
        return np.array([item.label for item in self.items])

    def _right(self, predictions: Sequence[int]) -> Bools:
        return self._labels() == np.array(predictions)


def find_classification(folder: Path, classes: Sequence[str], split: str | None, limit: int | None) -> Classification:
    split = split or DEFAULT_SPLIT
    if not re.fullmatch(r"[\w-]+", split):
        raise InputError(f"--split must name a folder within each class, such as test or train, not {split}")
    shapes = find_shapes(folder, split)
    labels = {_plain(name): label for label, name in enumerate(classes)}
    if unknown := sorted({shape.label for shape in shapes if _plain(shape.label) not in labels}):
        raise InputError(f"{folder}: the network has no class {', '.join(unknown)}; it knows {', '.join(classes)}")
    items = [
        ShapeItem(
            shape.path.relative_to(folder).as_posix(),
            shape.path.absolute(),  # a cluster's workers have their own current folder
            classes.index(shape.label) if shape.label in classes else labels[_plain(shape.label)],
        )
        for shape in shapes
    ]
    return Classification(items, classes).only(spread_sample([item.label for item in items], limit))


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.casefold())
