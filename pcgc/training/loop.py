"""The training loop. Every step follows from its number, so a resumed run equals an unbroken one."""

import json
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from tqdm import tqdm

from pcgc.errors import ModelError
from pcgc.runtime.atomic import atomic_write
from pcgc.training.optimiser import Optimiser
from pcgc.training.recipe import Schedule

Figures = dict[str, float]

WARM_UP_STEPS = 50
DECAY_SHARE = 0.6  # of the steps, over which the learning rate falls to nothing
SECONDS_BETWEEN_CHECKPOINTS = 30


class Trainer(ABC):
    """Trains one network. `identity` is all that a resumed run must share with its checkpoint."""

    def __init__(
        self, module: nn.Module, optimiser: Optimiser, schedule: Schedule, seed: int, identity: str, checkpoint: Path
    ) -> None:
        self.module, self.optimiser, self.schedule, self.checkpoint = module, optimiser, schedule, checkpoint
        self.seed, self._identity = seed, identity
        self.step, self.cpu_seconds = 0, 0.0
        self.figures: Figures = {}
        self.started_from: str | None = None  # the hash of a model

    @abstractmethod
    def loss(self, random: Generator) -> Tensor:
        """Of one random batch."""

    @abstractmethod
    def validation_figures(self) -> Figures: ...

    @abstractmethod
    def load(self, path: Path) -> str:
        """Take a model's weights if no step is done yet, and return its hash."""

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
        self.started_from = saved["started_from"]
        self.step, self.cpu_seconds, self.figures = saved["step"], saved["cpu_seconds"], saved["figures"]

    def start_from(self, path: Path) -> None:
        """Take the model's weights, unless the run has begun from them already."""
        model_hash = self.load(path)
        if self.step and self.started_from != model_hash:
            raise ModelError(f"{self.checkpoint}: this run did not start from that model; choose another run folder")
        self.started_from = model_hash

    def report(self) -> dict[str, Any]:
        return {"steps": self.step, "cpu_seconds": round(self.cpu_seconds), "validation": self.figures}

    def run(self, progress: bool) -> None:
        schedule = self.schedule
        saved_at, clock = time.monotonic(), time.process_time() - self.cpu_seconds
        with (
            _denormals_flushed(),
            tqdm(desc=self.checkpoint.stem, total=schedule.steps, initial=self.step, disable=not progress) as bar,
        ):
            while not self.finished:
                self._learn()
                self.step += 1
                self.cpu_seconds = time.process_time() - clock
                bar.update()
                if self.finished or self.step % schedule.validate_every == 0:
                    self._validate()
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
        share = min((self.step + 1) / WARM_UP_STEPS, 1, (1 - self.step / self.schedule.steps) / DECAY_SHARE)
        self.optimiser.step(self.schedule.learning_rate * share)

    @torch.no_grad()
    def _validate(self) -> None:
        self.module.eval()
        self.figures = self.validation_figures()
        self.module.train()
        with self.checkpoint.with_suffix(".jsonl").open("a") as log:
            print(json.dumps({"step": self.step, "cpu_seconds": round(self.cpu_seconds)} | self.figures), file=log)

    def _save(self) -> None:
        progress = {"step": self.step, "cpu_seconds": self.cpu_seconds, "figures": self.figures}
        progress |= {"identity": self._identity, "started_from": self.started_from}
        with atomic_write(self.checkpoint, force=True) as file:
            torch.save(progress | {"weights": self.module.state_dict(), "optimiser": self.optimiser.state_dict()}, file)


@contextmanager
def _denormals_flushed() -> Iterator[None]:
    """The gradients of near-certain voxels are denormal, which CPUs handle slowly."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
