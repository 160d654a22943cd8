"""Train what a recipe describes, and export it as one model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from os import PathLike
from pathlib import Path
from types import UnionType
from typing import Any, NamedTuple

import torch
from threadpoolctl import threadpool_limits

from pcgc.errors import InputError, ModelError, OptionError, OutputError
from pcgc.nets.model import Model
from pcgc.nets.shipped import model_hash
from pcgc.runtime.atomic import atomic_write, check_destination
from pcgc.runtime.devices import check_device
from pcgc.runtime.threads import thread_count
from pcgc.training.codec.export import export
from pcgc.training.codec.objectives import AutoencoderObjective, ContextObjective, Objective
from pcgc.training.codec.patches import split_patches
from pcgc.training.codec.trainer import PartTrainer
from pcgc.training.colour.trainer import ColourTrainer
from pcgc.training.inheritance import is_stage
from pcgc.training.loop import Trainer
from pcgc.training.recipe import CodecRecipe, ColourRecipe, DetectorRecipe, Recipe, read_recipe
from pcgc.training.start import StartModel, read_start
from pcgc.training.tasks.classifier import ClassifierTrainer
from pcgc.training.tasks.detector import DetectorTrainer
from pcgc.training.tasks.memory import check_memory

MODEL_FILE = "model.safetensors"
_PATH = str | PathLike  # type: ignore[type-arg]


@dataclass(frozen=True)
class Trained:
    model: Path | None  # None while a part is still to be trained
    model_hash: str | None
    parts: dict[str, dict[str, Any]]  # of each: steps, CPU seconds, validation figures, and how a warm start went


def train(
    recipe: str | Path,
    data: str | Path | None = None,
    output: str | Path | None = None,
    *,
    run_folder: str | Path | None = None,
    part: str | None = None,
    start_from: str | Path | None = None,
    force: bool = False,
    threads: int | None = None,
    device: str = "cpu",
    progress: bool = False,
) -> Trained:
    """Train on the files under `data`, resuming from `run_folder`, and export when every part is finished."""
    _check_types(_PATH, "a path", recipe=recipe)
    _check_types(_PATH | None, "a path", data=data, output=output, run_folder=run_folder, start_from=start_from)
    _check_types(str | None, "text", part=part)
    _check_types(str, "text", device=device)
    _check_types(Integral | None, "a whole number", threads=threads)
    _check_types(bool, "True or False", force=force, progress=progress)
    start = read_start(start_from) if start_from else None
    plan = read_recipe(Path(recipe), start)
    folder = Path(run_folder or Path("runs") / Path(recipe).stem)
    check_device(device)
    data = data or Path(recipe).parent / (plan.data.folder if isinstance(plan, CodecRecipe) else plan.data)
    if not Path(data).is_dir():
        raise InputError(f"{data}: no such folder; give the training data with --data")
    last = _Stage(Path(recipe), plan, folder)
    earlier = [] if start_from else _stages_before(last)
    first = earlier[0] if earlier else last
    if not start and first.plan.start_from:
        start = read_start(first.plan.start_from, first.recipe.parent)

    force = force or not output  # the default output is the run's own
    output = Path(output or folder / MODEL_FILE)
    _make_folder(folder)
    check_destination(output, force=force, inputs=[recipe, start.path] if start else [recipe])
    torch.set_num_threads(thread_count(threads))
    run = _Run(Path(data), folder / "patches", part, device, progress)
    for stage in earlier:
        _make_folder(stage.folder)
        trained = run(stage, start, stage.folder / MODEL_FILE, force=True)
        if not trained.model:
            return trained
        start = read_start(trained.model)
    return run(last, start, output, force=force)


class _Stage(NamedTuple):
    recipe: Path
    plan: Recipe
    folder: Path


def _stages_before(last: _Stage) -> list[_Stage]:
    """The recipes that it starts from, the first first. Each runs in a folder of its name, within the last one's."""
    stages = [last]
    while (name := stages[0].plan.start_from) and is_stage(name):
        recipe = stages[0].recipe.parent / name
        stages.insert(0, _Stage(recipe, read_recipe(recipe), last.folder / recipe.stem))
    return stages[:-1]


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(f"cannot make the run folder {folder}: {error.strerror}") from None


