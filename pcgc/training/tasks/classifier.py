"""Train PointNet or PointNet++ on a ModelNet folder."""

from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from pcgc.arrays import Floats, Ints
from pcgc.errors import InputError
from pcgc.tasks.modelnet import CLASSIFIER_POINTS, find_shapes, read_shape, resample
from pcgc.training.loop import Figures, Score
from pcgc.training.recipe import ClassifierRecipe
from pcgc.training.tasks.trainer import TaskTrainer

LABEL_SMOOTHING = 0.1
STRETCH = 0.2  # at most, as the log of each axis's scale


class ClassifierTrainer(TaskTrainer):
    recipe: ClassifierRecipe
    score = Score("accuracy", higher_is_better=True)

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
        clouds = self._clouds[rows[:, None], chosen_points(recipe, random)]
        logits, penalty = self.module(self._tensor(clouds @ self._distortions(random)))
        return functional.cross_entropy(logits, self._labels[rows], label_smoothing=LABEL_SMOOTHING) + penalty

    def validation_figures(self) -> Figures:
        batches = np.array_split(self.validation_rows, len(self.validation_rows) // 8 + 1)
        logits = torch.cat([self.module(self._tensor(self._clouds[rows]))[0] for rows in batches])
        labels = self._labels[self.validation_rows]
        accuracy, loss = (logits.argmax(dim=1) == labels).float().mean(), functional.cross_entropy(logits, labels)
        return {"accuracy": float(accuracy), "cross-entropy": float(loss)}

    def _distortions(self, random: Generator) -> Floats:
        """(batch, 3, 3): stretches, with mirrors and quarter turns that keep z up."""
        count = self.recipe.batch
        scales = np.exp(random.uniform(-STRETCH, STRETCH, (count, 3)))
        scales[:, :2] *= random.choice([-1, 1], (count, 2))
        swaps = np.where(random.random((count, 1, 1)) < 0.5, np.identity(3), np.identity(3)[[1, 0, 2]])
        return swaps * scales[:, None]

    def _tensor(self, clouds: Floats) -> Tensor:
        return torch.from_numpy(clouds).to(self._labels.device, torch.float32)


def chosen_points(recipe: ClassifierRecipe, random: Generator) -> Ints:
    """(batch, points): which of its points each cloud shows.

    Random input dropout (arXiv 1706.02413, section 3.3) draws a share for each cloud, and drops each point with that
    chance. Those that are left are repeated, as a sparse cloud's are when it is classified.
    """
    order = random.permutation(CLASSIFIER_POINTS)[: recipe.points]
    if not recipe.input_dropout:
        return np.tile(order, (recipe.batch, 1))
    left = random.binomial(recipe.points, 1 - random.uniform(0, recipe.input_dropout, (recipe.batch, 1)))
    return order[np.arange(recipe.points) % left.clip(min=1)]
