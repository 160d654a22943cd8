"""The two trainable parts of a codec, each with its loss. Rates and distortions are in bits for each voxel."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from pcgc.arrays import Bools
from pcgc.geometry.pyramid import Level
from pcgc.nets.autoencoder import LOG_SCALE_FLOOR, SCALE_COUNT, SCALES_PER_UNIT, SYMBOL_LIMIT, Autoencoder, Latent
from pcgc.nets.context import ContextModel
from pcgc.nets.layers import ONE, SIGNED
from pcgc.training.codec.backend import FloatBackend
from pcgc.training.codec.batches import Batch, autoencoder_batch, context_batch
from pcgc.training.codec.bricks import Bricks
from pcgc.training.codec.distortion import d1_error, open_share, true_weights, wbce, worth_of_keeping
from pcgc.training.codec.patches import Patches
from pcgc.training.loop import Figures
from pcgc.training.recipe import AutoencoderRecipe, ContextRecipe

FEW_CELLS = (
    0.003  # for each voxel. So small a level costs far more time than it teaches, so most steps skip its gradient.
)
LOSS_FLOOR = 0.1  # under the logarithm, so that a crop that is nearly perfect does not outweigh the rest

Drawing = Callable[[Patches, bool, Generator], Batch]  # makes a step's batch, perhaps in another process


class ContextObjective(nn.Module):
    """The cross-entropy of every level: the size of the lossless stream."""

    score = "bpp"

    def __init__(self, recipe: ContextRecipe) -> None:
        super().__init__()
        self.recipe = recipe
        self.network = ContextModel(recipe.network)
        self.backend = FloatBackend(self.network.layers)

    def drawing(self, step: int) -> Drawing:
        return partial(context_batch, self.recipe)

    def loss(self, batch: Batch, step: int, random: Generator) -> Tensor:
        bits = torch.stack(self._bits_by_level(batch, 0 if step % 4 == 0 else FEW_CELLS * batch.voxels)).sum(dim=0)
        return _mean_loss(self.backend, batch, bits, self.recipe.logarithmic)

    def figures(self, batch: Batch) -> Figures:
        bits = [float(level.sum()) / batch.voxels for level in self._bits_by_level(batch)]
        return {"bpp": sum(bits), "bpp above depth 1": sum(bits[:-1]), "bpp above depth 2": sum(bits[:-2])}

    def _bits_by_level(self, batch: Batch, learn_above: float = 0) -> list[Tensor]:
        """For each level from the top, the bits of each crop."""
        self.backend.forget_tables()
        state, bits = None, []
        for height, level in batch.levels.items():
            truth = self.backend.tensor(batch.occupancy[height]).float()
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
            bits.append(_by_crop(batch, self.backend.tensor(batch.crop_of(level)), nats.sum(dim=1)) / math.log(2))
        return bits


class _Result(NamedTuple):
    """The sums are for each crop."""

    y_bits: Tensor
    z_bits: Tensor
    distortion: Tensor
    level: Level  # the reconstruction is the kept children of this level 1
    kept: Tensor
    bricks: Bricks


class AutoencoderObjective(nn.Module):
    """rate(y) + rate(z) + λ · WBCE, for one mode at each step. With a depth, it holds only that one's modes."""

    score = "loss"
    latent_in_use: Tensor  # for each mode, whether a warm start brought a synthesis that reads its latent

    def __init__(self, recipe: AutoencoderRecipe, depth: int | None = None) -> None:
        from pcgc.training.codec.entropy import (
            FactorisedPrior,
            LaplaceConditional,
        )  # all else trains without compressai

        super().__init__()
        self.recipe, modes = recipe, recipe.network.modes
        self.network = Autoencoder(recipe.network)
        self.backend = FloatBackend(self.network.layers_of(depth) if depth else self.network.layers)
        self._modes = [index for index, mode in enumerate(modes) if depth in (None, mode.depth)]
        self._turns = recipe.turns_of(depth)
        lambdas = zip((index for index, mode in enumerate(modes) if mode.latent), recipe.lambdas, strict=True)
        self.lambdas = {mode: value for mode, value in lambdas if mode in self._modes}
        self.conditional = LaplaceConditional()
        self.priors = nn.ModuleDict({str(mode): FactorisedPrior(recipe.network.z_priors) for mode in self.lambdas})
        self.register_buffer("latent_in_use", torch.zeros(len(modes), dtype=torch.bool))

    def drawing(self, step: int) -> Drawing:
        return partial(autoencoder_batch, self.recipe, self.recipe.network.modes[self._mode_of(step)].depth)

    def loss(self, batch: Batch, step: int, random: Generator) -> Tensor:
        mode = self._mode_of(step)
        # Spare candidates teach the finer stages to drop what the coarser ones were unsure of.
        result = self._run(batch, mode, surplus=random.uniform(1.0, 1.15))
        # Charged in full from the start, a new latent collapses before the synthesis has learnt to use it.
        charge = torch.where(self.latent_in_use[mode], 1.0, _phased_in((step + 1) / self.recipe.rate_ramp))
        return self._loss(batch, result, mode, charge)

    def figures(self, batch: Batch) -> Figures:
        figures: Figures = {"loss": 0.0}
        for mode in self._modes:
            result = self._run(batch, mode, surplus=1.0)
            figures["loss"] += float(self._loss(batch, result, mode)) / len(self._modes)
            hits = result.bricks.is_true.take(result.bricks.candidates) & result.kept
            own = {
                "wbce": float(result.distortion.sum()) / batch.voxels,
                "missed": 1 - int(hits.sum()) / batch.voxels,
                "mse": d1_error(batch, result.level, result.kept.numpy(force=True)),
                "open": open_share(result.bricks, result.kept),
            }
            if mode in self.lambdas:
                own["y bpp"], own["z bpp"] = (float(bits.sum()) / batch.voxels for bits in result[:2])
            figures |= {f"mode {mode} {name}": value for name, value in own.items()}
        return figures

    def _mode_of(self, step: int) -> int:
        return self._turns[step % len(self._turns)]

    def _loss(self, batch: Batch, result: _Result, mode: int, charge: Tensor | float = 1) -> Tensor:
        """Divided by λ, so that the modes pull equally."""
        sums = charge * (result.y_bits + result.z_bits) / self.lambdas.get(mode, 1) + result.distortion
        return _mean_loss(self.backend, batch, sums, self.recipe.logarithmic)

    def _run(self, batch: Batch, mode: int, surplus: float) -> _Result:
        backend, network, recipe = self.backend, self.network, self.recipe
        backend.forget_tables()
        level = batch.levels[network.shape.modes[mode].depth]
        features, hole_cost = network.skeleton_features(backend, level), recipe.hole_costs[level.height - 1]
        latent = None
        y_bits = z_bits = distortion = features.new_zeros(len(batch.crop_voxels))
        if mode in self.lambdas:
            latent, y_bits, z_bits = self._latent(batch, mode, features)

        x = network.synthesis_input(backend, mode, latent, features)
        while True:
            stage, crops = network.synthesis_stage(mode, level.height), backend.tensor(batch.crop_of(level))
            x, logits = stage.predict(backend, level, x)
            wanted = np.rint(batch.counts[level.height] * (surplus if level.height > 1 else 1)).astype(np.int64)
            kept, bricks = _most_likely(logits.detach(), crops, backend.tensor(wanted)), Bricks(backend, batch, level)
            truth, worth = bricks.is_true.take(bricks.candidates), None
            if recipe.by_distance:
                worth = worth_of_keeping(bricks, kept, backend.tensor(true_weights(batch, level.height)), hole_cost)
            losses = wbce(logits, truth, recipe.alpha, recipe.saturation, worth)
            distortion = distortion + _by_crop(batch, crops, losses) * (truth.numel() / 2)  # a level counts by its size
            if level.height == 1:
                return _Result(y_bits, z_bits, distortion, level, kept, bricks)
            level = level.split(kept.numpy(force=True))
            x = stage.descend(backend, level, x)

    def _latent(self, batch: Batch, mode: int, features: Tensor) -> tuple[Latent, Tensor, Tensor]:
        """The rounded latent, and each crop's bits of y and z. In training, the rates see uniform noise instead."""
        backend, shape = self.backend, self.network.shape
        skeleton, prior = batch.levels[shape.modes[mode].depth], self.priors[str(mode)]
        y, z = self.network.analyse(backend, mode, batch.levels, batch.occupancy, features)
        halves: list[Tensor] = []

        def reveal(cells: Bools, mean: Tensor, log_scale: Tensor) -> tuple[Tensor, Tensor]:
            coded = backend.tensor(cells)
            scale = log_scale.clamp(max=LOG_SCALE_FLOOR + SCALE_COUNT / SCALES_PER_UNIT).exp()
            bits = self.conditional.bits(y - mean, scale, self.recipe.rounded_rates)
            halves.append(bits.sum(dim=1) * coded)
            symbols = _rounded(y - mean) * coded[:, None]
            return symbols, symbols + mean

        latent = self.network.restore(backend, mode, skeleton, _rounded(z), features, reveal)
        y_bits = _by_crop(batch, backend.tensor(batch.crop_of(skeleton)), torch.stack(halves).sum(dim=0))
        z_bits = prior.bits(z, backend.tensor(shape.priors_of_z(skeleton)))  # type: ignore[operator]
        z_bits = _by_crop(batch, backend.tensor(batch.crop_of(skeleton.above)), z_bits)
        if self.training:
            z_bits = torch.where(_information(z) < self.recipe.z_allowance * y_bits.sum(), z_bits / 100, z_bits)
        return latent, y_bits, z_bits