@dataclass(frozen=True)
class _Run:
    """What all stages share."""

    data: Path
    patches: Path
    part: str | None
    device: str
    progress: bool

    def __call__(self, stage: _Stage, start: StartModel | None, output: Path, *, force: bool) -> Trained:
        trainers, exported = self._trainers(stage.plan, stage.folder)
        if self.part and self.part not in trainers:
            raise OptionError(f"--part must be {' or '.join(trainers)} for this recipe, not {self.part}")
        chosen = [each for name, each in trainers.items() if self.part in (None, name) or not each.schedule.steps]
        for trainer in trainers.values():
            trainer.resume()
        if start:
            for trainer in chosen:
                trainer.start_from(start)
            if not any(trainer.warm for trainer in chosen):
                raise ModelError(f"{start.path} shares no layer with this recipe's {self.part or 'networks'}")
        for name, trainer in trainers.items():
            if not trainer.schedule.steps and (not trainer.start or trainer.start["new_layers"]):
                raise ModelError(f"the {name} has no steps, so it needs a model to start from with all of its layers")
        with threadpool_limits(1, "blas"):
            for trainer in chosen:
                trainer.run(self.progress)

        for trainer in trainers.values():
            trainer.resume()  # another process may have finished another part meanwhile
        parts = {name: trainer.report() for name, trainer in trainers.items()}
        if not all(trainer.finished for trainer in trainers.values()):
            return Trained(None, None, parts)
        content = exported()
        with atomic_write(output, force=force) as file:
            file.write(content)
        return Trained(output, model_hash(content).hex(), parts)

    def _trainers(self, recipe: Recipe, folder: Path) -> tuple[Mapping[str, Trainer], Callable[[], bytes]]:
        """Each part's trainer, and what makes the model's file once they have finished."""
        if isinstance(recipe, CodecRecipe):
            return self._codec_trainers(recipe, folder)
        checkpoint = folder / f"{recipe.task}.pt"
        if isinstance(recipe, ColourRecipe):
            colour = ColourTrainer(recipe, self.data, checkpoint, self.device)
            return {recipe.task: colour}, colour.export
        check_memory(recipe, self.device)
        trainer = (
            DetectorTrainer(recipe, self.data, checkpoint, self.device)
            if isinstance(recipe, DetectorRecipe)
            else ClassifierTrainer(recipe, self.data, checkpoint, self.device)
        )
        return {recipe.task: trainer}, trainer.export

    def _codec_trainers(self, recipe: CodecRecipe, folder: Path) -> tuple[Mapping[str, Trainer], Callable[[], bytes]]:
        patches = split_patches(recipe.data, self.data, recipe.seed, self.patches)
        torch.manual_seed(recipe.seed)
        objectives: dict[str, Objective] = {"context": ContextObjective(recipe.context)}
        if (lossy := recipe.autoencoder) and lossy.depth_steps:
            for depth, count in zip(lossy.depths, lossy.depth_steps, strict=True):
                objectives[f"depth-{depth}"] = AutoencoderObjective(replace(lossy, steps=count, depth_steps=()), depth)
        elif lossy:
            objectives["autoencoder"] = AutoencoderObjective(lossy)
        trainers = {
            name: PartTrainer(recipe, objective.to(self.device), *patches, folder / f"{name}.pt")
            for name, objective in objectives.items()
        }

        def exported() -> bytes:
            steps = {name: {"steps": trainer.step} for name, trainer in trainers.items()}  # times would vary the hash
            content = export(recipe, objectives, steps)
            Model(content)  # which checks that it is exact
            return content

        return trainers, exported


def _check_types(kind: type | UnionType, wanted: str, **options: object) -> None:
    for name, value in options.items():
        if not isinstance(value, kind) or (isinstance(value, bool) and kind is not bool):
            raise OptionError(f"{name} must be {wanted}, not {type(value).__name__}")
