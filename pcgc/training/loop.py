"""The training loop of one part. Every step follows from its number, so a resumed run equals an unbroken one."""

import json
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from pcgc.errors import ModelError
from pcgc.io.atomic import atomic_write
from pcgc.nets.model import Model
from pcgc.training.batches import batch_of, crop
from pcgc.training.export import warm_start
from pcgc.training.objectives import Figures, Objective
from pcgc.training.optimiser import Optimiser
from pcgc.training.patches import Patches
from pcgc.training.recipe import Recipe

WARM_UP_STEPS = 50
DECAY_SHARE = 0.6  # of the steps, over which the learning rate falls to nothing
SECONDS_BETWEEN_CHECKPOINTS = 30


class PartTrainer:
    def __init__(self, recipe: Recipe, objective: Objective, checkpoint: Path, data_digest: str) -> None:
        self.recipe, self.objective, self.checkpoint = recipe, objective, checkpoint
        # All that a resumed run must share with its checkpoint. It may be made longer or shorter.
        self._identity = repr((replace(objective.recipe, steps=1, validate_every=1), recipe.data, data_digest))
        self.optimiser = Optimiser(objective, objective.backend)
        self.step, self.cpu_seconds = 0, 0.0
        self.figures: Figures = {}
        self.started_from: str | None = None  # the hash of a model

    @property
    def finished(self) -> bool:
        return self.step >= self.objective.recipe.steps

    def resume(self) -> None:
        """Continue from the checkpoint, if there is one."""
        if not self.checkpoint.exists():
            return
        try:
            saved = torch.load(self.checkpoint, self.objective.backend.device, weights_only=True)
            if saved["identity"] != self._identity:
                raise ValueError
            self.objective.load_state_dict(saved["weights"])
            self.optimiser.load_state_dict(saved["optimiser"])
        except Exception:  # torch has no error type of its own
            raise ModelError(f"{self.checkpoint}: not from this recipe and data; choose another run folder") from None
        self.started_from = saved["started_from"]
        self.step, self.cpu_seconds, self.figures = saved["step"], saved["cpu_seconds"], saved["figures"]

    def start_from(self, model: Model) -> None:
        """Take the model's weights, unless the run has begun from them already."""
        if self.step == 0:
            warm_start(self.objective, model)
            self.started_from = model.hash.hex()
        elif self.started_from != model.hash.hex():
            raise ModelError(f"{self.checkpoint}: this run did not start from that model; choose another run folder")

    def report(self) -> dict[str, Any]:
        return {"steps": self.step, "cpu_seconds": round(self.cpu_seconds), "validation": self.figures}

    def run(self, training: Patches, validation: Patches, progress: bool) -> None:
        schedule = self.objective.recipe
        saved_at, clock = time.monotonic(), time.process_time() - self.cpu_seconds
        with (
            _denormals_flushed(),
            tqdm(desc=self.checkpoint.stem, total=schedule.steps, initial=self.step, disable=not progress) as bar,
        ):
            while not self.finished:
                self._learn(training)
                self.step += 1
                self.cpu_seconds = time.process_time() - clock
                bar.update()
                if self.finished or self.step % schedule.validate_every == 0:
                    self._validate(validation)
                if self.finished or time.monotonic() - saved_at > SECONDS_BETWEEN_CHECKPOINTS:
                    self._save()
                    saved_at = time.monotonic()

    def _learn(self, patches: Patches) -> None:
        schedule = self.objective.recipe
        random = np.random.default_rng([self.recipe.seed, self.step])
        torch.manual_seed(int(random.integers(1 << 62)))
        crops = [
            crop(patches[number], schedule.crop_voxels, self.recipe.data.keep_frame, random)
            for number in random.integers(len(patches), size=schedule.crops).tolist()
        ]
        loss = self.objective.loss(crops, self.step, random)
        if not loss.isfinite():
            raise ModelError(f"training diverged at step {self.step}; lower the recipe's learning_rate")
        loss.backward()  # type: ignore[no-untyped-call]
        share = min((self.step + 1) / WARM_UP_STEPS, 1, (1 - self.step / schedule.steps) / DECAY_SHARE)
        self.optimiser.step(schedule.learning_rate * share)

    @torch.no_grad()
    def _validate(self, patches: Patches) -> None:
        self.objective.eval()
        random = np.random.default_rng(self.recipe.seed)
        means: Figures = defaultdict(float)
        for number in range(len(patches)):
            voxels = crop(patches[number], self.objective.recipe.crop_voxels, self.recipe.data.keep_frame, random)
            for name, value in self.objective.figures(batch_of([voxels])).items():
                means[name] += float(value) / len(patches)
        self.objective.train()
        self.figures = dict(means)
        with self.checkpoint.with_suffix(".jsonl").open("a") as log:
            print(json.dumps({"step": self.step, "cpu_seconds": round(self.cpu_seconds)} | self.figures), file=log)

    def _save(self) -> None:
        progress = {"step": self.step, "cpu_seconds": self.cpu_seconds, "figures": self.figures}
        progress |= {"identity": self._identity, "started_from": self.started_from}
        with atomic_write(self.checkpoint, force=True) as file:
            torch.save(
                progress | {"weights": self.objective.state_dict(), "optimiser": self.optimiser.state_dict()}, file
            )


@contextmanager
def _denormals_flushed() -> Iterator[None]:
    """The gradients of near-certain voxels are denormal, which CPUs handle slowly."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
