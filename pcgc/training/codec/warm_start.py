"""Begin a part of a codec where a model is."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from pcgc.nets.model import PRIORS
from pcgc.nets.weights import IntegerWeights, dequantise
from pcgc.training.codec.backend import FloatBackend
from pcgc.training.codec.objectives import AutoencoderObjective, Objective
from pcgc.training.start import Takeover


@torch.no_grad()
def take_layers(
    backend: FloatBackend, tensors: Mapping[str, Any], begin_as: Mapping[str, str] | None = None
) -> Takeover:
    """Take each layer that the model has in the same shape, under the same name or the one that `begin_as` gives."""
    scope = backend.layers[0].name.partition(".")[0] + "."
    offered = {
        name: IntegerWeights(*(tensors[f"{name}.{part}"] for part in ("weight", "bias", "shift")))
        for name in (name.removesuffix(".shift") for name in tensors if name.startswith(scope))
        if all(f"{name}.{part}" in tensors for part in ("weight", "bias", "shift"))
    }
    named = {layer: scope + _renamed(layer.name.removeprefix(scope), begin_as or {}) for layer in backend.layers}
    sources = {layer.name: name for layer, name in named.items() if name in offered and offered[name].fits(layer)}
    for layer, weight, bias in zip(backend.layers, backend.weights, backend.biases, strict=True):
        if layer.name in sources:
            for parameter, value in zip((weight, bias), dequantise(offered[sources[layer.name]]), strict=True):
                parameter.copy_(torch.from_numpy(value))
        elif sources and layer.start == "small":  # it ends a branch, which then changes nothing until it has learnt
            weight.zero_()
    return Takeover.of((layer.name for layer in backend.layers), offered.keys() - sources.values(), sources)


@torch.no_grad()
def warm_start(objective: Objective, tensors: Mapping[str, Any]) -> Takeover:
    """The layers, and an autoencoder's priors."""
    begin_as = objective.recipe.begin_as
    layers = take_layers(objective.backend, tensors, begin_as)
    if isinstance(objective, AutoencoderObjective):
        elsewhere = {layer.name for layer in objective.network.layers}  # the other depths' parts take them
        layers = replace(layers, unused=[name for name in layers.unused if name not in elsewhere])
        for name, parameter in objective.priors.named_parameters():  # which begin with their mode's number
            saved = tensors.get(PRIORS + _renamed(f"mode.{name}", begin_as).removeprefix("mode."))
            if saved is not None and len(saved) in (len(parameter), objective.network.shape.z_channels):
                parameter.copy_(torch.tensor(np.resize(saved, parameter.shape)))  # a channel's, for each of its priors
        for index in objective.lambdas:
            depth = objective.network.shape.modes[index].depth
            own = (f"latent.{depth}.project", f"mode.{index}.gain", f"latent.{depth}.embed")
            path = [f"autoencoder.{name}" for name in own]
            path += [objective.network.synthesis_stage(index, height).up.name for height in range(2, depth + 1)]
            objective.latent_in_use[index] = set(path) <= set(layers.taken)
    return layers


def _renamed(name: str, begin_as: Mapping[str, str]) -> str:
    """By the longest key that the name begins with, in whole parts."""
    keys = [key for key in begin_as if f"{name}.".startswith(f"{key}.")]
    if not keys:
        return name
    key = max(keys, key=len)
    return begin_as[key] + name.removeprefix(key)
