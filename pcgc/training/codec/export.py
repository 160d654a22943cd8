"""From trained parts to a model file, and back for a warm start."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from pcgc.errors import ModelError
from pcgc.nets.layers import ONE, SIGNED
from pcgc.nets.model import PROBABILITY_ONE, Description, Model, model_bytes
from pcgc.nets.weights import dequantise, quantise
from pcgc.training.codec.objectives import AutoencoderObjective, Objective
from pcgc.training.recipe import CodecRecipe


def export(recipe: CodecRecipe, objectives: Mapping[str, Objective], training: Mapping[str, Any]) -> bytes:
    logits = np.arange(SIGNED[0], SIGNED[1] + 1) / ONE
    sigmoid = np.clip(np.rint(PROBABILITY_ONE / (1 + np.exp(-logits))), 1, PROBABILITY_ONE - 1)
    tables: dict[str, Any] = {"sigmoid": sigmoid.astype(np.uint16)}
    weights = {}
    for objective in objectives.values():
        backend = objective.cpu().backend
        for layer, weight, bias in zip(backend.layers, backend.weights, backend.biases, strict=True):
            weights[layer.name] = quantise(layer, weight.detach().numpy(), bias.detach().numpy())
        if isinstance(objective, AutoencoderObjective):
            tables["y_cdfs"] = objective.conditional.tables()
            tables |= {f"z_cdfs.{mode}": prior.tables() for mode, prior in objective.priors.items()}  # type: ignore[operator]
            # Coding needs only the tables; the parameters behind them are kept for warm starts.
            tables |= {f"priors.{name}": value.detach().numpy() for name, value in objective.priors.named_parameters()}

    lossy = recipe.autoencoder
    network, ladder = (lossy.network, tuple(lossy.ladder)) if lossy else (None, ())
    return model_bytes(Description(recipe.name, recipe.context.network, network, ladder, training), weights, tables)


@torch.no_grad()
def warm_start(objective: Objective, model: Model) -> None:
    """Take each layer that the model has under the same name and shape. The rest stay as they were initialised."""
    backend = objective.backend
    shared = 0
    for layer, *parameters in zip(backend.layers, backend.weights, backend.biases, strict=True):
        if layer.name in model.weights and model.weights[layer.name].weight.shape == parameters[0].shape:
            shared += 1
            for parameter, value in zip(parameters, dequantise(model.weights[layer.name]), strict=True):
                parameter.copy_(torch.from_numpy(value))
    if not shared:
        raise ModelError(
            f"the model '{model.name}' shares no layer with this recipe's {type(objective.network).__name__}"
        )
    if isinstance(objective, AutoencoderObjective):
        for name, parameter in objective.priors.named_parameters():
            saved = model.tensors.get(f"priors.{name}")
            if saved is not None and saved.shape == parameter.shape:
                parameter.copy_(torch.tensor(saved))
