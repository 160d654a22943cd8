"""What training a classifier and training the detector have in common."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import nn

from pcgc.errors import InputError
from pcgc.runtime.keys import key_of
from pcgc.tasks.trained import build_network, check_task, network_bytes
from pcgc.training.loop import Trainer
from pcgc.training.optimiser import Optimiser
from pcgc.training.recipe import TaskRecipe
from pcgc.training.start import StartModel, Takeover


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
        identity = repr((replace(recipe, steps=1, validate_every=1, start_from=None), classes, stamps))
        super().__init__(network, optimiser, recipe, recipe.seed, identity, checkpoint)

    def take_over(self, model: StartModel) -> Takeover:
        check_task(self.recipe.task, model.tensors, model.path)
        own = self.module.state_dict()
        offered = {name: torch.tensor(value) for name, value in model.tensors.items() if name != "description"}
        changed = _layers(name for name in own if name not in offered or offered[name].shape != own[name].shape)
        shared = {name: offered[name] for name in own if _layers([name]).isdisjoint(changed)}
        if not any(value.ndim > 1 for value in shared.values()):  # batch norm alone is no start
            shared = {}
        self.module.load_state_dict(shared, strict=False)
        return Takeover.of(_layers(own), _layers(offered), _layers(shared))

    def export(self) -> bytes:
        return network_bytes(self.recipe.task, self.recipe.network, self.classes, self.module, self.step)


def _layers(tensor_names: Iterable[str]) -> set[str]:
    return {name.rpartition(".")[0] for name in tensor_names}
