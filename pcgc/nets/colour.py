"""The lossy colour model: two small networks that look at the 27 cells around a pair of RAHT nodes.

    inputs ─→ predictor ─→ weights for the terms, whose sum predicts the pair's difference; logits for its index
    inputs ─→ refiner ───→ weights for the residuals around the pair, once all are decoded

A weight counts multiples of 2 ** -WEIGHT_BITS. Luma has its own weights, and the two chroma channels share theirs.
"""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import pairwise
from typing import Any

import safetensors.numpy

from pcgc.nets.layers import RECTIFIED, SIGNED, Backend, Linear, Scope, Tensor, check_sizes
from pcgc.nets.model import MODEL_FORMAT, refuse_unknown_tensors, weights_of
from pcgc.nets.shipped import model_hash

CELLS, CENTRE = 27, 13
CELL_INPUTS, PAIR_INPUTS = 6, 30
INPUTS = CELL_INPUTS * CELLS + PAIR_INPUTS
INPUT_RANGE = (-511, 511)
TERMS = 2 * CELLS  # each cell's mean, and then its difference
WEIGHT_BITS = 9

BINS = 6  # decisions of an index that have a logit of their own
CHANNEL_LOGITS = BINS + 2  # the last two are added to the first two under the odd quantiser
# The predictor's outputs after its weights, for each channel or else for U from Y, V from Y and V from U.
LOGITS = 2 * TERMS
COUPLINGS = LOGITS + 3 * CHANNEL_LOGITS  # what an earlier channel's index adds to the logits
GAINS = COUPLINGS + 3  # on the local slope between the channels
LOG_SCALES = GAINS + 3  # of the prediction's error; only training reads them
OUTPUTS = LOG_SCALES + 3


@dataclass(frozen=True)
class ColourShape:
    """The widths of the hidden layers."""

    predictor: Sequence[int] = (128, 64, 64)
    refiner: Sequence[int] = (64, 32)

    def __post_init__(self) -> None:
        check_sizes([*self.predictor, *self.refiner], [len(self.predictor) - 1, len(self.refiner) - 1])


class Perceptron:
    def __init__(self, scope: Scope, widths: Sequence[int], outputs: int) -> None:
        self._layers: list[Linear] = [
            scope.linear(str(depth), inputs, width, RECTIFIED if depth else INPUT_RANGE, RECTIFIED)
            for depth, (inputs, width) in enumerate(pairwise([INPUTS, *widths]))
        ]
        self._layers.append(scope.linear("out", widths[-1], outputs, RECTIFIED, SIGNED, "small"))

    def __call__(self, backend: Backend, x: Tensor) -> Tensor:
        for layer in self._layers:
            x = backend.linear(layer, x)
        return x


class ColourNetworks:
    def __init__(self, shape: ColourShape) -> None:
        scope = Scope("colour")
        self.layers = scope.layers
        self.predictor = Perceptron(scope / "predictor", shape.predictor, OUTPUTS)
        self.refiner = Perceptron(scope / "refiner", shape.refiner, 2 * CELLS)


def colour_description(name: str, shape: ColourShape, training: Mapping[str, Any]) -> bytes:
    return json.dumps({"format": MODEL_FORMAT, "name": name, "colour": asdict(shape), "training": training}).encode()


class ColourModel:
    """Checked in full as it is read, so that whatever it codes is exact."""

    def __init__(self, content: bytes) -> None:
        self.hash, tensors = model_hash(content), safetensors.numpy.load(content)
        description = json.loads(tensors["description"].tobytes())
        if description["format"] != MODEL_FORMAT or "colour" not in description:
            raise ValueError("it is not a colour model that this release reads")
        self.name, self.networks = str(description["name"]), ColourNetworks(ColourShape(**description["colour"]))
        self.weights = weights_of(self.networks.layers, tensors)
        refuse_unknown_tensors(tensors, self.weights, ())
