"""Train PointNet or PointNet++ on a ModelNet folder."""

from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from pcgc.arrays import Floats
from pcgc.errors import InputError
from pcgc.tasks.modelnet import CLASSIFIER_POINTS, find_shapes, read_shape, resample
from pcgc.training.loop import Figures
from pcgc.training.recipe import ClassifierRecipe
from pcgc.training.tasks.trainer import TaskTrainer

LABEL_SMOOTHING = 0.1
STRETCH = 0.2  # at most, as the log of each axis's scale


class ClassifierTrainer(TaskTrainer):
    recipe: ClassifierRecipe

    def __init__(self, recipe: ClassifierRecipe, data: Path, checkpoint: Path, device: str) -> None:
        shapes = find_shapes(data, "train")
        classes = sorted({shape.label for shape in shapes})
        if len(classes) < 2:
            raise InputError(f"{data}: a classifier needs at least two classes")
        super().__init__(recipe, classes, [shape.path for shape in shapes], checkpoint, device)
        self._clouds = np.stack([resample(read_shape(shape.path, CLASSIFIER_POINTS)) for shape in shapes])
        self._labels = torch.tensor([classes.index(shape.label) for shape in shapes], device=device)

    def loss(self, random: Generator) -> Tensor:
        recipe = self.recipe
        rows = random.choice(self.training_rows, recipe.batch)
        clouds = self._clouds[rows[:, None], random.permutation(CLASSIFIER_POINTS)[: recipe.points]]
        logits, penalty = self.module(self._tensor(clouds @ self._distortions(random)))
        return functional.cross_entropy(logits, self._labels[rows], label_smoothing=LABEL_SMOOTHING) + penalty

    def validation_figures(self) -> Figures:
        batches = np.array_split(self.validation_rows, len(self.validation_rows) // 8 + 1)
        predictions = torch.cat([self.module(self._tensor(self._clouds[rows]))[0].argmax(dim=1) for rows in batches])
        return {"accuracy": float((predictions == self._labels[self.validation_rows]).float().mean())}

    def _distortions(self, random: Generator) -> Floats:
        """(batch, 3, 3): stretches, with mirrors and quarter turns that keep z up."""
        count = self.recipe.batch
        scales = np.exp(random.uniform(-STRETCH, STRETCH, (count, 3)))
        scales[:, :2] *= random.choice([-1, 1], (count, 2))
        swaps = np.where(random.random((count, 1, 1)) < 0.5, np.identity(3), np.identity(3)[[1, 0, 2]])
        return swaps * scales[:, None]

    def _tensor(self, clouds: Floats) -> Tensor:
        return torch.from_numpy(clouds).to(self._labels.device, torch.float32)
