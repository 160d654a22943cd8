"""From trained parts to a model file."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pcgc.nets.layers import ONE, SIGNED
from pcgc.nets.model import PRIORS, PROBABILITY_ONE, Description, model_bytes
from pcgc.nets.weights import IntegerWeights, quantise
from pcgc.training.codec.backend import FloatBackend
from pcgc.training.codec.objectives import AutoencoderObjective, Objective
from pcgc.training.inheritance import LOSS_KEYS, PARTS
from pcgc.training.recipe import CodecRecipe


def export(recipe: CodecRecipe, objectives: Mapping[str, Objective], training: Mapping[str, Any]) -> bytes:
    logits = np.arange(SIGNED[0], SIGNED[1] + 1) / ONE
    sigmoid = np.clip(np.rint(PROBABILITY_ONE / (1 + np.exp(-logits))), 1, PROBABILITY_ONE - 1)
    tables: dict[str, Any] = {"sigmoid": sigmoid.astype(np.uint16)}
    weights: dict[str, IntegerWeights] = {}
    for objective in objectives.values():
        weights |= quantised(objective.cpu().backend)
        if isinstance(objective, AutoencoderObjective):
            tables["y_cdfs"] = objective.conditional.tables()
            tables |= {f"z_cdfs.{mode}": prior.tables() for mode, prior in objective.priors.items()}  # type: ignore[operator]
            tables |= {PRIORS + name: value.detach().numpy() for name, value in objective.priors.named_parameters()}

    lossy = recipe.autoencoder
    network, ladder = (lossy.network, tuple(lossy.ladder)) if lossy else (None, ())
    losses = {
        name: {key: getattr(part, key) for key in LOSS_KEYS if hasattr(part, key)}
        for name in PARTS
        if (part := getattr(recipe, name))
    }
    description = Description(recipe.name, recipe.context.network, network, ladder, {**training, "losses": losses})
    return model_bytes(description.to_json(), weights, tables)


def quantised(backend: FloatBackend) -> dict[str, IntegerWeights]:
    return {
        layer.name: quantise(layer, weight.numpy(force=True), bias.numpy(force=True))
        for layer, weight, bias in zip(backend.layers, backend.weights, backend.biases, strict=True)
    }
