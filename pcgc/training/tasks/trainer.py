"""What training a classifier and training the detector have in common."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import nn

from pcgc.errors import InputError, ModelError
from pcgc.runtime.keys import key_of
from pcgc.tasks.trained import TrainedNetwork, build_network, network_bytes
from pcgc.training.loop import Trainer
from pcgc.training.optimiser import Optimiser
from pcgc.training.recipe import TaskRecipe


class TaskTrainer(Trainer):
    def __init__(
        self, recipe: TaskRecipe, classes: Sequence[str], files: Sequence[Path], checkpoint: Path, device: str
    ) -> None:
        if len(files) < 2:
            raise InputError(f"{files[0]}: training needs at least one file to learn from and another to validate on")
        self.recipe, self.classes = recipe, classes
        order = np.random.default_rng(0).permutation(len(files))
        held_out = max(int(len(files) * recipe.validation_share), 1)
        self.validation_rows, self.training_rows = order[:held_out], order[held_out:]

        torch.manual_seed(recipe.seed)
        network = build_network(recipe.network, classes).to(device)
        kinds = nn.Linear | nn.Conv2d | nn.ConvTranspose2d
        layers = [(layer.weight, None) for layer in network.modules() if isinstance(layer, kinds)]
        optimiser = Optimiser(network, layers, recipe.weight_decay, others_speed=1)
        stamps = key_of([(file.name, file.exists() and file.stat().st_size) for file in files])
        identity = repr((replace(recipe, steps=1, validate_every=1), classes, stamps))
        super().__init__(network, optimiser, recipe, recipe.seed, identity, checkpoint)

    def load(self, path: Path) -> str:
        start = TrainedNetwork(self.recipe.task, path)
        if self.step == 0:
            own = self.module.state_dict()
            shared = {
                name: value
                for name, value in start.network.state_dict().items()
                if name in own and own[name].shape == value.shape
            }
            if not any(value.ndim > 1 for value in shared.values()):
                raise ModelError(f"{path} shares no layer with this recipe's network")
            self.module.load_state_dict(shared, strict=False)
        return start.hash

    def export(self) -> bytes:
        return network_bytes(self.recipe.task, self.recipe.network, self.classes, self.module, self.step)