Objective = ContextObjective | AutoencoderObjective


def _by_crop(batch: Batch, crops: Tensor, values: Tensor) -> Tensor:
    return values.new_zeros(len(batch.crop_voxels)).index_add(0, crops, values)


def _mean_loss(backend: FloatBackend, batch: Batch, sums: Tensor, logarithmic: bool) -> Tensor:
    """For each voxel, from the sums of each crop."""
    voxels = backend.tensor(batch.crop_voxels)
    return (voxels * (sums / voxels + LOSS_FLOOR).log() if logarithmic else sums).sum() / batch.voxels


def _phased_in(progress: float) -> float:
    """From nothing to 1 as `progress` goes to 1: quickly to a tenth, then geometrically."""
    return float(min(10 * progress, 1) ** 2 * 10 ** (min(progress, 1) - 1))


def _rounded(values: Tensor) -> Tensor:
    """The gradient passes straight through."""
    return ((values.round() - values).detach() + values).clamp(-SYMBOL_LIMIT, SYMBOL_LIMIT)


def _information(z: Tensor) -> Tensor:
    """The entropy of the rounded z, in bits. Unlike its rate, this is zero when z is constant."""
    symbols = torch.arange(-SYMBOL_LIMIT, SYMBOL_LIMIT + 1, device=z.device)
    counts = (_rounded(z.detach()).round()[..., None] == symbols).sum(dim=0)
    return -torch.xlogy(counts, counts / len(z)).sum() / math.log(2)


def _most_likely(logits: Tensor, crops: Tensor, counts: Tensor) -> Tensor:
    """That many of each crop's likeliest children, among them each cell's best. The rows are in the crops' order."""
    forced = SIGNED[1] / ONE + 1
    scores = logits.scatter(1, logits.argmax(dim=1, keepdim=True), forced) + crops[:, None] * 2 * forced
    numbers = torch.arange(len(counts), device=crops.device)
    starts, ends = (8 * torch.searchsorted(crops, numbers, right=right) for right in (False, True))
    thresholds = scores.flatten().sort().values[torch.maximum(ends - counts, starts)]
    return scores >= thresholds[crops, None]
