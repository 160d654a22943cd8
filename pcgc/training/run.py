"""Train what a recipe describes, and export it as one model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral
from os import PathLike
from pathlib import Path
from types import UnionType
from typing import Any

import torch
from threadpoolctl import threadpool_limits

from pcgc.errors import InputError, ModelError, OptionError, OutputError
from pcgc.nets.backends.devices import check_device
from pcgc.nets.model import Model
from pcgc.nets.shipped import model_hash
from pcgc.runtime.atomic import atomic_write, check_destination
from pcgc.runtime.threads import thread_count
from pcgc.training.codec.export import export
from pcgc.training.codec.objectives import AutoencoderObjective, ContextObjective, Objective
from pcgc.training.codec.patches import split_patches
from pcgc.training.codec.trainer import PartTrainer
from pcgc.training.colour.trainer import ColourTrainer
from pcgc.training.loop import Trainer
from pcgc.training.recipe import CodecRecipe, ColourRecipe, DetectorRecipe, Recipe, read_recipe
from pcgc.training.start import read_start
from pcgc.training.tasks.classifier import ClassifierTrainer
from pcgc.training.tasks.detector import DetectorTrainer
from pcgc.training.tasks.memory import check_memory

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
    plan = read_recipe(Path(recipe))
    start = None
    if start_from:
        start = read_start(start_from)
    elif plan.start_from:
        start = read_start(plan.start_from, Path(recipe).parent)
    folder = Path(run_folder or Path("runs") / Path(recipe).stem)
    force = force or not output  # the default output is the run's own
    output = Path(output or folder / "model.safetensors")
    check_device(device)
    data = data or Path(recipe).parent / (plan.data.folder if isinstance(plan, CodecRecipe) else plan.data)
    if not Path(data).is_dir():
        raise InputError(f"{data}: no such folder; give the training data with --data")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(f"cannot make the run folder {folder}: {error.strerror}") from None
    check_destination(output, force=force, inputs=[recipe, start.path] if start else [recipe])

    trainers, exported = _trainers(plan, Path(data), folder, device)
    if part and part not in trainers:
        raise OptionError(f"--part must be {' or '.join(trainers)} for this recipe, not {part}")
    torch.set_num_threads(thread_count(threads))
    chosen = [trainer for name, trainer in trainers.items() if part in (None, name) or not trainer.schedule.steps]
    for trainer in trainers.values():
        trainer.resume()
    if start:
        for trainer in chosen:
            trainer.start_from(start)
        if not any(trainer.warm for trainer in chosen):
            raise ModelError(f"{start.path} shares no layer with this recipe's {part or 'networks'}")
    for name, trainer in trainers.items():
        if not trainer.schedule.steps and (not trainer.start or trainer.start["new_layers"]):
            raise ModelError(f"the {name} has no steps, so it needs a model to start from that has all of its layers")
    with threadpool_limits(1, "blas"):
        for trainer in chosen:
            trainer.run(progress)

    for trainer in trainers.values():
        trainer.resume()  # another process may have finished the other part meanwhile
    parts = {name: trainer.report() for name, trainer in trainers.items()}
    if not all(trainer.finished for trainer in trainers.values()):
        return Trained(None, None, parts)
    content = exported()
    with atomic_write(output, force=force) as file:
        file.write(content)
    return Trained(output, model_hash(content).hex(), parts)


def _check_types(kind: type | UnionType, wanted: str, **options: object) -> None:
    for name, value in options.items():
        if not isinstance(value, kind) or (isinstance(value, bool) and kind is not bool):
            raise OptionError(f"{name} must be {wanted}, not {type(value).__name__}")


def _trainers(
    recipe: Recipe, data: Path, folder: Path, device: str
) -> tuple[Mapping[str, Trainer], Callable[[], bytes]]:
    """Each part's trainer, and what makes the model's file once they have finished."""
    if isinstance(recipe, CodecRecipe):
        return _codec_trainers(recipe, data, folder, device)
    checkpoint = folder / f"{recipe.task}.pt"
    if isinstance(recipe, ColourRecipe):
        colour = ColourTrainer(recipe, data, checkpoint, device)
        return {recipe.task: colour}, colour.export
    check_memory(recipe, device)
    trainer = (
        DetectorTrainer(recipe, data, checkpoint, device)
        if isinstance(recipe, DetectorRecipe)
        else ClassifierTrainer(recipe, data, checkpoint, device)
    )
    return {recipe.task: trainer}, trainer.export


def _codec_trainers(
    recipe: CodecRecipe, data: Path, folder: Path, device: str
) -> tuple[Mapping[str, Trainer], Callable[[], bytes]]:
    patches = split_patches(recipe.data, data, recipe.seed, folder / "patches")
    torch.manual_seed(recipe.seed)
    objectives: dict[str, Objective] = {"context": ContextObjective(recipe.context)}
    if recipe.autoencoder:
        objectives["autoencoder"] = AutoencoderObjective(recipe.autoencoder)
    trainers = {
        name: PartTrainer(recipe, objective.to(device), *patches, folder / f"{name}.pt")
        for name, objective in objectives.items()
    }

    def exported() -> bytes:
        steps = {name: {"steps": trainer.step} for name, trainer in trainers.items()}  # times would vary the hash
        content = export(recipe, objectives, steps)
        Model(content)  # which checks that it is exact
        return content

    return trainers, exported
