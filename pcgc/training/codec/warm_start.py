"""Begin a part of a codec where a model is."""

from collections.abc import Mapping
from typing import Any

import torch

from pcgc.nets.model import PRIORS
from pcgc.nets.weights import IntegerWeights, dequantise
from pcgc.training.codec.backend import FloatBackend
from pcgc.training.codec.objectives import AutoencoderObjective, Objective
from pcgc.training.start import Takeover


@torch.no_grad()
def take_layers(backend: FloatBackend, tensors: Mapping[str, Any]) -> Takeover:
    """Take each layer that the model has under the same name and shape."""
    scope = backend.layers[0].name.partition(".")[0]
    offered = {
        name: IntegerWeights(*(tensors[f"{name}.{part}"] for part in ("weight", "bias", "shift")))
        for name in (name.removesuffix(".shift") for name in tensors if name.startswith(f"{scope}."))
        if all(f"{name}.{part}" in tensors for part in ("weight", "bias", "shift"))
    }
    taken = [layer.name for layer in backend.layers if layer.name in offered and offered[layer.name].fits(layer)]
    for layer, weight, bias in zip(backend.layers, backend.weights, backend.biases, strict=True):
        if layer.name in taken:
            for parameter, value in zip((weight, bias), dequantise(offered[layer.name]), strict=True):
                parameter.copy_(torch.from_numpy(value))
        elif taken and layer.start == "small":  # it ends a branch, so a new branch changes nothing until it has learnt
            weight.zero_()
    return Takeover.of((layer.name for layer in backend.layers), offered, taken)


@torch.no_grad()
def warm_start(objective: Objective, tensors: Mapping[str, Any]) -> Takeover:
    """The layers, and an autoencoder's priors."""
    layers = take_layers(objective.backend, tensors)
    if isinstance(objective, AutoencoderObjective):
        for name, parameter in objective.priors.named_parameters():
            saved = tensors.get(PRIORS + name)
            if saved is not None and saved.shape == parameter.shape:
                parameter.copy_(torch.tensor(saved))
        for index in objective.lambdas:
            depth = objective.network.shape.modes[index].depth
            path = [f"latent.{depth}.project", f"mode.{index}.gain", f"latent.{depth}.embed"]
            objective.latent_in_use[index] = all(f"autoencoder.{name}" in layers.taken for name in path)
    return layers
