"""The colour networks' losses, in nats for each pair. Residuals count steps."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from pcgc.arrays import Ints
from pcgc.codec.colour.indices import SLOPE_BITS, STRENGTHS, find_quantisers
from pcgc.codec.colour.nodes import FINE_BITS
from pcgc.codec.colour.raht import Example
from pcgc.codec.colour.tuning import LAMBDA
from pcgc.nets.colour import (
    BINS,
    CELLS,
    CHANNEL_LOGITS,
    COUPLINGS,
    GAINS,
    LOG_SCALES,
    LOGITS,
    TERMS,
    WEIGHT_BITS,
    ColourNetworks,
    ColourShape,
)
from pcgc.nets.layers import ONE
from pcgc.training.codec.backend import FloatBackend

NAT = LAMBDA / 4**FINE_BITS / math.log(2)  # the squared error that the encoder trades for one
_EARLIER, _LATER = [0, 0, 1], [1, 2, 2]  # the channels of each link


class Batch(NamedTuple):
    inputs: Ints
    terms: Ints
    slopes: Ints
    targets: Ints
    multiples: Ints
    odd: Ints  # whether the odd quantiser gave them

    @staticmethod
    def of(example: Example, rows: Ints) -> "Batch":
        multiples, odd = np.zeros((2, *example.targets.shape), np.int32)
        if example.predicted:
            multiples = example.predicted.multiples
            find_quantisers(multiples, odd)
        return Batch(*(part[rows] for part in (*example.described, example.targets, multiples, odd)))

    @staticmethod
    def joined(batches: Sequence["Batch"]) -> "Batch":
        return Batch(*map(np.concatenate, zip(*batches, strict=True)))

    def sample(self, count: int, random: Generator) -> "Batch":
        rows = random.integers(len(self.inputs), size=count)
        return Batch(*(part.take(rows, axis=0) for part in self))


class ColourObjective(nn.Module):
    def __init__(self, shape: ColourShape) -> None:
        super().__init__()
        self.networks = ColourNetworks(shape)
        self.backend = FloatBackend(self.networks.layers)
        # The weights that coded the examples. A checkpoint keeps them, so that a resumed run meets the same ones.
        self.teacher = FloatBackend(self.networks.layers).requires_grad_(False)

    def prediction_loss(self, batch: Batch) -> Tensor:
        """A small residual is dropped and costs its square, and a large one costs its bits under a Laplace model.

        The indices' cross-entropy is added, from which the logits learn.
        """
        outputs = self.networks.predictor(self.backend, self.backend.constant(batch.inputs))
        weights, logits, couplings, gains, log_scales = outputs.tensor_split([LOGITS, COUPLINGS, GAINS, LOG_SCALES], 1)
        multiples, later = self._tensor(batch.multiples), self._tensor(np.eye(3, dtype=int)[_LATER])
        linked = gains * self._tensor(batch.slopes, SLOPE_BITS) * multiples[:, _EARLIER]
        residuals = self._tensor(batch.targets, FINE_BITS) - self._weighed(batch, weights, TERMS) - linked @ later
        strengths = STRENGTHS[np.minimum(abs(batch.multiples[:, _EARLIER]), len(STRENGTHS) - 1)]
        shifts = couplings * self._tensor(strengths, 2) @ later
        log_scales = log_scales + shifts.detach() / 4
        fit = (residuals.square() + NAT / 2).sqrt() * (-log_scales).exp() + log_scales
        return (fit.sum() + self._cross_entropy(batch, logits, shifts)) / len(outputs)

    def refinement_loss(self, batch: Batch) -> Tensor:
        weights = self.networks.refiner(self.backend, self.backend.constant(batch.inputs))
        errors = self._tensor(batch.targets, FINE_BITS) - self._weighed(batch, weights, CELLS)
        return errors.square().sum() / NAT / len(weights)

    def _weighed(self, batch: Batch, weights: Tensor, count: int) -> Tensor:
        terms = self._tensor(batch.terms[:, :, :count], FINE_BITS + WEIGHT_BITS) * ONE
        luma, chroma = weights.chunk(2, dim=1)
        return torch.stack([torch.linalg.vecdot(terms[:, at], own) for at, own in enumerate((luma, chroma, chroma))], 1)

    def _cross_entropy(self, batch: Batch, logits: Tensor, shifts: Tensor) -> Tensor:
        indices = abs(batch.multiples) + 1 >> 1
        classes = np.where(indices, np.frexp(np.maximum(indices - 1, 0))[1] + 1, 0)[:, :, None]
        own, offsets = logits.reshape(-1, 3, CHANNEL_LOGITS).tensor_split([BINS], dim=2)
        own = (
            own + functional.pad(offsets * self._tensor(batch.odd[:, :, None]), (0, BINS - 2)) + shifts[:, :, None]
        ) * math.log(2)
        ones = self._tensor(np.clip(classes - np.arange(BINS), 0, [1] * (BINS - 1) + [99]))
        coded = self._tensor(np.clip(classes + 1 - np.arange(BINS), 0, [1] * (BINS - 1) + [99]))
        return (functional.softplus(own) * coded - own * ones).sum()

    def _tensor(self, values: Ints, bits: int = 0) -> Tensor:
        return torch.from_numpy(np.multiply(values, 2.0**-bits, dtype=np.float32)).to(self.backend.device)
