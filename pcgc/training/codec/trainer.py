"""Train one part of a codec on crops of patches."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.random import Generator
from torch import Tensor

from pcgc.arrays import Ints
from pcgc.training.codec.batches import batch_of, crop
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

    def loss(self, random: Generator) -> Tensor:
        def draw(count: int, voxels: int) -> list[Ints]:
            numbers = random.integers(len(self._training), size=count).tolist()
            return [crop(self._training[number], voxels, self._keep_frame, random) for number in numbers]

        return self.objective.loss(draw, self.step, random)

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
