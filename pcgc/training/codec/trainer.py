"""Train one part of a codec on crops of patches."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from pcgc.runtime.processes import made_ahead
from pcgc.training.codec.batches import Batch, batch_of, crop
from pcgc.training.codec.objectives import Objective
from pcgc.training.codec.patches import Patches
from pcgc.training.codec.warm_start import warm_start
from pcgc.training.loop import Figures, Score, Trainer
from pcgc.training.optimiser import Optimiser
from pcgc.training.recipe import CodecRecipe
from pcgc.training.start import StartModel, Takeover

WEIGHT_DECAY = 0.02
PRIOR_SPEED = 4  # the priors' learning rate, as a multiple of the layers'


class PartTrainer(Trainer):
    _batches: Iterator[Batch]

    def __init__(
        self, recipe: CodecRecipe, objective: Objective, training: Patches, validation: Patches, checkpoint: Path
    ) -> None:
        self.objective, self._training, self._validation = objective, training, validation
        self.score = Score(objective.score, higher_is_better=False)
        self._keep_frame = recipe.data.keep_frame
        layers = list(zip(objective.backend.weights, objective.backend.biases, strict=True))
        optimiser = Optimiser(objective, layers, WEIGHT_DECAY, PRIOR_SPEED)
        identity = repr((replace(objective.recipe, steps=1, validate_every=1), recipe.data, training.digest))
        super().__init__(objective, optimiser, objective.recipe, recipe.seed, identity, checkpoint)

    def run(self, progress: bool) -> None:
        """While a GPU trains, a process for each thread makes its next batches."""
        tasks = (
            partial(
                self.objective.drawing(step),
                self._training,
                self._keep_frame,
                np.random.default_rng([self.seed, step, 1]),
            )
            for step in range(self.step, self.schedule.steps)
        )
        processes = 0 if self.objective.backend.device.type == "cpu" else torch.get_num_threads()
        with closing(made_ahead(tasks, processes)) as self._batches:
            super().run(progress)

    def loss(self, random: Generator) -> Tensor:
        return self.objective.loss(next(self._batches), self.step, random)

    def validation_figures(self) -> Figures:
        random, patches = np.random.default_rng(self.seed), self._validation
        means: Figures = defaultdict(float)
        for number in range(len(patches)):
            voxels = crop(patches[number], self.objective.recipe.crop_voxels, self._keep_frame, random)
            for name, value in self.objective.figures(batch_of([voxels])).items():
                means[name] += float(value) / len(patches)
        return dict(means)

    def take_over(self, model: StartModel) -> Takeover:
        return warm_start(self.objective, model.tensors)
