"""Train the colour networks in closed loop: code patches with the current weights, learn from that, and repeat."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from pcgc.arrays import Floats, Ints
from pcgc.codec.colour import yuv
from pcgc.codec.colour.nodes import COLOUR_BITS
from pcgc.codec.colour.raht import Example, Raht
from pcgc.codec.colour.tuning import CHROMA_GAIN
from pcgc.entropy.bitstream import Bitstream
from pcgc.geometry import morton
from pcgc.nets.backends.devices import backend_for
from pcgc.nets.colour import ColourModel, colour_description
from pcgc.nets.model import model_bytes
from pcgc.runtime.threads import Workers
from pcgc.training.codec.backend import FloatBackend
from pcgc.training.codec.export import quantised
from pcgc.training.codec.warm_start import take_layers
from pcgc.training.colour.objective import Batch, ColourObjective
from pcgc.training.colour.painting import restyled
from pcgc.training.colour.sources import split_patches
from pcgc.training.loop import Figures, Score, Trainer
from pcgc.training.optimiser import Optimiser
from pcgc.training.recipe import ColourRecipe
from pcgc.training.simulators.chance import log_uniform
from pcgc.training.start import StartModel, Takeover

WEIGHT_DECAY = 0.01
STEPS = (1.5, 120.0)  # the range of the quantiser's, of 255
VALIDATION_STEPS = (4, 12, 36)
QUIET_SHARE = 0.1  # of the pairs whose index is almost surely zero, which are most, and teach least
SPARSE_SHARE = 0.06  # of the patches, which become scans: thinned, with several points in some cells


class ColourTrainer(Trainer):
    score = Score("cost", higher_is_better=False)

    def __init__(self, recipe: ColourRecipe, data: Path, checkpoint: Path, device: str) -> None:
        self.recipe = recipe
        self._training, self._validation = split_patches(recipe, data, checkpoint.parent / "patches")
        torch.manual_seed(recipe.seed)
        self.objective = objective = ColourObjective(recipe.network).to(device)
        layers = list(zip(objective.backend.weights, objective.backend.biases, strict=True))
        identity = repr((replace(recipe, steps=1, validate_every=1, start_from=None), self._training.digest))
        super().__init__(
            objective, Optimiser(objective, layers, WEIGHT_DECAY, 1), recipe, recipe.seed, identity, checkpoint
        )
        self._examples: tuple[Batch, Batch | None] | None = None

    def loss(self, random: Generator) -> Tensor:
        number, place = divmod(self.step, self.recipe.round_steps)
        if not place:
            self.objective.teacher.load_state_dict(self.objective.backend.state_dict())
        if not (place and self._examples):
            self._examples = self._round(np.random.default_rng([self.seed, number, 2]))
        predicted, refined = self._examples
        loss = self.objective.prediction_loss(predicted.sample(self.recipe.batch, random))
        return (
            loss + self.objective.refinement_loss(refined.sample(self.recipe.batch // 2, random)) if refined else loss
        )

    def validation_figures(self) -> Figures:
        """The cost is log₂ of the rate, less the PSNR at the usual 3.5 dB for each doubling. 0.0144 less is 1% less."""
        figures: Figures = {"cost": 0.0}
        model = ColourModel(self.export())
        with Workers(1) as workers:
            raht = Raht(model.networks, backend_for(model.weights, "cpu", workers), workers)
            for step in VALIDATION_STEPS:
                points, bits, squares = 0, 0, np.zeros(3)
                for number in range(self._validation.count):
                    voxels, colours = self._validation[number]
                    size, errors = _code(raht, voxels, np.rint(colours), step)
                    points, bits, squares = points + len(voxels), bits + 8 * size, squares + (errors**2).sum(axis=0)
                psnr = 10 * np.log10(255**2 * points / np.maximum(squares, 1e-9))
                figures |= {f"step {step} bpp": bits / points, f"step {step} Y-PSNR": float(psnr[0])}
                figures["cost"] += float(np.log2(bits / points) - psnr @ [6, 1, 1] / 8 / 3.5) / len(VALIDATION_STEPS)
        return figures

    def take_over(self, model: StartModel) -> Takeover:
        return take_layers(self.objective.backend, model.tensors)

    def export(self, backend: FloatBackend | None = None) -> bytes:
        description = colour_description(self.recipe.name, self.recipe.network, {"steps": self.step})
        return model_bytes(description, quantised(backend or self.objective.backend), {})

    def _round(self, random: Generator) -> tuple[Batch, Batch | None]:
        """Examples for the predictor, and for the refiner if there was anything to refine."""
        predicted, refined = list[Batch](), list[Batch]()

        def keep(example: Example) -> None:
            if example.predicted:
                chances = QUIET_SHARE + 6 / (1 + 2.0 ** (example.predicted.logits[:, 0] / -64))
            else:
                chances = np.full(len(example.targets), 0.3)
            rows = np.flatnonzero(random.random(len(chances)) < chances)
            (predicted if example.predicted else refined).append(Batch.of(example, rows))

        model = ColourModel(self.export(self.objective.teacher))
        with Workers(1) as workers:
            raht = Raht(model.networks, backend_for(model.weights, "cpu", workers), workers, keep)
            for _ in range(self.recipe.round_patches):
                voxels, colours = self._training[int(random.integers(self._training.count))]
                step = log_uniform(random, *STEPS)
                # A fine step finds much to learn in a few voxels, and a coarse one only on the high levels of many.
                rows = np.arange(min(len(voxels), max(int(len(voxels) * step / 24), len(voxels) // 10)))
                if random.random() < SPARSE_SHARE:
                    rows, voxels = rows[random.random(len(rows)) < log_uniform(random, 0.05, 0.6)], voxels // 2
                if len(rows) > 1:
                    voxels = voxels[rows][:, random.permutation(3)] * random.choice([-1, 1], 3)
                    _code(raht, voxels, restyled(colours[rows], random), step)
        kept = [batch for batch in refined if len(batch.inputs)]
        return Batch.joined(predicted), Batch.joined(kept) if kept else None


def _code(raht: Raht, voxels: Ints, colours: Floats, step: float) -> tuple[int, Floats]:
    """The bytes, and the errors in YUV, of 255."""
    true = yuv.to_yuv(colours.astype(np.int64) << yuv.RGB_BITS, CHROMA_GAIN)
    bitstream = Bitstream.writer([16 * len(voxels)])
    decoded = raht.code(bitstream, voxels - morton.lowest(voxels), true, round(step * 2**COLOUR_BITS))
    return len(bitstream.sections()[0]) + 1, (decoded - true) / 2**COLOUR_BITS * [1, 64 / CHROMA_GAIN, 64 / CHROMA_GAIN]
