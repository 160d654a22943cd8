"""The two trainable parts of a codec, each with its loss. Rates and distortions are in bits for each voxel."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from pcgc.arrays import Bools, Floats, Ints
from pcgc.geometry.pyramid import Level, occupancy_within
from pcgc.nets.autoencoder import LOG_SCALE_FLOOR, SCALE_COUNT, SCALES_PER_UNIT, SYMBOL_LIMIT, Autoencoder, Latent
from pcgc.nets.context import ContextModel
from pcgc.training.codec.backend import FloatBackend
from pcgc.training.codec.batches import Batch, batch_of
from pcgc.training.codec.distortion import d1_error, wbce, worth_of_keeping
from pcgc.training.loop import Figures
from pcgc.training.recipe import AutoencoderRecipe, ContextRecipe

FEW_CELLS = 60  # a level this small costs far more time than it teaches, so most steps do not learn from it
LOSS_FLOOR = 0.1  # under the logarithm, so that a crop that is nearly perfect does not outweigh the rest

Draw = Callable[[int, int], list[Ints]]  # so many random crops, of about so many voxels each


class ContextObjective(nn.Module):
    """The cross-entropy of every level: the size of the lossless stream."""

    score = "bpp"

    def __init__(self, recipe: ContextRecipe) -> None:
        super().__init__()
        self.recipe = recipe
        self.network = ContextModel(recipe.network)
        self.backend = FloatBackend(self.network.layers)

    def loss(self, draw: Draw, step: int, random: Generator) -> Tensor:
        crops = draw(self.recipe.crops, self.recipe.crop_voxels)
        batch = batch_of([crop >> int(random.random() < self.recipe.coarse_share) for crop in crops])
        bits = torch.stack(self._bits_by_level(batch, 0 if step % 4 == 0 else FEW_CELLS)).sum(dim=0)
        if not self.recipe.logarithmic:
            return bits.sum() / batch.voxels
        voxels = torch.from_numpy(np.bincount(batch.crop_of(1), batch.occupancy[1].sum(axis=1))).to(bits)
        return (voxels * (bits / voxels + LOSS_FLOOR).log()).sum() / batch.voxels

    def figures(self, batch: Batch) -> Figures:
        bits = [float(level.sum()) / batch.voxels for level in self._bits_by_level(batch)]
        return {"bpp": sum(bits), "bpp above depth 1": sum(bits[:-1]), "bpp above depth 2": sum(bits[:-2])}

    def _bits_by_level(self, batch: Batch, learn_above: int = 0) -> list[Tensor]:
        """For each level from the top, the bits of each crop."""
        self.backend.forget_tables()
        state, bits = None, []
        for height, level in batch.levels.items():
            truth = torch.from_numpy(batch.occupancy[height]).to(self.backend.device, torch.float32)
            logits: list[Tensor] = []

            def reveal(
                octant: int, new: Tensor, _: Tensor, truth: Tensor = truth, logits: list[Tensor] = logits
            ) -> Tensor:
                logits.append(new)
                return truth[:, octant, None]

            with torch.set_grad_enabled(torch.is_grad_enabled() and (len(level) > learn_above or height == 1)):
                state = self.network(self.backend, level, state, reveal)
            coded = torch.ones_like(truth)
            coded[:, 7] = truth[:, :7].amax(dim=1)  # an only child that comes last is certain
            nats = functional.binary_cross_entropy_with_logits(torch.cat(logits, 1), truth, coded, reduction="none")
            crops = torch.from_numpy(batch.crop_of(height)).to(truth.device)
            bits.append(nats.new_zeros(batch.crops).index_add(0, crops, nats.sum(dim=1)) / math.log(2))
        return bits


class _Result(NamedTuple):
    y_rate: Tensor
    z_rate: Tensor
    distortion: Tensor
    missed: float  # the share of the voxels that the reconstruction lacks
    level: Level  # the reconstruction is the kept children of this level 1
    kept: Bools


class AutoencoderObjective(nn.Module):
    """rate(y) + rate(z) + λ · WBCE, for one mode at each step."""

    score = "loss"
    latent_in_use: Tensor  # for each mode, whether a warm start brought a synthesis that reads its latent

    def __init__(self, recipe: AutoencoderRecipe) -> None:
        from pcgc.training.codec.entropy import (
            FactorisedPrior,
            LaplaceConditional,
        )  # all else trains without compressai

        super().__init__()
        self.recipe = recipe
        self.network = Autoencoder(recipe.network)
        self.backend = FloatBackend(self.network.layers)
        latent_modes = [index for index, mode in enumerate(recipe.network.modes) if mode.latent]
        self.lambdas = dict(zip(latent_modes, recipe.lambdas, strict=True))
        self.conditional = LaplaceConditional()
        self.priors = nn.ModuleDict({str(mode): FactorisedPrior(recipe.network.z_priors) for mode in latent_modes})
        self.register_buffer("latent_in_use", torch.zeros(len(recipe.network.modes), dtype=torch.bool))

    def loss(self, draw: Draw, step: int, random: Generator) -> Tensor:
        recipe = self.recipe
        turns = recipe.turns or range(len(recipe.network.modes))
        mode = turns[step % len(turns)]
        growth = recipe.crop_growth ** (recipe.network.modes[mode].depth - 1)
        crops = draw(max(round(recipe.crops / growth), 1), round(recipe.crop_voxels * growth))
        # Spare candidates teach the finer stages to drop what the coarser ones were unsure of.
        result = self._run(batch_of(crops), mode, surplus=random.uniform(1.0, 1.15))
        # Charged in full from the start, a new latent collapses before the synthesis has learnt to use it.
        charge = 1 if self.latent_in_use[mode] else _phased_in((step + 1) / self.recipe.rate_ramp)
        return self._loss(result, mode, charge)

    def figures(self, batch: Batch) -> Figures:
        modes = self.recipe.network.modes
        figures: Figures = {"loss": 0.0}
        for index, mode in enumerate(modes):
            result = self._run(batch, index, surplus=1.0)
            figures["loss"] += float(self._loss(result, index)) / len(modes)
            own = {
                "wbce": result.distortion,
                "missed": result.missed,
                "mse": d1_error(batch, result.level, result.kept),
            }
            if mode.latent:
                own |= {"y bpp": result.y_rate, "z bpp": result.z_rate}
            figures |= {f"mode {index} {name}": float(value) for name, value in own.items()}  # type: ignore[arg-type]
        return figures

    def _loss(self, result: _Result, mode: int, charge: float = 1) -> Tensor:
        """Divided by λ, so that the modes pull equally."""
        loss = charge * (result.y_rate + result.z_rate) / self.lambdas.get(mode, 1) + result.distortion
        return (loss + LOSS_FLOOR).log() if self.recipe.logarithmic else loss

    def _run(self, batch: Batch, mode: int, surplus: float) -> _Result:
        backend, network, recipe = self.backend, self.network, self.recipe
        backend.forget_tables()
        level = batch.levels[network.shape.modes[mode].depth]
        features = network.skeleton_features(backend, level)
        latent, y_bits, z_bits = None, features.new_zeros(()), features.new_zeros(())
        if network.shape.modes[mode].latent:
            latent, y_bits, z_bits = self._latent(batch, mode, features)

        x = network.synthesis_input(backend, mode, latent, features)
        true_rows: Ints = np.arange(len(level))
        distortion = features.new_zeros(())
        while True:
            stage, occupancy = network.synthesis_stage(mode, level.height), batch.occupancy[level.height]
            x, logits = stage.predict(backend, level, x)
            truth, true_children = occupancy_within(occupancy, true_rows)
            wanted = np.count_nonzero(occupancy) * (surplus if level.height > 1 else 1)
            scores = logits.numpy(force=True)
            kept = _most_likely(scores, round(wanted))
            worth = worth_of_keeping(batch, level, scores, truth, kept) if recipe.by_distance else None
            share = truth.size / 2 / batch.voxels  # each level counts in proportion to its size
            distortion = distortion + share * wbce(logits, truth, recipe.alpha, recipe.saturation, worth)
            if level.height == 1:
                missed = 1 - np.count_nonzero(kept & truth) / batch.voxels
                return _Result(y_bits / batch.voxels, z_bits / batch.voxels, distortion, missed, level, kept)
            true_rows = true_children[kept]
            level = level.split(kept)
            x = stage.descend(backend, level, x)

    def _latent(self, batch: Batch, mode: int, features: Tensor) -> tuple[Latent, Tensor, Tensor]:
        """The rounded latent, and the bits of y and z. In training, the rates see uniform noise instead."""
        skeleton, prior = batch.levels[self.network.shape.modes[mode].depth], self.priors[str(mode)]
        y, z = self.network.analyse(self.backend, mode, batch.levels, batch.occupancy, features)
        halves: list[Tensor] = []

        def reveal(cells: Bools, mean: Tensor, log_scale: Tensor) -> tuple[Tensor, Tensor]:
            coded = torch.from_numpy(cells).to(mean.device)
            scale = log_scale[coded].clamp(max=LOG_SCALE_FLOOR + SCALE_COUNT / SCALES_PER_UNIT).exp()
            halves.append(-self.conditional(y[coded], scale, mean[coded])[1].log2().sum())
            symbols = _rounded(y - mean) * coded[:, None]
            return symbols, symbols + mean

        latent = self.network.restore(self.backend, mode, skeleton, _rounded(z), features, reveal)
        y_bits = torch.stack(halves).sum()
        z_bits = prior.bits(z, self.network.shape.priors_of_z(skeleton))  # type: ignore[operator]
        if self.training and _information(z) < self.recipe.z_allowance * y_bits:
            z_bits = z_bits / 100
        return latent, y_bits, z_bits


Objective = ContextObjective | AutoencoderObjective


def _phased_in(progress: float) -> float:
    """From nothing to 1 as `progress` goes to 1: quickly to a tenth, then geometrically."""
    return float(min(10 * progress, 1) ** 2 * 10 ** (min(progress, 1) - 1))


def _rounded(values: Tensor) -> Tensor:
    """The gradient passes straight through."""
    return ((values.round() - values).detach() + values).clamp(-SYMBOL_LIMIT, SYMBOL_LIMIT)


def _information(z: Tensor) -> float:
    """The entropy of the rounded z, in bits. Unlike its rate, this is zero when z is constant."""
    counts = [channel.unique(return_counts=True)[1] for channel in z.detach().round().T]
    return -float(sum((count * (count / len(z)).log2()).sum() for count in counts))


def _most_likely(logits: Floats, count: int) -> Bools:
    """The `count` likeliest children, among them each cell's best."""
    scores = logits.copy()
    scores[np.arange(len(scores)), scores.argmax(axis=1)] = np.inf
    rank = max(scores.size - count, 0)
    return scores >= np.partition(scores.ravel(), rank)[rank]
