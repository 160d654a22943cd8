"""The training loop. Every step follows from its number, so a resumed run equals an unbroken one."""

import json
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from tqdm import tqdm

from pcgc.errors import ModelError
from pcgc.runtime.atomic import atomic_write
from pcgc.training.optimiser import Optimiser
from pcgc.training.recipe import Schedule
from pcgc.training.start import StartModel, Takeover, layers_left

Figures = dict[str, float]

WARM_UP_STEPS = 50
# SOAP's first steps are as long as the learning rate whatever the gradient, and throw a trained model off its minimum.
# Rising this slowly, the rate stays low in a run that is too short to find another.
WARM_UP_STEPS_AFTER_A_START = 2000
DECAY_SHARE = 0.6  # of the steps, over which the learning rate falls to nothing
SECONDS_BETWEEN_CHECKPOINTS = 30


class Score(NamedTuple):
    """The validation figure by which a run's end is compared with its start."""

    name: str
    higher_is_better: bool


class Trainer(ABC):
    """Trains one network. `identity` is all that a resumed run must share with its checkpoint."""

    score: Score

    def __init__(
        self, module: nn.Module, optimiser: Optimiser, schedule: Schedule, seed: int, identity: str, checkpoint: Path
    ) -> None:
        self.module, self.optimiser, self.schedule, self.checkpoint = module, optimiser, schedule, checkpoint
        self.seed, self._identity = seed, identity
        self.step, self.cpu_seconds = 0, 0.0
        self.figures: Figures = {}
        self.start: dict[str, Any] | None = None  # of a warm start: the model's hash, its layers and its figures

    @abstractmethod
    def loss(self, random: Generator) -> Tensor:
        """Of one random batch."""

    @abstractmethod
    def validation_figures(self) -> Figures: ...

    @abstractmethod
    def take_over(self, model: StartModel) -> Takeover:
        """Take the weights of the model's layers that match."""

    @property
    def finished(self) -> bool:
        return self.step >= self.schedule.steps

    def resume(self) -> None:
        """Continue from the checkpoint, if there is one."""
        if not self.checkpoint.exists():
            return
        try:
            saved = torch.load(self.checkpoint, next(self.module.parameters()).device, weights_only=True)
            if saved["identity"] != self._identity:
                raise ValueError
            self.module.load_state_dict(saved["weights"])
            self.optimiser.load_state_dict(saved["optimiser"])
        except Exception:  # torch has no error type of its own
            raise ModelError(f"{self.checkpoint}: not from this recipe and data; choose another run folder") from None
        self.start = saved["start"]
        self.step, self.cpu_seconds, self.figures = saved["step"], saved["cpu_seconds"], saved["figures"]

    def start_from(self, model: StartModel) -> None:
        """Take the model's weights, unless the run has begun from them already."""
        if not self.step:
            layers = self.take_over(model)
            self.start = {"model": model.hash, "layers_taken": len(layers.taken), "validation": {}}
            self.start |= {"new_layers": layers.new, "unused_layers": layers.unused}
        elif not self.start or self.start["model"] != model.hash:
            raise ModelError(f"{self.checkpoint}: this run did not start from that model; choose another run folder")

    @property
    def warm(self) -> bool:
        return bool(self.start and self.start["layers_taken"])

    def report(self) -> dict[str, Any]:
        name, higher_is_better = self.score
        worse = False
        if self.start and self.start["validation"] and self.finished:
            before, after = self.start["validation"][name], self.figures[name]
            worse = after < before if higher_is_better else after > before
        progress = {"steps": self.step, "cpu_seconds": round(self.cpu_seconds), "validation": self.figures}
        return progress | {"score": name, "start": self.start, "worse_than_start": worse}

    def run(self, progress: bool) -> None:
        """With `progress`, each validation is a line on stderr, and a terminal has a bar too."""
        schedule, name = self.schedule, self.checkpoint.stem
        saved_at, clock = time.monotonic(), time.process_time() - self.cpu_seconds
        hidden = not (progress and sys.stderr.isatty())
        with _fast_floats(), tqdm(desc=name, total=schedule.steps, initial=self.step, disable=hidden) as bar:
            if self.start and not self.step:
                for what, layers in layers_left(self.start).items() if progress else ():
                    tqdm.write(f"{name}: {what}: {layers}", sys.stderr)
                self._validate(progress)
                self.start["validation"] = self.figures
            while not self.finished:
                self._learn()
                self.step += 1
                self.cpu_seconds = time.process_time() - clock
                bar.update()
                if self.finished or self.step % schedule.validate_every == 0:
                    self._validate(progress)
                if self.finished or time.monotonic() - saved_at > SECONDS_BETWEEN_CHECKPOINTS:
                    self._save()
                    saved_at = time.monotonic()

    def _learn(self) -> None:
        random = np.random.default_rng([self.seed, self.step])
        torch.manual_seed(int(random.integers(1 << 62)))
        loss = self.loss(random)
        if not loss.isfinite():
            raise ModelError(f"training diverged at step {self.step}; lower the recipe's learning_rate")
        loss.backward()  # type: ignore[no-untyped-call]
        warm_up = self.schedule.warm_up or (WARM_UP_STEPS_AFTER_A_START if self.warm else WARM_UP_STEPS)
        share = min((self.step + 1) / warm_up, 1) * min((1 - self.step / self.schedule.steps) / DECAY_SHARE, 1)
        self.optimiser.step(self.schedule.learning_rate * share)

    @torch.no_grad()
    def _validate(self, progress: bool) -> None:
        self.module.eval()
        self.figures = self.validation_figures()
        self.module.train()
        with self.checkpoint.with_suffix(".jsonl").open("a") as log:
            print(json.dumps({"step": self.step, "cpu_seconds": round(self.cpu_seconds)} | self.figures), file=log)
        if progress:
            score = f"validation {self.score.name} {self.figures[self.score.name]:.4f}"
            tqdm.write(f"{self.checkpoint.stem}: step {self.step:,} of {self.schedule.steps:,}: {score}", sys.stderr)

    def _save(self) -> None:
        progress = {"step": self.step, "cpu_seconds": self.cpu_seconds, "figures": self.figures}
        progress |= {"identity": self._identity, "start": self.start}
        with atomic_write(self.checkpoint, force=True) as file:
            torch.save(progress | {"weights": self.module.state_dict(), "optimiser": self.optimiser.state_dict()}, file)


@contextmanager
def _fast_floats() -> Iterator[None]:
    """The gradients of near-certain voxels are denormal, which CPUs handle slowly. A GPU multiplies in TF32."""
    cuda = torch.backends.cuda.matmul
    allowed, cuda.allow_tf32 = cuda.allow_tf32, True
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        cuda.allow_tf32 = allowed
        torch.set_flush_denormal(False)
